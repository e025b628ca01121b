//! The launcher's event loop: serves the ranks, notices a failure, and brings the job to an end.

use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{self, SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use nix::sys::signal::raise;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::blame::Blame;
use super::outcome::{Failure, Outcome};
use super::output::{Output, Sink, Stream};
use super::process::{Group, Process};
use super::readable::Readable;
use super::server::{Farewell, Server};
use super::signals::{Received, Signals};
use crate::Error;

/// After a failure, time for the true cause to show itself and for ranks to print their last words.
const SETTLE: Duration = Duration::from_millis(250);
/// From asking ranks to end until killing them.
const GRACE: Duration = Duration::from_secs(2);
/// After a success, time for a rank's background children, such as a `tee`, to finish their output.
const LINGER: Duration = Duration::from_secs(1);

/// A phase with an instant lasts until then at most.
#[derive(Clone, Copy)]
enum Phase {
    Running,
    /// A rank has failed.
    Settling(Instant),
    /// The verdict is in, and the ranks have been asked to end.
    Ending(Instant),
    /// Every rank has ended well, but something still holds a pipe open.
    Lingering(Instant),
    /// Nothing is left but to reap and to wait for a slow reader.
    Draining,
}

/// A rank's ends of its connections to the launcher.
pub(super) struct Ends {
    pub(super) pmi: OwnedFd,
    pub(super) stdout: OwnedFd,
    pub(super) stderr: OwnedFd,
}

pub(super) struct Job<'a> {
    /// First, so that on an error the ranks are killed before they see the launcher hang up.
    processes: Vec<Process>,
    /// Holds rank r's PMI socket as 2r and its pidfd as 2r + 1.
    events: Readable,
    server: Server,
    output: Output<'a>,
    exited: Vec<usize>,
    blame: Blame,
    phase: Phase,
    verdict: Option<Outcome>,
    timeout: Option<(Duration, Instant)>,
    /// The user wants the job gone, so a reader that has stalled is not waited for.
    hurried: bool,
}

impl<'a> Job<'a> {
    pub(super) fn new(server: Server, timeout: Option<Duration>, sink: Sink<'a>) -> io::Result<Self> {
        Ok(Self {
            processes: Vec::new(),
            events: Readable::new()?,
            server,
            output: Output::new(sink)?,
            exited: Vec::new(),
            blame: Blame::default(),
            phase: Phase::Running,
            verdict: None,
            timeout: timeout.and_then(|timeout| Some((timeout, Instant::now().checked_add(timeout)?))),
            hurried: false,
        })
    }

    /// Makes the next rank's connections. It runs the job's program of this number.
    pub(super) fn connect(&mut self, program: usize) -> io::Result<Ends> {
        let (stdout, stderr) = (self.output.connect(Stream::Out)?, self.output.connect(Stream::Err)?);
        Ok(Ends { pmi: self.server.connect(program)?, stdout, stderr })
    }

    /// Takes charge of the rank that was last connected.
    pub(super) fn adopt(&mut self, process: Process) -> io::Result<()> {
        let rank = self.processes.len();
        self.events.add(self.server.socket(rank), 2 * rank)?;
        self.events.add(&process, 2 * rank + 1)?;
        self.processes.push(process);
        Ok(())
    }

    pub(super) fn watch(mut self, signals: Option<&Signals>) -> Result<Outcome, Error> {
        let failed = Error::during("watch the job");
        while !(self.all_exited() && self.output.is_finished()) {
            self.sleep(signals).map_err(&failed)?;
            // Signals go first: Ctrl-C can also kill rank 0, which is then not to blame.
            while let Some(received) = signals.and_then(Signals::next) {
                self.on_signal(received);
            }
            self.attend_ranks().map_err(&failed)?;
            self.advance();
            self.output.pump().map_err(Error::during("forward the job's output"))?;
        }
        if self.verdict.is_none() {
            self.processes.iter().try_for_each(Process::release).map_err(&failed)?;
        }
        Ok(self.verdict.unwrap_or_default())
    }

    fn all_exited(&self) -> bool {
        self.exited.len() == self.processes.len()
    }

