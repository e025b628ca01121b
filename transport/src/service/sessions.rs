//! The control connection to each peer, and what its end means.
//!
//! A session that ends without a goodbye is dialled again. The peer is lost only when that fails.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use weft_fabric::LinkId;
use weft_protocol::{ContextId, Ending, Generation};

use super::dialling::Destination;
use super::linking::Negotiation;
use super::message::{Card, Control, Identity, Purpose};
use super::startup::card_key;
use super::{Role, Service, Timer, sockets};
use crate::Process;
use crate::engine::{Command, LANES};
use crate::selection::Preferences;

/// Links that stall or garble this often in a row, each soon after the last, will never work.
const MOST_FAULTS: u32 = 3;
const FAULT_MEMORY: Duration = Duration::from_secs(45);
/// No event says when the kernel will take descriptors again.
const RETRY_HANDOVER: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Peer {
    pub card: Option<Card>,
    /// For a process of another job, the seed of the bridge that this link is for.
    pub bond: Option<u64>,
    /// How many sessions there have been.
    pub epoch: u32,
    pub session: Option<Session>,
    pub ending: Option<Ending>,
    pub lanes: [Negotiation; LANES],
    /// The address of the last session, if that was over IP.
    formerly: Option<IpAddr>,
    faults: Option<(u32, Instant)>,
    /// Files to share once there is a session.
    shares: Vec<(ContextId, Option<OwnedFd>)>,
    /// The exit code that it is to abort with, once there is a session.
    abort: Option<i32>,
}

impl Peer {
    pub fn bonded(seed: u64) -> Self {
        Self { bond: Some(seed), ..Self::default() }
    }
}

pub struct Session {
    connection: usize,
    /// We made the connection, so we also make those that fabrics need.
    pub dialled: bool,
    /// It is a Unix socket to a process of our own user.
    pub local: bool,
    pub pid: Option<Pid>,
    /// Our address and the peer's, if it is over IP.
    pub route: Option<(SocketAddr, SocketAddr)>,
    /// The fabrics that both accept, in the order that both try them.
    pub fabrics: Vec<String>,
    pub theirs: Vec<String>,
    nudge_unanswered: bool,
    pub doubt_unanswered: bool,
}

impl Service {
    pub(super) fn peer(&mut self, link: LinkId) -> &mut Peer {
        self.peers.entry(link).or_default()
    }

    /// The link id of a process that has introduced itself, unless it is one that we have given up.
    pub(super) fn identify(&mut self, identity: Identity, bond: Option<u64>) -> Option<LinkId> {
        let Identity { rank, job, .. } = identity;
        let link = match bond {
            Some(seed) if job != self.me.job => self.tie(seed, identity),
            None if job == self.me.job && rank < self.directory.size() && rank != self.me.rank => {
                if self.peer(LinkId(rank)).card.is_none() {
                    self.remember(LinkId(rank), rank, identity.card);
                }
                LinkId(rank)
            }
            _ => return None,
        };
        self.peer(link).ending.is_none().then_some(link)
    }

    pub(super) fn remember(&mut self, link: LinkId, rank: u32, card: Card) {
        let foreign_pid = (link.0 >= self.directory.size()).then_some(card.pid);
        let process = Process { rank, host: Some(card.host.clone()), foreign_pid };
        self.engine.peers.update(link, |note| note.process = process);
        self.peer(link).card = Some(card);
    }

    pub(super) fn name(&self, link: LinkId) -> Process {
        self.engine.peers.note(link).process
    }

    /// Makes sure that there is a session with a peer, or that one is being dialled.
    pub(super) fn reach(&mut self, link: LinkId) {
        let needless = self.finished
            || link.0 == self.me.rank
            || !self.is_known(link)
            || self.dials.contains_key(&(link, Purpose::Session));
        let peer = self.peer(link);
        if needless || peer.session.is_some() || peer.ending.is_some() {
            return;
        }
        let formerly = peer.formerly;
        let card = match peer
            .card
            .clone()
            .map_or_else(|| self.directory.get(link.0, &card_key(link.0, self.spread)), Ok)
        {
            Ok(card) => card,
            Err(error) => return self.lose(link, error.to_string()),
        };
        if self.peer(link).card.is_none() {
            self.remember(link, link.0, card.clone());
        }
        let neighbour = card.locality == self.me.card.locality;
        let mut addresses: Vec<SocketAddr> = card.tcp.iter().flat_map(|tcp| tcp.sockets()).collect();
        addresses.retain(|address| neighbour || !address.ip().is_loopback());
        // An address that we have too, such as a container bridge's, is probably not a way out.
        let ours = |address: &SocketAddr| {
            self.me.card.tcp.as_ref().is_some_and(|tcp| tcp.hosts.contains(&address.ip()))
        };
        addresses.sort_by_key(|address| (Some(address.ip()) != formerly, ours(address)));
        self.dial((link, Purpose::Session), Destination::of(&card, neighbour), addresses, formerly);
    }

