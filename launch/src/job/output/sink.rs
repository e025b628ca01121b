//! Where merged output goes.

use std::collections::VecDeque;
use std::io;
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr, write};
use rustix::pipe::PIPE_BUF;
use rustix::stdio;

/// The launcher's own stdout or stderr.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::job) enum Stream {
    Out,
    Err,
}

impl Stream {
    pub(super) fn writable(self) -> PollFd<'static> {
        PollFd::from_borrowed_fd(self.fd(), PollFlags::OUT)
    }

    fn fd(self) -> BorrowedFd<'static> {
        if self == Self::Out { stdio::stdout() } else { stdio::stderr() }
    }

    /// Writes without blocking. `O_NONBLOCK` is not ours to set, since the shell shares the open file,
    /// but one that polls as writable takes `PIPE_BUF` bytes.
    fn try_write(self, bytes: &[u8]) -> rustix::io::Result<usize> {
        let mut state = [self.writable()];
        if poll(&mut state, Some(&Timespec::default()))? == 0 {
            return Err(Errno::AGAIN);
        }
        // A terminal that has hung up would give EIO, as a failing disk does.
        if state[0].revents().contains(PollFlags::HUP) {
            return Err(Errno::PIPE);
        }
        write(self.fd(), &bytes[..bytes.len().min(PIPE_BUF)])
    }
}

pub(in crate::job) enum Sink<'a> {
    Capture(&'a mut Vec<u8>),
    Forward {
        /// One queue for both streams, which keeps lines whole under `2>&1`.
        queue: VecDeque<(Stream, VecDeque<u8>)>,
        /// Whether to keep what the reader is not ready for.
        patient: bool,
    },
}

impl Sink<'_> {
    pub(in crate::job) fn forward() -> Self {
        Self::Forward { queue: VecDeque::new(), patient: true }
    }

    pub(super) fn push(&mut self, stream: Stream, bytes: Vec<u8>) {
        match self {
            Self::Capture(text) => text.extend(bytes),
            Self::Forward { queue, .. } if !bytes.is_empty() => queue.push_back((stream, bytes.into())),
            Self::Forward { .. } => {}
        }
    }

    /// The stream whose reader must catch up before anything more is written.
    pub(super) fn stalled_on(&self) -> Option<Stream> {
        let Self::Forward { queue, .. } = self else { return None };
        queue.front().map(|&(stream, _)| stream)
    }

    pub(super) fn stop_waiting(&mut self) {
        if let Self::Forward { patient, .. } = self {
            *patient = false;
        }
    }

    /// Writes what the readers will take. Stops early to return a stream whose reader has gone.
    pub(super) fn flush(&mut self) -> io::Result<Option<Stream>> {
        let Self::Forward { queue, patient } = self else { return Ok(None) };
        while let Some(&mut (stream, ref mut bytes)) = queue.front_mut() {
            match retry_on_intr(|| stream.try_write(bytes.as_slices().0)) {
                Ok(written) if written < bytes.len() => drop(bytes.drain(..written)),
                Err(Errno::AGAIN) if *patient => break,
                Ok(_) | Err(Errno::AGAIN) => drop(queue.pop_front()),
                Err(Errno::PIPE) => {
                    queue.retain(|&(other, _)| other != stream);
                    return Ok(Some(stream));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }
}
