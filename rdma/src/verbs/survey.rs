//! Finds out which routes between two processes work, and at what MTU.
//!
//! The side with the greater id leads. It pings the best routes at full size, then others and smaller sizes;
//! the follower echoes at the same size; and the leader announces its choice. The echo and the announcement
//! carry queue-pair numbers, so that queue pairs are made only on ports that have been heard from.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use serde::{Deserialize, Serialize};

use super::beacon::Text;
use super::ibv::{AddressHandle, sys};
use super::path::PairNumbers;
use super::port::Port;
use super::route::{Map, Route, mtu_bytes};

/// Rounds lengthen from this, or many surveys at once would keep a busy host from answering any.
const SHORTEST_ROUND: Duration = Duration::from_millis(20);
/// Only the best routes are tried for so many rounds, which is all that a healthy network ever sees.
const HOPEFUL_ROUNDS: usize = 2;
/// After them each round tries so many other routes, few enough not to flood a beacon.
const OTHERS_PER_ROUND: usize = 4;
/// Once something works, better routes and sizes have so many rounds to answer.
const GRACE_ROUNDS: usize = 12;
const ANNOUNCEMENTS: usize = 25;
const LEADER_PATIENCE: Duration = Duration::from_secs(4);
/// The leader can overrun by a neighbour look-up or two.
const FOLLOWER_PATIENCE: Duration = Duration::from_secs(7);
/// Patience runs only during naps, so that a slow host is not taken for a dead path, but lasts at most so many
/// times as long.
const MOST_STRETCH: u32 = 4;
const SMALLEST_MTU: u8 = sys::IBV_MTU_256 as u8;

/// A route that works.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Finding {
    pub route: Route,
    pub mtu: u8,
    /// Those of the side that told us, or that is telling.
    pub pairs: PairNumbers,
}

/// Routes are as their sender sees them.
#[derive(Serialize, Deserialize)]
enum Note {
    Ping { route: Route, mtu: u8 },
    Echo(Finding),
    Choice(Vec<Finding>),
    Agreed,
}

/// Our mailboxes on some ports, open from before the peer can know of them.
pub(super) struct Listener {
    pub id: u64,
    pub ports: Vec<Arc<Port>>,
}

impl Listener {
    pub fn new(ports: Vec<Arc<Port>>) -> Self {
        let id = weft_fabric::random();
        ports.iter().for_each(|port| port.beacon.listen(id));
        Self { id, ports }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.ports.iter().for_each(|port| port.beacon.ignore(self.id));
    }
}

/// Gives the numbers of our queue pairs on the port with this index, making them if need be.
pub(super) type Prepare<'a> = &'a mut dyn FnMut(u8) -> io::Result<PairNumbers>;

pub(super) struct Survey<'a> {
    listener: &'a Listener,
    peer: u64,
    map: &'a Map,
    routes: Vec<Route>,
    handles: BTreeMap<Route, io::Result<Arc<AddressHandle>>>,
    /// The largest size that each route has echoed.
    found: BTreeMap<Route, Finding>,
    most_paths: usize,
    start: Instant,
    napped: Duration,
}

impl<'a> Survey<'a> {
    pub fn new(listener: &'a Listener, peer: u64, map: &'a Map, most_paths: usize) -> Self {
        Self {
            listener,
            peer,
            map,
            routes: map.routes(),
            handles: BTreeMap::new(),
            found: BTreeMap::new(),
            most_paths,
            start: Instant::now(),
            napped: Duration::ZERO,
        }
    }

    /// The routes to use, of which there is at least one, in the same order on both sides.
    pub fn run(mut self, prepare: Prepare<'_>) -> io::Result<Vec<Finding>> {
        if self.routes.is_empty() {
            Err(self.failure())
        } else if self.listener.id > self.peer {
            self.explore();
            self.announce(prepare)
        } else {
            self.follow(prepare)
        }
    }

    fn end_of_round(&self) -> Instant {
        Instant::now() + SHORTEST_ROUND.max(self.start.elapsed() / 16)
    }

    fn has_lost(&self, patience: Duration) -> bool {
        self.napped > patience || self.start.elapsed() > patience * MOST_STRETCH
    }

    fn next_note(&mut self, until: Instant) -> Option<Note> {
        loop {
            let text = self.listener.ports.iter().find_map(|port| port.beacon.take(self.listener.id));
            match text.map(|text| postcard::from_bytes(&text)) {
                Some(Ok(note)) => return Some(note),
                _ if Instant::now() >= until => return None,
                _ => {}
            }
            let nap = (self.start.elapsed() / 8).clamp(Duration::from_micros(20), SHORTEST_ROUND / 2);
            thread::sleep(nap);
            self.napped += nap;
        }
    }

    fn send(&mut self, route: Route, mtu: u8, note: &Note) {
        let port = &self.listener.ports[usize::from(route.near.port)];
        let handle = self.handles.entry(route).or_insert_with(|| {
            let vector = self.map.vector(route, port.listing.port, port.listing.options);
            AddressHandle::new(&port.device, vector, self.map.ports(route)[1].beacon).map(Arc::new)
        });
        let mut text: Text = [0; _];
        postcard::to_slice(note, &mut text).expect("the longest note fits");
        handle.iter().for_each(|handle| port.beacon.send(handle, self.peer, &text, mtu_bytes(mtu)));
    }

    /// A route and size of the peer's, as we see them, if they are possible.
    fn admit(&self, route: Route, mtu: u8) -> Option<Route> {
        let route = route.reversed();
        (self.routes.contains(&route) && (SMALLEST_MTU..=self.map.mtu(route)).contains(&mtu)).then_some(route)
    }

