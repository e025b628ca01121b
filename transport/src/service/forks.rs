//! Keeps control sockets and locked files out of forked children, whose copies would hide this process's death.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;
use std::{io, thread};

use socket2::Socket;

/// A bit for each descriptor up to the kernel's usual limit. Untouched pages take no memory.
static MARKED: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; 1 << 14];
static WORDS_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// How many threads are between opening or closing a descriptor and changing its mark, or else [`FORKING`].
static CHANGING: AtomicUsize = AtomicUsize::new(0);
const FORKING: usize = usize::MAX;

/// A lock would have to be released in the child, and a waiting fork would hold up every later change.
fn enter(next: impl Fn(usize) -> Option<usize>) {
    // Acquire: pairs with the end of a change or of a fork.
    while CHANGING.try_update(Acquire, Relaxed, &next).is_err() {
        thread::sleep(Duration::from_micros(50));
    }
}

extern "C" fn before_fork() {
    enter(|changing| (changing == 0).then_some(FORKING));
}

extern "C" fn after_fork() {
    CHANGING.store(0, Release);
}

/// Holds off forks until it is dropped.
struct Change;

impl Change {
    fn begin() -> Self {
        static REGISTER: Once = Once::new();
        // SAFETY: the child's handler only uses atomics and `close`, which are safe after a fork.
        REGISTER.call_once(|| unsafe {
            libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(close_marked));
        });
        enter(|changing| (changing != FORKING).then(|| changing + 1));
        Self
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        CHANGING.fetch_sub(1, Release);
    }
}

extern "C" fn close_marked() {
    for (index, word) in MARKED[..WORDS_IN_USE.load(Relaxed)].iter().enumerate() {
        let bits = word.swap(0, Relaxed);
        for bit in (0..64).filter(|bit| bits >> bit & 1 != 0) {
            // SAFETY: the descriptor's owner is the service thread, which the child does not have, or
            // knows not to use it in a child.
            unsafe { libc::close((index * 64 + bit) as i32) };
        }
    }
    after_fork();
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
pub struct NotInherited<T: AsRawFd = Socket>(ManuallyDrop<T>);

impl<T: AsRawFd> NotInherited<T> {
    /// Calls `open`, during which no thread forks.
    pub fn new(open: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        let _change = Change::begin();
        let file = open()?;
        mark(&file, true);
        Ok(Self(ManuallyDrop::new(file)))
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
        let _change = Change::begin();
        mark(&*self.0, false);
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::net::UnixStream;
    use std::sync::mpsc;

    use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

    use super::*;

    #[test]
    fn a_socket_that_is_opened_as_another_thread_forks_is_not_inherited() {
        let (opened, far_end) = mpsc::channel();
        let opener = thread::spawn(move || {
            NotInherited::new(|| {
                let (near, far) = UnixStream::pair()?;
                opened.send(far).unwrap();
                thread::sleep(Duration::from_millis(100));
                Ok(near)
            })
        });
        let mut far = far_end.recv().unwrap();
        // SAFETY: the child only sleeps, and then leaves without running any of our code.
        let child = unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::sleep(60);
                libc::_exit(0);
            }
            Pid::from_raw(child.max(0)).expect("cannot fork")
        };
        drop(opener.join());
        far.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let read = far.read(&mut [0]);
        kill_process(child, Signal::KILL).unwrap();
        waitpid(Some(child), WaitOptions::empty()).unwrap();
        assert_eq!(read.expect("the child keeps the socket open"), 0);
    }
}
