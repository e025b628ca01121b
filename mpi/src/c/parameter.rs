//! How each kind of argument arrives, and what is checked before a function's body sees it.
//!
//! This file and its neighbour for buffers are where the program is taken at its word about pointers.
//! The values made here are used only during the call that they were made for.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::slice;

use crate::abi;
use crate::communicator::Communicator;
use crate::datatype::Datatype;
use crate::errhandler::{Errhandler, HandlerFunction};
use crate::error::{Owner, Result, bail, error};
use crate::generalized::{CancelFunction, FreeFunction, QueryFunction};
use crate::group::Roster;
use crate::handle::{
    CommHandle, DatatypeHandle, ErrhandlerHandle, GroupHandle, InfoHandle, OpHandle, RequestHandle,
};
use crate::info::Info;
use crate::status::{Status, StatusOut};

/// A value that a function's body takes, as it is passed in the binding `B`.
pub trait Parameter<B>: Sized {
    /// What the program passes.
    type Raw: Copy;
    /// Whether a pointer leads to one value rather than to an array, which Fortran's interfaces must say.
    #[cfg(test)]
    const SINGLE: bool = false;

    /// Checks the argument, which errors call `name`.
    ///
    /// # Safety
    /// A pointer that is neither null nor one of MPI's special values must be valid for as much memory,
    /// and for as long, as the standard requires given the call's other arguments.
    unsafe fn accept(raw: Self::Raw, name: &'static str) -> Result<Self>;

    /// The communicator or window, if this is a valid one whose handler takes the call's errors.
    #[inline(always)]
    fn owner(_raw: Self::Raw) -> Option<Owner> {
        None
    }
}

/// What the program passes for a `P` in the binding `B`.
pub type Raw<B, P> = <P as Parameter<B>>::Raw;

/// The C binding with `int` counts.
pub enum C {}
/// The C binding with `MPI_Count` counts, whose function names end in `_c`.
pub enum LargeC {}
/// The Fortran binding, once [its references](super::fortran) have been followed.
pub enum Fortran {}

/// Which binding a call came through. As a parameter, it is one that the program does not pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    C,
    LargeC,
    Fortran,
}

/// What differs between the bindings.
pub trait CBinding {
    const CALLER: Caller;
    type Count: Copy + Into<i64> + 'static;
    /// 64 bits wide in all, but spelled differently.
    type Displacement: Copy;

    fn count_out(out: Out<Self::Count>) -> CountOut;
    fn displacement(raw: Self::Displacement) -> isize;
}

impl CBinding for C {
    const CALLER: Caller = Caller::C;
    type Count = c_int;
    type Displacement = isize;

    fn count_out(out: Out<c_int>) -> CountOut {
        CountOut::Int(out)
    }

    fn displacement(raw: isize) -> isize {
        raw
    }
}

impl CBinding for Fortran {
    const CALLER: Caller = Caller::Fortran;
    type Count = c_int;
    type Displacement = isize;

    fn count_out(out: Out<c_int>) -> CountOut {
        C::count_out(out)
    }

    fn displacement(raw: isize) -> isize {
        raw
    }
}

impl CBinding for LargeC {
    const CALLER: Caller = Caller::LargeC;
    type Count = i64;
    type Displacement = i64;

    fn count_out(out: Out<i64>) -> CountOut {
        CountOut::Large(out)
    }

    fn displacement(raw: i64) -> isize {
        raw as isize
    }
}

