//! `MPI_Status`.

use std::cell::Cell;
use std::ffi::c_int;

use crate::abi;

/// A status in the program's memory, laid out as the ABI requires.
#[derive(Default)]
#[repr(C)]
pub struct Status {
    bytes_low: Cell<u32>,
    /// The upper bits of the length, then one bit that is set if the request was cancelled.
    bytes_high_and_cancelled: Cell<u32>,
    source: Cell<c_int>,
    tag: Cell<c_int>,
    error: Cell<c_int>,
}

impl Status {
    #[cfg(test)]
    pub const C_FIELDS: &[&str] =
        &["weft_bytes_low", "weft_bytes_high_and_cancelled", "MPI_SOURCE", "MPI_TAG", "MPI_ERROR"];

    /// Leaves the error field alone: only calls that complete several requests may write it.
    #[inline(always)]
    fn fill(&self, source: c_int, tag: c_int, bytes: u64, cancelled: bool) {
        self.bytes_low.set(bytes as u32);
        self.bytes_high_and_cancelled.set(((bytes >> 32) as u32) << 1 | u32::from(cancelled));
        self.source.set(source);
        self.tag.set(tag);
    }

    pub fn set_error(&self, code: c_int) {
        self.error.set(code);
    }

    pub fn set_bytes(&self, bytes: u64) {
        self.fill(self.source.get(), self.tag.get(), bytes, self.is_cancelled());
    }

    pub fn set_cancelled(&self, cancelled: bool) {
        self.bytes_high_and_cancelled.update(|word| word & !1 | u32::from(cancelled));
    }

    pub fn is_cancelled(&self) -> bool {
        self.bytes_high_and_cancelled.get() & 1 == 1
    }

    pub fn bytes(&self) -> usize {
        (self.bytes_high_and_cancelled.get() as usize >> 1) << 32 | self.bytes_low.get() as usize
    }

    /// Fortran's array of integers has the same layout.
    pub fn as_integers(&self) -> &[Cell<c_int>; abi::F_STATUS_SIZE as usize] {
        // SAFETY: it is that many cells of 32-bit integers.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// How many elements of this size arrived, if that is a whole number.
    pub fn count(&self, element_size: usize) -> Option<usize> {
        let bytes = self.bytes();
        bytes.is_multiple_of(element_size).then(|| bytes / element_size.max(1))
    }
}

/// Where an operation's status goes: `None` if the program ignores it.
#[derive(Clone, Copy)]
pub struct StatusOut<'a>(pub Option<&'a Status>);

impl StatusOut<'_> {
    pub const IGNORE: Self = Self(None);

    #[inline(always)]
    pub fn set(self, outcome: weft_transport::Status) {
        if let Some(status) = self.0 {
            let (source, tag) = (outcome.source.0 as c_int, outcome.tag.0 as c_int);
            status.fill(source, tag, outcome.bytes as u64, outcome.cancelled);
        }
    }

    /// For a send, of which the status says only that it was not cancelled.
    #[inline(always)]
    pub fn set_sent(self) {
        if let Some(status) = self.0 {
            status.fill(abi::ANY_SOURCE, abi::ANY_TAG, 0, false);
        }
    }

    /// For a receive from `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn set_from_nobody(self) {
        if let Some(status) = self.0 {
            status.fill(abi::PROC_NULL, abi::ANY_TAG, 0, false);
        }
    }

    /// For a null request.
    #[inline(always)]
    pub fn set_empty(self) {
        self.set_sent();
        if let Some(status) = self.0 {
            status.set_error(abi::SUCCESS);
        }
    }
}
