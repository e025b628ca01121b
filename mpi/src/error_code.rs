//! Error codes: a class in the low bits, and above it a serial number that finds the specific cause.
//! The classes and codes that a program adds are numbered on from `MPI_ERR_LASTCODE`.

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Class, Error, Result, bail, error};
use crate::{abi, lock};

const CLASS_BITS: u32 = 7;
const SERIALS: u32 = abi::ERR_LASTCODE as u32 >> CLASS_BITS;

/// The latest codes and their causes. An older code keeps its class, and gets the class's meaning.
static CAUSES: [Mutex<(c_int, String)>; 256] = [const { Mutex::new((0, String::new())) }; _];

static ADDED: Mutex<Vec<Added>> = Mutex::new(Vec::new());

struct Added {
    class: c_int,
    text: Vec<u8>,
}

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

/// The number of the code's class.
pub fn class(code: c_int) -> Result<c_int> {
    match code {
        abi::SUCCESS => Ok(code),
        ..=abi::ERR_LASTCODE => Ok(predefined_class(code)? as c_int),
        _ => with_added(code, |added| added.class),
    }
}

/// The class's name, then the most specific cause that is still known. Or the program's own string.
pub fn describe(code: c_int) -> Result<Vec<u8>> {
    match code {
        abi::SUCCESS => Ok("MPI_SUCCESS: no error".into()),
        ..=abi::ERR_LASTCODE => {
            let (class, entry) = (predefined_class(code)?, lock(entry(code)));
            Ok(format!("{}: {}", class.name(), if entry.0 == code { &entry.1 } else { class.meaning() })
                .into())
        }
        _ => with_added(code, |added| added.text.clone()),
    }
}

/// Makes a code of the given class, or a new class.
pub fn add(class: Option<c_int>) -> Result<c_int> {
    if let Some(number) = class.filter(|&number| self::class(number).ok() != Some(number)) {
        bail!(Arg, "{number} is not an error class");
    }
    let mut added = lock(&ADDED);
    let code = abi::ERR_LASTCODE + 1 + added.len() as c_int;
    added.push(Added { class: class.unwrap_or(code), text: Vec::new() });
    Ok(code)
}

pub fn add_string(code: c_int, text: &[u8]) -> Result<()> {
    if code <= abi::ERR_LASTCODE {
        bail!(Arg, "{code} is not a class or code that the program added");
    }
    with_added(code, |added| added.text = text.to_vec())
}

pub fn last_used() -> c_int {
    abi::ERR_LASTCODE + lock(&ADDED).len() as c_int
}

fn predefined_class(code: c_int) -> Result<Class> {
    Class::from_number(code % (1 << CLASS_BITS)).ok_or_else(|| unknown(code))
}

fn with_added<T>(code: c_int, work: impl FnOnce(&mut Added) -> T) -> Result<T> {
    lock(&ADDED).get_mut((code - abi::ERR_LASTCODE - 1) as usize).map(work).ok_or_else(|| unknown(code))
}

fn unknown(code: c_int) -> Error {
    error!(Arg, "{code} is not an error code")
}

fn entry(code: c_int) -> &'static Mutex<(c_int, String)> {
    &CAUSES[(code >> CLASS_BITS) as usize % CAUSES.len()]
}
