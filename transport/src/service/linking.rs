//! Agreeing on a fabric for one lane's link, and making the link.
//!
//! Both sides go down the same list. For each fabric they swap offers and then say that they are ready; if
//! either says `Pass` instead, both move on to the next.

use std::io;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::{Duration, Instant};

use weft_fabric::{Connector, Link, LinkId, Offer, Proposal};
use weft_protocol::{Generation, Replay};

use super::dialling::Destination;
use super::message::{Attempt, Control, Purpose, TcpAddresses};
use super::{Errand, Service, Timer, sockets};
use crate::engine::{Command, LANES, Opened, Route};
use crate::log;
use crate::selection::SHM;

/// A fabric can be out while the session's network is not. A link that it carried is tried again for so long.
const LONGEST_OUTAGE: Duration = Duration::from_secs(20);
const BETWEEN_TRIES: Duration = Duration::from_secs(1);

/// A fabric that a lane has an endpoint of.
pub struct OpenFabric {
    lane: usize,
    name: String,
    route: Route,
    connector: Box<dyn Connector>,
}

#[derive(Default)]
pub struct Negotiation {
    wanted: bool,
    /// The fabric that has carried the link. It holds what must be sent again, so no other will do.
    settled: Option<String>,
    /// When the link was last taken down.
    went_down: Option<Instant>,
    step: u8,
    stage: Stage,
    their_offer: Option<Offer>,
    they_are_ready: bool,
    /// Why earlier fabrics were passed over.
    passed: Vec<String>,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    AwaitingStream,
    Proposed {
        complete: Box<dyn FnOnce(Offer) -> io::Result<Link> + Send>,
        waits: bool,
    },
    Completing,
    Completed(Link),
    /// Every fabric has failed, and a later session will try again.
    Resting,
    Up {
        replaceable: bool,
    },
}

impl Negotiation {
    pub fn is_wanted(&self) -> bool {
        self.wanted
    }

    pub fn cannot_be_replaced(&self) -> bool {
        matches!(self.stage, Stage::Up { replaceable: false })
    }
}

impl Service {
    /// The place in `self.fabrics` of a lane's endpoint, which is opened if it is not yet.
    pub(super) fn open_fabric(&mut self, lane: usize, name: &str) -> io::Result<usize> {
        if let Some(index) = self.fabrics.iter().position(|open| open.lane == lane && open.name == name) {
            return Ok(index);
        }
        let alarm = self.engine.alarm.get().ok_or(io::ErrorKind::NotConnected)?;
        let (connector, endpoint, route) = if name == SHM {
            let (connector, endpoint) = weft_shm::open(&alarm)?;
            (connector, Opened::Shm(endpoint.into()), Route::Shm)
        } else {
            let (connector, endpoint) =
                self.selection.get(name).ok_or(io::ErrorKind::Unsupported)?.open(&alarm)?;
            let earlier =
                self.fabrics.iter().filter(|open| open.lane == lane && open.route != Route::Shm).count();
            self.engine.lanes[lane].networks.store(true, Relaxed);
            (connector, Opened::Other(Replay::new(endpoint)), Route::Other(earlier))
        };
        self.engine.lanes[lane].submit(Command::AddEndpoint(endpoint));
        self.engine.lanes[lane].open.store(true, Release);
        self.fabrics.push(OpenFabric { lane, name: name.to_owned(), route, connector });
        Ok(self.fabrics.len() - 1)
    }

    pub(super) fn want_link(&mut self, link: LinkId, lane: usize) {
        if link.0 == self.me.rank {
            return self
                .link_to_self(link, lane)
                .unwrap_or_else(|error| self.lose(link, format!("{SHM}: {error}")));
        }
        self.peer(link).lanes[lane].wanted = true;
        self.reach(link);
        self.negotiate(link, lane);
    }

    /// A ring whose two ends are ours.
    fn link_to_self(&mut self, link: LinkId, lane: usize) -> io::Result<()> {
        let index = self.open_fabric(lane, SHM)?;
        let peer = weft_fabric::Peer { local: true, ..Default::default() };
        let Proposal { offer, complete, .. } = self.fabrics[index].connector.propose(link, peer)?;
        self.attach(link, index, complete(offer)?);
        Ok(())
    }

    fn attach(&mut self, link: LinkId, fabric: usize, made: Link) {
        let generation = Generation(self.peer(link).epoch as u16);
        let OpenFabric { lane, route, ref name, .. } = self.fabrics[fabric];
        self.engine.peers.update(link, |note| note.fabric = Some(name.clone()));
        self.engine.lanes[lane].submit(Command::Attach { link, route, made, generation });
        // A sleeper has not armed the new link.
        self.engine.ring_alarm();
    }

