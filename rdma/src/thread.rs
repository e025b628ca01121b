//! Where the calling thread is, and what its children inherit.

use std::mem::{MaybeUninit, zeroed};
use std::ptr;

/// The NUMA node that this thread is on.
pub(crate) fn current_node() -> usize {
    let mut node: libc::c_uint = 0;
    // SAFETY: the kernel writes one integer, and ignores the null pointers.
    unsafe { libc::syscall(libc::SYS_getcpu, ptr::null_mut::<u32>(), &raw mut node, ptr::null_mut::<u8>()) };
    node as usize
}

/// Runs `spawn` with every signal blocked, which a new thread inherits.
pub(crate) fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    let mut before = MaybeUninit::uninit();
    // SAFETY: a zeroed set is valid, and `before` has room for one.
    unsafe {
        let mut all = zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, before.as_mut_ptr());
    }
    let spawned = spawn();
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    spawned
}
