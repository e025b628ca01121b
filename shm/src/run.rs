//! Short frames that are alike, which a sink takes straight from the ring with one look at their header.

use weft_fabric::cache::prepare_to_read;
use weft_fabric::{Incoming, Repeats, Span};

use crate::ring::{Body, Consumer, Entry};
use crate::shared::Inbox;

/// A poll takes about this many frames from one ring, so that no peer starves the others.
pub const BATCH: u64 = 64;
/// In slots: as many as are taken while one is fetched.
pub const READ_AHEAD: u64 = 16;

pub struct Run<'a> {
    inbox: &'a Inbox,
    /// Just past the frames handed over.
    pub next: Consumer,
    end: u64,
    note: u32,
    header: [u64; 3],
}

impl<'a> Run<'a> {
    /// Begins with the entry that `first` has peeked, whose payload is in its slot.
    #[inline(always)]
    pub fn new(inbox: &'a Inbox, first: Consumer, note: u32, header: [u64; 3]) -> Self {
        Self { inbox, next: first.advanced(), end: first.position() + BATCH, note, header }
    }

    #[inline(always)]
    pub fn payload(&self, body: &'a Body) -> Incoming<'a> {
        assert!(self.note as usize <= size_of::<Body>());
        // SAFETY: the payload lies within the slot, which is ours until it is popped.
        unsafe { Incoming::new(Span::new(body.as_ptr().cast(), self.note as usize)) }
    }
}

impl Repeats for Run<'_> {
    #[inline(always)]
    fn next(&mut self) -> Option<Incoming<'_>> {
        let Entry { note, header: [a, b, c], body } = self.next.peek(&self.inbox.ring)?;
        let [same_a, same_b, same_c] = self.header;
        if (note, a, b, c) != (self.note, same_a, same_b, same_c) || self.next.position() == self.end {
            return None;
        }
        self.next = self.next.advanced();
        prepare_to_read(self.inbox.ring.address(self.next.position() + READ_AHEAD));
        Some(self.payload(body))
    }
}
