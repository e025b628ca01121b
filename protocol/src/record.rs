//! What a messenger remembers about its traffic.

use std::ops::AddAssign;

use weft_fabric::LinkId;

use crate::Envelope;

/// Totals of the traffic with one peer, including that of collectives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

const REMEMBERED: usize = 64;

/// The most recent events.
pub(crate) struct Recorder {
    events: [Option<Event>; REMEMBERED],
    count: usize,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { events: [None; REMEMBERED], count: 0 }
    }
}

impl Recorder {
    /// Records an event and adds it to the peer's totals.
    #[inline(always)]
    pub fn note(&mut self, counters: &mut Counters, event: Event) {
        let (messages, bytes) = match event.kind {
            EventKind::Sent => (&mut counters.messages_sent, &mut counters.bytes_sent),
            EventKind::Arrived => (&mut counters.messages_received, &mut counters.bytes_received),
        };
        *messages += 1;
        *bytes = bytes.wrapping_add(event.length as u64);
        self.events[self.count % REMEMBERED] = Some(event);
        self.count += 1;
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Event> {
        let (newer, older) = self.events.split_at(self.count % REMEMBERED);
        older.iter().chain(newer).flatten().copied()
    }
}
