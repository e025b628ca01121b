//! Which handler each communicator has, and what handling an error does.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::error::{Error, Result};
use crate::handle::{CommHandle, ErrhandlerHandle, Handle};
use crate::table::{Pages, Table};
use crate::{abi, error_code, lock, runtime};

static WORLD: AtomicU32 = AtomicU32::new(abi::ERRORS_ARE_FATAL.0);
static SELF: AtomicU32 = AtomicU32::new(abi::ERRORS_ARE_FATAL.0);
/// Kept apart from the communicators, because a request can fail after its communicator was freed.
static CREATED: Pages<AtomicU32> = Pages::new();
/// For the same reason a program's handlers are never freed. Each function gets one handle, so they are few.
static FUNCTIONS: Table<ErrhandlerHandle, HandlerFunction> = Table::new();

pub type HandlerFunction = unsafe extern "C" fn(*mut CommHandle, *mut c_int, ...);

/// A predefined error handler, or one of the program's.
#[derive(Clone, Copy)]
pub struct Errhandler(ErrhandlerHandle);

impl Errhandler {
    pub fn create(function: HandlerFunction) -> Result<ErrhandlerHandle> {
        static HANDLES: Mutex<BTreeMap<usize, ErrhandlerHandle>> = Mutex::new(BTreeMap::new());
        let mut handles = lock(&HANDLES);
        let handle = handles
            .get(&(function as usize))
            .map_or_else(|| FUNCTIONS.insert(function), |&known| Ok(known))?;
        handles.insert(function as usize, handle);
        Ok(handle)
    }

    pub fn resolve(handle: ErrhandlerHandle) -> Result<Self> {
        match handle {
            abi::ERRORS_ARE_FATAL | abi::ERRORS_ABORT | abi::ERRORS_RETURN => Ok(Self(handle)),
            _ => FUNCTIONS.get(handle).map(|_| Self(handle)),
        }
    }

    /// The handler of a communicator that exists, or did lately.
    pub fn of(communicator: CommHandle) -> Self {
        // Acquire: pairs with `attach`, so that the handler's function is in its table.
        Self(ErrhandlerHandle(place(communicator).load(Acquire)))
    }

    pub fn attach(self, communicator: CommHandle) {
        place(communicator).store(self.0.0, Release);
    }

    pub fn handle(self) -> ErrhandlerHandle {
        self.0
    }

    fn is_fatal(self) -> bool {
        matches!(self.0, abi::ERRORS_ARE_FATAL | abi::ERRORS_ABORT)
    }
}

fn place(communicator: CommHandle) -> &'static AtomicU32 {
    match communicator.index() {
        Some(index) => CREATED.get_or_allocate(index),
        None if communicator == abi::COMM_SELF => &SELF,
        None => &WORLD,
    }
}

/// The communicator whose handler takes this error.
pub fn recipient(error: &Error) -> CommHandle {
    // With no communicator, MPI 3 says the world and MPI 4 says self, and programs are written for either.
    let fallback =
        || if Errhandler::of(abi::COMM_SELF).is_fatal() { abi::COMM_WORLD } else { abi::COMM_SELF };
    error.communicator().unwrap_or_else(fallback)
}

/// Whether handling this error ends the job.
pub fn is_fatal(error: &Error) -> bool {
    Errhandler::of(recipient(error)).is_fatal()
}

/// Ends the job, or gives the code that `function` is to return.
pub fn handle(function: &str, error: &Error) -> c_int {
    let (class, mut communicator) = (error.class(), recipient(error));
    let handler = Errhandler::of(communicator);
    if handler.is_fatal() {
        runtime::abort(class as c_int, format_args!("{function}: {} ({})", error.cause(), class.name()));
    }
    let code =
        error.code().unwrap_or_else(|| error_code::issue(class, format!("{function}: {}", error.cause())));
    if let Some(function) = handler.0.index().and_then(|_| FUNCTIONS.get(handler.0).ok()) {
        let mut copy = code;
        // SAFETY: the program gave this as an error handler, and such a function takes these two pointers.
        unsafe { function(&mut communicator, &mut copy) };
    }
    code
}
