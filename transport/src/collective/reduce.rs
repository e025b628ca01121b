//! Ways to combine the members' data.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Add, Mul};
use std::sync::atomic::{Ordering, compiler_fence};

use weft_fabric::Span;
use weft_fabric::cache::{AHEAD, prepare_to_write_all};

use crate::Element;

/// How many bytes are read before any is written, which lets one loop be vectorised however its arrays alias.
const BLOCK: usize = 128;

/// Combines arrays element by element. The operation must be associative.
pub trait Reduce: Sync {
    /// The number of bytes in an element.
    fn element_size(&self) -> usize;

    /// Whether the members' operands may be taken out of rank order.
    fn commutes(&self) -> bool {
        true
    }

    /// Whether only the application's threads may run it. Weft's own then leaves it for the next test or wait.
    fn needs_application(&self) -> bool {
        false
    }

    /// Combines each element of `left` with that of `right`, into `into`.
    ///
    /// # Safety
    /// All three are valid and equally long. `into` is either one of the others, or apart from both. None need
    /// be aligned.
    unsafe fn combine_into(&self, left: Span, right: Span, into: Span);

    /// Replaces each element of `right` by its combination with that of `left`.
    fn combine(&self, left: &[u8], right: &mut [u8]) {
        let len = left.len().min(right.len());
        let right = Span::new(right.as_mut_ptr(), len);
        // SAFETY: both are borrowed, and so apart.
        unsafe { self.combine_into(Span::new(left.as_ptr(), len), right, right) }
    }
}

/// A [`Reduce`] that applies `function` to each pair of elements, with vector instructions where it can.
/// The function must be commutative too.
///
/// ```
/// # use zerocopy::IntoBytes;
/// # weft_transport::Job::threads(3, |world| {
/// let mut seen = [1_u8 << world.rank().0];
/// world.allreduce_with(None, seen.as_mut_bytes(), &weft_transport::reduction(|a: u8, b| a | b))?;
/// assert_eq!(seen, [0b111]);
/// # Ok(()) }).unwrap();
/// ```
pub const fn reduction<T: Element>(function: impl Fn(T, T) -> T + Sync) -> impl Reduce {
    Elementwise { function, element: PhantomData }
}

struct Elementwise<T, F> {
    function: F,
    element: PhantomData<T>,
}

impl<T: Element, F: Fn(T, T) -> T> Elementwise<T, F> {
    #[inline(always)]
    unsafe fn apply(&self, left: Span, right: Span, into: Span) {
        let (count, per_block) = (into.len / size_of::<T>().max(1), (BLOCK / size_of::<T>().max(1)).max(1));
        let [left, right, into] = [left, right, into].map(|span| span.pointer().cast::<T>());
        let in_blocks = if BLOCK.is_multiple_of(size_of::<T>()) { count - count % per_block } else { 0 };
        // SAFETY: every element is among those that the caller vouches for, and any bytes are valid ones.
        unsafe {
            let result =
                |index| (self.function)(left.add(index).read_unaligned(), right.add(index).read_unaligned());
            for first in (0..in_blocks).step_by(per_block) {
                if first + AHEAD / size_of::<T>() < count {
                    prepare_to_write_all(into.add(first).addr() + AHEAD, BLOCK);
                }
                let mut block = MaybeUninit::<[u8; BLOCK]>::uninit();
                let results = block.as_mut_ptr().cast::<T>();
                // Not `for_each`, which may be compiled apart from us, and so without our vector instructions.
                for index in 0..per_block {
                    results.add(index).write_unaligned(result(first + index));
                }
                into.add(first).cast::<MaybeUninit<[u8; BLOCK]>>().write(block);
            }
            // The barrier keeps the compiler from vectorising this too, which would treble the code.
            for index in in_blocks..count {
                into.add(index).write_unaligned(result(index));
                compiler_fence(Ordering::SeqCst);
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn apply_wide(&self, left: Span, right: Span, into: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.apply(left, right, into) };
    }
}

impl<T: Element, F: Fn(T, T) -> T + Sync> Reduce for Elementwise<T, F> {
    fn element_size(&self) -> usize {
        size_of::<T>()
    }

    unsafe fn combine_into(&self, left: Span, right: Span, into: Span) {
        #[cfg(target_arch = "x86_64")]
        if into.len >= BLOCK && is_x86_feature_detected!("avx2") {
            // SAFETY: the caller's promise, and the processor has the feature.
            return unsafe { self.apply_wide(left, right, into) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.apply(left, right, into) };
    }
}

/// The arithmetic reductions. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Op {
    Sum,
    Product,
    Min,
    Max,
}

impl Op {
    /// This operation on elements of one type.
    pub fn on<T: Number>(self) -> &'static dyn Reduce {
        T::REDUCTIONS[self as usize]
    }
}

/// An integer or floating-point type.
pub trait Number: Element {
    /// In the order of [`Op`].
    #[doc(hidden)]
    const REDUCTIONS: [&'static dyn Reduce; 4];
}

macro_rules! numbers {
    ($sum:ident, $product:ident: $($type:ty),*) => {$(
        impl Number for $type {
            const REDUCTIONS: [&'static dyn Reduce; 4] = [
                &Elementwise { function: <$type>::$sum, element: PhantomData::<$type> },
                &Elementwise { function: <$type>::$product, element: PhantomData::<$type> },
                &Elementwise { function: <$type>::min, element: PhantomData::<$type> },
                &Elementwise { function: <$type>::max, element: PhantomData::<$type> },
            ];
        }
    )*};
}

numbers!(wrapping_add, wrapping_mul: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
numbers!(add, mul: f32, f64);
