//! Which handler each communicator and window has, and what handling an error does.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::communicator::Communicator;
use crate::error::{Error, Owner, Result, bail};
use crate::handle::{CommHandle, ErrhandlerHandle, Handle, WinHandle};
use crate::table::{Pages, Table};
use crate::{abi, error_code, lock, runtime};

static WORLD: AtomicU32 = AtomicU32::new(abi::ERRORS_ARE_FATAL.0);
static SELF: AtomicU32 = AtomicU32::new(abi::ERRORS_ARE_FATAL.0);
static FILES: AtomicU32 = AtomicU32::new(abi::ERRORS_RETURN.0);
/// Kept apart from their owners, because a request can fail after its communicator was freed.
static COMMUNICATORS: Pages<AtomicU32> = Pages::new();
static WINDOWS: Pages<AtomicU32> = Pages::new();
/// For the same reason a program's handlers are never freed. Each function gets one handle, so they are few.
static FUNCTIONS: Table<ErrhandlerHandle, Function> = Table::new();

/// Fortran's take the same two references.
pub type HandlerFunction<H> = unsafe extern "C" fn(*mut H, *mut c_int, ...);

struct Function {
    call: HandlerFunction<u32>,
    /// The noun for the objects that it is for.
    kind: &'static str,
}

/// A predefined error handler, or one of the program's.
#[derive(Clone, Copy)]
pub struct Errhandler(ErrhandlerHandle);

impl Errhandler {
    pub fn create<H: Handle>(function: Option<HandlerFunction<H>>) -> Result<ErrhandlerHandle> {
        static HANDLES: Mutex<BTreeMap<(usize, &str), ErrhandlerHandle>> = Mutex::new(BTreeMap::new());
        let Some(function) = function else { bail!(Arg, "the error handler's function is a null pointer") };
        // SAFETY: every handle is a transparent `u32`.
        let call = unsafe { std::mem::transmute::<HandlerFunction<H>, HandlerFunction<u32>>(function) };
        let (mut handles, key) = (lock(&HANDLES), (call as usize, H::NOUN));
        if let Some(&known) = handles.get(&key) {
            return Ok(known);
        }
        Ok(*handles.entry(key).or_insert(FUNCTIONS.insert(Function { call, kind: H::NOUN })?))
    }

    pub fn resolve(handle: ErrhandlerHandle) -> Result<Self> {
        match handle {
            abi::ERRORS_ARE_FATAL | abi::ERRORS_ABORT | abi::ERRORS_RETURN => Ok(Self(handle)),
            _ => FUNCTIONS.get(handle).map(|_| Self(handle)),
        }
    }

    /// The handler of a communicator or window that exists, or did lately.
    pub fn of(owner: impl Into<Owner>) -> Self {
        // Acquire: pairs with `attach`, so that the handler's function is in its table.
        Self(ErrhandlerHandle(place(owner.into()).load(Acquire)))
    }

    /// Every new communicator or window must be given one.
    pub fn attach<H: Handle>(self, owner: H) -> Result<()> {
        if let Some(kind) = self.function().map(|function| function.kind).filter(|&kind| kind != H::NOUN) {
            bail!(Arg, "error handler {} was made for a {kind}, not a {}", self.0, H::NOUN);
        }
        place(owner.into()).store(self.0.0, Release);
        Ok(())
    }

    fn function(self) -> Option<&'static Function> {
        self.0.index().and_then(|_| FUNCTIONS.get(self.0).ok())
    }

    pub fn handle(self) -> ErrhandlerHandle {
        self.0
    }

    fn is_fatal(self) -> bool {
        matches!(self.0, abi::ERRORS_ARE_FATAL | abi::ERRORS_ABORT)
    }
}

fn place(owner: Owner) -> &'static AtomicU32 {
    match (CommHandle(owner.0).index(), WinHandle(owner.0).index()) {
        (Some(index), _) => COMMUNICATORS.get_or_allocate(index),
        (_, Some(index)) => WINDOWS.get_or_allocate(index),
        _ if owner == Owner::FILE => &FILES,
        _ if owner == abi::COMM_SELF.into() => &SELF,
        _ => &WORLD,
    }
}

/// Whose handler takes this error.
pub fn recipient(error: &Error) -> Owner {
    // With no communicator, MPI 3 says the world and MPI 4 says self, and programs are written for either.
    let fallback =
        || if Errhandler::of(abi::COMM_SELF).is_fatal() { abi::COMM_WORLD } else { abi::COMM_SELF };
    error.owner().unwrap_or_else(|| fallback().into())
}

/// Whether handling this error ends the job.
pub fn is_fatal(error: &Error) -> bool {
    Errhandler::of(recipient(error)).is_fatal()
}

/// Ends the job, or gives the code that `function` is to return.
pub fn handle(function: &str, error: &Error) -> c_int {
    let (class, mut owner) = (error.class(), recipient(error));
    let handler = Errhandler::of(owner);
    if handler.is_fatal() {
        let along =
            Communicator::resolve(CommHandle(owner.0)).ok().filter(|_| handler.0 == abi::ERRORS_ABORT);
        runtime::abort(
            along,
            class as c_int,
            format_args!("{function}: {} ({})", error.cause(), class.name()),
        );
    }
    let code =
        error.code().unwrap_or_else(|| error_code::issue(class, format!("{function}: {}", error.cause())));
    if let Some(function) = handler.function() {
        let mut copy = code;
        // SAFETY: the program gave this as an error handler, and such a function takes these two pointers.
        unsafe { (function.call)(&mut owner.0, &mut copy) };
    }
    code
}
