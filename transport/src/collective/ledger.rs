//! A group's calls so far and their signatures, from which the service thread tells when members disagree.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use weft_protocol::ContextId;

use crate::group::CALL_BITS;

/// A member runs out of credit before it is this many long calls ahead of one that it sends to.
const REMEMBERED_CHANGES: usize = 4096;

// A call's number is its count in its series, times four, with these bits. Lower numbers are not calls.
const ACROSS: u64 = 1;
const PLANNED: u64 = 2;

pub(crate) struct Ledger {
    /// Blocking calls, and planned ones. Only the latter stay under way, so they are counted apart, and their
    /// numbers last.
    series: [Series; 2],
    context: ContextId,
    /// In a bridge, the first rank of our side. Its calls are told from those of both its sides as one.
    side: Option<u32>,
}

#[derive(Default)]
struct Series {
    count: AtomicU64,
    /// Of the latest call.
    signature: AtomicU64,
    /// The count of each call whose signature was not that of the one before, and the signature.
    changes: Mutex<VecDeque<(u64, u64)>>,
}

/// What one member has made of a call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stance {
    side: Option<u32>,
    signature: u64,
}

impl Stance {
    /// The two sides of a bridge deal with each other in one way, whatever their sizes.
    pub fn conflicts_with(self, other: Self) -> bool {
        self.side == other.side && self.signature != other.signature
    }
}

impl Ledger {
    pub(super) fn new(context: ContextId, side: Option<u32>) -> Self {
        Self { series: Default::default(), context, side }
    }

    /// Enters a call, and gives its number.
    #[inline(always)]
    pub(super) fn enter(&self, planned: bool, across: bool, signature: u64) -> u64 {
        let series = &self.series[usize::from(planned)];
        let count = series.count.load(Relaxed) + 1;
        if series.signature.load(Relaxed) != signature {
            series.change(count, signature);
        }
        // Release: pairs with `stance`, which then finds the change.
        series.count.store(count, Release);
        4 * count + PLANNED * u64::from(planned) + ACROSS * u64::from(across)
    }

    /// Our stance in the call that has this context, if it is one of this group's and we have come to it.
    pub fn stance(&self, context: ContextId) -> Option<Stance> {
        let flipped = context.0 ^ self.context.0;
        let number = flipped >> CALL_BITS.trailing_zeros();
        let (series, count) = (&self.series[usize::from(number & PLANNED != 0)], number / 4);
        let ours = flipped & !CALL_BITS == 0 && (number & ACROSS != 0) == self.side.is_some();
        if !ours || !(1..=series.count.load(Acquire)).contains(&count) {
            return None;
        }
        let changes = series.changes.try_lock().ok()?;
        let signature = match changes.partition_point(|&(first, _)| first <= count) {
            0 => (changes.len() < REMEMBERED_CHANGES).then_some(0)?,
            later => changes[later - 1].1,
        };
        Some(Stance { side: self.side, signature })
    }
}

impl Series {
    #[inline(never)]
    fn change(&self, count: u64, signature: u64) {
        let mut changes = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        if changes.len() == REMEMBERED_CHANGES {
            changes.pop_front();
        }
        changes.push_back((count, signature));
        self.signature.store(signature, Relaxed);
    }
}
