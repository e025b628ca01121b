//! One process of a job: a rank, or the shell that leads to another host.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Instant;

use nix::sys::signal::{SigSet, Signal, kill};
use rustix::event::{PollFd, PollFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, PidfdFlags, WaitId, WaitIdOptions, getpid, pidfd_open, setpgid, waitid};
use rustix::thread::{CpuSet, sched_setaffinity};

use super::kin::{Kin, stat_field};
use super::outcome::Failure;
use super::readable::sleep;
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

/// How to start a process.
pub(super) struct Setup {
    /// Left open across `exec`.
    pub(super) pmi: Option<OwnedFd>,
    pub(super) group: Group,
    pub(super) cpus: Option<CpuSet>,
    /// What it gets if the launcher dies.
    pub(super) last_signal: Signal,
}

/// Dropping it kills and reaps the process. It is reaped no earlier, so its pid is never another's.
pub(super) struct Process {
    child: Child,
    pidfd: OwnedFd,
    tether: Tether,
    pub(super) group: Group,
    /// What a process with no group of its own has started.
    pub(super) kin: Option<Kin>,
}

impl Process {
    pub(super) fn start(mut command: Command, setup: Setup) -> Result<Self, Error> {
        let Setup { pmi, group, cpus, last_signal } = setup;
        let tether = Tether::new().map_err(Error::during("tie a rank to the launcher"))?;
        let clasp = tether.clasp();
        let prepare = move || {
            if group == Group::Own {
                setpgid(None, None)?;
            }
            clasp.fasten(group.target(getpid()), last_signal)?;
            if let Some(cpus) = &cpus {
                // Pinning only adds speed, so a sandbox that forbids it does not stop the job.
                let _ = sched_setaffinity(None, cpus);
            }
            pmi.iter().try_for_each(|pmi| fcntl_setfd(pmi, FdFlags::empty()))?;
            Ok(SigSet::empty().thread_set_mask()?)
        };
        // SAFETY: `prepare` makes only system calls; it neither allocates nor locks.
        let spawned = unsafe { command.pre_exec(prepare) }.spawn();
        let mut child =
            spawned.map_err(|source| Error::Start { program: command.get_program().into(), source })?;
        match pidfd_open(Pid::from_child(&child), PidfdFlags::empty()) {
            Ok(pidfd) => Ok(Self { child, pidfd, tether, group, kin: None }),
            Err(error) => {
                end(&mut child);
                Err(Error::during("watch a rank with pidfd_open (Linux 5.3 or later)")(error))
            }
        }
    }

    pub(super) fn signal(&self, signal: Signal) {
        // It fails only if nothing is left that we may signal.
        let _ = kill(nix::unistd::Pid::from_raw(self.group.target(Pid::from_child(&self.child))), signal);
        self.kin.iter().for_each(|kin| kin.signal(signal, self.pid()));
    }

    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Whether it has exited by `deadline`.
    pub(super) fn exits_by(&self, deadline: Instant) -> bool {
        let mut exit = [PollFd::new(self, PollFlags::IN)];
        sleep(&mut exit, Some(deadline)).is_ok() && !exit[0].revents().is_empty()
    }

    /// Whether the kernel has begun to take the process down, which its peers may notice before we are told.
    pub(super) fn is_exiting(&self) -> bool {
        const PF_EXITING: u32 = 4;
        const FLAGS: usize = 6;
        stat_field(self.pid(), FLAGS).is_some_and(|flags| flags & PF_EXITING != 0)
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
    pub(super) fn release(&mut self) -> io::Result<()> {
        self.kin.iter_mut().for_each(Kin::release);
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
