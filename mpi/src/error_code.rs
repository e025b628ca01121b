//! Error codes: a class in the low bits, and above it a serial number that finds the specific cause.

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi;
use crate::error::{Class, Result, error};

const CLASS_BITS: u32 = 7;
const SERIALS: u32 = abi::ERR_LASTCODE as u32 >> CLASS_BITS;

/// The latest codes and their causes. An older code keeps its class, and gets the class's meaning.
static CAUSES: [Mutex<(c_int, String)>; 256] = [const { Mutex::new((0, String::new())) }; _];

/// Makes a code that remembers `cause`.
pub fn issue(class: Class, cause: String) -> c_int {
    static ISSUED: AtomicU32 = AtomicU32::new(0);
    let serial = ISSUED.fetch_add(1, Relaxed) % SERIALS + 1;
    let code = (serial << CLASS_BITS) as c_int | class as c_int;
    // Only a try: even a failing `MPI_Test` must not wait for another thread.
    if let Ok(mut entry) = entry(code).try_lock() {
        *entry = (code, cause);
    }
    code
}

/// The code's class, or `None` for success.
pub fn class(code: c_int) -> Result<Option<Class>> {
    if code == abi::SUCCESS {
        return Ok(None);
    }
    let class = Class::from_number(code % (1 << CLASS_BITS)).filter(|_| code <= abi::ERR_LASTCODE);
    class.map(Some).ok_or_else(|| error!(Arg, "{code} is not an error code"))
}

/// The class's name, then the most specific cause that is still known.
pub fn describe(code: c_int) -> Result<String> {
    let Some(class) = class(code)? else { return Ok("MPI_SUCCESS: no error".to_owned()) };
    let entry = entry(code).lock().ok().filter(|entry| entry.0 == code);
    Ok(format!("{}: {}", class.name(), entry.as_ref().map_or(class.meaning(), |entry| &entry.1)))
}

fn entry(code: c_int) -> &'static Mutex<(c_int, String)> {
    &CAUSES[(code >> CLASS_BITS) as usize % CAUSES.len()]
}
