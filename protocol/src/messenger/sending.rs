//! A message's way out.

use weft_fabric::{Buffer, Endpoint, Header, LinkId, Outgoing, Rights};
use zerocopy::IntoBytes;

use super::flow::{Flow, State};
use super::{Chore, Ending, Exposure, Messenger, Notice, Violation};
use crate::credit::EAGER_CEILING;
use crate::operation::Place;
use crate::record::Recorder;
use crate::wire::{Frame, NO_TICKET, Offered, Ticket};
use crate::{Envelope, Event, EventKind, Operation, Outcome, Report};

/// A flush sends at most this many frames of one queue, so that sending never starves receiving.
const FRAMES_PER_FLUSH: usize = 256;
/// And at most this many bytes of one stream, so that two peers streaming at each other both stay in cache.
const BYTES_PER_FLUSH: usize = 128 << 10;
/// Or this many while no long message is arriving, since each break costs the stream 200 ns.
const BYTES_PER_LONE_FLUSH: usize = 1 << 20;

/// When a send counts as finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// When its buffer can be reused.
    Standard,
    /// When, besides, a receive has matched it.
    Synchronous,
}

/// A message to send.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// To whom.
    pub link: LinkId,
    /// What a receive matches it by.
    pub envelope: Envelope,
    /// Its bytes.
    pub buffer: Buffer,
    /// When it counts as sent.
    pub mode: Mode,
}

impl Message {
    /// The report of a send that ended with `outcome`.
    #[inline(always)]
    pub fn report(&self, outcome: Outcome) -> Report {
        let stored = if outcome == Outcome::Completed { self.buffer.len() } else { 0 };
        Report { outcome, envelope: self.envelope, link: Some(self.link), length: self.buffer.len(), stored }
    }

    #[inline(always)]
    fn event(&self) -> Event {
        Event { kind: EventKind::Sent, link: self.link, envelope: self.envelope, length: self.buffer.len() }
    }

    /// The bytes from `offset` on.
    #[inline(always)]
    fn rest(&self, offset: usize) -> Outgoing<'_> {
        // SAFETY: the caller of `Messenger::try_send` keeps the buffer readable until the send ends.
        unsafe { Outgoing::new(self.buffer, offset) }
    }
}

/// A send that could not finish at once.
#[must_use = "part of it may have left, so the rest must follow"]
pub struct Unsent {
    message: Message,
    stage: Stage,
}

pub(super) struct Sending {
    pub message: Message,
    /// `None` once a cancel has ended it while its ticket is still in the backlog.
    pub operation: Option<&'static Operation>,
    stage: Stage,
    retracting: bool,
}

impl Sending {
    pub fn describe(&self) -> super::Unfinished {
        let (standing, moved) = match self.stage {
            Stage::Unanswered { .. } if !self.retracting => (super::Standing::Unanswered, 0),
            Stage::PartSent { sent } | Stage::Streaming { sent, .. } => (super::Standing::Leaving, sent),
            _ => (super::Standing::Leaving, 0),
        };
        let (Message { link, envelope, buffer, .. }, operation) = (self.message, self.operation);
        super::Unfinished { standing, link: Some(link), envelope, length: buffer.len(), moved, operation }
    }
}

#[derive(Clone, Copy)]
enum Stage {
    Queued,
    PartSent {
        sent: usize,
    },
    /// Offered, or sent whole but synchronous.
    Unanswered {
        exposed: Option<Exposure>,
        offered: bool,
    },
    Streaming {
        reply: Ticket,
        sent: usize,
    },
}

/// Sends a flush's worth of a message from `sent` on, as far as there is room, and says how far it has then got.
#[inline(never)]
fn send_pieces(endpoint: &mut impl Endpoint, (message, header, mut sent): (Message, Header, usize)) -> usize {
    let limit = message.buffer.len().min(sent + BYTES_PER_FLUSH);
    while sent < limit
        && let Some(taken) = endpoint.send(message.link, header, message.rest(sent))
    {
        sent += taken;
    }
    sent
}

