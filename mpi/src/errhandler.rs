//! Which handler each communicator has, and what handling an error does.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Result};
use crate::handle::{CommHandle, ErrhandlerHandle, Handle};
use crate::table::Pages;
use crate::{abi, error_code, runtime};

static WORLD: AtomicU32 = AtomicU32::new(abi::ERRORS_ARE_FATAL.0);
static SELF: AtomicU32 = AtomicU32::new(abi::ERRORS_ARE_FATAL.0);
/// Kept apart from the communicators, because a request can fail after its communicator was freed.
static CREATED: Pages<AtomicU32> = Pages::new();

/// One of the predefined error handlers.
#[derive(Clone, Copy)]
pub struct Errhandler(ErrhandlerHandle);

impl Errhandler {
    pub fn resolve(handle: ErrhandlerHandle) -> Result<Self> {
        match handle {
            abi::ERRORS_ARE_FATAL | abi::ERRORS_ABORT | abi::ERRORS_RETURN => Ok(Self(handle)),
            _ => Err(handle.invalid()),
        }
    }

    /// The handler of a communicator that exists, or did lately.
    pub fn of(communicator: CommHandle) -> Self {
        Self(ErrhandlerHandle(place(communicator).load(Relaxed)))
    }

    pub fn attach(self, communicator: CommHandle) {
        place(communicator).store(self.0.0, Relaxed);
    }

    pub fn handle(self) -> ErrhandlerHandle {
        self.0
    }
}

fn place(communicator: CommHandle) -> &'static AtomicU32 {
    match communicator.index() {
        Some(index) => CREATED.get_or_allocate(index),
        None if communicator == abi::COMM_SELF => &SELF,
        None => &WORLD,
    }
}

/// Whether handling this error ends the job.
pub fn is_fatal(error: &Error) -> bool {
    let returns = |communicator| Errhandler::of(communicator).0 == abi::ERRORS_RETURN;
    match error.communicator() {
        Some(communicator) => !returns(communicator),
        // MPI 3 gives these errors to the world and MPI 4 to self, and programs are written for either.
        None => !returns(abi::COMM_WORLD) && !returns(abi::COMM_SELF),
    }
}

/// Ends the job, or gives the code that `function` is to return.
pub fn handle(function: &str, error: &Error) -> c_int {
    let class = error.class();
    if is_fatal(error) {
        runtime::abort(class as c_int, format_args!("{function}: {} ({})", error.cause(), class.name()));
    }
    error_code::issue(class, format!("{function}: {}", error.cause()))
}
