//! Each part's lock, which needs nothing of the part's owner.
//!
//! Two counters each have sharers in the low half and exclusive holders in the high. Asking adds to one, and
//! releasing to the other. An exclusive holder waits until all before it have released; a sharer, until the
//! exclusive ones have. A carry out of the low half acts as one more exclusive holder, which does no harm.
//!
//! The counters do not say who has the lock, so each member notes in its own control block which ones it has.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::thread;
use std::time::{Duration, Instant};

use weft_fabric::{Action, Buffer};
use weft_protocol::Ending;

use super::control::{Block, Control, HOLDS, RELEASES, REQUESTS};
use super::{Backlog, Window};
use crate::engine::{EVERYWHERE, Patience};
use crate::inspect::{Cause, Vigil};
use crate::{Rank, Result, Writable};

/// A release wakes no one, so a waiter that has spun for long enough looks this often.
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// On a crowded host, a queue would make each holder wait for the scheduler to pick the one before it. So a waiter
/// there takes the lock when it finds it free, and joins the queue only after this long: many time slices.
const BEFORE_QUEUEING: Duration = Duration::from_millis(500);
/// A lock that has not changed hands for this long may have gone with a member. Its heir would have taken it by now.
const BEFORE_DOUBT: Duration = Duration::from_secs(1);
/// Its waiters then look at one member this often, so that a large window does not connect all to all.
const BETWEEN_MEMBERS: Duration = Duration::from_millis(25);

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
    Mapped(Vec<Block>),
    /// In a window of their own, so that an adapter can carry out the atomics.
    Remote(Box<crate::Window>),
}

impl Locks {
    pub fn close(self) -> Result<()> {
        if let Self::Remote(controls) = self { controls.close() } else { Ok(()) }
    }
}

impl Window {
    /// Waits for the lock of a member's part. Fails if a member that has gone had it, or was ahead in the queue.
    pub fn lock(&self, rank: Rank, lock: Lock) -> Result<()> {
        match &self.locks {
            Locks::Mapped(blocks) => self.lock_mapped(blocks[rank.index()].control, rank, lock)?,
            Locks::Remote(controls) => self.lock_remote(controls, rank, lock)?,
        }
        self.home.block.holds[rank.index()].store(1, Relaxed);
        Ok(())
    }

    fn lock_mapped(&self, control: &Control, rank: Rank, lock: Lock) -> Result<()> {
        let Control { requests, releases, .. } = control;
        // Acquire: pairs with `unlock`.
        let released = || releases.load(Acquire);
        let take_if_free = || {
            let next =
                |ticket: u64| lock.is_granted(ticket, released()).then_some(ticket.wrapping_add(lock as u64));
            requests.try_update(SeqCst, Relaxed, next).is_ok()
        };
        if take_if_free() {
            return Ok(());
        }
        let pace = &self.group.lane.engine().pace;
        if pace.capacity.oversubscribed || pace.is_crowded() {
            let (start, mut taken) = (Instant::now(), false);
            self.await_lock(
                rank,
                || Ok(released()),
                |_| {
                    taken = taken || take_if_free();
                    taken || start.elapsed() > BEFORE_QUEUEING
                },
            )?;
            if taken {
                return Ok(());
            }
        }
        let ticket = requests.fetch_add(lock as u64, SeqCst);
        self.await_lock(rank, || Ok(released()), |releases| lock.is_granted(ticket, releases))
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
        self.await_lock(rank, releases, |releases| lock.is_granted(ticket, releases))
    }

    /// Waits until `over` accepts the count of releases.
    #[cold]
    fn await_lock(
        &self,
        rank: Rank,
        releases: impl Fn() -> Result<u64>,
        mut over: impl FnMut(u64) -> bool,
    ) -> Result<()> {
        let start = Instant::now();
        if let Locks::Mapped(_) = self.locks {
            Patience::new(self.group.lane, EVERYWHERE).spin(|| releases().is_ok_and(&mut over));
        }
        let (mut vigil, mut seen, mut next_doubt, mut accused) = (None, None, start, None);
        let mut suspects = (0..self.group.size()).map(Rank).cycle();
        loop {
            let count = releases()?;
            if over(count) {
                return Ok(());
            } else if seen.replace(count) != Some(count) {
                (next_doubt, accused) = (Instant::now() + BEFORE_DOUBT, None);
            } else if Instant::now() > next_doubt {
                let is_gone = |&member: &Rank| self.home.roll.ending(member).is_some();
                let gone = accused.or_else(|| suspects.next().filter(is_gone));
                // A verdict must stand twice, since a living holder's release may be on its way to the owner.
                match gone.and_then(|gone| self.deserter(rank, gone)) {
                    Some(deserter) if accused.is_some() && releases()? == count => {
                        return Err(self.home.roll.blame(deserter));
                    }
                    verdict => accused = verdict,
                }
                next_doubt = Instant::now() + if gone.is_some() { BEFORE_DOUBT } else { BETWEEN_MEMBERS };
            }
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
    }

    /// Who is to blame if the lock of `part` stays as it is, given one member that is `gone`.
    /// No one is while a member that is still there has it.
    fn deserter(&self, part: Rank, gone: Rank) -> Option<Rank> {
        let mut likeliest = ((false, false), gone);
        for member in (0..self.group.size()).map(Rank) {
            let holds = self.holds(member, part);
            let evidence = match self.home.roll.ending(member) {
                None if holds => return None,
                ending => (holds, ending == Some(Ending::Lost)),
            };
            if evidence > likeliest.0 {
                likeliest = (evidence, member);
            }
        }
        Some(likeliest.1)
    }

    /// Whether `member` can be seen to have the lock of `part`.
    fn holds(&self, member: Rank, part: Rank) -> bool {
        match &self.locks {
            // Acquire: pairs with `unlock`, so a release that came before is seen.
            Locks::Mapped(blocks) => blocks[member.index()].holds[part.index()].load(Acquire) != 0,
            Locks::Remote(controls) => {
                let mut holds = 0_u8;
                controls.get(&mut holds, member, HOLDS + part.index()).is_ok() && holds != 0
            }
        }
    }

    /// Flushes a member, and releases its lock, which this process holds.
    pub fn unlock(&self, rank: Rank, lock: Lock) -> Result<()> {
        let flushed = self.settle([rank].into_iter(), Backlog::is_unflushed);
        match &self.locks {
            Locks::Mapped(blocks) => {
                blocks[rank.index()].control.releases.fetch_add(lock as u64, SeqCst);
            }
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
        self.home.block.holds[rank.index()].store(0, Release);
        // Not before, since it may give the processor away.
        self.attend();
        flushed
    }
}
