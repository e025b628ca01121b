//! What waits to be written to one connection.

use std::{io, slice};

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Header, Outgoing, Span};
use zerocopy::IntoBytes;

use crate::bytes::Bytes;
use crate::conduit::{Conduit, SHORTEST_LOAN};
use crate::exposures::Exposed;
use crate::socket::Socket;
use crate::wire::{LONGEST_PAYLOAD, LONGEST_PIECE, MOST_READS, PREFIX, Record, junk};

/// What one offloaded packet carries. A frame that leaves no room in it for another as long is written at
/// once, from where it is. On loopback, longer bursts delay the peer's start and shorter ones cost calls.
const BURST: usize = 63 << 10;
/// So much of a frame that overflows a packet waits to share the next one. Copying it costs less than a packet.
const LONGEST_CARRIED: usize = 16 << 10;

/// What is left of the answer to a request.
struct Answer {
    exposure: u64,
    /// `None` for a refusal.
    rest: Option<Exposed>,
}

/// Exposed bytes whose prefix has been queued.
struct Piece {
    exposure: u64,
    rest: Span,
    /// How many queued bytes go before them.
    behind: usize,
}

pub struct Outbox {
    bytes: Bytes,
    piece: Option<Piece>,
    /// The piece goes through this, if there is one.
    conduit: Option<Conduit>,
    /// The exposure whose pages it last had.
    pub last_lent: Option<u64>,
    answers: heap::Vec<Answer>,
    /// The socket took less than it was given, and has not reported room since.
    pub blocked: bool,
    /// The peer has sent something since our last long message, and so may be waiting for the next.
    pub awaited: bool,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            bytes: Bytes::default(),
            piece: None,
            conduit: None,
            last_lent: None,
            answers: heap::Vec::new_in(Heap),
            blocked: false,
            awaited: false,
        }
    }
}

/// # Safety
/// `span` stays readable and unchanged for the lifetime chosen.
unsafe fn view<'a>(span: Span) -> &'a [u8] {
    // SAFETY: the caller's promise. An empty span may have any address.
    if span.len == 0 { &[] } else { unsafe { slice::from_raw_parts(span.pointer(), span.len) } }
}

