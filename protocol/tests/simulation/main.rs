//! Real messengers and replay on the in-memory fabric, under thousands of seeded fault schedules.
//!
//! A failure prints its seed. `WEFT_TEST_SEED=n` runs that one alone.

mod windows;

use std::sync::Arc;

use fastrand::Rng;
use weft_fabric::memory::{Faults, MemoryFabric};
use weft_fabric::{Alarm, Buffer, Connector, Endpoint, Fabric, Header, LinkId, conformance};
use weft_protocol::{
    ContextId, Ending, Envelope, Generation, Intent, Message, Messenger, Mode, Notice, Operation, Outcome,
    Rank, Receive, Replay, Tag,
};

const CONTEXT: ContextId = ContextId(9);
const EAGER_LIMIT: usize = 600;
const NODES: usize = 3;

struct Node {
    messenger: Messenger,
    endpoint: Replay,
    connector: Box<dyn Connector>,
}

/// An operation, with the memory that it uses.
struct Started {
    operation: &'static Operation,
    bytes: Vec<u8>,
}

struct Network {
    fabric: MemoryFabric,
    nodes: Vec<Node>,
    /// The latest generation of each pair's link.
    generations: [[u16; NODES]; NODES],
    relinks: usize,
}

impl Network {
    fn new(faults: Faults, alarm: &Arc<Alarm>) -> Self {
        let fabric = MemoryFabric::new(faults, EAGER_LIMIT);
        let open = |_| {
            let (connector, endpoint) = fabric.open(alarm).unwrap();
            Node { messenger: Messenger::default(), endpoint: Replay::new(endpoint), connector }
        };
        Self { nodes: (0..NODES).map(open).collect(), fabric, generations: Default::default(), relinks: 0 }
    }

    /// Does what the service threads do: takes down a pair's link, if there is one, and makes a new one.
    fn link(&mut self, a: usize, b: usize) {
        let generation = Generation(self.generations[a][b] + 1);
        (self.generations[a][b], self.generations[b][a]) = (generation.0, generation.0);
        self.relinks += usize::from(generation.0 > 1);
        let ids = [b, a].map(|peer| LinkId(peer as u32));
        let [near, far] = self.nodes.get_disjoint_mut([a, b]).unwrap();
        let made =
            conformance::link(&self.fabric, [(&mut *near.connector, ids[0]), (&mut *far.connector, ids[1])]);
        for ((node, id), made) in [near, far].into_iter().zip(ids).zip(made) {
            node.messenger.suspend(&mut node.endpoint, id);
            node.messenger.open(id, made.terms, generation);
            node.endpoint.attach(id, made);
        }
    }

    fn progress(&mut self, at: usize) {
        let node = &mut self.nodes[at];
        node.messenger.progress(&mut node.endpoint);
        while let Some(notice) = self.nodes[at].messenger.take_notice() {
            match notice {
                Notice::NeedsLink(peer) if self.generations[at][peer.index()] == 0 => {
                    self.link(at, peer.index())
                }
                Notice::Broken(peer, Generation(which), _) if self.generations[at][peer.index()] == which => {
                    self.link(at, peer.index())
                }
                Notice::Violation(_, what) => panic!("a messenger sent {what}"),
                _ => {}
            }
        }
    }

    fn settle(&mut self, done: impl Fn() -> bool) {
        let finished = (0..200_000).any(|round| {
            self.progress(round % NODES);
            done()
        });
        assert!(finished, "it hangs");
    }

    fn send(&mut self, from: usize, to: usize, tag: u32, mode: Mode, bytes: Vec<u8>) -> Started {
        let operation: &'static Operation = Box::leak(Box::default());
        let (envelope, buffer) = (
            Envelope::new(CONTEXT, Rank(from as u32), Tag(tag)),
            Buffer::contiguous(bytes.as_ptr(), bytes.len()),
        );
        let (message, node) =
            (Message { link: LinkId(to as u32), envelope, buffer, mode }, &mut self.nodes[from]);
        // SAFETY: every test keeps what it has started until that is done.
        match unsafe { node.messenger.try_send(&mut node.endpoint, &message) } {
            Some(rest) => node.messenger.queue(&mut node.endpoint, rest, operation),
            None => operation.finish(message.report(Outcome::Completed)),
        }
        Started { operation, bytes }
    }

