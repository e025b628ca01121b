//! Whether pooled payloads pass from cache to cache, or by way of memory.
//!
//! Between cores that share no cache, memory is three times quicker; between others it is slower. Now and then
//! both sides time their copy of one payload, and the consumer asks for whichever way takes less in all.

use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use weft_fabric::{Outgoing, Span};

use crate::chooser::Chooser;
use crate::copy::{self, CAN_BYPASS_CACHE};
use crate::doorbell::Flag;

/// The longest payload. The receiver copies one out while the sender copies the next in.
pub const FRAGMENT: usize = 32 << 10;
/// Below this, the trip through memory costs more than any cache-to-cache copy measured.
const SHORTEST_BYPASS: usize = 4 << 10;
/// Payloads are timed against others of the same power of two.
const CLASSES: usize = (FRAGMENT / SHORTEST_BYPASS).ilog2() as usize + 1;
/// A payload is timed after so many bytes, which keeps the clock's cost under 2%. It is an odd number of
/// fragments, so that this is not the same fragment of every message.
const TIMING_INTERVAL: usize = 9 * FRAGMENT / 2;

/// The consumer's wish for each class.
pub type Bypasses = [Flag; CLASSES];

fn class(len: usize) -> Option<usize> {
    let class = (len / SHORTEST_BYPASS).checked_ilog2().filter(|_| CAN_BYPASS_CACHE)?;
    Some((class as usize).min(CLASSES - 1))
}

/// How a payload was written: the low bit says past the cache, and the rest is nanoseconds if it was timed.
#[derive(Clone, Copy)]
pub struct Filling(pub u64);

impl Filling {
    pub fn bypassed(self) -> bool {
        self.0 & 1 != 0
    }

    fn time(self) -> Option<Duration> {
        Some(Duration::from_nanos(self.0 >> 1)).filter(|time| !time.is_zero())
    }
}

#[derive(Default)]
pub struct Medium {
    sent_since_timing: usize,
    /// For payloads received. The second way is past the cache.
    ways: [Chooser<2>; CLASSES],
}

impl Medium {
    /// Fills `room` with the start of `payload`, the way that the consumer has asked for.
    ///
    /// # Safety
    /// `room` is writable.
    #[inline(always)]
    pub unsafe fn fill(&mut self, payload: Outgoing<'_>, room: Span, wishes: &Bypasses) -> Filling {
        let Some(class) = class(room.len) else {
            // SAFETY: the caller's promise.
            unsafe { payload.copy_to_span(room) };
            return Filling(0);
        };
        let (bypass, sent) = (wishes[class].is_raised(), self.sent_since_timing + room.len);
        let start = (sent >= TIMING_INTERVAL).then(Instant::now);
        self.sent_since_timing = if start.is_some() { 0 } else { sent };
        // SAFETY: the caller's promise, and a payload is readable.
        unsafe {
            match (payload.span(), bypass) {
                (Some(bytes), true) => copy::past_cache(bytes.part(0, room.len), room),
                (Some(bytes), false) => copy::forwards(bytes.part(0, room.len), room),
                (None, true) => gather_past_cache(payload, room),
                (None, false) => payload.copy_to_span(room),
            }
        }
        Filling(start.map_or(0, |start| start.elapsed().as_nanos() as u64) << 1 | u64::from(bypass))
    }

    /// Runs `copy_out` on a payload of `len` bytes, and asks for the quicker way if the payload was timed.
    #[inline(always)]
    pub fn drain<T>(
        &mut self,
        filling: Filling,
        len: usize,
        wishes: &Bypasses,
        copy_out: impl FnOnce() -> T,
    ) -> T {
        let timing = filling.time().map(|filled_in| (filled_in, Instant::now()));
        let result = copy_out();
        if let Some((filled_in, start)) = timing
            && let Some(class) = class(len)
        {
            let ways = &mut self.ways[class];
            ways.record(filling.bypassed().into(), (filled_in + start.elapsed()).as_secs_f32() / len as f32);
            wishes[class].set(ways.choice() == 1);
        }
        result
    }
}

/// Only whole lines can go past the cache, so scattered bytes are packed on the stack first. Between distant cores
/// that takes a strided 64 KiB from 17 to 10 µs.
///
/// # Safety
/// `room` is writable.
#[inline(never)]
unsafe fn gather_past_cache(payload: Outgoing<'_>, room: Span) {
    const STAGE: usize = FRAGMENT / 2;
    let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
    for start in (0..room.len).step_by(STAGE) {
        let staged = Span::new(stage.as_mut_ptr().cast(), STAGE.min(room.len - start));
        // SAFETY: the stage is ours, and the caller vouches for the room.
        unsafe {
            payload.after(start).copy_to_span(staged);
            copy::past_cache(staged, room.part(start, staged.len));
        }
    }
}
