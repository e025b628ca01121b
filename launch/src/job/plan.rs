//! Describing a job and starting it.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::crew::{Crew, Input, SETTING_UP, make_room_for_descriptors};
use super::limit::{Examiner, Limit};
use super::outcome::Outcome;
use super::output::Sink;
use super::pinning::Binding;
use super::placement::Placement;
use super::program::Program;
use super::remote::{Remote, RemoteShell};
use super::roster::Member;
use super::server::Server;
use super::signals::Signals;
use super::watch::Job;
use crate::hosts::{self, Host};
use crate::ledger::LedgerWriter;
use crate::{Error, Order};

/// A job to run.
///
/// ```
/// let plan = weft_launch::Plan::new(2, "sh").args(["-c", "echo $GREETING"]).env("GREETING", "hello");
/// let (outcome, text) = plan.output()?;
/// assert!(outcome.success());
/// assert_eq!(text, "hello\nhello\n");
/// # Ok::<(), weft_launch::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Plan {
    programs: Vec<Program>,
    hosts: Vec<Host>,
    shell: RemoteShell,
    helper: Option<PathBuf>,
    env: Vec<(OsString, OsString)>,
    binding: Binding,
    labelled: bool,
    timeout: Option<Duration>,
    examiner: Option<Examiner>,
    invitation: Option<String>,
    /// The socket to the launcher of the job that spawned this one.
    elder: Option<Arc<OwnedFd>>,
}

impl Plan {
    /// `ranks` copies of `program`, which is found as for [`Program::new`].
    pub fn new(ranks: u32, program: impl AsRef<OsStr>) -> Self {
        Self::of([Program::new(ranks, program)])
    }

    /// Several programs in one job. Ranks are numbered through them in order.
    pub fn of(programs: impl IntoIterator<Item = Program>) -> Self {
        Self { programs: Vec::from_iter(programs), ..Self::default() }
    }

