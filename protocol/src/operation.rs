//! The cell through which one thread learns that another has finished its send or receive.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

use weft_fabric::LinkId;

use crate::matcher::Posting;
use crate::{ContextId, Envelope};

/// How far an operation has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It is under way.
    Pending,
    /// Its peer has finished, so only cancelling ends it. That is legal, so it is not yet an error.
    Stranded,
    /// It has a [`Report`], and its buffer is free.
    Done,
}

/// How an operation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Outcome {
    /// The message was sent, received or found.
    Completed = 2,
    /// Nothing was sent or received.
    Cancelled,
    /// The message was longer than the buffer, which holds its start.
    Truncated,
    /// The peer died or could not be reached.
    PeerLost,
    /// The peer had finished, and the wait for it was given up.
    PeerFinished,
    /// The window had been closed, or was closed meanwhile.
    WindowClosed,
    /// The target's service turned down this call, or for a flush one that came before it.
    Refused,
    /// The fabric failed in the middle of an atomic, which may or may not have taken effect.
    Unknown,
    /// A collective's members gave different sizes or, if there is a link, that one could not do its part.
    Spoiled,
}

const PENDING: u8 = 0;
const STRANDED: u8 = 1;
const COMPLETED: u8 = Outcome::Completed as u8;
const CANCELLED: u8 = Outcome::Cancelled as u8;
const TRUNCATED: u8 = Outcome::Truncated as u8;
const PEER_LOST: u8 = Outcome::PeerLost as u8;
const PEER_FINISHED: u8 = Outcome::PeerFinished as u8;
const SPOILED: u8 = Outcome::Spoiled as u8;
const WINDOW_CLOSED: u8 = Outcome::WindowClosed as u8;
const REFUSED: u8 = Outcome::Refused as u8;

/// What became of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// The message's envelope, or the pattern of a receive that got none. It has no context.
    pub envelope: Envelope,
    /// The other process, unless a wildcard receive got nothing.
    pub link: Option<LinkId>,
    /// The message's length as sent.
    pub length: usize,
    /// How much of it was stored.
    pub stored: usize,
}

/// Where in a messenger an unfinished operation is.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Posted,
    Sending(u32),
    /// Matched or one-sided, and so past cancelling.
    Arriving,
}

/// One send or receive. Only the messenger that it was given to writes it, until it is done.
#[derive(Default)]
#[repr(C)]
pub struct Operation {
    state: AtomicU8,
    /// One more than the number of whoever wants a notice, or 0.
    watcher: AtomicU32,
    place: AtomicU64,
    link: AtomicU32,
    address: AtomicU64,
    length: AtomicUsize,
    stored: AtomicUsize,
    pub(crate) posting: Posting,
}

impl Operation {
    /// Makes a finished operation ready for another use.
    #[inline]
    pub fn reset(&self) {
        self.state.store(PENDING, Release);
    }

    /// Whether it has ended: one load.
    #[inline]
    pub fn is_done(&self) -> bool {
        // Acquire: pairs with `finish`, so the buffer and the report are complete.
        self.state.load(Acquire) > STRANDED
    }

    /// Whether it has ended with [`Outcome::Completed`].
    #[inline]
    pub fn has_completed(&self) -> bool {
        self.state.load(Acquire) == COMPLETED
    }

    /// How far it has got.
    #[inline]
    pub fn phase(&self) -> Phase {
        match self.state.load(Acquire) {
            PENDING => Phase::Pending,
            STRANDED => Phase::Stranded,
            _ => Phase::Done,
        }
    }

    /// What became of an operation that is done.
    #[inline]
    pub fn report(&self) -> Report {
        let outcome = match self.state.load(Acquire) {
            COMPLETED => Outcome::Completed,
            CANCELLED => Outcome::Cancelled,
            TRUNCATED => Outcome::Truncated,
            PEER_LOST => Outcome::PeerLost,
            PEER_FINISHED => Outcome::PeerFinished,
            WINDOW_CLOSED => Outcome::WindowClosed,
            REFUSED => Outcome::Refused,
            SPOILED => Outcome::Spoiled,
            _ => Outcome::Unknown,
        };
        Report {
            outcome,
            envelope: Envelope { context: ContextId(0), address: self.address.load(Relaxed) },
            link: self.link.load(Relaxed).checked_sub(1).map(LinkId),
            length: self.length.load(Relaxed),
            stored: self.stored.load(Relaxed),
        }
    }

    /// The id that a matched probe gave the message it found.
    pub fn claimed(&self) -> crate::Claimed {
        crate::Claimed(self.place.load(Relaxed) as u32)
    }

    /// The number passed to [`Self::watch`], until the notice has gone out.
    pub fn watcher(&self) -> Option<u32> {
        self.watcher.load(Relaxed).checked_sub(1)
    }

    /// Asks for a [`crate::Notice::Changed`] at the next change of phase. Needs its messenger held.
    pub fn watch(&self, watcher: u32) {
        self.watcher.store(watcher + 1, Relaxed);
    }

    /// Ends an operation that no messenger has.
    #[inline]
    pub fn finish(&self, report: Report) {
        self.link.store(report.link.map_or(0, |link| link.0 + 1), Relaxed);
        self.address.store(report.envelope.address, Relaxed);
        self.length.store(report.length, Relaxed);
        self.stored.store(report.stored, Relaxed);
        // Release: pairs with `is_done`. The owner may reuse the cell from here on.
        self.state.store(report.outcome as u8, Release);
    }

    pub(crate) fn strand(&self) {
        self.state.store(STRANDED, Release);
    }

    #[inline]
    pub(crate) fn take_watcher(&self) -> Option<u32> {
        let watcher = self.watcher()?;
        self.watcher.store(0, Relaxed);
        Some(watcher)
    }

    #[inline]
    pub(crate) fn set_place(&self, place: Place) {
        let word = match place {
            Place::Posted => 0,
            Place::Sending(id) => 1 << 32 | u64::from(id),
            Place::Arriving => 2 << 32,
        };
        self.place.store(word, Relaxed);
    }

    pub(crate) fn set_claimed(&self, message: crate::Claimed) {
        self.place.store(message.0.into(), Relaxed);
    }

    pub(crate) fn place(&self) -> Place {
        let word = self.place.load(Relaxed);
        match word >> 32 {
            0 => Place::Posted,
            1 => Place::Sending(word as u32),
            _ => Place::Arriving,
        }
    }
}
