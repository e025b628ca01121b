//! Synchronisation: which targets a process may access just now, and the calls that change that.

use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use crossbeam_utils::atomic::AtomicCell;
use weft_transport::raw::Lock;
use weft_transport::{MemberId, Rank, Request, Tag};

use super::Window;
use crate::error::{Result, bail, error};
use crate::group::Roster;
use crate::{abi, lock};

/// The empty messages of `MPI_Win_post` and `MPI_Win_complete`.
const POSTED: Tag = Tag(1);
const COMPLETED: Tag = Tag(2);
const NOTHING: [u8; 0] = [];

/// The access epoch, unless it is one of single locks.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Epoch {
    Closed,
    /// A fence opens an epoch only if an access follows it.
    Fenced,
    FencedAndUsed,
    Started,
    /// A member that cannot be mapped is locked when it is first accessed.
    AllLocked,
    AllUnchecked,
}

/// What lets this process access one member.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Grant {
    Absent,
    /// A thread is waiting for the lock.
    Awaited,
    Started,
    /// The program has promised that no lock is needed.
    Unchecked,
    Shared,
    Exclusive,
}

pub struct Epochs {
    access: AtomicCell<Epoch>,
    grants: Box<[AtomicCell<Grant>]>,
    /// How many members `MPI_Win_lock` has locked.
    locks: AtomicUsize,
    /// The group of `MPI_Win_start`.
    targets: Mutex<Vec<Rank>>,
    /// After `MPI_Win_post`, the receives for the origins that have yet to complete.
    origins: Mutex<Option<Vec<Request<Vec<u8>>>>>,
    ranks: OnceLock<HashMap<MemberId, Rank>>,
}

impl Epochs {
    pub fn new(members: usize) -> Self {
        Self {
            access: Epoch::Closed.into(),
            grants: (0..members).map(|_| Grant::Absent.into()).collect(),
            locks: 0.into(),
            targets: Mutex::default(),
            origins: Mutex::default(),
            ranks: OnceLock::new(),
        }
    }
}

