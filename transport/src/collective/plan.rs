//! A schedule's steps, kept for a collective that does not block or is run many times.

use std::convert::Infallible;
use std::sync::Arc;

use weft_fabric::Span;
use weft_fabric::heap::{self, Heap};
use weft_protocol::ContextId;
use weft_protocol::schedule::{Collective, Step, Steps};

use super::Reduce;
use super::flight::Channel;
use super::scratch::Scratch;
use super::task::{Held, Task};
use crate::engine::{Keepsake, Lane};
use crate::members::Members;
use crate::raw::Request;
use crate::{Group, Rank, Result, Tag};

/// A collective that is ready to be started. It may outlive its group.
pub struct Plan {
    lane: &'static Lane,
    context: ContextId,
    me: Rank,
    data: Tag,
    members: Arc<Members>,
    pub(super) reduce: Option<&'static dyn Reduce>,
    pub(super) steps: heap::Vec<Step>,
    scratch: Scratch,
    /// The scratch could not be had, so it can only tell the others that it has failed.
    pub(super) lacks_memory: bool,
    keepsakes: heap::Vec<Keepsake>,
}

impl Plan {
    /// Prepares a collective. Every member does so, in the same order among the group's other collectives.
    ///
    /// # Safety
    /// As for [`super::perform`], whenever the plan is under way. `reduce` lives as long as the plan.
    pub unsafe fn new(group: &Group, call: &Collective, reduce: Option<&dyn Reduce>) -> Result<Self> {
        let group = if matches!(call, Collective::Barrier) { group.everyone() } else { group };
        group.check(call, reduce)?;
        let (state, Channel { lane, context, me, data, .. }) =
            group.next_call(true, call.signature(group.size()));
        let mut plan = Self {
            lane,
            context,
            me,
            data,
            members: group.everyone().members.clone(),
            // SAFETY: the caller's promise.
            reduce: unsafe {
                std::mem::transmute::<Option<&dyn Reduce>, Option<&'static dyn Reduce>>(reduce)
            },
            steps: heap::Vec::with_capacity_in(16, Heap),
            scratch: Scratch::new(),
            lacks_memory: false,
            keepsakes: heap::Vec::new_in(Heap),
        };
        group.schedule(call, &mut plan, state, reduce);
        Ok(plan)
    }

    /// Keeps something alive as long as the plan, such as the owner of a layout or a reduction.
    pub fn keep(&mut self, keepsake: Keepsake) {
        self.keepsakes.push(keepsake);
    }

    /// Starts it. `None` means that it has already finished. The request cannot be cancelled.
    pub fn start(self) -> Option<Request> {
        Task::start(Held::Own(self))
    }

    /// Like [`Self::start`], for a plan that is run again. Members need not start their plans in the same order.
    ///
    /// # Safety
    /// It is not under way.
    pub unsafe fn restart(self: &Arc<Self>) -> Option<Request> {
        Task::start(Held::Shared(self.clone()))
    }

    pub(super) fn channel(&self) -> Channel<'_> {
        Channel {
            lane: self.lane,
            context: self.context,
            me: self.me,
            data: self.data,
            members: &self.members,
        }
    }
}

impl Steps for Plan {
    type Stage = Infallible;

    fn take(&mut self, step: Step) {
        self.steps.push(step);
    }

    fn scratch(&mut self, len: usize) -> Span {
        self.scratch.take(len).unwrap_or_else(|| {
            self.lacks_memory = true;
            Span { address: 0, len }
        })
    }
}
