//! Where Weft is installed, and the variables that lead programs there.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

pub const LIBRARY: &str = "libweft_mpi.so";

/// A variable's name and its new value.
pub type Assignment = (&'static str, OsString);

pub struct Installation {
    /// The folder of this executable.
    commands: PathBuf,
    /// The folder of the MPI library, if it has been built or installed.
    libraries: Option<PathBuf>,
}

impl Installation {
    pub fn find() -> Result<Self> {
        let mut commands =
            env::current_exe().map_err(|error| anyhow!("cannot find its own path: {error}"))?;
        commands.pop();
        let candidates = [commands.clone(), commands.with_file_name("lib")];
        Ok(Self { commands, libraries: candidates.into_iter().find(|folder| folder.join(LIBRARY).is_file()) })
    }

    pub fn command_path(&self) -> Result<Assignment> {
        put_first("PATH", &self.commands, ":")
    }

    pub fn library_path(&self) -> Result<Option<Assignment>> {
        self.libraries.as_ref().map(|folder| put_first("LD_LIBRARY_PATH", folder, ":;")).transpose()
    }

    /// A program's `DT_RPATH` beats `LD_LIBRARY_PATH`, but a library that is loaded already beats both.
    pub fn preload(&self) -> Option<Assignment> {
        const NAME: &str = "LD_PRELOAD";
        let path = self.libraries.as_ref()?.join(LIBRARY);
        // The list splits at spaces and has no quoting. A bare name is found through `LD_LIBRARY_PATH`.
        let ours = if path.as_os_str().as_bytes().contains(&b' ') { Path::new(LIBRARY) } else { &path };
        // Last, so that a profiling library that the user preloads still intercepts MPI calls.
        Some((NAME, join(other_entries(NAME, ours).chain([ours.into()]))))
    }
}

fn put_first(name: &'static str, folder: &Path, separators: &str) -> Result<Assignment> {
    ensure!(
        !folder.to_string_lossy().contains(|c| separators.contains(c)),
        "{} cannot go in {name}, which splits at any of {separators:?}; move Weft to another folder",
        folder.display()
    );
    Ok((name, join([folder.into()].into_iter().chain(other_entries(name, folder)))))
}

/// The entries of a list variable, without `ours` and without empty ones, which mean the current folder.
fn other_entries(name: &str, ours: &Path) -> impl Iterator<Item = OsString> {
    let entries: Vec<_> = env::split_paths(&env::var_os(name).unwrap_or_default()).collect();
    entries
        .into_iter()
        .filter(move |entry| entry != ours)
        .map(OsString::from)
        .filter(|entry| !entry.is_empty())
}

fn join(entries: impl Iterator<Item = OsString>) -> OsString {
    entries.collect::<Vec<_>>().join(OsStr::new(":"))
}
