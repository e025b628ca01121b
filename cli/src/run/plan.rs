//! From the parts of a command line to the plan of a job.

use std::collections::HashSet;
use std::{env, thread};

use anyhow::{Result, anyhow, ensure};
use weft_launch::{Host, Plan, Program, RemoteShell, slurm};
use weft_transport::Settings;

use super::files;
use super::options::{Assignment, Options, Way, seconds, split_assignment};
use crate::report;

/// Of an option of the whole job, the first that any part gives counts, so the command line beats a config file.
pub fn make(parts: &[Options]) -> Result<Plan> {
    let commands: Vec<_> = parts.iter().filter(|part| !part.command.is_empty()).collect();
    ensure!(!commands.is_empty(), "a program is missing; try `weft run --help`");
    let ppn = parts.iter().find_map(|part| part.ppn);
    let hosts = with_slots(hosts(parts)?, ppn);

    let mut programs = Vec::new();
    for part in &commands {
        let (path, own_hosts) = (&part.command[0], with_slots(part.host.clone(), ppn));
        let all_of_the_job = || slots(&hosts).or(ppn).or_else(usable_cpus).filter(|_| commands.len() == 1);
        let ranks = part.ranks.or(slots(&own_hosts)).or_else(all_of_the_job);
        let ranks =
            ranks.ok_or_else(|| anyhow!("give the number of ranks for {} with -n", path.display()))?;
        let program = Program::new(ranks, path).args(&part.command[1..]).hosts(own_hosts);
        let program = part.wdir.iter().fold(program, Program::folder);
        let variables = exports(part).chain(part.env.clone());
        programs.push(variables.fold(program, |program, (name, value)| program.env(name, value)));
    }

    let mut plan = Plan::of(programs).hosts(hosts).remote_shell(remote_shell(parts));
    let leading = parts.iter().take_while(|part| part.command.is_empty()).chain([commands[0]]);
    for (name, value) in
        leading.flat_map(exports).chain(parts.iter().rev().flat_map(|part| part.genv.clone()))
    {
        plan = plan.env(name, value);
    }
    for name in parts.iter().flat_map(|part| &part.exports) {
        if split_assignment(name).is_none() && env::var_os(name).is_none() {
            report(format_args!("-x {} does nothing, since no such variable is set", name.display()));
        }
    }
    plan = match parts.iter().find_map(|part| part.bind_to) {
        Some(unit) => plan.bind(unit.into()),
        None => plan.pin(settings(parts)?.pin),
    };
    let timeout = parts.iter().find_map(|part| part.timeout).map(Ok).or_else(|| {
        let text = env::var("MPIEXEC_TIMEOUT").ok().filter(|text| !matches!(text.trim(), "" | "0" | "-1"))?;
        Some(
            seconds(text.trim())
                .map_err(|problem| anyhow!("MPIEXEC_TIMEOUT={text:?} is not valid: {problem}")),
        )
    });
    Ok(timeout.transpose()?.into_iter().fold(plan, Plan::timeout).label(parts.iter().any(|part| part.label)))
}

/// Scripts for Intel MPI give the launcher its own settings with `-genv`.
fn settings(parts: &[Options]) -> Result<Settings> {
    Ok(Settings::from_lookup(|name| {
        let given = parts.iter().flat_map(|part| part.genv.iter().rev()).find(|(other, _)| other == name);
        Some(
            given
                .map(|(_, value)| value.clone())
                .or_else(|| env::var_os(name))?
                .to_string_lossy()
                .into_owned(),
        )
    })?)
}

fn hosts(parts: &[Options]) -> Result<Vec<Host>> {
    match parts.iter().find(|part| part.hostfile.is_some() || !part.hosts.is_empty()) {
        Some(Options { hostfile: Some(path), .. }) => files::hosts(path),
        Some(part) => Ok(part.hosts.clone()),
        None => Ok(slurm::hosts()?),
    }
}

/// With `ppn`, a host that is listed once for each of its slots is still one host.
fn with_slots(hosts: Vec<Host>, ppn: Option<u32>) -> Vec<Host> {
    let Some(slots) = ppn else { return hosts };
    let mut seen = HashSet::new();
    hosts
        .into_iter()
        .filter(|host| seen.insert(host.name.clone()))
        .map(|host| Host { slots, ..host })
        .collect()
}

fn slots(hosts: &[Host]) -> Option<u32> {
    hosts.iter().map(|host| host.slots).reduce(u32::saturating_add)
}

/// The least of this process's affinity, cpuset and quota.
fn usable_cpus() -> Option<u32> {
    thread::available_parallelism().ok()?.get().try_into().ok()
}

fn exports(part: &Options) -> impl Iterator<Item = Assignment> {
    part.exports
        .iter()
        .filter_map(|word| split_assignment(word).or_else(|| Some((word.clone(), env::var_os(word)?))))
}

fn remote_shell(parts: &[Options]) -> RemoteShell {
    let usual = if slurm::is_allocated() { Way::Slurm } else { Way::Ssh };
    let command = parts.iter().find_map(|part| part.launcher_exec.clone());
    command.unwrap_or(match parts.iter().find_map(|part| part.launcher).unwrap_or(usual) {
        Way::Ssh => RemoteShell::Ssh,
        Way::Slurm => RemoteShell::Srun,
    })
}
