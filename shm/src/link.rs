//! One peer: a ring each way, and direct access to its memory.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use weft_fabric::cache::{AHEAD, prepare_to_read, prepare_to_write, prepare_to_write_all};
use weft_fabric::{Bell, Header, Incoming, LinkId, Outgoing, RemoteKey, Sink, Span, WHOLE_PAYLOAD};

use crate::copy::{self, Way};
use crate::cutter::Cutter;
use crate::direct::Direct;
use crate::doorbell::Doorbell;
use crate::medium::{FRAGMENT, Filling, Medium, TRAFFICS, Traffic};
use crate::peer_memory::PeerMemory;
use crate::pool::Share;
use crate::processor::reads_leave_lines_shared;
use crate::reader::{self, Exposures, LONGEST_READ, Reader, Step};
use crate::ring::{Body, Consumer, Entry, Producer};
use crate::route::{Route, Router};
use crate::run::{READ_AHEAD, Run};
use crate::segment::Segment;
use crate::shared::Inbox;
use crate::trays::{Load, Trays};

/// In slots. Between distant cores this halves the time of a stream.
const WRITE_AHEAD: u64 = 20;
/// Outside these lengths, copying backwards gains nothing.
const SHORTEST_BACKWARDS: usize = 512;
const LONGEST_BACKWARDS: usize = 8 << 10;
/// A sleeping sender is woken to help with a read that takes longer than waking it does.
const WORTH_WAKING: usize = 1 << 20;

#[repr(C)]
pub struct ShmLink {
    pub consumer: Consumer,
    pub inbox: Segment<Inbox>,
    pub producer: Producer,
    pub outbox: Segment<Inbox>,
    /// The peer's doorbell and pool.
    pub home: Segment<Doorbell>,
    /// This link's bit in the peer's doorbell.
    bit: u64,
    /// The producer's position once it has pushed twice with nothing heard from the peer.
    second_push: u64,
    pub cutter: Cutter,
    /// The last send found no room.
    pub refused: bool,
    pub heat: Heat,
    pub share: Share,
    bell: Bell,
    pub trays: Trays,
    media: [Medium; TRAFFICS],
    pub memory: PeerMemory,
    pub reader: Reader,
    pub exposures: Exposures,
    pub direct: Direct,
    pub router: Router,
}

/// How closely a ring is watched. Each step down takes one review with no traffic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heat {
    Hot,
    Warm,
    /// The producer has been asked to ring, but may not have seen that yet.
    Cooling,
    Quiet,
}

impl ShmLink {
    pub fn new(
        inbox: Segment<Inbox>,
        outbox: Segment<Inbox>,
        home: Segment<Doorbell>,
        bell: Bell,
        bit: u64,
        memory: PeerMemory,
    ) -> Self {
        Self {
            consumer: Consumer::default(),
            inbox,
            producer: Producer::default(),
            outbox,
            home,
            bit,
            second_push: 0,
            cutter: Cutter::default(),
            refused: false,
            heat: Heat::Hot,
            share: Share::default(),
            bell,
            trays: Trays::default(),
            media: Default::default(),
            memory,
            reader: Reader::default(),
            exposures: Exposures::default(),
            direct: Direct::default(),
            router: Router::default(),
        }
    }

    /// Sends a frame. `fill` puts its payload, or its place in the pool, in the slot. The ring has room.
    #[inline(always)]
    pub fn push(&mut self, header: Header, note: u32, fill: impl FnOnce(&Body)) {
        self.producer.push(&self.outbox.ring, note, header.0, fill);
        let (ring, position) = (&self.outbox.ring, self.producer.position());
        // The nearer takes back a slot that the consumer has read ahead.
        prepare_to_write(ring.address(position + 2));
        prepare_to_write(ring.address(position + WRITE_AHEAD));
        if position == self.second_push {
            self.begin_burst();
        }
        self.refused = false;
        if self.home.announce(&self.outbox.requests.0.quiet, self.bit) {
            self.bell.ring();
        }
    }

    /// Sends a frame with the start of `payload` in `room`, which the peer will find by `place`.
    ///
    /// # Safety
    /// `room` is ours to write.
    #[inline(always)]
    pub unsafe fn push_placed(
        &mut self,
        header: Header,
        payload: Outgoing<'_>,
        room: Span,
        place: u64,
    ) -> Way {
        let traffic = Traffic::of(Load::at(place, room.len).is_some(), self.cutter.is_streaming());
        let (medium, wishes) =
            (&mut self.media[traffic as usize], &self.outbox.requests.0.ways[traffic as usize]);
        // SAFETY: the caller's promise.
        let filling = unsafe { medium.fill(payload, room, wishes, traffic == Traffic::Streamed) };
        self.push(header, room.len as u32, |body| {
            body[0].store(place, Relaxed);
            body[1].store(filling.0, Relaxed);
        });
        self.cutter.sent(room.len, payload.len());
        filling.way()
    }

    /// At the end of our last burst the consumer read far ahead. Taking those slots back one by one is slow.
    #[cold]
    fn begin_burst(&self) {
        let position = self.producer.position();
        (0..WRITE_AHEAD).for_each(|ahead| prepare_to_write(self.outbox.ring.address(position + ahead)));
    }

    fn wake_peer(&self) {
        if self.home.rouse() {
            self.bell.ring();
        }
    }

    #[inline(always)]
    pub fn has_frame(&self) -> bool {
        let (mark, awaited) = self.consumer.awaited(&self.inbox.ring);
        mark.load(Relaxed) as u32 == awaited
    }

