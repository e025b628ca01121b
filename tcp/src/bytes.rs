//! A queue of bytes that holds no memory while it is empty.

use weft_fabric::Span;
use weft_fabric::heap::{self, Heap};

/// The largest block that the heap reuses without a system call.
pub const CAPACITY: usize = 128 << 10;

/// Up to [`CAPACITY`] bytes in one run. The heap hands out the block freed last, so links share a warm one.
pub struct Bytes {
    block: heap::Vec<u8>,
    start: usize,
}

impl Default for Bytes {
    fn default() -> Self {
        Self { block: heap::Vec::new_in(Heap), start: 0 }
    }
}

impl Bytes {
    #[inline]
    pub fn queued(&self) -> &[u8] {
        &self.block[self.start..]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.block.len() - self.start
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `len` more bytes fit.
    #[inline]
    pub fn fits(&self, len: usize) -> bool {
        self.len() + len <= CAPACITY
    }

    /// The room at the end, which is at least `least` bytes. Those must fit.
    #[inline]
    pub fn room(&mut self, least: usize) -> Span {
        if self.block.capacity() - self.block.len() < least {
            self.make_room(least);
        }
        let room = self.block.spare_capacity_mut();
        Span::new(room.as_mut_ptr().cast(), room.len())
    }

    fn make_room(&mut self, least: usize) {
        assert!(self.fits(least));
        self.block.drain(..std::mem::take(&mut self.start));
        self.block.reserve_exact(CAPACITY - self.block.len());
    }

    /// Queues the first `len` bytes of the room.
    ///
    /// # Safety
    /// They have been written.
    #[inline]
    pub unsafe fn commit(&mut self, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.block.set_len(self.block.len() + len) }
    }

    /// Drops the first `len` bytes.
    #[inline]
    pub fn consume(&mut self, len: usize) {
        self.start += len;
    }

    /// Gives the block back if nothing is queued.
    #[inline]
    pub fn release(&mut self) {
        if self.is_empty() {
            *self = Self::default();
        }
    }
}
