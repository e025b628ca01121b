//! The listener's side of a new connection. A stranger costs one socket, for a bounded time.

use std::io;
use std::time::{Duration, Instant};

use rustix::event::epoll::EventFlags;
use weft_protocol::handshake::{Challenge, Hello, Proof, Target};
use zerocopy::IntoBytes;

use super::forks::NotInherited;
use super::message::{Control, Purpose, TcpAddresses};
use super::{LISTENERS, Role, Service, Timer, inquiry_target, sockets};
use crate::log;

/// A dialler that is cut off for being slower than this tries again.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Beyond this many unfinished handshakes, the oldest makes way.
const MOST_HANDSHAKES: usize = 256;
/// A handshake gets this long before it makes way for want of descriptors, or peers would only evict each other.
const FAIR_CHANCE: Duration = Duration::from_secs(1);
const RETRY_ACCEPT: Duration = Duration::from_millis(100);

impl Service {
    /// Where this process listens on TCP, which it begins to do if it has not.
    pub(super) fn listen_on_tcp(&mut self) -> io::Result<TcpAddresses> {
        if let Some(addresses) = &self.me.card.tcp {
            return Ok(addresses.clone());
        }
        let (listeners, addresses) = sockets::listen_tcp(&self.settings)?;
        listeners.iter().try_for_each(|listener| self.register(&**listener, LISTENERS, EventFlags::IN))?;
        self.listeners.extend(listeners);
        Ok(self.me.card.tcp.insert(addresses).clone())
    }

    pub(super) fn accept(&mut self) {
        let mut retry = None;
        for index in 0..self.listeners.len() {
            // A flood of connections must not keep the thread from those that it already has.
            match (0..MOST_HANDSHAKES / 4).try_for_each(|_| self.accept_one(index)) {
                Ok(()) => retry = Some(Duration::ZERO),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => {
                    self.cannot_accept(&error);
                    retry = retry.or(Some(RETRY_ACCEPT));
                }
            }
        }
        let lacks_spare = self.engine.mailbox.wires.with(|wires| wires.spare.take_back()) == Some(false);
        self.accept_again_in(retry.or(lacks_spare.then_some(RETRY_ACCEPT)));
    }

    fn accept_again_in(&mut self, delay: Option<Duration>) {
        self.cancel_timer(self.accept_due, Timer::Accept);
        self.accept_due = delay.map(|delay| self.set_timer(delay, Timer::Accept));
    }

    /// Frees the spare descriptor if `error` is for want of one, and says whether it did.
    pub(super) fn use_spare(&mut self, error: &io::Error) -> bool {
        let freed = sockets::is_shortage(error)
            && self.engine.mailbox.wires.with(|wires| wires.spare.give_up()) == Some(true);
        if freed {
            self.accept_again_in(Some(RETRY_ACCEPT));
        }
        freed
    }

    fn cannot_accept(&mut self, error: &io::Error) {
        let strangers = self.connections.iter().filter(|(_, connection)| is_unfinished(&connection.role));
        match strangers.filter_map(|(_, connection)| connection.due).min() {
            Some(due) if due + FAIR_CHANCE < Instant::now() + HANDSHAKE_TIME => self.evict_stranger(0),
            None if sockets::is_shortage(error) => {
                // To the dialler this process looks stopped, which is waited out.
                self.pass_awaited_streams(&error.to_string());
                let line = format!("cannot accept a connection: {error}. Raise `ulimit -n`");
                if self.faults_told.insert(line.clone()) {
                    log::say(&self.engine.peers.me, line);
                }
            }
            _ => {}
        }
    }

    fn accept_one(&mut self, listener: usize) -> io::Result<()> {
        let flags = libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        let accept = |service: &Self| NotInherited::new(|| Ok(service.listeners[listener].accept4(flags)?.0));
        let socket = match accept(self) {
            // The kernel looks for a descriptor before it looks for a connection.
            Err(error) if sockets::is_shortage(&error) && !sockets::has_caller(&self.listeners[listener]) => {
                Err(io::ErrorKind::WouldBlock.into())
            }
            Err(error) if self.use_spare(&error) => accept(self),
            accepted => accepted,
        }?;
        if self.connections.len() >= MOST_HANDSHAKES + self.peers.len() {
            self.evict_stranger(MOST_HANDSHAKES);
        }
        let connection = self.add_connection(socket, Role::AwaitingHello)?;
        self.connections[connection].due = Some(self.set_timer(HANDSHAKE_TIME, Timer::Handshake(connection)));
        self.serve(connection);
        Ok(())
    }

