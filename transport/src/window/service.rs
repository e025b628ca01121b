//! This process's part, and the calls that other members make on it.

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::slice;

use weft_fabric::Span;
use weft_fabric::heap::{self, Heap};
use weft_protocol::{Served, Service};

use super::call::Call;
use super::{Control, Reductions};
use crate::engine::Keepsake;

pub(super) struct Home {
    pub control: &'static Control,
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
    pub unsafe fn new(part: Span, control: Span, owner: Keepsake, reductions: Reductions) -> Self {
        let open = BTreeMap::from_iter((part.len > 0).then_some((0, part.len))).into();
        // SAFETY: the caller's promise.
        let control = unsafe { Control::at(control) };
        Self { control, base: part.address, open, reductions, _owner: owner }
    }

    fn with_open<R>(&self, work: impl FnOnce(&mut BTreeMap<usize, usize>) -> R) -> R {
        let _turn = self.control.turn();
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
        let Some(call) = Call::read(call, self.reductions) else { return Served::Refused };
        let Some(_turn) = self.control.try_turn() else { return Served::Later };
        // SAFETY: it is our turn.
        let open = unsafe { &*self.open.get() };
        if !call.runs().all(|run| is_open(open, run)) {
            return Served::Refused;
        }
        // SAFETY: the runs are open memory, each is used by itself, and it is our turn.
        let bytes = |run: Span| unsafe {
            slice::from_raw_parts_mut(Span { address: self.base + run.address, ..run }.pointer(), run.len)
        };
        let gather = |packed: &mut heap::Vec<u8>| {
            packed.reserve_exact(call.len);
            call.runs().for_each(|run| append(packed, bytes(run)));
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

/// The heap's `extend_from_slice` goes byte by byte.
fn append(packed: &mut heap::Vec<u8>, bytes: &[u8]) {
    let start = packed.len();
    packed.resize(start + bytes.len(), 0);
    packed[start..].copy_from_slice(bytes);
}
