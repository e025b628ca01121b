//! Buffer arguments, which mean nothing until they are put together with a count and a datatype.

use std::ffi::c_void;

use super::parameter::{Count, Parameter, parameters};
use crate::abi;
use crate::data::Data;
use crate::datatype::predefined;
use crate::error::{Result, error};
use crate::handle::DatatypeHandle;

/// The address of a buffer that the program has vouched for.
#[derive(Clone, Copy)]
pub struct Address<const WRITABLE: bool> {
    start: *const u8,
    name: &'static str,
}

/// A buffer that the call reads.
pub type Input = Address<false>;
/// A buffer that the call may write.
pub type Output = Address<true>;

parameters! {
    (raw: *const c_void, name) -> Input { Ok(Self { start: raw.cast(), name }) }
    (raw: *mut c_void, name) -> Output { Ok(Self { start: raw.cast(), name }) }
}

impl<const WRITABLE: bool> Address<WRITABLE> {
    /// The buffer, given the count and datatype that the program passed for it.
    #[inline(always)]
    pub fn holding(self, count: Count, datatype: DatatypeHandle) -> Result<Data<WRITABLE>> {
        self.holding_blocks(1, count, datatype)
    }

    /// A buffer of packed data, given its size.
    pub fn holding_bytes(self, size: isize) -> Result<Data<WRITABLE>> {
        let name = self.name;
        let size =
            size.try_into().map_err(|_| error!(Count, "the size of {name} is {size}, which is negative"))?;
        // SAFETY: `accept` was promised that many bytes.
        unsafe { Data::new(self.start, name, size, predefined::PACKED) }
    }

    /// The buffer of a collective that has a block of `count` elements for each of `blocks` ranks.
    #[inline(always)]
    pub fn holding_blocks(
        self,
        blocks: usize,
        count: Count,
        datatype: DatatypeHandle,
    ) -> Result<Data<WRITABLE>> {
        // SAFETY: `accept` was promised the memory that the call's other arguments describe.
        unsafe { Data::new(self.start, self.name, count.get()?.saturating_mul(blocks), datatype) }
    }

    /// A block of `count` elements, `offset` bytes into the buffer.
    pub fn holding_at(self, offset: isize, count: usize, datatype: DatatypeHandle) -> Result<Data<WRITABLE>> {
        // An offset from `MPI_BOTTOM` may be an address, but not one in the first page.
        let suspect = self.start.addr() == abi::IN_PLACE || self.start.is_null() && offset < 4096;
        // SAFETY: as for `holding_blocks`.
        let at = |start| unsafe { Data::new(start, self.name, count, datatype) };
        if suspect {
            at(self.start)?;
        }
        at(self.start.wrapping_offset(offset))
    }

    /// `None` for `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn unless_in_place(self) -> Option<Self> {
        (self.start.addr() != abi::IN_PLACE).then_some(self)
    }
}
