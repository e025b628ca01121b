//! A fabric within one process that misbehaves, repeatably, in every way that the contract allows.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;

use crate::{
    Abilities, Access, Action, Alarm, AtomicDomain, Connector, Endpoint, Fabric, Header, Link, LinkId, Offer,
    Outgoing, Peer, Proposal, RemoteKey, RemoteMemory, Rights, Sink, Span, Terms, Token, WHOLE_PAYLOAD,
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
    /// A frame or an access waits for a later poll.
    pub delay: f64,
    /// A read is declined or fails after scribbling on its destination, or a write fails.
    pub fail_copy: f64,
    /// A link's end lacks writes and atomics, or has its atomics outside the first adapter.
    pub differ: f64,
    /// A send or an access breaks its link, losing what is in flight both ways.
    pub sever: f64,
}

impl Faults {
    /// Frequent faults of every kind that loses nothing.
    pub fn lossless(seed: u64) -> Self {
        Self { seed, refuse: 0.2, split: 0.3, delay: 0.3, fail_copy: 0.3, differ: 0.5, sever: 0.0 }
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
    /// How many atomics each adapter has finished.
    adapters: [u64; 2],
}

/// One end of a link.
struct End {
    alarm: Arc<Alarm>,
    armed: bool,
    severed: bool,
    arrived: VecDeque<(Header, Vec<u8>)>,
    exposed: Vec<(Span, Rights)>,
}

impl Network {
    fn rolls(&mut self, chance: f64) -> bool {
        self.dice.f64() < chance
    }

    fn sever(&mut self, ends: [usize; 2]) {
        for end in ends {
            let kept = self.dice.usize(0..=self.ends[end].arrived.len());
            self.ends[end].arrived.truncate(kept);
            self.ends[end].severed = true;
            self.wake(end);
        }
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
        let network = Network { dice: Rng::with_seed(faults.seed), ends: Vec::new(), adapters: [0; 2] };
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
        let atomics = match network.rolls(self.fabric.faults.differ) {
            true => {
                [None, Some(AtomicDomain::Processor), Some(AtomicDomain::Adapter(1))][network.dice.usize(..3)]
            }
            false => Some(AtomicDomain::Adapter(0)),
        };
        let abilities = Abilities { writes: atomics.is_some(), atomics };
        let complete = move |theirs: Offer| {
            let far = usize::from_ne_bytes(theirs.bytes.try_into().map_err(|_| io::ErrorKind::InvalidData)?);
            Ok(Link {
                terms,
                state: Box::new(MemoryLink { near, far, abilities, accesses: Vec::new(), reported: false }),
            })
        };
        let offer = Offer { bytes: near.to_ne_bytes().into(), descriptors: Vec::new() };
        Ok(Proposal { offer, complete: Box::new(complete), waits: false })
    }
}

struct MemoryLink {
    near: usize,
    far: usize,
    abilities: Abilities,
    accesses: Vec<Started>,
    reported: bool,
}

struct Started {
    access: Access,
    token: Token,
    /// The word as an adapter read it, and that adapter's count then. It writes the word back in a later poll,
    /// so it loses what any other domain does in between, as a real one can.
    latched: Option<(u64, u64)>,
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

    fn advance_access(&mut self, fabric: &MemoryFabric, link: LinkId, sink: &mut dyn Sink) -> bool {
        let (mut network, faults) = (fabric.network(), fabric.faults);
        if self.accesses.is_empty() || network.ends[self.near].severed {
            return false;
        }
        let index = network.dice.usize(..self.accesses.len());
        let Started { access, token, latched } = &mut self.accesses[index];
        let Access { key: RemoteKey([address, ..]), offset, local, action } = *access;
        let theirs = Span { address: (address as usize).wrapping_add(offset), len: local.len };
        let permits = |&(span, rights): &(Span, Rights)| {
            span.contains(theirs) && (action == Action::Read || rights == Rights::All)
        };
        let succeeded = network.ends[self.far].exposed.iter().any(permits)
            && (action.is_atomic() || !network.rolls(faults.fail_copy));
        // SAFETY: the access vouches for `local`, and the exposure, which the lock holds in place, for `theirs`.
        unsafe {
            match self.abilities.atomics {
                _ if !succeeded && action == Action::Write => {}
                _ if !succeeded => local.pointer().write_bytes(0xEE, local.len),
                Some(AtomicDomain::Adapter(id)) if action.is_atomic() => {
                    let (word, finished) =
                        (theirs.pointer().cast::<u64>(), &mut network.adapters[id as usize]);
                    let Some((mut value, _)) = latched.filter(|(_, seen)| seen == finished) else {
                        *latched = Some((word.read(), *finished));
                        return true;
                    };
                    access.perform_on(Span::new((&raw mut value).cast(), local.len));
                    word.write(value);
                    *finished += 1;
                }
                _ => assert!(access.perform_on(theirs), "an atomic is misaligned"),
            }
        }
        let token = *token;
        self.accesses.swap_remove(index);
        // The access has had its effect, but no one hears of it.
        if network.rolls(faults.sever) {
            network.sever([self.near, self.far]);
            return true;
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
            network.sever([near, far]);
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
                worked |= !idle || !state.accesses.is_empty();
            } else {
                worked |= state.deliver(fabric, link, sink) | state.advance_access(fabric, link, sink);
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
    unsafe fn expose(&mut self, link: LinkId, span: Span, rights: Rights) -> Option<RemoteKey> {
        self.fabric.network().ends[self.links[&link].near].exposed.push((span, rights));
        Some(RemoteKey([span.address as u64, span.len as u64, 0]))
    }

    fn withdraw(&mut self, link: LinkId, RemoteKey([address, len, _]): RemoteKey) {
        let exposed = &mut self.fabric.network().ends[self.links[&link].near].exposed;
        let span = Span { address: address as usize, len: len as usize };
        if let Some(index) = exposed.iter().position(|(other, _)| *other == span) {
            exposed.swap_remove(index);
        }
    }

    unsafe fn start(&mut self, link: LinkId, access: Access, token: Token) {
        self.links.get_mut(&link).expect("not attached").accesses.push(Started {
            access,
            token,
            latched: None,
        });
    }

    fn abilities(&mut self, link: LinkId, _: RemoteKey) -> Abilities {
        self.links[&link].abilities
    }

    fn prefers_read(&mut self, _: LinkId, _: RemoteKey, _: usize) -> bool {
        !self.fabric.network().rolls(self.fabric.faults.fail_copy)
    }
}
