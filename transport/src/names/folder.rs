//! The folder of one user's entries.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::fs::{Dir, Mode, OFlags, fstat, open};

const OTHERS: u32 = 0o077;

/// It is held open, so what was checked is what is used, whoever can rename it.
pub struct Folder(OwnedFd);

impl Folder {
    pub fn create(path: &Path) -> io::Result<Self> {
        match DirBuilder::new().mode(!OTHERS & 0o777).create(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Self::open(path),
        }
    }

    /// Refuses a folder in which another user could read or plant a port name.
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = open(path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
        let status = fstat(&folder)?;
        if status.st_uid != rustix::process::geteuid().as_raw() || status.st_mode & OTHERS != 0 {
            return Err(io::Error::other("the folder belongs to another user, or is open to others"));
        }
        Ok(Self(folder))
    }

    pub fn file_names(&self) -> impl Iterator<Item = String> {
        let files = Dir::read_from(&self.0).into_iter().flatten().map_while(Result::ok);
        files
            .map(|file| file.file_name().to_string_lossy().into_owned())
            .filter(|name| !name.starts_with('.'))
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