impl Outbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.piece.is_none() && self.answers.is_empty()
    }

    /// Whether a record with no body can be queued.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.bytes.fits(PREFIX)
    }

    /// Queues a record's prefix, for which there must be room.
    #[inline]
    pub fn push(&mut self, record: Record) {
        self.append(record.encode().as_bytes().into(), PREFIX);
    }

    #[inline(always)]
    fn append(&mut self, bytes: Outgoing<'_>, len: usize) {
        let room = self.bytes.room(len).part(0, len);
        // SAFETY: the room is ours, and is filled before it is counted.
        unsafe {
            bytes.copy_to_span(room);
            self.bytes.commit(len);
        }
    }

    /// Takes a frame with a prefix of `payload` if there is room, and says how long that prefix is.
    #[inline]
    pub fn send(
        &mut self,
        socket: &Socket,
        header: Header,
        payload: Outgoing<'_>,
    ) -> io::Result<Option<usize>> {
        let len = payload.len().min(LONGEST_PAYLOAD);
        if !self.blocked && (self.bytes.len() >= BURST || !self.bytes.fits(PREFIX + len)) {
            self.write_queued(socket, &[])?;
        }
        if !self.bytes.fits(PREFIX + len) {
            return Ok(None);
        }
        self.push(Record::Frame { header, len });
        match payload.span() {
            Some(span) if self.bytes.len() + 2 * len >= BURST && !self.blocked => {
                // SAFETY: a payload is readable for the length of this call.
                let body = unsafe { view(span.part(0, len)) };
                let rest = &body[self.write_long(socket, body)?..];
                if !rest.is_empty() {
                    self.append(rest.into(), rest.len());
                }
            }
            _ => self.append(payload, len),
        }
        Ok(Some(len))
    }

    /// Writes what is queued and then some or all of `body`, and says how much of that went.
    fn write_long(&mut self, socket: &Socket, body: &[u8]) -> io::Result<usize> {
        let last_of_message = body.len() < LONGEST_PAYLOAD;
        let awaited = last_of_message && std::mem::take(&mut self.awaited);
        match (self.bytes.len() + body.len()).saturating_sub(BURST) {
            // It takes two packets anyway. The peer copies one half while we copy the other, which saves a tenth.
            1.. if awaited => {
                let (first, second) = body.split_at(body.len() / 2);
                let written = self.write_queued(socket, first)?;
                Ok(written + if self.blocked { 0 } else { self.write_queued(socket, second)? })
            }
            excess @ ..=LONGEST_CARRIED => {
                self.write_queued(socket, &body[..body.len().saturating_sub(excess)])
            }
            _ => self.write_queued(socket, body),
        }
    }

    /// Queues the answer to a request for `bytes`, or a refusal.
    ///
    /// # Safety
    /// `bytes` stay readable for as long as [`Self::uses`] says so.
    pub unsafe fn answer(&mut self, exposure: u64, bytes: Option<Exposed>) -> io::Result<()> {
        if self.answers.len() == MOST_READS {
            return Err(junk("more requests than it may have waiting"));
        }
        self.answers.push(Answer { exposure, rest: bytes });
        Ok(())
    }

    /// Whether bytes of `exposure` have yet to be written.
    pub fn uses(&self, exposure: u64) -> bool {
        self.piece.as_ref().is_some_and(|piece| piece.exposure == exposure)
            || self.answers.iter().any(|answer| answer.exposure == exposure && answer.rest.is_some())
    }

    /// Writes the queued frames and at most one piece, as far as there is room.
    #[inline]
    pub fn write(&mut self, socket: &Socket) -> io::Result<()> {
        if !self.answers.is_empty() && self.piece.is_none() && self.has_room() {
            self.begin_piece(socket);
        }
        self.write_queued(socket, &[]).map(drop)
    }

    fn begin_piece(&mut self, socket: &Socket) {
        let Answer { exposure, rest } = self.answers[0];
        let Some(Exposed { span: rest, constant }) = rest else {
            self.answers.remove(0);
            return self.push(Record::Refusal);
        };
        let len = rest.len.min(LONGEST_PIECE);
        let lent = constant && len >= SHORTEST_LOAN && !socket.narrow;
        self.conduit = self.conduit.take().or_else(|| lent.then(Conduit::open)?).filter(|_| lent);
        self.last_lent = self.conduit.as_ref().map(|_| exposure).or(self.last_lent);
        self.push(Record::Piece { len });
        self.piece = Some(Piece { exposure, rest: rest.part(0, len), behind: self.bytes.len() });
        if len < rest.len {
            self.answers[0].rest = Some(Exposed { span: rest.part(len, rest.len - len), constant });
        } else {
            self.answers.remove(0);
        }
    }

    /// What is to be written, in order.
    #[inline]
    pub fn parts(&self) -> [&[u8]; 3] {
        let queued = self.bytes.queued();
        let Some(Piece { rest, behind, .. }) = self.piece else { return [queued, &[], &[]] };
        // SAFETY: the promise made to `answer`.
        [&queued[..behind], unsafe { view(rest) }, &queued[behind..]]
    }

    /// Writes what is queued and then `extra` in one call, and says how much of `extra` went.
    fn write_queued(&mut self, socket: &Socket, extra: &[u8]) -> io::Result<usize> {
        let [before, piece, after] = self.parts();
        let parts = [before, piece, after, extra];
        if parts.iter().all(|part| part.is_empty()) {
            return Ok(0);
        }
        let (lens, mut lending) = (parts.map(<[u8]>::len), self.conduit.is_some() && !piece.is_empty());
        let mut written = if lending { socket.write_start(before)? } else { socket.write(parts)? };
        if let Some(Piece { rest, .. }) = self.piece.as_ref().filter(|_| lending && written == lens[0]) {
            let sent = self.conduit.as_mut().map_or(Ok(None), |conduit| conduit.send(*rest, socket))?;
            (written, lending) = (written + sent.unwrap_or(0), sent.is_some());
            if sent.is_none_or(|sent| sent == lens[1]) {
                let [_, piece, after] = self.parts();
                written += socket.write([if lending { &[] } else { piece }, after, extra])?;
            }
        }
        self.blocked = written < lens.iter().sum();
        let [before, of_piece, after, of_extra] = lens.map(|len| {
            let taken = len.min(written);
            written -= taken;
            taken
        });
        self.bytes.consume(before + after);
        self.bytes.release();
        self.piece.take_if(|Piece { rest, behind, .. }| {
            (*rest, *behind) = (rest.part(of_piece, rest.len - of_piece), *behind - before);
            rest.len == 0
        });
        if !lending && lens[1] > 0 || self.piece.is_none() && self.answers.is_empty() {
            self.conduit = None;
        }
        Ok(of_extra)
    }
}
