//! Reads, writes and atomics on a peer's memory, cut into pieces that the provider can take.

use std::collections::VecDeque;
use std::sync::Arc;

use weft_fabric::{Access, Action, RemoteKey, Token};
use zerocopy::{FromBytes, Immutable, IntoBytes, transmute};

use super::fi::{Channel, Descriptor, Region, Remote, sys};
use super::link::{MOST_SLOTS, OfiLink};
use super::slots::{Pool, Purpose, Slot, pins};
use crate::registration::{Cache, Pinned};

const LONGEST_PIECE: usize = 1 << 20;
/// No piece starts with this much under way on its link, since frames may have to wait behind it. On the tcp
/// provider, 4 MiB messages also streamed about a tenth faster than with no limit, and slower with less.
const FULL_LOAD: usize = 2 * LONGEST_PIECE;

/// What a [`RemoteKey`] means here.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Key {
    pub base: u64,
    pub key: u64,
    /// The engine may still hold keys from a link that broke. Using one could break its successor too.
    pub epoch: u64,
}

impl From<RemoteKey> for Key {
    fn from(key: RemoteKey) -> Self {
        transmute!(key)
    }
}

struct Job {
    access: Access,
    /// `None` once it has been reported.
    token: Option<Token>,
    /// Whether it is short enough to be copied through its slot, which is quicker than registering.
    copied: bool,
    region: Option<Arc<Pinned<Region>>>,
    started: usize,
    ended: usize,
    failed: bool,
}

/// The accesses of one link, numbered in the order that they start.
#[derive(Default)]
pub(super) struct Accesses {
    jobs: VecDeque<Job>,
    /// The number of the first job, and of the first with bytes still to start.
    oldest: u64,
    next: u64,
    /// How many bytes have started and not ended.
    load: usize,
}

/// What came of trying to start another piece.
pub(super) enum Step {
    Started,
    /// Nothing more can start for now.
    Stuck,
    /// The piece failed, and this is its access if that has now ended.
    Failed(Option<Token>),
}

impl Accesses {
    /// Adds an access that is not empty.
    pub fn push(&mut self, access: Access, token: Token, pool: &Pool) {
        let (token, copied) = (Some(token), access.local.len <= pool.packet);
        self.jobs.push_back(Job { access, token, copied, region: None, started: 0, ended: 0, failed: false });
    }

    #[inline]
    pub fn has_unstarted(&self) -> bool {
        self.next - self.oldest < self.jobs.len() as u64
    }

    /// Whether the provider is using the application's memory.
    pub fn lends_memory(&self) -> bool {
        self.jobs.iter().any(|job| !job.copied && job.ended < job.started)
    }

    /// Starts nothing more. What has started stays listed until it ends.
    pub fn halt(&mut self) {
        self.next = self.oldest + self.jobs.len() as u64;
    }

    /// The accesses that have not been reported.
    pub fn unreported(&self) -> impl Iterator<Item = Token> {
        self.jobs.iter().filter_map(|job| job.token)
    }

    /// Counts a piece as ended, in `slot` if it succeeded. Gives the outcome if it was its access's last.
    pub fn end(&mut self, number: u64, len: usize, slot: Option<&mut Slot>) -> Option<(Token, bool)> {
        let job = &mut self.jobs[(number - self.oldest) as usize];
        job.failed |= slot.is_none();
        if let Some(slot) = slot.filter(|_| job.copied && job.access.action != Action::Write) {
            // SAFETY: the access still lends its memory, which is `len` bytes long.
            unsafe { job.access.local.pointer().copy_from_nonoverlapping(slot.bytes().as_ptr(), len) };
        }
        job.ended += len;
        self.load -= len;
        let outcome = (job.token.take_if(|_| job.ended == job.access.local.len)?, !job.failed);
        job.region = None;
        while self.jobs.front().is_some_and(|job| job.token.is_none()) {
            self.jobs.pop_front();
            self.oldest += 1;
        }
        Some(outcome)
    }
}

impl OfiLink {
    /// Whether the peer made `key` for this link.
    pub fn knows(&self, key: RemoteKey) -> bool {
        Key::from(key).epoch == self.them.epoch()
    }

    /// Whether an access is one that the provider would carry out.
    pub fn allows(&self, access: &Access) -> bool {
        let is_word = access.local.len == size_of::<u64>() && self.profile.atomics.is_some();
        self.knows(access.key) && (matches!(access.action, Action::Read | Action::Write) || is_word)
    }

    /// Starts the next piece, if there is room. Half of the link's slots are left for frames.
    pub fn step(&mut self, channel: &Channel, pool: &mut Pool, cache: &mut Cache<Region>) -> Step {
        let Accesses { jobs, oldest, next, load } = &mut self.accesses;
        let has_room = self.lent < MOST_SLOTS / 2 && *load < FULL_LOAD;
        let job = jobs.get_mut((*next - *oldest) as usize).filter(|_| has_room);
        let Some((job, mut slot)) = job.and_then(|job| Some((job, pool.take(channel, self.lent)?))) else {
            return Step::Stuck;
        };
        let (Access { key, offset, local, action }, number) = (job.access, *next);
        let mut len = (local.len - job.started).min(LONGEST_PIECE).min(channel.info.longest_transfer());
        let mut ours =
            slot.lend(Purpose::Piece { of: self.us, number, len }, if job.copied { len } else { 0 });
        if !job.copied {
            if job.region.is_none() && pins(&channel.info) {
                let access = |writable| sys::FI_WRITE | if writable { sys::FI_READ } else { 0 };
                let register = |span, writable| Region::new(channel, span, access(writable));
                job.region = cache.cover(local, action != Action::Write, register).ok();
                job.failed |= job.region.is_none();
            }
            ours.span = local.part(job.started, len);
            ours.descriptor = job.region.as_ref().map_or(Descriptor::NONE, |region| region.descriptor);
        } else if action == Action::Write {
            // SAFETY: whoever started the access lends its memory, and the slot is long enough.
            unsafe { ours.span.pointer().copy_from_nonoverlapping(local.pointer(), len) };
        }
        let Key { base, key, .. } = key.into();
        let theirs =
            Remote { peer: self.address, address: base.wrapping_add((offset + job.started) as u64), key };
        // SAFETY: the slot is aligned and is let go, and the station ends the piece before the access does.
        let accepted = (!job.failed).then(|| unsafe { channel.access(action, ours, theirs) }.ok()).flatten();
        match accepted {
            Some(true) => self.lent += 1,
            _ => pool.give_back(slot),
        }
        match accepted {
            Some(false) => return Step::Stuck,
            None => len = local.len - job.started,
            Some(true) => {}
        }
        job.started += len;
        *load += len;
        *next += u64::from(job.started == local.len);
        match accepted {
            Some(_) => Step::Started,
            None => Step::Failed(self.accesses.end(number, len, None).map(|(token, _)| token)),
        }
    }
}
