//! Making links: each side hands the other its home segment, a fresh inbox and its bell.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::io::Errno;
use weft_fabric::heap::FreeList;
use weft_fabric::{Alarm, Connector, Endpoint, Fabric, Link, LinkId, Offer, Peer, Proposal, Terms};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::ShmEndpoint;
use crate::doorbell::Doorbell;
use crate::link::ShmLink;
use crate::peer_memory::{PeerMemory, nonce};
use crate::pool::HOME_SIZE;
use crate::segment::{self, Segment};
use crate::shared::Inbox;
use crate::trays::INBOX_SIZE;

/// Up to here, two pipelined copies beat a handshake and a system call wherever the cores sit.
const TERMS: Terms = Terms { eager_limit: 64 << 10, replay_unit: None };

// A lookout may still point into what we receive through.
static VACATED_HOMES: FreeList = FreeList::new();
static VACATED_INBOXES: FreeList = FreeList::new();

/// The shared-memory fabric.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shm;

impl Fabric for Shm {
    fn name(&self) -> &str {
        "shm"
    }

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        open(alarm).map(|(connector, endpoint)| (connector, Box::new(endpoint) as _))
    }
}

/// [`Shm::open`] for a caller that wants calls to the endpoint inlined.
pub fn open(alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, ShmEndpoint)> {
    let home = Arc::new(segment::create(HOME_SIZE)?);
    segment::commit(&home, 0, size_of::<Doorbell>())?;
    let endpoint = ShmEndpoint::new(Segment::map_lasting(&home, HOME_SIZE, &VACATED_HOMES)?, home.clone());
    Ok((Box::new(ShmConnector { home, alarm: alarm.clone() }), endpoint))
}

struct ShmConnector {
    home: Arc<OwnedFd>,
    alarm: Arc<Alarm>,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Particulars {
    link: u64,
    nonce: u64,
    nonce_address: u64,
}

impl Connector for ShmConnector {
    fn propose(&mut self, link: LinkId, peer: Peer) -> io::Result<Proposal> {
        if !peer.local {
            return Err(io::Error::other("the peer is on another host, or in another network namespace"));
        }
        let file = segment::create(INBOX_SIZE)?;
        segment::commit(&file, 0, size_of::<Inbox>())?;
        let inbox = Segment::map_lasting(&file, INBOX_SIZE, &VACATED_INBOXES)?;
        let ours = Particulars {
            link: link.0.into(),
            nonce: *nonce(),
            nonce_address: std::ptr::from_ref(nonce()).addr() as u64,
        };
        let descriptors = vec![file, self.home.try_clone()?, self.alarm.bell().as_fd().try_clone_to_owned()?];

        let complete = move |Offer { bytes, descriptors }| {
            let malformed = || io::Error::new(io::ErrorKind::InvalidData, "the peer's offer is malformed");
            let theirs = Particulars::read_from_bytes(&bytes).map_err(|_| malformed())?;
            // The kernel drops the descriptors that this process has no room for.
            let [outbox, home, bell]: [OwnedFd; 3] = descriptors.try_into().map_err(|_| Errno::MFILE)?;
            let (outbox, home) = (Segment::map(outbox, INBOX_SIZE)?, Segment::map(home, HOME_SIZE)?);
            let memory = PeerMemory::probe(peer.pid, theirs.nonce, theirs.nonce_address);
            let link = ShmLink::new(inbox, outbox, home, bell.into(), 1 << (theirs.link % 64), memory);
            Ok(Link { terms: TERMS, state: Box::new(link) })
        };
        Ok(Proposal {
            offer: Offer { bytes: ours.as_bytes().into(), descriptors },
            complete: Box::new(complete),
            waits: false,
        })
    }
}
