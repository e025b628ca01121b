//! A fabric within one process that misbehaves, repeatably, in every way that the contract allows.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;

use crate::{
    Access, Alarm, Connector, Endpoint, Fabric, Header, Link, LinkId, Offer, Outgoing, Peer, Proposal,
    RemoteKey, RemoteMemory, Rights, Sink, Span, Terms, Token, WHOLE_PAYLOAD,
};

/// The chance, from 0 to 1, of each fault at each opportunity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// The same seed and the same calls give the same faults.
    pub seed: u64,
    /// A send finds no room.
    pub refuse: f64,
    /// A send takes only part of its payload.
    pub split: f64,
    /// A frame or a read waits for a later poll.
    pub delay: f64,
    /// A read is declined, or fails after scribbling on its destination.
    pub fail_read: f64,
    /// A send breaks its link, losing what is in flight both ways.
    pub sever: f64,
}

impl Faults {
    /// Frequent faults of every kind that loses nothing.
    pub fn lossless(seed: u64) -> Self {
        Self { seed, refuse: 0.2, split: 0.3, delay: 0.3, fail_read: 0.3, sever: 0.0 }
    }
}

/// Frames that one direction of a link holds.
const CAPACITY: usize = 16;
/// The longest payload that a link that can break never splits.
const REPLAY_UNIT: usize = 100;

/// The in-memory fabric. Endpoints opened from one value, or its clones, can be linked.
#[derive(Clone)]
pub struct MemoryFabric {
    network: Arc<Mutex<Network>>,
    faults: Faults,
    terms: Terms,
}

struct Network {
    dice: Rng,
    ends: Vec<End>,
}

/// One end of a link.
struct End {
    alarm: Arc<Alarm>,
    armed: bool,
    severed: bool,
    arrived: VecDeque<(Header, Vec<u8>)>,
    exposed: Vec<Span>,
}

impl Network {
    fn rolls(&mut self, chance: f64) -> bool {
        self.dice.f64() < chance
    }

    fn wake(&mut self, end: usize) {
        if std::mem::take(&mut self.ends[end].armed) {
            self.ends[end].alarm.bell().ring();
        }
    }
}

impl MemoryFabric {
    /// A fabric with these faults, whose links have this eager limit.
    pub fn new(faults: Faults, eager_limit: usize) -> Self {
        let network = Network { dice: Rng::with_seed(faults.seed), ends: Vec::new() };
        let terms = Terms { eager_limit, replay_unit: (faults.sever > 0.0).then_some(REPLAY_UNIT) };
        Self { network: Arc::new(Mutex::new(network)), faults, terms }
    }

    fn network(&self) -> MutexGuard<'_, Network> {
        self.network.lock().expect("a test already failed")
    }
}

impl Fabric for MemoryFabric {
    fn name(&self) -> &str {
        "memory"
    }

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        let connector = MemoryConnector { fabric: self.clone(), alarm: alarm.clone() };
        Ok((Box::new(connector), Box::new(MemoryEndpoint { fabric: self.clone(), links: BTreeMap::new() })))
    }
}

struct MemoryConnector {
    fabric: MemoryFabric,
    alarm: Arc<Alarm>,
}

impl Connector for MemoryConnector {
    fn propose(&mut self, _: LinkId, _: Peer) -> io::Result<Proposal> {
        let (mut network, terms) = (self.fabric.network(), self.fabric.terms);
        let near = network.ends.len();
        let alarm = self.alarm.clone();
        network.ends.push(End {
            alarm,
            armed: false,
            severed: false,
            arrived: VecDeque::new(),
            exposed: Vec::new(),
        });
        let complete = move |theirs: Offer| {
            let far = usize::from_ne_bytes(theirs.bytes.try_into().map_err(|_| io::ErrorKind::InvalidData)?);
            Ok(Link {
                terms,
                state: Box::new(MemoryLink { near, far, reads: VecDeque::new(), reported: false }),
            })
        };
        let offer = Offer { bytes: near.to_ne_bytes().into(), descriptors: Vec::new() };
        Ok(Proposal { offer, complete: Box::new(complete), waits: false })
    }
}

struct MemoryLink {
    near: usize,
    far: usize,
    reads: VecDeque<(Span, Span, Token)>,
    reported: bool,
}

impl MemoryLink {
    fn deliver(&self, fabric: &MemoryFabric, link: LinkId, sink: &mut dyn Sink) -> bool {
        let Some((header, payload)) = fabric.network().ends[self.near].arrived.pop_front() else {
            return false;
        };
        fabric.network().wake(self.far);
        let _ = sink.frame(link, header, payload[..].into());
        true
    }

