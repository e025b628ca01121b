//! Connecting two processes that already share a socket.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use crate::{ErrorKind, Group, Job, Port, Result};

/// A port name, padded with zeroes. All zeroes says that its sender could open no port.
type Card = [u8; 256];

/// Once the names are swapped both ends are on their way, so one that takes this long has died.
const PATIENCE: Duration = Duration::from_secs(30);

impl Job {
    /// Makes a bridge to the process at the other end of a connected stream socket, which also calls this.
    ///
    /// The socket carries only the introduction, and is left open with nothing in it.
    pub fn connect_over(&self, socket: impl AsFd) -> Result<Group> {
        let (port, mut ours) = (self.open_port(), [0; _]);
        let name = port.as_ref().map_or("", Port::name);
        ours[..name.len()].copy_from_slice(name.as_bytes());
        let theirs = swap(socket.as_fd(), &ours)
            .map_err(|error| ErrorKind::Port(format!("cannot swap port names over the socket: {error}")))?;
        let port = port?;
        if ours < theirs {
            self.solo().accept(port.name(), 0, Some(PATIENCE))
        } else {
            self.solo().connect(&String::from_utf8_lossy(&theirs), 0, Some(PATIENCE))
        }
    }
}

fn swap(socket: BorrowedFd, ours: &Card) -> io::Result<Card> {
    let mut theirs = [0; _];
    transfer(socket, PollFlags::OUT, |done| send(socket, &ours[done..], SendFlags::NOSIGNAL))?;
    transfer(socket, PollFlags::IN, |done| Ok(recv(socket, &mut theirs[done..], RecvFlags::empty())?.0))?;
    Ok(theirs)
}

/// Repeats `step` until it has moved a whole card, whether or not the socket blocks.
fn transfer(
    socket: BorrowedFd,
    ready: PollFlags,
    mut step: impl FnMut(usize) -> Result<usize, Errno>,
) -> io::Result<()> {
    let mut done = 0;
    while done < size_of::<Card>() {
        match step(done) {
            Ok(0) => return Err(io::Error::other("the other end has closed it")),
            Ok(moved) => done += moved,
            // If the poll fails, the next step says why.
            Err(Errno::AGAIN | Errno::INTR) => _ = poll(&mut [PollFd::new(&socket, ready)], None),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
