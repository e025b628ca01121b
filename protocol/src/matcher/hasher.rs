//! Hashing envelopes so that a table that outgrows the cache is still quick.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

/// The lowest bits of the tag, within an envelope's address.
const NEIGHBOURS: u64 = 7 << 32;
/// A table finds a bucket by a hash's lowest bits, and tells its neighbours apart by the highest seven.
const NEXT_BUCKET: u64 = 1 | 1 << 57;

/// Puts consecutive tags, which programs tend to use one after another, in consecutive buckets.
#[derive(Default)]
pub struct TagsTogether {
    context: u64,
    address: u64,
}

impl Hasher for TagsTogether {
    fn write(&mut self, _: &[u8]) {
        unreachable!("an envelope is two words")
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        (self.context, self.address) = (self.address, word);
    }

    #[inline]
    fn finish(&self) -> u64 {
        let block = FixedState::default().hash_one((self.context, self.address & !NEIGHBOURS));
        block.wrapping_add(((self.address & NEIGHBOURS) >> 32) * NEXT_BUCKET)
    }
}
