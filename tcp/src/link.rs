//! One connection, from its first frame until it breaks.

use std::io;
use std::time::Instant;

use rustix::event::epoll::EventFlags;
use weft_fabric::{Access, Header, LinkId, Outgoing, Rights, Sink, Span, Token};

use crate::closing::Closing;
use crate::exposures::{Exposed, Exposures};
use crate::health::Health;
use crate::inbox::Inbox;
use crate::narrow::Path;
use crate::outbox::Outbox;
use crate::socket::Socket;
use crate::wire::{Record, junk};

/// A poll reads one socket at most this many times, so that no peer starves the others.
const READS_PER_POLL: usize = 4;

pub struct TcpLink {
    id: LinkId,
    socket: Socket,
    inbox: Inbox,
    outbox: Outbox,
    exposures: Exposures,
    health: Health,
    /// The sink asked for a break before everything that had been read was delivered.
    paused: bool,
    /// Why nothing more can be sent. It is reported once what has arrived has been delivered.
    fault: Option<io::Error>,
    /// Whether the endpoint reads it unprompted, so that arrivals need not go through the epoll.
    pub hot: bool,
    /// What the endpoint has it listed for.
    pub listed: Needs,
}

/// What a link needs from its endpoint.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    /// A call to [`TcpLink::receive`], which the socket will not prompt.
    pub delivery: bool,
    /// A call to [`TcpLink::write`].
    pub write: bool,
    /// A call to [`TcpLink::unblock`] when the socket has room.
    pub room: bool,
}

impl TcpLink {
    pub fn new(id: LinkId, socket: Socket, path: Path) -> Self {
        Self {
            id,
            socket,
            inbox: Inbox::default(),
            outbox: Outbox::default(),
            exposures: Exposures::default(),
            health: Health::new(path),
            paused: false,
            fault: None,
            hot: false,
            listed: Needs::default(),
        }
    }

    /// Brings its entry in the epoll up to date, and says what else it needs.
    #[inline]
    pub fn needs(&mut self) -> Needs {
        let mut interest = EventFlags::empty();
        interest.set(EventFlags::IN, !self.hot);
        interest.set(EventFlags::OUT, self.outbox.blocked);
        let watched = self.socket.watch(interest);
        self.survive(watched);
        let (sound, blocked) = (self.fault.is_none(), self.outbox.blocked);
        let has_output = !self.outbox.is_empty() || self.inbox.reads.has_request();
        Needs { delivery: self.paused || !sound, write: sound && has_output && !blocked, room: blocked }
    }

    pub fn is_watched(&self) -> bool {
        self.socket.is_watched()
    }

    /// Stops sending if `result` is an error.
    #[inline]
    fn survive<T>(&mut self, result: io::Result<T>) -> Option<T> {
        result.map_err(|cause| self.fail(cause)).ok()
    }

    #[cold]
    fn fail(&mut self, cause: io::Error) {
        self.fault.get_or_insert(cause);
        self.outbox = Outbox::default();
    }

    #[inline]
    pub fn send(&mut self, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        if self.fault.is_some() {
            return None;
        }
        self.health.note_write();
        let sent = self.outbox.send(&self.socket, header, payload);
        self.survive(sent)?
    }

    /// Writes a bounded amount of what waits.
    pub fn write(&mut self) {
        if self.fault.is_some() || self.outbox.blocked {
            return;
        }
        while self.outbox.has_room()
            && let Some(request) = self.inbox.reads.take_request()
        {
            self.outbox.push(Record::Request(request));
        }
        self.health.note_write();
        let written = self.outbox.write(&self.socket);
        self.survive(written);
    }

    pub fn unblock(&mut self) {
        self.outbox.blocked = false;
    }

    /// Delivers a bounded amount of what has arrived, and says whether there was any. An error is the end.
    #[inline]
    pub fn receive(&mut self, sink: &mut dyn Sink) -> io::Result<bool> {
        if self.fault.is_none() {
            return self.take_in(sink);
        }
        self.drain(sink);
        self.fault.take().map_or(Ok(true), Err)
    }

    #[inline]
    fn take_in(&mut self, sink: &mut dyn Sink) -> io::Result<bool> {
        let mut moved = self.paused;
        if self.paused && !self.deliver(sink)? {
            return Ok(true);
        }
        // A read takes the socket's lock, and so holds up the arrival of a long frame's packets.
        if self.hot && self.inbox.expects_long() && !self.socket.is_readable() {
            return Ok(moved);
        }
        for _ in 0..READS_PER_POLL {
            let intake = self.inbox.fill(&self.socket)?;
            moved |= intake.len > 0;
            if intake.len == 0 || !self.deliver(sink)? || !intake.full {
                break;
            }
        }
        self.outbox.awaited |= moved;
        Ok(moved)
    }

    /// Delivers what has been read, and says whether the sink wants more.
    #[inline]
    fn deliver(&mut self, sink: &mut dyn Sink) -> io::Result<bool> {
        let flow = self.inbox.deliver(self.id, sink, |request| {
            // SAFETY: exposed bytes are readable until `withdraw`, which sees to it that they are not in use.
            unsafe { self.outbox.answer(request.exposure, self.exposures.resolve(request)) }
        })?;
        self.paused = flow.is_break() && self.inbox.has_bytes();
        Ok(flow.is_continue())
    }

    /// Delivers everything that has arrived by now. A live peer could keep the socket full for ever.
    fn drain(&mut self, sink: &mut dyn Sink) {
        let mut unread = self.socket.unread();
        while let Ok(wants_more) = self.deliver(sink) {
            if wants_more {
                match self.inbox.fill(&self.socket) {
                    Ok(intake) if intake.len > 0 && unread > 0 => unread = unread.saturating_sub(intake.len),
                    _ => break,
                }
            }
        }
    }

    /// Looks for signs that the path is dead.
    pub fn check(&mut self, now: Instant) {
        let health = self.health.check(&self.socket, self.socket.narrow, now);
        self.survive(health);
    }

    /// # Safety
    /// `span` stays readable until it is withdrawn or the link ends.
    pub unsafe fn expose(&mut self, span: Span, rights: Rights) -> u64 {
        self.exposures.add(Exposed { span, constant: matches!(rights, Rights::Read) })
    }

    pub fn withdraw(&mut self, exposure: u64) {
        self.exposures.remove(exposure);
        if self.outbox.uses(exposure) {
            self.exposures = Exposures::default();
            self.fail(junk("word that it was done with bytes that it was still reading"));
        }
    }

    /// # Safety
    /// `access.local` stays writable and otherwise unused until the access or the link ends.
    pub unsafe fn start(&mut self, access: Access, token: Token) {
        self.inbox.reads.push(access, token);
    }

    /// Delivers what has arrived, and returns what it takes to see the accepted frames off.
    pub fn close(mut self, sink: &mut dyn Sink) -> Option<Closing> {
        self.drain(sink);
        // The kernel must not go on sending pages that their owner is about to have back.
        if self.fault.is_some() || self.outbox.last_lent.is_some_and(|id| self.exposures.get(id).is_some()) {
            self.abort();
            return None;
        }
        Closing::begin(self.socket, self.outbox.parts())
    }

    pub fn abort(self) {
        self.socket.abort();
    }
}
