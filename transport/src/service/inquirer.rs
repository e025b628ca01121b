//! The asking side of an inquiry. It blocks, and needs no job of its own.

use std::io;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use socket2::SockAddr;
use weft_fabric::ProcessId;
use weft_protocol::handshake::{Hello, Secret};
use zerocopy::IntoBytes;

use super::inquiries::{NO_KEY, Question, inquiry_target};
use super::message::{Card, Locality, TcpAddresses};
use super::sockets;
use super::startup::{CHARTER, Charter, card_key};
use super::stream::{HANDSHAKE_LIMIT, Stream};
use crate::inspect::{Snapshot, Who};

/// Where a process is. It lets no one in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contact {
    /// Which process.
    pub who: Who,
    /// Its host's name.
    pub host: String,
    /// Its pid there.
    pub pid: u32,
    id: ProcessId,
    locality: Locality,
    tcp: Option<TcpAddresses>,
}

/// The processes of a job, and the key with which those on other hosts can be asked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Roster {
    pub(super) key: Secret,
    /// In rank order.
    pub contacts: Vec<Contact>,
}

/// A way to put questions to a process, from the network namespace that it was made in.
#[derive(Clone)]
pub struct Door {
    id: ProcessId,
    addresses: Vec<SockAddr>,
    key: Secret,
}

/// Why a process gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Silence {
    /// Its host took the connection, but the process did not answer.
    #[error("its host accepts connections, so the process is stopped or very slow")]
    Unresponsive,
    /// Nothing came back from its host.
    #[error("its host cannot be reached")]
    Unreachable,
    /// No one listens there any more.
    #[error("its process has ended")]
    Ended,
    /// It belongs to someone else.
    #[error("it is another user's, and only a job's owner may inspect it")]
    Forbidden,
    /// Something else went wrong.
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for Silence {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            ConnectionRefused => Self::Ended,
            HostUnreachable | NetworkUnreachable => Self::Unreachable,
            // A Unix socket's backlog is full.
            TimedOut | WouldBlock => Self::Unresponsive,
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl Contact {
    pub(super) fn new(who: Who, Card { id, locality, host, pid, tcp, .. }: &Card) -> Self {
        Self { who, host: host.clone(), pid: *pid, id: *id, locality: *locality, tcp: tcp.clone() }
    }

    /// What tells this process from every other.
    pub fn id(&self) -> ProcessId {
        self.id
    }

    /// The way to it from this thread's network namespace. On another host, that takes its job's roster.
    pub fn door(&self, roster: Option<&Roster>) -> Option<Door> {
        if self.locality == sockets::locality() {
            return Some(Door::local(self.id));
        }
        let addresses = self.tcp.as_ref()?.sockets().filter(|address| !address.ip().is_loopback());
        Some(Door { id: self.id, addresses: addresses.map(SockAddr::from).collect(), key: roster?.key })
    }
}

impl Roster {
    /// That of the job which the process with this pid has launched, if it is Weft's launcher, has put ranks on other
    /// hosts, and they have all joined.
    pub fn of_launcher(pid: u32) -> Option<Self> {
        let ledger = weft_launch::Ledger::of_launcher(pid)?;
        let Charter { job, key, .. } = postcard::from_bytes(&ledger.get(CHARTER)?).ok()?;
        let contact = |rank| {
            let card = ledger.get(&card_key(rank, true)).or_else(|| ledger.get(&card_key(rank, false)))?;
            Some(Contact::new(Who { job: job.into(), rank }, &postcard::from_bytes(&card).ok()?))
        };
        Some(Self { key, contacts: (0..).map_while(contact).collect() })
    }
}

impl Door {
    fn local(id: ProcessId) -> Self {
        Self { id, addresses: vec![sockets::unix_address(id)], key: NO_KEY }
    }

    /// The door of the process that listens on the abstract Unix socket of this name, if that is one of Weft's.
    pub fn of_socket(name: &str) -> Option<Self> {
        Some(Self::local(name.strip_prefix(sockets::NAME_PREFIX)?.parse().ok()?))
    }

    /// What tells its process from every other.
    pub fn id(&self) -> ProcessId {
        self.id
    }

    /// What the process is doing, and the processes of other jobs that it is connected to.
    pub fn snapshot(&self, limit: Duration) -> Result<(Snapshot, Vec<Contact>), Silence> {
        self.ask::<Option<_>>(Question::Snapshot, limit)?.ok_or(Silence::Unresponsive)
    }

    /// The process's job. One that is finishing can no longer say.
    pub fn roster(&self, limit: Duration) -> Result<Option<Roster>, Silence> {
        self.ask(Question::Roster, limit)
    }

    fn ask<T: DeserializeOwned>(&self, question: Question, limit: Duration) -> Result<T, Silence> {
        let deadline = Instant::now() + limit;
        let (mut stream, mut answer) = (self.enter(deadline)?, Vec::new());
        stream.send_bytes(&postcard::to_vec(&question).expect("plain data always serialises"), Vec::new());
        loop {
            stream.flush()?;
            match stream.receive(usize::MAX)? {
                Some(piece) if piece.bytes.is_empty() => break,
                Some(piece) => answer.extend(piece.bytes),
                None => Stream::await_any([&stream], deadline)?,
            }
        }
        postcard::from_bytes(&answer).map_err(|_| Silence::Failed("it runs another version of Weft".into()))
    }

    /// Tries every address at once, and keeps the first connection that proves right.
    fn enter(&self, deadline: Instant) -> Result<Stream, Silence> {
        let (mut attempts, mut failures) = (Vec::new(), Vec::new());
        for address in &self.addresses {
            match sockets::connect(address) {
                Ok(socket) if address.is_unix() && sockets::same_user(&socket).is_none() => {
                    return Err(Silence::Forbidden);
                }
                Ok(socket) => {
                    let hello = Hello::new(inquiry_target(self.id), weft_fabric::random());
                    let mut stream = Stream::new(socket);
                    stream.send_bytes(hello.as_bytes(), Vec::new());
                    attempts.push((hello, stream));
                }
                Err(error) => failures.push(error.into()),
            }
        }
        while !attempts.is_empty() {
            for index in (0..attempts.len()).rev() {
                let (hello, stream) = &mut attempts[index];
                match self.prove(hello, stream) {
                    Ok(false) => {}
                    Ok(true) => return Ok(attempts.swap_remove(index).1),
                    Err(silence) => {
                        failures.push(silence);
                        attempts.swap_remove(index);
                    }
                }
            }
            let streams = || attempts.iter().map(|(_, stream)| stream);
            if !attempts.is_empty() && Stream::await_any(streams(), deadline).is_err() {
                let accepted = streams().any(|stream| stream.connected);
                return Err(if accepted { Silence::Unresponsive } else { Silence::Unreachable });
            }
        }
        Err(failures.into_iter().min().unwrap_or(Silence::Unreachable))
    }

    /// Takes a handshake as far as it will go, and says whether that is to its end.
    fn prove(&self, hello: &Hello, stream: &mut Stream) -> Result<bool, Silence> {
        stream.flush()?;
        let Some(challenge) = stream.receive(HANDSHAKE_LIMIT)? else { return Ok(false) };
        let proof = hello.prove(&self.key, &challenge.bytes);
        let proof = proof.map_err(|refusal| Silence::Failed(format!("what answers there {refusal}")))?;
        stream.send_bytes(proof.as_bytes(), Vec::new());
        Ok(true)
    }
}
