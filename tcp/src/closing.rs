//! Seeing a detached link's last bytes off.
//!
//! A closed socket answers anything that arrives with a reset, and forgets what it had not yet delivered.
//! So it stays open, discarding its input, until the peer has everything.

use std::io;
use std::time::Instant;

use rustix::event::epoll::EventFlags;
use weft_fabric::heap::{self, Heap};

use crate::bytes::{Bytes, CAPACITY};
use crate::health::{self, LONGEST_STALL};
use crate::socket::Socket;

/// What the epoll calls every closing socket. No link has such an id.
pub const CLOSING: u64 = u64::MAX;

pub struct Closing {
    socket: Socket,
    unwritten: heap::Vec<u8>,
    deadline: Instant,
}

impl Closing {
    /// Starts to close `socket` after writing `parts`. Returns nothing if that is already done.
    pub fn begin(mut socket: Socket, parts: [&[u8]; 3]) -> Option<Self> {
        let mut unwritten = heap::Vec::new_in(Heap);
        parts.into_iter().for_each(|part| heap::append(&mut unwritten, part));
        socket.rename(CLOSING);
        let now = Instant::now();
        let mut closing = Self { socket, unwritten, deadline: now + LONGEST_STALL };
        closing.advance(now).then_some(closing)
    }

    pub fn has_output(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// Does what it can, and says whether the socket must stay open.
    pub fn advance(&mut self, now: Instant) -> bool {
        now < self.deadline && self.exchange().unwrap_or(false)
    }

    fn exchange(&mut self) -> io::Result<bool> {
        if self.has_output() {
            let written = self.socket.write([&self.unwritten])?;
            self.unwritten.drain(..written);
        }
        let mut discarded = Bytes::default();
        // SAFETY: the room is ours.
        unsafe { self.socket.read(None, discarded.room(CAPACITY)) }?;
        if self.has_output() {
            self.socket.watch(EventFlags::IN | EventFlags::OUT)?;
            return Ok(true);
        }
        let settled = health::is_settled(&self.socket);
        self.socket.finish();
        self.socket.watch(EventFlags::IN)?;
        Ok(!settled)
    }
}
