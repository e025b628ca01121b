//! Brings together the two leaders that meet at a port.
//!
//! The client dials with the port's secret and knocks. The connection then waits until the server accepts,
//! carries the server's identity back, and closes. Everything else goes over an ordinary link.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use weft_fabric::LinkId;
use weft_protocol::handshake::{Secret, Target};

use super::dialling::{Destination, DialKey};
use super::message::{Control, Identity, Purpose, TcpAddresses};
use super::{Bond, Role, Service, Timer, sockets};
use crate::port::Address;
use crate::{Error, ErrorKind, Result};

/// How long an admitted client has to introduce its group: what is left of the accept's timeout, within these.
const SHORTEST_FORMATION: Duration = Duration::from_secs(2);
const LONGEST_FORMATION: Duration = Duration::from_secs(20);
/// The most descriptors that making the leaders' link takes at once.
const ROOM_FOR_A_LINK: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Accept,
    Connect,
}

/// The other leader.
pub struct Meeting {
    pub bond: Arc<Bond>,
    pub link: LinkId,
}

pub enum PortRequest {
    Open(Sender<Result<Address>>),
    Close(Target),
    /// A client's ticket becomes the bridge's seed.
    Meet {
        side: Side,
        address: Address,
        ticket: u64,
        deadline: Option<Instant>,
        reply: Sender<Result<Meeting>>,
    },
    /// Listen on TCP if possible, and say who we are.
    Listen(Sender<Identity>),
    /// Make links for the other side of a bridge.
    Tie {
        seed: u64,
        identities: Vec<Identity>,
        reply: Sender<(Arc<Bond>, Vec<LinkId>)>,
    },
    Release(u64),
}

#[derive(Default)]
pub struct Ports {
    open: HashMap<Target, OpenPort>,
    /// The accepts and connects under way, by ticket.
    waiting: HashMap<u64, Waiter>,
    /// When each client that has been admitted, by seed, must have followed its knock up.
    forming: HashMap<u64, Instant>,
}

struct Waiter {
    side: Side,
    deadline: Option<Instant>,
    reply: Sender<Result<Meeting>>,
}

struct OpenPort {
    secret: Secret,
    accepts: VecDeque<u64>,
    knocks: VecDeque<Knock>,
}

struct Knock {
    connection: usize,
    serial: u64,
    identity: Identity,
    seed: u64,
}

impl Ports {
    pub fn secret(&self, target: &Target) -> Option<Secret> {
        self.open.get(target).map(|port| port.secret)
    }
}

/// A knock has no link yet, so only its purpose tells its dial from others.
fn dial_key(seed: u64) -> DialKey {
    (LinkId(u32::MAX), Purpose::Knock(seed))
}

impl Service {
    pub(super) fn port_request(&mut self, request: PortRequest) {
        match request {
            PortRequest::Open(reply) => drop(reply.send(self.open_port())),
            PortRequest::Close(target) => self.close_port(&target),
            PortRequest::Meet { side, address, ticket, deadline, reply } => {
                // A server would otherwise turn every client away, and go on waiting for the next.
                if let Err(error) = sockets::require_room(ROOM_FOR_A_LINK) {
                    let cause = format!("cannot make a link to another program: {error}. Raise `ulimit -n`");
                    return drop(reply.send(Err(ErrorKind::Port(cause).into())));
                }
                self.ports.waiting.insert(ticket, Waiter { side, deadline, reply });
                self.timers.extend(deadline.map(|deadline| (deadline, Timer::Meeting(ticket))));
                match side {
                    Side::Accept => self.await_knock(address.target(), ticket),
                    Side::Connect => {
                        let Address { process, secret, .. } = address;
                        let neighbour = self.me.card.locality.starts_with(&address.locality);
                        let destination =
                            Destination { process, target: address.target(), secret, neighbour };
                        self.dial(dial_key(ticket), destination, address.tcp.sockets().collect(), None);
                    }
                }
            }
            PortRequest::Listen(reply) => {
                // A failure shows, with its cause, if some peer then cannot reach us.
                self.listen_on_tcp()
                    .err()
                    .into_iter()
                    .for_each(|error| self.debug(|| format!("cannot listen on TCP: {error}")));
                drop(reply.send(self.me.clone()));
            }
            PortRequest::Tie { seed, identities, reply } => {
                self.end_formation(seed);
                let links = identities.into_iter().map(|identity| self.tie(seed, identity)).collect();
                drop(reply.send((self.hold(seed), links)));
            }
            PortRequest::Release(seed) => self.release(seed),
        }
    }

    fn open_port(&mut self) -> Result<Address> {
        let limited = self.settings.interfaces.is_some() || self.settings.ports.is_some();
        let tcp = match self.listen_on_tcp() {
            Ok(tcp) => tcp,
            Err(error) if limited || sockets::is_shortage(&error) => {
                return Err(Error::system("listen on TCP")(error));
            }
            // With no IP network, the port still serves this host.
            Err(_) => TcpAddresses { port: 0, hosts: Vec::new() },
        };
        let address = Address {
            process: self.me.card.id,
            secret: weft_fabric::random(),
            locality: *self.me.card.locality.first_chunk().expect("it is longer"),
            tcp,
        };
        self.ports.open.insert(
            address.target(),
            OpenPort { secret: address.secret, accepts: VecDeque::new(), knocks: VecDeque::new() },
        );
        Ok(address)
    }