    fn receive(&mut self, at: usize, from: usize, tag: Option<u32>, room: usize) -> Started {
        let (operation, mut bytes): (&'static Operation, _) = (Box::leak(Box::default()), vec![0; room]);
        let pattern = Envelope::pattern(CONTEXT, Some(Rank(from as u32)), tag.map(Tag));
        let intent = Intent::Store(Buffer::contiguous(bytes.as_mut_ptr(), room));
        let node = &mut self.nodes[at];
        // SAFETY: as in `send`.
        unsafe {
            node.messenger.receive(
                &mut node.endpoint,
                &Receive { link: Some(LinkId(from as u32)), pattern, intent },
                operation,
            )
        };
        Started { operation, bytes }
    }
}

fn noise(dice: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    dice.fill(&mut bytes);
    bytes
}

/// Random sends, receives and cancels; then each pair's receives must hold its uncancelled sends, in order.
fn traffic(network: &mut Network, dice: &mut Rng) {
    let [mut sends, mut receives]: [[[Vec<Started>; NODES]; NODES]; 2] = Default::default();
    let room = |dice: &mut Rng| if dice.u8(..8) == 0 { dice.usize(..1000) } else { 4000 };
    for _ in 0..200 {
        let from = dice.usize(..NODES);
        let to = (from + dice.usize(1..NODES)) % NODES;
        match dice.u8(..16) {
            0..4 => {
                let (len, mode) = (
                    [dice.usize(..40), dice.usize(..700), dice.usize(..4000)][dice.usize(..3)],
                    dice.u8(..4),
                );
                let mode = if mode == 0 { Mode::Synchronous } else { Mode::Standard };
                sends[from][to].push(network.send(from, to, dice.u32(..2), mode, noise(dice, len)));
            }
            4..7 => receives[from][to].push(network.receive(to, from, None, room(dice))),
            7 => {
                let (list, at) =
                    if dice.bool() { (&sends[from][to], from) } else { (&receives[from][to], to) };
                let node = &mut network.nodes[at];
                // SAFETY: that node started it.
                list.last().into_iter().for_each(|last| unsafe {
                    node.messenger.cancel(&mut node.endpoint, last.operation, Outcome::Cancelled)
                });
            }
            _ => network.progress(from),
        }
    }
    for (from, to) in (0..NODES).flat_map(|from| (1..NODES).map(move |step| (from, (from + step) % NODES))) {
        let (sends, receives) = (&sends[from][to], &mut receives[from][to]);
        receives.extend(sends.iter().map(|_| network.receive(to, from, None, room(dice))));
        let counts = |started: &&Started| {
            started.operation.is_done() && started.operation.report().outcome != Outcome::Cancelled
        };
        let (sent, received) = (|| sends.iter().filter(counts), || receives.iter().filter(counts));
        network.settle(|| {
            sends.iter().all(|send| send.operation.is_done()) && received().count() >= sent().count()
        });
        (0..30).for_each(|round| network.progress(round % NODES));
        assert_eq!(received().count(), sent().count(), "a message arrived twice, or after being cancelled");
        for (send, receive) in sent().zip(received()) {
            let (report, kept) = (receive.operation.report(), send.bytes.len().min(receive.bytes.len()));
            assert_eq!(
                (report.length, report.envelope),
                (send.bytes.len(), send.operation.report().envelope)
            );
            assert_eq!(
                report.outcome,
                if kept < send.bytes.len() { Outcome::Truncated } else { Outcome::Completed }
            );
            assert!(receive.bytes[..kept] == send.bytes[..kept], "a message is corrupt");
        }
    }
    network.nodes.iter_mut().for_each(|node| node.messenger.shut_down(&mut node.endpoint));
}

/// Faults of every kind, with links that break rarely, often or all the time.
fn breaking(seed: u64) -> Faults {
    Faults { sever: [0.005, 0.02, 0.1][seed as usize % 3], ..Faults::lossless(seed) }
}

/// Runs `scenario` under so many seeds, and returns how many links were replaced.
fn explore(seeds: u64, faults: impl Fn(u64) -> Faults, scenario: impl Fn(&mut Network, &mut Rng)) -> usize {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("failed with WEFT_TEST_SEED={}", self.0);
            }
        }
    }
    let seeds = std::env::var("WEFT_TEST_SEED")
        .map_or(0..seeds, |seed| seed.parse().map(|seed| seed..seed + 1).unwrap());
    let alarm = Arc::new(Alarm::new().unwrap());
    let run = |seed: Seed| {
        let mut network = Network::new(faults(seed.0), &alarm);
        scenario(&mut network, &mut Rng::with_seed(seed.0));
        network.relinks
    };
    seeds.map(Seed).map(run).sum()
}

