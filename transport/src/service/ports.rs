//! Brings together the two leaders that meet at a port.
//!
//! The client dials with the port's secret and knocks. The connection then waits until the server accepts,
//! carries the server's identity back, and closes. Everything else goes over an ordinary link.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use weft_fabric::LinkId;
use weft_protocol::handshake::{Secret, Target};

use super::dialling::{Destination, DialKey};
use super::message::{Control, Identity, Purpose, TcpAddresses};
use super::{Bond, Role, Service, Timer};
use crate::port::Address;
use crate::{Error, ErrorKind, Result};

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
    waiting: HashMap<u64, Sender<Result<Meeting>>>,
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
                self.ports.waiting.insert(ticket, reply);
                self.timers.extend(deadline.map(|deadline| (deadline, Timer::Meeting(ticket))));
                match side {
                    Side::Accept => self.await_knock(address.target(), ticket),
                    Side::Connect => {
                        let Address { process, secret, .. } = address;
                        let destination =
                            Destination { process, target: address.target(), secret, neighbour: false };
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
                let bond = self.hold(seed);
                drop(
                    reply.send((
                        bond,
                        identities.into_iter().map(|identity| self.tie(seed, identity)).collect(),
                    )),
                );
            }
            PortRequest::Release(seed) => self.release(seed),
        }
    }

    fn open_port(&mut self) -> Result<Address> {
        let limited = self.settings.interfaces.is_some() || self.settings.ports.is_some();
        let tcp = match self.listen_on_tcp() {
            Ok(tcp) => tcp,
            Err(error) if limited => return Err(Error::system("listen on TCP")(error)),
            // With no IP network, the port still serves this host.
            Err(_) => TcpAddresses { port: 0, hosts: Vec::new() },
        };
        let address = Address { process: self.me.card.id, secret: weft_fabric::random(), tcp };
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
        let Some(reply) = self.ports.waiting.remove(&ticket) else { return };
        drop(reply.send(Err(ErrorKind::Port(cause).into())));
        self.ports.open.values_mut().for_each(|port| port.accepts.retain(|&other| other != ticket));
        self.hang_up(dial_key(ticket));
        // The server may have admitted us just now, and must not be left waiting.
        self.close_bond_unless_held(ticket);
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
        if port.knocks.len() > 2 * connections.len() {
            port.knocks.retain(|knock| {
                connections.get(knock.connection).is_some_and(|open| open.serial == knock.serial)
            });
        }
        port.knocks.push_back(Knock {
            connection,
            serial: connections[connection].serial,
            identity: *identity,
            seed,
        });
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
        let meeting = Meeting { bond: self.hold(seed), link: self.tie(seed, other) };
        self.ports
            .waiting
            .remove(&ticket)
            .into_iter()
            .zip([meeting])
            .for_each(|(reply, meeting)| drop(reply.send(Ok(meeting))));
    }
}
