//! The frames that a peer has not yet acknowledged.

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Header, Outgoing, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Blocks start small, since most links carry little, and grow to the largest that the heap reuses.
const SMALLEST_BLOCK: usize = 2 << 10;
const LARGEST_BLOCK: usize = 128 << 10;
/// The longest payload of one record.
pub(super) const LONGEST_PAYLOAD: usize = LARGEST_BLOCK - size_of::<Heading>();

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Heading {
    header: Header,
    len: u64,
}

/// What a frame with this much payload counts as, on both sides.
pub(super) fn weight(payload: usize) -> usize {
    size_of::<Heading>() + payload
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    block: usize,
    offset: usize,
    /// How many frames come before it, since the link began.
    number: u64,
}

pub(super) struct Log {
    blocks: heap::Vec<heap::Vec<u8>>,
    /// The first frame not acknowledged.
    oldest: Cursor,
    /// The first frame not given to the current link.
    unsent: Cursor,
    appended: u64,
    pub bytes: usize,
}

impl Default for Log {
    fn default() -> Self {
        Self {
            blocks: heap::Vec::new_in(Heap),
            oldest: Cursor::default(),
            unsent: Cursor::default(),
            appended: 0,
            bytes: 0,
        }
    }
}

impl Log {
    pub fn has_unsent(&self) -> bool {
        self.unsent.number < self.appended
    }

    /// Adds a frame with the first `len` bytes of `payload`. If it is `sent` already, so are all before it.
    pub fn append(&mut self, header: Header, payload: Outgoing<'_>, len: usize, sent: bool) {
        if self.blocks.last().is_none_or(|block| block.capacity() - block.len() < weight(len)) {
            let size = self.bytes.clamp(SMALLEST_BLOCK, LARGEST_BLOCK).max(weight(len)).next_power_of_two();
            self.blocks.push(heap::Vec::with_capacity_in(size, Heap));
        }
        let block = self.blocks.last_mut().expect("just pushed");
        heap::append(block, Heading { header, len: len as u64 }.as_bytes());
        // SAFETY: the block has room, which is filled before it is counted.
        unsafe {
            payload.copy_to_span(Span::new(block.spare_capacity_mut().as_mut_ptr().cast(), len));
            block.set_len(block.len() + len);
        }
        (self.appended, self.bytes) = (self.appended + 1, self.bytes + weight(len));
        if sent {
            let offset = block.len();
            self.unsent = Cursor { block: self.blocks.len() - 1, offset, number: self.appended };
        }
    }

    /// The frame at `cursor`, which exists, and the cursor after it.
    fn read(&self, mut cursor: Cursor) -> (Header, &[u8], Cursor) {
        if cursor.offset == self.blocks[cursor.block].len() {
            (cursor.block, cursor.offset) = (cursor.block + 1, 0);
        }
        let (Heading { header, len }, rest) =
            Heading::read_from_prefix(&self.blocks[cursor.block][cursor.offset..])
                .expect("records are whole");
        let next =
            Cursor { offset: cursor.offset + weight(len as usize), number: cursor.number + 1, ..cursor };
        (header, &rest[..len as usize], next)
    }

    /// Offers each unsent frame to `send` until one is refused. Says whether any was taken.
    pub fn transmit(&mut self, mut send: impl FnMut(Header, &[u8]) -> bool) -> bool {
        let first = self.unsent.number;
        while self.has_unsent() {
            let (header, payload, next) = self.read(self.unsent);
            if !send(header, payload) {
                break;
            }
            self.unsent = next;
        }
        self.unsent.number > first
    }

    /// Drops the first `count` frames ever appended. Says whether that is a possible number.
    pub fn acknowledge(&mut self, count: u64) -> bool {
        if !(self.oldest.number..=self.appended).contains(&count) {
            return false;
        }
        while self.oldest.number < count {
            let (_, payload, next) = self.read(self.oldest);
            (self.bytes, self.oldest) = (self.bytes - weight(payload.len()), next);
        }
        if self.unsent.number <= count {
            self.unsent = self.oldest;
        }
        if self.bytes == 0 {
            self.blocks.clear();
            self.oldest = Cursor { number: count, ..Cursor::default() };
            self.unsent = self.oldest;
        } else {
            self.blocks.drain(..self.oldest.block);
            self.unsent.block -= std::mem::take(&mut self.oldest.block);
        }
        true
    }

    /// Counts everything unacknowledged as unsent.
    pub fn rewind(&mut self) {
        self.unsent = self.oldest;
    }
}
