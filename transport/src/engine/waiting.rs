//! Waiting: spin, then yield, then sleep.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use weft_fabric::LinkId;
use weft_protocol::{Outcome, Phase};

use super::{Command, Engine, Lane, Slot, Watcher, sync};
use crate::inspect::{Cause, Vigil};

/// After about a microsecond of polls, each also pauses, for the sake of a sibling hyperthread.
const BARE_POLLS: u32 = 512;
/// With the processor to itself, a waiter spins for about two TCP round trips before it yields at all, and
/// then yields this rarely, to find out whether that is still so.
const SPIN_TIME: Duration = Duration::from_micros(20);
const BETWEEN_YIELDS: Duration = Duration::from_micros(5);
const TESTS_PER_YIELD: u32 = 8192;
/// Waking takes up to 50 µs, which after this long adds under 3% to the wait.
const TIME_BEFORE_SLEEP: Duration = Duration::from_millis(2);
/// Sleeps are bounded, as `weft_fabric::barrier` asks, but lengthen until they cost nothing.
const FIRST_NAP: Duration = Duration::from_millis(2);
const LONGEST_NAP: Duration = Duration::from_secs(1);
/// The longest that a test sleeps, which is less than the yield that it replaces would take.
const DOZE: Duration = Duration::from_millis(1);
/// Another thread may be about to cancel a wait that can no longer be met.
const STRANDED_GRACE: Duration = Duration::from_secs(1);
/// Taking a message back from oneself takes a frame each way, behind any others.
const HURRIED_POLLS: u32 = 8;
/// The service thread holds a lane for microseconds, unless it loses its processor.
const LONGEST_DEFERENCE: Duration = Duration::from_millis(250);

impl Lane {
    /// One pass of progress for a caller that will not wait. Says whether it did more than glance.
    #[inline(always)]
    pub fn test(&self, focus: impl FnOnce() -> LinkId) -> bool {
        let number = self.count_poll();
        let needless = self.is_quiet() && !self.engine().pace.is_thorough(number);
        if !needless {
            self.test_properly(focus(), number);
        }
        !needless
    }

    #[inline(never)]
    fn test_properly(&self, focus: LinkId, number: u32) {
        let moved = self.poll(focus) == Some(true);
        if !moved {
            self.idle_tests.count(number);
        }
        let pace = &self.engine().pace;
        if !pace.is_thorough(number) {
            return;
        }
        let yielding = pace.is_crowded() || number.is_multiple_of(TESTS_PER_YIELD);
        if !(self.look_around(yielding) | moved) && yielding {
            let now = Instant::now();
            self.idle_tests.note(self.moves(), now);
            if !pace.is_wary(now) {
                pace.give_way(now);
            } else if pace.capacity.oversubscribed && pace.is_only_testing(now) {
                // A yield would cost a time slice. This is shorter, and ends when anything arrives.
                self.engine().doze();
            }
        }
    }

    /// Polls until `done`, for as long as that needs no other process and none of the application's other threads.
    /// Programs expect a cancel to have taken effect on return if it is of a receive, or of a send to themselves.
    pub fn hurry(&self, done: impl Fn() -> bool) {
        let (mut polls, mut since) = (0, None);
        while !done() && polls < HURRIED_POLLS {
            match self.sweep() {
                Some(true) => polls += 1,
                None if self.engine().mailbox.is_attended()
                    && since.get_or_insert_with(Instant::now).elapsed() < LONGEST_DEFERENCE =>
                {
                    std::thread::yield_now();
                }
                _ => return,
            }
        }
    }

    /// Polls what a focused poll leaves out: this lane's other fabrics, and lanes that no one attends.
    fn look_around(&self, insist: bool) -> bool {
        let engine = self.engine();
        engine.open_lanes().fold(false, |moved, lane| {
            let due = if lane.index == self.index {
                lane.has_networks()
            } else {
                let (seen, polls) = (&engine.polls_seen[lane.index], lane.polls());
                // Taking a bias away is costly, and its holder may be only between two calls.
                (insist || !lane.favours_another_thread())
                    && (seen.load(Relaxed) == polls || {
                        seen.store(polls, Relaxed);
                        false
                    })
            };
            moved | (due && lane.sweep() == Some(true))
        })
    }
}

/// One wait's progress through spinning and yielding.
pub struct Patience {
    lane: &'static Lane,
    focus: LinkId,
    idle_polls: u32,
    /// When it began to be idle, and when it last yielded.
    idle: Option<(Instant, Instant)>,
}

impl Patience {
    #[inline(always)]
    pub fn new(lane: &'static Lane, focus: LinkId) -> Self {
        Self { lane, focus, idle_polls: 0, idle: None }
    }

    /// Makes progress until `done`, and returns `true`, or until it is time to sleep.
    #[inline(always)]
    pub fn spin(&mut self, mut done: impl FnMut() -> bool) -> bool {
        while !done() {
            let number = self.lane.count_poll();
            let thorough = self.lane.engine().pace.is_thorough(number);
            if (!self.lane.is_quiet() || number.is_multiple_of(BARE_POLLS))
                && self.lane.poll(self.focus) == Some(true)
            {
                // Other threads' small messages must not keep this one awake, but a transfer needs it.
                if self.lane.is_busy() {
                    self.idle = None;
                }
                if !number.is_multiple_of(BARE_POLLS) {
                    continue;
                }
            }
            self.idle_polls += 1;
            if self.idle_polls > BARE_POLLS {
                spin_loop();
            }
            if thorough && !done() && !self.pause() {
                return done();
            }
        }
        true
    }

