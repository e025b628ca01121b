//! Starting one host's share of a job.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use nix::sys::signal::Signal;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::kin::Kin;
use super::pinning::{Binding, Pins};
use super::process::{Group, Process, Setup};
use super::program::Program;
use crate::Error;

pub(super) const SETTING_UP: &str = "set up the ranks (is `ulimit -n` too low?)";

/// The ranks that one host runs, and all that it takes to start them.
#[derive(Serialize, Deserialize)]
pub(super) struct Crew {
    /// Each with the number of its program.
    pub(super) ranks: Vec<(usize, usize)>,
    pub(super) programs: Vec<Program>,
    pub(super) job_id: u64,
    pub(super) job_size: usize,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) binding: Binding,
    pub(super) is_spawned: bool,
}

/// A rank's ends of its connections to the launcher.
pub(super) struct Ends {
    pub(super) pmi: OwnedFd,
    pub(super) stdout: OwnedFd,
    pub(super) stderr: OwnedFd,
}

/// What rank 0 reads.
pub(super) enum Input<'a> {
    Nothing,
    Pipe(OwnedFd),
    /// The launcher's own standard input.
    Inherited,
    /// The same, when that is a terminal, with the helper if there is one.
    Terminal(Option<&'a Path>),
}

/// Whoever watches the ranks that a crew starts.
pub(super) trait Watcher {
    fn connect(&mut self, rank: usize) -> io::Result<Ends>;
    fn adopt(&mut self, rank: usize, process: Process) -> io::Result<()>;
}

impl Crew {
    pub(super) fn start(&self, input: Input<'_>, watcher: &mut impl Watcher) -> Result<Pins, Error> {
        let failed = Error::during(SETTING_UP);
        let threads: Vec<_> =
            self.ranks.iter().map(|&(_, number)| self.threads(&self.programs[number])).collect();
        let pins = Pins::new(&threads, self.binding);
        let (mut input, mut local) = (Some(input), 0);
        for run in self.ranks.chunk_by(|a, b| a.1 == b.1) {
            let program = &self.programs[run[0].1];
            let file = program.locate(&self.env)?;
            for &(rank, _) in run {
                let Ends { pmi, stdout, stderr } = watcher.connect(rank).map_err(&failed)?;
                let mut command = self.command(program, &file, rank, local);
                command.env("PMI_FD", pmi.as_raw_fd().to_string()).stdout(stdout).stderr(stderr);
                let input = input.take_if(|_| rank == 0).unwrap_or(Input::Nothing);
                let (group, kin) = input.attach(&mut command).map_err(&failed)?;
                let cpus = pins.masks.get(local).copied();
                let mut process = Process::start(
                    command,
                    Setup { pmi: Some(pmi), group, cpus, last_signal: Signal::SIGKILL },
                )?;
                process.kin = kin;
                watcher.adopt(rank, process).map_err(&failed)?;
                local += 1;
            }
        }
        Ok(pins)
    }

    /// The variable has a count for each level of nesting.
    fn threads(&self, program: &Program) -> usize {
        let text = program.variable(&self.env, "OMP_NUM_THREADS").unwrap_or_default();
        let counts =
            text.to_str().unwrap_or_default().split(',').map_while(|count| count.trim().parse().ok());
        counts.fold(1, u16::saturating_mul).max(1).into()
    }

    fn command(&self, program: &Program, file: &OsStr, rank: usize, local: usize) -> Command {
        let mut command = program.command(file);
        command.envs(self.env.iter().chain(&program.env).map(|(name, value)| (name, value)));
        // An enclosing job's variables would send the ranks to the wrong launcher.
        for name in ["PMI_PORT", "PMI_ID", "PMI_SPAWNED", "PMIX_NAMESPACE", "PMIX_RANK"] {
            command.env_remove(name);
        }
        command.envs(self.is_spawned.then_some(("PMI_SPAWNED", "1")));
        command.env("PMI_JOBID", self.job_id.to_string());
        command.env("PMI_RANK", rank.to_string()).env("PMI_SIZE", self.job_size.to_string());
        // Hydra sets these, and wrapper scripts pick a device by them.
        command
            .env("MPI_LOCALRANKID", local.to_string())
            .env("MPI_LOCALNRANKS", self.ranks.len().to_string());
        command
    }

    /// Adds this process's variables, for a crew that starts from a fresh login on another host.
    pub(super) fn carry_environment(&mut self) {
        const OF_THIS_LOGIN: [&str; 6] =
            ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "HOST", "HOSTNAME", "KRB5CCNAME", "XAUTHORITY"];
        const PREFIXES: [&str; 4] = ["SLURMD_", "SSH_", "XDG_RUNTIME_", "XDG_SESSION_"];
        let stays = |name: &str| {
            OF_THIS_LOGIN.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        self.env.splice(..0, env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(stays)));
    }
}

impl Input<'_> {
    fn attach(self, command: &mut Command) -> io::Result<(Group, Option<Kin>)> {
        match self {
            Self::Nothing => _ = command.stdin(Stdio::null()),
            Self::Pipe(pipe) => _ = command.stdin(pipe),
            Self::Inherited => {}
            Self::Terminal(helper) => {
                return Ok((Group::Launchers, helper.map(|helper| Kin::of(command, helper)).transpose()?));
            }
        }
        Ok((Group::Own, None))
    }
}

/// Raises the soft limit on open files if so many ranks need it; the usual 1,024 lasts for about a hundred.
///
/// Fails at once for a job that even the hard limit has no room for.
pub(super) fn make_room_for_descriptors(ranks: u64) -> Result<(), Error> {
    /// A PMI socket, two pipes, a pidfd and the two ends of a tether.
    const LEAST_PER_RANK: u64 = 6;
    /// A tunnel has the socket twice. The rest is for the rank's host and CPUs.
    const MOST_PER_RANK: u64 = 16;
    const SPARE: u64 = 256;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (least, wanted) = (ranks * LEAST_PER_RANK, ranks * MOST_PER_RANK + SPARE);
    if let Some(maximum) = maximum.filter(|&maximum| maximum < least) {
        let problem = format!("{ranks} ranks need {least} open files, and `ulimit -Hn` is {maximum}");
        return Err(Error::during("start so large a job")(io::Error::other(problem)));
    }
    if current.is_some_and(|current| current < wanted) {
        let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
        // If this is refused, whichever call runs out reports it.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
    Ok(())
}
