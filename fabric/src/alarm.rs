//! How a fabric wakes a sleeping process.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{EventfdFlags, Timespec, eventfd};

/// An eventfd that is rung and never read. A local peer can be given a copy.
#[derive(Debug)]
pub struct Bell(OwnedFd);

impl Bell {
    /// A new bell. Listen to it with an edge-triggered epoll.
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    /// Wakes whoever listens.
    #[cold]
    pub fn ring(&self) {
        // This fails only after 2^64 rings.
        let _ = rustix::io::write(&self.0, &1_u64.to_ne_bytes());
    }
}

impl From<OwnedFd> for Bell {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The one epoll in which a process sleeps, whatever fabrics it uses.
#[derive(Debug)]
pub struct Alarm {
    epoll: OwnedFd,
    bell: Bell,
}

impl Alarm {
    /// An alarm that only its bell sets off.
    pub fn new() -> io::Result<Self> {
        let alarm = Self { epoll: epoll::create(CreateFlags::CLOEXEC)?, bell: Bell::new()? };
        epoll::add(&alarm.epoll, &alarm.bell, EventData::new_u64(0), EventFlags::IN | EventFlags::ET)?;
        Ok(alarm)
    }

    /// The bell that sets it off.
    pub fn bell(&self) -> &Bell {
        &self.bell
    }

    /// Makes it go off whenever `descriptor` is readable, until that is closed.
    pub fn watch(&self, descriptor: impl AsFd) -> io::Result<()> {
        Ok(epoll::add(&self.epoll, descriptor, EventData::new_u64(0), EventFlags::IN)?)
    }

    /// Sleeps until it goes off, and says whether it did. A signal ends the sleep early.
    pub fn wait(&self, limit: Duration) -> bool {
        // Whole milliseconds, because finer limits need Linux 5.11.
        let limit = Duration::from_millis(limit.as_micros().div_ceil(1000) as u64);
        let mut events = [const { MaybeUninit::uninit() }; 8];
        epoll::wait(&self.epoll, &mut events, Timespec::try_from(limit).ok().as_ref())
            .is_ok_and(|(ready, _)| !ready.is_empty())
    }
}

/// Readable while [`Alarm::wait`] would return at once.
impl AsFd for Alarm {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}
