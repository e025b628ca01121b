//! Port names published under service names, with no daemon.
//!
//! An entry is a file in a folder that only its user can enter. It counts only while its publisher holds a
//! lock on it, which the kernel ends with the process.

mod entry;
mod folder;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fmt, io, process, thread};

use self::entry::{Entry, Lock};
use self::folder::Folder;
use crate::{Error, ErrorKind, Result, Settings};

/// Not `TMPDIR`, which batch systems make different for each launch.
const LOCAL: &str = "/tmp";
/// How long another process may take to write or remove an entry before its name counts as taken.
const PATIENCE: Duration = Duration::from_secs(5);

/// One user's published names: on this host, or on all that share the folder in `WEFT_NAMES`.
///
/// ```
/// use weft_transport::Names;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # unsafe { std::env::set_var("WEFT_NAMES", folder.path()) };
/// let names = Names::from_env()?;
/// let publication = names.publish("ocean", "a port's name")?;
/// assert_eq!(names.look_up("ocean")?, "a port's name");
/// drop(publication);
/// assert!(names.look_up("ocean").is_err());
/// # Ok::<(), weft_transport::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Names {
    path: PathBuf,
}

/// A published name. Dropping it, or the end of the process, withdraws it.
#[must_use = "dropping it withdraws the name"]
pub struct Publication {
    folder: Folder,
    entry: Option<Entry>,
    /// A child made by `fork` has a copy of this, but not the entry.
    pid: u32,
}

impl Names {
    /// The names that the environment's settings select.
    pub fn from_env() -> Result<Self> {
        Ok(Self::within(Settings::from_env()?.names.unwrap_or(LOCAL.into())))
    }

    /// The names kept in this folder, which other users may share.
    pub fn within(folder: impl AsRef<Path>) -> Self {
        Self { path: folder.as_ref().join(format!("weft-names-{}", rustix::process::geteuid().as_raw())) }
    }

    /// Publishes `port` under `service`, which may be any bytes, unless a living process already has.
    pub fn publish(&self, service: impl AsRef<[u8]>, port: &str) -> Result<Publication> {
        let service = service.as_ref();
        let publish = || {
            let folder = Folder::create(&self.path)?;
            sweep_once(&folder);
            let Some(entry) = claim(&folder, &file_name(service))? else {
                return Err(io::Error::other("a running process has already published it"));
            };
            entry.fill(port)?;
            Ok(Publication { folder, entry: Some(entry), pid: process::id() })
        };
        publish().map_err(|cause| self.failure(ErrorKind::Service, "publish", service, cause))
    }

    /// The port that a living process has published under `service`.
    pub fn look_up(&self, service: impl AsRef<[u8]>) -> Result<String> {
        let service = service.as_ref();
        let look_up = || {
            let folder = Folder::open(&self.path)?;
            let entry = Entry::open(&folder, &file_name(service))?;
            if entry.is_held(Lock::Ready)? {
                return entry.read();
            }
            entry.remove_if_abandoned(&folder)?;
            Err(io::ErrorKind::NotFound.into())
        };
        look_up().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                self.failure(ErrorKind::Name, "find", service, "no running process has published it")
            }
            _ => self.failure(ErrorKind::Name, "find", service, cause),
        })
    }

    fn failure(
        &self,
        kind: fn(String) -> ErrorKind,
        verb: &str,
        service: &[u8],
        cause: impl fmt::Display,
    ) -> Error {
        let start: String = String::from_utf8_lossy(service).chars().take(64).collect();
        let place = self.path.display();
        kind(format!(
            "cannot {verb} the service {start:?}: {cause} (names are in {place}; WEFT_NAMES moves them)"
        ))
        .into()
    }
}

/// A hash, so that no service name is too long or means anything to a file system.
fn file_name(service: &[u8]) -> String {
    blake3::hash(service).to_hex().to_string()
}

/// An empty entry that is ours to fill, or `None` if the name is taken.
fn claim(folder: &Folder, name: &str) -> io::Result<Option<Entry>> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let entry = Entry::open_or_create(folder, name)?;
        if entry.is_held(Lock::Ready)? {
            break;
        } else if !entry.try_own(folder)? {
            thread::sleep(Duration::from_millis(1));
        } else if entry.is_empty()? {
            return Ok(Some(entry));
        } else {
            // An entry is written only once, so that a reader never sees a mixture.
            entry.remove(folder)?;
        }
    }
    Ok(None)
}

/// Clears away what killed publishers left under names that no one asks for again.
fn sweep_once(folder: &Folder) {
    static SWEPT: AtomicBool = AtomicBool::new(false);
    if !SWEPT.swap(true, Relaxed) {
        for name in folder.file_names() {
            // What cannot be removed does no harm.
            let _ = Entry::open(folder, &name).and_then(|entry| entry.remove_if_abandoned(folder));
        }
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        match self.entry.take() {
            // If this fails, closing the file still withdraws the name.
            Some(entry) if self.pid == process::id() => _ = entry.remove(&self.folder),
            closed_by_fork => std::mem::forget(closed_by_fork),
        }
    }
}

impl fmt::Debug for Publication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publication").finish_non_exhaustive()
    }
}
