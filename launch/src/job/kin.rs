//! The processes started by a rank that has no process group of its own, because it reads the terminal.
//!
//! They are those in the launcher's group that have inherited a mark. A keeper, which is told which those are
//! and then waits for its input to end, kills them even if the launcher gets SIGKILL.

use std::fs;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::Role;
use crate::wire;

const MARK: &str = "MPIEXEC_PID";

#[derive(Serialize, Deserialize)]
struct Likeness {
    launcher: u32,
    group: u32,
}

pub(super) struct Kin {
    likeness: Likeness,
    keeper: Child,
}

impl Kin {
    /// Marks `rank`, and starts the keeper.
    pub(super) fn of(rank: &mut Command, helper: &Path) -> io::Result<Self> {
        let likeness =
            Likeness { launcher: process::id(), group: rustix::process::getpgrp().as_raw_pid() as u32 };
        rank.env(MARK, likeness.launcher.to_string());
        let mut keeper = Command::new(helper);
        keeper.arg(Role::Keeper.name()).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null());
        let keeper = keeper.spawn()?;
        keeper.stdin.as_ref().expect("it was piped").write_all(wire::pack(&likeness, &[]).as_bytes())?;
        Ok(Self { likeness, keeper })
    }

    /// Signals all but the rank itself.
    pub(super) fn signal(&self, signal: Signal, rank: u32) {
        self.likeness.processes().filter(|&pid| pid != rank).for_each(|pid| send(pid, signal));
    }

    /// Lets them outlive the launcher.
    pub(super) fn release(&mut self) {
        let _ = self.keeper.kill();
    }
}

impl Drop for Kin {
    fn drop(&mut self) {
        // This ends the keeper's input first.
        let _ = self.keeper.wait();
    }
}

impl Likeness {
    fn processes(&self) -> impl Iterator<Item = u32> {
        const GROUP: usize = 2;
        let mark = format!("{MARK}={}", self.launcher);
        let is_marked = move |pid: &u32| {
            let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            variables.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
        };
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| stat_field(pid, GROUP) == Some(self.group)).filter(is_marked)
    }
}

fn send(pid: u32, signal: Signal) {
    // It fails only if the process has gone, or is not ours to signal.
    let _ = kill(Pid::from_raw(pid as i32), signal);
}

/// The keeper's whole life.
pub(super) fn keep() -> io::Result<()> {
    let word = io::read_to_string(io::stdin())?;
    if let Some((likeness, _)) = wire::unpack::<Likeness>(word.as_bytes()) {
        likeness.processes().for_each(|pid| send(pid, Signal::SIGKILL));
    }
    Ok(())
}

/// A number from a process's `stat` file, counted from the field after its name.
pub(super) fn stat_field(pid: u32, field: usize) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name may itself hold spaces and brackets.
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(field)?.parse().ok()
}
