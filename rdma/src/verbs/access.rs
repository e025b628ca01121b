//! Reads, writes and atomics on a peer's memory, cut into pieces and spread over a link's paths.

use std::collections::VecDeque;
use std::sync::Arc;

use weft_fabric::{Access, Action, LinkId, Span, Token};

use super::exposure::Key;
use super::ibv::{Region, sys};
use super::path::Path;
use super::rail::Rail;
use super::route::MOST_PATHS;
use super::sender::{Batch, Loan, transfer};
use crate::registration::Pinned;

/// Below this a piece is quicker than the second registration and window that a second path takes.
pub(super) const SHORTEST_STRIPE: usize = 128 << 10;
/// 40 µs at 200 Gbit/s, which is as long as a frame waits behind one piece of a write.
pub(super) const LONGEST_PIECE: usize = 1 << 20;
/// A path with this much under way gets no more, so that a faster one takes a larger share.
const FULL_LOAD: usize = 4 * LONGEST_PIECE;

struct Job {
    access: Access,
    /// `None` once it has been reported.
    token: Option<Token>,
    /// Of its local memory, on each path that it may use, unless it is short enough to copy.
    regions: [Option<Arc<Pinned<Region>>>; MOST_PATHS],
    /// It may use the paths before this one.
    paths: usize,
    started: usize,
    finished: usize,
}

/// What came of trying to start another piece.
pub(super) enum Step {
    Staged,
    /// The batch must be posted first.
    BatchFull,
    /// Nothing more can start before something completes.
    Stuck,
    Failed(Token),
}

/// The accesses of one link, numbered in the order that they start.
pub(super) struct Accesses {
    jobs: VecDeque<Job>,
    /// The number of the first job, and of the first with bytes still to start.
    oldest: u64,
    next: u64,
    longest_piece: usize,
    /// Up to here, copying through a slot is quicker than registering.
    longest_copy: usize,
}

impl Accesses {
    pub fn new(longest_piece: usize, longest_copy: usize) -> Self {
        Self {
            jobs: VecDeque::new(),
            oldest: 0,
            next: 0,
            longest_piece,
            longest_copy: longest_copy.min(longest_piece),
        }
    }

    /// Adds an access, which is not empty and whose key is for between one and all of the link's paths.
    pub fn push(&mut self, access: Access, token: Token) {
        let paths = usize::from(Key::from(access.key).paths).min(access.local.len / SHORTEST_STRIPE).max(1);
        let regions = [const { None }; _];
        self.jobs.push_back(Job { access, token: Some(token), regions, paths, started: 0, finished: 0 });
    }

    pub fn has_unstarted(&self) -> bool {
        self.next - self.oldest < self.jobs.len() as u64
    }

    /// Stages the next piece, if a path has room for it.
    pub fn step(&mut self, link: LinkId, paths: &mut [Path], rails: &mut [Rail], batch: &mut Batch) -> Step {
        let Some(job) = self.jobs.get_mut((self.next - self.oldest) as usize) else { return Step::Stuck };
        if job.access.local.len > self.longest_copy && job.regions[0].is_none() && !job.register(paths, rails)
        {
            return self.fail_next();
        }
        let open = paths[..job.paths].iter_mut().enumerate();
        let open =
            open.filter(|(_, path)| path.outbound.has_room_for_access() && path.outbound.load < FULL_LOAD);
        let Some((index, path)) = open.min_by_key(|(_, path)| path.outbound.load) else { return Step::Stuck };
        if !batch.admits((link, index)) {
            return Step::BatchFull;
        }
        let (rail, sender, Access { local, action, .. }) =
            (&mut rails[path.rail], &mut path.outbound, job.access);
        let len = local.len.div_ceil(job.paths).min(self.longest_piece).min(local.len - job.started);
        let (mut request, mut slot) = (job.request(index), None);
        let place = if let Some(region) = &job.regions[index] {
            sys::ibv_sge { addr: (local.address + job.started) as u64, length: 0, lkey: region.local_key }
        } else if action == Action::Write && len <= sender.inline {
            request.send_flags = sys::IBV_SEND_INLINE;
            batch.cell()
        } else {
            let Some(taken) = rail.outbox.take(sender.slots) else { return Step::Stuck };
            *slot.insert(taken)
        };
        if action == Action::Write && job.regions[index].is_none() {
            // SAFETY: whoever started the access lends its memory, and the place is ours and long enough.
            unsafe { place.span().pointer().copy_from_nonoverlapping(local.pointer(), len) };
        }
        let loan = Loan { slot, piece: Some((self.next, len)) };
        sender.stage(batch, (link, index), request, sys::ibv_sge { length: len as u32, ..place }, loan);
        job.started += len;
        self.next += u64::from(job.started == local.len);
        Step::Staged
    }