    /// The job that this process's parent [orders](Order). It has no input.
    pub fn ordered() -> Result<Self, Error> {
        let (Order { programs, invitation }, elder) = Order::receive()?;
        Ok(Self { invitation: Some(invitation), elder: elder.map(Arc::new), ..Self::of(programs) })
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

    /// Changes a variable for every rank, by a function of the value that the rank would otherwise have.
    pub fn amend_env(mut self, name: &str, amend: impl Fn(&OsStr) -> OsString) -> Self {
        for program in &mut self.programs {
            let value = amend(&program.variable(&self.env, name).unwrap_or_default());
            program.env.push((name.into(), value));
        }
        self
    }

    /// Deals the ranks out to the slots of these hosts, going round as often as it takes. With none, all are here.
    pub fn hosts(self, hosts: impl IntoIterator<Item = Host>) -> Self {
        Self { hosts: Vec::from_iter(hosts), ..self }
    }

    /// How to reach other hosts.
    pub fn remote_shell(self, shell: RemoteShell) -> Self {
        Self { shell, ..self }
    }

    /// A command that plays each [`Role`](crate::Role), and has this path on every host.
    pub fn helper(self, path: impl Into<PathBuf>) -> Self {
        Self { helper: Some(path.into()), ..self }
    }

    /// Whether to start each line of output with its rank, as `[3] `.
    pub fn label(self, labelled: bool) -> Self {
        Self { labelled, ..self }
    }

    /// Ends the job, with code 124, if it runs for longer than this.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Has `examine` look at a job whose time has run out. The job carries on meanwhile, for up to 10 s.
    pub fn on_timeout(self, examine: impl Fn(&[Member]) + Send + Sync + 'static) -> Self {
        Self { examiner: Some(Arc::new(examine)), ..self }
    }

    /// What to pin ranks to.
    pub fn bind(self, binding: Binding) -> Self {
        Self { binding, ..self }
    }

    /// Whether to pin ranks. `None`, the default, is [`Binding::WhenFull`].
    pub fn pin(self, pin: Option<bool>) -> Self {
        self.bind(pin.map_or(Binding::WhenFull, |pin| if pin { Binding::Fitting } else { Binding::None }))
    }

    /// Runs the job as a command would: output is forwarded, rank 0 gets stdin, and the signals
    /// that reach this thread meanwhile (INT, TERM, HUP, QUIT, USR1, USR2, TSTP) go to the ranks.
    pub fn run(&self) -> Result<Outcome, Error> {
        let signals = Signals::intercept().map_err(Error::during("intercept signals"))?;
        let input = match self.invitation {
            Some(_) => Input::Nothing,
            None if io::stdin().is_terminal() => Input::Terminal(self.helper.as_deref()),
            None => Input::Inherited,
        };
        let mut job = self.start(Sink::forward(), input)?;
        let outcome = job.watch(Some(&signals))?;
        self.elder.iter().for_each(|elder| job.family().report(&outcome, elder));
        Ok(outcome)
    }

    /// Runs the job with no input, and returns its stdout and stderr, merged line by line.
    ///
    /// It leaves signals and other children alone, so several threads may each run a job.
    pub fn output(&self) -> Result<(Outcome, String), Error> {
        let mut text = Vec::new();
        let outcome = self.start(Sink::Capture(&mut text), Input::Nothing)?.watch(None)?;
        Ok((outcome, String::from_utf8_lossy(&text).into_owned()))
    }

    fn start<'a>(&self, sink: Sink<'a>, input: Input<'_>) -> Result<Job<'a>, Error> {
        if self.programs.iter().map(|program| program.ranks).min().unwrap_or(0) == 0 {
            return Err(Error::NoRanks);
        }
        let ranks = self.programs.iter().map(|program| u64::from(program.ranks)).sum();
        Error::check_size(ranks)?;
        make_room_for_descriptors(ranks)?;
        let placement = Placement::new(&self.programs, &self.hosts, hosts::is_this_host);
        let mut server = Server::new(&placement.programs, &placement.nodes, self.invitation.as_deref());
        let ledger = placement.hosts.iter().any(Option::is_some).then(LedgerWriter::new);
        server.ledger = ledger.transpose().map_err(Error::during(SETTING_UP))?;
        let limit = self.timeout.and_then(|timeout| Limit::new(timeout, self.examiner.clone()));
        let job = Job::new(roster(&placement), server, limit, sink, self.labelled);
        let mut job = job.map_err(Error::during(SETTING_UP))?;
        let id = weft_fabric::random();
        // Other hosts come first, since they take longer.
        for (node, host) in placement.hosts.iter().enumerate() {
            let Some(host) = host else { continue };
            let helper = self.helper.as_deref().ok_or_else(|| Error::NoHelper(host.clone()))?;
            let has_input = node == 0 && !matches!(input, Input::Nothing);
            let crew = self.crew(id, &placement, node);
            let remote = Remote::start(host, &self.shell, helper, crew, has_input)?;
            job.add_remote(remote).map_err(Error::during(SETTING_UP))?;
        }
        if let Some(node) = placement.hosts.iter().position(Option::is_none) {
            job.pins = self.crew(id, &placement, node).start(input, &mut job)?;
        }
        Ok(job)
    }

    fn crew(&self, job_id: u64, placement: &Placement, node: usize) -> Crew {
        Crew {
            ranks: placement.ranks_on(node),
            programs: self.programs.clone(),
            job_id,
            job_size: placement.nodes.len(),
            env: self.env.clone(),
            binding: self.binding,
            is_spawned: self.invitation.is_some(),
        }
    }
}

fn roster(placement: &Placement) -> Vec<Member> {
    let own_name = hosts::own_name();
    let member = |(rank, &node): (u32, &usize)| {
        let name = placement.hosts[node].as_ref();
        Member {
            rank,
            host: name.unwrap_or(&own_name).clone(),
            is_local: name.is_none(),
            pid: None,
            has_ended: false,
        }
    };
    (0..).zip(&placement.nodes).map(member).collect()
}
