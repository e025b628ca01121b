//! The words beside each part by which the members take turns.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use weft_fabric::Span;

/// A holder that is running lets go within about this many tries, unless its change is long.
const TRIES_BEFORE_YIELD: u32 = 200;

/// All zeroes at first. Its size keeps neighbours off each other's pair of cache lines.
#[derive(Default)]
#[repr(C, align(128))]
pub(super) struct Control {
    /// The part's lock: how many have asked for it, and how many have released it.
    pub requests: AtomicU64,
    pub releases: AtomicU64,
    /// Held during each change, by the owner or by whoever has mapped the part.
    changing: AtomicU32,
}

pub(super) const REQUESTS: usize = offset_of!(Control, requests);
pub(super) const RELEASES: usize = offset_of!(Control, releases);

/// The right to change a part.
pub(super) struct Turn<'a>(&'a AtomicU32);

impl Control {
    /// # Safety
    /// `block` is a control block, and the reference is not used once that has gone.
    pub unsafe fn at(block: Span) -> &'static Self {
        // SAFETY: the caller's promise.
        unsafe { &*block.pointer().cast() }
    }

    #[inline(always)]
    pub fn try_turn(&self) -> Option<Turn<'_>> {
        // Acquire: pairs with the drop of the last turn.
        (self.changing.swap(1, Acquire) == 0).then(|| Turn(&self.changing))
    }

    /// No one waits for anything during a turn, so this needs to make no progress.
    #[inline(always)]
    pub fn turn(&self) -> Turn<'_> {
        self.try_turn().unwrap_or_else(|| self.await_turn())
    }

    #[cold]
    fn await_turn(&self) -> Turn<'_> {
        let mut tries = 0;
        loop {
            if let Some(turn) = (self.changing.load(Relaxed) == 0).then(|| self.try_turn()).flatten() {
                return turn;
            }
            if tries < TRIES_BEFORE_YIELD {
                tries += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
    }
}

impl Drop for Turn<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}