    /// The attempt that a lane is at, and its fabric if any is left. `None` if there is no session.
    fn current(&mut self, link: LinkId, lane: usize) -> Option<(Attempt, Option<String>)> {
        let peer = self.peer(link);
        let step = peer.lanes[lane].step;
        let fabric = peer.session.as_ref()?.fabrics.get(usize::from(step)).cloned();
        Some((Attempt { epoch: peer.epoch, lane: lane as u8, step }, fabric))
    }

    /// The negotiation that `attempt` belongs to, unless that has moved on.
    fn at(&mut self, link: LinkId, attempt: Attempt) -> Option<&mut Negotiation> {
        let lane = Some(usize::from(attempt.lane)).filter(|&lane| lane < LANES)?;
        self.current(link, lane).filter(|(current, _)| *current == attempt)?;
        Some(&mut self.peer(link).lanes[lane])
    }

    /// Begins on the next fabric, if the link is wanted and nothing is under way.
    pub(super) fn negotiate(&mut self, link: LinkId, lane: usize) {
        let negotiation = &self.peer(link).lanes[lane];
        if !negotiation.wanted || !matches!(negotiation.stage, Stage::Idle) {
            return;
        }
        let Some((attempt, fabric)) = self.current(link, lane).filter(|_| !self.finished) else { return };
        let Some(name) = fabric else { return self.run_out_of_fabrics(link, attempt) };
        if let Err(error) = self.begin_attempt(link, attempt, &name) {
            self.pass(link, attempt, error.to_string());
        }
    }

    fn begin_attempt(&mut self, link: LinkId, attempt: Attempt, name: &str) -> io::Result<()> {
        let peer = self.peer(link);
        let negotiation = &mut peer.lanes[usize::from(attempt.lane)];
        if let Some(settled) = negotiation.settled.as_ref().filter(|settled| *settled != name) {
            return Err(io::Error::other(format!("the link began on {settled}")));
        }
        negotiation.stage = Stage::AwaitingStream;
        let dialled = peer.session.as_ref().is_some_and(|session| session.dialled);
        if !self.selection.get(name).is_some_and(|fabric| fabric.needs_stream()) {
            return self.propose(link, attempt, None);
        }
        let message =
            if dialled { Control::Want(attempt) } else { Control::Listening(attempt, self.listen_on_tcp()?) };
        self.tell(link, &message, Vec::new());
        Ok(())
    }

    fn propose(&mut self, link: LinkId, attempt: Attempt, stream: Option<TcpStream>) -> io::Result<()> {
        let lane = usize::from(attempt.lane);
        let name =
            self.current(link, lane).and_then(|(_, fabric)| fabric).ok_or(io::ErrorKind::NotConnected)?;
        let index = self.open_fabric(lane, &name)?;
        let session = self.peers[&link].session.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        let route = session.route.map(|(ours, theirs)| (ours.ip(), theirs.ip()));
        let peer = weft_fabric::Peer { local: session.local, pid: session.pid, route, stream };
        let Proposal { offer, complete, waits } = self.fabrics[index].connector.propose(link, peer)?;
        self.tell(link, &Control::Propose(attempt, offer.bytes), offer.descriptors);
        self.peer(link).lanes[lane].stage = Stage::Proposed { complete, waits };
        self.advance(link, attempt);
        Ok(())
    }

    pub(super) fn awaits_stream(&mut self, link: LinkId, attempt: Attempt) -> bool {
        self.at(link, attempt).is_some_and(|negotiation| matches!(negotiation.stage, Stage::AwaitingStream))
    }

    /// Gives up every attempt that waits for a stream.
    pub(super) fn pass_awaited_streams(&mut self, reason: &str) {
        for link in self.peers.keys().copied().collect::<Vec<_>>() {
            for lane in 0..LANES {
                if let Some((attempt, _)) = self.current(link, lane)
                    && self.awaits_stream(link, attempt)
                {
                    self.pass(link, attempt, reason.into());
                }
            }
        }
    }

    pub(super) fn has_proposed(&mut self, link: LinkId, attempt: Attempt) -> bool {
        self.at(link, attempt).is_some_and(|negotiation| matches!(negotiation.stage, Stage::Proposed { .. }))
    }

    fn dial_stream(&mut self, link: LinkId, attempt: Attempt, listening: &TcpAddresses) {
        let peer = self.peer(link);
        let (Some(card), Some(session)) = (peer.card.clone(), &peer.session) else { return };
        let mut addresses: Vec<_> =
            session.route.map_or_else(|| listening.sockets().collect(), |(_, theirs)| vec![theirs]);
        // A session that is not over IP is within this host.
        addresses.sort_by_key(|address| !address.ip().is_loopback());
        self.dial((link, Purpose::Stream(attempt)), Destination::of(&card, false), addresses, None);
    }

