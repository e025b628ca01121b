//! Handles: the 32-bit integers by which a program names MPI's objects.
//!
//! Bits 26 to 29 say what kind of object it is. The top two are 00 for a null handle, 01 for a
//! predefined one, and 1x for one that the library made, whose low 26 bits are an index.

use std::fmt;

use crate::abi;
use crate::error::{Class, Error};

/// How many objects of one kind can exist at once.
pub const INDEX_LIMIT: u32 = 1 << 26;
const KIND_BITS: u32 = 0xf << 26;

/// What the kinds of handle have in common.
pub trait Handle: Copy + Eq + fmt::Display + 'static {
    const NOUN: &str;
    const NULL: Self;
    /// The class of error that a bad handle of this kind gives.
    const CLASS: Class;
    /// The bits above the index, in a handle that the library made.
    const PREFIX: u32;

    fn from_bits(bits: u32) -> Self;
    fn bits(self) -> u32;

    #[inline(always)]
    fn from_index(index: u32) -> Self {
        Self::from_bits(Self::PREFIX | index)
    }

    /// The index, if this has the form of a handle that the library made.
    #[inline(always)]
    fn index(self) -> Option<u32> {
        Some(self.bits() ^ Self::PREFIX).filter(|&index| index < INDEX_LIMIT)
    }

    /// The error for a handle that names no object, saying why as far as its bits tell.
    #[cold]
    #[inline(never)]
    fn invalid(self) -> Error {
        let kind = self.bits() & KIND_BITS;
        let why = match KINDS.iter().find(|(bits, _)| *bits == kind) {
            _ if self == Self::NULL => "it is the null handle".to_owned(),
            _ if self.index().is_some() => "it has been freed, or was never created".to_owned(),
            Some((_, noun)) if kind != Self::PREFIX & KIND_BITS => format!("it is a handle of kind {noun}"),
            _ => "it is not a handle that this library knows".to_owned(),
        };
        Error::new(Self::CLASS, format!("{self} is not a valid {}: {why}", Self::NOUN))
    }
}

macro_rules! handles {
    ($($name:ident: $c_type:ident, $noun:literal, $null:ident, $class:ident, $prefix:literal;)*) => {
        $(
            #[doc = concat!("An `", stringify!($c_type), "`.")]
            #[derive(Clone, Copy, PartialEq, Eq, Debug)]
            #[repr(transparent)]
            pub struct $name(pub u32);

            impl Handle for $name {
                const NOUN: &str = $noun;
                const NULL: Self = abi::$null;
                const CLASS: Class = Class::$class;
                const PREFIX: u32 = $prefix;

                #[inline(always)]
                fn from_bits(bits: u32) -> Self {
                    Self(bits)
                }

                #[inline(always)]
                fn bits(self) -> u32 {
                    self.0
                }
            }

            impl fmt::Display for $name {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    write!(f, "{:#010x}", self.0)
                }
            }

            #[cfg(test)]
            impl crate::c::header::Spelled for $name {
                fn spelling() -> String {
                    stringify!($c_type).to_owned()
                }
            }
        )*

        const KINDS: &[(u32, &str)] = &[$(($prefix & KIND_BITS, $noun)),*];

        #[cfg(test)]
        pub const C_TYPES: &[&str] = &[$(stringify!($c_type)),*];
    };
}

handles! {
    CommHandle: MPI_Comm, "communicator", COMM_NULL, Comm, 0x8400_0000;
    GroupHandle: MPI_Group, "group", GROUP_NULL, Group, 0x8800_0000;
    // The ABI has taken 0x8c.. for the value-and-index pairs.
    DatatypeHandle: MPI_Datatype, "datatype", DATATYPE_NULL, Type, 0xcc00_0000;
    ErrhandlerHandle: MPI_Errhandler, "error handler", ERRHANDLER_NULL, Errhandler, 0x9400_0000;
    OpHandle: MPI_Op, "operation", OP_NULL, Op, 0x9800_0000;
    InfoHandle: MPI_Info, "info object", INFO_NULL, Info, 0x9c00_0000;
    RequestHandle: MPI_Request, "request", REQUEST_NULL, Request, 0xac00_0000;
    MessageHandle: MPI_Message, "message", MESSAGE_NULL, Request, 0xec00_0000;
    WinHandle: MPI_Win, "window", WIN_NULL, Win, 0xa000_0000;
}