#[test]
fn messages_survive_refusals_splits_delays_and_failed_reads() {
    assert_eq!(explore(2000, Faults::lossless, traffic), 0);
}

#[test]
fn messages_survive_links_that_keep_breaking() {
    let relinks = explore(3000, breaking, traffic);
    assert!(relinks > 0);
}

#[test]
fn a_flood_runs_out_of_credit_and_its_last_message_can_still_be_received_first() {
    const COUNT: u32 = 9000;
    explore(2, Faults::lossless, |network, _| {
        let payload = |tag: u32| vec![tag as u8; 500];
        let sends: Vec<_> =
            (0..COUNT).map(|tag| network.send(0, 1, tag, Mode::Standard, payload(tag))).collect();
        for tag in (0..COUNT).rev() {
            let receive = network.receive(1, 0, Some(tag), 500);
            network.settle(|| receive.operation.is_done());
            assert_eq!(receive.bytes, payload(tag));
        }
        network.settle(|| sends[sends.len() - 1].operation.is_done());
        assert!(sends.iter().all(|send| send.operation.is_done()));
        assert!(network.nodes[0].messenger.counters(LinkId(1)).rendezvous > 0);
    });
}

#[test]
fn losing_a_peer_at_any_moment_ends_every_operation_that_needs_it() {
    explore(500, Faults::lossless, |network, dice| {
        let lengths = [10, 500, 3000, 20, 3000];
        let mut started: Vec<_> =
            lengths.map(|len| network.send(0, 1, 0, Mode::Synchronous, vec![1; len])).into();
        let theirs = lengths.map(|len| {
            (network.send(1, 0, 0, Mode::Standard, vec![2; len]), network.receive(1, 0, None, len))
        });
        started.extend(lengths[..3].iter().map(|&len| network.receive(0, 1, None, len)));
        (0..dice.usize(..80)).for_each(|_| network.progress(dice.usize(..2)));
        let [survivor, dead, _] = &mut network.nodes[..] else { unreachable!() };
        survivor.messenger.close(&mut survivor.endpoint, LinkId(1), Ending::Lost);
        dead.messenger.shut_down(&mut dead.endpoint);
        drop(theirs);
        started.extend(lengths[3..].iter().map(|&len| network.receive(0, 1, None, len)));
        for (index, Started { operation, bytes }) in started.iter().enumerate() {
            assert!(operation.is_done());
            let whole = bytes.iter().all(|&byte| byte == if index < 5 { 1 } else { 2 });
            assert!(
                operation.report().outcome == Outcome::PeerLost
                    || operation.report().outcome == Outcome::Completed && whole
            );
        }
    });
}

#[test]
fn garbled_frames_cost_only_their_link() {
    explore(
        weft_fabric::fuzz::effort(3000) as u64,
        |seed| Faults { seed, ..Faults::default() },
        |network, dice| {
            let started =
                [network.send(0, 1, 0, Mode::Standard, vec![1; 3000]), network.receive(0, 1, None, 100)];
            network.progress(0);
            for _ in 0..12 {
                let first = dice.u64(1..13) | dice.u64(..200) << 8 | dice.u64(..3) << 32;
                let (header, len) = (
                    Header([first, [CONTEXT.0, 0][dice.usize(..2)], dice.u64(..2)]),
                    [0, 32, dice.usize(..200)][dice.usize(..3)],
                );
                network.nodes[1].endpoint.send(LinkId(0), header, noise(dice, len)[..].into());
                let node = &mut network.nodes[0];
                node.messenger.progress(&mut node.endpoint);
            }
            while network.nodes[0].messenger.take_notice().is_some() {}
            let (send, receive) =
                (network.send(2, 0, 0, Mode::Standard, vec![5; 900]), network.receive(0, 2, Some(0), 900));
            (0..40).for_each(|round| network.progress(round % 2 * 2));
            assert!(send.operation.is_done() && receive.bytes == send.bytes);
            network.nodes.iter_mut().for_each(|node| node.messenger.shut_down(&mut node.endpoint));
            assert!(started.iter().all(|started| started.operation.is_done()));
        },
    );
}