/// Implements [`Parameter`] for every binding, the one in use being `B`.
macro_rules! parameters {
    ($(
        $(for<$generic:ident>)? ($raw:ident: $raw_type:ty, $name:pat) -> $type:ty $(where $single:ident)? $accept:block
    )*) => {$(
        impl<B: $crate::c::parameter::CBinding, $($generic: 'static)?> Parameter<B> for $type {
            type Raw = $raw_type;
            $(#[cfg(test)] const $single: bool = true;)?

            #[inline(always)]
            unsafe fn accept($raw: $raw_type, $name: &'static str) -> Result<Self> $accept
        }
    )*};
}
pub(super) use parameters;

/// As [`parameters!`], for the listed bindings alone.
macro_rules! parameters_in {
    ($([$($binding:ident)*] $arguments:tt -> $type:ty $(where $single:ident)? { $($accept:tt)* })*) => {
        $(parameters_in!(@each [$($binding)*] $arguments $type, [$($single)?] { $($accept)* });)*
    };
    (@each [$($binding:ident)*] $arguments:tt $type:ty, $single:tt $accept:tt) => {
        $(parameters_in!(@one $binding $arguments $type, $single $accept);)*
    };
    (@one $binding:ident ($raw:tt: $raw_type:ty, $name:pat) $type:ty, [$($single:ident)?] $accept:block) => {
        impl Parameter<$binding> for $type {
            type Raw = $raw_type;
            $(#[cfg(test)] const $single: bool = true;)?

            unsafe fn accept($raw: $raw_type, $name: &'static str) -> Result<Self> $accept
        }
    };
}
pub(super) use parameters_in;

parameters! {
    (raw: c_int, _) -> c_int { Ok(raw) }
    (raw: isize, _) -> isize { Ok(raw) }
    (raw: i64, _) -> i64 { Ok(raw) }
    (_raw: (), _) -> Caller { Ok(B::CALLER) }
    (raw: *const c_void, _) -> Location { Ok(Self(raw)) }
    (raw: ErrhandlerHandle, _) -> ErrhandlerHandle { Ok(raw) }
    (raw: DatatypeHandle, _) -> DatatypeHandle { Ok(raw) }
    (raw: DatatypeHandle, _) -> &'static Datatype { Datatype::resolve(raw) }
    (raw: CommHandle, _) -> CommHandle { Ok(raw) }
    (raw: InfoHandle, _) -> InfoHandle { Ok(raw) }
    (raw: ErrhandlerHandle, _) -> Errhandler { Errhandler::resolve(raw) }
    (raw: InfoHandle, _) -> &'static Info { Info::resolve(raw) }
    (raw: GroupHandle, _) -> Roster<'static> { Roster::resolve(raw) }
    (raw: RequestHandle, _) -> RequestHandle { Ok(raw) }
    (raw: OpHandle, _) -> OpHandle { Ok(raw) }
    for<H> (raw: Option<HandlerFunction<H>>, _) -> Option<HandlerFunction<H>> { Ok(raw) }
    (raw: Option<QueryFunction>, _) -> Option<QueryFunction> { Ok(raw) }
    (raw: Option<FreeFunction>, _) -> Option<FreeFunction> { Ok(raw) }
    (raw: Option<CancelFunction>, _) -> Option<CancelFunction> { Ok(raw) }

    (raw: B::Count, name) -> Count { Ok(Self { value: raw.into(), name }) }
    (raw: B::Displacement, _) -> Displacement { Ok(Self(B::displacement(raw))) }

    for<T> (raw: *mut T, _) -> Opaque<T> { Ok(Self(raw)) }
    for<T> (raw: *mut T, name) -> Out<T> where SINGLE {
        // SAFETY: it is null or valid, and a `Cell` allows other arguments to point at the same place.
        unsafe { borrow(raw.cast(), name) }
    }
    (raw: *mut c_void, name) -> AddressOut {
        // SAFETY: as for any other `Out`.
        unsafe { borrow(raw.cast(), name) }.map(Self)
    }
    (raw: *mut B::Count, name) -> CountOut where SINGLE {
        // SAFETY: as for any other `Out`.
        unsafe { borrow(raw.cast(), name) }.map(B::count_out)
    }
    (raw: *mut B::Displacement, name) -> DisplacementOut where SINGLE {
        // SAFETY: as for any other `Out`, a displacement being as wide as `isize` in either binding.
        unsafe { borrow(raw.cast(), name) }.map(Self)
    }

    (raw: *const Status, name) -> &'static Status {
        if raw.addr() == abi::STATUS_IGNORE {
            bail!(Arg, "{name} is MPI_STATUS_IGNORE, which holds nothing to read");
        }
        // SAFETY: it is null or valid.
        unsafe { borrow(raw, name) }
    }
    (raw: *mut Status, name) -> StatusInOut {
        // SAFETY: the caller's promise is passed on.
        unsafe { <&Status as Parameter<B>>::accept(raw, name) }.map(Self)
    }
    (raw: *mut Status, name) -> StatusOut<'static> {
        if raw.addr() == abi::STATUS_IGNORE {
            return Ok(Self::IGNORE);
        }
        // SAFETY: it is null or valid.
        Ok(Self(Some(unsafe { borrow(raw, name) }?)))
    }
    for<T> (raw: *mut T, name) -> Array<T> { Ok(Self { first: raw, name }) }
    for<T> (raw: *const T, name) -> ArrayIn<T> { Ok(Self(Array { first: raw.cast_mut(), name })) }
}

impl<B: CBinding> Parameter<B> for Communicator {
    type Raw = CommHandle;

    #[inline(always)]
    unsafe fn accept(raw: CommHandle, _: &'static str) -> Result<Self> {
        Self::resolve(raw)
    }

    #[cold]
    #[inline(never)]
    fn owner(raw: CommHandle) -> Option<Owner> {
        Self::resolve(raw).ok().map(|_| raw.into())
    }
}

/// # Safety
/// `pointer` is null, or valid until the call returns.
#[inline(always)]
unsafe fn borrow<T>(pointer: *const T, name: &'static str) -> Result<&'static T> {
    // SAFETY: the caller's promise.
    unsafe { pointer.as_ref() }.ok_or_else(|| error!(Arg, "{name} is a null pointer"))
}

/// A number of elements: an `int`, or an `MPI_Count` in a `_c` function. It is checked when used, because
/// a collective ignores some counts and programs pass rubbish for those.
#[derive(Clone, Copy)]
pub struct Count {
    value: i64,
    name: &'static str,
}

impl Count {
    pub const ONE: Self = Self { value: 1, name: "count" };

    #[inline(always)]
    pub fn get(self) -> Result<usize> {
        let Self { value, name } = self;
        usize::try_from(value).map_err(|_| error!(Count, "{name} is {value}, which is negative"))
    }

    /// For a stride, which may run backwards.
    pub fn signed(self) -> isize {
        self.value as isize
    }
}

/// An argument that is a length, but not a count of a datatype's elements.
pub fn length(name: &'static str, value: c_int) -> Result<usize> {
    value.try_into().map_err(|_| error!(Arg, "{name} is {value}, which is negative"))
}

/// A distance in bytes: an `MPI_Aint`, or an `MPI_Count` in a `_c` function.
pub struct Displacement(pub isize);

/// A pointer that is never followed, and so may be null.
pub struct Opaque<T>(pub *mut T);

/// The same, where C declares it `const`.
pub struct Location(pub *const c_void);

/// Where a result goes, or a value that the call replaces.
pub type Out<T> = &'static Cell<T>;

/// Where a [`Count`] goes.
pub enum CountOut {
    Int(Out<c_int>),
    Large(Out<i64>),
}

impl CountOut {
    /// For a count that the call advances.
    pub fn get(&self) -> isize {
        match self {
            Self::Int(out) => out.get() as isize,
            Self::Large(out) => out.get() as isize,
        }
    }

    /// Writes `MPI_UNDEFINED` for a count that does not exist or does not fit.
    pub fn set(self, count: Option<usize>) {
        fn fit<T: TryFrom<usize> + From<c_int>>(count: Option<usize>) -> T {
            count.and_then(|count| count.try_into().ok()).unwrap_or(abi::UNDEFINED.into())
        }
        match self {
            Self::Int(out) => out.set(fit(count)),
            Self::Large(out) => out.set(fit(count)),
        }
    }
}

/// Where a [`Displacement`] goes.
pub struct DisplacementOut(pub Out<isize>);

/// Where an address goes. C declares it `void *`, so that programs need no cast.
pub struct AddressOut(pub Out<*mut c_void>);

/// A status that the call changes.
pub struct StatusInOut(pub &'static Status);

/// An [`Array`] that the call only reads.
pub struct ArrayIn<T>(pub Array<T>);

/// An array, whose length is another argument of the call.
pub struct Array<T> {
    first: *mut T,
    name: &'static str,
}

impl<T> Array<T> {
    /// `first` is an argument that the program has vouched for.
    pub(super) fn new(first: *mut T, name: &'static str) -> Self {
        Self { first, name }
    }

    /// Whether it is this special address.
    pub fn is_at(&self, address: *mut T) -> bool {
        self.first == address
    }

    #[inline(always)]
    pub fn cells(self, length: usize) -> Result<&'static [Cell<T>]> {
        Array { first: self.first.cast::<Cell<T>>(), name: self.name }.slice(length)
    }

    /// The elements, or none at all for a null pointer such as `MPI_ERRCODES_IGNORE`.
    pub fn unless_null(self, length: usize) -> Result<&'static [Cell<T>]> {
        if self.first.is_null() { Ok(&[]) } else { self.cells(length) }
    }

    #[inline(always)]
    fn slice(self, length: usize) -> Result<&'static [T]> {
        if length == 0 {
            return Ok(&[]);
        }
        // SAFETY: it is null or valid, as `accept` was promised.
        unsafe { borrow(self.first, self.name) }?;
        // SAFETY: `accept` was promised as many elements as the call's length argument says.
        Ok(unsafe { slice::from_raw_parts(self.first, length) })
    }
}

impl<T: Copy + 'static> Array<T> {
    /// The array is at least as long as `values`.
    pub fn write(self, values: &[T]) -> Result<()> {
        self.cells(values.len())?.iter().zip(values).for_each(|(place, &value)| place.set(value));
        Ok(())
    }
}

impl<T: Copy + 'static> ArrayIn<T> {
    pub fn read(self, length: usize) -> Result<Vec<T>> {
        Ok(self.0.slice(length)?.to_vec())
    }
}

impl Array<Status> {
    /// The statuses, or none at all for `MPI_STATUSES_IGNORE`.
    #[inline(always)]
    pub fn unless_ignored(self, length: usize) -> Result<&'static [Status]> {
        let ignored = self.first.addr() == abi::STATUS_IGNORE;
        self.slice(if ignored { 0 } else { length })
    }
}
