//! Tagged messages over one endpoint.
//!
//! The short-message path is inlined whole, and must keep its values in registers: a struct that is built
//! on the stack and then copied stalls until every earlier store has landed, a ring slot's among them. So the
//! functions that it can call take a tuple or struct made for the call, never one that the short path reads.

mod census;
mod closing;
mod flow;
mod receiving;
mod sending;
mod window;

use std::io;
use std::ops::ControlFlow;

use weft_fabric::heap::{self, Heap};
use weft_fabric::{
    Endpoint, Header, Incoming, LinkId, LinkTable, RemoteKey, Repeats, Sink, Span, Terms, Token,
};

pub use self::census::{Standing, Unfinished};
pub use self::closing::Ending;
use self::flow::{Flow, State};
use self::receiving::{Arrival, Transfer};
pub use self::receiving::{Claimed, Intent, Receive};
use self::sending::Sending;
pub use self::sending::{Message, Mode, Unsent};
pub use self::window::{LONGEST_CALL, OneSided, Served, Service, WindowId};
use self::window::{Windows, is_window_frame};
use crate::credit::{EAGER_CEILING, GROWTH_BUDGET};
use crate::matcher::{Posted, Unexpected};
use crate::operation::Place;
use crate::queue::Queue;
use crate::record::Recorder;
use crate::wire::{Frame, Ticket};
use crate::{ContextId, Counters, Event, Operation, Outcome, Report, Slab};

/// Tells apart the links that two processes have had, one after another. Both ends use the same number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Generation(pub u16);

/// A key to a sender's memory, which is good only on the link that it was made for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Exposure(RemoteKey, Generation);

/// Something that a messenger needs its owner to act on.
#[derive(Debug)]
pub enum Notice {
    /// A send waits for this link to be opened.
    NeedsLink(LinkId),
    /// A receive names a peer that has no link, so its death would go unnoticed.
    Expects(LinkId),
    /// The operation with this watcher has changed phase.
    Changed(u32),
    /// The fabric has lost this link.
    Broken(LinkId, Generation, io::Error),
    /// The peer sent a frame that no messenger would. The link has been closed as lost.
    Violation(LinkId, &'static str),
}

/// Work that needs the endpoint, put off because the endpoint was delivering a frame.
#[derive(Clone, Copy)]
enum Chore {
    Fetch(Ticket),
    Withdraw(LinkId, Exposure),
    Transferred(LinkId, usize),
    Flush(LinkId),
    Expel(LinkId, &'static str),
}

const NO_LINK: LinkId = LinkId(u32::MAX);

/// The reason that a frame was refused.
type Violation = &'static str;

/// Sends, matches and receives messages. It never blocks: [`Self::progress`] does whatever is possible.
///
/// Every method must be given the same endpoint.
pub struct Messenger {
    flows: LinkTable<Flow>,
    /// A link that has not been closed since it was seen open, so that a run of receives need not look it up.
    known_open: LinkId,
    posted: Posted,
    unexpected: Unexpected<Arrival>,
    sends: Slab<Sending>,
    transfers: Slab<Transfer>,
    chores: Queue<Chore>,
    notices: Notices,
    growth_budget: usize,
    recorder: Recorder,
    windows: Windows,
}

/// Ends operations, and collects notices for the owner.
struct Notices(heap::Vec<Notice>);

impl Notices {
    #[cold]
    fn push(&mut self, notice: Notice) {
        self.0.push(notice);
    }

    #[inline(always)]
    fn tell_watcher(&mut self, operation: &Operation) {
        if let Some(watcher) = operation.take_watcher() {
            self.push(Notice::Changed(watcher));
        }
    }

    #[inline(always)]
    fn finish(&mut self, operation: &Operation, report: Report) {
        self.tell_watcher(operation);
        operation.finish(report);
    }

    fn strand(&mut self, operation: &Operation) {
        self.tell_watcher(operation);
        operation.strand();
    }
}

impl Default for Messenger {
    fn default() -> Self {
        Self {
            flows: LinkTable::default(),
            known_open: NO_LINK,
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            sends: Slab::default(),
            transfers: Slab::default(),
            chores: Queue::default(),
            notices: Notices(heap::Vec::new_in(Heap)),
            growth_budget: GROWTH_BUDGET,
            recorder: Recorder::default(),
            windows: Windows::default(),
        }
    }
}

impl Messenger {
    /// Starts using a link that has been attached to the endpoint.
    pub fn open(&mut self, link: LinkId, terms: Terms, generation: Generation) {
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        if !matches!(flow.state, State::Closed(_)) {
            (flow.state, flow.eager_limit) = (State::Open, terms.eager_limit.min(EAGER_CEILING));
            flow.generation = generation;
            flow.schedule(link, &mut self.chores);
        }
    }

