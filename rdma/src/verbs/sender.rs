//! Posting requests: in batches, within the queue's depth, and with few completions.

use std::collections::VecDeque;
use std::{io, ptr};

use weft_fabric::LinkId;

use super::ibv::{QueuePair, sys};

/// With its length word this fills three of mlx5's 64-byte blocks.
pub(super) const LONGEST_INLINE: usize = 188;
/// The most requests that share a doorbell.
const BATCH: usize = 16;
/// A completion frees the queue entries of every request before it, so one in so many is enough.
const SIGNAL_INTERVAL: u32 = 32;

/// What a request holds until it is known to have completed.
#[derive(Clone, Copy, Default)]
pub(super) struct Loan {
    pub slot: Option<sys::ibv_sge>,
    /// The number of the access that it is a piece of, and the piece's length.
    pub piece: Option<(u64, usize)>,
}

/// Requests for one queue pair that have not been posted yet.
pub(super) struct Batch {
    /// The link and the path that they are for, if there are any.
    pub target: Option<(LinkId, usize)>,
    len: usize,
    /// One more, for the read that follows writes.
    requests: [(sys::ibv_send_wr, sys::ibv_sge); BATCH + 1],
    cells: [[u8; LONGEST_INLINE]; BATCH],
}

impl Batch {
    /// Boxed, because requests point into it.
    pub fn new() -> Box<Self> {
        Box::new(Self { target: None, len: 0, requests: Default::default(), cells: [[0; _]; _] })
    }

    /// Whether a request for `target` can be added.
    #[inline]
    pub fn admits(&self, target: (LinkId, usize)) -> bool {
        self.target.is_none_or(|current| current == target && self.len < BATCH)
    }

    /// Room for the next request's inline data.
    #[inline]
    pub fn cell(&mut self) -> sys::ibv_sge {
        let addr = self.cells[self.len].as_mut_ptr().expose_provenance() as u64;
        sys::ibv_sge { addr, length: LONGEST_INLINE as u32, lkey: 0 }
    }
}

// SAFETY: its pointers lead only into itself.
unsafe impl Send for Batch {}

/// The send queue of a queue pair. Requests are numbered from 0, wrapping.
pub(super) struct Sender {
    pub pair: QueuePair,
    /// The most bytes that go inline.
    pub inline: usize,
    /// How many slots its requests hold.
    pub slots: usize,
    /// How many bytes of accesses are under way.
    pub load: usize,
    /// How many completions are to come.
    pub awaited: usize,
    depth: u32,
    staged: u32,
    /// Every request before this one will be covered by a completion.
    signalled: u32,
    completed: u32,
    /// Each loan, with how many requests must have completed for it to end.
    loans: VecDeque<(u32, Loan)>,
    /// The last byte written in this batch, and its key, and the loans of the writes.
    last_write: Option<(u64, u32)>,
    writes: Vec<Loan>,
    owes_signal: bool,
}

impl Sender {
    pub fn new(pair: QueuePair, depth: usize) -> Self {
        Self {
            inline: pair.inline.min(LONGEST_INLINE),
            pair,
            slots: 0,
            load: 0,
            awaited: 0,
            depth: depth as u32,
            staged: 0,
            signalled: 0,
            completed: 0,
            loans: VecDeque::with_capacity(depth),
            last_write: None,
            writes: Vec::new(),
            owes_signal: false,
        }
    }

    #[inline]
    fn room(&self) -> u32 {
        self.depth - self.staged.wrapping_sub(self.completed) - u32::from(self.last_write.is_some())
    }

    #[inline]
    pub fn has_room_for_frame(&self) -> bool {
        self.room() > 0
    }

    /// Accesses leave a quarter of the queue to frames.
    pub fn has_room_for_access(&self) -> bool {
        self.room() > self.depth / 4 + 1
    }

    /// Adds a request to `batch`, which admits it.
    #[inline]
    pub fn stage(
        &mut self,
        batch: &mut Batch,
        target: (LinkId, usize),
        request: sys::ibv_send_wr,
        local: sys::ibv_sge,
        loan: Loan,
    ) {
        self.slots += usize::from(loan.slot.is_some());
        self.load += loan.piece.map_or(0, |(_, len)| len);
        batch.target = Some(target);
        self.push(batch, target.0, request, local);
        if request.opcode == sys::IBV_WR_RDMA_WRITE {
            // SAFETY: a write uses this part of the union.
            let to = unsafe { request.wr.rdma };
            self.last_write = Some((to.remote_addr + u64::from(local.length) - 1, to.rkey));
            self.writes.push(loan);
        } else if loan.slot.is_some() || loan.piece.is_some() {
            self.loans.push_back((self.staged, loan));
            self.owes_signal = true;
            // Each long piece is heard of at once, so that the next can follow without a gap.
            if loan.slot.is_none() {
                self.signal_last(batch);
            }
        }
    }

