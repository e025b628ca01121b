//! What two service threads say to each other once the handshake is done.

use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};
use weft_fabric::ProcessId;
use weft_protocol::handshake::Secret;

use crate::collective::Stance;
use crate::selection::Preferences;

/// Processes with the same locality can probably reach each other's Unix sockets.
pub type Locality = [u8; 12];

/// How to reach a process. Whoever has it is let in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub id: ProcessId,
    pub secret: Secret,
    pub locality: Locality,
    pub host: String,
    pub pid: u32,
    pub tcp: Option<TcpAddresses>,
}

/// Where a process listens, best first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TcpAddresses {
    pub port: u16,
    pub hosts: Vec<IpAddr>,
}

impl TcpAddresses {
    pub fn sockets(&self) -> impl Iterator<Item = SocketAddr> {
        self.hosts.iter().map(|&host| SocketAddr::new(host, self.port))
    }
}

/// Who a process is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub card: Card,
    /// The id of its job's rank 0.
    pub job: ProcessId,
    pub rank: u32,
}

/// One try at one lane's link: in which session, and with which of the fabrics that the two have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Attempt {
    pub epoch: u32,
    pub lane: u8,
    pub step: u8,
}

/// What a connection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    Session,
    /// To be handed to a fabric.
    Stream(Attempt),
    /// To wait at a port, for the bridge with this seed.
    Knock(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Control {
    /// The dialler's first message. `epoch` counts the sessions that it knows the two to have had.
    Introduce {
        identity: Box<Identity>,
        preferences: Preferences,
        purpose: Purpose,
        /// The seed of the bridge, between processes of different jobs.
        bond: Option<u64>,
        epoch: u32,
    },
    Welcome {
        preferences: Preferences,
        epoch: u32,
    },
    /// The server has accepted at its port.
    Admit(Box<Identity>),
    /// The listener prefers a connection of its own, or has had this many sessions.
    Crossed {
        epoch: u32,
    },

    /// The sender has begun on this link, and has nothing else to say yet.
    Want(Attempt),
    /// Dial here for the link's stream.
    Listening(Attempt, TcpAddresses),
    /// A fabric's offer. Its descriptors ride along.
    Propose(Attempt, Vec<u8>),
    /// The sender's side of the link is complete.
    Ready(Attempt),
    /// This fabric will not do, for this reason.
    Pass(Attempt, String),

    /// The sender waits for the receiver to take in or answer what it sent.
    Nudge,
    Nudged,
    /// The sender waits for the receiver in the collectives with these contexts.
    Doubt(Vec<(u64, Stance)>),
    /// The answer: those in which the two have given different sizes.
    Conflicts(Vec<u64>),
    /// A file rides along, if there is one.
    Share {
        token: u64,
    },
    /// Everything that the sender will ever send has arrived.
    Goodbye,
    /// The receiver is to end its job with this exit code.
    Abort(i32),
}
