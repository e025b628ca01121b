//! Making links: the engine supplies the connection, and the two sides agree on the size of its segments.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::epoll::{self, CreateFlags};
use weft_fabric::{Alarm, Connector, Endpoint, Fabric, Link, LinkId, Offer, Peer, Proposal, Terms};

use crate::endpoint::TcpEndpoint;
use crate::link::TcpLink;
use crate::narrow::{NARROW, Path};
use crate::socket::Socket;
use crate::wire::{LONGEST_PAYLOAD, junk};

/// Up to here, copying at both ends costs less than the round trip that a read adds.
const TERMS: Terms = Terms { eager_limit: 128 << 10, replay_unit: Some(LONGEST_PAYLOAD) };

/// The TCP fabric.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tcp;

impl Fabric for Tcp {
    fn name(&self) -> &str {
        "tcp"
    }

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        let epoll = Arc::new(epoll::create(CreateFlags::CLOEXEC)?);
        alarm.watch(&epoll)?;
        Ok((Box::new(TcpConnector { epoll: epoll.clone() }), Box::new(TcpEndpoint::new(epoll))))
    }

    fn needs_stream(&self) -> bool {
        true
    }
}

struct TcpConnector {
    epoll: Arc<OwnedFd>,
}

impl Connector for TcpConnector {
    fn propose(&mut self, link: LinkId, peer: Peer) -> io::Result<Proposal> {
        let stream = peer.stream.ok_or_else(|| io::Error::other("there is no TCP connection to the peer"))?;
        // A connection that has already been reset has no address. It is a link that breaks, not a fabric
        // that cannot work.
        let path = Path::to(stream.peer_addr().map_or(Ipv4Addr::UNSPECIFIED.into(), |address| address.ip()));
        let mut socket = Socket::new(stream, self.epoll.clone(), link.0.into())?;
        let narrow = NARROW.contains(path);
        let complete = move |offer: Offer| {
            let [narrow_there @ (0 | 1)] = offer.bytes[..] else { return Err(junk("a malformed offer")) };
            socket.narrow = narrow || narrow_there == 1;
            Ok(Link { terms: TERMS, state: Box::new(TcpLink::new(link, socket, path)) })
        };
        Ok(Proposal {
            offer: Offer { bytes: vec![narrow.into()], descriptors: Vec::new() },
            complete: Box::new(complete),
            waits: false,
        })
    }
}
