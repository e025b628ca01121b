//! Our reads of one peer's memory, in the order that they are requested and answered.

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Access, Action, Span, Token};

use crate::exposures::NO_EXPOSURE;
use crate::wire::{MOST_READS, Request, exposure_of};

struct Read {
    request: Request,
    /// The part of the destination that no piece has been assigned to.
    rest: Span,
    token: Token,
}

/// Reads that have ended, then those that await answers, then those not yet requested.
pub struct Reads {
    all: heap::Vec<Read>,
    ended: usize,
    awaited: usize,
}

impl Default for Reads {
    fn default() -> Self {
        Self { all: heap::Vec::new_in(Heap), ended: 0, awaited: 0 }
    }
}

impl Reads {
    pub fn push(&mut self, Access { key, offset, local, action }: Access, token: Token) {
        // Any other action fails the way a read with a bad key does.
        let exposure = if action == Action::Read { exposure_of(key) } else { NO_EXPOSURE };
        self.all.push(Read { request: Request { exposure, offset, len: local.len }, rest: local, token });
    }

    #[inline]
    pub fn awaits_answer(&self) -> bool {
        self.awaited > 0
    }

    #[inline]
    pub fn has_request(&self) -> bool {
        self.ended + self.awaited < self.all.len() && self.awaited < MOST_READS
    }

    /// The next request to send.
    #[inline]
    pub fn take_request(&mut self) -> Option<Request> {
        self.has_request().then(|| {
            self.awaited += 1;
            self.all[self.ended + self.awaited - 1].request
        })
    }

    /// Where a piece of `len` bytes goes and whether it is its read's last, if that much was asked for.
    pub fn place(&mut self, len: usize) -> Option<(Span, bool)> {
        let Read { rest, .. } = self.all[self.ended..][..self.awaited].first_mut()?;
        let left = rest.len.checked_sub(len)?;
        let place = rest.part(0, len);
        *rest = rest.part(len, left);
        Some((place, left == 0))
    }

    /// Ends the oldest read that awaits an answer.
    pub fn end(&mut self) -> Option<Token> {
        self.awaited = self.awaited.checked_sub(1)?;
        let token = self.all[self.ended].token;
        self.ended += 1;
        if self.ended * 2 >= self.all.len() {
            self.all.drain(..std::mem::take(&mut self.ended));
        }
        Some(token)
    }
}
