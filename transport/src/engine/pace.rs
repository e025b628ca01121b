//! Finds out from what a yield does whether spinning wastes someone else's time.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

/// A yield that finds nothing else to run takes 0.3 µs, and one that does at least two switches of 1.6 µs.
const SWITCHED: Duration = Duration::from_nanos(1500);
/// Where system calls are dear, an idle yield is as slow. So one slow yield in so many is checked.
const YIELDS_PER_CHECK: i64 = 64;
/// A yield this long gave the processor to something that keeps it for a whole time slice.
const HOGGED: Duration = Duration::from_micros(700);
/// So many idle yields in a row show that the processor is ours again.
const CALM_YIELDS: u32 = 48;
const LONGEST_WARINESS: Duration = Duration::from_millis(250);
/// So many tests this close together leave no time for work between them.
const IDLE_TESTS: u32 = 32;
const BETWEEN_TESTS: Duration = Duration::from_nanos(500);
/// Less work than this since a yield earns no spin: such threads take turns, and each turn is needed.
const LEAST_WORK: Duration = Duration::from_micros(1);
/// Unless crowded, one poll in so many looks beyond its own lane and fabric.
const CALM_MASK: u32 = 127;

/// What is known at the start about the processors that this host's ranks have.
#[derive(Clone, Copy, Default)]
pub struct Capacity {
    /// There are more ranks than processors.
    pub oversubscribed: bool,
    /// A cgroup quota is less than a processor a rank, so even an idle processor is not free.
    pub rationed: bool,
}

pub struct Pace {
    /// A poll whose number has none of these bits is thorough.
    mask: AtomicU32,
    crowding: AtomicU32,
    /// Until this many nanoseconds after `origin`, sleep rather than yield.
    wary_until: AtomicU64,
    wariness: AtomicU64,
    /// When a thread last came back from a yield.
    resumed: AtomicU64,
    /// When a test last found nothing, and how many in a row have done so with no pause between.
    last_test: AtomicU64,
    idle_tests: AtomicU32,
    origin: Instant,
    pub capacity: Capacity,
}

impl Pace {
    pub fn new(capacity: Capacity) -> Self {
        let pace = Self {
            mask: AtomicU32::new(CALM_MASK),
            crowding: AtomicU32::new(0),
            wary_until: AtomicU64::new(0),
            wariness: AtomicU64::new(0),
            resumed: AtomicU64::new(0),
            last_test: AtomicU64::new(0),
            idle_tests: AtomicU32::new(0),
            origin: Instant::now(),
            capacity,
        };
        pace.set_crowding(if capacity.oversubscribed { CALM_YIELDS } else { 0 });
        pace
    }

    #[inline(always)]
    pub fn is_thorough(&self, poll: u32) -> bool {
        poll & self.mask.load(Relaxed) == 0
    }

    /// Whether other threads are waiting for this processor.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.mask.load(Relaxed) == 0
    }

    fn set_crowding(&self, crowding: u32) {
        if self.crowding.load(Relaxed) != crowding {
            self.crowding.store(crowding, Relaxed);
            self.mask.store(if crowding > 0 { 0 } else { CALM_MASK }, Relaxed);
        }
    }

    /// Whether a yield would probably cost a time slice. A sleeper, when woken, goes ahead of the hog.
    pub fn is_wary(&self, now: Instant) -> bool {
        ((now - self.origin).as_nanos() as u64) < self.wary_until.load(Relaxed)
    }

    /// How long a thread that shares its processor, and has been idle since `idle`, may spin: as long as it
    /// had worked. Two threads that stream to each other then keep their processors, instead of paying two
    /// switches a window. Ranks that outnumber the processors get none, since their peer may need this one.
    pub fn earned_spin(&self, idle: Instant) -> Duration {
        let worked = (idle - self.origin).saturating_sub(Duration::from_nanos(self.resumed.load(Relaxed)));
        if self.capacity.oversubscribed || worked < LEAST_WORK { Duration::ZERO } else { worked }
    }

    /// Counts a test that found nothing. Says whether its caller seems to do nothing else.
    pub fn is_only_testing(&self, now: Instant) -> bool {
        let now = (now - self.origin).as_nanos() as u64;
        let unbroken =
            now.saturating_sub(self.last_test.swap(now, Relaxed)) < BETWEEN_TESTS.as_nanos() as u64;
        let tests = if unbroken { self.idle_tests.load(Relaxed) + 1 } else { 0 };
        self.idle_tests.store(tests, Relaxed);
        tests >= IDLE_TESTS
    }

    /// Yields the processor, and learns from how long that took.
    pub fn give_way(&self, now: Instant) {
        std::thread::yield_now();
        let took = now.elapsed();
        let switched = took > SWITCHED;
        if switched {
            self.resumed.store((now - self.origin + took).as_nanos() as u64, Relaxed);
        }
        self.set_crowding(match switched {
            true if slow_yields_switch(if self.is_crowded() { YIELDS_PER_CHECK } else { 1 }) => CALM_YIELDS,
            true => 0,
            false => self.crowding.load(Relaxed).saturating_sub(1),
        });
        if took > HOGGED {
            let (start, took) = ((now - self.origin).as_nanos() as u64, took.as_nanos() as u64);
            // One long yield may be an accident, such as a peer starting up. Another soon after is not.
            let again = start < self.wary_until.load(Relaxed) + 2 * took;
            // It grows slowly, since the hogs may be our own job making its links, and soon be done.
            let [least, most] = [HOGGED, LONGEST_WARINESS].map(|time| time.as_nanos() as u64);
            let wariness = if again { (self.wariness.load(Relaxed) * 3 / 2).clamp(least, most) } else { 0 };
            self.wariness.store(wariness, Relaxed);
            self.wary_until.store(start + took + wariness, Relaxed);
        }
    }
}

/// Counts a slow yield, and takes it for a switch unless the kernel, asked once in `interval`, saw far fewer.
fn slow_yields_switch(interval: i64) -> bool {
    thread_local! {
        /// Slow yields since the last check, and this thread's switches up to it.
        static TALLY: Cell<(i64, i64)> = const { Cell::new((0, 0)) };
    }
    let (earlier, switches) = TALLY.get();
    let yields = earlier + 1;
    if yields < interval {
        TALLY.set((yields, switches));
        return true;
    }
    // SAFETY: zeros are a valid usage, which the call overwrites.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage
    };
    TALLY.set((0, usage.ru_nivcsw));
    // A sandbox may not count switches at all.
    usage.ru_nivcsw + usage.ru_nvcsw == 0 || 4 * (usage.ru_nivcsw - switches) >= interval
}
