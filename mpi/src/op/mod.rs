//! Reduction operations, and the families of datatypes that each predefined one is defined on.

pub mod half;
pub mod long_double;
mod user;

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Sub};
use std::sync::Arc;

use weft_transport::{Element, Number, Reduce, reduction};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use self::user::UserReduction;
pub use self::user::{UserFunction, UserOp};
use crate::abi;
use crate::datatype::{Datatype, predefined};
use crate::error::{Error, Result, error};
use crate::handle::{DatatypeHandle, Handle, OpHandle};

/// One operation on one datatype.
pub type Reduction = &'static dyn Reduce;
/// A datatype's reduction for each operation that is defined on it.
pub type Reductions = fn(Op) -> Option<Reduction>;

macro_rules! operations {
    ($($op:ident $name:ident $handle:literal,)*) => {
        /// A predefined operation.
        #[derive(Clone, Copy)]
        pub enum Op {
            $($op,)*
        }

        impl Op {
            #[inline(always)]
            pub fn resolve(handle: OpHandle) -> Result<Self> {
                match handle.0 {
                    $($handle => Ok(Self::$op),)*
                    _ => Err(handle.invalid()),
                }
            }

            pub fn name(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }
        }

        #[cfg(test)]
        pub fn definitions() -> Vec<crate::c::header::Constant> {
            vec![$(crate::c::header::define(stringify!($name), OpHandle($handle))),*]
        }
    };
}

operations! {
    Max MAX 0x5800_0001,
    Min MIN 0x5800_0002,
    Sum SUM 0x5800_0003,
    Product PROD 0x5800_0004,
    LogicalAnd LAND 0x5800_0005,
    BitAnd BAND 0x5800_0006,
    LogicalOr LOR 0x5800_0007,
    BitOr BOR 0x5800_0008,
    LogicalXor LXOR 0x5800_0009,
    BitXor BXOR 0x5800_000a,
    MinLocated MINLOC 0x5800_000b,
    MaxLocated MAXLOC 0x5800_000c,
}

/// Any operation that a collective can be given.
#[derive(Clone, Copy)]
pub enum Operation {
    Predefined(Op),
    User(UserOp),
    /// `MPI_REPLACE` or `MPI_NO_OP`, by name. They combine nothing, and are only for accumulates.
    OneSided(&'static str),
}

/// An [`Operation`] on one datatype.
pub enum Bound {
    Predefined(Reduction),
    User(Arc<UserReduction>),
}

impl Operation {
    #[inline(always)]
    pub fn resolve(handle: OpHandle) -> Result<Self> {
        match handle.index() {
            Some(_) => UserOp::resolve(handle).map(Self::User),
            None if handle == abi::REPLACE => Ok(Self::OneSided("REPLACE")),
            None if handle == abi::NO_OP => Ok(Self::OneSided("NO_OP")),
            None => Op::resolve(handle).map(Self::Predefined),
        }
    }

    #[inline(always)]
    pub fn bind(self, datatype: DatatypeHandle) -> Result<Bound> {
        match self {
            Self::Predefined(op) => op.on(datatype).map(Bound::Predefined),
            Self::User(op) => op.on(datatype).map(Bound::User),
            Self::OneSided(name) => Err(error!(Op, "MPI_{name} is only for one-sided accumulates")),
        }
    }
}

impl Bound {
    #[inline(always)]
    pub fn get(&self) -> &dyn Reduce {
        match self {
            Self::Predefined(reduction) => *reduction,
            Self::User(reduction) => &**reduction,
        }
    }
}

impl Op {
    /// On packed elements of a predefined datatype, or of one that is made of a single predefined one.
    #[inline(always)]
    pub fn on(self, datatype: DatatypeHandle) -> Result<Reduction> {
        let reduction = predefined::find(datatype).and_then(|predefined| (predefined.reductions)(self));
        reduction.map_or_else(move || self.on_derived(datatype), Ok)
    }

