//! What the adapter reports: frames that have arrived, and requests that are done.

use std::mem::MaybeUninit;

use weft_fabric::{Header, Incoming, LinkId, LinkTable, Sink, Span};

use super::VerbsEndpoint;
use crate::verbs::ibv::{check_completion, sys};
use crate::verbs::link::VerbsLink;
use crate::verbs::sender::link_of;

/// A poll takes at most so many completions from one queue.
pub(super) const POLL_BATCH: usize = 16;

/// Who a frame is from: the link that it names, and the rail and queue pair that it really came by.
#[derive(Clone, Copy)]
struct Origin {
    link: LinkId,
    rail: usize,
    pair: u32,
}

impl Origin {
    #[inline]
    fn is(&self, link: &VerbsLink) -> bool {
        (link.paths[0].rail, link.paths[0].inbound.number) == (self.rail, self.pair)
    }
}

/// A frame from a peer that attached its end of a link before we did ours.
pub(super) struct Early {
    origin: Origin,
    bytes: Vec<u8>,
}

/// # Safety
/// `frame` is readable, and at least as long as a header.
#[inline]
unsafe fn deliver(link: LinkId, frame: Span, sink: &mut dyn Sink) {
    // SAFETY: the caller's promise.
    let (header, payload) = unsafe {
        let payload = frame.part(size_of::<Header>(), frame.len - size_of::<Header>());
        (frame.pointer().cast::<Header>().read_unaligned(), Incoming::new(payload))
    };
    // A completion cannot be put back, so the hint to stop is of no use.
    let _ = sink.frame(link, header, payload);
}

/// Drops the early frames that were for an earlier link than the one that now takes their id.
pub(super) fn forget_stale(early: &mut Vec<Early>, id: LinkId, link: &VerbsLink) {
    early.retain(|Early { origin, .. }| origin.link != id || origin.is(link));
}

/// Delivers the early frames whose links have come. One may arrive while the link that it replaces is attached.
#[cold]
fn deliver_early(early: &mut Vec<Early>, links: &LinkTable<VerbsLink>, sink: &mut dyn Sink) -> usize {
    let wanted = early
        .extract_if(.., |Early { origin, .. }| links.get(origin.link).is_some_and(|link| origin.is(link)));
    // SAFETY: only frames with a header are kept.
    wanted
        .map(|Early { origin, bytes }| unsafe {
            deliver(origin.link, Span::new(bytes.as_ptr(), bytes.len()), sink)
        })
        .count()
}

impl VerbsEndpoint {
    /// Delivers a batch of the frames that have arrived on a rail, and says how many there were.
    #[inline]
    pub(super) fn take_arrivals(&mut self, index: usize, sink: &mut dyn Sink) -> usize {
        let early = if self.early.is_empty() { 0 } else { deliver_early(&mut self.early, &self.links, sink) };
        let mut room = [const { MaybeUninit::uninit() }; POLL_BATCH];
        let completions = self.rails[index].station.arrivals.poll(&mut room);
        for completion in completions {
            let (slot, len) = (completion.wr_id as usize, completion.byte_len as usize);
            if let Err(cause) = check_completion(completion) {
                let origin = |link| Origin { link, rail: index, pair: completion.qp_num };
                let victim = self.links.iter().find(|&(id, link)| origin(id).is(link));
                self.faults.extend(victim.map(|(id, link)| (id, link.blame(0, cause))));
            } else if completion.wc_flags & sys::IBV_WC_WITH_IMM != 0 && len >= size_of::<Header>() {
                // SAFETY: the flag says which part of the union is in use.
                let link = LinkId(u32::from_be(unsafe { completion.__bindgen_anon_1.imm_data }));
                let origin = Origin { link, rail: index, pair: completion.qp_num };
                let frame = self.rails[index].station.inbox.slot(slot).span().part(0, len);
                if self.links.get(link).is_some_and(|link| origin.is(link)) {
                    // SAFETY: the adapter has finished with the slot.
                    unsafe { deliver(link, frame, sink) };
                } else {
                    // SAFETY: as above.
                    let bytes = unsafe { std::slice::from_raw_parts(frame.pointer(), len) }.into();
                    self.early.push(Early { origin, bytes });
                }
            }
            self.rails[index].recycle(slot);
        }
        early + completions.len()
    }

    /// Takes a batch of completions from each of a rail's send queues, or from the one whose `turn` it is.
    /// Says whether there were any.
    pub(super) fn take_departures(&mut self, index: usize, turn: Option<usize>, sink: &mut dyn Sink) -> bool {
        let (rail, mut moved) = (&mut self.rails[index], false);
        let mut room = [const { MaybeUninit::uninit() }; POLL_BATCH];
        let due = turn.map(|turn| turn % rail.departures.len());
        for queue in due.map_or(&rail.departures[..], |due| &rail.departures[due..=due]) {
            for completion in queue.poll(&mut room) {
                moved = true;
                let id = link_of(completion.wr_id);
                let Some(link) = self.links.get_mut(id) else { continue };
                let by = link
                    .paths
                    .iter()
                    .position(|path| (path.rail, path.outbound.pair.number) == (index, completion.qp_num));
                let Some(path) = by else { continue };
                if let Err(cause) = check_completion(completion) {
                    self.faults.push((id, link.blame(path, cause)));
                    continue;
                }
                let sender = &mut link.paths[path].outbound;
                sender.complete(completion.wr_id);
                rail.awaited -= 1;
                while let Some(loan) = sender.ended_loan() {
                    let slot = loan.slot.map(|slot| slot.span());
                    if let Some(token) = loan.piece.and_then(|piece| link.accesses.finish(piece, slot)) {
                        sink.access_ended(id, token, true);
                    }
                    loan.slot.into_iter().for_each(|slot| rail.outbox.give_back(slot));
                }
            }
        }
        moved
    }
}
