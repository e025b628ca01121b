//! One of a job's programs.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::{Error, Host};

/// A command, and how many of a job's ranks run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Program {
    pub(super) ranks: u32,
    path: OsString,
    args: Vec<OsString>,
    folder: Option<OsString>,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) hosts: Vec<Host>,
}

impl Program {
    /// `ranks` copies of `path`, which is looked for in `PATH`, then in the working directory, unless it has a slash.
    pub fn new(ranks: u32, path: impl AsRef<OsStr>) -> Self {
        Self {
            ranks,
            path: path.as_ref().into(),
            args: Vec::new(),
            folder: None,
            env: Vec::new(),
            hosts: Vec::new(),
        }
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets the working directory. A relative path to the program is tried from the present one first.
    pub fn folder(mut self, folder: impl AsRef<OsStr>) -> Self {
        self.folder = Some(folder.as_ref().into());
        self
    }

    pub(super) fn has_absolute_folder(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| Path::new(folder).is_absolute())
    }

    /// Sets a variable for its ranks, on top of the job's.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Puts its ranks on these hosts instead of the [job's](crate::Plan::hosts).
    pub fn hosts(mut self, hosts: impl IntoIterator<Item = Host>) -> Self {
        self.hosts.extend(hosts);
        self
    }

    /// The value that its ranks have for a variable, in a job that sets `job_env`.
    pub(super) fn variable(&self, job_env: &[(OsString, OsString)], name: &str) -> Option<OsString> {
        let set = job_env.iter().chain(&self.env).rfind(|(other, _)| other == name);
        set.map(|(_, value)| value.clone()).or_else(|| env::var_os(name))
    }

    /// What to execute.
    pub(super) fn locate(&self, job_env: &[(OsString, OsString)]) -> Result<OsString, Error> {
        if let Some(folder) = &self.folder {
            // Left to the child, this failure would read as a missing program.
            std::fs::metadata(folder)
                .and_then(|found| if found.is_dir() { Ok(()) } else { Err(ErrorKind::NotADirectory.into()) })
                .map_err(|source| Error::Folder { folder: folder.into(), source })?;
        }
        let is_bare = !self.path.as_encoded_bytes().contains(&b'/');
        let holds_it = |folder: &Path| folder.join(&self.path).is_file();
        let is_in_path =
            || env::split_paths(&self.variable(job_env, "PATH").unwrap_or_default()).any(|at| holds_it(&at));
        let mut folders = [Path::new(".")].into_iter().chain(self.folder.as_ref().map(Path::new));
        match folders.find(|folder| holds_it(folder)) {
            Some(folder) if is_bare && !is_in_path() || !is_bare && self.folder.is_some() => {
                let path = std::path::absolute(folder.join(&self.path));
                Ok(path.map_err(Error::during("find the working directory"))?.into())
            }
            _ => Ok(self.path.clone()),
        }
    }

    /// The command that runs it from `file`.
    pub(super) fn command(&self, file: &OsStr) -> Command {
        let mut command = Command::new(file);
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        command.args(&self.args);
        command
    }
}
