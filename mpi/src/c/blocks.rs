//! The arguments that give a collective a block for each rank.

use std::ffi::c_int;

use weft_transport::raw::Buffer;

use super::buffer::Address;
use super::numbers::Lengths;
use super::parameter::{Array, ArrayIn, C, Count, Fortran, LargeC, Parameter, parameters_in};
use crate::collective::Call;
use crate::datatype::Datatype;
use crate::error::{Result, error};
use crate::handle::DatatypeHandle;

/// An array of `int`, or of `MPI_Aint` in a `_c` function.
pub enum Offsets {
    Narrow(ArrayIn<c_int>),
    Wide(ArrayIn<isize>),
}

parameters_in! {
    [C Fortran] (raw: *const c_int, name) -> Offsets { Ok(Self::Narrow(ArrayIn(Array::new(raw.cast_mut(), name)))) }
    [LargeC] (raw: *const isize, name) -> Offsets { Ok(Self::Wide(ArrayIn(Array::new(raw.cast_mut(), name)))) }
}

impl Offsets {
    fn read(self, length: usize) -> Result<Vec<isize>> {
        match self {
            Self::Narrow(array) => {
                Ok(array.read(length)?.into_iter().map(|offset| offset as isize).collect())
            }
            Self::Wide(array) => array.read(length),
        }
    }
}

/// How a buffer is divided.
pub enum Division {
    Even(Count, DatatypeHandle),
    /// A `v` form's, whose offsets count extents.
    Varied(Lengths, Offsets, DatatypeHandle),
    /// A `w` form's, whose offsets count bytes.
    Typed(Lengths, Offsets, ArrayIn<DatatypeHandle>),
}

pub fn counts(counts: Lengths, length: usize) -> Result<Vec<usize>> {
    let check = |(index, count): (usize, isize)| {
        usize::try_from(count)
            .map_err(|_| error!(Count, "count number {index} is {count}, which is negative"))
    };
    counts.signed(length)?.into_iter().enumerate().map(check).collect()
}

impl Division {
    /// So many blocks of the buffer at `address`.
    #[inline(never)]
    pub fn list<const WRITABLE: bool>(
        self,
        call: &mut Call,
        address: Address<WRITABLE>,
        blocks: usize,
    ) -> Result<Vec<Buffer>> {
        let in_bytes = matches!(self, Self::Typed(..));
        let (counts, offsets, datatypes) = match self {
            Self::Even(count, datatype) => {
                let offsets = (0..blocks as isize).map(|block| block.wrapping_mul(count.signed())).collect();
                (vec![count.get()?; blocks], offsets, vec![datatype; blocks])
            }
            Self::Varied(lengths, offsets, datatype) => {
                (counts(lengths, blocks)?, offsets.read(blocks)?, vec![datatype; blocks])
            }
            Self::Typed(lengths, offsets, datatypes) => {
                (counts(lengths, blocks)?, offsets.read(blocks)?, datatypes.read(blocks)?)
            }
        };
        let block = |((count, offset), datatype): ((usize, isize), DatatypeHandle)| {
            let unit = if in_bytes || count == 0 { 1 } else { Datatype::resolve(datatype)?.extent() };
            Ok(call.borrow(address.holding_at(offset.wrapping_mul(unit), count, datatype)?))
        };
        counts.into_iter().zip(offsets).zip(datatypes).map(block).collect()
    }
}
