//! Signals sent to the launcher, read from a descriptor so that no handler is installed.

use std::os::fd::{AsFd, BorrowedFd};
use std::{io, mem, ptr};

use nix::sys::signal::Signal::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

/// Keeps the signals blocked in this thread until it is dropped.
pub(super) struct Signals {
    queue: SignalFd,
    previous_mask: SigSet,
}

pub(super) struct Received {
    pub(super) signal: Signal,
    /// If so, everything in the launcher's process group has had it too.
    pub(super) from_terminal: bool,
}

impl Signals {
    pub(super) fn intercept() -> io::Result<Self> {
        if is_ignored(SIGCHLD) {
            // Left ignored by our parent, it would make the kernel discard the ranks' exit codes.
            // SAFETY: the default action runs no code of ours.
            unsafe { signal(SIGCHLD, SigHandler::SigDfl) }?;
        }
        let mut set = SigSet::from_iter([SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP]);
        // A blocked signal is queued even if ignored, which would defeat nohup.
        if !is_ignored(SIGHUP) {
            set.add(SIGHUP);
        }
        let queue = SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
        Ok(Self { queue, previous_mask: set.thread_swap_mask(SigmaskHow::SIG_BLOCK)? })
    }

    pub(super) fn next(&self) -> Option<Received> {
        let info = self.queue.read_signal().ok()??;
        let signal = Signal::try_from(info.ssi_signo as i32).ok()?;
        Some(Received { signal, from_terminal: info.ssi_code == libc::SI_KERNEL })
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        let _ = self.previous_mask.thread_set_mask();
    }
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    // SAFETY: with no new action, the call only writes the current one to `action`.
    unsafe { libc::sigaction(signal as i32, ptr::null(), &mut action) };
    action.sa_sigaction == libc::SIG_IGN
}
