//! The links of one lane, polled at a cost that follows the active ones.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use weft_fabric::cache::prepare_to_write_all;
use weft_fabric::heap::{self, Heap};
use weft_fabric::{
    Abilities, Access, Endpoint, Header, Link, LinkId, LinkTable, Outgoing, RemoteKey, RemoteMemory, Rights,
    Sink, Span, Token, WHOLE_PAYLOAD,
};

use crate::copy::Way;
use crate::direct;
use crate::doorbell::Doorbell;
use crate::link::{Heat, ShmLink};
use crate::lookout::{self, Lookout};
use crate::pool::{Borrowers, Pool, Share, Shortage};
use crate::ring::Body;
use crate::run::BATCH;
use crate::segment::Segment;
use crate::trays;

/// So much of the pool is fetched ahead of its use. Beyond that, the processor's own prefetching takes over.
const PREPARED: usize = 1024;
/// Polls between reviews of which rings are busy: tens of microseconds, far longer than a write takes to land.
const REVIEW_INTERVAL: u32 = 4096;
/// So many rings stay polled however idle they are: that costs 2 ns, and a doorbell costs a cache miss.
const ALWAYS_HOT: usize = lookout::RINGS;
/// How long closing a link waits for a piece that a peer is writing, if there is no telling whether it lives.
const LAST_PIECE: Duration = Duration::from_millis(200);

/// The shared-memory links of one lane.
pub struct ShmEndpoint {
    links: LinkTable<ShmLink>,
    /// The rings that are polled directly.
    hot: heap::Vec<LinkId>,
    home: Segment<Doorbell>,
    until_review: u32,
    /// Links with reads or exposures.
    transferring: heap::Vec<LinkId>,
    pool: Pool,
    spare_trays: u32,
    /// The next quiet ring to look at unprompted.
    sweep: u32,
}

impl Borrowers for LinkTable<ShmLink> {
    #[inline]
    fn share(&mut self, link: LinkId) -> &mut Share {
        &mut self.get_mut(link).expect("a closed link holds no pins").share
    }

    fn consumed(&self, link: LinkId) -> u64 {
        self.get(link).expect("a closed link holds no pins").outbox.ring.consumed()
    }
}

impl ShmEndpoint {
    pub(crate) fn new(home: Segment<Doorbell>, file: Arc<OwnedFd>) -> Self {
        let (hot, transferring) = (heap::Vec::new_in(Heap), heap::Vec::new_in(Heap));
        let links = LinkTable::default();
        Self {
            links,
            hot,
            home,
            until_review: REVIEW_INTERVAL,
            transferring,
            pool: Pool::new(file),
            spare_trays: trays::PER_ENDPOINT,
            sweep: 0,
        }
    }

    /// Whether `link` is attached here.
    #[inline(always)]
    pub fn has_link(&self, link: LinkId) -> bool {
        self.links.get(link).is_some()
    }

    /// Has `lookout` watch for the next frame, if it can watch for everything that a poll would find.
    #[inline(never)]
    pub fn post(&self, lookout: &Lookout) {
        if self.hot.len() <= lookout::RINGS && self.transferring.is_empty() {
            let link = |index: usize| self.links.get(*self.hot.get(index)?);
            let marks =
                std::array::from_fn(|index| link(index).map(|link| link.consumer.awaited(&link.inbox.ring)));
            lookout.post(self.home.word(), marks);
        }
    }

