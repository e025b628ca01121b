//! This process's part, and the calls that other members make on it.

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::slice;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weft_fabric::Span;
use weft_fabric::heap::{self, Heap};
use weft_protocol::{Served, Service};

use super::call::Call;
use super::control::TRIES_BEFORE_DOUBT;
use super::{Block, Reductions, Roll};
use crate::engine::Keepsake;
use crate::{ErrorKind, Group, Rank, Tag};

/// Why a call is refused. Any other reason is one more than the rank of a member that has gone during its turn.
const NOT_OPEN: Tag = Tag(0);

/// The error for a call that `rank` has refused.
pub(crate) fn refusal(rank: Rank, reason: Tag) -> ErrorKind {
    match reason {
        NOT_OPEN => ErrorKind::NotAttached { rank },
        Tag(deserter) => ErrorKind::HalfChanged { rank, lost: Rank(deserter - 1) },
    }
}

pub(super) struct Home {
    pub block: Block,
    pub roll: Roll,
    /// How often a call has found the turn taken.
    delays: AtomicU32,
    /// What the addresses in calls are counted from.
    base: usize,
    /// The length of each piece of open memory, by its address in calls. Used only during a turn.
    open: UnsafeCell<BTreeMap<usize, usize>>,
    reductions: Reductions,
    /// Of the control block.
    _owner: Keepsake,
}

// SAFETY: turns keep the users of `open` apart.
unsafe impl Sync for Home {}

impl Home {
    /// # Safety
    /// `control` is a zeroed control block that `owner` keeps, and `part` is valid while calls can come.
    pub unsafe fn new(
        group: &Group,
        part: Span,
        control: Span,
        owner: Keepsake,
        reductions: Reductions,
    ) -> Self {
        let open = BTreeMap::from_iter((part.len > 0).then_some((0, part.len))).into();
        // SAFETY: the caller's promise.
        let (block, roll) = (unsafe { Block::at(control) }, Roll::of(group));
        Self { block, roll, delays: 0.into(), base: part.address, open, reductions, _owner: owner }
    }

    fn with_open<R>(&self, work: impl FnOnce(&mut BTreeMap<usize, usize>) -> R) -> R {
        let _turn = self.block.control.turn(&self.roll).expect("no other member maps attached memory");
        // SAFETY: it is our turn.
        work(unsafe { &mut *self.open.get() })
    }

    pub fn attach(&self, Span { address, len }: Span) -> bool {
        self.with_open(|open| {
            let Some(end) = address.checked_add(len) else { return false };
            let mut below = open.range(..end).rev().filter(|(_, len)| **len > 0);
            let apart = len == 0 || below.next().is_none_or(|(start, len)| start + len <= address);
            if apart {
                *open.entry(address).or_default() += len;
            }
            apart
        })
    }

    pub fn detach(&self, address: usize) -> bool {
        self.with_open(|open| open.remove(&address).is_some())
    }
}

/// Whether `run` lies within open memory. It may cross from one piece into its neighbour.
fn is_open(open: &BTreeMap<usize, usize>, run: Span) -> bool {
    let Some(mut end) = run.address.checked_add(run.len) else { return false };
    for (&start, &len) in open.range(..end).rev().filter(|(_, len)| **len > 0) {
        if start + len < end || start <= run.address {
            return start + len >= end;
        }
        end = start;
    }
    false
}

impl Service for Home {
    fn serve(&self, call: &[u8], reply: &mut heap::Vec<u8>) -> Served {
        let Some(call) = Call::read(call, self.reductions) else { return Served::Refused(NOT_OPEN) };
        let Ok(_turn) = self.block.control.try_turn(self.roll.me) else {
            let doubtful = self.delays.fetch_add(1, Relaxed) % TRIES_BEFORE_DOUBT == TRIES_BEFORE_DOUBT - 1;
            let deserter = doubtful.then(|| self.block.control.deserter(&self.roll)).flatten();
            return deserter.map_or(Served::Later, |member| Served::Refused(Tag(member.0 + 1)));
        };
        // SAFETY: it is our turn.
        let open = unsafe { &*self.open.get() };
        if !call.runs().all(|run| is_open(open, run)) {
            return Served::Refused(NOT_OPEN);
        }
        // SAFETY: the runs are open memory, each is used by itself, and it is our turn.
        let bytes = |run: Span| unsafe {
            slice::from_raw_parts_mut(Span { address: self.base + run.address, ..run }.pointer(), run.len)
        };
        let gather = |packed: &mut heap::Vec<u8>| {
            packed.reserve_exact(call.len);
            call.runs().for_each(|run| heap::append(packed, bytes(run)));
        };
        if call.fetches {
            gather(reply);
        }
        match call.runs().next() {
            _ if !call.change.writes() => {}
            Some(only) if only.len == call.len => call.change.apply(call.operand, bytes(only)),
            // An element may lie in several runs.
            _ => {
                let mut packed = heap::Vec::new_in(Heap);
                gather(&mut packed);
                call.change.apply(call.operand, &mut packed);
                call.runs().fold(0, |start, run| {
                    bytes(run).copy_from_slice(&packed[start..][..run.len]);
                    start + run.len
                });
            }
        }
        Served::Done
    }
}
