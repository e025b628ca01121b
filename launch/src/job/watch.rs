//! The launcher's event loop: serves the ranks, notices a failure, and brings the job to an end.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{self, SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use nix::sys::signal::raise;
use rustix::event::{PollFd, PollFlags};

use super::blame::Blame;
use super::crew::{Ends, Watcher};
use super::family::Family;
use super::limit::Limit;
use super::outcome::{Failure, Outcome};
use super::output::{Output, Sink, Stream};
use super::pinning::Pins;
use super::process::{Group, Process};
use super::readable::{self, Readable};
use super::remote::{Instruction, Remote, Report};
use super::roster::Member;
use super::server::{Farewell, Server};
use super::signals::{Received, Signals};
use crate::Error;

/// After a failure, time for the true cause to show itself and for ranks to print their last words.
const SETTLE: Duration = Duration::from_millis(250);
/// From asking ranks to end until killing them, and from then until giving up a host that does not answer.
const GRACE: Duration = Duration::from_secs(2);
/// After a success, time for a rank's background children, such as a `tee`, to finish their output.
const LINGER: Duration = Duration::from_secs(1);

/// A phase with an instant lasts until then at most.
#[derive(Clone, Copy)]
enum Phase {
    Running,
    /// A rank has failed, or a host is lost.
    Settling(Instant),
    /// The verdict is in, and the ranks have been asked to end.
    Ending(Instant),
    /// They have been killed.
    Killing(Instant),
    /// Every rank has ended well, but something still holds a pipe open.
    Lingering(Instant),
    /// Nothing is left but to reap and to wait for a slow reader.
    Draining,
}

/// What is readable. Each holds a rank or the index of a remote host.
enum Event {
    Request(usize),
    Exit(usize),
    Remote(usize),
}

impl Event {
    fn key(self) -> usize {
        match self {
            Self::Request(rank) => 3 * rank,
            Self::Exit(rank) => 3 * rank + 1,
            Self::Remote(index) => 3 * index + 2,
        }
    }

    fn of(key: usize) -> Self {
        [Self::Request, Self::Exit, Self::Remote][key % 3](key / 3)
    }
}

pub(super) struct Job<'a> {
    /// This host's ranks. First, so that on an error they are killed before they see the launcher hang up.
    processes: BTreeMap<usize, Process>,
    /// The other hosts that are still in touch.
    remotes: BTreeMap<usize, Remote>,
    pub(super) pins: Pins,
    roster: Vec<Member>,
    events: Readable,
    server: Server,
    output: Output<'a>,
    labelled: bool,
    ended: Vec<usize>,
    blame: Blame,
    /// A host that failed as a whole is the cause of whatever ranks do next.
    host_failure: Option<Outcome>,
    phase: Phase,
    verdict: Option<Outcome>,
    limit: Option<Limit>,
    /// The user wants the job gone, so a reader that has stalled is not waited for.
    hurried: bool,
}

impl Watcher for Job<'_> {
    fn connect(&mut self, rank: usize) -> io::Result<Ends> {
        let label = if self.labelled { format!("[{rank}] ") } else { String::new() };
        let relayed = !self.roster[rank].is_local;
        let stdout = self.output.connect(Stream::Out, label.clone(), relayed)?;
        let stderr = self.output.connect(Stream::Err, label, relayed)?;
        let pmi = self.server.connect(rank)?;
        self.events.add(self.server.socket(rank), Event::Request(rank).key())?;
        Ok(Ends { pmi, stdout, stderr })
    }

    fn adopt(&mut self, rank: usize, process: Process) -> io::Result<()> {
        self.events.add(&process, Event::Exit(rank).key())?;
        self.roster[rank].pid = Some(process.pid());
        self.processes.insert(rank, process);
        Ok(())
    }
}

impl<'a> Job<'a> {
    pub(super) fn new(
        roster: Vec<Member>,
        server: Server,
        limit: Option<Limit>,
        sink: Sink<'a>,
        labelled: bool,
    ) -> io::Result<Self> {
        Ok(Self {
            processes: BTreeMap::new(),
            remotes: BTreeMap::new(),
            pins: Pins::default(),
            roster,
            events: Readable::new()?,
            server,
            output: Output::new(sink)?,
            labelled,
            ended: Vec::new(),
            blame: Blame::default(),
            host_failure: None,
            phase: Phase::Running,
            verdict: None,
            limit,
            hurried: false,
        })
    }

