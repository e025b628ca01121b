//! A trace file.
//!
//! It begins with `weft trace` and the version, in 12 bytes. Entries follow, each aligned to 4 bytes: a
//! little-endian word with its length, and then the [`Entry`] in postcard's encoding. The word's top bit is set once
//! the rest is written, so a reader passes over entries that were cut short, and over zeros.

use serde::{Deserialize, Serialize};

use crate::EventKind;
use crate::inspect::{Id, Who};

/// How the files' names end.
pub const EXTENSION: &str = "weft-trace";
const MAGIC: &[u8; 10] = b"weft trace";
/// Changes whenever an [`Entry`] does.
const VERSION: u16 = 1;
pub(super) const WORD: usize = size_of::<u32>();
pub(super) const WHOLE: u32 = 1 << 31;

pub(super) fn header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

/// One thing that happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry<'a> {
    /// When, by the host's monotonic clock.
    pub nanoseconds: u64,
    /// In which thread.
    pub thread: u32,
    /// What.
    #[serde(borrow)]
    pub record: Record<'a>,
}

/// What an entry says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Record<'a> {
    /// Always the first. Processes with the same `clock` share one, which read 0 at `epoch` nanoseconds after 1970.
    Process { who: Who, job_size: u32, host: &'a str, pid: u32, clock: &'a str, epoch: i64 },
    /// From now on `link` leads to a process of another job. A link below the job's size leads to that rank.
    Peer { link: u32, who: Who, bridge: Id },
    /// A group has been named.
    Group { id: Id, name: &'a str },
    /// The thread begins something, inside whatever it has not left.
    Enter(&'a str),
    /// It ends what it last began.
    Leave,
    /// It has polled `count` times since it last said so, the last time with this call.
    Polls { name: &'a str, count: u32 },
    /// Like messages began to leave or arrive. They do both in the same order on a lane's link. `address` is their
    /// group and tag, unless they are part of a collective.
    Messages { kind: EventKind, lane: u8, link: u32, address: Option<(Id, u32)>, bytes: u64, count: u16 },
    /// So many [`Self::Messages`] came too fast to be written.
    Lost { lane: u8, runs: u64 },
    /// The process has left its job.
    Finished,
}

/// Why a file cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It does not begin like one.
    #[error("it is not a Weft trace")]
    NotATrace,
    /// It has this version.
    #[error("it is in version {0} of the format, and this weft reads version {VERSION}")]
    Version(u16),
}

/// The whole entries of a file. They end early if it has been cut short or damaged.
pub fn entries(file: &[u8]) -> Result<impl Iterator<Item = Entry<'_>>, Unreadable> {
    let (version, mut rest) =
        file.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(Unreadable::NotATrace)?;
    if *version != VERSION.to_le_bytes() {
        return Err(Unreadable::Version(u16::from_le_bytes(*version)));
    }
    Ok(std::iter::from_fn(move || {
        loop {
            let (word, after) = rest.split_first_chunk::<WORD>()?;
            let word = u32::from_le_bytes(*word);
            let bytes;
            (bytes, rest) = after.split_at_checked(((word & !WHOLE) as usize).next_multiple_of(WORD))?;
            if word & WHOLE != 0 {
                return postcard::from_bytes(bytes).ok();
            }
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_past_holes_and_torn_entries() {
        let enter = b"\x07\0\0\x80\x05\x09\x03\x03abc\0";
        let (torn, leave) = (b"\x05\0\0\0\xff\xff\0\0\0\0\0\0", b"\x03\0\0\x80\x06\x09\x04\0");
        let file = [&b"weft trace\x01\0"[..], enter, &[0; 8], torn, leave, &enter[..6]].concat();
        let records: Vec<_> =
            entries(&file).unwrap().map(|entry| (entry.nanoseconds, entry.record)).collect();
        assert_eq!(records, [(5, Record::Enter("abc")), (6, Record::Leave)]);
        assert_eq!(entries(b"weft trace\x02\0").err(), Some(Unreadable::Version(2)));
        assert_eq!(entries(b"weft trace").err(), Some(Unreadable::NotATrace));
    }
}
