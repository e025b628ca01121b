//! Notes that a thread is waiting. Only a wait that has already slept, or a test that yields, pays for that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use super::Cause;
use super::calls::Stack;
use crate::engine::{Engine, Slot};
use crate::service::Errand;
use crate::trace::Record;

/// Reading the stack takes some microseconds, which is nothing beside a wait this long.
const NOTABLE: Duration = Duration::from_millis(30);

pub struct LongWait {
    pub serial: u64,
    pub thread: u32,
    pub since: Instant,
    pub cause: Cause,
    /// Each with the number of the use that is waited for.
    pub slots: Vec<(&'static Slot, u32)>,
    pub stack: Stack,
}

/// A wait, from its first sleep to its end.
pub struct Vigil<'a> {
    engine: &'a Engine,
    cause: Cause,
    since: Instant,
    noted: Option<Arc<LongWait>>,
}

impl<'a> Vigil<'a> {
    pub fn begin(engine: &'a Engine, cause: Cause) -> Self {
        engine.trace(Record::Enter("asleep"));
        Self { engine, cause, since: Instant::now(), noted: None }
    }

    /// To be called before each sleep, with the operations that could end it.
    pub fn keep(&mut self, slots: impl IntoIterator<Item = &'static Slot>) {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        if self.noted.is_none() && self.since.elapsed() > NOTABLE {
            let wait = self.noted.insert(Arc::new(LongWait {
                serial: SERIAL.fetch_add(1, Relaxed),
                thread: thread_id(),
                since: self.since,
                cause: self.cause,
                slots: slots.into_iter().map(|slot| (slot, slot.life())).collect(),
                stack: Stack::capture(),
            }));
            self.engine.mailbox.post_quietly(Errand::Wait(Arc::downgrade(wait)));
        }
    }
}

impl Drop for Vigil<'_> {
    fn drop(&mut self) {
        self.engine.trace(Record::Leave);
    }
}

pub fn thread_id() -> u32 {
    rustix::thread::gettid().as_raw_nonzero().get() as u32
}

/// Since when tests of one lane have found nothing. Threads may race here, which costs only accuracy.
pub struct IdleTests {
    origin: Instant,
    /// The lane's move count then.
    moves: AtomicU32,
    /// In milliseconds after `origin`, plus one. 0 is never.
    since: AtomicU64,
    /// Who is testing, once that has gone on for long enough to be worth a system call.
    thread: AtomicU32,
    /// The number of the last poll that was a test, looked properly and found nothing.
    last: AtomicU32,
}

impl Default for IdleTests {
    fn default() -> Self {
        Self { origin: Instant::now(), moves: 0.into(), since: 0.into(), thread: 0.into(), last: 0.into() }
    }
}

impl IdleTests {
    fn clock(&self, now: Instant) -> u64 {
        (now - self.origin).as_millis() as u64 + 1
    }

    #[inline(always)]
    pub fn count(&self, poll: u32) {
        self.last.store(poll, Relaxed);
    }

    pub fn last(&self) -> u32 {
        self.last.load(Relaxed)
    }

    pub fn note(&self, moves: u32, now: Instant) {
        let (now, since) = (self.clock(now), self.since.load(Relaxed));
        if since == 0 || self.moves.load(Relaxed) != moves {
            self.moves.store(moves, Relaxed);
            self.since.store(now, Relaxed);
            self.thread.store(0, Relaxed);
        } else if self.thread.load(Relaxed) == 0 && now > since + NOTABLE.as_millis() as u64 {
            self.thread.store(thread_id(), Relaxed);
        }
    }

    /// The thread that has been testing and for how long, unless the lane has moved since.
    pub fn tester(&self, moves: u32) -> Option<(u32, Duration)> {
        let (thread, since) = (self.thread.load(Relaxed), self.since.load(Relaxed));
        let lasted = Duration::from_millis(self.clock(Instant::now()).saturating_sub(since));
        (thread != 0 && self.moves.load(Relaxed) == moves).then_some((thread, lasted))
    }
}
