//! One of a job's programs.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A command, and how many of a job's ranks run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Program {
    pub(super) ranks: u32,
    path: OsString,
    args: Vec<OsString>,
    folder: Option<OsString>,
}

impl Program {
    /// `ranks` copies of `path`, which is looked up in `PATH` unless it has a slash.
    pub fn new(ranks: u32, path: impl AsRef<OsStr>) -> Self {
        Self { ranks, path: path.as_ref().into(), args: Vec::new(), folder: None }
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets the working directory. A relative path to the program still starts from the present one.
    pub fn folder(mut self, folder: impl AsRef<OsStr>) -> Self {
        self.folder = Some(folder.as_ref().into());
        self
    }

    pub(super) fn command(&self) -> Result<Command, Error> {
        let mut command = Command::new(&self.path);
        if let Some(folder) = &self.folder {
            // Left to the child, this failure would read as a missing program.
            std::fs::metadata(folder)
                .and_then(|found| if found.is_dir() { Ok(()) } else { Err(ErrorKind::NotADirectory.into()) })
                .map_err(|source| Error::Folder { folder: folder.into(), source })?;
            if self.path.as_encoded_bytes().contains(&b'/') {
                let path = std::path::absolute(&self.path);
                command = Command::new(path.map_err(Error::during("find the working directory"))?);
            }
            command.current_dir(folder);
        }
        command.args(&self.args);
        Ok(command)
    }
}