    #[inline]
    fn push(&mut self, batch: &mut Batch, link: LinkId, request: sys::ibv_send_wr, local: sys::ibv_sge) {
        self.staged = self.staged.wrapping_add(1);
        let wr_id = u64::from(link.0) << 32 | u64::from(self.staged);
        batch.requests[batch.len] = (sys::ibv_send_wr { wr_id, num_sge: 1, ..request }, local);
        batch.len += 1;
        // At most half the depth, so that a queue with no room always has a completion to come.
        if self.staged.wrapping_sub(self.signalled) >= SIGNAL_INTERVAL.min(self.depth / 2) {
            self.signal_last(batch);
        }
    }

    fn signal_last(&mut self, batch: &mut Batch) {
        batch.requests[batch.len - 1].0.send_flags |= sys::IBV_SEND_SIGNALED;
        (self.signalled, self.owes_signal) = (self.staged, false);
    }

    /// Posts `batch`, which is for this queue, and empties it.
    #[inline]
    pub fn post(&mut self, batch: &mut Batch, link: LinkId, scratch: sys::ibv_sge) -> io::Result<()> {
        if let Some(last) = self.last_write.take() {
            self.read_back(batch, link, last, scratch);
        }
        if self.owes_signal {
            self.signal_last(batch);
        }
        let (mut first, mut signalled) = (ptr::null_mut(), 0);
        for (request, local) in batch.requests[..batch.len].iter_mut().rev() {
            (request.next, request.sg_list) = (first, local);
            signalled += usize::from(request.send_flags & sys::IBV_SEND_SIGNALED != 0);
            first = request;
        }
        (batch.target, batch.len, self.awaited) = (None, 0, self.awaited + signalled);
        // SAFETY: inline data is copied now, and other memory is on loan until its request has completed.
        unsafe { self.pair.post(first) }
    }

    /// A write completes once the peer's adapter has it, which can be before its memory does. A read cannot
    /// overtake it on the peer's bus, so writes count as done when a read behind them is.
    fn read_back(
        &mut self,
        batch: &mut Batch,
        link: LinkId,
        (address, key): (u64, u32),
        scratch: sys::ibv_sge,
    ) {
        self.push(
            batch,
            link,
            transfer(sys::IBV_WR_RDMA_READ, address, key),
            sys::ibv_sge { length: 1, ..scratch },
        );
        self.loans.extend(self.writes.drain(..).map(|loan| (self.staged, loan)));
        self.owes_signal = true;
    }

    /// Takes a successful completion's id.
    #[inline]
    pub fn complete(&mut self, id: u64) {
        (self.completed, self.awaited) = (id as u32, self.awaited - 1);
    }

    /// A loan whose request has completed.
    #[inline]
    pub fn ended_loan(&mut self) -> Option<Loan> {
        let &(_, loan) =
            self.loans.front().filter(|(due, _)| self.completed.wrapping_sub(*due) as i32 >= 0)?;
        self.loans.pop_front();
        self.slots -= usize::from(loan.slot.is_some());
        self.load -= loan.piece.map_or(0, |(_, len)| len);
        Some(loan)
    }

    /// Destroys the queue pair, and gives back the slots that it held.
    pub fn into_slots(self) -> impl Iterator<Item = sys::ibv_sge> {
        drop(self.pair);
        self.loans.into_iter().filter_map(|(_, loan)| loan.slot)
    }
}

/// The link that a send completion's id belongs to.
#[inline]
pub(super) fn link_of(id: u64) -> LinkId {
    LinkId((id >> 32) as u32)
}

/// A read or a write.
pub(super) fn transfer(opcode: sys::ibv_wr_opcode, remote_addr: u64, rkey: u32) -> sys::ibv_send_wr {
    let mut request = sys::ibv_send_wr { opcode, ..Default::default() };
    request.wr.rdma = sys::ibv_send_wr__bindgen_ty_2__bindgen_ty_1 { remote_addr, rkey };
    request
}