    pub(super) fn add_remote(&mut self, mut remote: Remote) -> io::Result<()> {
        for rank in remote.ranks.clone() {
            remote.stand_in(rank, self.connect(rank)?)?;
        }
        self.events.add(&remote, Event::Remote(self.remotes.len()).key())?;
        self.remotes.insert(self.remotes.len(), remote);
        Ok(())
    }

    pub(super) fn family(&self) -> &Family {
        &self.server.family
    }

    pub(super) fn watch(&mut self, signals: Option<&Signals>) -> Result<Outcome, Error> {
        let failed = Error::during("watch the job");
        while !self.is_over() {
            self.sleep(signals).map_err(&failed)?;
            // Signals go first: Ctrl-C can also kill rank 0, which is then not to blame.
            while let Some(received) = signals.and_then(Signals::next) {
                self.on_signal(received);
            }
            self.attend().map_err(&failed)?;
            self.advance();
            self.output.pump().map_err(Error::during("forward the job's output"))?;
        }
        let success = self.verdict.is_none();
        if success {
            self.processes.values_mut().try_for_each(Process::release).map_err(&failed)?;
        }
        self.instruct(&Instruction::Dismiss { success });
        let deadline = Instant::now() + GRACE;
        self.remotes.values().for_each(|remote| remote.wait_until(deadline));
        Ok(self.verdict.take().or_else(|| self.family().unhandled_failure()).unwrap_or_default())
    }

    fn all_ended(&self) -> bool {
        self.ended.len() == self.roster.len()
    }

    fn is_over(&self) -> bool {
        // The job stays in its first phase for as long as a job that it spawned runs.
        self.all_ended() && !matches!(self.phase, Phase::Running) && self.output.is_finished()
    }

    fn sleep(&self, signals: Option<&Signals>) -> io::Result<()> {
        let (output, output_deadline) = self.output.interest();
        let mut fds = vec![PollFd::new(&self.events, PollFlags::IN), output];
        fds.extend(signals.map(|signals| PollFd::new(signals, PollFlags::IN)));
        let phase_deadline = match self.phase {
            Phase::Settling(until)
            | Phase::Ending(until)
            | Phase::Killing(until)
            | Phase::Lingering(until) => Some(until),
            Phase::Running | Phase::Draining => None,
        };
        let deadlines = [output_deadline, phase_deadline, self.limit.as_ref().map(Limit::deadline)];
        let deadlines = deadlines.into_iter().chain(self.remotes.values().map(Remote::start_deadline));
        readable::sleep(&mut fds, deadlines.flatten().min())
    }

    fn attend(&mut self) -> io::Result<()> {
        for key in self.events.ready()? {
            match Event::of(key) {
                Event::Request(rank) => self.serve(rank),
                Event::Exit(rank) => {
                    self.events.remove(&self.processes[&rank]);
                    self.on_exit(rank, self.processes[&rank].exit_failure()?);
                }
                Event::Remote(index) => self.attend_remote(index)?,
            }
        }
        let now = Instant::now();
        for index in self.remotes_that(|remote| remote.start_deadline().is_some_and(|at| now >= at)) {
            self.attend_remote(index)?;
        }
        if matches!(self.phase, Phase::Running)
            && let Some(&rank) = self.ended.iter().find(|&&rank| self.server.awaits(rank))
        {
            self.fail(rank, Failure::Deserted);
        }
        Ok(())
    }

    fn attend_remote(&mut self, index: usize) -> io::Result<()> {
        while let Some(report) = self.remotes.get_mut(&index).and_then(Remote::next_report) {
            match report {
                Report::Alive => {}
                Report::Started(pids) => {
                    pids.into_iter().for_each(|(rank, pid)| self.roster[rank].pid = Some(pid))
                }
                Report::Exited(rank, failure) => {
                    // What other ranks sent before this one exited has come too, and may be the cause.
                    for event in self.events.ready()?.into_iter().map(Event::of) {
                        if let Event::Request(rank) = event {
                            self.serve(rank);
                        }
                    }
                    self.on_exit(rank, failure);
                }
                Report::Failed(outcome) => {
                    self.host_failure.get_or_insert(outcome);
                    self.abandon(index);
                    self.settle();
                }
            }
        }
        Ok(())
    }

