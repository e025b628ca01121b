//! Starting a further job, and connecting to it.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, fs};

use weft_launch::{Offspring, Order, Program};

use crate::bootstrap::Directory;
use crate::{Error, ErrorKind, Group, Job, Port, Rank, Result, service};

const COMMAND: &str = "weft";

impl Job {
    /// Starts `programs` as a new job on the root's host, and returns the bridge to it.
    ///
    /// Every member of `group` calls this. Only the root's `programs` and `timeout` are used. The children
    /// connect as they join their job, and get their end from [`Self::take_parent`].
    ///
    /// ```no_run
    /// use weft_transport::{Job, Program};
    ///
    /// let job = Job::join()?;
    /// let workers = job.spawn(job.world(), &[Program::new(4, "./worker")], 0, None)?;
    /// workers.send("hello", 3, 0)?;
    /// workers.disconnect()?;
    /// # Ok::<(), weft_transport::Error>(())
    /// ```
    pub fn spawn(
        &self,
        group: &Group,
        programs: &[Program],
        root: impl Into<Rank>,
        timeout: Option<Duration>,
    ) -> Result<Group> {
        let root = root.into();
        group.require_one_side("spawning")?;
        group.link(root)?;
        let birth = (group.rank() == root).then(|| Birth::begin(self, programs));
        // With no name, the accept fails at every member.
        let name = birth.iter().flatten().next().map_or("", |birth| &birth.name);
        let accepted = group.accept(name, root, timeout);
        let failure = birth.and_then(|birth| {
            birth.map_or_else(|error| Some(error.to_string()), |birth| birth.end(&accepted))
        });
        let mut failure = failure.unwrap_or_default().into_bytes();
        group.broadcast_vec(&mut failure, root)?;
        if failure.is_empty() {
            accepted
        } else {
            Err(ErrorKind::Spawn(String::from_utf8_lossy(&failure).into()).into())
        }
    }
}

/// What the root shares with the thread that waits for the children's launcher.
struct Birth {
    name: String,
    /// Closing it is what ends the root's wait for children that will never come.
    port: Mutex<Option<Port>>,
    offspring: OnceLock<Offspring>,
    ending: OnceLock<String>,
}

impl Birth {
    fn begin(job: &Job, programs: &[Program]) -> Result<Arc<Self>> {
        let (weft, port) = (find_command()?, job.open_port()?);
        let name = port.name().to_owned();
        let order = Order { programs: programs.to_vec(), invitation: name.clone() };
        let birth = Arc::new(Self {
            name,
            port: Some(port).into(),
            offspring: OnceLock::new(),
            ending: OnceLock::new(),
        });
        let (watched, directory) = (birth.clone(), Arc::downgrade(&job.directory));
        // The launcher starts from that thread too, so that the children do not inherit this rank's pin.
        service::in_background("weft-spawn", job.directory.launcher_pid(), move || {
            let directory = directory.upgrade();
            let started = Offspring::start(&weft, &order, directory.as_deref().and_then(Directory::launcher));
            drop(directory);
            watched.watch(started)
        })
        .map_err(Error::system("start a thread to wait for the children"))?;
        Ok(birth)
    }

    fn watch(&self, started: Result<Offspring, weft_launch::Error>) {
        let cause = match started {
            Ok(offspring) => self.offspring.get_or_init(|| offspring).wait(),
            Err(error) => Some(error.to_string()),
        };
        self.ending.get_or_init(|| cause.unwrap_or_else(|| "they exited without joining their job".into()));
        self.close_port();
    }

    /// Gives the cause if the children did not connect, and then leaves none of them running.
    fn end(&self, accepted: &Result<Group>) -> Option<String> {
        self.close_port();
        let error = accepted.as_ref().err()?;
        let cause = self.ending.get().cloned().unwrap_or_else(|| error.to_string());
        self.offspring.get().into_iter().for_each(Offspring::kill);
        Some(format!("the children did not connect: {cause}"))
    }

    fn close_port(&self) {
        self.port.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// The `weft` that was installed with this library or this program, or else one on `PATH`.
fn find_command() -> Result<PathBuf> {
    let ours = [library(), env::current_exe().ok()].into_iter().flatten();
    let near: Vec<PathBuf> =
        ours.filter_map(|file| Some(command_folders(file.parent()?))).flatten().collect();
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut candidates = near.iter().cloned().chain(on_path).map(|folder| folder.join(COMMAND));
    candidates.find(|file| file.is_file()).ok_or_else(|| {
        ErrorKind::Spawn(format!(
            "spawning needs the `{COMMAND}` command, which is neither in {near:?} nor on PATH"
        ))
        .into()
    })
}

/// Where commands are, for a file in `folder`: in an installation, or in Cargo's output.
fn command_folders(folder: &Path) -> Vec<PathBuf> {
    let related = match folder.file_name().and_then(OsStr::to_str) {
        Some("lib" | "lib64") => Some(folder.with_file_name("bin")),
        Some("examples") => folder.parent().map(Path::to_owned),
        // A test is in <profile>/build/<package>/<hash>/out.
        Some("out") => folder.ancestors().nth(4).map(Path::to_owned),
        _ => None,
    };
    [folder.to_owned()].into_iter().chain(related).collect()
}

/// The file that this code was loaded from.
fn library() -> Option<PathBuf> {
    // SAFETY: all zeroes is a valid `Dl_info`.
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: the call only writes `info`.
    if unsafe { libc::dladdr(library as *const _, &mut info) } == 0 || info.dli_fname.is_null() {
        return None;
    }
    // SAFETY: the loader keeps the name for as long as this code is loaded.
    let name = unsafe { CStr::from_ptr(info.dli_fname) }.to_bytes();
    // A bare name is a program's `argv[0]`, not a path.
    name.contains(&b'/').then(|| fs::canonicalize(OsStr::from_bytes(name)).ok())?
}
