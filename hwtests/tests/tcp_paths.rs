//! The TCP fabric tells a dead path from an outage or a slow peer, with no engine above it.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use weft_fabric::{Alarm, Endpoint, Fabric, Header, Incoming, LinkId, Peer, Sink, Token};
use weft_hwtests::rig::{Host, Network, together};
use weft_tcp::Tcp;

const LINK: LinkId = LinkId(0);
const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than it takes to declare a path dead.
const PAST_THE_LIMIT: Duration = Duration::from_secs(24);

#[derive(Default)]
struct Seen {
    frames: usize,
    broken: Option<io::Error>,
}

impl Sink for Seen {
    fn frame(&mut self, _: LinkId, _: Header, _: Incoming<'_>) -> ControlFlow<()> {
        self.frames += 1;
        ControlFlow::Continue(())
    }

    fn access_ended(&mut self, _: LinkId, _: Token, _: bool) {}

    fn broken(&mut self, _: LinkId, cause: io::Error) {
        self.broken = Some(cause);
    }
}

struct Pair {
    /// The sender's, then the receiver's.
    ends: [(Box<dyn Endpoint>, Seen); 2],
    sent: usize,
    receiver_is_stopped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Load {
    Idle,
    InFlight,
    FullWindow,
}

const LOADS: [Load; 3] = [Load::Idle, Load::InFlight, Load::FullWindow];

impl Pair {
    fn between(a: &Host, b: &Host) -> Self {
        let listener = b.within(|| TcpListener::bind((b.ipv4(), 0))).unwrap();
        let near = a.within(|| TcpStream::connect(listener.local_addr().unwrap())).unwrap();
        let [(near, ours), (far, theirs)] = [near, listener.accept().unwrap().0].map(|stream| {
            let (mut connector, endpoint) = Tcp.open(&Arc::new(Alarm::new().unwrap())).unwrap();
            (endpoint, connector.propose(LINK, Peer { stream: Some(stream), ..Peer::default() }).unwrap())
        });
        let ends = [(near, (ours.complete)(theirs.offer)), (far, (theirs.complete)(ours.offer))];
        let ends = ends.map(|(mut endpoint, link)| {
            endpoint.attach(LINK, link.unwrap());
            (endpoint, Seen::default())
        });
        Self { ends, sent: 0, receiver_is_stopped: false }
    }

    fn send(&mut self, len: usize) -> bool {
        let taken = self.ends[0].0.send(LINK, Header::default(), vec![0; len][..].into()).is_some();
        self.sent += usize::from(taken);
        taken
    }

    /// Brings the connection into the state `load`, and strikes it with `fault`.
    fn strike(&mut self, load: Load, fault: impl FnOnce()) {
        self.receiver_is_stopped = load == Load::FullWindow;
        while self.receiver_is_stopped && self.send(60_000) {
            while self.send(60_000) {}
            self.run(Duration::from_secs(1), |_| false);
        }
        fault();
        assert!(load != Load::InFlight || self.send(60_000));
    }

    /// Polls until `done` holds or `limit` has passed. Returns why the sender's link broke, if it did.
    fn run(&mut self, limit: Duration, done: impl Fn(&Self) -> bool) -> Option<String> {
        let start = Instant::now();
        while start.elapsed() < limit && !done(self) && self.ends[0].1.broken.is_none() {
            for (endpoint, seen) in &mut self.ends[..if self.receiver_is_stopped { 1 } else { 2 }] {
                while endpoint.poll(seen) {}
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        self.ends[0].1.broken.as_ref().map(io::Error::to_string)
    }

    fn has_delivered(&self) -> bool {
        self.ends[1].1.frames == self.sent
    }

    #[track_caller]
    fn assert_delivers(&mut self, len: usize) {
        self.receiver_is_stopped = false;
        self.run(PATIENCE, Self::has_delivered);
        self.send(len);
        assert_eq!(self.run(PATIENCE, Self::has_delivered), None);
        assert!(self.has_delivered());
    }
}

#[test]
#[ignore = "needs root"]
fn a_forgotten_flow_breaks_the_link() {
    together(LOADS, |load| {
        let network = Network::new();
        let (a, b) = (network.host("a"), network.host("b"));
        let mut pair = Pair::between(&a, &b);
        pair.strike(load, || assert_eq!(network.forget_flows(&a), 1));
        let cause = pair.run(PATIENCE, |_| false).expect("the link never broke");
        assert!(!cause.contains("MTU"), "{cause}");
    });
}

#[test]
#[ignore = "needs root"]
fn a_link_outlasts_a_ten_second_outage_and_a_stopped_reader() {
    together(LOADS, |load| {
        let network = Network::new();
        let (a, b) = (network.host("a"), network.host("b"));
        let mut pair = Pair::between(&a, &b);
        pair.strike(load, || network.isolate(&b));
        assert_eq!(pair.run(Duration::from_secs(10), |_| false), None);
        network.heal();
        assert_eq!(pair.run(PAST_THE_LIMIT - Duration::from_secs(10), |_| false), None);
        pair.assert_delivers(8);
    });
}

#[test]
#[ignore = "needs root"]
fn an_mtu_black_hole_is_named_and_the_next_link_gets_through() {
    let network = Network::new();
    // Narrow paths are remembered by address, so these differ from those of the other tests in this process.
    let [_, _, a, b] = ["unused", "unused", "a", "b"].map(|name| network.host(name));
    network.make_mtu_black_hole([&a, &b]);
    let mut pair = Pair::between(&a, &b);
    pair.assert_delivers(8);
    pair.send(60_000);
    let cause = pair.run(PATIENCE, Pair::has_delivered).expect("the link never broke");
    assert!(cause.contains("suspected MTU fault"), "{cause}");
    let mut pair = Pair::between(&a, &b);
    pair.assert_delivers(60_000);
    let mut reverse = Pair::between(&b, &a);
    reverse.assert_delivers(60_000);
}
