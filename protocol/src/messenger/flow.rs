//! A messenger's state for one peer.

use weft_fabric::LinkId;

use super::{Chore, Ending, Generation};
use crate::Counters;
use crate::credit::{Allowance, Window};
use crate::queue::Queue;
use crate::wire::{Frame, Ticket};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Unlinked,
    /// A receive has named the peer.
    Expected,
    /// A send has asked for a link.
    Requested,
    Open,
    /// The peer broke the protocol, and the link is about to be closed.
    Expelled,
    Closed(Ending),
}

/// Where the `More` frames of an eager message go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remainder {
    Transfer(Ticket),
    Arrival(u32),
}

#[derive(Default)]
pub(super) struct Flow {
    pub state: State,
    pub generation: Generation,
    pub eager_limit: usize,
    pub allowance: Allowance,
    pub window: Window,
    pub remainder: Option<Remainder>,
    /// Frames with no payload. They go first, and need no credit.
    pub replies: Queue<Frame>,
    /// Sends that have not been announced, or are part sent, in the order that they were made.
    pub backlog: Queue<Ticket>,
    /// Sends whose receivers have asked for the data.
    pub streams: Queue<Ticket>,
    /// Sends of any stage.
    pub unfinished_sends: usize,
    /// Some window has something to send to the peer, or awaits something from it.
    pub one_sided: bool,
    scheduled: bool,
    pub counters: Counters,
}

impl Flow {
    /// Queues a frame with no payload.
    #[cold]
    pub fn reply(&mut self, link: LinkId, frame: Frame, chores: &mut Queue<Chore>) {
        if self.state == State::Open {
            self.replies.push(frame);
            self.schedule(link, chores);
        }
    }

    /// Counts eager messages of one length as received, and returns their credit when that is due.
    #[inline(always)]
    pub fn consume(&mut self, link: LinkId, length: usize, count: usize, chores: &mut Queue<Chore>) {
        if let Some(bytes) = self.window.consume(length, count) {
            self.reply(link, Frame::Credit { bytes }, chores);
        }
    }

    /// Makes sure that a flush is coming, if there is anything to flush.
    pub fn schedule(&mut self, link: LinkId, chores: &mut Queue<Chore>) {
        if !self.scheduled && self.state == State::Open && self.has_output() {
            self.scheduled = true;
            chores.push(Chore::Flush(link));
        }
    }

    /// After a flush, schedules another if output is left, and says so.
    pub fn reschedule(&mut self, link: LinkId, chores: &mut Queue<Chore>) -> bool {
        self.scheduled = false;
        self.schedule(link, chores);
        self.scheduled
    }

    fn has_output(&self) -> bool {
        self.one_sided || !(self.replies.is_empty() && self.backlog.is_empty() && self.streams.is_empty())
    }

    /// Whether a message may begin now.
    #[inline(always)]
    pub fn awaits_message(&self) -> bool {
        self.state == State::Open && self.remainder.is_none()
    }

    pub fn awaits_peer(&self) -> bool {
        self.state == State::Open && !self.is_flushed()
    }

    pub fn is_flushed(&self) -> bool {
        self.ending().is_some() || self.unfinished_sends == 0 && self.replies.is_empty() && !self.one_sided
    }

    pub fn ending(&self) -> Option<Ending> {
        if let State::Closed(ending) = self.state { Some(ending) } else { None }
    }
}