    pub(super) fn begin_session(
        &mut self,
        link: LinkId,
        connection: usize,
        epoch: u32,
        theirs: &Preferences,
        dialled: bool,
    ) {
        self.hang_up((link, Purpose::Session));
        self.close_session(link);
        self.connections[connection].role = Role::Session(link);
        let socket = &self.connections[connection].stream.socket;
        let same_user = sockets::same_user(socket);
        let ends = [socket.local_addr(), socket.peer_addr()].map(|end| end.ok()?.as_socket());
        let [ours, far] = ends.map(|end| end.map(|end| SocketAddr::new(end.ip().to_canonical(), end.port())));

        let local = same_user.is_some();
        let (mine, theirs) = (self.selection.preferences.for_peer(local), theirs.for_peer(local));
        let i_lead = self.peers[&link].card.as_ref().is_some_and(|card| self.me.card.id < card.id);
        let (first, second) = if i_lead { (mine, theirs) } else { (theirs, mine) };
        let fabrics = first.iter().filter(|name| second.contains(name)).cloned().collect();
        let (pid, route, theirs) = (same_user.flatten(), ours.zip(far), theirs.to_vec());

        let peer = self.peer(link);
        peer.session = Some(Session {
            connection,
            dialled,
            local,
            pid,
            route,
            fabrics,
            theirs,
            nudge_unanswered: false,
            doubt_unanswered: false,
        });
        (peer.epoch, peer.formerly) = (epoch, far.map(|far| far.ip()));
        let (shares, abort) = (std::mem::take(&mut peer.shares), peer.abort);
        if self.finished {
            return self.tell(link, &Control::Goodbye, Vec::new());
        }
        abort.into_iter().for_each(|code| self.order_abort(link, code));
        shares.into_iter().for_each(|(token, file)| self.share(link, token, file));
        (0..LANES).for_each(|lane| self.negotiate(link, lane));
    }

    /// Sends a message if there is a session.
    pub(super) fn tell(&mut self, link: LinkId, message: &Control, descriptors: Vec<OwnedFd>) {
        if let Some(connection) = self.peer(link).session.as_ref().map(|session| session.connection) {
            let has_descriptors = !descriptors.is_empty();
            self.transmit(connection, message, descriptors);
            if has_descriptors && self.connections[connection].stream.has_output() {
                self.set_timer(RETRY_HANDOVER, Timer::Relink(link));
            }
        }
    }

    /// Sends what a session has left over, now or as soon as the kernel takes it.
    pub(super) fn hand_over(&mut self, link: LinkId) {
        let Some(session) = self.peers.get(&link).and_then(|peer| peer.session.as_ref()) else { return };
        let stream = &mut self.connections[session.connection].stream;
        if stream.flush().is_ok() && stream.has_output() {
            self.set_timer(RETRY_HANDOVER, Timer::Relink(link));
        }
    }

    pub(super) fn control_arrived(
        &mut self,
        link: LinkId,
        message: Control,
        mut descriptors: Vec<OwnedFd>,
    ) -> io::Result<()> {
        match message {
            Control::Goodbye => self.end(link, Ending::Finished),
            Control::Abort(code) => {
                let line = format!("{} has aborted with code {code}, so this job ends too", self.name(link));
                crate::log::say(&self.engine.peers.me, line);
                crate::job::abort(&self.directory, code)
            }
            Control::Nudge => {
                self.tell(link, &Control::Nudged, Vec::new());
                self.minder.nudged();
            }
            Control::Nudged => {
                self.peer(link).session.iter_mut().for_each(|session| session.nudge_unanswered = false)
            }
            Control::Doubt(stances) => self.answer_doubt(link, stances),
            Control::Conflicts(contexts) => self.settle_doubt(link, contexts),
            Control::Share { token } => self.engine.mailbox.put_shared(ContextId(token), descriptors.pop()),
            message => return self.negotiation_arrived(link, message, descriptors),
        }
        Ok(())
    }

