//! Keeps libfabric from changing the process that it is loaded into.
//!
//! Left alone, it and the libraries that it links replace signal handlers, patch the allocator, and start
//! threads that take the application's signals.

use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};
use std::{env, io, mem, panic, ptr, thread};

use crate::thread::without_signals;

/// Runs a call that sets libfabric up, on a thread that can neither take signals nor set their handlers.
/// Threads that the call starts inherit both, and if it pins the calling thread, that is not one of ours.
pub(super) fn sparing_signals<T: Send>(call: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    let shielded = || if forbid_handlers() { call() } else { removing_handlers(call) };
    thread::scope(|scope| {
        let spawn = || thread::Builder::new().name("weft-ofi".into()).spawn_scoped(scope, shielded);
        without_signals(spawn)?.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Has the kernel refuse this thread's attempts to set a standard signal's handler. Says whether it will.
///
/// Putting handlers back afterwards is second best, since a runtime's other threads may fault meanwhile.
fn forbid_handlers() -> bool {
    let step = |code: u32, k: u32, jt: u8, jf: u8| libc::sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
    let skip = |test: u32, value: u32, if_so, if_not| step(libc::BPF_JMP | test, value, if_so, if_not);
    let arguments = mem::offset_of!(libc::seccomp_data, args);
    let mut filter = [
        load(mem::offset_of!(libc::seccomp_data, nr)),
        skip(libc::BPF_JEQ, libc::SYS_rt_sigaction as u32, 0, 7),
        load(arguments),
        skip(libc::BPF_JGT, libc::SIGSYS as u32, 5, 0),
        // The two halves of the pointer to the new action, which is null in a query.
        load(arguments + 8),
        skip(libc::BPF_JEQ, 0, 0, 2),
        load(arguments + 12),
        skip(libc::BPF_JEQ, 0, 1, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // Without the flag, older kernels would slow the provider's threads down as if they were sandboxes.
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    rustix::thread::set_no_new_privs(true).is_ok()
        // SAFETY: the kernel copies the program, and applies it to this thread alone.
        && unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) } == 0
}

/// Runs `call`, and then removes the handlers that libfabric set.
fn removing_handlers<T>(call: impl FnOnce() -> T) -> T {
    // Or one call could take another's handlers for the application's.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let before: Vec<_> = (1..=libc::SIGSYS).map(|signal| (signal, disposition(signal))).collect();
    let result = call();
    for (signal, old) in before {
        let handler = disposition(signal).sa_sigaction;
        // Another thread may have set a handler of its own meanwhile, which must stay.
        if handler != old.sa_sigaction && is_libfabrics(handler) {
            // SAFETY: this is what the signal had a moment ago.
            unsafe { libc::sigaction(signal, &raw const old, ptr::null_mut()) };
        }
    }
    result
}

fn disposition(signal: libc::c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and with no new one this only reads.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action
    }
}

/// Whether the code at `address` is in libfabric, a provider or a provider's library.
fn is_libfabrics(address: usize) -> bool {
    // SAFETY: any address may be looked up, and a success gives a string that lasts as long as its library.
    let path = unsafe {
        let mut place: libc::Dl_info = mem::zeroed();
        if libc::dladdr(ptr::without_provenance(address), &raw mut place) == 0 || place.dli_fname.is_null() {
            return false;
        }
        CStr::from_ptr(place.dli_fname).to_string_lossy()
    };
    let file = path.rsplit('/').next().unwrap_or_default();
    ["libfabric", "libpsm", "libinfinipath"].iter().any(|name| file.starts_with(name))
        || file.contains("-fi.so")
}

unsafe extern "C" {
    static environ: AtomicPtr<*const c_char>;
}

/// Runs `call` with those of `defaults` added to the environment that the user has not set.
///
/// `setenv` frees the list that another thread's `getenv` may be reading. This swaps in a longer copy with one
/// store and frees nothing, so it is as safe beside other threads as `getenv` is.
pub(super) fn with_defaults<T>(defaults: &[(&str, &str)], call: impl FnOnce() -> T) -> T {
    // SAFETY: the C library's variable is one aligned pointer.
    let shared = unsafe { &environ };
    let original = shared.load(Acquire);
    // SAFETY: a list that exists ends with a null.
    let existing = (0..).map_while(|index| (!original.is_null()).then(|| unsafe { *original.add(index) }));
    let unset = defaults.iter().filter(|(name, _)| env::var_os(name).is_none());
    let added = unset.filter_map(|(name, value)| CString::new(format!("{name}={value}")).ok());
    let entries: Vec<*const c_char> = existing
        .take_while(|entry| !entry.is_null())
        .chain(added.map(|entry| entry.into_raw().cast_const()))
        .chain([ptr::null()])
        .collect();
    let longer = entries.clone().leak().as_mut_ptr();
    shared.store(longer, Release);
    let result = call();
    // If a variable was set meanwhile, as some providers do, going back would lose it. Ours then stay too.
    // SAFETY: the copy is never freed.
    if unsafe { std::slice::from_raw_parts(longer, entries.len()) } == entries {
        let _ = shared.compare_exchange(longer, original, Release, Relaxed);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_last_for_the_call_and_yield_to_the_user() {
        let read = || [env::var("WEFT_SHIELD_TEST").ok(), env::var("PATH").ok()];
        let [_, path] = read();
        let during = with_defaults(&[("WEFT_SHIELD_TEST", "1"), ("PATH", "other")], read);
        assert_eq!([during, read()], [[Some("1".into()), path.clone()], [None, path]]);
    }
}