    fn sleep(&self, signals: Option<&Signals>) -> io::Result<()> {
        let (output, output_deadline) = self.output.interest();
        let mut fds = vec![PollFd::new(&self.events, PollFlags::IN), output];
        fds.extend(signals.map(|signals| PollFd::new(signals, PollFlags::IN)));
        let phase_deadline = match self.phase {
            Phase::Settling(until) | Phase::Ending(until) | Phase::Lingering(until) => Some(until),
            Phase::Running | Phase::Draining => None,
        };
        let deadlines = [output_deadline, phase_deadline, self.timeout.map(|(_, at)| at)];
        let wait =
            deadlines.into_iter().flatten().min().map(|at| at.saturating_duration_since(Instant::now()));
        match poll(&mut fds, wait.and_then(|wait| wait.try_into().ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn attend_ranks(&mut self) -> io::Result<()> {
        for key in self.events.ready()? {
            let rank = key / 2;
            // Also on an exit, which must be judged in the light of the rank's last request.
            self.serve(rank);
            if key % 2 == 1 {
                self.on_exit(rank)?;
            }
        }
        if matches!(self.phase, Phase::Running)
            && let Some(&rank) = self.exited.iter().find(|&&rank| self.server.awaits(rank))
        {
            self.fail(rank, Failure::Deserted);
        }
        Ok(())
    }

    fn serve(&mut self, rank: usize) {
        let Err(farewell) = self.server.serve(rank) else { return };
        self.events.remove(self.server.socket(rank));
        match farewell {
            Farewell::HungUp if self.server.is_joined(rank) => _ = self.blame.departing(rank),
            Farewell::HungUp => {}
            Farewell::Aborted(code) => self.on_abort(rank, code),
            Farewell::BadRequest(what) => self.fail(rank, Failure::BadRequest(what)),
        }
    }

    fn on_abort(&mut self, rank: usize, code: i32) {
        if matches!(self.phase, Phase::Running) {
            // A rank that is going already may be what this one is reacting to.
            for (other, process) in self.processes.iter().enumerate() {
                if other != rank && process.is_exiting() {
                    self.blame.departing(other);
                }
            }
        }
        self.fail(rank, Failure::Aborted(code));
    }

    fn on_exit(&mut self, rank: usize) -> io::Result<()> {
        self.events.remove(&self.processes[rank]);
        self.exited.push(rank);
        let unfinalized = self.server.is_joined(rank).then_some(Failure::Unfinalized);
        if let Some(failure) = self.processes[rank].exit_failure()?.or(unfinalized) {
            self.fail(rank, failure);
        }
        Ok(())
    }

    fn fail(&mut self, rank: usize, failure: Failure) {
        self.blame.failed(rank, failure);
        if matches!(self.phase, Phase::Running) {
            self.phase = Phase::Settling(Instant::now() + SETTLE);
        }
    }

    fn on_signal(&mut self, Received { signal, from_terminal }: Received) {
        let unaware = self.processes.iter().filter(|process| !from_terminal || process.group == Group::Own);
        unaware.for_each(|process| process.signal(signal));
        match signal {
            SIGUSR1 | SIGUSR2 => {}
            SIGTSTP => {
                let _ = raise(SIGSTOP);
                self.signal_ranks(SIGCONT);
            }
            _ => self.hurry(Outcome::interrupted(signal)),
        }
    }

    /// Ends the job at the user's wish. A second wish skips the grace period.
    fn hurry(&mut self, outcome: Outcome) {
        self.verdict.get_or_insert_with(|| self.blame.verdict().unwrap_or(outcome));
        self.phase = Phase::Ending(Instant::now() + if self.hurried { Duration::ZERO } else { GRACE });
        self.hurried = true;
    }

    fn advance(&mut self) {
        let now = Instant::now();
        if let Some((timeout, _)) = self.timeout.take_if(|(_, at)| now >= *at) {
            self.signal_ranks(SIGTERM);
            self.hurry(Outcome::timed_out(timeout));
        }
        self.phase = match self.phase {
            // A spawned job writes to its parent's pipes, so it is waited for however long it runs.
            Phase::Running if self.all_exited() && !self.server.has_parents() => {
                Phase::Lingering(now + LINGER)
            }
            Phase::Settling(until) if now >= until || self.all_exited() => {
                self.verdict = self.blame.verdict();
                self.signal_ranks(SIGTERM);
                Phase::Ending(now + GRACE)
            }
            Phase::Ending(until) if now >= until => {
                self.signal_ranks(SIGKILL);
                self.output.close(self.hurried);
                Phase::Draining
            }
            Phase::Lingering(until) if now >= until => {
                self.output.close(false);
                Phase::Draining
            }
            unchanged => unchanged,
        };
    }

    fn signal_ranks(&self, signal: Signal) {
        self.processes.iter().for_each(|process| process.signal(signal));
    }
}
