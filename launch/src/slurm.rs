//! The Slurm allocation that this process is in.

use std::process::Command;
use std::{env, io, iter};

use crate::client::environment::{is_within_a_job, read};
use crate::{Error, Host};

/// Whether there is one.
pub fn is_allocated() -> bool {
    env::var_os("SLURM_JOB_NODELIST").is_some()
}

pub(crate) fn this_node() -> Option<String> {
    env::var("SLURMD_NODENAME").ok()
}

/// Its nodes, each with a slot for every task that was asked for there.
///
/// There are none for a task that `srun` has started, which keeps to the node that it was given.
pub fn hosts() -> Result<Vec<Host>, Error> {
    if !is_allocated() || is_within_a_job() {
        return Ok(Vec::new());
    }
    // In the shell of `srun --pty`, the counts are the step's.
    let list = if env::var_os("SLURM_STEP_NODELIST").is_some() {
        "SLURM_STEP_NODELIST"
    } else {
        "SLURM_JOB_NODELIST"
    };
    let names = expand(read(list, "a list of nodes", |text| Some(text.to_owned()))?)?;
    let slots = read("SLURM_TASKS_PER_NODE", "a count for each node, such as 4(x2),1", |text| {
        counts(text, names.len())
    })?;
    Ok(names.into_iter().zip(slots).map(|(name, slots)| Host { name, slots }).collect())
}

/// The names in a list such as `node[01-04],big`.
fn expand(list: String) -> Result<Vec<String>, Error> {
    if !list.contains('[') {
        return Ok(list.split(',').map(str::to_owned).collect());
    }
    let failed = Error::during("list the allocation's nodes with scontrol");
    let output = Command::new("scontrol").args(["show", "hostnames", &list]).output().map_err(&failed)?;
    if !output.status.success() || output.stdout.is_empty() {
        return Err(failed(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
}

/// The first `nodes` counts.
fn counts(text: &str, nodes: usize) -> Option<Vec<u32>> {
    let run = |item: &str| {
        let (tasks, times) = item.strip_suffix(')').map_or(Some((item, "1")), |run| run.split_once("(x"))?;
        Some(iter::repeat_n(tasks.parse::<u32>().ok()?, times.parse().ok()?))
    };
    let runs: Vec<_> = text.split(',').map(run).collect::<Option<_>>()?;
    Some(runs.into_iter().flatten().take(nodes).collect())
}

#[cfg(test)]
mod tests {
    use super::counts;

    #[test]
    fn repeated_counts_are_spelled_out() {
        assert_eq!(counts("4(x2),1", 3), Some(vec![4, 4, 1]));
        assert_eq!(counts("4(x2", 2), None);
    }
}