    fn advance_read(&mut self, fabric: &MemoryFabric, link: LinkId, sink: &mut dyn Sink) -> bool {
        let Some((from, into, token)) = self.reads.pop_front() else { return false };
        let mut network = fabric.network();
        let exposed = network.ends[self.far].exposed.iter().any(|span| span.contains(from));
        let succeeded = exposed && !network.rolls(fabric.faults.fail_read);
        // SAFETY: the read vouches for `into`, and the exposure, which the lock holds in place, for `from`.
        unsafe {
            match succeeded {
                true => into.pointer().copy_from(from.pointer(), into.len),
                false => into.pointer().write_bytes(0xEE, into.len),
            }
        }
        drop(network);
        sink.access_ended(link, token, succeeded);
        true
    }
}

struct MemoryEndpoint {
    fabric: MemoryFabric,
    links: BTreeMap<LinkId, MemoryLink>,
}

impl Endpoint for MemoryEndpoint {
    fn attach(&mut self, link: LinkId, made: Link) {
        self.links.insert(link, *made.state.downcast().expect("a link of another fabric"));
    }

    fn detach(&mut self, link: LinkId, sink: &mut dyn Sink) {
        let Some(state) = self.links.remove(&link) else { return };
        while state.deliver(&self.fabric, link, sink) {}
        self.fabric.network().ends[state.near].exposed.clear();
    }

    fn send(&mut self, link: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        let (&MemoryLink { near, far, .. }, faults) = (self.links.get(&link)?, self.fabric.faults);
        let mut network = self.fabric.network();
        if network.ends[near].severed || network.ends[far].arrived.len() == CAPACITY {
            return None;
        }
        if network.rolls(faults.refuse) {
            network.wake(near);
            return None;
        }
        let mut len = payload.len();
        let whole = self.fabric.terms.replay_unit.unwrap_or(WHOLE_PAYLOAD);
        if len > whole && network.rolls(faults.split) {
            len = network.dice.usize(whole..len);
        }
        let mut bytes = vec![0; len];
        payload.copy_to(&mut bytes);
        network.ends[far].arrived.push_back((header, bytes));
        if network.rolls(faults.sever) {
            for end in [near, far] {
                let in_flight = network.ends[end].arrived.len();
                let kept = network.dice.usize(0..=in_flight);
                network.ends[end].arrived.truncate(kept);
                network.ends[end].severed = true;
                network.wake(end);
            }
        }
        network.wake(far);
        Some(len)
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let (fabric, mut worked) = (&self.fabric, false);
        for (&link, state) in self.links.iter_mut().filter(|(_, state)| !state.reported) {
            let mut network = fabric.network();
            let (idle, severed) =
                (network.ends[state.near].arrived.is_empty(), network.ends[state.near].severed);
            let delayed = network.rolls(fabric.faults.delay);
            drop(network);
            if idle && severed {
                (state.reported, worked) = (true, true);
                sink.broken(link, io::ErrorKind::ConnectionReset.into());
            } else if delayed {
                worked |= !idle || !state.reads.is_empty();
            } else {
                worked |= state.deliver(fabric, link, sink) | state.advance_read(fabric, link, sink);
            }
        }
        worked
    }

    fn arm(&mut self) {
        let mut network = self.fabric.network();
        self.links.values().for_each(|state| network.ends[state.near].armed = true);
    }

    fn memory(&mut self, link: LinkId) -> Option<&mut dyn RemoteMemory> {
        self.links.contains_key(&link).then_some(self)
    }
}

impl RemoteMemory for MemoryEndpoint {
    unsafe fn expose(&mut self, link: LinkId, span: Span, _: Rights) -> Option<RemoteKey> {
        self.fabric.network().ends[self.links[&link].near].exposed.push(span);
        Some(RemoteKey([span.address as u64, span.len as u64, 0]))
    }

    fn withdraw(&mut self, link: LinkId, RemoteKey([address, len, _]): RemoteKey) {
        let exposed = &mut self.fabric.network().ends[self.links[&link].near].exposed;
        let span = Span { address: address as usize, len: len as usize };
        if let Some(index) = exposed.iter().position(|other| *other == span) {
            exposed.swap_remove(index);
        }
    }

    unsafe fn start(&mut self, link: LinkId, Access { key, offset, local: into, .. }: Access, token: Token) {
        let from = Span { address: key.0[0] as usize + offset, len: into.len };
        self.links.get_mut(&link).expect("not attached").reads.push_back((from, into, token));
    }

    fn prefers_read(&mut self, _: LinkId, _: RemoteKey, _: usize) -> bool {
        !self.fabric.network().rolls(self.fabric.faults.fail_read)
    }
}
