//! What a fabric implements.
//!
//! Set-up ([`Connector`]) runs on the engine's service thread and may allocate and make system calls.
//! Everything on an [`Endpoint`] runs inside an application's send or test, so it never waits for a peer
//! or for another thread, and takes memory from [`crate::heap`].

use std::any::Any;
use std::io;
use std::net::{IpAddr, TcpStream};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::process::Pid;

use crate::{Alarm, Header, Incoming, LinkId, Outgoing, RemoteMemory, Span, Token};

/// A way to move frames between processes.
pub trait Fabric: Send + Sync {
    /// The name that selects this fabric, in lower case.
    fn name(&self) -> &str;

    /// Opens an endpoint, which wakes sleepers through `alarm`, and the connector that makes its links.
    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)>;

    /// Whether each link needs a [`Peer::stream`].
    fn needs_stream(&self) -> bool {
        false
    }

    /// Readies `span` for repeated transfers until the guard is dropped, if this fabric gains from that.
    ///
    /// # Safety
    /// `span` stays mapped to the same memory for as long as the guard lives.
    unsafe fn register(&self, _span: Span) -> Option<Box<dyn Any + Send + Sync>> {
        None
    }
}

/// Makes links for one endpoint. Both ends of a link do the same: there is no client or server.
pub trait Connector: Send {
    /// Prepares this side of `link`. An error says why this fabric cannot reach `peer`.
    fn propose(&mut self, link: LinkId, peer: Peer) -> io::Result<Proposal>;
}

/// What the engine knows about the other end of a link, whose identity it has already proved.
#[derive(Debug, Default)]
pub struct Peer {
    /// Whether it runs here as the same user, so that descriptors in an [`Offer`] reach it.
    pub local: bool,
    /// Its process id as the kernel reports it to us, if it is local and visible.
    pub pid: Option<Pid>,
    /// Our address and its address on a route that is known to work, if it was reached over IP.
    pub route: Option<(IpAddr, IpAddr)>,
    /// A connection to it for this link alone, if [`Fabric::needs_stream`].
    pub stream: Option<TcpStream>,
}

/// One side's half of a link. Dropping it abandons the link.
pub struct Proposal {
    /// Goes to the peer.
    pub offer: Offer,
    /// Takes the peer's offer. Neither side sends until this has succeeded on both.
    pub complete: Box<dyn FnOnce(Offer) -> io::Result<Link> + Send>,
    /// Whether `complete` may wait, for a bounded time, on the peer's. It then gets a thread of its own.
    pub waits: bool,
}

/// What one side tells the other to make a link. The engine carries it unread.
#[derive(Debug, Default)]
pub struct Offer {
    /// Addresses, keys and the like.
    pub bytes: Vec<u8>,
    /// For a local peer only.
    pub descriptors: Vec<OwnedFd>,
}

/// A finished link on its way from a connector to its endpoint.
pub struct Link {
    /// What the engine needs to know of it.
    pub terms: Terms,
    /// The fabric's own state, which its endpoint downcasts.
    pub state: Box<dyn Any + Send>,
}

/// The properties of a link.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// The longest message worth sending before its receiver has asked for it.
    pub eager_limit: usize,
    /// For a link that can break while its peer lives: the longest payload that it never splits.
    ///
    /// The engine then keeps what it sends, and after [`Sink::broken`] makes a new link and sends it again.
    pub replay_unit: Option<usize>,
}

/// One end of many links. Frames on a link arrive once, whole and in order, until it breaks.
pub trait Endpoint: Send {
    /// Starts using a link that this endpoint's connector made.
    fn attach(&mut self, link: LinkId, made: Link);

    /// Delivers every frame that has already arrived on `link`, then closes it.
    ///
    /// Afterwards nothing exposed on it is accessed, and its unfinished accesses are never reported.
    fn detach(&mut self, link: LinkId, sink: &mut dyn Sink);

    /// Sends a frame with a prefix of `payload`, and says how long that prefix is.
    ///
    /// The prefix has at least [`crate::WHOLE_PAYLOAD`] bytes, or is all of a shorter payload. `None` means
    /// that there is no room: nothing was sent, and the caller tries again after polling. The frame may be
    /// held back until the next [`Self::flush`] or [`Self::poll`], so that several leave together.
    fn send(&mut self, link: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize>;

    /// The shortest payload for which the peer would ask [`Sink::destination`], to save itself a copy.
    fn shortest_placed(&self) -> usize {
        usize::MAX
    }

    /// Sends frames that were held back, as far as there is room.
    fn flush(&mut self) {}

    /// Whether something accepted, or asked for by a peer, will not leave without further calls.
    fn has_output(&self) -> bool {
        false
    }

    /// Whether `link` could be detached now, and the endpoint go on being used, with no frame sent on it lost.
    fn is_settled(&mut self, _link: LinkId) -> bool {
        !self.has_output()
    }

    /// Does a bounded amount of work, and says whether there was any.
    fn poll(&mut self, sink: &mut dyn Sink) -> bool;

    /// Asks for the alarm to ring when a frame arrives, an access or held output can advance, or a link
    /// whose last send was refused has room.
    ///
    /// The caller then calls [`crate::barrier::heavy`], polls and retries its sends once more, and sleeps
    /// only if that found nothing. One ring may disarm the endpoint.
    fn arm(&mut self);

    /// Direct access to the memory of the process behind `link`, if the fabric has it.
    fn memory(&mut self, _link: LinkId) -> Option<&mut dyn RemoteMemory> {
        None
    }
}

/// Where an endpoint reports what happened.
pub trait Sink {
    /// A frame has arrived. `Break` hints that the caller has what it came for.
    fn frame(&mut self, link: LinkId, header: Header, payload: Incoming<'_>) -> ControlFlow<()>;

    /// Like [`Self::frame`], for an endpoint that lets the sink take the frames behind it too.
    #[inline(always)]
    fn frames(
        &mut self,
        link: LinkId,
        header: Header,
        payload: Incoming<'_>,
        _repeats: &mut dyn Repeats,
    ) -> ControlFlow<()> {
        self.frame(link, header, payload)
    }

    /// Where the `len` bytes of the next frame on `link` will be copied to, if that is settled. The endpoint may
    /// write there until it delivers the frame or detaches the link. It then gives that span as the payload.
    fn destination(&mut self, _link: LinkId, _header: Header, _len: usize) -> Option<Span> {
        None
    }

    /// An access has ended, and its local memory is no longer used. A write that succeeded is in place.
    fn access_ended(&mut self, link: LinkId, token: Token, succeeded: bool);

    /// The link carries nothing more, and frames sent on it may have been lost. It must still be detached.
    fn broken(&mut self, link: LinkId, cause: io::Error);
}

/// The frames that follow one on its link, for as long as they have its header and its length.
pub trait Repeats {
    /// The next one's payload, if it has arrived. That frame then counts as delivered.
    fn next(&mut self) -> Option<Incoming<'_>>;
}

/// No frames.
impl Repeats for () {
    #[inline(always)]
    fn next(&mut self) -> Option<Incoming<'_>> {
        None
    }
}
