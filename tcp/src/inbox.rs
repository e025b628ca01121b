//! Turning what arrives on one connection back into records.

use std::io;
use std::ops::ControlFlow;

use weft_fabric::{Buffer, Header, Incoming, LinkId, Sink, Span, WHOLE_PAYLOAD};

use crate::bytes::Bytes;
use crate::reads::Reads;
use crate::socket::Socket;
use crate::wire::{PREFIX, Record, Request, junk};

/// How far to read ahead when a piece may come next, since what is read ahead of one is copied twice.
const GLIMPSE: usize = 4 << 10;

/// From here up, a copy costs more than the extra read that avoids it.
pub const SHORTEST_PLACED: usize = 24 << 10;
/// After a long frame, another is expected until so many short ones have come.
const SHORT_FRAMES_BETWEEN: u8 = 4;

/// Bytes that are arriving straight into their destination.
struct Piece {
    rest: Span,
    ends: Ends,
}

/// What is complete when a piece is.
enum Ends {
    Nothing,
    Read,
    Frame(Header, Span),
}

#[derive(Default)]
pub struct Inbox {
    bytes: Bytes,
    /// How many bytes the first frame lacks.
    lacking: usize,
    /// Counts down the short frames since a long one.
    expecting_long: u8,
    piece: Option<Piece>,
    pub reads: Reads,
}

/// What one read of the socket got.
pub struct Intake {
    pub len: usize,
    /// Whether it got all that it had room for, so that more may be waiting.
    pub full: bool,
}

impl Inbox {
    /// Whether bytes have been read and not delivered.
    #[inline]
    pub fn has_bytes(&self) -> bool {
        !self.bytes.is_empty()
    }

    /// Whether what comes next is probably long.
    #[inline]
    pub fn expects_long(&self) -> bool {
        self.reads.awaits_answer() || self.expecting_long > 0
    }

    /// Reads the socket once. [`Self::deliver`] must have run to its end since the last time.
    #[inline]
    pub fn fill(&mut self, socket: &Socket) -> io::Result<Intake> {
        let mut room = self.bytes.room(self.lacking + GLIMPSE);
        if self.expects_long() {
            room = room.part(0, self.lacking + GLIMPSE);
        }
        let place = self.piece.as_ref().map(|piece| piece.rest);
        // SAFETY: the room is ours, and a piece's destination is lent to us until it is whole.
        let len = unsafe { socket.read(place, room) }?;
        let placed = self.piece.as_mut().map_or(0, |piece| piece.advance(len).len);
        // SAFETY: the kernel wrote the rest there.
        unsafe { self.bytes.commit(len - placed) };
        self.bytes.release();
        Ok(Intake { len, full: len - placed == room.len })
    }

    /// Hands over every whole record, unless the sink asks for a break.
    #[inline]
    pub fn deliver(
        &mut self,
        link: LinkId,
        sink: &mut dyn Sink,
        mut requested: impl FnMut(Request) -> io::Result<()>,
    ) -> io::Result<ControlFlow<()>> {
        let mut flow = ControlFlow::Continue(());
        self.lacking = 0;
        while flow.is_continue() {
            if self.piece.is_some() {
                let Some(wish) = self.finish_piece(link, sink) else { break };
                flow = wish;
                continue;
            }
            let Some(record) = Record::decode(self.bytes.queued())? else { break };
            match record {
                Record::Frame { header, len } => {
                    let long = len >= SHORTEST_PLACED - WHOLE_PAYLOAD;
                    self.expecting_long =
                        if long { SHORT_FRAMES_BETWEEN } else { self.expecting_long.saturating_sub(1) };
                    if let Some(payload) = self.bytes.queued().get(PREFIX..PREFIX + len) {
                        flow = sink.frame(link, header, payload.into());
                        self.bytes.consume(len);
                    } else if let Some(rest) = long.then(|| sink.destination(link, header, len)).flatten() {
                        self.piece = Some(Piece { rest, ends: Ends::Frame(header, rest) });
                    } else {
                        self.lacking = PREFIX + len - self.bytes.len();
                        break;
                    }
                }
                Record::Request(request) => requested(request)?,
                Record::Piece { len } => {
                    let (rest, ends_read) =
                        self.reads.place(len).ok_or_else(|| junk("bytes that were not asked for"))?;
                    self.piece =
                        Some(Piece { rest, ends: if ends_read { Ends::Read } else { Ends::Nothing } });
                }
                Record::Refusal => {
                    let token = self.reads.end().ok_or_else(|| junk("a refusal of no request"))?;
                    sink.access_ended(link, token, false);
                }
            }
            self.bytes.consume(PREFIX);
        }
        self.bytes.release();
        Ok(flow)
    }

    /// Stores what was read ahead of the piece, and tells the sink if that is now whole.
    fn finish_piece(&mut self, link: LinkId, sink: &mut dyn Sink) -> Option<ControlFlow<()>> {
        let place = self.piece.as_mut()?.advance(self.bytes.len());
        // SAFETY: a piece's destination is lent to us until it is whole.
        unsafe {
            Incoming::from(self.bytes.queued()).copy_into(&Buffer::contiguous(place.pointer(), place.len), 0);
        }
        self.bytes.consume(place.len);
        match self.piece.take_if(|piece| piece.rest.len == 0)?.ends {
            Ends::Nothing => {}
            Ends::Read => self.reads.end().into_iter().for_each(|token| sink.access_ended(link, token, true)),
            Ends::Frame(header, whole) => {
                // SAFETY: the sink lent the span until now.
                return Some(sink.frame(link, header, unsafe { Incoming::in_place(whole) }));
            }
        }
        Some(ControlFlow::Continue(()))
    }
}

impl Piece {
    /// Counts up to `len` bytes as stored, and says where they belong.
    fn advance(&mut self, len: usize) -> Span {
        let place = self.rest.part(0, len.min(self.rest.len));
        self.rest = self.rest.part(place.len, self.rest.len - place.len);
        place
    }
}
