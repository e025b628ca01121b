//! What can be sent and received.

use std::sync::Arc;

use weft_fabric::Buffer;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A type whose values are just their bytes: numbers, arrays of them, and structs that derive zerocopy's
/// `FromBytes`, `IntoBytes` and `Immutable`.
pub trait Element: FromBytes + IntoBytes + Immutable + Copy + Send + Sync + 'static {}

impl<T: FromBytes + IntoBytes + Immutable + Copy + Send + Sync + 'static> Element for T {}

/// Memory that a message can be sent from.
///
/// # Safety
/// The bytes described are initialised, and stay valid and unchanged while `self` is borrowed.
pub unsafe trait Readable {
    /// Where the bytes are.
    fn describe(&self) -> Buffer;
}

/// Memory that a message can be received into.
///
/// # Safety
/// Any bytes may be written to the memory described, which stays valid while `self` is borrowed.
pub unsafe trait Writable {
    /// Where the bytes go.
    fn describe_mut(&mut self) -> Buffer;
}

/// An owner that can be moved while its memory stays put, so that a [`crate::Request`] can hold it.
///
/// # Safety
/// What it describes or dereferences to stays valid and in place until it is dropped or borrowed mutably.
pub unsafe trait Stable: Send + 'static {}

// SAFETY: elements have no padding and no interior mutability.
unsafe impl<T: Element> Readable for [T] {
    #[inline]
    fn describe(&self) -> Buffer {
        Buffer::contiguous(self.as_ptr().cast(), size_of_val(self))
    }
}

// SAFETY: every bit pattern is an element.
unsafe impl<T: Element> Writable for [T] {
    #[inline]
    fn describe_mut(&mut self) -> Buffer {
        Buffer::contiguous(self.as_mut_ptr().cast(), size_of_val(self))
    }
}

/// Implements a trait by turning `self` into something that has it.
macro_rules! delegate {
    (Readable: $([$($generics:tt)*] $type:ty, $view:expr;)*) => {$(
        // SAFETY: the view borrows from `self`.
        unsafe impl<$($generics)*> Readable for $type {
            #[inline]
            fn describe(&self) -> Buffer {
                Readable::describe($view(self))
            }
        }
    )*};
    (Writable: $([$($generics:tt)*] $type:ty, $view:expr;)*) => {$(
        // SAFETY: the view borrows from `self`.
        unsafe impl<$($generics)*> Writable for $type {
            #[inline]
            fn describe_mut(&mut self) -> Buffer {
                Writable::describe_mut($view(self))
            }
        }
    )*};
    (numbers: $($type:ty),*) => {
        delegate!(Readable: $([] $type, std::slice::from_ref;)*);
        delegate!(Writable: $([] $type, std::slice::from_mut;)*);
    };
}

delegate!(Readable:
    [T: Element, const N: usize] [T; N], <[T; N]>::as_slice;
    [T: Element] Vec<T>, Vec::as_slice;
    [B: Readable + ?Sized] Box<B>, AsRef::<B>::as_ref;
    [B: Readable + ?Sized] Arc<B>, AsRef::<B>::as_ref;
    [B: Readable + ?Sized] &B, std::ops::Deref::deref;
    [] str, str::as_bytes;
    [] String, String::as_bytes;
);
delegate!(Writable:
    [T: Element, const N: usize] [T; N], <[T; N]>::as_mut_slice;
    [T: Element] Vec<T>, Vec::as_mut_slice;
    [B: Writable + ?Sized] Box<B>, AsMut::<B>::as_mut;
);
delegate!(numbers: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

// SAFETY: each of these points to memory that does not move with it.
unsafe impl<T: Element> Stable for Vec<T> {}
// SAFETY: as above.
unsafe impl Stable for String {}
// SAFETY: as above.
unsafe impl<B: Send + ?Sized + 'static> Stable for Box<B> {}
// SAFETY: as above.
unsafe impl<B: Send + Sync + ?Sized + 'static> Stable for Arc<B> {}
// SAFETY: as above.
unsafe impl<B: Sync + ?Sized> Stable for &'static B {}