    pub(super) fn stream_arrived(&mut self, link: LinkId, attempt: Attempt, connection: usize) {
        let stream = sockets::into_fabric_stream(self.remove_connection(connection).stream.socket);
        if let Err(error) = stream.and_then(|stream| self.propose(link, attempt, Some(stream))) {
            self.pass(link, attempt, error.to_string());
        }
    }

    pub(super) fn negotiation_arrived(
        &mut self,
        link: LinkId,
        message: Control,
        descriptors: Vec<OwnedFd>,
    ) -> io::Result<()> {
        use Control::{Listening, Pass, Propose, Ready, Want};
        let (Want(attempt) | Listening(attempt, _) | Propose(attempt, _) | Ready(attempt) | Pass(attempt, _)) =
            message
        else {
            return Err(io::Error::other("sent a message out of turn"));
        };
        let (lane, who) = (usize::from(attempt.lane), self.name(link));
        let Some(negotiation) = self.at(link, attempt) else { return Ok(()) };
        negotiation.wanted = true;
        match message {
            _ if negotiation.cannot_be_replaced() => {
                self.lose(link, "it has lost its end of our link".into())
            }
            Pass(_, reason) => self.move_on(link, attempt, format!("at {who}, {reason}")),
            Propose(_, bytes) => negotiation.their_offer = Some(Offer { bytes, descriptors }),
            Ready(_) => negotiation.they_are_ready = true,
            Listening(_, addresses) => {
                self.negotiate(link, lane);
                if self.awaits_stream(link, attempt) {
                    self.dial_stream(link, attempt, &addresses);
                }
            }
            _ => {}
        }
        self.negotiate(link, lane);
        self.advance(link, attempt);
        Ok(())
    }

    /// Takes the next step of an attempt if the peer's part of it has come.
    fn advance(&mut self, link: LinkId, attempt: Attempt) {
        let mailbox = &self.engine.mailbox;
        let Some(negotiation) = self.at(link, attempt) else { return };
        match std::mem::replace(&mut negotiation.stage, Stage::Completing) {
            Stage::Proposed { complete, waits } if negotiation.their_offer.is_some() => {
                let offer = negotiation.their_offer.take().unwrap_or_default();
                if !waits {
                    return self.link_completed(link, attempt, complete(offer));
                }
                let work = move || mailbox.post(Errand::Completed { link, attempt, made: complete(offer) });
                if let Err(error) = std::thread::Builder::new().name("weft-link".into()).spawn(work) {
                    self.pass(link, attempt, error.to_string());
                }
            }
            Stage::Completed(made) if negotiation.they_are_ready => self.bring_up(link, attempt, made),
            stage => negotiation.stage = stage,
        }
    }

    pub(super) fn link_completed(&mut self, link: LinkId, attempt: Attempt, made: io::Result<Link>) {
        match (self.at(link, attempt), made) {
            (Some(negotiation), Ok(made)) => {
                negotiation.stage = Stage::Completed(made);
                self.tell(link, &Control::Ready(attempt), Vec::new());
                self.advance(link, attempt);
            }
            (Some(_), Err(error)) => self.pass(link, attempt, error.to_string()),
            (None, _) => {}
        }
    }

    fn bring_up(&mut self, link: LinkId, attempt: Attempt, made: Link) {
        let lane = usize::from(attempt.lane);
        let name = self.current(link, lane).and_then(|(_, fabric)| fabric).expect("an attempt has a fabric");
        let negotiation = &mut self.peer(link).lanes[lane];
        let replaceable = made.terms.replay_unit.is_some();
        negotiation.stage = Stage::Up { replaceable };
        let (first, passed) =
            (negotiation.settled.replace(name.clone()).is_none(), std::mem::take(&mut negotiation.passed));
        let index = self.open_fabric(lane, &name).expect("it made the link");
        self.minder.has_networks |= replaceable;
        self.attach(link, index, made);
        if first {
            self.report_choice(link, &name, passed);
        }
    }

