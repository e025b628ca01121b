//! Where a suite's jobs run. No place has a route to the outside.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use weft_hwtests::guest::{Guest, quote};
use weft_hwtests::rig::{Host, Network};

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Site {
    /// One host that has only loopback
    #[default]
    Shm,
    /// Two hosts made from namespaces, with even ranks on one and odd ranks on the other
    Tcp,
    /// A Soft-RoCE guest, with verbs as the only fabric
    Verbs,
}

enum Machines {
    One(Host),
    Two { hosts: [Host; 2], _switch: Network },
    Guest,
}

pub struct Place {
    machines: Machines,
    build: PathBuf,
}

/// A program to run under `weft run`.
pub struct Launch {
    ranks: u32,
    folder: PathBuf,
    /// Quoted for a shell, as are the variables.
    words: Vec<String>,
    variables: Vec<String>,
}

impl Launch {
    pub fn new(ranks: u32, folder: &Path, program: impl AsRef<OsStr>) -> Self {
        Self { ranks, folder: folder.into(), words: vec![quote(program)], variables: Vec::new() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(quote));
        self
    }

    /// Sets a variable, given as `NAME=value`.
    pub fn env(mut self, assignment: impl AsRef<OsStr>) -> Self {
        self.variables.push(quote(assignment));
        self
    }
}

/// How a job ended.
pub struct Ending {
    pub code: i32,
    /// Its stdout and stderr.
    pub output: String,
}

impl Place {
    pub fn new(site: Site, build: PathBuf) -> Result<Self> {
        let machines = match site {
            Site::Shm => {
                let host = Network::new().unplugged_host("a");
                // Some tests look their own host up.
                host.set_hosts_file("127.0.0.1 localhost a\n");
                Machines::One(host)
            }
            Site::Tcp => {
                let network = Network::new();
                Machines::Two { hosts: ["a", "b"].map(|name| network.host(name)), _switch: network }
            }
            Site::Verbs => Machines::Guest,
        };
        let place = Self { machines, build };
        place.require("weft")?;
        place.require("libmpich.so.12")?;
        Ok(place)
    }

    /// Fails unless the build has `file`. The loader would otherwise fall back on another MPI's.
    pub fn require(&self, file: &str) -> Result<()> {
        let path = self.build.join(file);
        ensure!(path.exists(), "there is no {}: run `cargo build`", path.display());
        Ok(())
    }

    pub fn run(&self, launch: &Launch, timeout: Duration) -> Result<Ending> {
        let script = |fabrics: &str, entrance: &str| {
            let weft = quote(self.build.join("weft"));
            format!(
                "env {fabrics} {} {weft} run --timeout {} -n {} {entrance} env --chdir {} {} 2>&1 </dev/null",
                launch.variables.join(" "),
                timeout.as_secs(),
                launch.ranks,
                quote(&launch.folder),
                launch.words.join(" ")
            )
        };
        match &self.machines {
            Machines::One(host) => run_on(host, &script("", "")),
            Machines::Two { hosts, .. } => {
                let [even, odd] = hosts.each_ref().map(Host::entrance);
                let entrance = format!(
                    r#"unset MPI_LOCALRANKID MPI_LOCALNRANKS
                       case $((PMI_RANK % 2)) in 0) exec {even} "$@";; 1) exec {odd} "$@";; esac"#
                );
                run_on(&hosts[0], &script("WEFT_FABRICS=shm:tcp", &format!("sh -c {} sh", quote(entrance))))
            }
            Machines::Guest => {
                let (code, output) = Guest::single().output(&script("WEFT_FABRICS=verbs", ""));
                Ok(Ending { code, output })
            }
        }
    }

    /// How many packets have crossed the network that this place is meant to test, if there is one.
    pub fn packets(&self) -> Option<u64> {
        let counts = match &self.machines {
            Machines::One(_) => return None,
            Machines::Two { hosts, .. } => hosts[1].shell("cat /sys/class/net/eth0/statistics/rx_packets"),
            Machines::Guest => {
                Guest::single().shell("cat /sys/class/infiniband/*/ports/1/hw_counters/rcvd_pkts")
            }
        };
        Some(counts.lines().filter_map(|count| count.parse::<u64>().ok()).sum())
    }
}

fn run_on(host: &Host, script: &str) -> Result<Ending> {
    let ended = host.within(|| Command::new("sh").args(["-c", script]).stdin(Stdio::null()).output())?;
    Ok(Ending {
        code: ended.status.code().unwrap_or(-1),
        output: String::from_utf8_lossy(&ended.stdout).into(),
    })
}
