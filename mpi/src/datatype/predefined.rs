//! The predefined datatypes of C and C++.

use std::ffi::{c_char, c_long, c_ulong};

use crate::handle::DatatypeHandle;
use crate::op::{self, Reductions, long_double};

/// A datatype that every program has.
pub struct Predefined {
    /// Without the `MPI_`.
    pub name: &'static str,
    handle: u32,
    pub reductions: Reductions,
    /// For a struct of a value and then an `int`, the size of the value.
    pub pair_value_size: Option<usize>,
}

macro_rules! predefined {
    ($($name:literal = $handle:literal, $reductions:expr $(, pair of $size:literal)?;)*) => {
        const ALL: &[Predefined] = &[$(Predefined {
            name: $name,
            handle: $handle,
            reductions: $reductions,
            pair_value_size: [$(Some($size),)? None][0],
        }),*];
    };
}

predefined! {
    // The standard defines no reductions on MPI_CHAR, but programs built for MPICH rely on them.
    "CHAR" = 0x4c00_0101, op::integer::<c_char>;
    "SIGNED_CHAR" = 0x4c00_0118, op::integer::<i8>;
    "UNSIGNED_CHAR" = 0x4c00_0102, op::integer::<u8>;
    "SHORT" = 0x4c00_0203, op::integer::<i16>;
    "UNSIGNED_SHORT" = 0x4c00_0204, op::integer::<u16>;
    "INT" = 0x4c00_0405, op::integer::<i32>;
    "UNSIGNED" = 0x4c00_0406, op::integer::<u32>;
    "LONG" = 0x4c00_0807, op::integer::<c_long>;
    "UNSIGNED_LONG" = 0x4c00_0808, op::integer::<c_ulong>;
    "LONG_LONG_INT" = 0x4c00_0809, op::integer::<i64>;
    "LONG_LONG" = 0x4c00_0809, op::integer::<i64>;
    "UNSIGNED_LONG_LONG" = 0x4c00_0819, op::integer::<u64>;
    "INT8_T" = 0x4c00_0137, op::integer::<i8>;
    "INT16_T" = 0x4c00_0238, op::integer::<i16>;
    "INT32_T" = 0x4c00_0439, op::integer::<i32>;
    "INT64_T" = 0x4c00_083a, op::integer::<i64>;
    "UINT8_T" = 0x4c00_013b, op::integer::<u8>;
    "UINT16_T" = 0x4c00_023c, op::integer::<u16>;
    "UINT32_T" = 0x4c00_043d, op::integer::<u32>;
    "UINT64_T" = 0x4c00_083e, op::integer::<u64>;
    "AINT" = 0x4c00_0843, op::integer::<i64>;
    "OFFSET" = 0x4c00_0844, op::integer::<i64>;
    "COUNT" = 0x4c00_0845, op::integer::<i64>;

    "FLOAT" = 0x4c00_040a, op::real::<f32>;
    "DOUBLE" = 0x4c00_080b, op::real::<f64>;
    "LONG_DOUBLE" = 0x4c00_100c, long_double::real;
    "C_COMPLEX" = 0x4c00_0840, op::complex::<f32>;
    "C_FLOAT_COMPLEX" = 0x4c00_0840, op::complex::<f32>;
    "C_DOUBLE_COMPLEX" = 0x4c00_1041, op::complex::<f64>;
    "C_LONG_DOUBLE_COMPLEX" = 0x4c00_2042, long_double::complex;
    "CXX_FLOAT_COMPLEX" = 0x4c00_0834, op::complex::<f32>;
    "CXX_DOUBLE_COMPLEX" = 0x4c00_1035, op::complex::<f64>;
    "CXX_LONG_DOUBLE_COMPLEX" = 0x4c00_2036, long_double::complex;

    "C_BOOL" = 0x4c00_013f, op::logical::<u8>;
    "CXX_BOOL" = 0x4c00_0133, op::logical::<u8>;
    "BYTE" = 0x4c00_010d, op::bitwise::<u8>;
    "WCHAR" = 0x4c00_040e, |_| None;
    "PACKED" = 0x4c00_010f, |_| None;

    "FLOAT_INT" = 0x8c00_0000, op::located::<f32>, pair of 4;
    "DOUBLE_INT" = 0x8c00_0001, op::located::<f64>, pair of 8;
    "LONG_INT" = 0x8c00_0002, op::located::<c_long>, pair of 8;
    "SHORT_INT" = 0x8c00_0003, op::located::<i16>, pair of 2;
    "LONG_DOUBLE_INT" = 0x8c00_0004, long_double::located, pair of 16;
    "2INT" = 0x4c00_0816, op::located::<i32>;
}

/// How many different values [`place`] gives.
pub const PLACES: usize = 256;

/// A small number that is different for each predefined datatype.
#[inline(always)]
pub const fn place(handle: DatatypeHandle) -> usize {
    (handle.0 & 0x7f | handle.0 >> 24 & 0x80) as usize
}

#[inline(always)]
pub fn find(handle: DatatypeHandle) -> Option<&'static Predefined> {
    static BY_PLACE: [Option<&Predefined>; PLACES] = {
        let (mut table, mut next) = ([None; _], 0);
        while next < ALL.len() {
            table[place(DatatypeHandle(ALL[next].handle))] = Some(&ALL[next]);
            next += 1;
        }
        table
    };
    BY_PLACE[place(handle)].filter(|predefined| predefined.handle == handle.0)
}

/// The size of any predefined datatype but a pair, for one load and one comparison. The ABI puts the size
/// in the handle's second byte.
#[inline(always)]
pub fn plain_size(handle: DatatypeHandle) -> Option<usize> {
    static BY_LOW_BYTE: [u32; 256] = {
        // An unused entry must equal no handle with that low byte, and zero would for the first.
        let (mut table, mut next) = ([0; _], 0);
        table[0] = 1;
        while next < ALL.len() {
            if ALL[next].pair_value_size.is_none() {
                table[ALL[next].handle as u8 as usize] = ALL[next].handle;
            }
            next += 1;
        }
        table
    };
    (BY_LOW_BYTE[handle.0 as u8 as usize] == handle.0).then_some((handle.0 >> 8) as u8 as usize)
}

#[cfg(test)]
pub fn definitions() -> Vec<String> {
    ALL.iter().map(|each| crate::c::header::define(each.name, DatatypeHandle(each.handle))).collect()
}
