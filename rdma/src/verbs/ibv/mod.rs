//! Owned handles on libibverbs objects. Each keeps alive what it was made from.

mod device;
mod memory;
mod pair;
mod queues;
#[allow(
    warnings,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    reason = "written by ci/generate-verbs-bindings"
)]
pub(super) mod sys;

use std::error::Error as _;
use std::io;
use std::ptr::NonNull;
use std::sync::LazyLock;

pub(super) use self::device::{Device, copies_on_fork};
pub(super) use self::memory::{Buffers, Region, Window};
pub(super) use self::pair::{AddressHandle, Connection, QueuePair};
pub(super) use self::queues::{Channel, CompletionQueue, SharedReceiveQueue, check_completion};

static LIBRARY: LazyLock<Result<sys::Library, libloading::Error>> = LazyLock::new(|| {
    // SAFETY: this is the library that the bindings were made from, and it is never unloaded.
    let library = unsafe { sys::Library::new("libibverbs.so.1") }?;
    // SAFETY: neither takes arguments. Before Linux 5.12, a fork is safe only if pinned pages are left out.
    unsafe {
        if (library.ibv_is_fork_initialized)() == sys::IBV_FORK_DISABLED {
            (library.ibv_fork_init)();
        }
    }
    Ok(library)
});

fn load() -> io::Result<&'static sys::Library> {
    LIBRARY.as_ref().map_err(|error| {
        let cause = error.source().unwrap_or(error);
        io::Error::other(format!(
            "cannot load libibverbs: {cause}. Install rdma-core 35 or later (Debian: libibverbs1 and \
             ibverbs-providers; Red Hat: libibverbs)"
        ))
    })
}

/// The library, for whoever has a [`Device`].
fn library() -> &'static sys::Library {
    load().expect("a device was opened")
}

/// A C object, with the function that destroys it.
struct Handle<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T) -> libc::c_int,
}

// SAFETY: libibverbs locks its objects itself.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// Takes what a constructor has just returned, which is null if it set `errno`.
    fn new(made: *mut T, destroy: unsafe extern "C" fn(*mut T) -> libc::c_int) -> io::Result<Self> {
        Ok(Self { pointer: NonNull::new(made).ok_or_else(io::Error::last_os_error)?, destroy })
    }

    #[inline]
    fn raw(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: we own the object. If its device is gone this fails, and the kernel has cleaned up.
        unsafe { (self.destroy)(self.raw()) };
    }
}

/// Most calls return an error number. Some providers negate it, and some return -1 and set `errno`.
#[inline]
fn check(code: libc::c_int) -> io::Result<()> {
    match code {
        0 => Ok(()),
        -1 => Err(io::Error::last_os_error()),
        _ => Err(io::Error::from_raw_os_error(code.abs())),
    }
}