    /// Looks around and perhaps yields. Says whether to go on spinning.
    #[inline(never)]
    fn pause(&mut self) -> bool {
        let pace = &self.lane.engine().pace;
        // Reading the clock would delay a third of all quick answers.
        if self.idle_polls < BARE_POLLS && !pace.is_crowded() && !self.lane.has_networks() {
            self.lane.look_around(false);
            return true;
        }
        let now = Instant::now();
        let (since, yielded) = self.idle.get_or_insert((now, now));
        let spun = now - *since > SPIN_TIME;
        let yielding = match pace.is_crowded() {
            // A network answers more slowly than the processor changes hands.
            true => spun || self.lane.has_networks() || now - *since >= pace.earned_spin(*since),
            false => spun && now - *yielded > BETWEEN_YIELDS,
        };
        if self.lane.look_around(yielding) || !yielding {
            return true;
        }
        let stalled = now - *since > TIME_BEFORE_SLEEP;
        if stalled && self.lane.is_busy() {
            // Our service thread would do this, but may be in a lull.
            self.lane.submit(Command::Nudge);
        }
        if stalled || pace.capacity.rationed {
            return false;
        }
        if pace.is_wary(now) {
            // A peer that has a processor of its own answers within the spin.
            return !(pace.capacity.oversubscribed || spun);
        }
        *yielded = now;
        pace.give_way(now);
        true
    }

    /// Waits until `done`, which a change to one of `slots` may bring about.
    #[inline(always)]
    pub fn wait(
        &mut self,
        slots: impl Iterator<Item = &'static Slot> + Clone,
        mut done: impl FnMut() -> bool,
    ) {
        if !self.spin(&mut done) {
            self.wait_long(slots, &mut done);
        }
    }

    #[cold]
    #[inline(never)]
    fn wait_long(
        &mut self,
        slots: impl Iterator<Item = &'static Slot> + Clone,
        done: &mut dyn FnMut() -> bool,
    ) {
        let engine = self.lane.engine();
        let (mut vigil, mut stranded_since) = (Vigil::begin(engine, Cause::Requests), None);
        loop {
            engine.sleep(slots.clone(), done, &mut stranded_since, &mut vigil);
            if self.spin(&mut *done) {
                return;
            }
        }
    }
}

impl Engine {
    /// Sleeps until `done`, or until something has happened that calls for polling.
    #[cold]
    fn sleep(
        &self,
        slots: impl Iterator<Item = &'static Slot> + Clone,
        done: &mut dyn FnMut() -> bool,
        stranded_since: &mut Option<Instant>,
        vigil: &mut Vigil,
    ) {
        let tell = |slot: &'static Slot, command| {
            slot.lane().into_iter().zip([command]).for_each(|(lane, command)| lane.submit(command))
        };
        let done = &mut || done() || self.deferred.load(Relaxed) > 0;
        let (mut nap, mut others_attend) = (FIRST_NAP, false);
        loop {
            vigil.keep(slots.clone());
            for slot in slots.clone().filter(|slot| slot.operation.watcher().is_none() || nap == FIRST_NAP) {
                tell(
                    slot,
                    Command::Watch { slot, life: slot.life(), watcher: Watcher::Thread(sync::thread_id()) },
                );
            }
            let stranded = slots.clone().all(|slot| slot.operation.phase() == Phase::Stranded);
            let hopeless =
                stranded && stranded_since.get_or_insert_with(Instant::now).elapsed() >= STRANDED_GRACE;
            if let Some(slot) = slots.clone().next().filter(|_| hopeless || self.is_finished()) {
                tell(slot, Command::Cancel { slot, life: slot.life(), outcome: Outcome::PeerFinished });
            }

            let polls = self.polls();
            if !others_attend && self.sleepers.take_watch() {
                let stirred = self.keep_watch(nap, done);
                self.leave_watch();
                // While another thread polls, being woken for each of its messages would only slow it down.
                others_attend = self.polls() != polls;
                if stirred && !others_attend {
                    return;
                }
            } else {
                if self.sleepers.depend() {
                    self.mailbox.call();
                }
                self.sleepers.park(nap, &mut *done);
                self.sleepers.stop_depending();
            }
            if done() {
                return;
            }
            nap = (nap * 4).min(LONGEST_NAP);
        }
    }

    /// Sleeps briefly in the alarm, unless another thread is on watch.
    #[cold]
    fn doze(&self) {
        if self.sleepers.take_watch() {
            self.keep_watch(DOZE, &mut || false);
            self.leave_watch();
        }
    }

    fn leave_watch(&self) {
        if self.sleepers.leave_watch() {
            self.mailbox.call();
        }
    }

    /// Sleeps in the alarm. Says whether there is reason to poll.
    fn keep_watch(&self, nap: Duration, done: &mut dyn FnMut() -> bool) -> bool {
        let Some(armed) = self.arm() else { return true };
        done()
            || self.alarm.get().is_some_and(|alarm| alarm.wait(if armed { nap } else { nap.min(FIRST_NAP) }))
    }
}
