//! Where a long message is cut, so that the receiver copies one fragment out while the sender copies the next in.

use weft_fabric::Outgoing;

use crate::medium::FRAGMENT;
use crate::processor::reads_leave_lines_shared;

/// The last so many bytes of a message go in half fragments, since the two copies of the last cannot overlap.
/// Scattered bytes take twice as long, and go in quarters.
const TAIL: usize = 128 << 10;
/// The first fragment into trays that were taken, and the shortest that begins a stream.
const SHORT: usize = FRAGMENT / 4;

#[derive(Default)]
pub struct Cutter {
    /// How much of the current message has gone.
    sent: usize,
    streaming: bool,
}

impl Cutter {
    /// Whether a long message has gone whole since we heard from the peer. The next then overlaps with it.
    #[inline(always)]
    pub fn is_streaming(&self) -> bool {
        self.streaming
    }

    /// How much of `rest` to send next.
    #[inline(always)]
    pub fn next(&self, rest: Outgoing<'_>, into_trays: bool) -> usize {
        rest.len().min(match rest.span() {
            _ if rest.len() <= SHORT || rest.len() > TAIL || self.streaming => FRAGMENT,
            // These fill three times as fast as they drain, so all that matters is that the receiver starts soon.
            Some(_) if into_trays && reads_leave_lines_shared() => FRAGMENT.min(SHORT + 2 * self.sent),
            Some(_) => FRAGMENT / 2,
            None => FRAGMENT / 4,
        })
    }

    /// `len` of the `rest` bytes of a message have gone.
    #[inline(always)]
    pub fn sent(&mut self, len: usize, rest: usize) {
        self.sent += len;
        if len == rest {
            self.streaming |= std::mem::take(&mut self.sent) >= SHORT;
        }
    }

    /// A frame has come from the peer.
    #[inline(always)]
    pub fn heard(&mut self) {
        self.streaming = false;
    }
}
