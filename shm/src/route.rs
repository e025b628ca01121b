//! Which way a long message takes from one peer, by how long each has taken for others of its size.
//!
//! A route also decides which caches hold the bytes afterwards. A direct read is the quickest copy, yet can
//! double the time of a program that then rewrites its buffer. So the pause before the next message counts too.

use std::time::{Duration, Instant};

use crate::chooser::Chooser;
use crate::copy::HAS_WAYS;

/// A transfer is timed against others of the same power of two, up to 32 MiB.
const SIZE_CLASSES: usize = 26;
/// Overlapping transfers are timed together, but no more than this many.
const LONGEST_BURST: u32 = 64;
/// A shorter message can be expected to stay in the receiver's cache, where its program will want it.
const SHORTEST_UNCACHED: usize = 4 << 20;
/// The program's next use of a message that is stored past the cache may be slower, even after a long pause.
const UNCACHED_HANDICAP: f32 = 1.05;
/// No route has been seen to cost a program more than so many times its transfer.
const LONGEST_AFTERMATH: u32 = 3;
/// The first so many bytes through the pool are not timed. They fault its pages in and try its ways, which
/// makes them several times slower than the rest.
const POOL_WARM_UP: usize = 24 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Read,
    Pool,
    /// Through the pool, and stored past the cache. That saves fetching lines only to write over them.
    PoolToMemory,
}

const ROUTES: [Route; 3] = [Route::Read, Route::Pool, Route::PoolToMemory];

/// Transfers that overlap in time, all by one route.
struct Burst {
    start: Instant,
    class: usize,
    route: Route,
    transfers: u32,
    bytes: usize,
}

pub struct Router {
    by_class: [Chooser<3>; SIZE_CLASSES],
    burst: Option<Burst>,
    /// The burst before, and how long it took, until the next begins.
    ended: Option<(Burst, Duration)>,
    unfinished: u32,
    pooled_bytes: usize,
}

impl Default for Router {
    fn default() -> Self {
        let by_class = std::array::from_fn(|class| {
            Chooser::among(if HAS_WAYS && 1 << class >= SHORTEST_UNCACHED { 3 } else { 2 })
        });
        Self { by_class, burst: None, ended: None, unfinished: 0, pooled_bytes: 0 }
    }
}

impl Router {
    /// Counts a transfer as begun. It has no say in its route unless it goes on to call [`Self::choose`].
    pub fn begin(&mut self) {
        self.unfinished += 1;
    }

    pub fn choose(&mut self, len: usize) -> Route {
        if let Some(burst) = &self.burst {
            return burst.route;
        }
        let start = Instant::now();
        if let Some((last, took)) = self.ended.take() {
            self.pooled_bytes += if last.route == Route::Read { 0 } else { last.bytes };
            let handicap = if last.route == Route::PoolToMemory { UNCACHED_HANDICAP } else { 1.0 };
            let time = (start - last.start).min(took * (1 + LONGEST_AFTERMATH));
            if last.route == Route::Read || self.pooled_bytes > POOL_WARM_UP {
                let cost = time.as_secs_f32() * handicap / last.bytes as f32;
                self.by_class[last.class].record(last.route as usize, cost);
            }
        }
        let class = (len.max(1).ilog2() as usize).min(SIZE_CLASSES - 1);
        let route = ROUTES[self.by_class[class].choice()];
        self.burst.insert(Burst { start, class, route, transfers: 0, bytes: 0 }).route
    }

    /// The route of the transfers that are under way.
    #[inline]
    pub fn current(&self) -> Option<Route> {
        self.burst.as_ref().map(|burst| burst.route)
    }

    pub fn end(&mut self, len: usize) {
        self.unfinished = self.unfinished.saturating_sub(1);
        let Some(burst) = &mut self.burst else { return };
        (burst.transfers, burst.bytes) = (burst.transfers + 1, burst.bytes + len);
        if self.unfinished == 0 || burst.transfers == LONGEST_BURST {
            let took = burst.start.elapsed();
            self.ended = self.burst.take().map(|burst| (burst, took));
        }
    }
}