    pub(super) fn nudge(&mut self, link: LinkId) {
        // A stopped peer must not be sent more and more.
        if self
            .peer(link)
            .session
            .as_mut()
            .is_some_and(|session| !std::mem::replace(&mut session.nudge_unanswered, true))
        {
            self.tell(link, &Control::Nudge, Vec::new());
        }
    }

    pub(super) fn share(&mut self, link: LinkId, token: ContextId, file: Option<OwnedFd>) {
        let peer = self.peer(link);
        let Some(local) = peer.session.as_ref().map(|session| session.local) else {
            peer.shares.extend(peer.ending.is_none().then_some((token, file)));
            return self.reach(link);
        };
        self.tell(link, &Control::Share { token: token.0 }, file.filter(|_| local).into_iter().collect());
    }

    pub(super) fn order_abort(&mut self, link: LinkId, code: i32) {
        self.peer(link).abort = Some(code);
        self.tell(link, &Control::Abort(code), Vec::new());
        self.reach(link);
    }

    pub(super) fn finish(&mut self) {
        self.finished = true;
        for link in self.peers.keys().copied().collect::<Vec<_>>() {
            self.hang_up((link, Purpose::Session));
            self.tell(link, &Control::Goodbye, Vec::new());
        }
    }

    /// Closes a session's connection if it is open, and with it every link that can be made again.
    fn close_session(&mut self, link: LinkId) {
        let Some(Session { connection, .. }) = self.peer(link).session.take() else { return };
        if self
            .connections
            .get(connection)
            .is_some_and(|open| matches!(open.role, Role::Session(other) if other == link))
        {
            self.remove_connection(connection);
        }
        (0..LANES).for_each(|lane| self.restart_negotiation(link, lane));
    }

    pub(super) fn session_ended(&mut self, link: LinkId, cause: &str) {
        if !self.finished {
            self.debug(|| {
                format!("the connection to {} has ended ({cause}); dialling again", self.name(link))
            });
        }
        self.close_session(link);
        self.reach(link);
    }

    pub(super) fn link_broke(&mut self, link: LinkId, generation: Generation, cause: &io::Error) {
        // A goodbye may be waiting to be read.
        self.peer(link)
            .session
            .as_ref()
            .map(|session| session.connection)
            .into_iter()
            .for_each(|connection| self.serve(connection));
        let peer = self.peer(link);
        if peer.lanes.iter().any(Negotiation::cannot_be_replaced) {
            return self.lose(link, format!("its link failed: {cause}"));
        }
        let is_current = peer.session.is_some() && Generation(peer.epoch as u16) == generation;
        let is_fault = matches!(cause.kind(), io::ErrorKind::TimedOut | io::ErrorKind::InvalidData);
        if is_current && is_fault {
            let count =
                peer.faults.filter(|(_, last)| last.elapsed() < FAULT_MEMORY).map_or(0, |(count, _)| count)
                    + 1;
            peer.faults = Some((count, Instant::now()));
            if count > MOST_FAULTS {
                return self.lose(link, format!("{count} links to it failed in a row: {cause}"));
            }
        }
        // The peer may have seen the link close and ended the session already, but only we know the cause.
        // A later fault may say more than the first did.
        if is_fault
            && peer.ending.is_none()
            && self.faults_told.len() < MOST_FAULTS as usize
            && self.faults_told.insert(cause.to_string())
        {
            let line = format!("the link to {} has failed ({cause}); dialling again", self.name(link));
            crate::log::say(&self.engine.peers.me, line);
        }
        if is_current {
            self.session_ended(link, &cause.to_string());
        }
    }

    pub(super) fn lose(&mut self, link: LinkId, cause: String) {
        if self.is_known(link) && self.peer(link).ending.is_none() {
            self.debug(|| format!("lost {}: {cause}", self.name(link)));
            self.engine.peers.update(link, |note| note.loss = Some(cause));
            self.end(link, Ending::Lost);
        }
    }

    pub(super) fn end(&mut self, link: LinkId, ending: Ending) {
        self.peer(link).ending = Some(ending);
        self.engine.peers.update(link, |note| note.finished = ending == Ending::Finished);
        self.engine.lanes.iter().for_each(|lane| lane.submit(Command::Close(link, ending)));
        self.hang_up((link, Purpose::Session));
        self.close_session(link);
        self.peer(link).shares.clear();
        self.retire_soon(link);
    }
}
