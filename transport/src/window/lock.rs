//! Each part's lock, which needs nothing of the part's owner.
//!
//! Two counters each have sharers in the low half and exclusive holders in the high. Asking adds to one, and
//! releasing to the other. An exclusive holder waits until all before it have released; a sharer, until the
//! exclusive ones have. A carry out of the low half acts as one more exclusive holder, which does no harm.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::thread;
use std::time::{Duration, Instant};

use weft_fabric::{Action, Buffer};

use super::control::{Control, RELEASES, REQUESTS};
use super::{Backlog, Window};
use crate::engine::{EVERYWHERE, Patience};
use crate::inspect::{Cause, Vigil};
use crate::{Rank, Result, Writable};

/// A release wakes no one, so a waiter that has spun for long enough looks this often.
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// On a crowded host, a queue would make each holder wait for the scheduler to pick the one before it. So a waiter
/// there takes the lock when it finds it free, and joins the queue only after this long: many time slices.
const BEFORE_QUEUEING: Duration = Duration::from_millis(500);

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

/// Where the members' counters are.
pub(super) enum Locks {
    /// Every member has mapped every control block.
    Mapped(Vec<&'static Control>),
    /// In a window of their own, so that an adapter can carry out the atomics.
    Remote(Box<crate::Window>),
}

impl Locks {
    pub fn close(self) -> Result<()> {
        if let Self::Remote(controls) = self { controls.close() } else { Ok(()) }
    }
}

impl Window {
    /// Waits for the lock of a member's part.
    pub fn lock(&self, rank: Rank, lock: Lock) -> Result<()> {
        match &self.locks {
            Locks::Mapped(controls) => self.lock_mapped(controls[rank.index()], rank, lock),
            Locks::Remote(controls) => self.lock_remote(controls, rank, lock),
        }
    }

    fn lock_mapped(&self, control: &Control, rank: Rank, lock: Lock) -> Result<()> {
        let Control { requests, releases, .. } = control;
        // Acquire: pairs with `unlock`.
        let granted = |ticket| lock.is_granted(ticket, releases.load(Acquire));
        let take_if_free = || {
            let next = |ticket: u64| granted(ticket).then_some(ticket.wrapping_add(lock as u64));
            requests.fetch_update(SeqCst, Relaxed, next).is_ok()
        };
        if take_if_free() {
            return Ok(());
        }
        let pace = &self.group.lane.engine().pace;
        if pace.capacity.oversubscribed || pace.is_crowded() {
            let (start, mut taken) = (Instant::now(), false);
            self.await_lock(rank, || {
                taken = taken || take_if_free();
                Ok(taken || start.elapsed() > BEFORE_QUEUEING)
            })?;
            if taken {
                return Ok(());
            }
        }
        let ticket = requests.fetch_add(lock as u64, SeqCst);
        self.await_lock(rank, || Ok(granted(ticket)))
    }

    fn lock_remote(&self, controls: &crate::Window, rank: Rank, lock: Lock) -> Result<()> {
        // Both in one round trip. If the second overtakes the first, it errs on the side of waiting.
        let mut ticket = 0_u64;
        let add = Some(Action::FetchAdd(lock as u64));
        // SAFETY: `ticket` is ours, and the request is completed below.
        let asking = unsafe { controls.start(add, ticket.describe_mut(), rank, REQUESTS) }?;
        let releases = || controls.fetch_add(0, rank, RELEASES);
        let first = releases();
        // SAFETY: the request is ours alone.
        unsafe { asking.complete() }?;
        if lock.is_granted(ticket, first?) {
            return Ok(());
        }
        self.await_lock(rank, || Ok(lock.is_granted(ticket, releases()?)))
    }

    #[cold]
    fn await_lock(&self, rank: Rank, mut over: impl FnMut() -> Result<bool>) -> Result<()> {
        let start = Instant::now();
        if let Locks::Mapped(_) = self.locks {
            Patience::new(self.group.lane, EVERYWHERE).spin(|| matches!(over(), Ok(true)));
        }
        let mut vigil = None;
        while !over()? {
            vigil.get_or_insert_with(|| Vigil::begin(self.group.lane.engine(), Cause::Requests)).keep([]);
            // Each look may be a round trip that takes the owner's time, so they grow rarer.
            let (now, pause) = (Instant::now(), start.elapsed() / 8);
            while now.elapsed() < pause.min(LONGEST_NAP) {
                self.group.lane.engine().sweep();
                if pause < LONGEST_NAP / 4 { thread::yield_now() } else { thread::sleep(LONGEST_NAP / 4) }
            }
            // This fails if the owner is lost.
            crate::raw::try_probe(&self.group, Some(rank), None)?;
        }
        Ok(())
    }

    /// Flushes a member, and releases its lock, which this process holds.
    pub fn unlock(&self, rank: Rank, lock: Lock) -> Result<()> {
        let flushed = self.settle([rank].into_iter(), Backlog::is_unflushed);
        match &self.locks {
            Locks::Mapped(controls) => drop(controls[rank.index()].releases.fetch_add(lock as u64, SeqCst)),
            Locks::Remote(controls) => {
                // The release goes another way than any stores to a mapped part.
                fence(SeqCst);
                let (old, add) = (Arc::new(AtomicU64::new(0)), Some(Action::FetchAdd(lock as u64)));
                let buffer = Buffer::contiguous(old.as_ptr().cast(), size_of::<u64>());
                // SAFETY: the request is ours alone, and keeps its buffer.
                unsafe {
                    let request = controls.start(add, buffer, rank, RELEASES)?;
                    request.keep(old);
                    request.detach();
                }
            }
        }
        // Not before, since it may give the processor away.
        self.attend();
        flushed
    }
}