impl Window {
    #[inline(always)]
    fn epochs(self) -> &'static Epochs {
        &self.state.epochs
    }

    #[inline(always)]
    fn grant(self, rank: Rank) -> &'static AtomicCell<Grant> {
        &self.epochs().grants[rank.0 as usize]
    }

    /// Makes sure that `rank` may be accessed.
    #[inline(always)]
    pub(super) fn admit(self, rank: Rank) -> Result<()> {
        let granted = !matches!(self.grant(rank).load(), Grant::Absent | Grant::Awaited);
        if granted || matches!(self.epochs().access.load(), Epoch::FencedAndUsed | Epoch::AllUnchecked) {
            return Ok(());
        }
        self.admit_first(rank)
    }

    #[inline(never)]
    fn admit_first(self, rank: Rank) -> Result<()> {
        match self.epochs().access.load() {
            Epoch::Fenced | Epoch::FencedAndUsed => self.epochs().access.store(Epoch::FencedAndUsed),
            Epoch::AllLocked => {
                while self.grant(rank).load() != Grant::Shared && !self.acquire(rank, Grant::Shared)? {
                    std::thread::yield_now();
                }
            }
            Epoch::Started => {
                bail!(RmaSync, "rank {rank} is not in the group that was given to MPI_Win_start")
            }
            _ => bail!(
                RmaSync,
                "no epoch is open on rank {rank}: call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first"
            ),
        }
        Ok(())
    }

    /// Refuses to go on inside an access epoch, other than one that is `allowed`.
    fn require_outside(self, allowed: Option<Epoch>) -> Result<()> {
        let closer = match self.epochs().access.load() {
            epoch if Some(epoch) == allowed => return Ok(()),
            Epoch::Closed | Epoch::Fenced if self.epochs().locks.load(Relaxed) == 0 => return Ok(()),
            Epoch::Closed | Epoch::Fenced => "unlock",
            Epoch::FencedAndUsed => "fence",
            Epoch::Started => "complete",
            Epoch::AllLocked | Epoch::AllUnchecked => "unlock_all",
        };
        bail!(RmaSync, "an access epoch is still open: call MPI_Win_{closer} first")
    }

    pub(super) fn require_no_epoch(self) -> Result<()> {
        self.require_outside(None)?;
        require_unexposed(&lock(&self.epochs().origins))
    }

    pub fn fence(self, assertions: c_int) -> Result<()> {
        let last = asserts(assertions, abi::MODE_NOSUCCEED)?;
        self.require_outside(Some(Epoch::FencedAndUsed))?;
        self.epochs().access.store(if last { Epoch::Closed } else { Epoch::Fenced });
        // The others are not left waiting if the flush fails.
        Ok(self.state.raw.flush(self.members()).and(self.group().barrier())?)
    }

    fn ranks_of(self, group: Roster) -> Result<Vec<Rank>> {
        let ranks = self
            .epochs()
            .ranks
            .get_or_init(|| self.group().members().into_iter().zip(self.members()).collect());
        let find = |(index, member)| {
            ranks
                .get(member)
                .copied()
                .ok_or_else(|| error!(Group, "rank {index} of the group is not in the window"))
        };
        group.0.iter().enumerate().map(find).collect()
    }

    pub fn post(self, group: Roster, assertions: c_int) -> Result<()> {
        let (unchecked, ranks) = (asserts(assertions, abi::MODE_NOCHECK)?, self.ranks_of(group)?);
        let mut origins = lock(&self.epochs().origins);
        require_unexposed(&origins)?;
        let sends = ranks
            .iter()
            .filter(|_| !unchecked)
            .try_for_each(|&rank| self.group().send(&NOTHING, rank, POSTED));
        *origins = Some(ranks.iter().map(|&rank| self.group().irecv(Vec::new(), rank, COMPLETED)).collect());
        Ok(sends?)
    }

    pub fn start(self, group: Roster, assertions: c_int) -> Result<()> {
        let (unchecked, ranks) = (asserts(assertions, abi::MODE_NOCHECK)?, self.ranks_of(group)?);
        self.require_outside(None)?;
        for &rank in ranks.iter().filter(|_| !unchecked) {
            self.group().recv(&mut { NOTHING }, rank, POSTED)?;
        }
        ranks.iter().for_each(|&rank| self.grant(rank).store(Grant::Started));
        *lock(&self.epochs().targets) = ranks;
        self.epochs().access.store(Epoch::Started);
        Ok(())
    }

    pub fn complete(self) -> Result<()> {
        if self.epochs().access.compare_exchange(Epoch::Started, Epoch::Closed).is_err() {
            bail!(RmaSync, "there has been no MPI_Win_start");
        }
        let targets = std::mem::take(&mut *lock(&self.epochs().targets));
        let flushed = self.state.raw.flush(targets.iter().copied());
        let tell = |rank| {
            self.grant(rank).store(Grant::Absent);
            self.group().send(&NOTHING, rank, COMPLETED)
        };
        Ok(targets.into_iter().map(tell).fold(flushed, Result::and)?)
    }

    /// Ends the exposure epoch if its origins have completed, or with `block` once they have. Says whether it did.
    pub fn end_exposure(self, block: bool) -> Result<bool> {
        let mut origins = lock(&self.epochs().origins);
        let Some(receives) = origins.as_ref() else { bail!(RmaSync, "there has been no MPI_Win_post") };
        if !block && !receives.iter().all(Request::test) {
            return Ok(false);
        }
        let receives = origins.take().into_iter().flatten();
        drop(origins);
        receives
            .map(|receive| receive.wait().map(drop).map_err(weft_transport::Error::from))
            .fold(Ok(()), Result::and)?;
        Ok(true)
    }

    /// Takes a member's lock. Says `false` if this process already has it, or is waiting for it.
    fn acquire(self, rank: Rank, grant: Grant) -> Result<bool> {
        if self.grant(rank).compare_exchange(Grant::Absent, Grant::Awaited).is_err() {
            return Ok(false);
        }
        let locked = grant.lock().map_or(Ok(()), |lock| self.state.raw.lock(rank, lock));
        self.grant(rank).store(if locked.is_ok() { grant } else { Grant::Absent });
        Ok(locked.map(|()| true)?)
    }

    fn release(self, rank: Rank) -> weft_transport::Result<()> {
        let lock = self.grant(rank).load().lock();
        self.grant(rank).store(Grant::Absent);
        lock.map_or(Ok(()), |lock| self.state.raw.unlock(rank, lock))
    }

    pub fn lock(self, kind: c_int, rank: c_int, assertions: c_int) -> Result<()> {
        let grant = match (kind, asserts(assertions, abi::MODE_NOCHECK)?) {
            (abi::LOCK_SHARED | abi::LOCK_EXCLUSIVE, true) => Grant::Unchecked,
            (abi::LOCK_SHARED, _) => Grant::Shared,
            (abi::LOCK_EXCLUSIVE, _) => Grant::Exclusive,
            _ => bail!(Locktype, "lock_type is {kind}, neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE"),
        };
        let Some(rank) = self.member(rank)? else { return Ok(()) };
        if self.epochs().access.load() != Epoch::Closed {
            self.require_outside(Some(Epoch::Fenced))?;
            self.epochs().access.store(Epoch::Closed);
        }
        if !self.acquire(rank, grant)? {
            bail!(RmaSync, "this process has already locked rank {rank}");
        }
        self.epochs().locks.fetch_add(1, Relaxed);
        Ok(())
    }

    pub fn unlock(self, rank: c_int) -> Result<()> {
        let Some(rank) = self.member(rank)? else { return Ok(()) };
        if self.epochs().access.load() != Epoch::Closed
            || matches!(self.grant(rank).load(), Grant::Absent | Grant::Awaited)
        {
            bail!(RmaSync, "there has been no MPI_Win_lock of rank {rank}");
        }
        self.epochs().locks.fetch_sub(1, Relaxed);
        Ok(match self.grant(rank).load() {
            Grant::Unchecked => self.state.raw.flush([rank].into_iter()).and(self.release(rank)),
            _ => self.release(rank),
        }?)
    }

    pub fn lock_all(self, assertions: c_int) -> Result<()> {
        let unchecked = asserts(assertions, abi::MODE_NOCHECK)?;
        self.require_outside(None)?;
        self.epochs().access.store(if unchecked { Epoch::AllUnchecked } else { Epoch::AllLocked });
        // The program can reach these with no further call.
        let addressable = |&rank: &Rank| rank == self.group().rank() || self.state.raw.mapped(rank).is_some();
        self.members().filter(addressable).try_for_each(|rank| self.admit(rank))
    }

    pub fn unlock_all(self) -> Result<()> {
        if !self.is_all_locked() {
            bail!(RmaSync, "there has been no MPI_Win_lock_all");
        }
        self.epochs().access.store(Epoch::Closed);
        let flushed = self.state.raw.flush(self.members());
        Ok(self.members().map(|rank| self.release(rank)).fold(flushed, Result::and)?)
    }

    #[inline(always)]
    fn is_all_locked(self) -> bool {
        matches!(self.epochs().access.load(), Epoch::AllLocked | Epoch::AllUnchecked)
    }

    /// With `locally`, waits only until the buffers are free.
    #[inline(always)]
    pub fn flush(self, rank: c_int, locally: bool) -> Result<()> {
        let Some(rank) = self.member(rank)? else { return Ok(()) };
        if matches!(self.grant(rank).load(), Grant::Absent | Grant::Awaited | Grant::Started)
            && !self.is_all_locked()
        {
            bail!(RmaSync, "rank {rank} is not locked, and only a passive epoch can be flushed");
        }
        self.flush_each([rank].into_iter(), locally)
    }

    pub fn flush_all(self, locally: bool) -> Result<()> {
        if self.epochs().locks.load(Relaxed) == 0 && !self.is_all_locked() {
            bail!(RmaSync, "no rank is locked, and only a passive epoch can be flushed");
        }
        self.flush_each(self.members(), locally)
    }

    #[inline(always)]
    fn flush_each(self, ranks: impl Iterator<Item = Rank>, locally: bool) -> Result<()> {
        Ok(if locally { self.state.raw.flush_locally(ranks) } else { self.state.raw.flush(ranks) }?)
    }

    pub fn sync(self) {
        self.state.raw.sync();
    }
}

impl Grant {
    fn lock(self) -> Option<Lock> {
        match self {
            Self::Shared => Some(Lock::Shared),
            Self::Exclusive => Some(Lock::Exclusive),
            _ => None,
        }
    }
}

fn require_unexposed<T>(origins: &Option<T>) -> Result<()> {
    if origins.is_some() {
        bail!(RmaSync, "an exposure epoch is still open: call MPI_Win_wait first");
    }
    Ok(())
}

/// Whether valid `assertions` include `mode`.
fn asserts(assertions: c_int, mode: c_int) -> Result<bool> {
    const ALL: c_int =
        abi::MODE_NOCHECK | abi::MODE_NOSTORE | abi::MODE_NOPUT | abi::MODE_NOPRECEDE | abi::MODE_NOSUCCEED;
    if assertions & !ALL != 0 {
        bail!(Assert, "assert is {assertions}, which is no combination of the MPI_MODE_NO... flags");
    }
    Ok(assertions & mode != 0)
}