    /// Frames are coming in a burst, so later ones are probably there already.
    #[inline(always)]
    pub fn read_ahead(&self) {
        prepare_to_read(self.inbox.ring.address(self.consumer.position() + READ_AHEAD));
    }

    /// Delivers the next frame, if there is one.
    #[inline(always)]
    pub fn deliver(&mut self, id: LinkId, sink: &mut dyn Sink) -> Option<ControlFlow<()>> {
        let Entry { note, header, body } = self.consumer.peek(&self.inbox.ring)?;
        let len = note as usize;
        if len > WHOLE_PAYLOAD {
            return self.deliver_pooled(
                id,
                sink,
                (len, Header(header), [&body[0], &body[1]].map(|word| word.load(Relaxed))),
            );
        }
        let mut run = Run::new(&self.inbox, self.consumer, note, header);
        let flow = sink.frames(id, Header(header), run.payload(body), &mut run);
        self.pop(run.next, false);
        Some(flow)
    }

    #[inline(never)]
    fn deliver_pooled(
        &mut self,
        id: LinkId,
        sink: &mut dyn Sink,
        (len, header, [place, filling]): (usize, Header, [u64; 2]),
    ) -> Option<ControlFlow<()>> {
        let load = Load::at(place, len);
        let payload = match load {
            Some(load) => load.span([&self.outbox, &self.inbox]),
            None => self.home.span(place as usize, len),
        };
        let Some(payload) = payload else { return self.corrupt(id, sink) };
        let filling = Filling(filling);
        let cached = filling.way() != Way::PastCache;
        // Our answer will go in the same trays.
        let taking = load.is_some() && cached && reads_leave_lines_shared();
        if taking {
            prepare_to_write_all(payload.address, len.min(AHEAD));
        }
        // SAFETY: the payload lies within a mapping, which outlives the call.
        let mut payload = unsafe { Incoming::new(payload) };
        match len {
            ..SHORTEST_BACKWARDS => {}
            SHORTEST_BACKWARDS..=LONGEST_BACKWARDS if cached => {
                payload = payload.copied_by(if taking { copy::taking } else { copy::backwards })
            }
            FRAGMENT if self.router.current() == Some(Route::PoolToMemory) => {
                payload = payload.copied_by(copy::past_cache)
            }
            _ if taking => payload = payload.copied_by(copy::taking),
            _ if filling.way() == Way::String && !reads_leave_lines_shared() => {
                payload = payload.copied_by(copy::string)
            }
            _ => payload = payload.copied_by(copy::forwards),
        }
        if load.is_none() {
            // The stores of a reply would queue behind that of our position.
            prepare_to_write(self.inbox.ring.position_address());
            prepare_to_read(self.inbox.ring.address(self.consumer.position() + 1));
        }
        let kind = Traffic::of(load.is_some(), filling.is_streamed()) as usize;
        let wishes = &self.inbox.requests.0.ways[kind];
        let flow = self.media[kind].drain(filling, len, wishes, || sink.frame(id, header, payload));
        self.trays.received(load);
        self.pop(self.consumer.advanced(), load.is_none());
        Some(flow)
    }

    #[inline(always)]
    fn pop(&mut self, until: Consumer, pooled: bool) {
        self.second_push = self.producer.position() + 2;
        self.cutter.heard();
        if self.consumer.catch_up(&self.inbox.ring, until, pooled)
            && self.home.rouse_if(&self.inbox.requests.0.starved)
        {
            self.bell.ring();
        }
    }

    #[cold]
    fn corrupt(&mut self, id: LinkId, sink: &mut dyn Sink) -> Option<ControlFlow<()>> {
        self.pop(self.consumer.advanced(), true);
        sink.broken(id, std::io::ErrorKind::InvalidData.into());
        Some(ControlFlow::Break(()))
    }

    /// Does one piece of each kind of transfer. Says whether anything moved.
    pub fn advance_transfers(&mut self, id: LinkId, sink: &mut dyn Sink) -> bool {
        let direct = !self.direct.is_idle();
        if direct {
            let ended = |token, succeeded| sink.access_ended(id, token, succeeded);
            // SAFETY: whoever starts an access lends its memory until it ends or the link is detached.
            unsafe { self.direct.advance(&mut self.memory, ended) };
        }
        self.advance_reads(id, sink) | direct
    }

    /// Does one piece of our read and one of the peer's. Says whether anything moved.
    fn advance_reads(&mut self, id: LinkId, sink: &mut dyn Sink) -> bool {
        if !self.reader.is_idle() {
            self.begin_read();
            // SAFETY: whoever starts a read lends its destination until it ends or the link is detached.
            match unsafe { self.reader.step(&self.inbox.job, &mut self.memory) } {
                Step::Waiting => {}
                // Ours first: when both sides are reading, each then keeps to the lines that it will use.
                Step::Copied => return true,
                Step::Ended(token, succeeded) => {
                    sink.access_ended(id, token, succeeded);
                    self.begin_read();
                    return true;
                }
            }
        }
        let helped = self.exposures.help(&self.outbox.job, &mut self.memory);
        if helped {
            self.wake_peer();
        }
        helped
    }

    pub fn begin_read(&mut self) {
        if self.reader.begin(&self.inbox.job).is_some_and(|len| len >= WORTH_WAKING) {
            self.wake_peer();
        }
    }

    pub fn has_transfers(&self) -> bool {
        !(self.reader.is_idle() && self.exposures.is_empty() && self.direct.is_idle())
    }

    pub fn prefers_read(&mut self, from: RemoteKey, len: usize) -> bool {
        self.router.begin();
        len <= LONGEST_READ
            && self.memory.reaches(reader::location(from))
            && (self.memory.is_same_process() || self.router.choose(len) == Route::Read)
    }
}
