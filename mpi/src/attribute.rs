//! The attributes that every communicator has.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use weft_transport::Tag;

use crate::error::{Result, bail};
use crate::{abi, error_code, runtime};

/// The program gets an address, so each value needs a place that lasts.
static VALUES: [AtomicI32; (abi::APPNUM - abi::TAG_UB + 1) as usize] = [const { AtomicI32::new(0) }; _];

/// Where the value is, if the attribute is set.
pub fn get(key: c_int) -> Result<Option<*mut c_int>> {
    let value = match key {
        abi::TAG_UB => Some(Tag::MAX.0 as c_int),
        abi::HOST => Some(abi::PROC_NULL),
        abi::IO => Some(abi::ANY_SOURCE),
        abi::WTIME_IS_GLOBAL => Some(0),
        // Nothing limits how many processes can be spawned.
        abi::UNIVERSE_SIZE => None,
        abi::LASTUSEDCODE => Some(error_code::last_used()),
        abi::APPNUM => runtime::get()?.job.program_number()?.map(|number| number as c_int),
        _ => bail!(Keyval, "{key:#x} is not an attribute key"),
    };
    let place = &VALUES[(key - abi::TAG_UB) as usize];
    Ok(value.map(|value| {
        place.store(value, Relaxed);
        place.as_ptr()
    }))
}
