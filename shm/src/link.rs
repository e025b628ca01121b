//! One peer: a ring each way, and direct access to its memory.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use weft_fabric::{Bell, Header, Incoming, LinkId, RemoteKey, Sink, Span, WHOLE_PAYLOAD};

use crate::cache::{CAN_BYPASS_CACHE, prepare_to_read, prepare_to_write};
use crate::chooser::Chooser;
use crate::direct::Direct;
use crate::doorbell::Doorbell;
use crate::peer_memory::PeerMemory;
use crate::pool::Share;
use crate::reader::{self, Exposures, LONGEST_READ, Reader, Step};
use crate::ring::{Body, Consumer, Entry, Producer};
use crate::segment::Segment;
use crate::shared::Inbox;

/// In slots. Between distant cores these take a stream from 62 to 39 ns a message; longer reaches do worse.
const WRITE_AHEAD: u64 = 2;
const READ_AHEAD: u64 = 8;
/// An entry's note is its payload's length, and this bit if that was written past the cache.
pub const BYPASSED: u32 = 1 << 31;
/// Below this, the trip through memory costs more than any cache-to-cache copy measured.
pub const SHORTEST_BYPASS: usize = 8 << 10;
/// One in so many long payloads is timed, which keeps the clock's cost under 2%.
const TIMING_INTERVAL: u32 = 8;
/// Bypassing slows the sender too, so it has to be this much quicker to read.
const BYPASS_HANDICAP: f32 = 1.5;
/// A sleeping sender is woken to help with a read that takes longer than waking it does.
const WORTH_WAKING: usize = 1 << 20;
/// A transfer is timed against others of the same power of two, up to 32 MiB.
const SIZE_CLASSES: usize = 26;
/// Overlapping transfers are timed together, but no more than this many.
const LONGEST_BURST: u32 = 64;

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
    /// The last send found no room.
    pub refused: bool,
    pub heat: Heat,
    pub share: Share,
    bell: Bell,
    long_payloads: u32,
    bypass: Chooser,
    pub memory: PeerMemory,
    pub reader: Reader,
    pub exposures: Exposures,
    pub direct: Direct,
    /// For each size, `true` if frames beat reading.
    routes: [Chooser; SIZE_CLASSES],
    burst: Option<Burst>,
    unfinished_transfers: u32,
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

/// Transfers that overlap in time, all by one route.
struct Burst {
    start: Instant,
    class: usize,
    by_frames: bool,
    transfers: u32,
    bytes: usize,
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
            refused: false,
            heat: Heat::Hot,
            share: Share::default(),
            bell,
            long_payloads: 0,
            bypass: Chooser::default(),
            memory,
            reader: Reader::default(),
            exposures: Exposures::default(),
            direct: Direct::default(),
            routes: [Chooser::default(); SIZE_CLASSES],
            burst: None,
            unfinished_transfers: 0,
        }
    }

    /// Sends a frame. `fill` puts its payload, or its place in the pool, in the slot. The ring has room.
    #[inline(always)]
    pub fn push(&mut self, header: Header, note: u32, fill: impl FnOnce(&Body)) {
        self.producer.push(&self.outbox.ring, note, header.0, fill);
        prepare_to_write(self.outbox.ring.address(self.producer.position() + WRITE_AHEAD));
        self.refused = false;
        if self.home.announce(&self.outbox.requests.0.quiet, self.bit) {
            self.bell.ring();
        }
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
            return self.deliver_pooled(id, sink, (note, Header(header), body[0].load(Relaxed)));
        }
        // SAFETY: the payload lies within the slot, which is ours until it is popped.
        let flow =
            sink.frame(id, Header(header), unsafe { Incoming::new(Span::new(body.as_ptr().cast(), len)) });
        self.pop(false);
        Some(flow)
    }

    #[inline(never)]
    fn deliver_pooled(
        &mut self,
        id: LinkId,
        sink: &mut dyn Sink,
        (note, header, offset): (u32, Header, u64),
    ) -> Option<ControlFlow<()>> {
        let len = (note & !BYPASSED) as usize;
        let Some(payload) = self.home.span(offset as usize, len) else { return self.corrupt(id, sink) };
        let timer = (len >= SHORTEST_BYPASS).then(|| self.timer()).flatten();
        // SAFETY: the payload lies within the pool, which outlives the call.
        let flow = sink.frame(id, header, unsafe { Incoming::new(payload) });
        if let Some(start) = timer {
            self.advise(note & BYPASSED != 0, start, len);
        }
        self.pop(true);
        Some(flow)
    }

    #[inline(always)]
    fn pop(&mut self, pooled: bool) {
        if self.consumer.pop(&self.inbox.ring, pooled) && self.home.rouse_if(&self.inbox.requests.0.starved) {
            self.bell.ring();
        }
    }

    #[cold]
    fn corrupt(&mut self, id: LinkId, sink: &mut dyn Sink) -> Option<ControlFlow<()>> {
        self.consumer.pop(&self.inbox.ring, true);
        sink.broken(id, std::io::ErrorKind::InvalidData.into());
        Some(ControlFlow::Break(()))
    }

    fn timer(&mut self) -> Option<Instant> {
        self.long_payloads = self.long_payloads.wrapping_add(1);
        (CAN_BYPASS_CACHE && self.long_payloads.is_multiple_of(TIMING_INTERVAL)).then(Instant::now)
    }

    /// Tells the producer which way of filling the pool we read faster.
    fn advise(&mut self, bypassed: bool, start: Instant, len: usize) {
        let handicap = if bypassed { BYPASS_HANDICAP } else { 1.0 };
        self.bypass.record(bypassed, start.elapsed().as_secs_f32() * handicap / len as f32);
        self.inbox.requests.0.bypass_cache.set(self.bypass.choice());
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
        self.unfinished_transfers += 1;
        if len > LONGEST_READ || !self.memory.reaches(reader::location(from)) {
            return false;
        }
        let class = (len.max(1).ilog2() as usize).min(SIZE_CLASSES - 1);
        let by_frames = self.routes[class].choice() && !self.memory.is_same_process();
        !self
            .burst
            .get_or_insert_with(|| Burst { start: Instant::now(), class, by_frames, transfers: 0, bytes: 0 })
            .by_frames
    }

    pub fn transferred(&mut self, len: usize) {
        self.unfinished_transfers = self.unfinished_transfers.saturating_sub(1);
        let Some(burst) = &mut self.burst else { return };
        (burst.transfers, burst.bytes) = (burst.transfers + 1, burst.bytes + len);
        if self.unfinished_transfers == 0 || burst.transfers == LONGEST_BURST {
            self.routes[burst.class]
                .record(burst.by_frames, burst.start.elapsed().as_secs_f32() / burst.bytes as f32);
            self.burst = None;
        }
    }
}
