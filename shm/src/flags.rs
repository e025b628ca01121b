//! A barrier among the processes of one host, in shared counters.
//!
//! The counters form a tree along the cache and NUMA topology. Whoever arrives last at a counter carries on
//! to its parent, so no member waits for another on the way up, and one that has arrived need not run again
//! until all have.

use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};
use std::time::Duration;

use rustix::io::Errno;
use rustix::thread::futex;
use weft_fabric::topology::Place;

use crate::ring::Line;
use crate::segment::{AllAtomic, Segment};

/// The most arrivals at one counter. They take turns with its line, at a cache transfer each.
const FAN_IN: usize = 8;

pub(crate) const MOST_MEMBERS: usize = 4096;
const LINE: usize = size_of::<Line<AtomicU64>>();

#[repr(C)]
struct Board {
    /// The last round that is over.
    released: Line<AtomicU64>,
    /// Not zero if some member may be napping: its round, twice, plus one. A futex.
    napping: Line<AtomicU32>,
    /// One more than the number given to `abandon`.
    abandoned: AtomicU64,
    sleepers: [AtomicU64; MOST_MEMBERS / 64],
}

// SAFETY: every field is made of atomic integers.
unsafe impl AllAtomic for Board {}

/// A counter, and how many arrive at it each round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Counter {
    index: usize,
    width: u64,
}

/// Each member's counters from leaf to root, and how many counters there are.
fn plan(places: &[Place]) -> (Vec<Vec<Counter>>, usize) {
    let mut paths = vec![Vec::new(); places.len()];
    let mut branches: Vec<(Place, Vec<usize>)> =
        places.iter().enumerate().map(|(member, &place)| (place, vec![member])).collect();
    branches.sort();
    let mut counters = 0;
    let same_cache: fn(Place, Place) -> bool = |a, b| a == b;
    let mut levels = [same_cache, |a, b| a.node == b.node, |_, _| true].into_iter().peekable();
    while counters == 0 || branches.len() > 1 {
        let few = branches.len() <= FAN_IN / 2;
        let together =
            if few { |_, _| true } else { *levels.peek().expect("the last level joins everything") };
        let mut joined = Vec::new();
        for kin in branches.chunk_by(|a, b| together(a.0, b.0)) {
            for group in kin.chunks(kin.len().div_ceil(kin.len().div_ceil(FAN_IN))) {
                let members: Vec<usize> = group.iter().flat_map(|branch| branch.1.clone()).collect();
                if group.len() > 1 || places.len() == 1 {
                    members.iter().for_each(|&member| {
                        paths[member].push(Counter { index: counters, width: group.len() as u64 })
                    });
                    counters += 1;
                }
                joined.push((group[0].0, members));
            }
        }
        if joined.len() == branches.len() {
            levels.next();
        }
        branches = joined;
    }
    (paths, counters)
}

/// Says which members have to be woken.
#[derive(Clone, Copy)]
pub struct SleepBits<'a>(pub(crate) &'a [AtomicU64]);

impl SleepBits<'_> {
    /// Says that `member` has to be woken. It then looks once more at what it waits for.
    pub fn fall_asleep(self, member: usize) {
        self.0[member / 64].fetch_or(1 << (member % 64), SeqCst);
    }

    /// Marks `member` awake. Of all who try, itself included, one is told that it was asleep.
    pub fn rouse(self, member: usize) -> bool {
        let (word, bit) = (&self.0[member / 64], 1 << (member % 64));
        word.load(Relaxed) & bit != 0 && word.fetch_and(!bit, SeqCst) & bit != 0
    }

    /// Whether anyone is asleep, for a caller that has just published what they wait for.
    #[inline(always)]
    pub fn any(self) -> bool {
        weft_fabric::barrier::light();
        self.0.iter().any(|word| word.load(Relaxed) != 0)
    }
}

/// One member's view of a barrier. Rounds are numbered from 1.
pub struct BarrierFlags {
    segment: Segment<Board>,
    path: Box<[Counter]>,
    /// Everyone arrives at the root, so watching it is quicker than being told.
    flat: bool,
    /// How many words of sleep bits there are.
    words: usize,
}

impl BarrierFlags {
    /// After the board, there is a line for each counter.
    pub(crate) fn size(members: usize) -> usize {
        size_of::<Board>() + members * LINE
    }

    /// The most arrivals that follow one another from a leaf to the root, when all members come at once.
    pub fn longest_queue(places: &[Place]) -> u64 {
        plan(places).0.iter().map(|path| path.iter().map(|counter| counter.width).sum()).max().unwrap_or(0)
    }

    /// Joins as `member`, in the memory of a [`crate::Stage`]. All members pass the same `places`.
    pub fn join(file: impl AsFd, places: &[Place], member: usize) -> io::Result<Self> {
        let (mut paths, counters) = plan(places);
        let segment = Segment::map(file, Self::size(places.len()))?;
        Ok(Self {
            segment,
            path: paths.swap_remove(member).into(),
            flat: counters == 1,
            words: places.len().div_ceil(64),
        })
    }

