//! The layout of what two linked processes share.

use crate::doorbell::{Doorbell, Flag};
use crate::medium::{TRAFFICS, Wishes};
use crate::reader::Job;
use crate::ring::{Line, Ring};
use crate::segment::AllAtomic;

/// Four windows of the 64 messages that streaming programs commonly keep in flight.
const SLOTS: usize = 256;

/// One direction of a link, made by its consumer.
#[repr(C)]
pub struct Inbox {
    pub requests: Line<Requests>,
    pub job: Job,
    pub ring: Ring<SLOTS>,
}

/// Flags that are read often and written rarely.
#[repr(C)]
pub struct Requests {
    /// From the consumer: it has stopped polling this ring, so ring its doorbell.
    pub quiet: Flag,
    /// From the consumer: the way to write payloads of each length, for each kind of traffic.
    pub ways: [Wishes; TRAFFICS],
    /// From the producer: wake it when there is room.
    pub starved: Flag,
}

// SAFETY: every field is made of atomic integers.
unsafe impl AllAtomic for Inbox {}
// SAFETY: likewise. An endpoint's home segment is its doorbell followed by its pool.
unsafe impl AllAtomic for Doorbell {}