    /// The frame comes as one tuple, made for the call, so that the short path keeps its parts in registers.
    #[inline(never)]
    fn send_pooled(
        &mut self,
        id: LinkId,
        (header, payload): (Header, Outgoing<'_>),
        until: u64,
    ) -> Option<usize> {
        let link = self.links.get_mut(id)?;
        let len = link.cutter.next(payload, link.trays.holds_any());
        if let Some(load) = link.trays.take(len, &link.outbox, &mut self.spare_trays) {
            let room = load.span([&link.outbox, &link.inbox]).expect("trays lie within their segments");
            // SAFETY: we held the trays.
            unsafe { link.push_placed(header, payload, room, load.place()) };
            return Some(room.len);
        }
        let reserved = self.pool.reserve(&mut self.links, id, len, until);
        let link = self.links.get_mut(id)?;
        let offset = match reserved {
            Ok(offset) => offset,
            // Slots alone are slow, but no other peer can hold them up.
            Err(Shortage::Pool) => return Some(send_inline(link, header, payload, WHOLE_PAYLOAD)),
            Err(Shortage::Share) => {
                link.refused = true;
                return None;
            }
        };
        let room = self.home.span(offset, len).expect("the pool lies within its segment");
        // SAFETY: the pool gave us this room.
        let way = unsafe { link.push_placed(header, payload, room, offset as u64) };
        if len == payload.len() {
            // The next message will probably be as long, and no one is waiting for it yet.
            let next = self
                .pool
                .foresee(&mut self.links, len)
                .and_then(|offset| self.home.span(offset, len.min(PREPARED)));
            if let Some(next) = next.filter(|_| way == Way::Vectors) {
                prepare_to_write_all(next.address, next.len);
            }
        }
        Some(len)
    }

    /// Starts polling a quiet ring if it has a frame.
    fn warm_up(&mut self, id: LinkId) {
        if let Some(link) = self.links.get_mut(id).filter(|link| link.heat == Heat::Quiet && link.has_frame())
        {
            link.heat = Heat::Hot;
            link.inbox.requests.0.quiet.set(false);
            self.hot.push(id);
        }
    }

    #[inline(never)]
    fn answer_doorbell(&mut self) {
        let (mut bits, links) = (self.home.answer(), self.links.ids().count() as u32);
        while bits != 0 {
            (bits.trailing_zeros()..links).step_by(64).for_each(|id| self.warm_up(LinkId(id)));
            bits &= bits - 1;
        }
    }

    /// Moves idle rings one step towards the doorbell.
    #[inline(never)]
    fn review(&mut self) {
        self.until_review = REVIEW_INTERVAL;
        let mut spare = self.hot.len().saturating_sub(ALWAYS_HOT);
        self.hot.retain(|&id| {
            let Some(link) = self.links.get_mut(id) else { return false };
            link.heat = match link.heat {
                Heat::Hot => Heat::Warm,
                _ if spare == 0 || link.has_frame() => Heat::Warm,
                Heat::Warm => Heat::Cooling,
                Heat::Cooling | Heat::Quiet => Heat::Quiet,
            };
            spare -= usize::from(link.heat != Heat::Warm);
            link.inbox.requests.0.quiet.set(link.heat != Heat::Warm);
            link.heat != Heat::Quiet
        });
        // The second look that `barrier` asks for.
        self.sweep = (self.sweep + 1) % self.links.ids().count().max(1) as u32;
        self.warm_up(LinkId(self.sweep));
    }

    #[inline(never)]
    fn advance_transfers(&mut self, sink: &mut dyn Sink) -> bool {
        let mut moved = false;
        self.transferring.retain(|&id| {
            self.links.get_mut(id).is_some_and(|link| {
                moved |= link.advance_transfers(id, sink);
                link.has_transfers()
            })
        });
        moved
    }

    /// The link, which is about to get a read or an exposure.
    fn transferring_link(&mut self, id: LinkId) -> &mut ShmLink {
        let link = self.links.get_mut(id).expect("remote memory was used on a link that is not attached");
        if !link.has_transfers() && !self.transferring.contains(&id) {
            self.transferring.push(id);
        }
        link
    }
}

#[inline(always)]
fn send_inline(link: &mut ShmLink, header: Header, payload: Outgoing<'_>, len: usize) -> usize {
    assert!(len <= size_of::<Body>());
    // SAFETY: the slot is ours until it is pushed, and its body is long enough.
    link.push(
        header,
        len as u32,
        #[inline(always)]
        |body| unsafe { payload.copy_to_span(Span::new(body.as_ptr().cast(), len)) },
    );
    len
}

impl Endpoint for ShmEndpoint {
    fn attach(&mut self, id: LinkId, made: Link) {
        self.links.insert(id, *made.state.downcast().expect("a link of another fabric"));
        self.hot.push(id);
    }

