//! The predefined datatypes of C, C++ and Fortran.

use std::ffi::{c_char, c_long, c_ulong};

use self::Nature::{Complex, LongDouble, Marker, Narrowed, Number, Pair};
use crate::handle::DatatypeHandle;
use crate::op::{self, Reductions, long_double};

/// A datatype that every program has.
pub struct Predefined {
    /// Without the `MPI_`.
    pub name: &'static str,
    handle: u32,
    pub reductions: Reductions,
    pub nature: Nature,
}

/// What an element is made of.
#[derive(Clone, Copy)]
pub enum Nature {
    Number,
    /// Two numbers, each half of it.
    Complex,
    /// One or two of C's `long double`.
    LongDouble,
    /// An integer that is half as wide in `external32`.
    Narrowed {
        signed: bool,
    },
    /// A struct of the two types with these names.
    Pair(&'static str, &'static str),
    /// Nothing but a bound.
    Marker {
        lower: bool,
    },
}

impl Predefined {
    /// As a program writes it.
    pub fn full_name(&self) -> String {
        format!("{}_{}", if self.name.ends_with("FLOAT16") { "MPIX" } else { "MPI" }, self.name)
    }

    pub fn handle(&self) -> DatatypeHandle {
        DatatypeHandle(self.handle)
    }

    /// Once packed.
    pub fn size(&self) -> usize {
        match self.nature {
            Pair(value, index) => {
                plain_size(self.handle()).unwrap_or_else(|| named(value).size() + named(index).size())
            }
            _ => usize::from((self.handle >> 8) as u8),
        }
    }

    /// Which is also the size of each number in it. Not for a pair.
    pub(super) fn alignment(&self) -> usize {
        match self.nature {
            Complex => self.size() / 2,
            LongDouble => 16,
            _ => self.size(),
        }
    }

    /// Not for a pair.
    pub(super) fn external_size(&self) -> usize {
        if matches!(self.nature, Narrowed { .. }) { self.size() / 2 } else { self.size() }
    }
}

