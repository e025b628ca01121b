//! How Fortran passes arguments: all by reference, with the lengths of strings at the end.
//!
//! Fortran has no special addresses. `MPI_IN_PLACE` and its kin are variables in common blocks, which are laid out
//! here as MPICH has them. A program may define the blocks itself, and the loader then points this code at those.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, AtomicU8};
use std::{mem, ptr};

use super::parameter::{Fortran, Raw};
use crate::abi;
use crate::handle::Handle;

type Status = [AtomicI32; abi::F_STATUS_SIZE as usize];

#[repr(C)]
pub struct First {
    bottom: AtomicI32,
    in_place: AtomicI32,
    status_ignore: Status,
}

#[repr(C)]
pub struct Second {
    statuses_ignore: Status,
    errcodes_ignore: AtomicI32,
}

/// The linker warns if a block differs from the program's in size, or is less aligned. So each has a section of
/// its own, which something of no size aligns.
macro_rules! common_blocks {
    ($($name:ident = $symbol:literal: $type:ty;)*) => {$(
        #[unsafe(export_name = $symbol)]
        #[unsafe(link_section = concat!(".common.", $symbol))]
        // SAFETY: it holds only integers.
        pub static $name: $type = unsafe { mem::zeroed() };

        const _: () = {
            #[used]
            #[unsafe(link_section = concat!(".common.", $symbol))]
            static mut ALIGNMENT: Alignment = Alignment;
        };
    )*};
}

#[repr(align(32))]
struct Alignment;

common_blocks! {
    FIRST = "mpipriv1_": First;
    SECOND = "mpipriv2_": Second;
    NO_ARGUMENTS = "mpiprivc_": [AtomicU8; 2];
    UNWEIGHTED = "mpifcmb5_": AtomicI32;
    WEIGHTS_EMPTY = "mpifcmb9_": AtomicI32;
    BUFFER_AUTOMATIC = "mpifcmba_": AtomicI32;
}

// C's names for some of the same.
#[unsafe(no_mangle)]
static MPI_UNWEIGHTED: &AtomicI32 = &UNWEIGHTED;
#[unsafe(no_mangle)]
static MPI_WEIGHTS_EMPTY: &AtomicI32 = &WEIGHTS_EMPTY;
#[unsafe(no_mangle)]
static MPI_F_STATUS_IGNORE: &Status = &FIRST.status_ignore;
#[unsafe(no_mangle)]
static MPI_F_STATUSES_IGNORE: &Status = &SECOND.statuses_ignore;

/// The address that C would have passed.
#[inline(never)]
fn translated(address: *mut c_void) -> *mut c_void {
    let special = [
        (FIRST.bottom.as_ptr(), 0),
        (FIRST.in_place.as_ptr(), abi::IN_PLACE),
        (FIRST.status_ignore[0].as_ptr(), abi::STATUS_IGNORE),
        (SECOND.statuses_ignore[0].as_ptr(), abi::STATUS_IGNORE),
        (SECOND.errcodes_ignore.as_ptr(), 0),
    ];
    let found = special.into_iter().find(|(variable, _)| variable.addr() == address.addr());
    found.map_or(address, |(_, meaning)| ptr::without_provenance_mut(meaning))
}

/// What Fortran passes in the place of a parameter of type `P`.
pub type Reference<P> = <Raw<Fortran, P> as Passed>::Reference;
/// What it passes for it after all the other arguments.
pub type Length<P> = <Raw<Fortran, P> as Passed>::Length;

/// A raw argument, as C would pass it, that can be made from what Fortran passes.
pub trait Passed {
    type Reference;
    type Length;

    /// # Safety
    /// The program passed these for an argument of this type.
    unsafe fn receive(reference: Self::Reference, length: Self::Length) -> Self;
}

macro_rules! passed {
    ($([$($generics:tt)*] $type:ty: ($reference:pat_param, $length:pat_param) as ($from:ty, $extra:ty) $receive:block)*) => {$(
        impl<$($generics)*> Passed for $type {
            type Reference = $from;
            type Length = $extra;

            #[inline(always)]
            unsafe fn receive($reference: $from, $length: $extra) -> Self $receive
        }
    )*};
}

passed! {
    [] (): (_, _) as ((), ()) {}
    [] c_int: (value, _) as (&'static Self, ()) { *value }
    [] isize: (value, _) as (&'static Self, ()) { *value }
    [] i64: (value, _) as (&'static Self, ()) { *value }
    [H: Handle] H: (value, _) as (&'static Self, ()) { *value }
    [T] *mut T: (address, _) as (*mut c_void, ()) { translated(address).cast() }
    [T] *const T: (address, _) as (*mut c_void, ()) { translated(address).cast_const().cast() }
    // Only functions are optional.
    [F] Option<F>: (function, _) as (Self, ()) { function }
    [P] Characters<P>: (start, length) as (P, usize) { Self { start, length } }
}

/// A string or an array of them, padded with blanks to a length. `P` is the pointer that C would pass.
#[derive(Clone, Copy)]
pub struct Characters<P> {
    pub start: P,
    pub length: usize,
}

/// `MPI_F_SYNC_REG`. The compiler cannot see that it does nothing, and so keeps no part of the buffer in a register.
#[unsafe(no_mangle)]
extern "C" fn mpi_f_sync_reg_(_buffer: *mut c_void) {}
#[unsafe(no_mangle)]
extern "C" fn pmpi_f_sync_reg_(_buffer: *mut c_void) {}

/// `MPI_SIZEOF`, which takes a descriptor. Those begin with an address and the size of an element.
#[unsafe(no_mangle)]
extern "C" fn weft_fortran_sizeof(descriptor: &[usize; 2], size: &mut c_int, code: &mut c_int) {
    (*size, *code) = (descriptor[1] as c_int, abi::SUCCESS);
}
