//! Room for payloads that do not fit in a slot, shared by all the links of one sender.
//!
//! Payloads are laid end to end in a chunk. A link pins each chunk that it has used until its consumer has
//! passed the last entry there. Freed chunks are reused soon, so the memory touched follows the traffic
//! in flight and not the number of peers.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use weft_fabric::LinkId;
use weft_fabric::heap::{self, Heap};

use crate::processor::reads_leave_lines_shared;
use crate::segment;

pub const CHUNK: usize = 64 << 10;
/// Chunk 0 holds the doorbell instead.
const CHUNKS: usize = 256;
pub const HOME_SIZE: usize = CHUNKS * CHUNK;
/// A peer that stops reading holds at most this many chunks.
const PINS_PER_LINK: u8 = 8;
/// For long payloads, a chunk rests until so many others have been used. By then it has left its reader's
/// private cache, from which writing would have to take it back: on AMD's processors that makes 64 KiB a
/// third quicker. Intel's gain more from the smaller footprint.
const REST: usize = 12;
/// Shorter payloads hide that cost by fetching ahead, and are not worth the memory.
const SHORTEST_RESTED: usize = 2048;
const CACHE_LINE: usize = 64;

fn rest(len: usize) -> usize {
    if len >= SHORTEST_RESTED && !reads_leave_lines_shared() { REST } else { 1 }
}

#[derive(Clone, Copy)]
struct Pin {
    link: LinkId,
    chunk: usize,
    /// The ring position that frees it.
    until: u64,
}

/// One link's share of the pool.
#[derive(Default)]
pub struct Share {
    pins: u8,
    /// Which filling of a chunk it last pinned, and where that pin is.
    latest: (u64, usize),
}

/// Why there is no room.
pub enum Shortage {
    /// This link's consumer has to catch up.
    Share,
    /// Other links, or the system, have all the memory.
    Pool,
}

pub struct Pool {
    file: Arc<OwnedFd>,

    pins: heap::Vec<Pin>,
    pins_on: [u32; CHUNKS],
    free: heap::Vec<usize>,
    untouched: usize,
    /// Counts the chunks begun.
    filling: u64,
    chunk: usize,
    used: usize,
}

/// The pool's view of the links.
pub trait Borrowers {
    fn share(&mut self, link: LinkId) -> &mut Share;
    /// How many entries the link's consumer is done with.
    fn consumed(&self, link: LinkId) -> u64;
}

impl Pool {
    pub fn new(file: Arc<OwnedFd>) -> Self {
        let (pins, free) = (heap::Vec::new_in(Heap), heap::Vec::new_in(Heap));
        Self { file, pins, pins_on: [0; CHUNKS], free, untouched: 1, filling: 1, chunk: 0, used: CHUNK }
    }

    /// Finds `len` bytes, at most a chunk, for the entry that takes `link`'s ring to position `until`.
    #[inline]
    pub fn reserve(
        &mut self,
        links: &mut impl Borrowers,
        link: LinkId,
        len: usize,
        until: u64,
    ) -> Result<usize, Shortage> {
        let (filling, pin) = links.share(link).latest;
        if filling == self.filling && len <= CHUNK - self.used {
            self.pins[pin].until = until;
        } else {
            self.pin(links, link, len, until)?;
        }
        let offset = self.chunk * CHUNK + self.used;
        self.used += len.next_multiple_of(CACHE_LINE);
        Ok(offset)
    }

    #[inline(never)]
    fn pin(
        &mut self,
        links: &mut impl Borrowers,
        link: LinkId,
        len: usize,
        until: u64,
    ) -> Result<(), Shortage> {
        let fits = len <= CHUNK - self.used;
        if !fits && self.free.len() < rest(len) || links.share(link).pins == PINS_PER_LINK {
            self.release_consumed(links);
        }
        if links.share(link).pins == PINS_PER_LINK {
            return Err(Shortage::Share);
        }
        if !fits {
            let shortage = if links.share(link).pins > 0 { Shortage::Share } else { Shortage::Pool };
            let next = self.next_chunk(rest(len)).ok_or(shortage)?;
            if self.chunk != 0 && self.pins_on[self.chunk] == 0 {
                self.free.push(self.chunk);
            }
            (self.chunk, self.used, self.filling) = (next, 0, self.filling + 1);
        }
        let share = links.share(link);
        (share.pins, share.latest) = (share.pins + 1, (self.filling, self.pins.len()));
        self.pins.push(Pin { link, chunk: self.chunk, until });
        self.pins_on[self.chunk] += 1;
        Ok(())
    }

    /// Gets ready for a payload of `len` bytes, and says where it would go if that is known.
    #[inline]
    pub fn foresee(&mut self, links: &mut impl Borrowers, len: usize) -> Option<usize> {
        if len <= CHUNK - self.used {
            return Some(self.chunk * CHUNK + self.used);
        }
        self.release_consumed(links);
        Some(self.free[self.free.len().checked_sub(rest(len))?] * CHUNK)
    }

    #[inline(never)]
    fn release_consumed(&mut self, links: &mut impl Borrowers) {
        self.release(links, |links, pin| links.consumed(pin.link) >= pin.until);
    }

    /// The chunk that was freed `rest` chunks ago, else a fresh one, else any.
    fn next_chunk(&mut self, rest: usize) -> Option<usize> {
        match self.free.len().checked_sub(rest) {
            Some(index) => Some(self.free.remove(index)),
            None => self.fresh_chunk().or_else(|| self.free.pop()),
        }
    }

    fn fresh_chunk(&mut self) -> Option<usize> {
        let chunk = Some(self.untouched).filter(|&chunk| chunk < CHUNKS)?;
        segment::commit(&self.file, chunk * CHUNK, CHUNK).ok()?;
        self.untouched += 1;
        Some(chunk)
    }

    /// Drops the pins that pass `test`.
    fn release<B: Borrowers>(&mut self, links: &mut B, test: impl Fn(&B, &Pin) -> bool) {
        let mut kept = 0;
        self.pins.retain(|pin| {
            let released = test(links, pin);
            let share = links.share(pin.link);
            if pin.chunk == self.chunk {
                share.latest = if released { (0, 0) } else { (self.filling, kept) };
            }
            kept += usize::from(!released);
            share.pins -= u8::from(released);
            self.pins_on[pin.chunk] -= u32::from(released);
            if self.pins_on[pin.chunk] == 0 && pin.chunk != self.chunk {
                self.free.push(pin.chunk);
            }
            !released
        });
    }

    /// Takes back what `link`'s consumer is done with, and says whether that was all.
    pub fn reclaim(&mut self, links: &mut impl Borrowers, link: LinkId) -> bool {
        self.release(links, |links, pin| pin.link == link && links.consumed(link) >= pin.until);
        links.share(link).pins == 0
    }

    /// Takes back what a link that is closing holds.
    pub fn forget(&mut self, links: &mut impl Borrowers, link: LinkId) {
        self.release(links, |_, pin| pin.link == link);
    }
}
