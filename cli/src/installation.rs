//! Where Weft is installed, and the variables that lead programs there.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

const LIBRARY: &str = "libweft_mpi.so";
const FORTRAN_LIBRARY: &str = "libmpifort.so.12";

pub const MISSING_LIBRARIES: &str = "the MPI libraries are neither beside this command nor in ../lib, so only Rust \
    programs will run on Weft; to get them, run `packaging/install PREFIX` in Weft's source, and use PREFIX/bin/weft";

pub struct Installation {
    /// This executable.
    pub command: PathBuf,
    /// The folder of the MPI libraries, if they have been built or installed.
    libraries: Option<PathBuf>,
}

/// Weft's entries in a variable that is a list of paths.
pub struct List {
    pub name: &'static str,
    first: Vec<PathBuf>,
    last: Vec<PathBuf>,
}

impl Installation {
    pub fn find() -> Result<Self> {
        let command = env::current_exe().map_err(|error| anyhow!("cannot find its own path: {error}"))?;
        let commands = folder_of(&command);
        let candidates = [commands.to_owned(), commands.with_file_name("lib")];
        Ok(Self { libraries: candidates.into_iter().find(|folder| folder.join(LIBRARY).is_file()), command })
    }

    pub fn has_libraries(&self) -> bool {
        self.libraries.is_some()
    }

    pub fn command_path(&self) -> Result<List> {
        List::starting_with("PATH", folder_of(&self.command), ":")
    }

    pub fn library_path(&self) -> Result<Option<List>> {
        self.libraries.as_ref().map(|folder| List::starting_with("LD_LIBRARY_PATH", folder, ":;")).transpose()
    }

    pub fn pkg_config_path(&self) -> Result<Option<List>> {
        let folder =
            self.libraries.as_ref().map(|folder| folder.join("pkgconfig")).filter(|folder| folder.is_dir());
        folder.map(|folder| List::starting_with("PKG_CONFIG_PATH", &folder, ":")).transpose()
    }

    /// A program's `DT_RPATH` beats `LD_LIBRARY_PATH`, but a library that is loaded already beats both.
    pub fn preload(&self) -> Option<List> {
        let folder = self.libraries.as_ref()?;
        // The list splits at spaces and has no quoting. A bare name is found through `LD_LIBRARY_PATH`.
        let prefix = if folder.as_os_str().as_bytes().contains(&b' ') { Path::new("") } else { folder };
        let present = [LIBRARY, FORTRAN_LIBRARY].into_iter().filter(|name| folder.join(name).is_file());
        // Last, so that a profiling library that the user preloads still intercepts MPI calls.
        Some(List {
            name: "LD_PRELOAD",
            first: Vec::new(),
            last: present.map(|name| prefix.join(name)).collect(),
        })
    }
}

fn folder_of(command: &Path) -> &Path {
    command.parent().expect("the path of an executable is absolute")
}

impl List {
    fn starting_with(name: &'static str, folder: &Path, separators: &str) -> Result<Self> {
        ensure!(
            !folder.to_string_lossy().contains(|c| separators.contains(c)),
            "{} cannot go in {name}, which splits at any of {separators:?}; move Weft to another folder",
            folder.display()
        );
        Ok(Self { name, first: vec![folder.into()], last: Vec::new() })
    }

    /// The variable's new value. Empty entries, which mean the current folder, are dropped.
    pub fn applied_to(&self, value: &OsStr) -> OsString {
        let is_other = |entry: &PathBuf| !(self.first.contains(entry) || self.last.contains(entry));
        let entries = self
            .first
            .iter()
            .cloned()
            .chain(env::split_paths(value).filter(is_other))
            .chain(self.last.clone());
        entries
            .map(OsString::from)
            .filter(|entry| !entry.is_empty())
            .collect::<Vec<_>>()
            .join(OsStr::new(":"))
    }
}