    fn detach(&mut self, id: LinkId, sink: &mut dyn Sink) {
        let Some(link) = self.links.get_mut(id) else { return };
        // A live peer could keep the ring full for ever.
        let _ = (0..4 * BATCH).try_for_each(|_| link.deliver(id, sink).map(drop));
        // A reader in another process finds out afterwards that it was too late, but one in ours would fault.
        let (start, same_process) = (Instant::now(), link.memory.is_same_process());
        while (link.outbox.job.revoke() && same_process) | link.reader.abandon(&link.inbox.job)
            && link.memory.is_alive().unwrap_or_else(|| start.elapsed() < LAST_PIECE)
        {
            std::thread::yield_now();
        }
        self.spare_trays += link.trays.made;
        self.pool.forget(&mut self.links, id);
        self.hot.retain(|&other| other != id);
        self.links.remove(id);
    }

    #[inline(always)]
    fn send(&mut self, id: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        let link = self.links.get_mut(id)?;
        if !link.producer.has_room(&link.outbox.ring) {
            link.refused = true;
            None
        } else if payload.len() <= WHOLE_PAYLOAD {
            Some(send_inline(link, header, payload, payload.len()))
        } else {
            let until = link.producer.position() + 1;
            self.send_pooled(id, (header, payload), until)
        }
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        if self.home.is_rung() {
            self.answer_doorbell();
        }
        self.until_review -= 1;
        if self.until_review == 0 {
            self.review();
        }
        let mut moved = false;
        for index in 0..self.hot.len() {
            let id = self.hot[index];
            let Some(link) = self.links.get_mut(id) else { continue };
            if !link.has_frame() {
                continue;
            }
            (link.heat, moved) = (Heat::Hot, true);
            let mut satisfied = false;
            let first = link.consumer.position();
            while let Some(flow) = link.deliver(id, sink) {
                if flow.is_break() {
                    satisfied = true;
                    break;
                }
                match link.consumer.position() - first {
                    BATCH.. => break,
                    2.. => link.read_ahead(),
                    _ => {}
                }
            }
            if satisfied {
                // Whoever has not had a turn goes first next time.
                if index + 1 < self.hot.len() {
                    self.hot.rotate_left(index + 1);
                }
                break;
            }
        }
        moved | (!self.transferring.is_empty() && self.advance_transfers(sink))
    }

    /// The peer keeps its ring, but pooled payloads would be written over.
    fn is_settled(&mut self, id: LinkId) -> bool {
        !self.has_link(id) || self.pool.reclaim(&mut self.links, id)
    }

    fn arm(&mut self) {
        for id in self.links.ids() {
            self.warm_up(id);
            self.links.get(id).into_iter().for_each(|link| link.outbox.requests.0.starved.set(link.refused));
        }
        self.home.arm();
    }

    fn memory(&mut self, id: LinkId) -> Option<&mut dyn RemoteMemory> {
        self.has_link(id).then_some(self)
    }
}

impl RemoteMemory for ShmEndpoint {
    unsafe fn expose(&mut self, id: LinkId, span: Span, rights: Rights) -> Option<RemoteKey> {
        Some(match rights {
            Rights::Read => self.transferring_link(id).exposures.add(span),
            Rights::All => direct::key(span),
        })
    }

    fn withdraw(&mut self, id: LinkId, key: RemoteKey) {
        self.links.get_mut(id).into_iter().for_each(|link| link.exposures.remove(key));
    }

    unsafe fn start(&mut self, id: LinkId, access: Access, token: Token) {
        let link = self.transferring_link(id);
        if direct::is_direct(access.key) {
            return link.direct.push(access, token);
        }
        link.reader.push(access, token);
        link.begin_read();
    }

    fn abilities(&mut self, id: LinkId, key: RemoteKey) -> Abilities {
        self.links.get_mut(id).map(|link| direct::abilities(&mut link.memory, key)).unwrap_or_default()
    }

    fn prefers_read(&mut self, id: LinkId, from: RemoteKey, len: usize) -> bool {
        self.links.get_mut(id).is_some_and(|link| link.prefers_read(from, len))
    }

    fn transferred(&mut self, id: LinkId, len: usize) {
        self.links.get_mut(id).into_iter().for_each(|link| link.router.end(len));
    }
}
