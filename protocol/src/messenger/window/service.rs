//! Work that a window's owner does for its peers.

use weft_fabric::heap;

use crate::Tag;

/// The most bytes in a call, which bounds what a target buffers and how long it is kept from other work.
pub const LONGEST_CALL: usize = 128 << 10;

/// Answers the calls to one part of a window.
///
/// It runs wherever the messenger does, so it never waits, and allocates only from [`heap`].
pub trait Service: Sync {
    /// Carries out a call, which is a peer's bytes and so unchecked. `reply` starts empty.
    fn serve(&self, call: &[u8], reply: &mut heap::Vec<u8>) -> Served;
}

/// What a [`Service`] made of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    /// It took effect, and the reply is as long as the origin expects.
    Done,
    /// It changed nothing, and the origin is told so, with a reason that becomes the tag in its report.
    Refused(Tag),
    /// It changed nothing, and is to be tried again.
    Later,
}
