//! The attributes that a program can only read.

use std::ffi::c_int;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use weft_transport::Tag;

use super::Value;
use crate::error::Result;
use crate::{abi, error_code, runtime};

/// C's number for a predefined key of either language. Fortran's is one more.
pub fn key(number: c_int) -> Option<c_int> {
    let of_c = number.wrapping_sub(1) | 1;
    matches!(of_c, abi::TAG_UB..=abi::APPNUM | abi::WIN_BASE..=abi::WIN_MODEL).then_some(of_c)
}

/// The value, if it is set, of a key that every communicator has. `None` for any other key.
pub fn of_communicators(number: c_int) -> Result<Option<Option<Value>>> {
    /// C gets an address, so each value needs a place that lasts.
    static PLACES: LazyLock<[Arc<AtomicIsize>; 7]> = LazyLock::new(Default::default);
    let Some(key) = key(number) else { return Ok(None) };
    let value = match key {
        abi::TAG_UB => Some(Tag::MAX.0 as c_int),
        abi::HOST => Some(abi::PROC_NULL),
        abi::IO => Some(abi::ANY_SOURCE),
        abi::WTIME_IS_GLOBAL => Some(0),
        // Nothing limits how many processes can be spawned.
        abi::UNIVERSE_SIZE => None,
        abi::LASTUSEDCODE => Some(error_code::last_used()),
        abi::APPNUM => runtime::get()?.job.program_number()?.map(|number| number as c_int),
        _ => return Ok(None),
    };
    let place = &PLACES[(key - abi::TAG_UB) as usize / 2];
    Ok(Some(value.map(|value| {
        place.store(value as isize, Relaxed);
        Value::Integer(place.clone())
    })))
}