    /// Says which fabric a pair got: always when debugging, and otherwise once if it is not the one expected.
    fn report_choice(&mut self, link: LinkId, name: &str, mut passed: Vec<String>) {
        let peer = &self.peers[&link];
        let (Some(session), Some(card)) = (&peer.session, &peer.card) else { return };
        let mut surprising = !passed.is_empty();
        if !session.local && self.selection.preferences.within.iter().any(|within| within == SHM) {
            surprising |= card.host == self.me.card.host;
            passed.insert(
                0,
                format!("{SHM}: it is on another host, in another network namespace, or another user's"),
            );
        }
        let mine = self.selection.preferences.for_peer(session.local).iter().take_while(|mine| *mine != name);
        passed.extend(
            mine.filter(|mine| !session.theirs.contains(mine))
                .map(|mine| format!("{mine}: it does not accept that")),
        );
        passed.extend(self.selection.skipped.iter().filter(|_| name != SHM).cloned());
        let reasons = if passed.is_empty() { String::new() } else { format!(" ({})", passed.join("; ")) };
        let line = format!("using {name} to {}{reasons}", self.name(link));
        if surprising && self.me.rank < link.0 && !std::mem::replace(&mut self.told_of_fallback, true) {
            log::say(&self.engine.peers.me, line);
        } else {
            self.debug(|| line);
        }
    }

    /// Gives up an attempt for a reason of our own.
    pub(super) fn pass(&mut self, link: LinkId, attempt: Attempt, reason: String) {
        if self.at(link, attempt).is_some() {
            self.tell(link, &Control::Pass(attempt, reason.clone()), Vec::new());
            self.move_on(link, attempt, reason);
            self.negotiate(link, attempt.lane.into());
        }
    }

    fn move_on(&mut self, link: LinkId, attempt: Attempt, reason: String) {
        self.hang_up((link, Purpose::Stream(attempt)));
        let name = self.current(link, attempt.lane.into()).and_then(|(_, fabric)| fabric).unwrap_or_default();
        if let Some(negotiation) = self.at(link, attempt) {
            negotiation.passed.push(format!("{name}: {reason}"));
            (negotiation.step, negotiation.stage) = (attempt.step.saturating_add(1), Stage::Idle);
            (negotiation.their_offer, negotiation.they_are_ready) = (None, false);
        }
    }

    fn run_out_of_fabrics(&mut self, link: LinkId, attempt: Attempt) {
        // The peer then comes to the same conclusion, rather than wondering where we went.
        self.tell(link, &Control::Want(attempt), Vec::new());
        let negotiation = &mut self.peer(link).lanes[usize::from(attempt.lane)];
        if negotiation.went_down.is_some_and(|since| since.elapsed() < LONGEST_OUTAGE) {
            negotiation.stage = Stage::Resting;
            self.set_timer(BETWEEN_TRIES, Timer::Relink(link));
            return;
        }
        let peer = &self.peers[&link];
        let (passed, Some(session)) = (&peer.lanes[usize::from(attempt.lane)].passed, &peer.session) else {
            return;
        };
        let list = |names: &[String]| if names.is_empty() { "none".into() } else { names.join(",") };
        let cause = if passed.is_empty() {
            let (mine, theirs) =
                (list(self.selection.preferences.for_peer(session.local)), list(&session.theirs));
            format!(
                "there is no fabric in common: this process accepts {mine} and that one {theirs}. Give both the same WEFT_FABRICS"
            )
        } else {
            format!("no fabric reaches it: {}", passed.join("; "))
        };
        self.lose(link, cause);
    }

    /// Tries again whatever has held a peer's links up.
    pub(super) fn relink(&mut self, link: LinkId) {
        self.hand_over(link);
        // The peer may have been retired since the timer was set.
        if !self.peers.contains_key(&link) {
            return;
        }
        if self.peer(link).lanes.iter().any(|negotiation| matches!(negotiation.stage, Stage::Resting)) {
            self.session_ended(link, "its link could not be made again");
        }
    }

    /// Forgets what was agreed in a session that has ended, and takes down a link that can be made again.
    pub(super) fn restart_negotiation(&mut self, link: LinkId, lane: usize) {
        let peer = self.peer(link);
        let (epoch, negotiation) = (peer.epoch, &mut peer.lanes[lane]);
        if negotiation.cannot_be_replaced() {
            return;
        }
        let fresh = Negotiation {
            wanted: negotiation.wanted,
            settled: negotiation.settled.clone(),
            went_down: matches!(negotiation.stage, Stage::Up { .. })
                .then(Instant::now)
                .or(negotiation.went_down),
            ..Default::default()
        };
        let Negotiation { step, stage, .. } = std::mem::replace(negotiation, fresh);
        self.hang_up((link, Purpose::Stream(Attempt { epoch, lane: lane as u8, step })));
        if matches!(stage, Stage::Up { .. }) {
            self.engine.lanes[lane].submit(Command::Suspend(link));
        }
    }
}