impl Flow {
    /// Sends the first frame of an eager message if it may be one and there is room; says how much went.
    #[inline(always)]
    fn start_eager(
        &mut self,
        endpoint: &mut impl Endpoint,
        recorder: &mut Recorder,
        message: &Message,
        ticket: Ticket,
    ) -> Option<usize> {
        let length = message.buffer.len();
        let frame = Frame::Eager { envelope: message.envelope, length, ticket };
        let sent = endpoint.send(message.link, frame.encode(), message.rest(0))?;
        self.allowance.spend(length);
        recorder.note(&mut self.counters, message.event(), 1);
        Some(sent)
    }

    /// Sends credit among the frames of a long message. Alone, it would take a packet while an answer is awaited.
    #[inline(never)]
    fn repay_early(&mut self, endpoint: &mut impl Endpoint, link: LinkId) {
        self.window.repay_early(|bytes| {
            endpoint.send(link, Frame::Credit { bytes }.encode(), [][..].into()).is_some()
        });
    }

    /// Announces a message, if there is room. Returns the key under which its receiver may read it.
    fn offer(
        &self,
        endpoint: &mut impl Endpoint,
        message: &Message,
        ticket: Ticket,
    ) -> Option<Option<Exposure>> {
        let (link, starved) = (message.link, message.buffer.len() <= self.eager_limit);
        let readable = message.buffer.span().filter(|_| !starved);
        // SAFETY: the send does not end before the peer has said that it is done, or the link is detached.
        let key =
            readable.and_then(|span| unsafe { endpoint.memory(link)?.expose(link, span, Rights::Read) });
        let exposed_in = key.map(|_| self.generation);
        let frame = Frame::Offer { envelope: message.envelope, ticket, exposed_in, starved };
        let offered = Offered { length: message.buffer.len() as u64, key: key.unwrap_or_default() };
        if endpoint.send(link, frame.encode(), offered.as_bytes().into()).is_some() {
            return Some(key.map(|key| Exposure(key, self.generation)));
        }
        endpoint.memory(link)?.withdraw(link, key?);
        None
    }

    #[inline(always)]
    fn allows_eager(&self, message: &Message) -> bool {
        message.buffer.len() <= self.eager_limit && self.allowance.covers(message.buffer.len())
    }
}

impl Messenger {
    /// Sends a message if all of it can go at once. Otherwise returns what must be given to [`Self::queue`] next.
    ///
    /// # Safety
    /// The buffer stays readable and unchanged until the send has ended.
    #[inline(always)]
    pub unsafe fn try_send(&mut self, endpoint: &mut impl Endpoint, message: &Message) -> Option<Unsent> {
        let mut stage = Stage::Queued;
        if let Some(flow) = self.flows.get_mut(message.link)
            && flow.state == State::Open
            && flow.backlog.is_empty()
            && message.mode == Mode::Standard
            && flow.allows_eager(message)
            && let Some(sent) = flow.start_eager(endpoint, &mut self.recorder, message, NO_TICKET)
        {
            if sent == message.buffer.len() {
                return None;
            }
            flow.repay_early(endpoint, message.link);
            let sent = send_pieces(endpoint, (*message, Frame::More.encode(), sent));
            if sent == message.buffer.len() {
                return None;
            }
            stage = Stage::PartSent { sent };
        }
        Some(Unsent { message: *message, stage })
    }

    /// Carries on with a send, which will end in `operation`.
    #[inline(never)]
    pub fn queue(
        &mut self,
        endpoint: &mut impl Endpoint,
        Unsent { message, stage }: Unsent,
        operation: &'static Operation,
    ) {
        let ticket =
            self.sends.insert(Sending { message, operation: Some(operation), stage, retracting: false });
        operation.set_place(Place::Sending(ticket));
        let ending = self.want_link(message.link);
        let flow = self.flows.get_or_insert_with(message.link, Flow::default);
        flow.unfinished_sends += 1;
        if let Some(ending) = ending {
            return self.send_outlived_peer(ticket, ending);
        }
        flow.backlog.push(ticket);
        flow.schedule(message.link, &mut self.chores);
        self.do_chores(endpoint);
    }

