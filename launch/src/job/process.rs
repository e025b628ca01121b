//! One rank's process.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::{fs, io};

use nix::sys::signal::{SigSet, Signal, kill};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, PidfdFlags, WaitId, WaitIdOptions, getpid, pidfd_open, setpgid, waitid};
use rustix::thread::{CpuSet, sched_setaffinity};

use super::outcome::Failure;
use super::tether::Tether;
use crate::Error;

/// The process group that a rank runs in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Group {
    /// A new one, so that signals also reach whatever a wrapper script starts.
    Own,
    /// The launcher's, because only the foreground group may read a terminal.
    Launchers,
}

impl Group {
    /// What to pass to `kill` to reach the rank whose process is `pid`.
    fn target(self, pid: Pid) -> libc::pid_t {
        if self == Self::Own { -pid.as_raw_pid() } else { pid.as_raw_pid() }
    }
}

/// Dropping it kills and reaps the rank. It is reaped no earlier, so its pid is never another's.
pub(super) struct Process {
    child: Child,
    pidfd: OwnedFd,
    tether: Tether,
    pub(super) group: Group,
}

impl Process {
    /// Starts `command` with `pmi` left open across `exec`.
    pub(super) fn start(
        mut command: Command,
        pmi: OwnedFd,
        group: Group,
        cpus: Option<CpuSet>,
    ) -> Result<Self, Error> {
        let tether = Tether::new().map_err(Error::during("tie a rank to the launcher"))?;
        let clasp = tether.clasp();
        let prepare = move || {
            if group == Group::Own {
                setpgid(None, None)?;
            }
            clasp.fasten(group.target(getpid()))?;
            if let Some(cpus) = &cpus {
                // Pinning only adds speed, so a sandbox that forbids it does not stop the job.
                let _ = sched_setaffinity(None, cpus);
            }
            fcntl_setfd(&pmi, FdFlags::empty())?;
            Ok(SigSet::empty().thread_set_mask()?)
        };
        // SAFETY: `prepare` makes only system calls; it neither allocates nor locks.
        let spawned = unsafe { command.pre_exec(prepare) }.spawn();
        let mut child =
            spawned.map_err(|source| Error::Start { program: command.get_program().into(), source })?;
        match pidfd_open(Pid::from_child(&child), PidfdFlags::empty()) {
            Ok(pidfd) => Ok(Self { child, pidfd, tether, group }),
            Err(error) => {
                end(&mut child);
                Err(Error::during("watch a rank with pidfd_open (Linux 5.3 or later)")(error))
            }
        }
    }

    pub(super) fn signal(&self, signal: Signal) {
        // It fails only if nothing is left that we may signal.
        let _ = kill(nix::unistd::Pid::from_raw(self.group.target(Pid::from_child(&self.child))), signal);
    }

    /// Whether the kernel has begun to take the process down, which its peers may notice before we are told.
    pub(super) fn is_exiting(&self) -> bool {
        const PF_EXITING: u32 = 4;
        let stat = fs::read(format!("/proc/{}/stat", self.child.id())).unwrap_or_default();
        // The flags are the seventh field after the name, which may itself hold spaces and brackets.
        let stat = String::from_utf8_lossy(&stat);
        let flags =
            stat.rsplit_once(')').and_then(|(_, fields)| fields.split_whitespace().nth(6)?.parse().ok());
        flags.is_some_and(|flags: u32| flags & PF_EXITING != 0)
    }

    /// What was wrong with the exit, if anything. Call it once the pidfd is readable.
    pub(super) fn exit_failure(&self) -> io::Result<Option<Failure>> {
        let id = WaitId::Pid(Pid::from_child(&self.child));
        let status = waitid(id, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
        Ok(status.and_then(|status| match status.terminating_signal() {
            Some(signal) => Some(Failure::Killed(signal)),
            None => status.exit_status().filter(|&code| code != 0).map(Failure::Exited),
        }))
    }

    /// Spares whatever the rank left running in the background.
    pub(super) fn release(&self) -> io::Result<()> {
        self.tether.release()
    }
}

/// Readable once the process has exited.
impl AsFd for Process {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The tether closes next, and takes the rest of the group.
        end(&mut self.child);
    }
}

fn end(child: &mut Child) {
    let _ = child.kill().and_then(|()| child.wait());
}