    fn close_port(&mut self, target: &Target) {
        let Some(OpenPort { accepts, knocks, .. }) = self.ports.open.remove(target) else { return };
        accepts.into_iter().for_each(|ticket| self.fail_meeting(ticket, "the port was closed".into()));
        for knock in knocks {
            if self.is_open(knock.connection, knock.serial) {
                self.remove_connection(knock.connection);
            }
        }
    }

    pub(super) fn fail_meeting(&mut self, ticket: u64, cause: String) {
        let Some(Waiter { side, reply, .. }) = self.take_waiter(ticket) else { return };
        drop(reply.send(Err(ErrorKind::Port(cause).into())));
        self.ports.open.values_mut().for_each(|port| port.accepts.retain(|&other| other != ticket));
        if side == Side::Connect {
            self.hang_up(dial_key(ticket));
            // The server may have admitted us just now, and must not be left waiting.
            self.close_bond_unless_held(ticket);
        }
    }

    fn take_waiter(&mut self, ticket: u64) -> Option<Waiter> {
        let waiter = self.ports.waiting.remove(&ticket)?;
        self.cancel_timer(waiter.deadline, Timer::Meeting(ticket));
        Some(waiter)
    }

    fn end_formation(&mut self, seed: u64) {
        let due = self.ports.forming.remove(&seed);
        self.cancel_timer(due, Timer::Formation(seed));
    }

    /// A client that is stopped after its knock must not hold the server up.
    pub(super) fn give_up_formation(&mut self, seed: u64) {
        self.end_formation(seed);
        self.bonds
            .links(seed)
            .into_iter()
            .for_each(|link| self.lose(link, "it knocked at the port and then fell silent".into()));
    }

    fn await_knock(&mut self, target: Target, ticket: u64) {
        match self.ports.open.get_mut(&target) {
            Some(port) => port.accepts.push_back(ticket),
            None => return self.fail_meeting(ticket, "this process has no such port open".into()),
        }
        self.pair_up(&target);
    }

    pub(super) fn knock_arrived(
        &mut self,
        connection: usize,
        target: Target,
        message: Control,
    ) -> io::Result<()> {
        let (Control::Introduce { identity, purpose: Purpose::Knock(seed), .. }, Some(port)) =
            (message, self.ports.open.get_mut(&target))
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        if self.bonds.is_held(seed) {
            // Our answer was lost with its connection.
            self.admit(connection);
            return Ok(());
        }
        let connections = &mut self.connections;
        connections[connection].role = Role::Knocking;
        let knock = Knock { connection, serial: connections[connection].serial, identity: *identity, seed };
        port.knocks.retain(|knock| {
            connections.get(knock.connection).is_some_and(|open| open.serial == knock.serial)
        });
        // A client knocks again if its connection is reset, perhaps before we have noticed.
        match port.knocks.iter_mut().find(|earlier| earlier.seed == seed) {
            Some(earlier) => {
                let stale = std::mem::replace(earlier, knock).connection;
                self.remove_connection(stale);
            }
            None => port.knocks.push_back(knock),
        }
        self.pair_up(&target);
        Ok(())
    }

    fn admit(&mut self, connection: usize) {
        self.transmit(connection, &Control::Admit(self.me.clone().into()), Vec::new());
        self.remove_connection(connection);
    }

    fn pair_up(&mut self, target: &Target) {
        while let Some(port) = self.ports.open.get_mut(target)
            && let Some(&ticket) = port.accepts.front()
            && let Some(Knock { connection, serial, identity, seed }) = port.knocks.pop_front()
        {
            if self.connections.get(connection).is_some_and(|open| open.serial == serial) {
                port.accepts.pop_front();
                self.admit(connection);
                self.conclude_meeting(ticket, seed, identity);
            }
        }
    }

    pub(super) fn admitted(&mut self, seed: u64, server: Identity) {
        self.hang_up(dial_key(seed));
        self.conclude_meeting(seed, seed, server);
    }

    fn conclude_meeting(&mut self, ticket: u64, seed: u64, other: Identity) {
        let meeting = Meeting { link: self.tie(seed, other), bond: self.hold(seed) };
        let Some(Waiter { side, deadline, reply }) = self.take_waiter(ticket) else { return };
        if side == Side::Accept {
            let left = deadline
                .map_or(LONGEST_FORMATION, |deadline| deadline.saturating_duration_since(Instant::now()));
            let due =
                self.set_timer(left.clamp(SHORTEST_FORMATION, LONGEST_FORMATION), Timer::Formation(seed));
            self.ports.forming.insert(seed, due);
        }
        drop(reply.send(Ok(meeting)));
    }
}