    fn plan(&self, works: impl Fn(&Route) -> bool) -> Vec<Route> {
        self.map.plan(self.routes.iter().copied().filter(works), self.most_paths)
    }

    fn is_addressable(&self, route: &Route) -> bool {
        !matches!(self.handles.get(route), Some(Err(_)))
    }

    /// Whether an echo on `route` could improve on what has been found.
    fn is_open_question(&self, route: &Route) -> bool {
        self.is_addressable(route)
            && self.found.get(route).is_none_or(|finding| finding.mtu < self.map.mtu(*route))
            && self.plan(|other| other == route || self.found.contains_key(other)).contains(route)
    }

    fn explore(&mut self) {
        let mut grace = GRACE_ROUNDS;
        for round in 0.. {
            self.ping(round);
            let until = self.end_of_round();
            loop {
                if !self.routes.iter().any(|route| self.is_open_question(route)) {
                    return;
                }
                let Some(note) = self.next_note(until) else { break };
                if let Note::Echo(echo) = note
                    && let Some(route) = self.admit(echo.route, echo.mtu)
                    && self.found.get(&route).is_none_or(|best| best.mtu < echo.mtu)
                {
                    self.found.insert(route, Finding { route, ..echo });
                }
            }
            grace -= usize::from(!self.found.is_empty());
            if grace == 0 || self.has_lost(LEADER_PATIENCE) {
                return;
            }
        }
    }

    fn ping(&mut self, round: usize) {
        let best = self.plan(|route| self.is_addressable(route));
        let open = self.routes.iter().copied().filter(|route| self.is_open_question(route));
        let (mut due, others): (Vec<_>, Vec<_>) =
            open.partition(|route| best.contains(route) || self.found.contains_key(route));
        let widening = round.checked_sub(HOPEFUL_ROUNDS);
        due.extend(
            widening.and_then(|turn| others.chunks(OTHERS_PER_ROUND).cycle().nth(turn)).unwrap_or_default(),
        );
        for route in due {
            let full = self.map.mtu(route);
            let next = self.found.get(&route).map_or(SMALLEST_MTU, |finding| finding.mtu + 1);
            for mtu in [full].into_iter().chain(widening.map(|_| next).filter(|&next| next < full)) {
                self.send(route, mtu, &Note::Ping { route, mtu });
            }
        }
    }

    fn announce(&mut self, prepare: Prepare<'_>) -> io::Result<Vec<Finding>> {
        let (mut ours, mut theirs, mut error) = (Vec::new(), Vec::new(), None);
        for route in self.plan(|route| self.found.contains_key(route)) {
            match prepare(route.near.port) {
                Ok(pairs) => {
                    ours.push(Finding { pairs, ..self.found[&route] });
                    theirs.push(self.found[&route]);
                }
                Err(cause) => error = Some(cause),
            }
        }
        let route = ours.first().ok_or_else(|| error.unwrap_or_else(|| self.failure()))?.route;
        let choice = Note::Choice(ours);
        // Only the answer may have been lost, and the engine finds out if the follower has failed.
        for _ in 0..ANNOUNCEMENTS {
            self.send(route, SMALLEST_MTU, &choice);
            let until = self.end_of_round();
            if std::iter::from_fn(|| self.next_note(until)).any(|note| matches!(note, Note::Agreed)) {
                break;
            }
        }
        Ok(theirs)
    }

    fn follow(&mut self, prepare: Prepare<'_>) -> io::Result<Vec<Finding>> {
        let mut error = None;
        while !self.has_lost(FOLLOWER_PATIENCE) {
            let Some(note) = self.next_note(self.end_of_round()) else { continue };
            match note {
                Note::Ping { route, mtu } => {
                    let Some(route) = self.admit(route, mtu) else { continue };
                    match prepare(route.near.port) {
                        Ok(pairs) => self.send(route, mtu, &Note::Echo(Finding { route, mtu, pairs })),
                        Err(cause) => error = Some(cause),
                    }
                }
                Note::Choice(choice) if (1..=self.most_paths).contains(&choice.len()) => {
                    let admit = |theirs: Finding| {
                        Some(Finding { route: self.admit(theirs.route, theirs.mtu)?, ..theirs })
                    };
                    let Some(choice) = choice.into_iter().map(admit).collect::<Option<Vec<_>>>() else {
                        continue;
                    };
                    self.send(choice[0].route, SMALLEST_MTU, &Note::Agreed);
                    return Ok(choice);
                }
                _ => {}
            }
        }
        Err(error.unwrap_or_else(|| self.failure()))
    }

    fn failure(&self) -> io::Error {
        let outcome = |route: &Route| match self.handles.get(route) {
            Some(Err(cause)) => format!("{} has no route ({cause})", self.map.describe(*route)),
            _ => format!("{} got no answer", self.map.describe(*route)),
        };
        let mut outcomes: Vec<String> = self.routes.iter().take(4).map(outcome).collect();
        if outcomes.is_empty() {
            let [near, far] = [&self.map.near, &self.map.far]
                .map(|ports| ports.iter().map(|port| &*port.name).collect::<Vec<_>>().join(","));
            outcomes.push(format!("{near} and the peer's {far} differ in kind of network or in partition"));
        }
        io::Error::other(format!(
            "the peer is alive, but RDMA packets do not reach it: {}. Check that the ports share a network \
             and, for RoCE, that routes exist and UDP port 4791 is open, or name other ports in WEFT_DEVICES",
            outcomes.join("; ")
        ))
    }
}