    /// Closes the oldest unfinished handshake, if there are more than `allowed`.
    fn evict_stranger(&mut self, allowed: usize) {
        let strangers = || self.connections.iter().filter(|(_, connection)| is_unfinished(&connection.role));
        if let Some((key, _)) = strangers()
            .min_by_key(|(_, connection)| connection.serial)
            .filter(|_| strangers().count() > allowed)
        {
            self.remove_connection(key);
        }
    }

    pub(super) fn handshake_timer(&mut self, key: usize) {
        if is_unfinished(&self.connections[key].role) {
            self.remove_connection(key);
        }
    }

    pub(super) fn hello_arrived(&mut self, key: usize, bytes: &[u8]) -> io::Result<()> {
        let (socket, me) = (&self.connections[key].stream.socket, &self.me.card);
        let wanted = Hello::parse(bytes).ok().and_then(|hello| match hello.target == me.id.to_bytes() {
            true => Some((hello, me.secret, None)),
            false if hello.target == inquiry_target(me.id) => {
                Some((hello, self.inquiry_secret(socket)?, Some(hello.target)))
            }
            false => Some((hello, self.ports.secret(&hello.target)?, Some(hello.target))),
        });
        let connection = &mut self.connections[key];
        let Some((hello, secret, port)) = wanted else {
            connection.stream.send_bytes(Challenge::REFUSAL.as_bytes(), Vec::new());
            return connection.stream.flush().and(Err(io::ErrorKind::PermissionDenied.into()));
        };
        let (challenge, proof) = hello.challenge(&secret, weft_fabric::random());
        connection.stream.send_bytes(challenge.as_bytes(), Vec::new());
        connection.role = Role::AwaitingProof(proof, port);
        Ok(())
    }

    pub(super) fn proof_arrived(
        &mut self,
        key: usize,
        expected: Proof,
        port: Option<Target>,
        bytes: &[u8],
    ) -> io::Result<()> {
        self.connections[key].role = Role::AwaitingIntroduction(port);
        expected.is(bytes).then_some(()).ok_or_else(|| io::ErrorKind::PermissionDenied.into())
    }

    pub(super) fn introduction_arrived(&mut self, key: usize, message: Control) -> io::Result<()> {
        let unwanted = || io::Error::from(io::ErrorKind::InvalidData);
        let Control::Introduce {
            identity,
            preferences,
            purpose: purpose @ (Purpose::Session | Purpose::Stream(_)),
            bond,
            epoch,
        } = message
        else {
            return Err(unwanted());
        };
        let outranked = self.me.card.id < identity.card.id;
        if bond.is_some_and(|seed| self.bonds.is_closed_to(seed, identity.card.id)) {
            self.transmit(key, &Control::Goodbye, Vec::new());
            return Err(unwanted());
        }
        let link = self.identify(*identity, bond).ok_or_else(unwanted)?;
        let ours = self.selection.preferences.clone();
        if let Purpose::Stream(attempt) = purpose {
            if self.has_proposed(link, attempt) {
                // The dialler never got our welcome, and what we have offered rests on that connection.
                self.session_ended(link, "a link's connection failed while it was being made");
            }
            if !self.awaits_stream(link, attempt) {
                return Err(unwanted());
            }
            self.transmit(key, &Control::Welcome { preferences: ours, epoch }, Vec::new());
            self.stream_arrived(link, attempt, key);
            return Ok(());
        }
        // When both ends dial at once, the connection from the lower id is kept.
        let known = self.peer(link).epoch;
        if epoch < known || outranked && self.dials.get(&(link, purpose)).is_some_and(|dial| dial.is_proven())
        {
            self.transmit(key, &Control::Crossed { epoch: known }, Vec::new());
            return Err(unwanted());
        }
        let epoch = epoch.saturating_add(1);
        self.transmit(key, &Control::Welcome { preferences: ours, epoch }, Vec::new());
        self.begin_session(link, key, epoch, &preferences, false);
        Ok(())
    }
}

fn is_unfinished(role: &Role) -> bool {
    matches!(role, Role::AwaitingHello | Role::AwaitingProof(..) | Role::AwaitingIntroduction(_))
}
