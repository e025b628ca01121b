//! Which way pooled payloads are written.
//!
//! The ways differ threefold, and which is best depends on the processor and on where the two cores sit. Now and
//! then both sides time their copy of one payload, and the consumer asks for whichever way takes least.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use weft_fabric::{Outgoing, Span};

use crate::chooser::Chooser;
use crate::copy::{HAS_WAYS, WAYS, Way};

/// The longest payload. The receiver copies one out while the sender copies the next in.
pub const FRAGMENT: usize = 32 << 10;
/// Below this, no way was measured to beat a plain copy.
const SHORTEST_TIMED: usize = 4 << 10;
/// Payloads are timed against others of the same power of two.
const CLASSES: usize = (FRAGMENT / SHORTEST_TIMED).ilog2() as usize + 1;
/// A payload is timed after so many bytes, which keeps the clock's cost under 1%. It is an odd number of
/// fragments, so that this is not the same fragment of every message.
const TIMING_INTERVAL: usize = 17 * FRAGMENT / 2;

/// Kinds of traffic, each with its own best way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    Pooled,
    InTrays,
    /// Pooled, behind other messages. The two copies overlap, so only the slower counts.
    Streamed,
}

pub const TRAFFICS: usize = 3;

impl Traffic {
    #[inline(always)]
    pub fn of(in_trays: bool, streamed: bool) -> Self {
        match (in_trays, streamed) {
            (true, _) => Self::InTrays,
            (false, true) => Self::Streamed,
            (false, false) => Self::Pooled,
        }
    }
}

/// The consumer's wish for each class.
pub type Wishes = [AtomicU64; CLASSES];

fn class(len: usize) -> Option<usize> {
    let class = (len / SHORTEST_TIMED).checked_ilog2().filter(|_| HAS_WAYS)?;
    Some((class as usize).min(CLASSES - 1))
}

/// How a payload was written: two bits for its way, one that says it is streamed, and nanoseconds if it was timed.
#[derive(Clone, Copy)]
pub struct Filling(pub u64);

impl Filling {
    pub fn way(self) -> Way {
        Way::numbered(self.0 & 3)
    }

    pub fn is_streamed(self) -> bool {
        self.0 & 4 != 0
    }

    fn time(self) -> Option<Duration> {
        Some(Duration::from_nanos(self.0 >> 3)).filter(|time| !time.is_zero())
    }
}

#[derive(Default)]
pub struct Medium {
    sent_since_timing: usize,
    /// For payloads received.
    ways: [Chooser<WAYS>; CLASSES],
}

impl Medium {
    /// Fills `room` with the start of `payload`, the way that the consumer has asked for.
    ///
    /// # Safety
    /// `room` is writable.
    #[inline(always)]
    pub unsafe fn fill(
        &mut self,
        payload: Outgoing<'_>,
        room: Span,
        wishes: &Wishes,
        streamed: bool,
    ) -> Filling {
        let Some(class) = class(room.len) else {
            // SAFETY: the caller's promise.
            unsafe { payload.copy_to_span(room) };
            return Filling(0);
        };
        let (way, sent) = (Way::numbered(wishes[class].load(Relaxed)), self.sent_since_timing + room.len);
        let start = (sent >= TIMING_INTERVAL).then(Instant::now);
        self.sent_since_timing = if start.is_some() { 0 } else { sent };
        // SAFETY: the caller's promise, and a payload is readable.
        unsafe {
            match (payload.span(), way) {
                (Some(bytes), _) => way.copy(bytes.part(0, room.len), room),
                (None, Way::Vectors) => payload.copy_to_span(room),
                (None, _) => gather(way, payload, room),
            }
        }
        let nanoseconds = start.map_or(0, |start| start.elapsed().as_nanos() as u64);
        Filling(nanoseconds << 3 | u64::from(streamed) << 2 | way as u64)
    }

    /// Runs `copy_out` on a payload of `len` bytes, and asks for the quicker way if the payload was timed.
    #[inline(always)]
    pub fn drain<T>(
        &mut self,
        filling: Filling,
        len: usize,
        wishes: &Wishes,
        copy_out: impl FnOnce() -> T,
    ) -> T {
        let timing = filling.time().map(|filled_in| (filled_in, Instant::now()));
        let result = copy_out();
        if let Some((filled_in, start)) = timing
            && let Some(class) = class(len)
        {
            let (ways, drained_in) = (&mut self.ways[class], start.elapsed());
            let time = if filling.is_streamed() { filled_in.max(drained_in) } else { filled_in + drained_in };
            ways.record(filling.way() as usize, time.as_secs_f32() / len as f32);
            // Rewriting the same value would take the line away from its reader.
            if wishes[class].load(Relaxed) != ways.choice() as u64 {
                wishes[class].store(ways.choice() as u64, Relaxed);
            }
        }
        result
    }
}

/// The other ways need whole lines, so scattered bytes are packed on the stack first. Between distant cores
/// that takes a strided 64 KiB from 17 to 10 µs.
///
/// # Safety
/// `room` is writable.
#[inline(never)]
unsafe fn gather(way: Way, payload: Outgoing<'_>, room: Span) {
    const STAGE: usize = FRAGMENT / 2;
    let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
    for start in (0..room.len).step_by(STAGE) {
        let staged = Span::new(stage.as_mut_ptr().cast(), STAGE.min(room.len - start));
        // SAFETY: the stage is ours, and the caller vouches for the room.
        unsafe {
            payload.after(start).copy_to_span(staged);
            way.copy(staged, room.part(start, staged.len));
        }
    }
}
