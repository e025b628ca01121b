//! A plan under way.
//!
//! A task has one owner at a time: the thread that takes its steps, or the lane, as the watcher of the message
//! that it waits for. Whichever thread sees that message end carries on with it, after releasing the lane. So
//! tasks need no lock, and move on in any test or wait, or in the service thread.

use std::ops::Deref;
use std::sync::Arc;

use weft_fabric::heap::{self, Heap};
use weft_protocol::schedule::Step;
use weft_protocol::{Envelope, Outcome, Report};

use super::failure::Failure;
use super::flight::Flight;
use super::plan::Plan;
use crate::engine::{Command, Slot, Watcher, is_own_thread};
use crate::raw::Request;
use crate::{Rank, Tag};

pub(super) enum Held {
    Own(Plan),
    Shared(Arc<Plan>),
}

impl Deref for Held {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        match self {
            Self::Own(plan) => plan,
            Self::Shared(plan) => plan,
        }
    }
}

pub struct Task {
    plan: Held,
    next: usize,
    flight: Flight,
}

/// A task, and the slot of the request that stands for it.
pub struct Running(heap::Box<Task>, &'static Slot);

enum Pause {
    Finished,
    Awaiting(Request),
    /// The next step runs code that only the application's threads may.
    NeedsApplication,
}

impl Task {
    pub(super) fn start(plan: Held) -> Option<Request> {
        let (lane, me) = (plan.channel().lane, plan.channel().me);
        let flight = Flight::new(plan.lacks_memory.then_some(Failure::Faltered(me)));
        let mut task = Self { plan, next: 0, flight };
        let pause = task.advance();
        if matches!(pause, Pause::Finished) && task.flight.failure.is_none() {
            return None;
        }
        let slot = lane.start(None, Command::Adopt);
        Running(heap::Box::new_in(task, Heap), slot).hand_over(pause);
        Some(Request(slot))
    }

    /// Takes steps until one cannot be taken.
    fn advance(&mut self) -> Pause {
        let Self { plan, next, flight } = self;
        let channel = plan.channel();
        while let Some(&step) = plan.steps.get(*next) {
            let over = channel.lane.engine().is_finished();
            match step {
                Step::Wait => {
                    if let Some(request) = flight.obstacle(channel) {
                        return Pause::Awaiting(request);
                    }
                }
                _ if over => flight.fail(Failure::Gone(channel.me)),
                Step::Combine(..)
                    if plan.reduce.is_some_and(|op| op.needs_application()) && is_own_thread() =>
                {
                    return Pause::NeedsApplication;
                }
                // SAFETY: the promise made to `Plan::new`.
                _ => unsafe { flight.take(channel, step, plan.reduce) },
            }
            *next += 1;
        }
        Pause::Finished
    }
}

impl Running {
    /// Carries on. The caller has no claim on a lane.
    pub fn resume(mut self) {
        let pause = self.0.advance();
        self.hand_over(pause);
    }

    fn hand_over(self, pause: Pause) {
        let (channel, slot) = (self.0.plan.channel(), self.1);
        let lane = channel.lane;
        match pause {
            Pause::Finished => {
                let envelope = Envelope::new(channel.context, Rank(0), Tag(0));
                let fine = Report { outcome: Outcome::Completed, envelope, link: None, length: 0, stored: 0 };
                let report = self.0.flight.failure.map_or(fine, |failure| failure.report(channel));
                drop(self);
                lane.command(Command::Conclude(slot, report));
            }
            Pause::Awaiting(request) => {
                if request.is_stranded() || lane.engine().is_finished() {
                    request.end_early(Outcome::PeerFinished);
                }
                let (slot, life) = (request.0, request.0.life());
                lane.command(Command::Watch { slot, life, watcher: Watcher::Collective(self) });
            }
            Pause::NeedsApplication => lane.defer(self),
        }
    }
}
