//! What a messenger remembers about its traffic.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use weft_fabric::LinkId;
use weft_fabric::heap::{self, Heap};

use crate::Envelope;

/// Totals of the traffic with one peer, including that of collectives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counters {
    /// Messages that have begun to leave.
    pub messages_sent: u64,
    /// Their total length.
    pub bytes_sent: u64,
    /// Messages that have begun to arrive.
    pub messages_received: u64,
    /// Their total length.
    pub bytes_received: u64,
    /// Messages that arrived before their receive.
    pub unexpected: u64,
    /// Messages sent that waited for their receive, being large or out of credit.
    pub rendezvous: u64,
    /// Messages received by reading the sender's memory.
    pub direct_reads: u64,
    /// Accesses to its windows that the fabric carried out.
    pub direct_accesses: u64,
    /// Accesses to its windows that went as frames, for its processor to carry out.
    pub framed_accesses: u64,
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.messages_sent += other.messages_sent;
        self.bytes_sent += other.bytes_sent;
        self.messages_received += other.messages_received;
        self.bytes_received += other.bytes_received;
        self.unexpected += other.unexpected;
        self.rendezvous += other.rendezvous;
        self.direct_reads += other.direct_reads;
        self.direct_accesses += other.direct_accesses;
        self.framed_accesses += other.framed_accesses;
    }
}

/// What happened to a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// It began to leave.
    Sent,
    /// It began to arrive.
    Arrived,
}

/// One entry in a messenger's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// With whom.
    pub link: LinkId,
    /// To which message.
    pub envelope: Envelope,
    /// Its length.
    pub length: usize,
}

pub(crate) const REMEMBERED: usize = 64;

/// An event that happened `count` times in a row. Its fields are spelt out so that it fits half a cache line.
#[derive(Clone, Copy)]
struct Entry {
    envelope: Envelope,
    length: usize,
    link: LinkId,
    kind: EventKind,
    count: u16,
}

/// The most recent events.
pub(crate) struct Recorder {
    /// A ring, whose length is a power of two.
    entries: heap::Vec<Option<Entry>>,
    written: usize,
}

impl Default for Recorder {
    fn default() -> Self {
        Self::new(REMEMBERED)
    }
}

impl Recorder {
    pub fn new(capacity: usize) -> Self {
        let mut entries = heap::Vec::new_in(Heap);
        entries.resize(capacity.next_power_of_two(), None);
        Self { entries, written: 0 }
    }

    /// Records `count` like events and adds them to the peer's totals.
    #[inline(always)]
    pub fn note(&mut self, counters: &mut Counters, event: Event, count: usize) {
        let Event { kind, link, envelope, length } = event;
        let (messages, bytes) = match kind {
            EventKind::Sent => (&mut counters.messages_sent, &mut counters.bytes_sent),
            EventKind::Arrived => (&mut counters.messages_received, &mut counters.bytes_received),
        };
        *messages += count as u64;
        *bytes = bytes.wrapping_add((length * count) as u64);
        let index = self.written & (self.entries.len() - 1);
        // SAFETY: the mask keeps the index below the length, which is not 0.
        *unsafe { self.entries.get_unchecked_mut(index) } =
            Some(Entry { envelope, length, link, kind, count: count as u16 });
        self.written += 1;
    }

    /// How many entries there have ever been.
    pub fn written(&self) -> usize {
        self.written
    }

    /// Those of the last `most` entries that are still here, oldest first, each with its count.
    pub fn last(&self, most: usize) -> impl ExactSizeIterator<Item = (Event, usize)> {
        (self.written.saturating_sub(most.min(self.entries.len()))..self.written).map(|number| {
            let Entry { envelope, length, link, kind, count } =
                self.entries[number % self.entries.len()].expect("it was written");
            (Event { kind, link, envelope, length }, count.into())
        })
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Event> {
        self.last(REMEMBERED).flat_map(|(event, count)| std::iter::repeat_n(event, count))
    }
}
