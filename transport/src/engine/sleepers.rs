//! Who sleeps where.
//!
//! One thread at a time is on watch: it sleeps in the alarm, where the fabrics can wake it. Other waiters
//! depend on it. If they have no one on watch, the service thread is called to take it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use super::sync::{self, AtomicU32, AtomicUsize, fence};

const NOBODY: usize = 0;
/// Threads that share a bed wake each other needlessly, which is harmless.
const BEDS: usize = 61;

pub struct Sleepers {
    on_watch: AtomicUsize,
    /// Parked threads and pending futures.
    dependants: AtomicUsize,
    beds: [AtomicU32; BEDS],
}

impl Default for Sleepers {
    fn default() -> Self {
        Self {
            on_watch: AtomicUsize::new(NOBODY),
            dependants: AtomicUsize::new(0),
            beds: std::array::from_fn(|_| AtomicU32::new(0)),
        }
    }
}

impl Sleepers {
    /// Goes on watch, if no one is. The caller then looks once more at what it waits for.
    pub fn take_watch(&self) -> bool {
        let taken = self.on_watch.compare_exchange(NOBODY, sync::thread_id(), Relaxed, Relaxed).is_ok();
        fence(SeqCst);
        taken
    }

    /// Goes off watch. Says whether the service thread has to be called.
    #[must_use]
    pub fn leave_watch(&self) -> bool {
        self.on_watch.store(NOBODY, Relaxed);
        fence(SeqCst);
        self.has_dependants()
    }

    pub fn is_watched(&self) -> bool {
        self.on_watch.load(Relaxed) != NOBODY
    }

    pub fn has_dependants(&self) -> bool {
        self.dependants.load(Relaxed) > 0
    }

    /// Begins to depend on whoever is on watch. Says whether the service thread has to be called.
    #[must_use]
    pub fn depend(&self) -> bool {
        self.dependants.fetch_add(1, Relaxed);
        fence(SeqCst);
        !self.is_watched()
    }

    pub fn stop_depending(&self) {
        self.dependants.fetch_sub(1, Relaxed);
    }

    /// Sleeps until [`Self::wake`], unless `done`, for at most `limit`.
    pub fn park(&self, limit: Duration, done: impl FnOnce() -> bool) {
        let bed = &self.beds[sync::thread_id() % BEDS];
        // Acquire: pairs with `wake`, so if we miss the wake-up we see its cause.
        let seen = bed.load(Acquire);
        if !done() {
            sync::sleep_on(bed, seen, limit);
        }
    }

    /// Wakes every thread that is parked.
    pub fn wake_everyone(&self) {
        (0..BEDS).for_each(|thread| _ = self.wake(thread));
    }

    /// Wakes `thread` if it is parked. Says whether it is on watch instead, so that the alarm must be rung.
    #[must_use]
    pub fn wake(&self, thread: usize) -> bool {
        let bed = &self.beds[thread % BEDS];
        bed.fetch_add(1, Release);
        sync::wake_all(bed);
        fence(SeqCst);
        self.on_watch.load(Relaxed) == thread
    }
}