    /// Takes in what has arrived and sends what there is room for. Says whether anything moved.
    #[inline(always)]
    pub fn progress(&mut self, endpoint: &mut impl Endpoint) -> bool {
        endpoint.poll(self) | self.do_chores(endpoint)
    }

    #[inline(always)]
    fn do_chores(&mut self, endpoint: &mut impl Endpoint) -> bool {
        !self.chores.is_empty() && self.work_through_chores(endpoint)
    }

    #[inline(never)]
    fn work_through_chores(&mut self, endpoint: &mut impl Endpoint) -> bool {
        // A flush that finds no room goes to the back, so stop at the first one that comes round again.
        let (mut moved, mut first_blocked) = (false, None);
        while let Some(chore) = self.chores.front() {
            if matches!(chore, Chore::Flush(link) if Some(link) == first_blocked) {
                break;
            }
            self.chores.pop();
            match chore {
                Chore::Flush(link) => {
                    moved |= self.flush(endpoint, link) | self.flush_windows(endpoint, link);
                    if self.flows.get_mut(link).is_some_and(|flow| flow.reschedule(link, &mut self.chores)) {
                        first_blocked.get_or_insert(link);
                    }
                    continue;
                }
                Chore::Fetch(ticket) => self.fetch(endpoint, ticket),
                Chore::Withdraw(link, exposure) => {
                    if let Some((key, memory)) = self.current_key(link, exposure).zip(endpoint.memory(link)) {
                        memory.withdraw(link, key);
                    }
                }
                Chore::Transferred(link, len) => {
                    endpoint.memory(link).into_iter().for_each(|memory| memory.transferred(link, len));
                }
                Chore::Expel(link, violation) => {
                    self.notices.push(Notice::Violation(link, violation));
                    self.close(endpoint, link, Ending::Lost);
                }
            }
            moved = true;
        }
        moved
    }

    fn current_key(&self, link: LinkId, Exposure(key, generation): Exposure) -> Option<RemoteKey> {
        (self.flows.get(link)?.generation == generation).then_some(key)
    }

    /// Ends `operation` with `outcome` if nothing has matched it. A send may have to ask its peer first.
    ///
    /// # Safety
    /// Unless it is done, `operation` was given to this messenger.
    pub unsafe fn cancel(&mut self, endpoint: &mut impl Endpoint, operation: &Operation, outcome: Outcome) {
        match operation.place() {
            _ if operation.is_done() => {}
            // SAFETY: its place says that it is posted, and the caller that it is ours.
            Place::Posted => unsafe { self.unpost(operation, outcome) },
            Place::Sending(ticket) => self.cancel_send(ticket, outcome),
            Place::Arriving => {}
        }
        self.do_chores(endpoint);
    }

    /// Takes on an operation that is carried out elsewhere. It cannot be cancelled.
    pub fn adopt(&mut self, operation: &Operation) {
        operation.set_place(Place::Arriving);
    }

    /// Ends an operation that was adopted.
    pub fn conclude(&mut self, operation: &Operation, report: Report) {
        self.notices.finish(operation, report);
    }

    /// Whether some transfer will stall unless [`Self::progress`] is called.
    #[inline]
    pub fn is_busy(&self) -> bool {
        !(self.chores.is_empty() & self.sends.is_empty() & self.transfers.is_empty())
    }

    /// The links whose peers have something of ours to take in or answer.
    pub fn awaited_links(&self) -> impl Iterator<Item = LinkId> {
        self.flows.iter().filter(|(_, flow)| flow.awaits_peer()).map(|(link, _)| link)
    }

    /// The contexts in which a receive from any source waits, with repeats.
    pub fn wildcard_contexts(&self) -> impl Iterator<Item = ContextId> {
        self.posted.wildcards().filter(|pattern| pattern.source().is_none()).map(|pattern| pattern.context)
    }

    /// A link on which a send or a matched receive of `context` is unfinished.
    pub fn unsettled_link(&self, context: ContextId) -> Option<LinkId> {
        let sends = self.sends.iter().filter(|(_, sending)| sending.operation.is_some());
        let sends = sends.map(|(_, sending)| (sending.message.link, sending.message.envelope));
        let receives =
            self.transfers.iter().map(|(_, transfer)| (transfer.heading.link, transfer.heading.envelope));
        sends.chain(receives).find(|(_, envelope)| envelope.context == context).map(|(link, _)| link)
    }

    /// Whether everything sent has left, or can never leave.
    pub fn is_flushed(&self) -> bool {
        self.flows.iter().all(|(_, flow)| flow.is_flushed()) && self.transfers.is_empty()
    }

