//! Owned handles on libfabric objects. Each keeps alive what it was made from.

/// Calls an operation from one of an object's tables, as the inline functions in libfabric's headers do.
macro_rules! call {
    ($object:expr, $table:ident.$operation:ident($($argument:expr),*)) => {{
        let object = $object;
        (*(*object).$table).$operation.expect("a provider fills its tables")(object.cast(), $($argument),*)
    }};
}

mod channel;
mod info;
mod library;
mod memory;
#[allow(
    warnings,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    reason = "written by ci/generate-ofi-bindings"
)]
pub(super) mod sys;
mod transfers;
mod waking;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;
use std::{io, ptr};

pub(super) use self::channel::{Address, Channel};
pub(super) use self::info::Info;
pub(super) use self::library::{load, providers, version};
pub(super) use self::memory::{Descriptor, Region};
pub(super) use self::transfers::{Local, Remote};

/// Any libfabric object. It is closed before those that it depends on.
struct Object {
    fid: *mut sys::fid,
    _parents: Vec<Arc<Object>>,
}

// SAFETY: one station has all the objects of a domain, and one thread at a time has the station.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    /// Takes the object that `open` makes. Every kind begins with a `fid`.
    fn open<T>(parents: &[&Arc<Self>], open: impl FnOnce(*mut *mut T) -> c_int) -> io::Result<Arc<Self>> {
        let mut made = ptr::null_mut();
        check(open(&raw mut made))?;
        Ok(Arc::new(Self { fid: made.cast(), _parents: parents.iter().copied().cloned().collect() }))
    }

    #[inline]
    fn raw<T>(&self) -> *mut T {
        self.fid.cast()
    }

    fn bind(&self, to: &Self, flags: u64) -> io::Result<()> {
        // SAFETY: both are open.
        check(unsafe { call!(self.fid, ops.bind(to.fid, flags)) })
    }

    fn enable(&self) -> io::Result<()> {
        // SAFETY: this command takes no argument.
        unsafe { self.control(sys::FI_ENABLE, ptr::null_mut()) }
    }

    /// # Safety
    /// `argument` is what `command` takes.
    unsafe fn control(&self, command: u32, argument: *mut c_void) -> io::Result<()> {
        // SAFETY: the caller's promise.
        check(unsafe { call!(self.fid, ops.control(command as c_int, argument)) })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: we own the object, and all that were made from it are closed.
        unsafe { call!(self.fid, ops.close()) };
    }
}

/// Calls return a negated error number, of which those from 256 on are libfabric's own.
#[inline]
fn check(code: c_int) -> io::Result<()> {
    if code >= 0 { Ok(()) } else { Err(error(code)) }
}

#[cold]
fn error(code: c_int) -> io::Error {
    match code.abs() {
        code if code < sys::FI_EOTHER as c_int => io::Error::from_raw_os_error(code),
        // SAFETY: any code gives a static string.
        code => io::Error::other(unsafe { text((library::loaded().fi_strerror)(code)) }),
    }
}

/// # Safety
/// `string` is null or a C string.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into() }
}
