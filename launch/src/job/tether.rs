//! Has the kernel kill a rank's whole process group when the launcher dies, even by SIGKILL.
//!
//! `PR_SET_PDEATHSIG` would reach a shell wrapper but not the program inside it. Instead the launcher
//! holds both ends of a socket pair, each set to signal the group on any event, with SIGKILL in place
//! of SIGIO. Nothing is ever sent; whichever end closes first is an event on the other.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::sys::signal::Signal;

/// From `asm-generic/fcntl.h`; the libc crate lacks it for glibc.
const F_SETSIG: libc::c_int = 10;

pub(super) struct Tether([UnixStream; 2]);

/// The child's handle on a tether, valid between `fork` and `exec`.
#[derive(Clone, Copy)]
pub(super) struct Clasp([RawFd; 2]);

impl Tether {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(UnixStream::pair()?.into()))
    }

    pub(super) fn clasp(&self) -> Clasp {
        Clasp(self.0.each_ref().map(AsRawFd::as_raw_fd))
    }

    /// Lets the group outlive the launcher.
    pub(super) fn release(&self) -> io::Result<()> {
        self.clasp().set(libc::F_SETFL, 0)
    }
}

impl Clasp {
    /// Ties `target`, which is a pid or a negated group id, as for `kill`, to get `signal`. Async-signal-safe.
    pub(super) fn fasten(self, target: libc::pid_t, signal: Signal) -> io::Result<()> {
        self.set(libc::F_SETOWN, target)?;
        self.set(F_SETSIG, signal as libc::c_int)?;
        self.set(libc::F_SETFL, libc::O_ASYNC)
    }

    fn set(self, command: libc::c_int, value: libc::c_int) -> io::Result<()> {
        for end in self.0 {
            // SAFETY: every command used here takes an integer and touches no memory.
            if unsafe { libc::fcntl(end, command, value) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}
