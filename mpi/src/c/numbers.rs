//! Arrays of counts and distances, whose elements are wider in some bindings than in others.

use std::ffi::c_int;

use super::parameter::{Array, C, Fortran, LargeC, Parameter, parameters_in};
use crate::error::{Result, error};

enum Numbers {
    Narrow(Array<c_int>),
    Wide(Array<isize>),
}

impl Numbers {
    fn new<T>(first: *const T, name: &'static str) -> Self {
        if size_of::<T>() == size_of::<c_int>() {
            Self::Narrow(Array::new(first.cast_mut().cast(), name))
        } else {
            Self::Wide(Array::new(first.cast_mut().cast(), name))
        }
    }

    fn read(self, length: usize) -> Result<Vec<isize>> {
        match self {
            Self::Narrow(array) => Ok(array.cells(length)?.iter().map(|cell| cell.get() as isize).collect()),
            Self::Wide(array) => Ok(array.cells(length)?.iter().map(|cell| cell.get()).collect()),
        }
    }
}

/// An array of `int`, or of `MPI_Count` in a `_c` function.
pub struct Lengths(Numbers, &'static str);

/// An array of `MPI_Aint`, or of `MPI_Count` in a `_c` function.
pub struct Distances(Numbers);

/// [`Distances`] in an MPI-1 call, for which Fortran passes default integers.
pub struct OldDistances(pub Distances);

parameters_in! {
    [C Fortran] (raw: *const c_int, name) -> Lengths { Ok(Self(Numbers::new(raw, name), name)) }
    [LargeC] (raw: *const i64, name) -> Lengths { Ok(Self(Numbers::new(raw, name), name)) }
    [C Fortran] (raw: *const isize, name) -> Distances { Ok(Self(Numbers::new(raw, name))) }
    [LargeC] (raw: *const i64, name) -> Distances { Ok(Self(Numbers::new(raw, name))) }
    [C] (raw: *const isize, name) -> OldDistances { Ok(Self(Distances(Numbers::new(raw, name)))) }
    [Fortran] (raw: *const c_int, name) -> OldDistances { Ok(Self(Distances(Numbers::new(raw, name)))) }
}

impl Lengths {
    pub fn read(self, length: usize) -> Result<Vec<usize>> {
        let Self(numbers, name) = self;
        let check = |(index, value): (usize, isize)| {
            usize::try_from(value).map_err(|_| error!(Arg, "{name}[{index}] is {value}, which is negative"))
        };
        numbers.read(length)?.into_iter().enumerate().map(check).collect()
    }

    /// For displacements, which may be negative.
    pub fn signed(self, length: usize) -> Result<Vec<isize>> {
        self.0.read(length)
    }
}

impl Distances {
    pub fn read(self, length: usize) -> Result<Vec<isize>> {
        self.0.read(length)
    }
}
