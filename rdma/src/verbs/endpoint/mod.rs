//! The links of one lane: frames out, and the calls that drive everything else.
//!
//! A short frame costs one request with its bytes inline, no allocation, and a thirty-second of a completion.
//! Exposures and accesses may allocate, as libibverbs itself does to register memory.

mod closing;
mod completions;
mod remote;

use std::io;
use std::sync::Arc;

use weft_fabric::{Alarm, Endpoint, Header, Link, LinkId, LinkTable, Outgoing, RemoteMemory, Sink, Token};

use self::completions::{Early, forget_stale};
use super::ibv::sys;
use super::link::VerbsLink;
use super::rail::Rail;
use super::sender::{Batch, Loan};

/// Polls between reads of asynchronous events, which take a system call: about a millisecond.
const REVIEW_INTERVAL: u32 = 1 << 15;
/// Polls between looks at a send queue that owes no completion.
const IDLE_QUEUE_INTERVAL: u32 = 16;

pub(super) struct VerbsEndpoint {
    links: LinkTable<VerbsLink>,
    rails: Vec<Rail>,
    batch: Box<Batch>,
    /// Links with accesses that have pieces still to start.
    backlogged: Vec<LinkId>,
    /// Accesses that ended before they reached the adapter.
    ended: Vec<(LinkId, Token, bool)>,
    /// Links to close and report at the next poll.
    faults: Vec<(LinkId, io::Error)>,
    early: Vec<Early>,
    polls: u32,
    /// The next poll looks everywhere, since its caller is about to sleep.
    armed: bool,
    alarm: Arc<Alarm>,
}

impl VerbsEndpoint {
    pub fn new(alarm: Arc<Alarm>) -> Self {
        Self {
            links: LinkTable::default(),
            rails: Vec::new(),
            batch: Batch::new(),
            backlogged: Vec::new(),
            ended: Vec::new(),
            faults: Vec::new(),
            early: Vec::new(),
            polls: 0,
            armed: false,
            alarm,
        }
    }

    /// Does what nothing announces: reads asynchronous events, and unpins memory that has been freed.
    #[cold]
    fn review(&mut self) {
        for rail in &mut self.rails {
            rail.cache.sweep();
            if rail.station.port.read_events() {
                // The news may be for a lane whose thread is asleep.
                self.alarm.bell().ring();
            }
        }
    }
}

impl Endpoint for VerbsEndpoint {
    fn attach(&mut self, id: LinkId, made: Link) {
        let mut link: VerbsLink = *made.state.downcast().expect("a link of another fabric");
        for path in &mut link.paths {
            let known = self.rails.iter().position(|rail| Arc::ptr_eq(&rail.station, &path.station));
            path.rail = known.unwrap_or_else(|| {
                // Only a rail reads its device's events, and an unread one would keep the alarm ringing. Another
                // rail may be watching already, and sleeps are bounded, so a failure does no harm.
                let _ = self.alarm.watch(&*path.station.port.device);
                self.rails.push(Rail::new(path.station.clone()));
                self.rails.len() - 1
            });
            let departures = &mut self.rails[path.rail].departures;
            if !departures.iter().any(|queue| Arc::ptr_eq(queue, &path.seat.queue)) {
                departures.push(path.seat.queue.clone());
            }
        }
        self.rails[link.paths[0].rail].receives = true;
        forget_stale(&mut self.early, id, &link);
        self.links.insert(id, link);
    }

    fn detach(&mut self, id: LinkId, sink: &mut dyn Sink) {
        self.close(id, sink);
        self.ended.retain(|&(link, ..)| link != id);
    }

    #[inline]
    fn send(&mut self, id: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        if !self.batch.admits((id, 0)) {
            self.flush();
        }
        let link = self.links.get_mut(id)?;
        let path = &mut link.paths[0];
        let (sender, taken) = (&mut path.outbound, payload.len().min(link.longest_payload));
        if !sender.has_room_for_frame() {
            return None;
        }
        let len = size_of::<Header>() + taken;
        let mut request = sys::ibv_send_wr { opcode: sys::IBV_WR_SEND_WITH_IMM, ..Default::default() };
        request.__bindgen_anon_1.imm_data = link.peer_name;
        let mut loan = Loan::default();
        let place = if len <= sender.inline {
            request.send_flags = sys::IBV_SEND_INLINE;
            self.batch.cell()
        } else {
            *loan.slot.insert(self.rails[path.rail].outbox.take(sender.slots)?)
        };
        // SAFETY: the place is ours, and at least `len` bytes long.
        unsafe {
            place.span().pointer().cast::<Header>().write_unaligned(header);
            payload.copy_to_span(place.span().part(size_of::<Header>(), taken));
        }
        sender.stage(&mut self.batch, (id, 0), request, sys::ibv_sge { length: len as u32, ..place }, loan);
        Some(taken)
    }

    #[inline]
    fn flush(&mut self) {
        let Some((id, index)) = self.batch.target else { return };
        let link = self.links.get_mut(id).expect("closing a link flushes");
        let path = &mut link.paths[index];
        let awaited = path.outbound.awaited;
        let posted = path.outbound.post(&mut self.batch, id, path.station.port.beacon.scratch);
        self.rails[path.rail].awaited += path.outbound.awaited - awaited;
        if let Err(cause) = posted {
            // Later frames must not get past the ones that were lost.
            path.halt();
            self.faults.push((id, link.blame(index, cause)));
        }
    }

    fn has_output(&self) -> bool {
        self.batch.target.is_some() || !self.backlogged.is_empty()
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let mut moved = self.batch.target.is_some();
        if moved {
            self.flush();
        }
        self.polls = self.polls.wrapping_add(1);
        if self.polls.is_multiple_of(REVIEW_INTERVAL) {
            self.review();
        }
        let armed = std::mem::take(&mut self.armed);
        for index in 0..self.rails.len() {
            if self.rails[index].receives {
                moved |= self.take_arrivals(index, sink) > 0;
            }
            if self.rails[index].awaited > 0 || armed {
                moved |= self.take_departures(index, None, sink);
            // Queues that owe no completion are polled in turn, since an error can still turn up on one.
            } else if self.polls.is_multiple_of(IDLE_QUEUE_INTERVAL) {
                moved |= self.take_departures(index, Some((self.polls / IDLE_QUEUE_INTERVAL) as usize), sink);
            }
            let rail = &mut self.rails[index];
            if rail.outbox.is_starved() {
                moved |= rail.outbox.relieve(&rail.station.port.device);
            }
            if rail.troubles != rail.station.port.troubles() {
                self.inspect(index);
            }
        }
        if !(self.backlogged.is_empty() && self.ended.is_empty()) {
            moved |= self.advance_accesses(sink);
        }
        moved | (!self.faults.is_empty() && self.report_faults(sink))
    }

    fn arm(&mut self) {
        self.review();
        self.armed = true;
        for rail in &self.rails {
            rail.station.channel.clear();
            rail.departures
                .iter()
                .chain(rail.receives.then_some(&rail.station.arrivals))
                .for_each(|queue| queue.arm());
            if rail.outbox.is_starved() {
                self.alarm.bell().ring();
            }
        }
    }

    fn memory(&mut self, id: LinkId) -> Option<&mut dyn RemoteMemory> {
        self.links.get(id).is_some().then_some(self)
    }
}