    /// Gives up the next job, none of which has started.
    fn fail_next(&mut self) -> Step {
        let token = self.jobs[(self.next - self.oldest) as usize].token.take();
        self.next += 1;
        self.retire();
        Step::Failed(token.expect("an unstarted job has not been reported"))
    }

    /// Counts a piece as complete, with the slot that it went through. Gives the token if it was the last.
    pub fn finish(&mut self, (number, len): (u64, usize), slot: Option<Span>) -> Option<Token> {
        let job = &mut self.jobs[(number - self.oldest) as usize];
        if let Some(slot) = slot.filter(|_| job.access.action != Action::Write) {
            // SAFETY: the adapter has finished with the slot, and the access still lends its memory.
            unsafe { job.access.local.pointer().copy_from_nonoverlapping(slot.pointer(), len) };
        }
        job.finished += len;
        let token = job.token.take_if(|_| job.finished == job.access.local.len)?;
        job.regions = [const { None }; _];
        self.retire();
        Some(token)
    }

    fn retire(&mut self) {
        while self.jobs.front().is_some_and(|job| job.token.is_none()) {
            self.jobs.pop_front();
            self.oldest += 1;
        }
    }

    /// The accesses that have not been reported. Call it only once the link's queue pairs are gone.
    pub fn into_unfinished(self) -> impl Iterator<Item = Token> {
        self.jobs.into_iter().filter_map(|job| job.token)
    }
}

impl Job {
    /// Registers the local memory on as many paths as the limits allow, and says whether that is any.
    fn register(&mut self, paths: &[Path], rails: &mut [Rail]) -> bool {
        let Access { local, action, .. } = self.access;
        let covered = paths[..self.paths]
            .iter()
            .map_while(|path| rails[path.rail].cover(local, action != Action::Write).ok());
        self.paths =
            self.regions.iter_mut().zip(covered).map(|(place, region)| *place = Some(region)).count();
        self.paths > 0
    }

    /// The request for the next piece, on the path with this index.
    fn request(&self, path: usize) -> sys::ibv_send_wr {
        let key = Key::from(self.access.key);
        let (remote_addr, rkey) =
            (key.address.wrapping_add((self.access.offset + self.started) as u64), key.keys[path]);
        let (opcode, compare_add, swap) = match self.access.action {
            Action::Read => return transfer(sys::IBV_WR_RDMA_READ, remote_addr, rkey),
            Action::Write => return transfer(sys::IBV_WR_RDMA_WRITE, remote_addr, rkey),
            Action::FetchAdd(addend) => (sys::IBV_WR_ATOMIC_FETCH_AND_ADD, addend, 0),
            Action::CompareSwap { expected, new } => (sys::IBV_WR_ATOMIC_CMP_AND_SWP, expected, new),
        };
        // Operands and results are in host byte order: mlx5 claims atomics only when it can work in that.
        let mut request = sys::ibv_send_wr { opcode, ..Default::default() };
        request.wr.atomic =
            sys::ibv_send_wr__bindgen_ty_2__bindgen_ty_2 { remote_addr, compare_add, swap, rkey };
        request
    }
}