    /// Asks for `link` if it has never been opened. Says why it is closed, if it is.
    #[inline]
    pub(super) fn want_link(&mut self, link: LinkId) -> Option<Ending> {
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        if matches!(flow.state, State::Unlinked | State::Expected) {
            flow.state = State::Requested;
            self.notices.push(Notice::NeedsLink(link));
        }
        flow.ending()
    }

    /// Sends what `link` has room for, and says whether anything went.
    pub(super) fn flush(&mut self, endpoint: &mut impl Endpoint, link: LinkId) -> bool {
        let Some(flow) = self.flows.get_mut(link).filter(|flow| flow.state == State::Open) else {
            return false;
        };
        let mut moved = false;
        while let Some(frame) = flow.replies.front() {
            // Nothing may overtake a reply: a `Retract` must not find a later send that reused its ticket.
            if endpoint.send(link, frame.encode(), [][..].into()).is_none() {
                return moved;
            }
            flow.replies.pop();
            moved = true;
        }
        let announced = (0..FRAMES_PER_FLUSH).take_while(|_| self.advance_backlog(endpoint, link).is_some());
        moved |= announced.count() > 0;
        let (mut frames, mut bytes) = (0, 0);
        let most_bytes = if self.transfers.is_empty() { BYTES_PER_LONE_FLUSH } else { BYTES_PER_FLUSH };
        while frames < FRAMES_PER_FLUSH
            && bytes < most_bytes
            && let Some(sent) = self.advance_stream(endpoint, link)
        {
            (frames, bytes) = (frames + 1, bytes + sent);
        }
        moved || frames > 0
    }

    /// Sends some of the oldest message in the backlog.
    fn advance_backlog(&mut self, endpoint: &mut impl Endpoint, link: LinkId) -> Option<()> {
        let flow = self.flows.get_mut(link)?;
        let ticket = flow.backlog.front()?;
        let send = &mut self.sends[ticket];
        let (message, synchronous) = (send.message, send.message.mode == Mode::Synchronous);
        let sent = match send.stage {
            _ if send.operation.is_none() => {
                flow.backlog.pop();
                self.sends.remove(ticket);
                return Some(());
            }
            Stage::PartSent { sent } => Some(send_pieces(endpoint, (message, Frame::More.encode(), sent)))
                .filter(|&now| now > sent)?,
            _ if flow.allows_eager(&message) => flow.start_eager(
                endpoint,
                &mut self.recorder,
                &message,
                if synchronous { ticket } else { NO_TICKET },
            )?,
            _ => {
                let exposed = flow.offer(endpoint, &message, ticket)?;
                send.stage = Stage::Unanswered { exposed, offered: true };
                flow.backlog.pop();
                flow.counters.rendezvous += 1;
                self.recorder.note(&mut flow.counters, message.event(), 1);
                return Some(());
            }
        };
        if sent < message.buffer.len() {
            send.stage = Stage::PartSent { sent };
            return Some(());
        }
        flow.backlog.pop();
        if !synchronous {
            self.end_send(ticket, Outcome::Completed);
            return Some(());
        }
        send.stage = Stage::Unanswered { exposed: None, offered: false };
        if send.retracting {
            flow.replies.push(Frame::Retract { envelope: message.envelope, ticket });
            return None;
        }
        Some(())
    }

    /// Sends some of the oldest stream, and says how much.
    fn advance_stream(&mut self, endpoint: &mut impl Endpoint, link: LinkId) -> Option<usize> {
        let flow = self.flows.get_mut(link)?;
        let ticket = flow.streams.front()?;
        let Sending { message, stage: Stage::Streaming { reply, sent }, .. } = &mut self.sends[ticket] else {
            unreachable!("only cleared sends are streamed")
        };
        let taken = send_pieces(endpoint, (*message, Frame::Data { ticket: *reply }.encode(), *sent)) - *sent;
        *sent += taken;
        if *sent == message.buffer.len() {
            flow.streams.pop();
            self.end_send(ticket, Outcome::Completed);
        }
        Some(taken).filter(|&taken| taken > 0)
    }

