//! The dialler's side of a new connection: race the peer's addresses, and keep the first that proves right.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use socket2::SockAddr;
use weft_fabric::{LinkId, ProcessId};
use weft_protocol::Ending;
use weft_protocol::handshake::{Hello, Refusal, Secret, Target};
use zerocopy::IntoBytes;

use super::linking::Negotiation;
use super::message::{Card, Control, Purpose};
use super::sessions::Peer;
use super::{Role, Service, Timer, sockets};

/// An address gets this start on the next, so that the better one wins when both work.
const STAGGER: Duration = Duration::from_millis(15);
/// Attempts that are still unanswered after this long are made afresh.
const ROUND: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Long enough for an outage of 10 s, and for a peer that we cannot reach to dial us.
const DEADLINE: Duration = Duration::from_secs(22);
/// A kernel that accepts for a process that does not answer usually means a debugger. Each round is then twice
/// as long, so as not to fill its backlog, and this many take about an hour.
const STOPPED_ROUNDS: u32 = 10;
/// A host that used to accept and now refuses has lost the process, unless a firewall is resetting everything.
const REFUSED_DEADLINE: Duration = Duration::from_secs(2);
/// If we were the ones who were stopped, time has passed without anything being tried.
const FEWEST_ROUNDS: u32 = 3;
const UNIX: &str = "its Unix socket";

pub type DialKey = (LinkId, Purpose);

/// Whom a dial is for.
pub struct Destination {
    pub process: ProcessId,
    pub target: Target,
    pub secret: Secret,
    /// Its Unix socket should be within reach.
    pub neighbour: bool,
}

impl Destination {
    pub fn of(card: &Card, neighbour: bool) -> Self {
        Self { process: card.id, target: card.id.to_bytes(), secret: card.secret, neighbour }
    }
}

pub struct Dial {
    to: Destination,
    addresses: Vec<SocketAddr>,
    /// The next address of this round.
    next: usize,
    /// Connections under way.
    attempts: Vec<usize>,
    /// One of them has been sent our proof.
    proven: bool,
    outcomes: BTreeMap<String, String>,
    rounds: u32,
    start: Instant,
    deadline: Duration,
    /// Where the last session was.
    formerly: Option<IpAddr>,
    /// For how many rounds the peer has looked stopped.
    stopped_rounds: u32,
    /// An address that is not also ours has refused.
    refused: bool,
    /// The latest attempt failed because this process has no descriptor left.
    starved: bool,
    due: Option<Instant>,
}

impl Dial {
    pub fn is_proven(&self) -> bool {
        self.proven
    }

    pub fn so_far(&self) -> String {
        if self.outcomes.is_empty() { "no answer yet".into() } else { self.tried() }
    }

    fn tried(&self) -> String {
        let outcomes: Vec<String> =
            self.outcomes.iter().map(|(address, outcome)| format!("{address} {outcome}")).collect();
        if outcomes.is_empty() {
            "it has no address that could lead there from here".into()
        } else {
            outcomes.join("; ")
        }
    }
}

impl Service {
    /// Starts dialling. A neighbour's Unix socket is tried first, except for a stream.
    pub(super) fn dial(
        &mut self,
        key: DialKey,
        to: Destination,
        addresses: Vec<SocketAddr>,
        formerly: Option<IpAddr>,
    ) {
        let (start, outcomes) = (Instant::now(), BTreeMap::new());
        let (attempts, deadline) = (Vec::new(), DEADLINE);
        // A peer with no address may yet dial us, but a port never will.
        let deadline = if addresses.is_empty() && matches!(key.1, Purpose::Knock(_)) {
            Duration::ZERO
        } else {
            deadline
        };
        self.dials.insert(
            key,
            Dial {
                to,
                addresses,
                next: 0,
                attempts,
                proven: false,
                outcomes,
                rounds: 0,
                start,
                deadline,
                formerly,
                stopped_rounds: 0,
                refused: false,
                starved: false,
                due: None,
            },
        );
        self.begin_round(key);
    }

