//! Makes one unbroken stream of frames out of a succession of links that can break.
//!
//! Frames are numbered by counting them. Each is kept until the peer reports a count beyond it. A new link
//! opens with such a report from each side, and whatever is still kept is then sent again.

mod log;

use std::ops::ControlFlow;
use std::{io, mem};

use weft_fabric::heap::{self, Heap};
use weft_fabric::{
    Endpoint, Header, Incoming, Link, LinkId, LinkTable, Outgoing, RemoteMemory, Sink, Span, Token,
    WHOLE_PAYLOAD,
};

use self::log::{LONGEST_PAYLOAD, Log, weight};
use crate::wire::{ACKNOWLEDGEMENT, EAGER, Frame};

/// A receiver reports after this much, which is also the most that an idle link keeps.
const REPORT_AFTER: usize = 128 << 10;
/// A sender stops with this much unacknowledged: 160 µs of a 100 Gbit/s link.
const LOG_LIMIT: usize = 2 << 20;

/// An endpoint whose links survive being detached and attached again, until [`Self::forget`].
///
/// Links with no [`weft_fabric::Terms::replay_unit`] pass straight through.
pub struct Replay {
    inner: Box<dyn Endpoint>,
    shortest_placed: usize,
    ledgers: Ledgers,
    /// A frame has been sent since the last poll.
    mid_burst: bool,
}

struct Ledgers {
    by_link: LinkTable<Ledger>,
    /// Links that have something to send or are resuming.
    active: heap::Vec<LinkId>,
}

#[derive(Default)]
struct Ledger {
    log: Log,
    unit: usize,
    attached: bool,
    /// The peer has not yet said where to resume.
    resuming: bool,
    received: u64,
    unreported: usize,
    report_due: bool,
    /// Our next report asks for one in return.
    asking: bool,
    active: bool,
}

impl Ledger {
    /// Sends our count if it is due. Says whether it went.
    fn report(&mut self, link: LinkId, inner: &mut dyn Endpoint) -> bool {
        let report = Header([ACKNOWLEDGEMENT.into(), self.received, self.asking.into()]);
        let sent = self.report_due && inner.send(link, report, [][..].into()).is_some();
        if sent {
            (self.report_due, self.asking, self.unreported) = (false, false, 0);
        }
        sent
    }

    /// Sends what is due. Says whether anything went.
    fn transmit(&mut self, link: LinkId, inner: &mut dyn Endpoint) -> bool {
        let reported = self.report(link, inner);
        let send = |header, payload: &[u8]| inner.send(link, header, payload.into()).is_some();
        reported | (!self.resuming && self.log.transmit(send))
    }

    fn has_work(&self) -> bool {
        self.attached && (self.report_due || self.resuming || self.log.has_unsent())
    }

    fn enlist(&mut self, link: LinkId, active: &mut heap::Vec<LinkId>) {
        if !self.active && self.has_work() {
            self.active = true;
            active.push(link);
        }
    }
}

impl Replay {
    /// Wraps a fabric's endpoint.
    pub fn new(inner: Box<dyn Endpoint>) -> Self {
        Self {
            shortest_placed: inner.shortest_placed(),
            inner,
            ledgers: Ledgers { by_link: LinkTable::default(), active: heap::Vec::new_in(Heap) },
            mid_burst: false,
        }
    }

    /// Drops what is kept for a detached link that will not come back.
    pub fn forget(&mut self, link: LinkId) {
        self.ledgers.by_link.remove(link);
    }

    /// The links with frames that are not known to have arrived.
    pub fn unacknowledged(&self) -> impl Iterator<Item = LinkId> {
        self.ledgers.by_link.iter().filter(|(_, ledger)| ledger.log.bytes > 0).map(|(link, _)| link)
    }

    /// Asks the peer behind `link` to acknowledge what it has.
    pub fn ask(&mut self, link: LinkId) {
        if let Some(ledger) = self.ledgers.by_link.get_mut(link).filter(|ledger| ledger.log.bytes > 0) {
            (ledger.report_due, ledger.asking) = (true, true);
            ledger.enlist(link, &mut self.ledgers.active);
        }
    }

    fn transmit(&mut self) -> bool {
        let (Ledgers { by_link, active }, mut moved) = (&mut self.ledgers, false);
        active.retain(|&link| {
            by_link.get_mut(link).is_some_and(|ledger| {
                moved |= ledger.attached && ledger.transmit(link, &mut *self.inner);
                ledger.active = ledger.has_work();
                ledger.active
            })
        });
        moved
    }
}

