//! What a messenger has in hand, for someone who wonders why nothing happens.

use serde::{Deserialize, Serialize};
use weft_fabric::LinkId;

use super::flow::State;
use super::{Intent, Messenger};
use crate::record::{REMEMBERED, Recorder};
use crate::{Counters, Envelope, Event, Operation};

/// How far a message or a receive has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// A receive that no message has matched.
    Posted,
    /// A probe that no message has matched.
    Probing,
    /// A matched message whose bytes are still coming.
    Arriving,
    /// A send that waits for a link, or for room on it.
    Leaving,
    /// A send that waits for its receiver to take it.
    Unanswered,
    /// A message that no receive has taken, and whose sender has moved on.
    Unmatched,
    /// A message that no receive has taken, and whose send is unanswered.
    Withheld,
}

/// One unfinished thing.
#[derive(Clone, Copy)]
pub struct Unfinished {
    /// What it is.
    pub standing: Standing,
    /// The peer, unless any will do.
    pub link: Option<LinkId>,
    /// Its envelope or pattern.
    pub envelope: Envelope,
    /// Its length, or a receive's capacity.
    pub length: usize,
    /// How much of it has been transferred.
    pub moved: usize,
    /// The operation that it will end, if any.
    pub operation: Option<&'static Operation>,
}

impl Messenger {
    /// Every receive, send and message that is not finished with, in no order.
    pub fn unfinished(&self) -> impl Iterator<Item = Unfinished> {
        let posted = self.posted.iter().map(|(receive, operation)| {
            let (standing, length) = match receive.intent {
                Intent::Store(buffer) => (Standing::Posted, buffer.len()),
                Intent::Peek | Intent::Claim => (Standing::Probing, 0),
            };
            let (link, envelope) = (receive.link, receive.pattern);
            Unfinished { standing, link, envelope, length, moved: 0, operation: Some(operation) }
        });
        posted
            .chain(self.sends.iter().map(|(_, sending)| sending.describe()))
            .chain(self.transfers.iter().map(|(_, transfer)| transfer.describe()))
            .chain(self.unexpected.values().map(|arrival| arrival.describe()))
    }

    /// The most recent events, oldest first, each with the number of times that it happened in a row.
    pub fn runs_of_events(&self) -> impl Iterator<Item = (Event, usize)> {
        self.recorder.last(REMEMBERED)
    }

    /// Starts the record afresh, with room for so many runs.
    pub fn lengthen_record(&mut self, capacity: usize) {
        self.recorder = Recorder::new(capacity);
    }

    /// The runs that have come since `seen` had, which this brings up to date, and how many more were overwritten.
    pub fn new_runs(&self, seen: &mut usize) -> (impl Iterator<Item = (Event, usize)> + use<'_>, usize) {
        let new = self.recorder.written() - std::mem::replace(seen, self.recorder.written());
        let runs = self.recorder.last(new);
        let lost = new - runs.len();
        (runs, lost)
    }

    /// Each link that is not closed, with its totals and whether answers or one-sided work have yet to leave.
    pub fn links(&self) -> impl Iterator<Item = (LinkId, Counters, bool)> {
        let unclosed = self.flows.iter().filter(|(_, flow)| !matches!(flow.state, State::Closed(_)));
        unclosed.map(|(link, flow)| (link, flow.counters, flow.one_sided || !flow.replies.is_empty()))
    }
}