    /// Stops dialling, and closes the attempts under way.
    pub(super) fn hang_up(&mut self, key: DialKey) -> Option<Dial> {
        let mut dial = self.dials.remove(&key)?;
        dial.attempts.drain(..).for_each(|attempt| drop(self.remove_connection(attempt)));
        Some(dial)
    }

    fn dial_again_in(&mut self, key: DialKey, delay: Duration) {
        let due = self.set_timer(delay, Timer::Dial(key));
        self.dials.entry(key).and_modify(|dial| dial.due = Some(due));
    }

    pub(super) fn dial_timer(&mut self, key: DialKey, due: Instant) {
        match self.dials.get(&key).filter(|dial| dial.due == Some(due)) {
            Some(dial) if dial.next < dial.addresses.len() => self.try_next_address(key),
            Some(_) => self.begin_round(key),
            None => {}
        }
    }

    fn begin_round(&mut self, key: DialKey) {
        let Some(mut dial) = self.dials.remove(&key) else { return };
        let mut stopped = false;
        for attempt in dial.attempts.drain(..) {
            let connection = self.remove_connection(attempt);
            if let Role::AwaitingChallenge { address, .. } | Role::AwaitingWelcome { address, .. } =
                connection.role
            {
                let accepted = connection.stream.connected;
                let plausible = !matches!(key.1, Purpose::Knock(_))
                    && dial.formerly.is_none_or(|known| {
                        address.parse::<SocketAddr>().is_ok_and(|address| address.ip() == known)
                    });
                stopped |= accepted && plausible && is_acknowledged(&connection.stream.socket);
                dial.outcomes.insert(
                    address,
                    if accepted { "accepted but did not answer" } else { "timed out" }.into(),
                );
            }
        }
        if stopped && dial.stopped_rounds < STOPPED_ROUNDS {
            (dial.stopped_rounds, dial.start) = (dial.stopped_rounds + 1, Instant::now());
        }
        if dial.rounds >= FEWEST_ROUNDS
            && dial.start.elapsed() > dial.deadline
            && !self.keep_hoping(key, &mut dial)
        {
            return self.give_up(key, &dial);
        }
        (dial.rounds, dial.next, dial.proven, dial.due) = (dial.rounds + 1, 0, false, None);
        let (address, neighbour) = (sockets::unix_address(dial.to.process), dial.to.neighbour);
        self.dials.insert(key, dial);
        // On another host anyone could take the name, and listen in on the handshake.
        if matches!(key.1, Purpose::Stream(_)) || !neighbour {
            return self.try_next_address(key);
        }
        match self.attempt(key, &address, UNIX.into()) {
            // Only that process can have the name, so there is no one to race and no reason to time out.
            Ok(()) => _ = self.dials.entry(key).and_modify(|dial| dial.next = dial.addresses.len()),
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                let dial = self.dials.get_mut(&key).expect("just inserted");
                let was_local =
                    dial.formerly.is_none() && self.peers.get(&key.0).is_some_and(|peer| peer.epoch > 0);
                if key.1 == Purpose::Session && (dial.addresses.is_empty() || was_local) {
                    return self.lose(key.0, "its process has ended".into());
                }
                // Cloned machines can look alike, so a neighbour's TCP addresses still get a brief try.
                (dial.deadline, dial.refused) = (Duration::ZERO, true);
                self.try_next_address(key);
            }
            // Its backlog is full, because it is busy or stopped.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.dials
                    .entry(key)
                    .and_modify(|dial| (dial.next, dial.start) = (dial.addresses.len(), Instant::now()));
                self.pause(key);
            }
            Err(error) => self.attempt_failed(key, usize::MAX, UNIX.into(), &error),
        }
    }

    fn try_next_address(&mut self, key: DialKey) {
        let Some(dial) = self.dials.get_mut(&key) else { return };
        let Some(&address) = dial.addresses.get(dial.next) else { return self.pause(key) };
        dial.next += 1;
        let delay =
            if dial.next < dial.addresses.len() { STAGGER } else { ROUND * (1 << dial.stopped_rounds) };
        self.dial_again_in(key, delay);
        if let Err(error) = self.attempt(key, &address.into(), address.to_string()) {
            self.attempt_failed(key, usize::MAX, address.to_string(), &error);
        }
    }

    /// Waits before the next round, longer each time.
    fn pause(&mut self, key: DialKey) {
        let rounds = self.dials.get(&key).map_or(0, |dial| dial.rounds);
        self.dial_again_in(key, (SHORTEST_PAUSE * (1 << rounds.min(10))).min(LONGEST_PAUSE));
    }

    fn attempt(&mut self, key: DialKey, to: &SockAddr, address: String) -> io::Result<()> {
        let hello = Hello::new(self.dials[&key].to.target, weft_fabric::random());
        // A session that carries no link would keep the spare descriptor for good.
        let needed = key.1 == Purpose::Session
            && self.peers.get(&key.0).is_some_and(|peer| peer.lanes.iter().any(Negotiation::is_wanted));
        let socket = match sockets::connect(to) {
            Err(error) if needed && self.use_spare(&error) => sockets::connect(to),
            socket => socket,
        };
        let starved = socket.as_ref().is_err_and(sockets::is_shortage);
        self.dials.entry(key).and_modify(|dial| dial.starved = starved);
        let attempt = self.add_connection(socket?, Role::AwaitingChallenge { dial: key, hello, address })?;
        // A new socket raises an event once it is writable, and this leaves then.
        self.connections[attempt].stream.send_bytes(hello.as_bytes(), Vec::new());
        self.dials.entry(key).and_modify(|dial| dial.attempts.push(attempt));
        Ok(())
    }

    /// Notes the end of an attempt whose connection is already gone.
    pub(super) fn attempt_failed(
        &mut self,
        key: DialKey,
        attempt: usize,
        address: String,
        error: &io::Error,
    ) {
        let Some(dial) = self.dials.get_mut(&key) else { return };
        dial.attempts.retain(|&other| other != attempt);
        let refused = error.kind() == io::ErrorKind::ConnectionRefused;
        if refused && address.parse::<SocketAddr>().is_ok_and(|address| Some(address.ip()) == dial.formerly) {
            dial.deadline = dial.deadline.min(dial.start.elapsed() + REFUSED_DEADLINE);
        }
        let ours = |address: SocketAddr| {
            self.me.card.tcp.as_ref().is_some_and(|tcp| tcp.hosts.contains(&address.ip()))
        };
        dial.refused |= refused && !address.parse().is_ok_and(ours);
        // No one will dial a client, and the likeliest reason for a refusal is a stale name.
        let stale = matches!(key.1, Purpose::Knock(_))
            && (refused || error.get_ref().is_some_and(|cause| cause.is::<Refusal>()));
        // Only a session can wait for the spare descriptor.
        if stale || key.1 != Purpose::Session && sockets::is_shortage(error) {
            (dial.deadline, dial.rounds) = (Duration::ZERO, dial.rounds.max(FEWEST_ROUNDS - 1));
        }
        dial.outcomes.insert(address, if refused { "refused".into() } else { error.to_string() });
        if dial.proven && matches!(key.1, Purpose::Knock(_)) {
            // The wait at the port was no part of trying to reach it.
            dial.start = Instant::now();
        }
        dial.proven &= !dial.attempts.is_empty();
        if dial.next < dial.addresses.len() || dial.attempts.is_empty() {
            self.try_next_address(key);
        }
    }

    /// A peer that we only listen for may be computing behind a firewall, and dial us much later. So silence
    /// from one that has never been in touch is reported, but is not a loss until we have something to send.
    fn keep_hoping(&mut self, (link, purpose): DialKey, dial: &mut Dial) -> bool {
        let unneeded = |peer: &Peer| peer.epoch == 0 && !peer.lanes.iter().any(Negotiation::is_wanted);
        let hoping = purpose == Purpose::Session
            && !dial.refused
            && !dial.starved
            && !dial.addresses.is_empty()
            && self.peers.get(&link).is_some_and(unneeded);
        if hoping && dial.deadline == DEADLINE {
            let line =
                format!("still waiting for {}, which does not answer: {}", self.name(link), dial.tried());
            crate::log::say(&self.engine.peers.me, line);
        }
        if hoping {
            dial.deadline = dial.start.elapsed() + DEADLINE;
        }
        hoping
    }

    fn give_up(&mut self, (link, purpose): DialKey, dial: &Dial) {
        let tried = dial.tried();
        let advice = match dial.formerly {
            _ if dial.starved => "Raise `ulimit -n`",
            Some(_) => "Its process, its host or the network has failed",
            None => "If it is running and a firewall is in the way, open a range of ports and set WEFT_PORTS",
        };
        let cause = format!("cannot reach it after {} s: {tried}. {advice}", dial.start.elapsed().as_secs());
        match purpose {
            Purpose::Session => self.lose(link, cause),
            Purpose::Stream(attempt) => self.pass(link, attempt, cause),
            Purpose::Knock(seed) => self.fail_meeting(
                seed,
                format!("the port is closed, or its process has ended or is out of reach: {tried}"),
            ),
        }
    }

    pub(super) fn challenge_arrived(
        &mut self,
        attempt: usize,
        key: DialKey,
        hello: Hello,
        address: String,
        bytes: &[u8],
    ) -> io::Result<()> {
        let dial = self.dials.get_mut(&key).expect("an attempt is closed with its dial");
        let proof = hello.prove(&dial.to.secret, bytes).map_err(io::Error::other)?;
        (dial.proven, dial.next, dial.due) = (true, dial.addresses.len(), None);
        if matches!(key.1, Purpose::Knock(_)) {
            (dial.rounds, dial.deadline) = (0, DEADLINE);
        }
        let losers = std::mem::replace(&mut dial.attempts, vec![attempt]);
        losers
            .into_iter()
            .filter(|&other| other != attempt)
            .for_each(|other| drop(self.remove_connection(other)));
        // A knock is answered when the server gets round to it.
        if address != UNIX && !matches!(key.1, Purpose::Knock(_)) {
            self.dial_again_in(key, ROUND);
        }
        let (bond, epoch) = self.peers.get(&key.0).map_or((None, 0), |peer| (peer.bond, peer.epoch));
        let (identity, preferences) = (self.me.clone().into(), self.selection.preferences.clone());
        let introduction = Control::Introduce { identity, preferences, purpose: key.1, bond, epoch };
        let connection = &mut self.connections[attempt];
        connection.role = Role::AwaitingWelcome { dial: key, address };
        connection.stream.send_bytes(proof.as_bytes(), Vec::new());
        connection.stream.send(&introduction, Vec::new());
        Ok(())
    }

    pub(super) fn welcome_arrived(
        &mut self,
        attempt: usize,
        (link, purpose): DialKey,
        message: Control,
    ) -> io::Result<()> {
        match (message, purpose) {
            (Control::Welcome { preferences, epoch }, Purpose::Session) => {
                self.dials.remove(&(link, purpose));
                self.begin_session(link, attempt, epoch, &preferences, true);
            }
            (Control::Welcome { .. }, Purpose::Stream(which)) => {
                self.dials.remove(&(link, purpose));
                self.stream_arrived(link, which, attempt);
            }
            (Control::Admit(server), Purpose::Knock(seed)) => self.admitted(seed, *server),
            (Control::Goodbye, Purpose::Session) => self.end(link, Ending::Finished),
            (Control::Crossed { epoch }, Purpose::Session) => {
                let known = &mut self.peer(link).epoch;
                *known = epoch.max(*known);
                return Err(io::Error::other("was dialling us at the same time"));
            }
            _ => return Err(io::Error::other("sent a malformed message")),
        }
        Ok(())
    }
}

/// Whether the other kernel has everything that we wrote, so that the path works and only the process is silent.
fn is_acknowledged(socket: &socket2::Socket) -> bool {
    use std::os::fd::AsRawFd;
    let mut unacknowledged: libc::c_int = 1;
    // SAFETY: this request writes one int.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut unacknowledged) };
    unacknowledged == 0
}
