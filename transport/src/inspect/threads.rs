//! The application's threads, as the kernel lists them.

use std::fs;

use super::Thread;

/// Every signal below 32 that can be blocked.
const BLOCKABLE: u64 = (1 << 31) - 1 - (1 << (libc::SIGKILL - 1)) - (1 << (libc::SIGSTOP - 1));

/// `None` if they cannot be listed.
pub fn of_the_application() -> Option<Vec<Thread>> {
    let mut threads = Vec::new();
    for entry in fs::read_dir("/proc/self/task").ok()? {
        // One that has just ended has no status.
        let Ok(status) = fs::read(entry.ok()?.path().join("status")) else { continue };
        let status = String::from_utf8_lossy(&status);
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let (name, state, blocked) = (field("Name:")?, field("State:")?, field("SigBlk:")?);
        // A program of the user's may be named like Weft's threads, but then it takes signals.
        let ours =
            name.starts_with("weft") && u64::from_str_radix(blocked, 16).ok()? & BLOCKABLE == BLOCKABLE;
        if !ours && !state.starts_with('Z') {
            // The last is the id in our own namespace, whichever one /proc belongs to.
            let id = field("NSpid:").or(field("Pid:"))?.split_whitespace().last()?.parse().ok()?;
            threads.push(Thread::new(id, name, state.starts_with('R')));
        }
    }
    Some(threads)
}

impl Thread {
    pub(super) fn new(id: u32, name: &str, running: bool) -> Self {
        Self { id, name: name.into(), running, wait: None, tested_for: None }
    }
}