macro_rules! predefined {
    ($($name:literal = $handle:literal, $reductions:expr $(, $nature:expr)?;)*) => {
        const ALL: &[Predefined] = &[$(Predefined {
            name: $name,
            handle: $handle,
            reductions: $reductions,
            nature: [$($nature,)? Number][0],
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
    "LONG" = 0x4c00_0807, op::integer::<c_long>, Narrowed { signed: true };
    "UNSIGNED_LONG" = 0x4c00_0808, op::integer::<c_ulong>, Narrowed { signed: false };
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
    "LONG_DOUBLE" = 0x4c00_100c, long_double::real, LongDouble;
    "C_COMPLEX" = 0x4c00_0840, op::complex::<f32>, Complex;
    "C_FLOAT_COMPLEX" = 0x4c00_0840, op::complex::<f32>, Complex;
    "C_DOUBLE_COMPLEX" = 0x4c00_1041, op::complex::<f64>, Complex;
    "C_LONG_DOUBLE_COMPLEX" = 0x4c00_2042, long_double::complex, LongDouble;
    "CXX_FLOAT_COMPLEX" = 0x4c00_0834, op::complex::<f32>, Complex;
    "CXX_DOUBLE_COMPLEX" = 0x4c00_1035, op::complex::<f64>, Complex;
    "CXX_LONG_DOUBLE_COMPLEX" = 0x4c00_2036, long_double::complex, LongDouble;

    "C_BOOL" = 0x4c00_013f, op::logical::<u8>;
    "CXX_BOOL" = 0x4c00_0133, op::logical::<u8>;
    "BYTE" = 0x4c00_010d, op::bitwise::<u8>;
    "WCHAR" = 0x4c00_040e, |_| None, Narrowed { signed: false };
    "PACKED" = 0x4c00_010f, |_| None;

    "FLOAT_INT" = 0x8c00_0000, op::located::<f32>, Pair("FLOAT", "INT");
    "DOUBLE_INT" = 0x8c00_0001, op::located::<f64>, Pair("DOUBLE", "INT");
    "LONG_INT" = 0x8c00_0002, op::located::<c_long>, Pair("LONG", "INT");
    "SHORT_INT" = 0x8c00_0003, op::located::<i16>, Pair("SHORT", "INT");
    "LONG_DOUBLE_INT" = 0x8c00_0004, long_double::located, Pair("LONG_DOUBLE", "INT");
    "2INT" = 0x4c00_0816, op::located::<i32>, Pair("INT", "INT");

    "CHARACTER" = 0x4c00_011a, op::integer::<c_char>;
    "INTEGER" = 0x4c00_041b, op::integer::<i32>;
    "INTEGER1" = 0x4c00_012d, op::integer::<i8>;
    "INTEGER2" = 0x4c00_022f, op::integer::<i16>;
    "INTEGER4" = 0x4c00_0430, op::integer::<i32>;
    "INTEGER8" = 0x4c00_0831, op::integer::<i64>;
    "INTEGER16" = 0x4c00_1032, op::integer::<i128>;
    "LOGICAL" = 0x4c00_041d, op::logical::<i32>;
    "LOGICAL1" = 0x4c00_0147, op::logical::<i8>;
    "LOGICAL2" = 0x4c00_0248, op::logical::<i16>;
    "LOGICAL4" = 0x4c00_0449, op::logical::<i32>;
    "LOGICAL8" = 0x4c00_084a, op::logical::<i64>;
    "LOGICAL16" = 0x4c00_104b, op::logical::<i128>;
    "REAL" = 0x4c00_041c, op::real::<f32>;
    "DOUBLE_PRECISION" = 0x4c00_081f, op::real::<f64>;
    "REAL2" = 0x4c00_0226, op::half::real::<false>;
    "REAL4" = 0x4c00_0427, op::real::<f32>;
    "REAL8" = 0x4c00_0829, op::real::<f64>;
    "REAL16" = 0x4c00_102b, long_double::quad;
    "COMPLEX" = 0x4c00_081e, op::complex::<f32>, Complex;
    "DOUBLE_COMPLEX" = 0x4c00_1022, op::complex::<f64>, Complex;
    "COMPLEX4" = 0x4c00_042e, op::half::complex, Complex;
    "COMPLEX8" = 0x4c00_0828, op::complex::<f32>, Complex;
    "COMPLEX16" = 0x4c00_102a, op::complex::<f64>, Complex;
    "COMPLEX32" = 0x4c00_202c, long_double::quad_complex, Complex;
    "2INTEGER" = 0x4c00_0820, op::located::<i32>, Pair("INTEGER", "INTEGER");
    "2REAL" = 0x4c00_0821, op::located_by::<f32, f32>, Pair("REAL", "REAL");
    "2DOUBLE_PRECISION" = 0x4c00_1023, op::located_by::<f64, f64>, Pair("DOUBLE_PRECISION", "DOUBLE_PRECISION");

    // MPICH's own, which mpi4py takes for granted.
    "C_FLOAT16" = 0x4c00_0246, op::half::real::<false>;
    "BFLOAT16" = 0x4c00_024c, op::half::real::<true>;

    // MPI 3 removed these, but MPICH has kept them.
    "LB" = 0x4c00_0010, |_| None, Marker { lower: true };
    "UB" = 0x4c00_0011, |_| None, Marker { lower: false };
}

/// The datatype of plain bytes.
pub const BYTE: DatatypeHandle = DatatypeHandle(0x4c00_010d);
/// The datatype of bytes that have been packed.
pub const PACKED: DatatypeHandle = DatatypeHandle(0x4c00_010f);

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
        // Backwards, so that a type with two names has its first.
        let (mut table, mut next) = ([None; _], ALL.len());
        while next > 0 {
            next -= 1;
            table[place(DatatypeHandle(ALL[next].handle))] = Some(&ALL[next]);
        }
        table
    };
    BY_PLACE[place(handle)].filter(|predefined| predefined.handle == handle.0)
}

pub(super) fn find_named(name: &str) -> Option<&'static Predefined> {
    ALL.iter().find(|predefined| predefined.name == name)
}

pub(super) fn named(name: &str) -> &'static Predefined {
    find_named(name).expect("the table has it")
}

/// The size of any predefined datatype but a mixed pair, for one load and one comparison. The ABI puts the size
/// in the handle's second byte.
#[inline(always)]
pub fn plain_size(handle: DatatypeHandle) -> Option<usize> {
    static BY_LOW_BYTE: [u32; 256] = {
        // An unused entry must equal no handle with that low byte, and zero would for the first.
        let (mut table, mut next) = ([0; _], 0);
        table[0] = 1;
        while next < ALL.len() {
            if ALL[next].handle >> 24 == 0x4c {
                table[ALL[next].handle as u8 as usize] = ALL[next].handle;
            }
            next += 1;
        }
        table
    };
    (BY_LOW_BYTE[handle.0 as u8 as usize] == handle.0).then_some((handle.0 >> 8) as u8 as usize)
}

#[cfg(test)]
pub fn definitions() -> Vec<crate::c::header::Constant> {
    use crate::c::header::{Constant, define};
    ALL.iter().map(|each| Constant { name: each.full_name(), ..define(each.name, each.handle()) }).collect()
}
