//! Each part's lock, which is granted in the order asked for and needs nothing of the part's owner.
//!
//! Two counters each have sharers in the low half and exclusive holders in the high. Asking adds to one, and
//! releasing to the other. An exclusive holder waits until all before it have released; a sharer, until the
//! exclusive ones have. A carry out of the low half acts as one more exclusive holder, which does no harm.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use weft_fabric::{Action, Buffer};

use super::Window;
use super::control::{RELEASES, REQUESTS};
use crate::engine::{EVERYWHERE, Patience};
use crate::inspect::{Cause, Vigil};
use crate::{Rank, Result, Writable};

/// A release wakes no one, so a waiter that has spun for long enough looks this often.
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// How a part is locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Lock {
    /// Along with other sharers.
    Shared = 1,
    /// By one process alone.
    Exclusive = 1 << 32,
}

impl Lock {
    #[inline(always)]
    fn is_granted(self, ticket: u64, releases: u64) -> bool {
        match self {
            Self::Shared => ticket >> 32 == releases >> 32,
            Self::Exclusive => ticket == releases,
        }
    }
}

impl Window {
    /// Waits for the lock of a member's part.
    pub fn lock(&self, rank: Rank, lock: Lock) -> Result<()> {
        let Some(gates) = &self.engine else {
            let ticket = self.lock_word(rank, REQUESTS).fetch_add(lock as u64, SeqCst);
            let releases = self.lock_word(rank, RELEASES);
            // Acquire: pairs with `unlock`.
            let granted = || lock.is_granted(ticket, releases.load(Acquire));
            return if granted() { Ok(()) } else { self.await_lock(rank, || Ok(granted())) };
        };
        // Both in one round trip. If the second overtakes the first, it errs on the side of waiting.
        let mut ticket = 0_u64;
        let add = Some(Action::FetchAdd(lock as u64));
        // SAFETY: `ticket` is ours, and the request is completed below.
        let asking = unsafe { gates.controls.start(add, ticket.describe_mut(), rank, REQUESTS) }?;
        let releases = || gates.controls.fetch_add(0, rank, RELEASES);
        let first = releases();
        // SAFETY: the request is ours alone.
        unsafe { asking.complete() }?;
        if lock.is_granted(ticket, first?) {
            return Ok(());
        }
        self.await_lock(rank, || Ok(lock.is_granted(ticket, releases()?)))
    }

    #[cold]
    fn await_lock(&self, rank: Rank, granted: impl Fn() -> Result<bool>) -> Result<()> {
        let (start, mut outcome) = (Instant::now(), Ok(false));
        if self.engine.is_none() {
            Patience::new(self.group.lane, EVERYWHERE).spin(|| matches!(granted(), Ok(true)));
        }
        let mut vigil = None;
        while matches!(outcome, Ok(false)) {
            vigil.get_or_insert_with(|| Vigil::begin(self.group.lane.engine(), Cause::Requests)).keep([]);
            // Each look may be a round trip that takes the owner's time, so they grow rarer.
            let (now, pause) = (Instant::now(), start.elapsed() / 8);
            outcome = granted();
            while matches!(outcome, Ok(false)) && now.elapsed() < pause.min(LONGEST_NAP) {
                self.group.lane.engine().sweep();
                if pause < LONGEST_NAP / 4 { thread::yield_now() } else { thread::sleep(LONGEST_NAP / 4) }
            }
            // This fails if the owner is lost.
            crate::raw::try_probe(&self.group, Some(rank), None)?;
        }
        outcome.map(drop)
    }

    /// Releases a lock that this process holds. Accesses that it is to cover must have been flushed.
    pub fn unlock(&self, rank: Rank, lock: Lock) -> Result<()> {
        let Some(gates) = &self.engine else {
            self.lock_word(rank, RELEASES).fetch_add(lock as u64, SeqCst);
            return Ok(());
        };
        let old = Arc::new(AtomicU64::new(0));
        let buffer = Buffer::contiguous(old.as_ptr().cast(), size_of::<u64>());
        // SAFETY: the request is ours alone, and keeps its buffer.
        unsafe {
            let request =
                gates.controls.start(Some(Action::FetchAdd(lock as u64)), buffer, rank, RELEASES)?;
            request.keep(old);
            request.detach();
        }
        Ok(())
    }

    #[inline(always)]
    fn lock_word(&self, rank: Rank, offset: usize) -> &AtomicU64 {
        self.members[rank.index()]
            .mapped
            .expect("without the engine, every part is mapped")
            .control
            .word(offset)
    }
}