impl Endpoint for Replay {
    fn attach(&mut self, link: LinkId, made: Link) {
        if let Some(unit) = made.terms.replay_unit {
            let ledger = self.ledgers.by_link.get_or_insert_with(link, Ledger::default);
            // Records were cut to the first link's unit, which later links of the same fabric share.
            ledger.unit = unit.min(LONGEST_PAYLOAD);
            (ledger.attached, ledger.report_due, ledger.resuming) = (true, true, ledger.log.bytes > 0);
            ledger.log.rewind();
            ledger.enlist(link, &mut self.ledgers.active);
        }
        self.inner.attach(link, made);
    }

    fn detach(&mut self, link: LinkId, sink: &mut dyn Sink) {
        self.inner.detach(link, &mut Counting { ledgers: &mut self.ledgers, sink });
        self.ledgers.by_link.get_mut(link).into_iter().for_each(|ledger| ledger.attached = false);
    }

    fn send(&mut self, link: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        let Some(ledger) = self.ledgers.by_link.get_mut(link) else {
            return self.inner.send(link, header, payload);
        };
        if !ledger.attached || ledger.resuming || ledger.log.has_unsent() || ledger.log.bytes >= LOG_LIMIT {
            return None;
        }
        // A message has a destination only once it is matched, so its heading goes in a frame of its own.
        let placed = header.0[0] as u8 == EAGER && payload.len() >= self.shortest_placed;
        let len = payload.len().min(if placed { WHOLE_PAYLOAD } else { ledger.unit });
        ledger.report(link, &mut *self.inner);
        // The copy is made while the peer is already receiving, unless it would be packed twice.
        let sent = payload.span().is_some() && self.inner.send(link, header, payload.prefix(len)).is_some();
        // The first message of a burst is never held back, so it need not wait for the copy either.
        if !mem::replace(&mut self.mid_burst, true) && Frame::whole_message(header, len).is_some() {
            self.inner.flush();
        }
        ledger.log.append(header, payload, len, sent);
        if !sent {
            ledger.transmit(link, &mut *self.inner);
        }
        ledger.enlist(link, &mut self.ledgers.active);
        Some(len)
    }

    fn flush(&mut self) {
        self.inner.flush();
    }

    fn is_settled(&mut self, link: LinkId) -> bool {
        self.ledgers
            .by_link
            .get(link)
            .map_or_else(|| self.inner.is_settled(link), |ledger| ledger.log.bytes == 0)
    }

    fn has_output(&self) -> bool {
        !self.ledgers.active.is_empty() || self.inner.has_output()
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.mid_burst = false;
        // A report that falls due below waits for the next call, and so usually rides with a reply.
        let sent = !self.ledgers.active.is_empty() && self.transmit();
        sent | self.inner.poll(&mut Counting { ledgers: &mut self.ledgers, sink })
    }

    fn arm(&mut self) {
        self.inner.arm();
    }

    fn memory(&mut self, link: LinkId) -> Option<&mut dyn RemoteMemory> {
        let attached = self.ledgers.by_link.get(link).is_none_or(|ledger| ledger.attached);
        self.inner.memory(link).filter(|_| attached)
    }
}

/// Counts frames on their way up, and takes acknowledgements out.
struct Counting<'a> {
    ledgers: &'a mut Ledgers,
    sink: &'a mut dyn Sink,
}

impl Sink for Counting<'_> {
    fn frame(&mut self, link: LinkId, header: Header, payload: Incoming<'_>) -> ControlFlow<()> {
        let Some(ledger) = self.ledgers.by_link.get_mut(link) else {
            return self.sink.frame(link, header, payload);
        };
        let Header([kind, count, asking]) = header;
        let mut flow = ControlFlow::Continue(());
        if kind as u8 != ACKNOWLEDGEMENT {
            ledger.received += 1;
            ledger.unreported += weight(payload.len());
            ledger.report_due |= ledger.unreported >= REPORT_AFTER;
            flow = self.sink.frame(link, header, payload);
        } else if ledger.log.acknowledge(count) {
            ledger.resuming = false;
            ledger.report_due |= asking != 0;
        } else {
            self.sink.broken(link, io::ErrorKind::InvalidData.into());
        }
        ledger.enlist(link, &mut self.ledgers.active);
        flow
    }

    fn destination(&mut self, link: LinkId, header: Header, len: usize) -> Option<Span> {
        self.sink.destination(link, header, len)
    }

    fn access_ended(&mut self, link: LinkId, token: Token, succeeded: bool) {
        self.sink.access_ended(link, token, succeeded);
    }

    fn broken(&mut self, link: LinkId, cause: io::Error) {
        self.sink.broken(link, cause);
    }
}