    /// Whether [`Self::take_notice`] has anything.
    #[inline]
    pub fn has_notices(&self) -> bool {
        !self.notices.0.is_empty()
    }

    /// One thing to act on.
    pub fn take_notice(&mut self) -> Option<Notice> {
        self.notices.0.pop()
    }

    /// The totals for one peer.
    pub fn counters(&self, link: LinkId) -> Counters {
        self.flows.get(link).map(|flow| flow.counters).unwrap_or_default()
    }

    /// The most recent events, oldest first.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.recorder.iter()
    }

    /// Past the last posted receive, frames are cheaper left where they are than queued as unexpected.
    #[inline(always)]
    fn appetite(&self) -> ControlFlow<()> {
        if self.posted.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    #[inline(never)]
    fn any_frame(&mut self, (link, header, payload): (LinkId, Header, Incoming<'_>)) -> ControlFlow<()> {
        let expecting = !self.posted.is_empty();
        if let Err(violation) = self.dispatch(link, header, payload) {
            self.expel(link, violation);
        }
        // Taking in all of a long message before sending any of ours would leave its sender idle.
        if !self.chores.is_empty()
            && matches!(Frame::decode(header), Some(Frame::Clear { .. } | Frame::Data { .. }))
        {
            return ControlFlow::Break(());
        }
        if expecting { self.appetite() } else { ControlFlow::Continue(()) }
    }

    #[inline(always)]
    fn dispatch(&mut self, link: LinkId, header: Header, payload: Incoming<'_>) -> Result<(), Violation> {
        let flow =
            self.flows.get_mut(link).filter(|flow| flow.state == State::Open).ok_or("a closed link")?;
        if is_window_frame(header) {
            return self.window_frame(link, header, payload);
        }
        match Frame::decode(header).ok_or("a frame of no known kind")? {
            Frame::Eager { envelope, length, ticket } => {
                self.eager_arrived(link, envelope, length, ticket, payload)
            }
            Frame::More => self.more_arrived(link, payload),
            Frame::Offer { envelope, ticket, exposed_in, starved } => {
                if starved && let Some(bytes) = flow.window.relieve(&mut self.growth_budget) {
                    flow.reply(link, Frame::Credit { bytes }, &mut self.chores);
                }
                self.offer_arrived(link, envelope, ticket, exposed_in, payload)
            }
            Frame::Clear { ticket, reply, length } => self.cleared(link, ticket, reply, length),
            Frame::Data { ticket } => self.data_arrived(link, ticket, payload),
            Frame::Taken { ticket } => self.answered(link, ticket, Outcome::Completed),
            Frame::Retract { envelope, ticket } => {
                self.retract(link, envelope, ticket);
                Ok(())
            }
            Frame::Retracted { ticket } => self.answered(link, ticket, Outcome::Cancelled),
            Frame::Declined { ticket } => self.answered(link, ticket, Outcome::PeerFinished),
            Frame::Credit { bytes } => {
                flow.allowance.top_up(bytes);
                Ok(())
            }
        }
    }

    #[cold]
    fn expel(&mut self, link: LinkId, violation: Violation) {
        if let Some(flow) = self.flows.get_mut(link).filter(|flow| flow.state == State::Open) {
            flow.state = State::Expelled;
            self.chores.push(Chore::Expel(link, violation));
        }
    }
}

impl Sink for Messenger {
    #[inline(always)]
    fn frame(&mut self, link: LinkId, header: Header, payload: Incoming<'_>) -> ControlFlow<()> {
        self.frames(link, header, payload, &mut ())
    }

    #[inline(always)]
    fn frames(
        &mut self,
        link: LinkId,
        header: Header,
        payload: Incoming<'_>,
        repeats: &mut dyn Repeats,
    ) -> ControlFlow<()> {
        match Frame::whole_message(header, payload.len()) {
            Some(envelope) if self.expected_messages_arrived(link, envelope, payload, repeats) => {
                self.appetite()
            }
            _ => self.any_frame((link, header, payload)),
        }
    }

    fn destination(&mut self, link: LinkId, header: Header, len: usize) -> Option<Span> {
        self.room_for_rest(link, Frame::decode(header)?, len)
    }

    fn access_ended(&mut self, link: LinkId, token: Token, succeeded: bool) {
        if !self.window_access_ended(link, token, succeeded) {
            self.read_finished(token.0, succeeded);
        }
    }

    fn broken(&mut self, link: LinkId, cause: io::Error) {
        let generation = self.flows.get_or_insert_with(link, Flow::default).generation;
        self.notices.push(Notice::Broken(link, generation, cause));
    }
}
