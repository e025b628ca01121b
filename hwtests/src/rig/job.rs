//! Starting ranks on the rig's hosts.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;
use std::{env, ptr};

use weft_launch::{Outcome, Plan};

use super::{Host, Network};

/// A program to run as one job, with a host for each rank.
#[derive(Clone)]
#[must_use]
pub struct Job<'a> {
    hosts: Vec<&'a Host>,
    command: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    timeout: Duration,
    hydra: Option<(&'a Network, Vec<String>)>,
}

impl<'a> Job<'a> {
    /// Rank n runs `program` on the nth of `hosts`. Weft's launcher starts them, and uses no network.
    pub fn new(hosts: impl IntoIterator<Item = &'a Host>, program: impl AsRef<OsStr>) -> Self {
        let (hosts, command) = (hosts.into_iter().collect(), vec![program.as_ref().into()]);
        Self { hosts, command, env: Vec::new(), timeout: Duration::from_secs(150), hydra: None }
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Runs each rank's command line as the arguments of a shell script, which may look at `PMI_RANK`.
    pub fn wrap(mut self, script: &str) -> Self {
        self.command.splice(..0, ["sh", "-c", script, "sh"].map(OsString::from));
        self
    }

    /// Sets a variable for every rank.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Ends the job if it runs for longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Has Hydra start it from the head of `network`, given each host's IPv4 address.
    pub fn under_hydra(self, network: &'a Network) -> Self {
        let names: Vec<_> = self.blocks().map(|block| block[0].ipv4()).collect();
        self.under_hydra_as(network, names)
    }

    /// The same, given one name for each run of ranks that share a host.
    pub fn under_hydra_as(mut self, network: &'a Network, names: impl IntoIterator<Item: ToString>) -> Self {
        self.hydra = Some((network, names.into_iter().map(|name| name.to_string()).collect()));
        self
    }

    /// Runs it, and returns its stdout and stderr, merged line by line.
    pub fn output(&self) -> (Outcome, String) {
        let plan = match &self.hydra {
            None => self.direct_plan(),
            Some((network, names)) => self.hydra_plan(network.head(), names),
        };
        let plan = self.env.iter().fold(plan, |plan, (name, value)| plan.env(name, value));
        plan.args(&self.command).pin(Some(false)).timeout(self.timeout).output().expect("cannot start a job")
    }

    /// Runs it, and returns what it printed. Panics unless it succeeds.
    #[track_caller]
    pub fn succeed(&self) -> String {
        let (outcome, text) = self.output();
        assert!(outcome.success(), "{outcome:?}\n{text}");
        text
    }

    fn blocks(&self) -> impl Iterator<Item = &[&'a Host]> {
        self.hosts.chunk_by(|a, b| ptr::eq(*a, *b))
    }

    fn direct_plan(&self) -> Plan {
        let branch = |(rank, host): (usize, &&Host)| format!("{rank}) exec {} \"$@\";;", host.entrance());
        let branches: String = self.hosts.iter().enumerate().map(branch).collect();
        let script = format!("unset MPI_LOCALRANKID MPI_LOCALNRANKS; case $PMI_RANK in {branches} esac");
        Plan::new(self.hosts.len() as u32, "sh").args(["-c", &script, "sh"])
    }

    /// Hydra runs as a job of one, which ties its life to this process's.
    fn hydra_plan(&self, head: &Host, names: &[String]) -> Plan {
        let (mut slots, mut entrances) = (Vec::new(), String::new());
        for (name, block) in names.iter().zip(self.blocks()) {
            slots.push(format!("{name}:{}", block.len()));
            entrances += &format!("{name} {}\n", block[0].entrance());
        }
        let script = format!("unset PMI_FD PMI_RANK PMI_SIZE; exec {} \"$@\"", head.entrance());
        Plan::new(1, "sh")
            .args(["-c", &script, "sh"])
            .args([mpiexec()])
            .args([
                "-launcher",
                "ssh",
                "-launcher-exec",
                REMOTE_SHELL,
                "-localhost",
                &head.ipv4().to_string(),
            ])
            .args(["-hosts", &slots.join(","), "-n", &self.hosts.len().to_string()])
            .env("WEFT_HWTESTS_HOSTS", entrances)
    }
}

const REMOTE_SHELL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/rig/remote-shell");

fn mpiexec() -> OsString {
    let path = env::var_os("WEFT_HWTESTS_MPIEXEC").unwrap_or("mpiexec.hydra".into());
    assert!(
        Command::new(&path).arg("--version").output().is_ok(),
        "cannot run {path:?}: install Debian's `mpich` package, or set WEFT_HWTESTS_MPIEXEC to Hydra's mpiexec"
    );
    path
}
