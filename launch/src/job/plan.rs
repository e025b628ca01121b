//! Describing a job and starting it.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::iter;
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::outcome::Outcome;
use super::output::Sink;
use super::pinning;
use super::process::{Group, Process};
use super::program::Program;
use super::server::Server;
use super::signals::Signals;
use super::watch::Job;
use crate::{Error, Order};

/// A job to run on this host.
///
/// ```
/// let plan = weft_launch::Plan::new(2, "sh").args(["-c", "echo $GREETING"]).env("GREETING", "hello");
/// let (outcome, text) = plan.output()?;
/// assert!(outcome.success());
/// assert_eq!(text, "hello\nhello\n");
/// # Ok::<(), weft_launch::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Plan {
    programs: Vec<Program>,
    invitation: Option<String>,
    env: Vec<(OsString, OsString)>,
    timeout: Option<Duration>,
    pin: Option<bool>,
}

impl Plan {
    /// `ranks` copies of `program`, which is looked up in `PATH` unless it has a slash.
    pub fn new(ranks: u32, program: impl AsRef<OsStr>) -> Self {
        Self::of([Program::new(ranks, program)])
    }

    /// Several programs in one job. Ranks are numbered through them in order.
    pub fn of(programs: impl IntoIterator<Item = Program>) -> Self {
        Self { programs: Vec::from_iter(programs), invitation: None, env: vec![], timeout: None, pin: None }
    }

    /// The job that a parent has ordered. It has no input.
    pub fn ordered(order: Order) -> Self {
        Self { invitation: Some(order.invitation), ..Self::of(order.programs) }
    }

    /// Adds arguments to the last program.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let last = self.programs.pop();
        self.programs.extend(last.map(|program| program.args(args)));
        self
    }

    /// Sets a variable for every rank, on top of this process's environment.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Ends the job, with code 124, if it runs for longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Whether to pin ranks. `None`, the default, pins only a job that exactly fills the allowed CPUs or cores.
    pub fn pin(mut self, pin: Option<bool>) -> Self {
        self.pin = pin;
        self
    }

    /// Runs the job as a command would: output is forwarded, rank 0 inherits stdin, and the signals
    /// that reach this thread meanwhile (INT, TERM, HUP, QUIT, USR1, USR2, TSTP) go to the ranks.
    pub fn run(&self) -> Result<Outcome, Error> {
        let signals = Signals::intercept().map_err(Error::during("intercept signals"))?;
        let input = if self.invitation.is_some() { Stdio::null() } else { Stdio::inherit() };
        self.start(Sink::forward(), input, io::stdin().is_terminal())?.watch(Some(&signals))
    }

    /// Runs the job with no input, and returns its stdout and stderr, merged line by line.
    ///
    /// It leaves signals and other children alone, so several threads may each run a job.
    pub fn output(&self) -> Result<(Outcome, String), Error> {
        let mut text = Vec::new();
        let outcome = self.start(Sink::Capture(&mut text), Stdio::null(), false)?.watch(None)?;
        Ok((outcome, String::from_utf8_lossy(&text).into_owned()))
    }

    fn start<'a>(&self, sink: Sink<'a>, input: Stdio, input_is_terminal: bool) -> Result<Job<'a>, Error> {
        if self.programs.iter().map(|program| program.ranks).min().unwrap_or(0) == 0 {
            return Err(Error::NoRanks);
        }
        let size = self.programs.iter().fold(0, |size, program| program.ranks.saturating_add(size));
        make_room_for_descriptors(size);
        let failed = Error::during("set up the ranks (is `ulimit -n` too low?)");
        let masks = pinning::masks(size as usize, self.pin);
        let server = Server::new(size, self.invitation.as_deref());
        let mut job = Job::new(server, self.timeout, sink).map_err(&failed)?;
        let mut input = Some(input);
        let numbers = self.programs.iter().enumerate();
        let numbers = numbers.flat_map(|(number, program)| iter::repeat_n(number, program.ranks as usize));
        for (rank, number) in (0..).zip(numbers) {
            let ends = job.connect(number).map_err(&failed)?;
            let mut command = self.command(&self.programs[number], rank, size)?;
            command.env("PMI_FD", ends.pmi.as_raw_fd().to_string());
            command.stdin(input.take().unwrap_or_else(Stdio::null)).stdout(ends.stdout).stderr(ends.stderr);
            let group = if rank == 0 && input_is_terminal { Group::Launchers } else { Group::Own };
            let mask = masks.iter().cycle().nth(rank as usize).copied();
            job.adopt(Process::start(command, ends.pmi, group, mask)?).map_err(&failed)?;
        }
        Ok(job)
    }

    fn command(&self, program: &Program, rank: u32, size: u32) -> Result<Command, Error> {
        let (rank, size) = (rank.to_string(), size.to_string());
        let mut command = program.command()?;
        // An enclosing job's variables would send the ranks to the wrong launcher.
        command.env_remove("PMI_PORT").env_remove("PMI_ID").env_remove("PMI_SPAWNED");
        command.envs(self.invitation.as_ref().map(|_| ("PMI_SPAWNED", "1")));
        command.envs(self.env.iter().map(|(name, value)| (name, value)));
        command.env("PMI_RANK", &rank).env("PMI_SIZE", &size);
        // Hydra sets these, and wrapper scripts pick a device by them.
        command.env("MPI_LOCALRANKID", &rank).env("MPI_LOCALNRANKS", &size);
        Ok(command)
    }
}

/// Raises the soft limit on open files if the job needs it; the usual 1,024 lasts for about 160 ranks.
fn make_room_for_descriptors(ranks: u32) {
    /// A PMI socket, two pipes, a pidfd and the two ends of a tether.
    const PER_RANK: u64 = 6;
    const SPARE: u64 = 256;
    let needed = u64::from(ranks) * PER_RANK + SPARE;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        let current = Some(maximum.map_or(needed, |maximum| maximum.min(needed)));
        // If this is refused, whichever call runs out reports it.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
