//! One name's file, and the locks that say what state it is in.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use rustix::fs::{AtFlags, Mode, OFlags, fstat, openat, statat, unlinkat};

use super::folder::Folder;
use crate::service::NotInherited;

/// Each is a lock on one byte. They belong to the open file, so threads exclude each other as processes do.
#[derive(Clone, Copy)]
pub enum Lock {
    /// Its holder alone may write or remove the file.
    Owner,
    /// The file is complete and its publisher is alive.
    Ready,
}

pub struct Entry {
    name: String,
    file: NotInherited<File>,
}

impl Entry {
    pub fn open(folder: &Folder, name: &str) -> io::Result<Self> {
        Self::open_with(folder, name, OFlags::empty())
    }

    pub fn open_or_create(folder: &Folder, name: &str) -> io::Result<Self> {
        Self::open_with(folder, name, OFlags::CREATE)
    }

    fn open_with(folder: &Folder, name: &str, flags: OFlags) -> io::Result<Self> {
        let flags = flags | OFlags::RDWR | OFlags::CLOEXEC;
        let file =
            NotInherited::new(|| Ok(File::from(openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?)))?;
        Ok(Self { name: name.to_owned(), file })
    }

    /// Whether someone else holds the lock.
    pub fn is_held(&self, lock: Lock) -> io::Result<bool> {
        Ok(self.control(libc::F_OFD_GETLK, lock)?.l_type != libc::F_UNLCK as libc::c_short)
    }

    /// Becomes the owner, unless there is one or the last one has removed the file since it was opened.
    pub fn try_own(&self, folder: &Folder) -> io::Result<bool> {
        let owned = self.control(libc::F_OFD_SETLK, Lock::Owner).and_then(|_| {
            Ok(statat(folder, &self.name, AtFlags::empty())?.st_ino == fstat(&*self.file)?.st_ino)
        });
        match owned {
            Err(error)
                if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES | libc::ENOENT)) =>
            {
                Ok(false)
            }
            owned => owned,
        }
    }

    pub fn is_empty(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.len() == 0)
    }

    /// For the owner. Taking a lock also sends what was written to a network file system's server.
    pub fn fill(&self, port: &str) -> io::Result<()> {
        (&*self.file).write_all(port.as_bytes())?;
        self.control(libc::F_OFD_SETLK, Lock::Ready).map(drop)
    }

    pub fn read(&self) -> io::Result<String> {
        let port = io::read_to_string(&*self.file)?;
        // A network file system may still remember the file as it was when it was opened.
        if port.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(port) }
    }

    /// For the owner.
    pub fn remove(self, folder: &Folder) -> io::Result<()> {
        Ok(unlinkat(folder, &self.name, AtFlags::empty())?)
    }

    pub fn remove_if_abandoned(self, folder: &Folder) -> io::Result<()> {
        if self.try_own(folder)? { self.remove(folder) } else { Ok(()) }
    }

    fn control(&self, command: libc::c_int, lock: Lock) -> io::Result<libc::flock> {
        let (l_type, l_whence) = (libc::F_WRLCK as _, libc::SEEK_SET as _);
        let mut range = libc::flock { l_type, l_whence, l_start: lock as _, l_len: 1, l_pid: 0 };
        // SAFETY: both commands take a pointer to a `flock`.
        let status = unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut range) };
        if status == 0 { Ok(range) } else { Err(io::Error::last_os_error()) }
    }
}
