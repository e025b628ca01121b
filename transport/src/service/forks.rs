//! Keeps control sockets and locked files out of forked children, whose copies would hide this process's death.

use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use socket2::Socket;

/// A bit for each descriptor up to the kernel's usual limit. Untouched pages take no memory.
static MARKED: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; 1 << 14];
static WORDS_IN_USE: AtomicUsize = AtomicUsize::new(0);

extern "C" fn close_marked() {
    for (index, word) in MARKED[..WORDS_IN_USE.load(Relaxed)].iter().enumerate() {
        let bits = word.swap(0, Relaxed);
        for bit in (0..64).filter(|bit| bits >> bit & 1 != 0) {
            // SAFETY: the descriptor's owner is the service thread, which the child does not have, or
            // knows not to use it in a child.
            unsafe { libc::close((index * 64 + bit) as i32) };
        }
    }
}

fn mark(file: &impl AsRawFd, marked: bool) {
    let (index, bit) = (file.as_raw_fd() as usize / 64, 1 << (file.as_raw_fd() % 64));
    if let Some(word) = MARKED.get(index) {
        WORDS_IN_USE.fetch_max(index + 1, Relaxed);
        if marked {
            word.fetch_or(bit, Relaxed)
        } else {
            word.fetch_and(!bit, Relaxed)
        };
    }
}

/// A socket or file that is closed in the child of a `fork`.
pub struct NotInherited<T: AsRawFd = Socket>(T);

impl<T: AsRawFd> From<T> for NotInherited<T> {
    fn from(file: T) -> Self {
        static REGISTER: Once = Once::new();
        // SAFETY: the handler only uses atomics and `close`, which are safe after a fork.
        REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_marked)) });
        mark(&file, true);
        Self(file)
    }
}

impl<T: AsRawFd> Deref for NotInherited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: AsRawFd> Drop for NotInherited<T> {
    fn drop(&mut self) {
        mark(&self.0, false);
    }
}