    #[inline(never)]
    fn on_derived(self, datatype: DatatypeHandle) -> Result<Reduction> {
        let element = Datatype::resolve(datatype)?.element().and_then(predefined::find);
        element.and_then(|element| (element.reductions)(self)).ok_or_else(|| self.undefined_for(datatype))
    }

    #[cold]
    fn undefined_for(self, datatype: DatatypeHandle) -> Error {
        let what = match (predefined::find(datatype), Datatype::resolve(datatype)) {
            (Some(predefined), _) => predefined.full_name(),
            (None, Ok(_)) => format!("derived datatype {datatype}"),
            (None, Err(invalid)) => return invalid,
        };
        error!(Op, "MPI_{} is not defined for {what}", self.name())
    }
}

/// A reduction that folds each pair of elements with the closure.
macro_rules! folding {
    ($fold:expr) => {
        Some(const { &reduction($fold) })
    };
}
use folding;

pub fn integer<T>(op: Op) -> Option<Reduction>
where
    T: Number + PartialEq + From<bool> + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>,
{
    real::<T>(op).or_else(|| logical::<T>(op)).or_else(|| bitwise::<T>(op))
}

pub fn real<T: Number>(op: Op) -> Option<Reduction> {
    let arithmetic = match op {
        Op::Sum => weft_transport::Op::Sum,
        Op::Product => weft_transport::Op::Product,
        Op::Min => weft_transport::Op::Min,
        Op::Max => weft_transport::Op::Max,
        _ => return None,
    };
    Some(arithmetic.on::<T>())
}

pub fn logical<T: Element + PartialEq + From<bool>>(op: Op) -> Option<Reduction> {
    fn holds<T: PartialEq + From<bool>>(value: T) -> bool {
        value != false.into()
    }
    match op {
        Op::LogicalAnd => folding!(|a: T, b: T| (holds(a) & holds(b)).into()),
        Op::LogicalOr => folding!(|a: T, b: T| (holds(a) | holds(b)).into()),
        Op::LogicalXor => folding!(|a: T, b: T| (holds(a) ^ holds(b)).into()),
        _ => None,
    }
}

pub fn bitwise<T>(op: Op) -> Option<Reduction>
where
    T: Element + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>,
{
    match op {
        Op::BitAnd => folding!(|a: T, b: T| a & b),
        Op::BitOr => folding!(|a: T, b: T| a | b),
        Op::BitXor => folding!(|a: T, b: T| a ^ b),
        _ => None,
    }
}

/// For complex numbers whose parts are of type `T`.
pub fn complex<T>(op: Op) -> Option<Reduction>
where
    T: Element + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
{
    match op {
        Op::Sum => folding!(|[a, b]: [T; 2], [c, d]: [T; 2]| [a + c, b + d]),
        Op::Product => folding!(complex_product::<T>),
        _ => None,
    }
}

fn complex_product<T>([a, b]: [T; 2], [c, d]: [T; 2]) -> [T; 2]
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
{
    [a * c - b * d, a * d + b * c]
}

/// A value and an index, once packed.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
struct Located<T, I> {
    value: T,
    index: I,
}

impl<T: Copy + PartialEq, I: Copy + PartialOrd> Located<T, I> {
    /// The one whose value `beats` the other's, or in a tie has the lower index.
    fn best(self, other: Self, beats: impl Fn(&T, &T) -> bool) -> Self {
        let (mine, theirs) = (self.value, other.value);
        if beats(&mine, &theirs) || mine == theirs && { self.index } < { other.index } { self } else { other }
    }
}

/// For pairs of a value of type `T` and an `int`.
pub fn located<T: Element + PartialOrd>(op: Op) -> Option<Reduction> {
    located_by::<T, i32>(op)
}

/// For pairs of a value of type `T` and an index of type `I`.
pub fn located_by<T: Element + PartialOrd, I: Element + PartialOrd>(op: Op) -> Option<Reduction> {
    match op {
        Op::MinLocated => folding!(|a: Located<T, I>, b| a.best(b, T::lt)),
        Op::MaxLocated => folding!(|a: Located<T, I>, b| a.best(b, T::gt)),
        _ => None,
    }
}
