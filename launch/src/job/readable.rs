//! A set of descriptors to wait on as one.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, Timespec, epoll, poll};
use rustix::io::Errno;

/// An epoll, which is itself readable when any member is.
pub(super) struct Readable {
    epoll: OwnedFd,
    added: usize,
}

impl Readable {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?, added: 0 })
    }

    pub(super) fn add(&mut self, fd: impl AsFd, key: usize) -> io::Result<()> {
        self.add_for(fd, key, epoll::EventFlags::IN)
    }

    /// Adds a member that counts as readable on these events instead.
    pub(super) fn add_for(&mut self, fd: impl AsFd, key: usize, events: epoll::EventFlags) -> io::Result<()> {
        self.added += 1;
        Ok(epoll::add(&self.epoll, fd, epoll::EventData::new_u64(key as u64), events)?)
    }

    /// Closing is not enough, because a child that another thread is starting may hold a copy.
    pub(super) fn remove(&self, fd: impl AsFd) {
        // It fails only if `fd` has been removed already.
        let _ = epoll::delete(&self.epoll, fd);
    }

    /// The keys of all members that are readable now, in the order in which they became so.
    pub(super) fn ready(&self) -> io::Result<Vec<usize>> {
        let mut events = Vec::with_capacity(self.added.max(1));
        epoll::wait(&self.epoll, spare_capacity(&mut events), Some(&Timespec::default()))?;
        Ok(events.iter().map(|event| event.data.u64() as usize).collect())
    }
}

/// Sleeps until one of `fds` is ready, a signal is handled, or the deadline has come.
pub(super) fn sleep(fds: &mut [PollFd<'_>], deadline: Option<Instant>) -> io::Result<()> {
    let wait = deadline.and_then(|at| at.saturating_duration_since(Instant::now()).try_into().ok());
    match poll(fds, wait.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

impl AsFd for Readable {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}
