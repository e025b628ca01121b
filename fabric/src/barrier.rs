//! A memory barrier in two unequal halves, for "publish, then see whether the other side is asleep".
//!
//! A real fence after a write to shared memory waits for the cache line, which would double the cost of a
//! small message. So the busy side pays nothing, and the side that is about to stop looking waits until any
//! write that missed its flag has landed. Processors drain a write within a microsecond or so, but promise
//! only that they do it eventually. Whoever relies on this therefore also looks again from time to time:
//! a write that took longer is noticed late, never lost.

use std::hint::spin_loop;
use std::sync::atomic::{Ordering, compiler_fence, fence};
use std::time::{Duration, Instant};

/// About ten cache-line transfers between the most distant cores measured (300 ns each).
const DRAIN_TIME: Duration = Duration::from_micros(3);

/// Goes between publishing something and reading the other side's flag.
#[inline(always)]
pub fn light() {
    compiler_fence(Ordering::SeqCst);
}

/// Goes between setting one's flag and looking for the last time.
pub fn heavy() {
    fence(Ordering::SeqCst);
    let start = Instant::now();
    while start.elapsed() < DRAIN_TIME {
        spin_loop();
    }
}
