//! A whole fabric, as an example to start from: each frame is one datagram on a Unix socket.
//!
//! A fabric only moves frames, in order, between two processes. Ranks, tags, long messages, collectives and
//! noticing that a peer has died are all the engine's work. There are three traits to implement:
//!
//! 1. [`Fabric`] has a name, and opens the other two.
//! 2. [`Connector`] makes a link, by swapping one [`Offer`] with the peer.
//! 3. [`Endpoint`] sends and receives on all the links, and never waits.
//!
//! A program adds the fabric when it joins its job, and `WEFT_FABRICS=datagram` then selects it:
//!
//! ```
//! use std::sync::Arc;
//! use weft_transport::{Job, Options};
//!
//! let job = Job::join_with(Options { fabrics: vec![Arc::new(datagram_fabric::Datagram)], ..Options::default() })?;
//! # Ok::<(), weft_transport::Error>(())
//! ```
//!
//! `tests/` shows how to check a fabric: by the conformance suite, and in a job.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::Timespec;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use weft_fabric::{
    Alarm, Connector, Endpoint, Fabric, Header, Link, LinkId, LinkTable, Offer, Outgoing, Peer, Proposal,
    Sink, Terms,
};
use zerocopy::{FromBytes, IntoBytes};

const HEADER: usize = size_of::<Header>();
/// Several datagrams of this size fit in a socket's default buffer.
const LONGEST_PAYLOAD: usize = 16 << 10;
/// These sockets break only when the peer is gone, so the engine need keep nothing to send again.
const TERMS: Terms = Terms { eager_limit: LONGEST_PAYLOAD, replay_unit: None };

/// The fabric called `datagram`.
pub struct Datagram;

impl Fabric for Datagram {
    fn name(&self) -> &str {
        "datagram"
    }

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        // Every socket goes in this epoll. A process sleeps in the alarm, so it wakes when any is ready.
        let epoll = Arc::new(epoll::create(epoll::CreateFlags::CLOEXEC)?);
        alarm.watch(&epoll)?;
        let connector = DatagramConnector { epoll: epoll.clone() };
        // Allocated now, because `malloc` can wait for another thread and an endpoint must not.
        let scratch = vec![0; HEADER + LONGEST_PAYLOAD];
        Ok((Box::new(connector), Box::new(DatagramEndpoint { epoll, links: LinkTable::default(), scratch })))
    }
}

/// Our end of a link. Neither side is the server, so each makes the socket pair that it will receive on.
struct Sockets {
    incoming: OwnedFd,
    outgoing: OwnedFd,
}

/// What the epoll says when one of a link's sockets is ready.
fn label(link: LinkId) -> EventData {
    EventData::new_u64(link.0.into())
}

struct DatagramConnector {
    epoll: Arc<OwnedFd>,
}

impl Connector for DatagramConnector {
    fn propose(&mut self, link: LinkId, peer: Peer) -> io::Result<Proposal> {
        if !peer.local {
            // The engine goes on to the next fabric in the user's list, and shows this if there is none.
            return Err(io::Error::other("Unix sockets reach only this user's processes on this host"));
        }
        // SEQPACKET keeps datagrams whole and in order, and tells us when the other end closes.
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let (incoming, theirs) = net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
        let offer = Offer { bytes: Vec::new(), descriptors: vec![theirs] };

        // The engine delivers our offer, and calls this with the peer's.
        let epoll = self.epoll.clone();
        let complete = move |offer: Offer| {
            let [outgoing]: [OwnedFd; 1] = offer
                .descriptors
                .try_into()
                .map_err(|_| io::Error::other("the peer did not offer one socket"))?;
            epoll::add(&epoll, &incoming, label(link), EventFlags::IN)?;
            // There is nearly always room to send, so `send` asks to hear of it only when there is none.
            epoll::add(&epoll, &outgoing, label(link), EventFlags::ONESHOT)?;
            Ok(Link { terms: TERMS, state: Box::new(Sockets { incoming, outgoing }) })
        };
        Ok(Proposal { offer, complete: Box::new(complete), waits: false })
    }
}

/// The engine calls an endpoint from one thread at a time, so it needs no locks.
struct DatagramEndpoint {
    epoll: Arc<OwnedFd>,
    links: LinkTable<Sockets>,
    /// The datagram that is being sent or received: a header, then a payload.
    scratch: Vec<u8>,
}

impl DatagramEndpoint {
    /// Delivers the next frame of `link`, and says whether there was one.
    fn receive(&mut self, link: LinkId, sink: &mut dyn Sink) -> bool {
        let Some(sockets) = self.links.get(link) else { return false };
        let cause = match net::recv(&sockets.incoming, &mut self.scratch[..], RecvFlags::empty()) {
            Ok((length, _)) => match Header::read_from_prefix(&self.scratch[..length]) {
                Ok((header, payload)) => {
                    // The answer is only a hint that we may stop early.
                    let _ = sink.frame(link, header, payload.into());
                    return true;
                }
                // A closed socket reads as an empty datagram.
                Err(_) => io::ErrorKind::UnexpectedEof.into(),
            },
            Err(Errno::AGAIN) => return false,
            Err(error) => error.into(),
        };
        self.links.remove(link);
        sink.broken(link, cause);
        false
    }
}

impl Endpoint for DatagramEndpoint {
    fn attach(&mut self, link: LinkId, made: Link) {
        self.links.insert(link, *made.state.downcast().expect("our connector made this link"));
    }

    fn detach(&mut self, link: LinkId, sink: &mut dyn Sink) {
        // What a peer sent before it left still counts.
        while self.receive(link, sink) {}
        self.links.remove(link);
    }

    fn send(&mut self, link: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        let socket = &self.links.get(link)?.outgoing;
        // We take as much as suits us, and the engine comes back with the rest.
        let taken = payload.len().min(LONGEST_PAYLOAD);
        let datagram = &mut self.scratch[..HEADER + taken];
        datagram[..HEADER].copy_from_slice(header.as_bytes());
        payload.copy_to(&mut datagram[HEADER..]);
        if net::send(socket, datagram, SendFlags::NOSIGNAL).is_ok() {
            return Some(taken);
        }
        // The socket is full, and the engine may sleep until there is room. If instead the peer has gone,
        // `receive` will find that out.
        epoll::modify(&self.epoll, socket, label(link), EventFlags::OUT | EventFlags::ONESHOT)
            .expect("the connector added this socket");
        None
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        // A frame each from a few links bounds the work. The epoll reports the rest next time.
        let mut events = [const { MaybeUninit::uninit() }; 16];
        let Ok((ready, _)) = epoll::wait(&self.epoll, &mut events, Some(&Timespec::default())) else {
            return false;
        };
        for event in &*ready {
            self.receive(LinkId(event.data.u64() as u32), sink);
        }
        !ready.is_empty()
    }

    fn arm(&mut self) {
        // The alarm always watches our epoll. A fabric that polls memory would ask for a wake-up here.
    }
}
