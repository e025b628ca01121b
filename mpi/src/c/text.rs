//! String arguments. They are checked when used, because at all but a collective's root they may be rubbish.

use std::ffi::{CStr, c_char};

use super::parameter::{Parameter, parameters};
use crate::error::{Result, bail};

/// A string that the program has vouched for.
#[derive(Clone, Copy)]
pub struct Text {
    start: *const c_char,
    name: &'static str,
}

/// An array of strings.
#[derive(Clone, Copy)]
pub struct Texts {
    first: *const *mut c_char,
    name: &'static str,
}

/// An array of argument lists, or `MPI_ARGVS_NULL`.
#[derive(Clone, Copy)]
pub struct ArgumentLists {
    first: *const *mut *mut c_char,
    name: &'static str,
}

parameters! {
    (raw: *const c_char, name) -> Text { Ok(Self { start: raw, name }) }
    (raw: *mut *mut c_char, name) -> Texts { Ok(Self { first: raw, name }) }
    (raw: *mut *mut *mut c_char, name) -> ArgumentLists { Ok(Self { first: raw, name }) }
}

impl Text {
    pub fn get(self) -> Result<&'static [u8]> {
        let Self { start, name } = self;
        if start.is_null() {
            bail!(Arg, "{name} is a null pointer");
        }
        // SAFETY: `accept` was promised a terminated string.
        Ok(unsafe { CStr::from_ptr(start) }.to_bytes())
    }
}

impl Texts {
    /// `index` is below the length that the call's other arguments give.
    pub fn at(self, index: usize) -> Text {
        // SAFETY: `accept` was promised that many.
        let start = if self.first.is_null() { std::ptr::null() } else { unsafe { *self.first.add(index) } };
        Text { start, name: self.name }
    }

    /// As a list that a null pointer ends. `MPI_ARGV_NULL` is an empty one.
    pub fn arguments(self) -> Vec<&'static [u8]> {
        (0..).map_while(|index| self.at(index).get().ok()).collect()
    }
}

impl ArgumentLists {
    /// `index` is below the call's count.
    pub fn at(self, index: usize) -> Texts {
        // SAFETY: `accept` was promised that many.
        let first = if self.first.is_null() { std::ptr::null() } else { unsafe { *self.first.add(index) } };
        Texts { first, name: self.name }
    }
}
