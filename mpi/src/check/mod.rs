//! `WEFT_CHECK=1`: finds misuse that would otherwise hang, corrupt data or pass unnoticed.
//!
//! Every function here does nothing unless it is on.

mod agreement;
mod buffers;
mod intervals;
mod leftovers;

use std::ffi::c_int;
use std::fmt::Arguments;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

pub use self::agreement::{Agreement, bare_collective, collective, reduction};
pub use self::buffers::{access, begun, forget, started, started_collective, transfer};
pub use self::leftovers::{at_finalize, created, freed};
use crate::communicator::Communicator;
use crate::error::Class;
use crate::{runtime, watch};

static LEVEL: AtomicU32 = AtomicU32::new(0);

pub fn set_level(level: u32) {
    LEVEL.store(level, Relaxed);
}

#[inline(always)]
pub fn is_on() -> bool {
    LEVEL.load(Relaxed) > 0
}

/// Whether what is untidy but allowed is reported too.
fn is_strict() -> bool {
    LEVEL.load(Relaxed) > 1
}

/// Ends the job whatever the error handler, since the other ranks cannot be told to turn back.
fn fail(class: Class, problem: Arguments) -> ! {
    runtime::abort(None, class as c_int, format_args!("WEFT_CHECK: {}: {problem}", watch::call()))
}

fn name_of(comm: Communicator) -> String {
    let name = comm.details().map(|details| details.name.get()).unwrap_or_default();
    if name.is_empty() {
        format!("communicator {}", comm.handle)
    } else {
        String::from_utf8_lossy(&name).into_owned()
    }
}
