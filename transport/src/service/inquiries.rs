//! Answers `weft inspect`.
//!
//! An inquirer asks for the complement of a process's id. On a Unix socket the kernel vouches for its user. Over
//! TCP it proves the job's key, which a process gives only to its own user, and never to the peers of a bridge.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use socket2::Socket;
use weft_fabric::{LinkId, ProcessId};
use weft_protocol::Ending;
use weft_protocol::handshake::{Secret, Target};

use super::inquirer::{Contact, Roster};
use super::message::{Card, Purpose};
use super::sessions::Peer;
use super::startup::card_key;
use super::stream::Stream;
use super::{Service, sockets};
use crate::bootstrap::Directory;
use crate::inspect::{self, Briefing, LinkState, Who};

/// What stands in for the key where the kernel has vouched.
pub(super) const NO_KEY: Secret = [0; 16];
/// An inquirer that has not read its answer by then does not get it.
const PATIENCE: Duration = Duration::from_secs(10);
/// An answer is cut into messages of this length, and ends with an empty one.
const PIECE: usize = 32 << 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Question {
    Snapshot,
    Roster,
}

pub(super) fn inquiry_target(process: ProcessId) -> Target {
    process.to_bytes().map(|byte| !byte)
}

impl Service {
    /// What an inquirer on this socket must know, unless it may not ask at all.
    pub(super) fn inquiry_secret(&self, socket: &Socket) -> Option<Secret> {
        match socket.local_addr().ok()?.is_unix() {
            true => sockets::same_user(socket).map(|_| NO_KEY),
            false => Some(self.key),
        }
    }

    /// Hands the connection to a thread of its own, since answering waits for lanes, the loader and the launcher.
    pub(super) fn question_arrived(&mut self, connection: usize, bytes: &[u8]) -> io::Result<()> {
        let question = postcard::from_bytes(bytes).map_err(|_| io::ErrorKind::InvalidData)?;
        let stream = self.remove_connection(connection).stream;
        let (engine, key, spread) = (self.engine, self.key, self.spread);
        // The launcher is not to be asked while this process waits in its fence.
        let directory = (!self.finished).then(|| Arc::downgrade(&self.directory));
        let answer = move || {
            crate::engine::adopt_thread();
            let bytes = match question {
                Question::Snapshot => postcard::to_vec(&inspect::snapshot(engine)),
                Question::Roster => postcard::to_vec(&directory.and_then(|directory| {
                    roster(&*directory.upgrade()?, engine.identity().job, key, spread)
                })),
            };
            let _ = reply(stream, &bytes.expect("plain data always serialises"));
        };
        // If there can be no thread, the inquirer finds the connection closed.
        let _ = std::thread::Builder::new().name("weft-inspect".into()).spawn(answer);
        Ok(())
    }

    pub(super) fn briefing(&self) -> Briefing {
        let stranger = |(&link, peer): (&LinkId, &Peer)| {
            let member = self.engine.peers.member_id(link);
            let card = peer.card.as_ref().filter(|_| peer.ending.is_none())?;
            Some(Contact::new(Who { job: member.job?.into(), rank: member.rank }, card))
        };
        Briefing {
            finished: self.finished,
            job_size: self.directory.size(),
            links: self
                .peers
                .iter()
                .map(|(&link, peer)| (link, (peer.bond, self.state_of(link, peer))))
                .collect(),
            strangers: self.peers.iter().filter_map(stranger).collect(),
            groups: self.groups.entries(),
            waits: self.waits.entries(),
        }
    }

    fn state_of(&self, link: LinkId, peer: &Peer) -> LinkState {
        match (peer.ending, self.dials.get(&(link, Purpose::Session))) {
            (Some(Ending::Finished), _) => LinkState::Finished,
            (Some(Ending::Lost), _) => LinkState::Lost(self.engine.peers.note(link).loss.unwrap_or_default()),
            (None, Some(dial)) => LinkState::Dialling(dial.so_far()),
            (None, None) if peer.session.is_some() || link.0 == self.me.rank => LinkState::Connected,
            (None, None) => LinkState::Unconnected,
        }
    }
}

fn roster(directory: &Directory, job: ProcessId, key: Secret, spread: bool) -> Option<Roster> {
    let contact = |rank| {
        let card: Card = directory.get(rank, &card_key(rank, spread)).ok()?;
        Some(Contact::new(Who { job: job.into(), rank }, &card))
    };
    Some(Roster { key, contacts: (0..directory.size()).map(contact).collect::<Option<_>>()? })
}

fn reply(mut stream: Stream, answer: &[u8]) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    answer.chunks(PIECE).chain([&[][..]]).for_each(|piece| stream.send_bytes(piece, Vec::new()));
    loop {
        stream.flush()?;
        if !stream.has_output() {
            return Ok(());
        }
        Stream::await_any([&stream], deadline)?;
    }
}
