//! A message's way in.

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Access, Action, Buffer, Endpoint, Incoming, LinkId, Repeats, Span, Token, WHOLE_PAYLOAD};

use super::flow::{Flow, Remainder, State};
use super::{Chore, Ending, Exposure, Generation, Messenger, Notice, Violation};
use crate::credit::EAGER_CEILING;
use crate::operation::Place;
use crate::wire::{Frame, NO_TICKET, Offered, Ticket};
use crate::{Envelope, Event, EventKind, Operation, Outcome, Report};

/// A wish for a message.
#[derive(Clone, Copy, Debug)]
pub struct Receive {
    /// The peer that the pattern's source stands for, unless that is a wildcard.
    pub link: Option<LinkId>,
    /// Which messages it matches.
    pub pattern: Envelope,
    /// What to do with the first.
    pub intent: Intent,
}

/// What to do with a matching message.
#[derive(Clone, Copy, Debug)]
pub enum Intent {
    /// Receive it here.
    Store(Buffer),
    /// Describe it and leave it.
    Peek,
    /// Describe it and set it aside for [`Messenger::receive_claimed`].
    Claim,
}

/// A message that a matched probe has set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claimed(pub u32);

impl Receive {
    /// The report of a receive that ended with no message.
    pub fn report(&self, outcome: Outcome) -> Report {
        Report { outcome, envelope: self.pattern, link: self.link, length: 0, stored: 0 }
    }
}

/// What a message's first frame says about it.
#[derive(Clone, Copy)]
pub(super) struct Heading {
    pub link: LinkId,
    pub envelope: Envelope,
    length: usize,
    /// The sender's, if it awaits an answer.
    ticket: Ticket,
}

impl Heading {
    /// The report of a receive with room for `capacity` bytes.
    #[inline(always)]
    fn report(&self, capacity: usize) -> Report {
        let outcome = if self.length <= capacity { Outcome::Completed } else { Outcome::Truncated };
        let Self { link, envelope, length, .. } = *self;
        Report { outcome, envelope, link: Some(link), length, stored: length.min(capacity) }
    }

    #[inline(always)]
    fn event(&self) -> Event {
        Event { kind: EventKind::Arrived, link: self.link, envelope: self.envelope, length: self.length }
    }
}

