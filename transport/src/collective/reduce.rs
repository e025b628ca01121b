//! Ways to combine the members' data.

use std::marker::PhantomData;
use std::ops::{Add, Mul};

use crate::Element;

/// Combines arrays element by element. The operation must be associative and commutative.
pub trait Reduce: Sync {
    /// The number of bytes in an element.
    fn element_size(&self) -> usize;

    /// Replaces each element of `right` by its combination with that of `left`. Neither need be aligned.
    fn combine(&self, left: &[u8], right: &mut [u8]);
}

/// A [`Reduce`] that applies `function` to each pair of elements, with vector instructions where it can.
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
    fn apply(&self, left: &[u8], right: &mut [u8]) {
        let read = |bytes: &[u8]| {
            T::read_from_bytes(bytes).unwrap_or_else(|_| unreachable!("a chunk is one element"))
        };
        for (left, right) in left.chunks_exact(size_of::<T>()).zip(right.chunks_exact_mut(size_of::<T>())) {
            right.copy_from_slice((self.function)(read(left), read(right)).as_bytes());
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn apply_wide(&self, left: &[u8], right: &mut [u8]) {
        self.apply(left, right);
    }
}

impl<T: Element, F: Fn(T, T) -> T + Sync> Reduce for Elementwise<T, F> {
    fn element_size(&self) -> usize {
        size_of::<T>()
    }

    fn combine(&self, left: &[u8], right: &mut [u8]) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature.
            return unsafe { self.apply_wide(left, right) };
        }
        self.apply(left, right);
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
