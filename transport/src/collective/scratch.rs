//! Memory that a collective works in. Taking it and giving it back wait for no other thread.

use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use weft_fabric::Span;
use weft_fabric::heap::{self, Heap};

type Block = heap::Vec<MaybeUninit<u128>>;

/// The heap maps anything longer afresh, and its page faults would cost more than the collective. So a few
/// blocks of each size from twice this up to 16 MiB are kept.
const REUSED_BY_HEAP: usize = 128 << 10;
static KEPT: [[AtomicPtr<MaybeUninit<u128>>; 2]; 7] =
    [const { [const { AtomicPtr::new(null_mut()) }; 2] }; 7];

fn shelf(len: usize) -> Option<&'static [AtomicPtr<MaybeUninit<u128>>; 2]> {
    KEPT.get((len.checked_next_power_of_two()? / (2 * REUSED_BY_HEAP)).checked_ilog2()? as usize)
}

pub(super) struct Scratch(heap::Vec<Block>);

impl Scratch {
    #[inline(always)]
    pub fn new() -> Self {
        Self(heap::Vec::new_in(Heap))
    }

    /// `len` bytes that last as long as this does, if they can be had.
    #[inline(never)]
    pub fn take(&mut self, len: usize) -> Option<Span> {
        let words = shelf(len).map_or(len, |_| len.next_power_of_two()).div_ceil(size_of::<u128>());
        let kept = shelf(len)
            .into_iter()
            .flatten()
            .map(|place| place.swap(null_mut(), Acquire))
            .find(|block| !block.is_null());
        let mut block = match kept {
            // SAFETY: `give_back` put a block of this capacity there, and the swap made it ours.
            Some(block) => unsafe { Block::from_raw_parts_in(block, 0, words, Heap) },
            None => Block::new_in(Heap),
        };
        block.try_reserve_exact(words).ok()?;
        let span = Span::new(block.as_mut_ptr().cast(), len);
        self.0.push(block);
        Some(span)
    }

    #[inline(never)]
    fn give_back(&mut self) {
        for mut block in self.0.drain(..) {
            let mut places = shelf(block.capacity() * size_of::<u128>()).into_iter().flatten();
            // Release: pairs with `take`.
            if places
                .any(|place| place.compare_exchange(null_mut(), block.as_mut_ptr(), Release, Relaxed).is_ok())
            {
                std::mem::forget(block);
            }
        }
    }
}

impl Drop for Scratch {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.0.is_empty() {
            self.give_back();
        }
    }
}