    #[inline(always)]
    fn word(&self, offset: usize) -> &AtomicU64 {
        let span = self.segment.span(offset, size_of::<u64>()).expect("there are lines for each member");
        // SAFETY: it is aligned, within the mapping, and only ever used as an atomic.
        unsafe { AtomicU64::from_ptr(span.pointer().cast()) }
    }

    #[inline(always)]
    fn count(&self, counter: Counter) -> &AtomicU64 {
        self.word(Self::size(counter.index))
    }

    /// Arrives for `round`, and says whether everyone else already had.
    #[inline]
    pub fn arrive(&self, round: u64) -> bool {
        // Each arrival passes on what it and those before it have written.
        self.path.iter().all(|&counter| self.count(counter).fetch_add(1, AcqRel) + 1 == round * counter.width)
    }

    /// Whether everyone has arrived for `round`.
    #[inline]
    pub fn all_arrived(&self, round: u64) -> bool {
        self.path.last().is_none_or(|&root| self.count(root).load(Acquire) >= round * root.width)
    }

    /// Whether members should watch [`Self::all_arrived`] rather than [`Self::is_released`], given the choice.
    #[inline]
    pub fn is_flat(&self) -> bool {
        self.flat
    }

    /// Ends `round`.
    #[inline]
    pub fn release(&self, round: u64) {
        // Release: pairs with `is_released`.
        self.segment.released.0.store(round, Release);
    }

    /// Whether `round` has been ended.
    #[inline]
    pub fn is_released(&self, round: u64) -> bool {
        self.segment.released.0.load(Acquire) >= round
    }

    /// Sleeps in the kernel until `round` is ended and [`Self::end_naps`] is called, unless that takes over `limit`.
    /// Says whether it has been ended. Nothing else wakes a napper, but this is much cheaper than a real sleep.
    pub fn nap(&self, round: u64, limit: Duration) -> bool {
        let (word, mark, limit) = (&self.segment.napping.0, (round as u32) << 1 | 1, limit.try_into().ok());
        loop {
            word.store(mark, Relaxed);
            // Pairs with `end_naps`: it sees our mark, or we see the release.
            fence(SeqCst);
            if self.is_released(round) {
                return true;
            }
            let ending = futex::wait(word, futex::Flags::empty(), mark, limit.as_ref());
            // A wake-up or a changed mark may be the doing of the round before.
            if !matches!(ending, Ok(()) | Err(Errno::AGAIN)) || self.is_released(round) {
                return self.is_released(round);
            }
        }
    }

    /// Wakes the nappers, after a release.
    pub fn end_naps(&self) {
        fence(SeqCst);
        if self.segment.napping.0.load(Relaxed) != 0 {
            self.segment.napping.0.store(0, SeqCst);
            let _ = futex::wake(&self.segment.napping.0, futex::Flags::empty(), i32::MAX as u32);
        }
    }

    /// A bit for each member that sleeps in the barrier.
    #[inline(always)]
    pub fn sleepers(&self) -> SleepBits<'_> {
        SleepBits(&self.segment.sleepers[..self.words])
    }

    /// Tells everyone that no further round can end, with a number that says why.
    pub fn abandon(&self, reason: u32) {
        let _ = self.segment.abandoned.compare_exchange(0, u64::from(reason) + 1, Release, Relaxed);
    }

    /// The reason given, if the barrier has been abandoned.
    #[inline]
    pub fn abandoned(&self) -> Option<u32> {
        self.segment.abandoned.load(Acquire).checked_sub(1).map(|reason| reason as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Members dealt round the caches of a machine with four caches to a node.
    fn places(members: u32, caches: u32) -> Vec<Place> {
        (0..members).map(|member| Place { node: member % caches / 4, cache: member % caches }).collect()
    }

    #[test]
    fn a_large_host_fans_in_by_cache_then_node() {
        let places = places(64, 8);
        let (paths, _) = plan(&places);
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!(paths[a][0] == paths[b][0], places[a] == places[b]);
            assert_eq!(paths[a][1] == paths[b][1], places[a].node == places[b].node);
            assert_eq!(paths[a][2..], [Counter { index: 10, width: 2 }]);
        }
    }

    #[test]
    fn only_the_last_arrival_completes_a_round() {
        for (members, caches) in [(1, 1), (2, 2), (5, 3), (9, 1), (13, 13), (70, 1), (130, 12)] {
            let (places, file) = (places(members, caches), crate::Stage::create(members as usize).unwrap());
            let mut views: Vec<_> =
                (0..places.len()).map(|member| BarrierFlags::join(&file, &places, member).unwrap()).collect();
            for round in 1..4 {
                views.rotate_left(members as usize / 2);
                for (arrived, view) in (1..).zip(&views) {
                    assert_eq!(view.arrive(round), arrived == members);
                    assert_eq!(views[0].all_arrived(round), arrived == members);
                }
            }
        }
    }
}
