//! Lets any thread see that an endpoint has nothing to do, without claiming it.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

/// How many rings a lookout can watch.
pub(crate) const RINGS: usize = 2;

static STILL: AtomicU64 = AtomicU64::new(0);
static RUNG: AtomicU64 = AtomicU64::new(1);

/// The words that change when a frame arrives: the doorbell, and the next mark of each polled ring.
///
/// It is only a hint. A reader that races with a writer may be wrong once, in either direction, and may
/// read a link that has closed, which is why such memory stays mapped (see `Segment::map_lasting`).
pub struct Lookout {
    doorbell: AtomicPtr<AtomicU64>,
    marks: [AtomicPtr<AtomicU64>; RINGS],
    awaited: [AtomicU32; RINGS],
}

impl Default for Lookout {
    /// One that always says to poll.
    fn default() -> Self {
        Self {
            doorbell: address(&RUNG).into(),
            marks: [(); RINGS].map(|()| address(&STILL).into()),
            awaited: Default::default(),
        }
    }
}

fn address(word: &AtomicU64) -> *mut AtomicU64 {
    ptr::from_ref(word).cast_mut()
}

impl Lookout {
    /// Whether a poll would find nothing.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        // SAFETY: every address stored is of a static or within a lasting mapping.
        let read = |word: &AtomicPtr<AtomicU64>| unsafe { &*word.load(Relaxed) }.load(Relaxed);
        let arrived = |ring: usize| read(&self.marks[ring]) as u32 == self.awaited[ring].load(Relaxed);
        read(&self.doorbell) == 0 && !arrived(0) && !arrived(1)
    }

    /// Makes it say to poll, until it is next posted.
    #[inline(always)]
    pub fn alert(&self) {
        self.doorbell.store(address(&RUNG), Relaxed);
    }

    /// Watches a doorbell and some marks, all in lasting mappings.
    pub(crate) fn post(&self, doorbell: &AtomicU64, marks: [Option<(&AtomicU64, u32)>; RINGS]) {
        for (ring, mark) in marks.into_iter().enumerate() {
            let (mark, awaited) = mark.unwrap_or((&STILL, 1));
            self.marks[ring].store(address(mark), Relaxed);
            self.awaited[ring].store(awaited, Relaxed);
        }
        self.doorbell.store(address(doorbell), Relaxed);
    }
}
