//! Application memory that peers can map, so that one `memcpy` moves a message from or into it.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use rustix::mm::{Advice, madvise};
use weft_fabric::Span;

use crate::peer_memory::nonce;
use crate::per_process::PerProcess;
use crate::segment::{self, AllAtomic, Segment};

/// Address space, not memory: only what is allocated is backed.
pub(crate) const ARENA_SIZE: usize = 64 << 30;

/// The start of an arena, by which a peer knows that it has opened the right file.
#[repr(transparent)]
pub(crate) struct Signature(pub AtomicU64);

// SAFETY: it is one atomic integer.
unsafe impl AllAtomic for Signature {}

struct Arena {
    file: OwnedFd,
    segment: Segment<Signature>,
    /// The offset and length of each gap between allocations.
    gaps: Mutex<BTreeMap<usize, usize>>,
}

static ARENA: PerProcess<Arena> = PerProcess::new();

impl Arena {
    fn new() -> io::Result<Self> {
        let (file, page) = (segment::create(ARENA_SIZE)?, rustix::param::page_size());
        segment::commit(&file, 0, page)?;
        let segment = Segment::<Signature>::map(&file, ARENA_SIZE)?;
        segment.0.store(*nonce(), Relaxed);
        Ok(Self { file, segment, gaps: Mutex::new([(page, ARENA_SIZE - page)].into()) })
    }

    fn take(&self, len: usize) -> Option<usize> {
        let mut gaps = self.gaps.lock().unwrap_or_else(PoisonError::into_inner);
        let (&offset, &gap) = gaps.iter().find(|(_, gap)| **gap >= len)?;
        gaps.remove(&offset);
        if gap > len {
            gaps.insert(offset + len, gap - len);
        }
        Some(offset)
    }

    fn give_back(&self, offset: usize, len: usize) {
        let mut gaps = self.gaps.lock().unwrap_or_else(PoisonError::into_inner);
        let len = len + gaps.remove(&(offset + len)).unwrap_or(0);
        match gaps.range_mut(..offset).next_back() {
            Some((before, gap)) if before + *gap == offset => *gap += len,
            _ => drop(gaps.insert(offset, len)),
        }
    }
}

/// Where a peer finds `span` if it is mappable: our descriptor for the arena, and the offset there.
pub(crate) fn locate(span: Span) -> Option<(u32, usize)> {
    let arena = ARENA.latest()?;
    let whole = arena.segment.span(0, ARENA_SIZE).filter(|whole| whole.contains(span))?;
    Some((arena.file.as_raw_fd() as u32, span.address - whole.address))
}

/// Zeroed, page-aligned memory that processes of this host can copy messages from and to directly.
///
/// A child made by `fork` shares it rather than getting a copy.
pub struct Mappable {
    arena: &'static Arena,
    offset: usize,
    len: usize,
}

impl Mappable {
    /// Allocates at least `len` bytes.
    pub fn new(len: usize) -> io::Result<Self> {
        let arena = ARENA.get_or_make(Arena::new)?;
        let len = len
            .max(1)
            .checked_next_multiple_of(rustix::param::page_size())
            .ok_or(io::ErrorKind::OutOfMemory)?;
        let memory = Self { arena, offset: arena.take(len).ok_or(io::ErrorKind::OutOfMemory)?, len };
        segment::commit(&arena.file, memory.offset, len)?;
        // SAFETY: this only puts the pages back into core dumps.
        unsafe { madvise(memory.span().pointer().cast(), len, Advice::LinuxDoDump) }?;
        Ok(memory)
    }

    /// Where it is.
    pub fn span(&self) -> Span {
        self.arena.segment.span(self.offset, self.len).expect("allocated within the arena")
    }
}

impl Drop for Mappable {
    fn drop(&mut self) {
        // In a forked child the pages are still the parent's.
        if self.arena.segment.0.load(Relaxed) != *nonce() {
            return;
        }
        for advice in [Advice::LinuxRemove, Advice::LinuxDontDump] {
            // SAFETY: the pages are ours, and their contents are no longer wanted.
            let _ = unsafe { madvise(self.span().pointer().cast(), self.len, advice) };
        }
        self.arena.give_back(self.offset, self.len);
    }
}
