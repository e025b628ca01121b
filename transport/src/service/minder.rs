//! Progress for an application that is not making any.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::engine::{Command, Engine, LANES};

/// How often busy lanes are checked.
const TICK: Duration = Duration::from_millis(2);
/// In a virtual machine each tick can take 60 µs from a rank. So while the application keeps attending to its
/// transfers, every other tick is this long.
const LULL: Duration = Duration::from_millis(30);
/// How many ticks must find the application attending before there is a lull: at first, and once it has not been.
const FIRST_PROBATION: u32 = 8;
const PROBATION: u32 = 256;
/// After so many ticks with nothing happening, ticking stops.
const IDLE_TICKS: u32 = 8;
/// A peer that has stalled on us once is likely to again, so we stay at it for this long.
const AFTER_NUDGE: Duration = Duration::from_millis(20);
/// The longest run of progress before sockets and errands get a turn.
const SHIFT: Duration = Duration::from_millis(1);
/// The longest sleep on watch, and between checks on network links, which notice a dead flow only when polled.
const LONGEST_NAP: Duration = Duration::from_secs(1);

/// How the service thread is to sleep.
pub struct Plan {
    pub limit: Option<Duration>,
    /// In the alarm as well, until [`Minder::end_watch`].
    pub on_watch: bool,
}

pub struct Minder {
    engine: &'static Engine,
    pub has_networks: bool,
    last_tick: Instant,
    last_sweep: Instant,
    /// The application's poll count at the last tick, and whether it had stayed the same since the one before.
    polls: u32,
    absent: bool,
    /// Each lane's move count at the last tick, and whether its stall has been reported.
    lanes: [(u32, bool); LANES],
    idle_ticks: u32,
    until_lull: u32,
    nudged_at: Option<Instant>,
    /// Someone has just begun to depend on us, so keep watch even though the application was polling.
    called: bool,
    nap: Duration,
}

impl Minder {
    pub fn new(engine: &'static Engine) -> Self {
        let now = Instant::now();
        Self {
            engine,
            has_networks: false,
            last_tick: now,
            last_sweep: now,
            polls: 0,
            absent: false,
            lanes: Default::default(),
            idle_ticks: 0,
            until_lull: FIRST_PROBATION,
            nudged_at: None,
            called: false,
            nap: TICK,
        }
    }

    /// A peer waits for us to take in or answer what it sent.
    pub fn nudged(&mut self) {
        (self.nudged_at, self.until_lull) = (Some(Instant::now()), self.until_lull.max(FIRST_PROBATION));
        if self.engine.polls() == self.polls {
            self.absent = true;
        }
    }

    fn is_busy(&self) -> bool {
        self.engine.lanes.iter().any(|lane| lane.is_busy())
    }

    /// Does any work that is ours, and says how to sleep.
    pub fn plan(&mut self) -> Plan {
        let (engine, now) = (self.engine, Instant::now());
        self.absent &= engine.polls() == self.polls;
        self.called |= engine.mailbox.called.swap(false, Relaxed);
        if now - self.last_tick >= TICK {
            self.tick(now);
        }
        if self.has_networks && now - self.last_sweep >= LONGEST_NAP {
            self.last_sweep = now;
            engine.sweep();
        }
        // A nudge is answered at least once, however long it takes to find that the application is away.
        let nudged = self.nudged_at.is_some_and(|at| now - at < AFTER_NUDGE);
        let depended_on = engine.sleepers.has_dependants();
        let ours = self.absent && (nudged || depended_on || self.is_busy()) || depended_on && self.called;
        let minding = engine.mailbox.minding.load(Relaxed);
        if !minding {
            self.until_lull = self.until_lull.max(FIRST_PROBATION);
        }
        let tick = if self.until_lull == 0 && !depended_on { LULL } else { TICK };
        let ticking =
            (minding || !ours && (nudged || depended_on)).then(|| tick.saturating_sub(now - self.last_tick));
        let limit = ticking.or(self.has_networks.then_some(LONGEST_NAP));
        // A sleeping application thread on watch does all this itself.
        if !ours || !engine.sleepers.take_watch() {
            return Plan { limit, on_watch: false };
        }
        let nap =
            if self.work(now) { engine.arm().map(|armed| if armed { self.nap } else { TICK }) } else { None };
        Plan { limit: Some(nap.unwrap_or_default().min(limit.unwrap_or(LONGEST_NAP))), on_watch: true }
    }

    /// Makes progress for up to a shift. Says whether it ran out of things to do.
    fn work(&mut self, start: Instant) -> bool {
        let polls = self.engine.polls();
        while self.engine.sweep() {
            self.nap = TICK;
            self.nudged_at = self.nudged_at.filter(|&at| start - at < AFTER_NUDGE).and(Some(start));
            if start.elapsed() > SHIFT || self.engine.polls() != polls {
                return false;
            }
        }
        true
    }

    pub fn end_watch(&mut self, rung: bool) {
        self.nap = (self.nap * 4).min(LONGEST_NAP);
        // If the application is polling, waking for each of its messages would only slow it down.
        if rung && self.engine.polls() != self.polls {
            self.called = self.engine.sweep() && self.called;
        }
        // The next plan looks at the dependants anyway.
        let _ = self.engine.sleepers.leave_watch();
    }

    fn tick(&mut self, now: Instant) {
        let (engine, polls) = (self.engine, self.engine.polls());
        (self.absent, self.polls, self.last_tick) = (polls == self.polls, polls, now);
        let mut stirring = false;
        for (lane, (moves, reported)) in engine.lanes.iter().zip(&mut self.lanes) {
            if std::mem::replace(moves, lane.moves()) != *moves {
                (*reported, stirring) = (false, stirring || lane.is_busy());
            } else if lane.is_busy() && !std::mem::replace(reported, true) {
                lane.submit(Command::Nudge);
            }
        }
        self.until_lull = if self.absent && self.is_busy() {
            PROBATION
        } else {
            self.until_lull.checked_sub(1).unwrap_or(1)
        };
        // An application that is polling a busy lane may turn away at any moment.
        self.idle_ticks = if stirring || !self.absent && self.is_busy() { 0 } else { self.idle_ticks + 1 };
        if self.idle_ticks >= IDLE_TICKS && engine.mailbox.minding.load(Relaxed) {
            let was_busy = self.is_busy();
            engine.mailbox.minding.store(false, Relaxed);
            weft_fabric::barrier::heavy();
            engine.mailbox.minding.fetch_or(!was_busy && self.is_busy(), Relaxed);
            self.idle_ticks = 0;
        }
    }
}
