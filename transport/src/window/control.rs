//! The words beside each part by which the members take turns.

use std::mem::offset_of;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use weft_fabric::Span;

use super::Roll;
use crate::{Rank, Result};

/// A holder that is running lets go within about this many tries, unless its change is long.
const TRIES_BEFORE_YIELD: u32 = 200;
/// One that has not let go after so many may be dead.
pub(super) const TRIES_BEFORE_DOUBT: u32 = 4096;

/// The start of a member's control block. Its size keeps neighbours off each other's pair of cache lines.
#[repr(C, align(128))]
pub(super) struct Control {
    /// The part's lock: how many have asked for it, and how many have released it.
    pub requests: AtomicU64,
    pub releases: AtomicU64,
    /// During each change, one more than the rank that makes it: the owner, or one that has mapped the part.
    changing: AtomicU32,
}

pub(super) const REQUESTS: usize = offset_of!(Control, requests);
pub(super) const RELEASES: usize = offset_of!(Control, releases);
pub(super) const HOLDS: usize = size_of::<Control>();

/// A member's control block, which is all zeroes at first.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub control: &'static Control,
    /// For each part, 1 while this member has its lock.
    pub holds: &'static [AtomicU8],
}

impl Block {
    pub fn size(members: usize) -> usize {
        (HOLDS + members).next_multiple_of(align_of::<Control>())
    }

    /// # Safety
    /// `block` is a control block, and the references are not used once that has gone.
    pub unsafe fn at(block: Span) -> Self {
        let holds = block.part(HOLDS, block.len - HOLDS);
        // SAFETY: the caller's promise.
        unsafe {
            let holds = slice::from_raw_parts(holds.pointer().cast(), holds.len);
            Self { control: &*block.pointer().cast(), holds }
        }
    }
}

/// The right to change a part.
pub(super) struct Turn<'a>(&'a AtomicU32);

impl Control {
    /// Takes the turn, or says who has it.
    #[inline(always)]
    pub fn try_turn(&self, me: Rank) -> Result<Turn<'_>, Rank> {
        // Acquire: pairs with the drop of the last turn.
        let taken = self.changing.compare_exchange(0, me.0 + 1, Acquire, Relaxed);
        taken.map(|_| Turn(&self.changing)).map_err(|holder| Rank(holder - 1))
    }

    /// No one waits for anything during a turn, so this needs to make no progress.
    #[inline(always)]
    pub fn turn(&self, roll: &Roll) -> Result<Turn<'_>> {
        self.try_turn(roll.me).or_else(|_| self.await_turn(roll))
    }

    #[cold]
    fn await_turn(&self, roll: &Roll) -> Result<Turn<'_>> {
        let mut tries = 0_u32;
        loop {
            if self.changing.load(Relaxed) == 0
                && let Ok(turn) = self.try_turn(roll.me)
            {
                return Ok(turn);
            }
            tries = tries.saturating_add(1);
            if tries < TRIES_BEFORE_YIELD {
                std::hint::spin_loop()
            } else {
                std::thread::yield_now()
            }
            if let Some(deserter) = (tries > TRIES_BEFORE_DOUBT).then(|| self.deserter(roll)).flatten() {
                return Err(roll.blame(deserter));
            }
        }
    }

    /// The member that has gone during its turn. It keeps the turn for good, since its change is half made.
    #[cold]
    pub fn deserter(&self, roll: &Roll) -> Option<Rank> {
        let holder = || self.changing.load(Acquire).checked_sub(1).map(Rank);
        // It may have let go before it went.
        holder().filter(|&member| roll.ending(member).is_some() && holder() == Some(member))
    }
}

impl Drop for Turn<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}
