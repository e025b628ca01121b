//! How a producer gets the attention of a consumer that is not polling its ring.
//!
//! Each flag here is one half of a pair: its owner raises it, calls `barrier::heavy` or polls for at least
//! as long, and looks once more; the other side publishes its work, calls `barrier::light` and reads it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::ring::Line;
use crate::sync::{AtomicU64, barrier};

/// A request from one side that the other reads after each publication.
#[repr(transparent)]
#[derive(Default)]
pub struct Flag(AtomicU64);

impl Flag {
    pub fn set(&self, raised: bool) {
        // Rewriting the same value would take the line away from its reader.
        if self.is_raised() != raised {
            self.0.store(raised.into(), Relaxed);
        }
    }

    #[inline(always)]
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed) != 0
    }
}

/// One per endpoint, shared with all its peers.
#[repr(C)]
#[derive(Default)]
pub struct Doorbell {
    /// Bit `n` says that a quiet ring whose link id is `n` modulo 64 has an entry.
    rung: Line<AtomicU64>,
    asleep: Line<Flag>,
}

impl Doorbell {
    /// Announces an entry just pushed on the ring with this `quiet` flag. Says whether to wake the owner.
    #[inline(always)]
    #[must_use]
    pub fn announce(&self, quiet: &Flag, bit: u64) -> bool {
        barrier::light();
        if quiet.is_raised() {
            // Release: pairs with `answer`, so the entry is visible to whoever sees the bit.
            self.rung.0.fetch_or(bit, Release);
        }
        self.rouse()
    }

    /// Says whether the caller, having published something, must wake the owner. Only one caller is told to.
    #[inline(always)]
    #[must_use]
    pub fn rouse(&self) -> bool {
        barrier::light();
        self.asleep.0.is_raised() && self.asleep.0.0.swap(0, Relaxed) != 0
    }

    /// Like [`Self::rouse`], for an owner that cares only if it has raised `wanted`.
    #[inline(always)]
    #[must_use]
    pub fn rouse_if(&self, wanted: &Flag) -> bool {
        barrier::light();
        wanted.is_raised() && self.rouse()
    }

    /// Asks to be woken.
    pub fn arm(&self) {
        self.asleep.0.0.swap(1, Relaxed);
    }

    #[inline(always)]
    pub fn is_rung(&self) -> bool {
        self.rung.0.load(Relaxed) != 0
    }

    /// The word that [`Self::is_rung`] reads.
    pub fn word(&self) -> &AtomicU64 {
        &self.rung.0
    }

    /// Takes the bits that have been rung.
    pub fn answer(&self) -> u64 {
        self.rung.0.swap(0, Acquire)
    }
}
