//! What travels on a connection: records, each a fixed prefix and perhaps a body.

use std::io;

use weft_fabric::{Header, RemoteKey};
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The longest payload of a frame.
pub const LONGEST_PAYLOAD: usize = 64 << 10;
/// The longest piece of an answer, and so the most that a frame waits behind.
pub const LONGEST_PIECE: usize = 1 << 20;
/// How many reads may await their answers, which bounds what a peer can make us remember.
pub const MOST_READS: usize = 32;
/// The length of a prefix.
pub const PREFIX: usize = size_of::<Prefix>();

// Four letters each, so that junk is unlikely to pass for a record.
const FRAME: [u8; 4] = *b"Fram";
const REQUEST: [u8; 4] = *b"Read";
const PIECE: [u8; 4] = *b"Data";
const REFUSAL: [u8; 4] = *b"Deny";

/// What a prefix says. Requests are answered in order, so an answer need not name its request.
#[derive(Clone, Copy)]
pub enum Record {
    /// A frame, whose payload follows.
    Frame { header: Header, len: usize },
    /// Asks for exposed bytes.
    Request(Request),
    /// The next bytes of the oldest request follow.
    Piece { len: usize },
    /// The oldest request named bytes that are not exposed.
    Refusal,
}

/// A range of an exposure.
#[derive(Clone, Copy)]
pub struct Request {
    pub exposure: u64,
    pub offset: usize,
    pub len: usize,
}

/// The exposure that `key` stands for.
pub fn exposure_of(key: RemoteKey) -> u64 {
    key.0[0]
}

/// The encoded form of a [`Record`].
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Prefix {
    kind: [u8; 4],
    len: U32,
    words: [u64; 3],
}

impl Record {
    #[inline]
    pub fn encode(self) -> Prefix {
        let (kind, len, words) = match self {
            Self::Frame { header, len } => (FRAME, len, header.0),
            Self::Request(Request { exposure, offset, len }) => {
                (REQUEST, 0, [exposure, offset as u64, len as u64])
            }
            Self::Piece { len } => (PIECE, len, [0; 3]),
            Self::Refusal => (REFUSAL, 0, [0; 3]),
        };
        Prefix { kind, len: U32::new(len as u32), words }
    }

    /// The record that `bytes` begin with, if all of its prefix is there.
    #[inline]
    pub fn decode(bytes: &[u8]) -> io::Result<Option<Self>> {
        let Ok((Prefix { kind, len, words }, _)) = Prefix::read_from_prefix(bytes) else { return Ok(None) };
        let len = len.get() as usize;
        Ok(Some(match (kind, len) {
            (FRAME, ..=LONGEST_PAYLOAD) => Self::Frame { header: Header(words), len },
            (REQUEST, 0) => Self::Request(Request {
                exposure: words[0],
                offset: words[1] as usize,
                len: words[2] as usize,
            }),
            (PIECE, ..=LONGEST_PIECE) => Self::Piece { len },
            (REFUSAL, 0) => Self::Refusal,
            (FRAME | REQUEST | PIECE | REFUSAL, _) => return Err(junk("a record of an impossible length")),
            _ => return Err(junk("bytes that are no record")),
        }))
    }
}

/// The error for a peer that sent `what`.
#[cold]
pub fn junk(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the peer sent {what}"))
}
