//! What `weft run` says about a job whose time has run out, before it ends the job.

use weft_launch::Member;

use crate::report;

/// More than this many would bury the job's own last words.
const LISTED: usize = 8;

pub fn diagnose(roster: &[Member]) {
    let running: Vec<_> = roster.iter().filter(|member| !member.has_ended).collect();
    let describe = |Member { rank, host, pid, .. }: &Member| match pid {
        Some(pid) => format!("rank {rank} (pid {pid} on {host})"),
        None => format!("rank {rank} (not yet started on {host})"),
    };
    let mut names: Vec<_> = running.iter().copied().take(LISTED).map(describe).collect();
    if running.len() > LISTED {
        names.push(format!("and {} more", running.len() - LISTED));
    }
    if !names.is_empty() {
        report(format_args!("still running at the time limit: {}", names.join(", ")));
        crate::inspect::explain_timeout();
    }
}
