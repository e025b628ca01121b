//! Weft's messaging logic as state machines: no system calls, clocks or threads.
//!
//! A [`Messenger`] turns tagged sends and receives, and one-sided accesses, into the frames of any fabric.
//! A [`schedule`] lists the messages of a collective. Both run unchanged on the in-memory fabric, which is how
//! they are tested.

mod credit;
mod envelope;
pub mod handshake;
pub mod matcher;
mod messenger;
mod operation;
mod queue;
mod record;
mod replay;
pub mod schedule;
mod slab;
mod wire;

pub use envelope::{ContextId, Envelope, Rank, Tag};
pub use messenger::{
    Claimed, Ending, Generation, Intent, LONGEST_CALL, Message, Messenger, Mode, Notice, OneSided, Receive,
    Served, Service, Standing, Unfinished, Unsent, WindowId,
};
pub use operation::{Operation, Outcome, Phase, Report};
pub use record::{Counters, Event, EventKind};
pub use replay::Replay;
pub use slab::Slab;
