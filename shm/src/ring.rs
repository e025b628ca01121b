//! A queue of cache lines from one process to one other.
//!
//! A slot's first word is its ready mark, so a consumer that sees the mark already has the whole entry in
//! its cache. That word never holds anything else, so an old entry cannot pass for a new one.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sync::AtomicU64;

/// The part of a slot that is filled and read in place.
pub type Body = [AtomicU64; 4];

/// What one slot carries. All but the body has been copied out.
pub struct Entry<'a> {
    /// Shares a word with the mark.
    pub note: u32,
    pub header: [u64; 3],
    pub body: &'a Body,
}

#[repr(C, align(64))]
#[derive(Default)]
struct Slot {
    mark: AtomicU64,
    header: [AtomicU64; 3],
    body: Body,
}

/// Two cache lines, because processors fetch them in pairs.
#[repr(C, align(128))]
#[derive(Default)]
pub struct Line<T>(pub T);

/// The shared part. All zeroes is an empty ring.
#[repr(C)]
pub struct Ring<const SLOTS: usize> {
    consumed: Line<AtomicU64>,
    slots: [Slot; SLOTS],
}

impl<const SLOTS: usize> Default for Ring<SLOTS> {
    fn default() -> Self {
        Self { consumed: Line::default(), slots: std::array::from_fn(|_| Slot::default()) }
    }
}

impl<const SLOTS: usize> Ring<SLOTS> {
    /// How many entries the consumer is known to be done with.
    #[inline]
    pub fn consumed(&self) -> u64 {
        // Acquire: pairs with `publish`, so the consumer's reads come before the slot is written again.
        self.consumed.0.load(Acquire)
    }

    /// Where the consumer's position is.
    #[inline(always)]
    pub fn position_address(&self) -> usize {
        std::ptr::from_ref(&self.consumed).addr()
    }

    /// Where the slot for a position is.
    #[inline(always)]
    pub fn address(&self, position: u64) -> usize {
        std::ptr::from_ref(self.slot(position)).addr()
    }

    #[inline(always)]
    fn slot(&self, position: u64) -> &Slot {
        &self.slots[position as usize % SLOTS]
    }
}

/// The writing end's own state.
#[derive(Default)]
pub struct Producer {
    pushed: u64,
    /// Slots known to be free, so that the consumer's position is rarely read.
    room: u64,
}

impl Producer {
    /// How many entries have been pushed.
    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.pushed
    }

    #[inline(always)]
    pub fn has_room<const SLOTS: usize>(&mut self, ring: &Ring<SLOTS>) -> bool {
        if self.room == 0 {
            self.room = (SLOTS as u64).saturating_sub(self.pushed.wrapping_sub(ring.consumed()));
        }
        self.room > 0
    }

    /// Adds an entry, after [`Self::has_room`].
    #[inline(always)]
    pub fn push<const SLOTS: usize>(
        &mut self,
        ring: &Ring<SLOTS>,
        note: u32,
        [a, b, c]: [u64; 3],
        fill: impl FnOnce(&Body),
    ) {
        let slot = ring.slot(self.pushed);
        (self.pushed, self.room) = (self.pushed + 1, self.room - 1);
        fill(&slot.body);
        slot.header[0].store(a, Relaxed);
        slot.header[1].store(b, Relaxed);
        slot.header[2].store(c, Relaxed);
        // Release: pairs with `Consumer::peek`, for the slot and any payload that it points to.
        slot.mark.store(u64::from(note) << 32 | u64::from(self.pushed as u32), Release);
    }
}

/// The reading end's own state.
#[derive(Clone, Copy, Default)]
pub struct Consumer {
    popped: u64,
}

impl Consumer {
    /// How many entries have been popped.
    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.popped
    }

    /// A consumer that is one entry further on.
    #[inline(always)]
    pub fn advanced(self) -> Self {
        Self { popped: self.popped + 1 }
    }

    /// The word whose low half will have this value when the next entry is ready.
    #[inline(always)]
    pub fn awaited<'a, const SLOTS: usize>(&self, ring: &'a Ring<SLOTS>) -> (&'a AtomicU64, u32) {
        (&ring.slot(self.popped).mark, (self.popped + 1) as u32)
    }

    /// The next entry, if it is ready.
    #[inline(always)]
    pub fn peek<'a, const SLOTS: usize>(&self, ring: &'a Ring<SLOTS>) -> Option<Entry<'a>> {
        let (Slot { header: [a, b, c], body, .. }, (mark, awaited)) =
            (ring.slot(self.popped), self.awaited(ring));
        // Acquire: pairs with `Producer::push`.
        let mark = mark.load(Acquire);
        if mark as u32 != awaited {
            return None;
        }
        Some(Entry {
            note: (mark >> 32) as u32,
            header: [a.load(Relaxed), b.load(Relaxed), c.load(Relaxed)],
            body,
        })
    }

    /// Is done with the entries before `later`. Tells the producer if `urgent` or every so often, and says if it did.
    #[inline(always)]
    pub fn catch_up<const SLOTS: usize>(&mut self, ring: &Ring<SLOTS>, later: Self, urgent: bool) -> bool {
        let eighth = |position: u64| position / SLOTS.div_ceil(8) as u64;
        let publish = urgent || eighth(self.popped) != eighth(later.popped);
        *self = later;
        if publish {
            // Release: pairs with `Ring::consumed`.
            ring.consumed.0.store(self.popped, Release);
        }
        publish
    }
}
