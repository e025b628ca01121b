//! Carrying out a plan: copying between its runs and packed bytes.

use std::ptr;

use super::{Layout, Run, Shape};
use crate::Span;

impl Layout {
    /// Copies between `packed` and the elements at `base`, leaving out their first `skip` packed bytes.
    #[inline(never)]
    pub(crate) unsafe fn copy_repeats(&self, direction: Direction, base: usize, skip: usize, packed: Span) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            match direction {
                Direction::Pack => self.copy_strided::<true>(base, self.extent, skip, packed),
                Direction::Unpack => self.copy_strided::<false>(base, self.extent, skip, packed),
            }
        }
    }

    unsafe fn copy_strided<const PACK: bool>(&self, base: usize, stride: isize, skip: usize, packed: Span) {
        let (mut element, mut done) = (nth(base, stride, skip / self.size), 0);
        let skip = skip % self.size;
        // SAFETY: these are the end of one element, whole ones and the start of one more, all among those
        // that the caller vouches for.
        unsafe {
            if skip > 0 {
                done = packed.len.min(self.size - skip);
                self.copy_element::<PACK>(element, skip, packed.part(0, done));
                element = nth(element, stride, 1);
            }
            let whole = (packed.len - done) / self.size;
            self.copy_whole::<PACK>(element, stride, whole, packed.address + done);
            done += whole * self.size;
            if done < packed.len {
                self.copy_element::<PACK>(
                    nth(element, stride, whole),
                    0,
                    packed.part(done, packed.len - done),
                );
            }
        }
    }

    /// Copies `count` whole elements.
    #[inline(always)]
    unsafe fn copy_whole<const PACK: bool>(&self, base: usize, stride: isize, count: usize, packed: usize) {
        let origin = base.wrapping_add_signed(self.offset);
        let places = (0..count).map(|index| (nth(origin, stride, index), packed + index * self.size));
        // SAFETY: the caller vouches for every element.
        unsafe {
            match &self.shape {
                Shape::Run => copy_even_runs::<PACK>(origin, stride, self.size, count, packed),
                Shape::Repeat { count, stride, inner } if matches!(inner.shape, Shape::Run) => {
                    for (origin, packed) in places {
                        let first = origin.wrapping_add_signed(inner.offset);
                        copy_even_runs::<PACK>(first, *stride, inner.size, *count, packed);
                    }
                }
                Shape::Runs(runs) => {
                    for (origin, packed) in places {
                        for &Run { start, offset, len } in runs.iter() {
                            Direction::of(PACK).copy(origin.wrapping_add_signed(offset), packed + start, len);
                        }
                    }
                }
                _ => {
                    for (origin, address) in places {
                        let base = origin.wrapping_add_signed(self.offset.wrapping_neg());
                        self.copy_element::<PACK>(base, 0, Span { address, len: self.size });
                    }
                }
            }
        }
    }

    /// Copies some or all of one element.
    unsafe fn copy_element<const PACK: bool>(&self, base: usize, skip: usize, packed: Span) {
        let (origin, end) = (base.wrapping_add_signed(self.offset), skip + packed.len);
        // For a piece that is packed at `start`: how much of it is skipped, and where the rest goes.
        let share = |start: usize, len: usize| {
            let from = start.max(skip);
            (from - start, packed.part(from - skip, (start + len).min(end) - from))
        };
        // SAFETY: every piece is part of the element that the caller vouches for.
        unsafe {
            match &self.shape {
                Shape::Run => Direction::of(PACK).copy(origin + skip, packed.address, packed.len),
                Shape::Repeat { stride, inner, .. } => {
                    inner.copy_strided::<PACK>(origin, *stride, skip, packed)
                }
                Shape::Runs(runs) => {
                    let first = runs.partition_point(|run| run.start <= skip) - 1;
                    for run in runs[first..].iter().take_while(|run| run.start < end) {
                        let (within, part) = share(run.start, run.len);
                        let spread = origin.wrapping_add_signed(run.offset) + within;
                        Direction::of(PACK).copy(spread, part.address, part.len);
                    }
                }
                Shape::Sequence(parts) => {
                    let first = parts.partition_point(|part| part.start <= skip) - 1;
                    for part in parts[first..].iter().take_while(|part| part.start < end) {
                        let (within, packed) = share(part.start, part.layout.size);
                        part.layout.copy_element::<PACK>(origin, within, packed);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn nth(first: usize, stride: isize, index: usize) -> usize {
    first.wrapping_add_signed(stride.wrapping_mul(index as isize))
}

/// Copies `count` runs of `len` bytes that lie `stride` apart.
unsafe fn copy_even_runs<const PACK: bool>(
    first: usize,
    stride: isize,
    len: usize,
    count: usize,
    packed: usize,
) {
    // SAFETY: the caller vouches for every run.
    unsafe {
        let done = match len {
            1 => copy_blocks::<PACK, 1>(first, stride, count, packed),
            2 => copy_blocks::<PACK, 2>(first, stride, count, packed),
            4 => copy_blocks::<PACK, 4>(first, stride, count, packed),
            8 => copy_blocks::<PACK, 8>(first, stride, count, packed),
            16 => copy_blocks::<PACK, 16>(first, stride, count, packed),
            _ => 0,
        };
        for index in done..count {
            Direction::of(PACK).copy(nth(first, stride, index), packed + index * len, len);
        }
    }
}

/// Copies runs of `LEN` bytes eight at a time, and says how many that was. With all the loads before the
/// stores, packing takes a fifth less time.
#[inline(always)]
unsafe fn copy_blocks<const PACK: bool, const LEN: usize>(
    first: usize,
    stride: isize,
    count: usize,
    packed: usize,
) -> usize {
    const BLOCK: usize = 8;
    for start in (0..count / BLOCK).map(|block| block * BLOCK) {
        let run = |index| ptr::with_exposed_provenance_mut::<[u8; LEN]>(nth(first, stride, start + index));
        let block = ptr::with_exposed_provenance_mut::<[[u8; LEN]; BLOCK]>(packed + start * LEN);
        // SAFETY: the caller vouches for every run, and arrays of bytes need no alignment.
        unsafe {
            if PACK {
                block.write(std::array::from_fn(|index| run(index).read()));
            } else {
                block.read().into_iter().enumerate().for_each(|(index, bytes)| run(index).write(bytes));
            }
        }
    }
    count / BLOCK * BLOCK
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Pack,
    Unpack,
}

impl Direction {
    #[inline(always)]
    fn of(pack: bool) -> Self {
        if pack { Self::Pack } else { Self::Unpack }
    }

    /// Copies one run. Short ones avoid a call to `memcpy`, which would cost as much as the rest of a send.
    #[inline(always)]
    pub(crate) unsafe fn copy(self, spread: usize, packed: usize, len: usize) {
        let (from, to) = match self {
            Self::Pack => (spread, packed),
            Self::Unpack => (packed, spread),
        };
        let (from, to) =
            (ptr::with_exposed_provenance::<u8>(from), ptr::with_exposed_provenance_mut::<u8>(to));
        // SAFETY: the caller vouches for both runs; each arm stays within `len` bytes.
        unsafe {
            let both_ends = |width: usize| {
                ptr::copy_nonoverlapping(from, to, width);
                ptr::copy_nonoverlapping(from.add(len - width), to.add(len - width), width);
            };
            match len {
                8..=16 => both_ends(8),
                33.. => ptr::copy_nonoverlapping(from, to, len),
                17..=32 => both_ends(16),
                4..=7 => both_ends(4),
                2..=3 => both_ends(2),
                1 => to.write(from.read()),
                0 => {}
            }
        }
    }
}
