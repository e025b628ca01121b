//! How much memory the queues of one endpoint on one port may pin.

use super::route::MOST_PATHS;
use crate::registration::limit::locked_memory;

/// Takes an 8 KiB message with its header, and keeps successive slots out of one cache set.
const FULL_FRAME: usize = (8 << 10) + 64;
pub(super) const SMALL_FRAME: usize = 1 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Budget {
    /// The size of a slot, and so of the longest frame.
    pub frame: usize,
    pub receives: usize,
    pub sends: usize,
    /// The depth of a send queue, which real adapters pin too.
    pub depth: usize,
    pub paths: usize,
}

impl Budget {
    pub fn of_process() -> Self {
        Self::within(locked_memory())
    }

    /// Takes a sixteenth of the limit: there are several lanes and ports, and transfers may pin half.
    fn within(limit: Option<usize>) -> Self {
        let share = limit.map_or(usize::MAX, |limit| limit / 16);
        let roomy = share >= 32 * FULL_FRAME;
        let frame = if roomy { FULL_FRAME } else { SMALL_FRAME };
        let slots = (share / frame).clamp(8, 640);
        let sends = (slots / 4).clamp(4, 128);
        let depth = if limit.is_none() { 128 } else { 64 };
        Self { frame, receives: slots - sends, sends, depth, paths: if roomy { MOST_PATHS } else { 1 } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_shrink_with_the_limit() {
        let bytes = |limit| {
            let Budget { frame, receives, sends, .. } = Budget::within(limit);
            (receives + sends) * frame
        };
        assert_eq!(bytes(Some(64 << 10)), 8 << 10);
        assert!((500 << 10..=512 << 10).contains(&bytes(Some(8 << 20))));
        assert_eq!(bytes(None), bytes(Some(1 << 30)));
    }
}
