//! Running one job, on hosts made from namespaces that have no route out.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use weft_hwtests::rig::{Delay, Host, Job, Network};

use crate::library::Kind;
use crate::row::{Fabric, Row};
use crate::samples::Sample;
use crate::setup::Setup;

pub struct Site<'a> {
    row: &'a Row,
    _delays: Vec<Delay>,
    hosts: Vec<Host>,
    network: Network,
    folder: PathBuf,
    limit: Duration,
}

/// What one job found.
pub struct Run {
    /// What the library calls itself.
    pub version: Option<String>,
    pub samples: Vec<Sample>,
}

impl<'a> Site<'a> {
    /// A job may take up to `limit`, and a packet between hosts takes `delay` longer than it need.
    pub fn new(row: &'a Row, folder: &Path, limit: Duration, delay: Option<Duration>) -> Self {
        let (network, mut delays) = (Network::new(), Vec::new());
        let hosts: Vec<_> = match row.fabric {
            Fabric::Hosts(count) => (0..count).map(|number| network.host(&format!("host{number}"))).collect(),
            _ => vec![network.unplugged_host("localhost")],
        };
        if let (Fabric::Hosts(_), Some(delay)) = (row.fabric, delay) {
            delays.extend(hosts.iter().map(|host| network.delay(host, delay / 2)));
        }
        Self { row, _delays: delays, hosts, network, folder: folder.into(), limit }
    }

    pub fn run(&self, setup: &Setup) -> Result<Run> {
        let mut arguments = vec![self.row.case.clone(), self.row.number.to_string()];
        arguments.extend((self.row.multiple && setup.library.kind != Kind::Floor).then(|| "multiple".into()));
        let (text, took) = match self.row.fabric {
            Fabric::Hosts(_) => self.under_hydra(setup, &arguments)?,
            _ => self.under_own_launcher(setup, &arguments)?,
        };
        let version = text.lines().find_map(|line| line.strip_prefix("library "));
        let version = version.map(|version| Vec::from_iter(version.split_whitespace()).join(" "));
        // Libraries with one ABI can stand in for each other without a word.
        let is_weft = version.as_ref().is_some_and(|version| version.starts_with("Weft"));
        ensure!(is_weft == (setup.library.kind == Kind::Weft), "the wrong library was loaded: {version:?}");
        let samples: Vec<_> = match &*self.row.case {
            "start" => vec![Sample { figure: took.as_nanos() as f64, hops: [0.0; 2] }],
            _ => text.lines().filter_map(Sample::parse).collect(),
        };
        ensure!(!samples.is_empty(), "it gave no figures:\n{text}");
        Ok(Run { version, samples })
    }

    fn under_own_launcher(&self, setup: &Setup, arguments: &[String]) -> Result<(String, Duration)> {
        let mut command = Command::new("timeout");
        command.args(["--foreground", "--kill-after", "5", &self.limit.as_secs_f64().to_string()]);
        command.arg(&setup.library.launcher).args(setup.options.split_whitespace());
        if setup.library.kind != Kind::Floor {
            command.args(["-n", &self.row.ranks.to_string()]).arg(&setup.library.program);
        }
        if self.row.is_pinned_pair() {
            fs::write(self.folder.join("hop"), [0; 8])?;
            command.env("COMPARE_HOP", self.folder.join("hop"));
        }
        // Not a pipe, which a rank that outlived its launcher would hold open.
        let log = tempfile::NamedTempFile::new_in(&self.folder)?;
        let output = File::options().append(true).open(&log)?;
        command
            .args(arguments)
            .envs(setup.env.clone())
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let (status, took) = self.hosts[0].within(|| {
            let start = Instant::now();
            (command.status(), start.elapsed())
        });
        let (status, text) =
            (status.context("cannot run `timeout`")?, String::from_utf8_lossy(&fs::read(log)?).into_owned());
        ensure!(took < self.limit, "it did not end within {:?}", self.limit);
        ensure!(status.success(), "{status}:\n{text}");
        Ok((text, took))
    }

    fn under_hydra(&self, setup: &Setup, arguments: &[String]) -> Result<(String, Duration)> {
        let hosts = self.hosts.iter().flat_map(|host| vec![host; self.row.ranks / self.hosts.len()]);
        // Only the ranks get the settings, since Hydra would load a peer's libraries too.
        let settings = setup.env.iter().map(|(name, value)| format!("{name}={}", value.display()));
        let job = Job::new(hosts, "env").args(settings).args([&setup.library.program]).args(arguments);
        let start = Instant::now();
        let (outcome, text) = job.under_hydra(&self.network).timeout(self.limit).output();
        ensure!(outcome.success(), "{outcome:?}:\n{text}");
        Ok((text, start.elapsed()))
    }
}