/// A receive or probe that a message has been matched to.
type Taker = (Intent, &'static Operation);

/// A message that waits for a receive.
pub(super) struct Arrival {
    pub heading: Heading,
    body: Body,
}

enum Body {
    Short([u8; WHOLE_PAYLOAD]),
    /// As much as has arrived.
    Long(heap::Vec<u8>),
    WithSender(Option<Exposure>),
}

/// A matched message whose bytes are still coming.
pub(super) struct Transfer {
    pub heading: Heading,
    operation: &'static Operation,
    buffer: Buffer,
    received: usize,
    route: Route,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Eager,
    Undecided(Option<Exposure>),
    Reading,
    /// `chosen`: the fabric preferred this to a read, and wants to hear how it went.
    Streaming {
        chosen: bool,
    },
}

impl Transfer {
    pub fn describe(&self) -> super::Unfinished {
        let (Heading { link, envelope, length, .. }, operation) = (self.heading, Some(self.operation));
        let (standing, moved) = (super::Standing::Arriving, self.received);
        super::Unfinished { standing, link: Some(link), envelope, length, moved, operation }
    }

    pub fn is_reading(&self) -> bool {
        self.route == Route::Reading
    }

    fn wanted(&self) -> usize {
        self.heading.length.min(self.buffer.len())
    }
}

impl Arrival {
    pub fn describe(&self) -> super::Unfinished {
        let Heading { link, envelope, length, ticket } = self.heading;
        let standing =
            if ticket == NO_TICKET { super::Standing::Unmatched } else { super::Standing::Withheld };
        super::Unfinished { standing, link: Some(link), envelope, length, moved: 0, operation: None }
    }
}

fn append(bytes: &mut heap::Vec<u8>, payload: Incoming<'_>) {
    bytes.reserve(payload.len());
    let room = Buffer::contiguous(bytes.spare_capacity_mut().as_mut_ptr().cast(), payload.len());
    // SAFETY: the room was just reserved, and is filled before it is counted.
    unsafe {
        payload.copy_into(&room, 0);
        bytes.set_len(bytes.len() + payload.len());
    }
}

impl Messenger {
    /// Receives or probes for a message, now or when one arrives. Says whether all that it did was to post it.
    ///
    /// # Safety
    /// `operation` is not in use. A buffer stays writable and otherwise unused until the operation is done.
    #[inline(always)]
    pub unsafe fn receive(
        &mut self,
        endpoint: &mut impl Endpoint,
        receive: &Receive,
        operation: &'static Operation,
    ) -> bool {
        if let Some(id) = self.unexpected.find(receive.pattern) {
            self.satisfy((receive.intent, operation), id);
            self.do_chores(endpoint);
            return false;
        }
        operation.set_place(Place::Posted);
        // SAFETY: the caller's promise.
        unsafe { self.posted.push(receive, operation) };
        match receive.link {
            Some(link) if link != self.known_open => self.check_source(link, operation),
            _ => true,
        }
    }

    /// Says whether the link that a receive has just been posted for is open. Ends the receive if it never will be.
    #[inline(never)]
    fn check_source(&mut self, link: LinkId, operation: &Operation) -> bool {
        if self.flows.get(link).is_some_and(|flow| flow.state == State::Open) {
            self.known_open = link;
            return true;
        }
        if let Some(ending) = self.expect(link) {
            // SAFETY: it was just posted.
            unsafe { self.receive_outlived_peer(operation, ending) };
        }
        false
    }

    /// Notes that a message is awaited from `link`. Says why none can come, if that is so.
    #[inline(never)]
    pub fn expect(&mut self, link: LinkId) -> Option<Ending> {
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        if flow.state == State::Unlinked {
            flow.state = State::Expected;
            self.notices.push(Notice::Expects(link));
        }
        flow.ending()
    }

    /// Describes the message that a receive for `pattern` would get, if it is here.
    pub fn peek(&mut self, pattern: Envelope) -> Option<Report> {
        let id = self.unexpected.find(pattern)?;
        Some(self.unexpected.get_mut(id).1.heading.report(usize::MAX))
    }

    /// Sets aside the message that a receive for `pattern` would get, if it is here.
    pub fn claim(&mut self, pattern: Envelope) -> Option<(Report, Claimed)> {
        let (report, id) = (self.peek(pattern)?, self.unexpected.find(pattern)?);
        self.unexpected.hide(id);
        Some((report, Claimed(id)))
    }

    /// Receives a message that was set aside.
    ///
    /// # Safety
    /// As for [`Self::receive`].
    pub unsafe fn receive_claimed(
        &mut self,
        endpoint: &mut impl Endpoint,
        Claimed(id): Claimed,
        buffer: Buffer,
        operation: &'static Operation,
    ) {
        self.satisfy((Intent::Store(buffer), operation), id);
        self.do_chores(endpoint);
    }

    /// # Safety
    /// `operation` is posted here.
    pub(super) unsafe fn unpost(&mut self, operation: &Operation, outcome: Outcome) {
        // SAFETY: the caller's promise.
        let receive = unsafe { self.posted.remove(operation) };
        self.notices.finish(operation, receive.report(outcome));
    }

    /// Gives a waiting message to a receive or a probe.
    #[inline(never)]
    fn satisfy(&mut self, (intent, operation): Taker, id: u32) {
        let Intent::Store(buffer) = intent else {
            if matches!(intent, Intent::Claim) {
                self.unexpected.hide(id);
                operation.set_claimed(Claimed(id));
            }
            return self.notices.finish(operation, self.unexpected.get_mut(id).1.heading.report(usize::MAX));
        };
        let (_, Arrival { heading, body }) = self.unexpected.remove(id);
        let bytes = match &body {
            Body::Short(bytes) => &bytes[..heading.length],
            Body::Long(bytes) => bytes,
            Body::WithSender(key) => return self.accept_offer(heading, *key, buffer, operation),
        };
        self.flow(heading.link).window.unhold(heading.length);
        self.accept_eager(heading, bytes.into(), buffer, operation);
    }

    #[inline(always)]
    fn flow(&mut self, link: LinkId) -> &mut Flow {
        self.flows.get_mut(link).expect("a frame came from a link that was never opened")
    }

    /// Receives a whole message and its repeats, for as long as that takes no search. Says whether it took any.
    #[inline(always)]
    pub(super) fn expected_messages_arrived(
        &mut self,
        link: LinkId,
        envelope: Envelope,
        payload: Incoming<'_>,
        repeats: &mut dyn Repeats,
    ) -> bool {
        let Some(flow) = self.flows.get_mut(link).filter(|flow| flow.awaits_message()) else { return false };
        let Some(mut run) = self.posted.run(envelope) else { return false };
        let heading = Heading { link, envelope, length: payload.len(), ticket: NO_TICKET };
        let Some(mut buffer) = run.room_for(heading.length) else { return false };
        let mut payload = payload;
        loop {
            // SAFETY: the caller of `receive` lent the buffer until the operation is done.
            unsafe { payload.copy_into(&buffer, 0) };
            self.notices.finish(run.take(), heading.report(heading.length));
            let Some(room) = run.room_for(heading.length) else { break };
            let Some(repeat) = repeats.next() else { break };
            (buffer, payload) = (room, repeat);
        }
        let count = run.end();
        self.recorder.note(&mut flow.counters, heading.event(), count);
        flow.consume(link, heading.length, count, &mut self.chores);
        true
    }

    #[inline(always)]
    pub(super) fn eager_arrived(
        &mut self,
        link: LinkId,
        envelope: Envelope,
        length: usize,
        ticket: Ticket,
        payload: Incoming<'_>,
    ) -> Result<(), Violation> {
        let heading = Heading { link, envelope, length, ticket };
        if payload.len() != length && !(WHOLE_PAYLOAD..=length).contains(&payload.len())
            || length > EAGER_CEILING
        {
            return Err("an eager message of an impossible length");
        }
        match self.message_arrived(heading)? {
            Some((Intent::Store(buffer), operation)) => {
                self.accept_eager(heading, payload, buffer, operation);
                Ok(())
            }
            probe => self.hold_eager((heading, probe), payload),
        }
    }

    /// Counts a new message, and takes out the receive or probe that is first in line for it.
    #[inline(always)]
    fn message_arrived(&mut self, heading: Heading) -> Result<Option<Taker>, Violation> {
        let flow = self.flows.get_mut(heading.link).filter(|flow| flow.awaits_message());
        self.recorder.note(
            &mut flow.ok_or("a message in the middle of another")?.counters,
            heading.event(),
            1,
        );
        Ok(self.posted.take(heading.envelope))
    }

    #[inline(never)]
    fn hold_eager(
        &mut self,
        (heading, probe): (Heading, Option<Taker>),
        payload: Incoming<'_>,
    ) -> Result<(), Violation> {
        let within_credit = self.flow(heading.link).window.hold(heading.length);
        let body = if heading.length <= WHOLE_PAYLOAD {
            let mut bytes = [0; WHOLE_PAYLOAD];
            payload.copy_to(&mut bytes);
            Body::Short(bytes)
        } else {
            let mut bytes = heap::Vec::with_capacity_in(heading.length, Heap);
            append(&mut bytes, payload);
            Body::Long(bytes)
        };
        self.hold(Arrival { heading, body }, payload.len() < heading.length, probe);
        within_credit.then_some(()).ok_or("more messages than it had credit for")
    }

    /// Queues a message, and shows it to the probes that wait for it until a receive takes it.
    fn hold(&mut self, arrival: Arrival, partial: bool, mut waiting: Option<Taker>) {
        let Heading { link, envelope, .. } = arrival.heading;
        let id = self.unexpected.push(envelope, arrival);
        let flow = self.flow(link);
        flow.counters.unexpected += 1;
        flow.remainder = partial.then_some(Remainder::Arrival(id));
        while let Some((intent, operation)) = waiting {
            self.satisfy((intent, operation), id);
            waiting = matches!(intent, Intent::Peek).then(|| self.posted.take(envelope)).flatten();
        }
    }

    /// Stores as much of a matched eager message as is here.
    #[inline(always)]
    fn accept_eager(
        &mut self,
        heading: Heading,
        bytes: Incoming<'_>,
        buffer: Buffer,
        operation: &'static Operation,
    ) {
        // SAFETY: the caller of `receive` lent the buffer until the operation is done.
        unsafe { bytes.copy_into(&buffer, 0) };
        let flow = self.flows.get_mut(heading.link).expect("a frame came from a link that was never opened");
        flow.window.suit(heading.length, &mut self.growth_budget);
        flow.consume(heading.link, heading.length, 1, &mut self.chores);
        if bytes.len() < heading.length {
            self.await_remainder(Transfer {
                heading,
                operation,
                buffer,
                received: bytes.len(),
                route: Route::Eager,
            });
        } else {
            self.complete(heading, buffer.len(), operation);
        }
    }

    #[inline(never)]
    fn await_remainder(&mut self, transfer: Transfer) {
        let link = transfer.heading.link;
        if let Some(ticket) = self.begin_transfer(transfer) {
            self.flow(link).remainder = Some(Remainder::Transfer(ticket));
        }
    }

    /// Ends a receive whose bytes are all here, and tells a sender that waits.
    #[inline(always)]
    fn complete(&mut self, heading: Heading, capacity: usize, operation: &Operation) {
        self.notices.finish(operation, heading.report(capacity));
        if heading.ticket != NO_TICKET {
            self.reply(heading.link, Frame::Taken { ticket: heading.ticket });
        }
    }

    #[inline(never)]
    fn reply(&mut self, link: LinkId, frame: Frame) {
        self.flows.get_mut(link).into_iter().for_each(|flow| flow.reply(link, frame, &mut self.chores));
    }

    pub(super) fn more_arrived(&mut self, link: LinkId, payload: Incoming<'_>) -> Result<(), Violation> {
        let whole = match self.flow(link).remainder.ok_or("the rest of no message")? {
            Remainder::Transfer(ticket) => {
                self.store(ticket, self.transfers[ticket].heading.length, payload)?
            }
            Remainder::Arrival(id) => {
                let Arrival { heading, body: Body::Long(bytes) } = self.unexpected.get_mut(id).1 else {
                    unreachable!("only a long message comes in parts")
                };
                if payload.len() > heading.length - bytes.len() {
                    return Err("more bytes than its message has");
                }
                append(bytes, payload);
                bytes.len() == heading.length
            }
        };
        if whole {
            self.flow(link).remainder = None;
        }
        Ok(())
    }

    pub(super) fn offer_arrived(
        &mut self,
        link: LinkId,
        envelope: Envelope,
        ticket: Ticket,
        exposed_in: Option<Generation>,
        payload: Incoming<'_>,
    ) -> Result<(), Violation> {
        let Offered { length, key } = payload.read().ok_or("a malformed offer")?;
        let (heading, key) = (
            Heading { link, envelope, length: length as usize, ticket },
            exposed_in.map(|generation| Exposure(key, generation)),
        );
        match self.message_arrived(heading)? {
            Some((Intent::Store(buffer), operation)) => self.accept_offer(heading, key, buffer, operation),
            probe => self.hold(Arrival { heading, body: Body::WithSender(key) }, false, probe),
        }
        Ok(())
    }

    fn accept_offer(
        &mut self,
        heading: Heading,
        key: Option<Exposure>,
        buffer: Buffer,
        operation: &'static Operation,
    ) {
        let transfer = Transfer { heading, operation, buffer, received: 0, route: Route::Undecided(key) };
        if transfer.wanted() == 0 {
            self.complete(heading, 0, operation);
        } else if let Some(ticket) = self.begin_transfer(transfer) {
            self.chores.push(Chore::Fetch(ticket));
        }
    }

    /// Gives a transfer a ticket, or fails it if the rest of its message can no longer come.
    fn begin_transfer(&mut self, transfer: Transfer) -> Option<Ticket> {
        transfer.operation.set_place(Place::Arriving);
        let ending = self.flow(transfer.heading.link).ending();
        let ticket = self.transfers.insert(transfer);
        let Some(ending) = ending else { return Some(ticket) };
        self.fail_transfer(ticket, ending.outcome());
        None
    }

    pub(super) fn fail_transfer(&mut self, ticket: Ticket, outcome: Outcome) {
        let Transfer { heading, operation, .. } = self.transfers.remove(ticket);
        self.notices.finish(operation, Report { outcome, ..heading.report(0) });
    }

    /// Starts moving a matched offer's bytes, by whichever route the fabric prefers.
    pub(super) fn fetch(&mut self, endpoint: &mut impl Endpoint, ticket: Ticket) {
        // The link may have closed since this was put off.
        let Some(&Transfer { route: Route::Undecided(exposure), heading: Heading { link, .. }, .. }) =
            self.transfers.get(ticket)
        else {
            return;
        };
        let key = exposure.and_then(|exposure| self.current_key(link, exposure));
        let transfer = &mut self.transfers[ticket];
        let wanted = transfer.wanted();
        let (Some(key), Some(span), Some(memory)) = (key, transfer.buffer.span(), endpoint.memory(link))
        else {
            return self.ask_for_stream(ticket, false);
        };
        if !memory.prefers_read(link, key, wanted) {
            return self.ask_for_stream(ticket, true);
        }
        transfer.route = Route::Reading;
        // SAFETY: the buffer is lent until the transfer ends, which takes the read's end or a detach.
        unsafe {
            memory.start(
                link,
                Access { key, offset: 0, local: span.part(0, wanted), action: Action::Read },
                Token(ticket),
            )
        };
    }

    fn ask_for_stream(&mut self, reply: Ticket, chosen: bool) {
        let transfer = &mut self.transfers[reply];
        transfer.route = Route::Streaming { chosen };
        let (Heading { link, ticket, .. }, length) = (transfer.heading, transfer.wanted());
        self.reply(link, Frame::Clear { ticket, reply, length });
    }

    pub(super) fn read_finished(&mut self, ticket: Ticket, succeeded: bool) {
        if succeeded { self.end_transfer(ticket) } else { self.ask_for_stream(ticket, true) }
    }

    pub(super) fn data_arrived(
        &mut self,
        link: LinkId,
        ticket: Ticket,
        payload: Incoming<'_>,
    ) -> Result<(), Violation> {
        let wanted = self.stream(link, ticket).ok_or("data that was not asked for")?.wanted();
        self.store(ticket, wanted, payload).map(drop)
    }

    fn stream(&self, link: LinkId, ticket: Ticket) -> Option<&Transfer> {
        let asked = |transfer: &&Transfer| {
            transfer.heading.link == link && matches!(transfer.route, Route::Streaming { .. })
        };
        self.transfers.get(ticket).filter(asked)
    }

    /// Where the payload of `frame` will go, if it continues a matched message and fits in one piece.
    pub(super) fn room_for_rest(&self, link: LinkId, frame: Frame, len: usize) -> Option<Span> {
        let transfer = match (frame, self.flows.get(link).filter(|flow| flow.state == State::Open)?.remainder)
        {
            (Frame::More, Some(Remainder::Transfer(ticket))) => &self.transfers[ticket],
            (Frame::Data { ticket }, _) => self.stream(link, ticket)?,
            _ => return None,
        };
        let whole = transfer.buffer.span().filter(|_| transfer.received + len <= transfer.wanted())?;
        Some(whole.part(transfer.received, len))
    }

    /// Stores the next bytes of a transfer that gets `total` in all, and says whether they were the last.
    fn store(&mut self, ticket: Ticket, total: usize, payload: Incoming<'_>) -> Result<bool, Violation> {
        let transfer = &mut self.transfers[ticket];
        if payload.len() > total - transfer.received {
            return Err("more bytes than its message has");
        }
        // SAFETY: the caller of `receive` lent the buffer until the operation is done.
        unsafe { payload.copy_into(&transfer.buffer, transfer.received) };
        transfer.received += payload.len();
        let whole = transfer.received == total;
        if whole {
            self.end_transfer(ticket);
        }
        Ok(whole)
    }

    fn end_transfer(&mut self, ticket: Ticket) {
        let transfer = self.transfers.remove(ticket);
        let (mut heading, by_read) = (transfer.heading, transfer.route == Route::Reading);
        self.flow(heading.link).counters.direct_reads += u64::from(by_read);
        if matches!(transfer.route, Route::Streaming { .. }) {
            // A streaming sender finishes with its last frame.
            heading.ticket = NO_TICKET;
        }
        self.complete(heading, transfer.buffer.len(), transfer.operation);
        if by_read || transfer.route == (Route::Streaming { chosen: true }) {
            self.chores.push(Chore::Transferred(heading.link, transfer.wanted()));
        }
    }

    /// Gives a message back to its sender, unless something has matched it.
    pub(super) fn retract(&mut self, link: LinkId, envelope: Envelope, ticket: Ticket) {
        let wanted = |arrival: &Arrival| (arrival.heading.link, arrival.heading.ticket) == (link, ticket);
        if let Some(id) = self.unexpected.search(envelope, wanted) {
            self.give_back(id, |ticket| Frame::Retracted { ticket });
        }
    }

    /// Tells the senders that wait for a receive here that none will come.
    pub fn decline_unexpected(&mut self) {
        for id in self.unexpected.select(|arrival| arrival.heading.ticket != NO_TICKET) {
            self.give_back(id, |ticket| Frame::Declined { ticket });
        }
    }

    fn give_back(&mut self, id: u32, answer: fn(Ticket) -> Frame) {
        let link = self.unexpected.get_mut(id).1.heading.link;
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        if flow.remainder == Some(Remainder::Arrival(id)) {
            return;
        }
        let (_, Arrival { heading, body }) = self.unexpected.remove(id);
        if !matches!(body, Body::WithSender(_)) {
            flow.window.unhold(heading.length);
            flow.consume(link, heading.length, 1, &mut self.chores);
        }
        flow.reply(link, answer(heading.ticket), &mut self.chores);
    }
}