    fn remotes_that(&self, wanted: impl Fn(&Remote) -> bool) -> Vec<usize> {
        self.remotes.iter().filter(|(_, remote)| wanted(remote)).map(|(&index, _)| index).collect()
    }

    /// Hangs up on a host, whose agent then kills its ranks.
    fn abandon(&mut self, index: usize) {
        let Some(remote) = self.remotes.remove(&index) else { return };
        self.events.remove(&remote);
        remote.ranks.iter().for_each(|&rank| self.mark_ended(rank));
    }

    fn mark_ended(&mut self, rank: usize) {
        if !std::mem::replace(&mut self.roster[rank].has_ended, true) {
            self.ended.push(rank);
        }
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
            for (&other, process) in &self.processes {
                if other != rank && process.is_exiting() {
                    self.blame.departing(other);
                }
            }
        }
        self.fail(rank, Failure::Aborted(code));
    }

    fn on_exit(&mut self, rank: usize, failure: Option<Failure>) {
        // An exit must be judged in the light of the rank's last request.
        self.serve(rank);
        self.mark_ended(rank);
        if let Some(failure) = failure.or(self.server.is_joined(rank).then_some(Failure::Unfinalized)) {
            self.fail(rank, failure);
        }
    }

    fn fail(&mut self, rank: usize, failure: Failure) {
        self.blame.failed(rank, failure);
        self.settle();
    }

    fn settle(&mut self) {
        if self.verdict.is_none() && !matches!(self.phase, Phase::Settling(_)) {
            self.phase = Phase::Settling(Instant::now() + SETTLE);
        }
    }

    fn cause(&self) -> Option<Outcome> {
        self.host_failure.clone().or_else(|| self.blame.verdict(&self.roster))
    }

    fn on_signal(&mut self, Received { signal, from_terminal }: Received) {
        let unaware = self.processes.values().filter(|process| !from_terminal || process.group == Group::Own);
        unaware.for_each(|process| process.signal(signal));
        self.instruct(&Instruction::Signal(signal as i32));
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
        self.verdict = self.verdict.take().or_else(|| self.cause()).or(Some(outcome));
        self.phase = Phase::Ending(Instant::now() + if self.hurried { Duration::ZERO } else { GRACE });
        self.hurried = true;
    }

    fn advance(&mut self) {
        if let Some(limit) = self.limit.take_if(|limit| limit.check(&self.roster)) {
            self.signal_ranks(SIGTERM);
            self.hurry(Outcome::timed_out(limit.length));
        }
        let now = Instant::now();
        self.phase = match self.phase {
            Phase::Running if self.all_ended() && !self.server.has_offspring() => {
                Phase::Lingering(now + LINGER)
            }
            Phase::Settling(until) if now >= until || self.all_ended() => {
                self.verdict = self.cause();
                self.signal_ranks(SIGTERM);
                Phase::Ending(now + GRACE)
            }
            Phase::Ending(until) if now >= until => {
                self.signal_ranks(SIGKILL);
                self.close_output();
                Phase::Killing(now + GRACE)
            }
            Phase::Killing(until) if now >= until => {
                let is_silent =
                    |remote: &Remote| remote.ranks.iter().any(|&rank| !self.roster[rank].has_ended);
                self.remotes_that(is_silent).into_iter().for_each(|index| self.abandon(index));
                Phase::Draining
            }
            // What a rank has left running, such as `tee`, may be held up only by our reader.
            Phase::Lingering(_) if self.output.is_stalled() => Phase::Lingering(now + LINGER),
            Phase::Lingering(until) if now >= until => {
                self.close_output();
                Phase::Draining
            }
            unchanged => unchanged,
        };
        if matches!(self.phase, Phase::Ending(_)) {
            // A host that is still being reached has no ranks to wait for.
            let unreached = self.remotes_that(|remote| remote.start_deadline().is_some());
            unreached.into_iter().for_each(|index| self.abandon(index));
        }
    }

    fn close_output(&mut self) {
        self.instruct(&Instruction::CloseOutput);
        self.output.close(self.hurried);
    }

    fn signal_ranks(&mut self, signal: Signal) {
        self.processes.values().for_each(|process| process.signal(signal));
        self.instruct(&Instruction::Signal(signal as i32));
    }

    fn instruct(&mut self, instruction: &Instruction) {
        self.remotes.values_mut().for_each(|remote| remote.instruct(instruction));
    }
}