    /// Checks that a peer's answer names a send that awaits one from it, and ends its exposure.
    fn accept_answer(&mut self, link: LinkId, ticket: Ticket) -> Result<&mut Sending, Violation> {
        match self.sends.get_mut(ticket) {
            Some(send @ &mut Sending { stage: Stage::Unanswered { exposed, .. }, .. })
                if send.message.link == link =>
            {
                exposed.into_iter().for_each(|exposure| self.chores.push(Chore::Withdraw(link, exposure)));
                Ok(send)
            }
            _ => Err("an answer to a message that was not sent"),
        }
    }

    pub(super) fn answered(
        &mut self,
        link: LinkId,
        ticket: Ticket,
        outcome: Outcome,
    ) -> Result<(), Violation> {
        self.accept_answer(link, ticket)?;
        self.end_send(ticket, outcome);
        Ok(())
    }

    pub(super) fn cleared(
        &mut self,
        link: LinkId,
        ticket: Ticket,
        reply: Ticket,
        length: usize,
    ) -> Result<(), Violation> {
        let send = self.accept_answer(link, ticket)?;
        if !matches!(send.stage, Stage::Unanswered { offered: true, .. })
            || length > send.message.buffer.len()
        {
            return Err("a request for bytes that were not offered");
        }
        send.message.buffer = send.message.buffer.prefix(length);
        send.stage = Stage::Streaming { reply, sent: 0 };
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        flow.streams.push(ticket);
        flow.schedule(link, &mut self.chores);
        Ok(())
    }

    pub(super) fn cancel_send(&mut self, ticket: Ticket, outcome: Outcome) {
        let send = &mut self.sends[ticket];
        let Message { link, envelope, .. } = send.message;
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        match send.stage {
            _ if flow.ending().is_some() => self.end_send(ticket, outcome),
            Stage::Queued => self.report_send(ticket, outcome),
            Stage::PartSent { .. } => send.retracting = true,
            Stage::Unanswered { .. } if !send.retracting => {
                send.retracting = true;
                flow.reply(link, Frame::Retract { envelope, ticket }, &mut self.chores);
            }
            Stage::Unanswered { .. } | Stage::Streaming { .. } => {}
        }
    }

    /// Settles a send whose link is closed.
    pub(super) fn send_outlived_peer(&mut self, ticket: Ticket, ending: Ending) {
        let Sending { message, operation, stage, retracting } = self.sends[ticket];
        // Such a send would have succeeded a moment earlier, so it must not depend on who was quicker.
        let needs_no_receive = message.mode == Mode::Standard && message.buffer.len() <= EAGER_CEILING;
        match (operation, ending) {
            (None, _) | (_, Ending::Lost) => self.end_send(ticket, Outcome::PeerLost),
            _ if retracting && !matches!(stage, Stage::Streaming { .. }) => {
                self.end_send(ticket, Outcome::Cancelled)
            }
            _ if needs_no_receive => self.end_send(ticket, Outcome::Completed),
            (Some(operation), Ending::Finished) => self.notices.strand(operation),
        }
    }

    fn report_send(&mut self, ticket: Ticket, outcome: Outcome) {
        let send = &mut self.sends[ticket];
        if let Some(operation) = send.operation.take() {
            self.flows.get_or_insert_with(send.message.link, Flow::default).unfinished_sends -= 1;
            self.notices.finish(operation, send.message.report(outcome));
        }
    }

    fn end_send(&mut self, ticket: Ticket, outcome: Outcome) {
        self.report_send(ticket, outcome);
        self.sends.remove(ticket);
    }
}
