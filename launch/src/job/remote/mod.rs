//! Ranks on another host.
//!
//! An agent there starts them, and a tunnel to it makes their pipes and sockets look like those of local ranks.
//! The tunnel runs over the remote shell's own connection, so the launcher listens on no port and needs no
//! address that the other host can reach.

pub(super) mod agent;
mod channel;
mod input;
mod shell;
mod tunnel;

use std::ffi::OsString;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
pub use shell::RemoteShell;

use self::tunnel::{Kind, Tunnel};
use super::crew::{Crew, Ends, SETTING_UP};
use super::outcome::{Failure, Outcome};
use super::process::{Group, Process, Setup};
use crate::Error;

/// For logging in and starting the ranks.
const START_PATIENCE: Duration = Duration::from_secs(60);
/// For the shell to exit once it has lost its agent, or been told to go.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// How much of what the shell prints is kept, to explain a failure with.
const COMPLAINT_BYTES: usize = 600;

/// From the launcher to an agent.
#[derive(Serialize, Deserialize)]
pub(super) enum Instruction {
    Start {
        crew: Crew,
        folder: OsString,
        has_input: bool,
    },
    Signal(i32),
    /// Send what the ranks' pipes hold, and stop listening to them.
    CloseOutput,
    /// After a success, what the ranks have left running is spared.
    Dismiss {
        success: bool,
    },
}

/// From an agent to the launcher.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// Each rank and its pid.
    Started(Vec<(usize, u32)>),
    Exited(usize, Option<Failure>),
    Alive,
    /// The host as a whole. Nothing follows.
    Failed(Outcome),
}

/// The launcher's hold on another host. It is readable when there may be a report.
pub(super) struct Remote {
    host: String,
    pub(super) ranks: Vec<usize>,
    tunnel: Tunnel,
    shell: Shell,
    start_deadline: Option<Instant>,
    input_errors: Option<Receiver<io::Error>>,
}

/// The local ssh or srun.
struct Shell {
    name: String,
    process: Process,
    stderr: PipeReader,
    complaint: Vec<u8>,
}

impl Remote {
    pub(super) fn start(
        host: &str,
        way: &RemoteShell,
        helper: &Path,
        mut crew: Crew,
        has_input: bool,
    ) -> Result<Self, Error> {
        let failed = Error::during(SETTING_UP);
        let folder = std::env::current_dir().map_err(Error::during("find the working directory"))?.into();
        let pipe = || io::pipe().map_err(&failed);
        let ((stdin, to_agent), (from_agent, stdout), (complaints, stderr)) = (pipe()?, pipe()?, pipe()?);
        let mut command = way.command(host, helper);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let name = command.get_program().to_string_lossy().into_owned();
        // Unlike SIGKILL, this lets srun cancel its step.
        let setup = Setup { pmi: None, group: Group::Own, cpus: None, last_signal: Signal::SIGTERM };
        let shell = Shell {
            name,
            process: Process::start(command, setup)?,
            stderr: complaints,
            complaint: Vec::new(),
        };

        let mut tunnel = Tunnel::new(from_agent.into(), to_agent.into()).map_err(&failed)?;
        shell.wake(&mut tunnel).map_err(&failed)?;
        let (input, input_errors) = has_input.then(input::pipe).transpose().map_err(&failed)?.unzip();
        input.map(|pipe| tunnel.send_from(0, Kind::Stdin, pipe)).transpose().map_err(&failed)?;
        if !way.carries_environment() {
            crew.carry_environment();
        }
        let ranks = crew.ranks.iter().map(|&(rank, _)| rank).collect();
        tunnel.say(&Instruction::Start { crew, folder, has_input });
        Ok(Self {
            host: host.into(),
            ranks,
            tunnel,
            shell,
            start_deadline: Some(Instant::now() + START_PATIENCE),
            input_errors,
        })
    }

    /// Takes the ends that `rank` would have if it were local.
    pub(super) fn stand_in(&mut self, rank: usize, Ends { pmi, stdout, stderr }: Ends) -> io::Result<()> {
        self.tunnel.deliver_to(rank, Kind::Requests, pmi.try_clone()?)?;
        self.tunnel.send_from(rank, Kind::Replies, pmi)?;
        self.tunnel.deliver_to(rank, Kind::Stdout, stdout)?;
        self.tunnel.deliver_to(rank, Kind::Stderr, stderr)
    }

    /// When the host will be given up, unless its ranks have started.
    pub(super) fn start_deadline(&self) -> Option<Instant> {
        self.start_deadline
    }

    pub(super) fn instruct(&mut self, instruction: &Instruction) {
        self.tunnel.say(instruction);
    }

    pub(super) fn next_report(&mut self) -> Option<Report> {
        if let Some(error) = self.input_errors.as_ref().and_then(|errors| errors.try_recv().ok()) {
            return Some(Report::Failed(Outcome::failed(1, format!("cannot read standard input: {error}"))));
        }
        let now = Instant::now();
        let problem = match self.tunnel.next_word() {
            Ok(Some(Report::Alive)) => return Some(Report::Alive),
            Ok(Some(Report::Failed(Outcome { code, cause }))) => {
                let cause = format!("on {}: {}", self.host, cause.unwrap_or_default());
                return Some(Report::Failed(Outcome::failed(code.into(), cause)));
            }
            Ok(Some(report)) => {
                self.start_deadline = None;
                return Some(report);
            }
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.shell.ending(),
            Err(error) => error.to_string(),
            Ok(None) if self.shell.process.exits_by(now) => self.shell.ending(),
            Ok(None) if self.start_deadline.is_some_and(|deadline| now >= deadline) => {
                format!("there was no answer in {} s", START_PATIENCE.as_secs())
            }
            Ok(None) => {
                self.shell.listen();
                return None;
            }
        };
        let what = if self.start_deadline.is_some() { "cannot start ranks on" } else { "lost the ranks on" };
        let cause = format!("{what} {}: {problem}{}", self.host, self.shell.complaint());
        Some(Report::Failed(Outcome::failed(1, cause)))
    }

    /// Waits for an agent that has been dismissed to go.
    pub(super) fn wait_until(&self, deadline: Instant) {
        self.shell.process.exits_by(deadline);
    }
}

impl AsFd for Remote {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.tunnel.as_fd()
    }
}

impl Shell {
    fn wake(&self, tunnel: &mut Tunnel) -> io::Result<()> {
        rustix::io::ioctl_fionbio(&self.stderr, true)?;
        tunnel.wake_on(&self.stderr).and_then(|()| tunnel.wake_on(&self.process))
    }

    fn listen(&mut self) {
        // What was read before the pipe ran dry is kept.
        let _ = self.stderr.read_to_end(&mut self.complaint);
        self.complaint.drain(..self.complaint.len().saturating_sub(COMPLAINT_BYTES));
    }

    /// Its last words, on one line and in brackets.
    fn complaint(&mut self) -> String {
        self.listen();
        let text = String::from_utf8_lossy(&self.complaint);
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if lines.is_empty() { String::new() } else { format!(" ({})", lines.join("; ")) }
    }

    fn ending(&self) -> String {
        let has_exited = self.process.exits_by(Instant::now() + EXIT_PATIENCE);
        match has_exited.then(|| self.process.exit_failure().ok()).flatten().flatten() {
            Some(failure) => format!("{} {failure}", self.name),
            None => format!("{} hung up", self.name),
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.process.signal(Signal::SIGTERM);
        self.process.exits_by(Instant::now() + EXIT_PATIENCE);
    }
}
