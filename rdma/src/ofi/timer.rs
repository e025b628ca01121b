//! Wakes a sleeper for work that no descriptor will announce.

use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};
use weft_fabric::Alarm;

/// The kernel's default timer slack, below which little is gained.
const SHORTEST_NAP: Duration = Duration::from_micros(50);
/// A wake-up and the polls that follow it take some 50 µs, so an idle process uses half a percent of a core.
const LONGEST_NAP: Duration = Duration::from_millis(10);

pub(super) struct Timer {
    descriptor: OwnedFd,
    is_set: bool,
    idle_since: Option<Instant>,
}

impl Timer {
    pub fn new(alarm: &Alarm) -> io::Result<Self> {
        let descriptor =
            timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
        alarm.watch(&descriptor)?;
        Ok(Self { descriptor, is_set: false, idle_since: None })
    }

    /// There has been work, so more is likely soon.
    #[inline]
    pub fn note_work(&mut self) {
        self.idle_since = None;
    }

    /// A nap that adds at most an eighth to the wait so far.
    pub fn nap(&mut self, now: Instant) -> Duration {
        ((now - *self.idle_since.get_or_insert(now)) / 8).clamp(SHORTEST_NAP, LONGEST_NAP)
    }

    /// Silences it, and has it ring `after` so long, or never.
    pub fn set(&mut self, after: Option<Duration>) {
        if std::mem::replace(&mut self.is_set, after.is_some()) || after.is_some() {
            let it_value = after.unwrap_or_default().try_into().expect("a nap is short");
            let setting = Itimerspec { it_interval: Default::default(), it_value };
            timerfd_settime(&self.descriptor, TimerfdTimerFlags::empty(), &setting).expect("it is a timer");
        }
    }
}
