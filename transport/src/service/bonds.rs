//! Links to the processes of other jobs, which last as long as some group needs them.
//!
//! Each bridge has links of its own, even to a process that is already known. So one side can close them
//! without asking whether the other is about to use them for something new.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use weft_fabric::{LinkId, ProcessId};
use weft_protocol::Ending;

use super::message::{Control, Identity};
use super::sessions::Peer;
use super::{Errand, PortRequest, Service, Timer};
use crate::engine::{Command, Engine};
use crate::inspect::{Id, Who};
use crate::trace::Record;

/// So many closed bonds are remembered, for a late dialler to be told.
const REMEMBERED: usize = 1024;
/// A link id is not reused until this many others are free, since an error about it may not have been read.
const QUARANTINE: usize = 64;
const FIRST_RETRY: Duration = Duration::from_micros(200);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

/// A hold on the links of one bridge, which is named by its seed.
pub struct Bond {
    engine: &'static Engine,
    seed: u64,
    /// In order.
    links: Vec<LinkId>,
}

impl Bond {
    pub fn covers(&self, link: LinkId) -> bool {
        self.links.binary_search(&link).is_ok()
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }
}

impl Drop for Bond {
    fn drop(&mut self) {
        self.engine.mailbox.post(Errand::Port(PortRequest::Release(self.seed)));
    }
}

#[derive(Default)]
pub struct Bonds {
    open: HashMap<u64, Links>,
    closed: VecDeque<u64>,
    free_links: VecDeque<LinkId>,
    links_made: u32,
}

/// With no holders, it is one that a quicker peer has dialled about.
#[derive(Default)]
struct Links {
    holders: u32,
    by_process: HashMap<ProcessId, LinkId>,
}

impl Bonds {
    pub fn is_held(&self, seed: u64) -> bool {
        self.open.get(&seed).is_some_and(|links| links.holders > 0)
    }

    /// Whether `process` is too late to make a link for this bridge.
    pub fn is_closed_to(&self, seed: u64, process: ProcessId) -> bool {
        let open = |links: &Links| links.holders > 0 || links.by_process.contains_key(&process);
        !self.open.get(&seed).is_some_and(open) && self.closed.contains(&seed)
    }

    pub fn links(&self, seed: u64) -> Vec<LinkId> {
        let mut links: Vec<_> =
            self.open.get(&seed).into_iter().flat_map(|links| links.by_process.values().copied()).collect();
        links.sort();
        links
    }
}

impl Service {
    /// A hold on the links that a bridge has so far.
    pub(super) fn hold(&mut self, seed: u64) -> Arc<Bond> {
        self.bonds.open.entry(seed).or_default().holders += 1;
        Arc::new(Bond { engine: self.engine, seed, links: self.bonds.links(seed) })
    }

    /// The link to a member of a bridge. Our own job's members keep the links that they have.
    pub(super) fn tie(&mut self, seed: u64, Identity { card, job, rank }: Identity) -> LinkId {
        if job == self.me.job {
            return LinkId(rank);
        }
        let Bonds { open, free_links, links_made, .. } = &mut self.bonds;
        let known = &mut open.entry(seed).or_default().by_process;
        if let Some(&link) = known.get(&card.id) {
            // A later card may have TCP addresses that the first lacked.
            self.peer(link)
                .card
                .iter_mut()
                .filter(|known| known.tcp.is_none())
                .for_each(|known| known.tcp = card.tcp.clone());
            return link;
        }
        let link =
            (free_links.len() > QUARANTINE).then(|| free_links.pop_front()).flatten().unwrap_or_else(|| {
                *links_made += 1;
                LinkId(self.directory.size() + *links_made - 1)
            });
        known.insert(card.id, link);
        self.peers.insert(link, Peer::bonded(seed));
        self.engine.peers.reset(link, job);
        self.engine.trace(Record::Peer {
            link: link.0,
            who: Who { job: job.into(), rank },
            bridge: Id(seed),
        });
        self.remember(link, rank, card);
        link
    }

    pub(super) fn release(&mut self, seed: u64) {
        self.bonds.open.entry(seed).and_modify(|links| links.holders -= 1);
        self.close_bond_unless_held(seed);
    }

    pub(super) fn close_bond_unless_held(&mut self, seed: u64) {
        if self.bonds.is_held(seed) {
            return;
        }
        if self.bonds.closed.len() == REMEMBERED {
            self.bonds.closed.pop_front();
        }
        self.bonds.closed.push_back(seed);
        self.bonds.links(seed).into_iter().for_each(|link| self.retire(link, seed, FIRST_RETRY));
        self.drop_bond_if_unused(seed);
    }

    /// Closes a link that no group needs, once the operations on it are over and its frames have arrived.
    pub(super) fn retire(&mut self, link: LinkId, seed: u64, retry: Duration) {
        if self.bonds.is_held(seed) || self.peers.get(&link).is_none_or(|peer| peer.bond != Some(seed)) {
            return;
        }
        let idle =
            self.engine.lanes.iter().fold(true, |idle, lane| {
                idle & (lane.try_with(|state| state.is_done_with(link)) == Some(true))
            });
        if !idle {
            self.nudge(link);
            self.set_timer(retry, Timer::Retire { link, seed, retry: (retry * 2).min(LONGEST_RETRY) });
            return;
        }
        self.tell(link, &Control::Goodbye, Vec::new());
        let peer = self.peer(link);
        peer.bond = None;
        if peer.ending.is_none() {
            self.end(link, Ending::Finished);
        }
        self.engine.lanes.iter().for_each(|lane| lane.submit(Command::Forget(link)));
        self.peers.remove(&link);
        self.bonds.free_links.push_back(link);
        self.bonds.open.entry(seed).and_modify(|links| links.by_process.retain(|_, other| *other != link));
        self.drop_bond_if_unused(seed);
    }

    /// A peer has ended. If no group needs it, or ever came to, nothing else will clear it away.
    pub(super) fn retire_soon(&mut self, link: LinkId) {
        if let Some(seed) = self.peer(link).bond {
            self.set_timer(Duration::ZERO, Timer::Retire { link, seed, retry: FIRST_RETRY });
        }
    }

    fn drop_bond_if_unused(&mut self, seed: u64) {
        if self.bonds.open.get(&seed).is_some_and(|links| links.holders == 0 && links.by_process.is_empty()) {
            self.bonds.open.remove(&seed);
        }
    }

    /// Whether a link id stands for some process. Late word about one that was retired is ignored.
    pub(super) fn is_known(&self, link: LinkId) -> bool {
        link.0 < self.directory.size() || self.peers.get(&link).is_some_and(|peer| peer.card.is_some())
    }
}
