//! Choosing among a suite's tests, running them and counting the results.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use libtest_mimic::Arguments;

use crate::place::{Ending, Place};

/// How many of its last lines are shown for a test that fails. Its log has them all.
const SHOWN_LINES: usize = 12;

/// What a trial that passed has to add to the summary, such as `("benchmarks ran", 17)`.
pub type Counts = Vec<(&'static str, usize)>;

static TOTALS: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());

type Body = Box<dyn FnOnce(&Place, Duration) -> Result<Counts> + Send>;

pub struct Trial {
    /// Like a path. Trials of one program share it.
    pub name: String,
    /// What tells it from the others of that name.
    pub variant: String,
    /// Why it is known not to pass.
    pub excuse: Option<&'static str>,
    /// Whether it takes gigabytes or minutes.
    pub large: bool,
    /// How much memory it needs, if that is much.
    pub gigabytes: f64,
    pub timeout: Duration,
    pub body: Body,
}

impl Trial {
    pub fn new(
        name: impl Into<String>,
        variant: String,
        body: impl FnOnce(&Place, Duration) -> Result<Counts> + Send + 'static,
    ) -> Self {
        let timeout = Duration::from_secs(180);
        Self {
            name: name.into(),
            variant,
            excuse: None,
            large: false,
            gigabytes: 0.0,
            timeout,
            body: Box::new(body),
        }
    }

    fn label(&self) -> String {
        format!("{} {}", self.name, self.variant)
    }

    fn log_name(&self) -> String {
        self.label().replace(['/', ' '], "_")
    }

    fn is_named_by(&self, pattern: &str) -> bool {
        match pattern.strip_suffix('*') {
            Some(start) => self.label().starts_with(start),
            None => Path::new(&self.name).starts_with(pattern) || self.label() == pattern,
        }
    }
}

impl Ending {
    /// Fails, with all that the job printed, unless it `passed`.
    pub fn judge(&self, passed: bool) -> Result<()> {
        ensure!(passed, "{}exit code {}", self.output, self.code);
        Ok(())
    }
}

/// The reason that a list of tests not passing gives for `name`. Each line is a name, spaces and a reason.
pub fn excuse(list: &'static str, name: &str) -> Option<&'static str> {
    entries(list).find(|&(listed, _)| listed == name).map(|(_, reason)| reason)
}

pub fn entries(list: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = list.lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(' ')).map(|(name, reason)| (name, reason.trim()))
}

#[derive(Args)]
pub struct Selection {
    /// Folders or tests, such as `coll`, `coll/allred` or `coll/red*` [default: all]
    names: Vec<String>,
    /// Leave out these
    #[arg(long, value_name = "NAME")]
    skip: Vec<String>,
    /// Only those that failed when last run
    #[arg(long)]
    failed: bool,
    /// Also run those that take gigabytes or minutes, and run one test at a time
    #[arg(long)]
    large: bool,
    /// Also run those that are listed as not passing
    #[arg(long)]
    pub listed: bool,
    /// Name the tests instead of running them
    #[arg(long)]
    list: bool,
    /// The time limit for each test [default: 180, or the suite's own]
    #[arg(long, value_name = "SECS")]
    timeout: Option<u64>,
    /// How many tests run at once
    #[arg(long, short, default_value_t = 2)]
    jobs: usize,
}

impl Selection {
    /// Runs the chosen trials. Each that fails leaves what it printed in `logs`.
    pub fn run(&self, mut trials: Vec<Trial>, place: Place, logs: &Path) -> Result<ExitCode> {
        for name in &self.names {
            ensure!(
                trials.iter().any(|trial| trial.is_named_by(name)),
                "no test is named {name}; try --list"
            );
        }
        trials.retain(|trial| {
            let named = |names: &[String]| names.iter().any(|name| trial.is_named_by(name));
            (self.names.is_empty() || named(&self.names))
                && !named(&self.skip)
                && (!self.failed || logs.join(trial.log_name()).exists())
        });
        fs::create_dir_all(logs)?;
        let (place, memory) = (Arc::new(place), rustix::system::sysinfo().totalram as f64);
        let trials =
            trials.into_iter().map(|trial| self.prepare(trial, place.clone(), memory, logs)).collect();
        let jobs = if self.large { 1 } else { self.jobs };
        let arguments = Arguments { list: self.list, test_threads: Some(jobs), ..Arguments::default() };
        let before = place.packets();
        let conclusion = libtest_mimic::run(&arguments, trials);
        TOTALS.lock().unwrap().iter().for_each(|(what, count)| println!("{count} {what}"));
        if let Some(packets) = place.packets().zip(before).map(|(after, before)| after - before) {
            println!("{packets} packets crossed the network");
            ensure!(packets > 0 || conclusion.num_passed == 0, "the tests did not use the network");
        }
        if conclusion.has_failed() {
            println!("The whole output of each failure is in {}", logs.display());
        }
        Ok(conclusion.exit_code())
    }

    fn prepare(&self, trial: Trial, place: Arc<Place>, memory: f64, logs: &Path) -> libtest_mimic::Trial {
        let large = (trial.large && !self.large).then_some("needs --large");
        let too_large =
            (trial.gigabytes * 2e9 > memory).then_some("needs over half of this machine's memory");
        let left_out = trial.excuse.filter(|_| !self.listed).or(large).or(too_large);
        let label = trial.label() + &left_out.map(|reason| format!(" ({reason})")).unwrap_or_default();
        let log = logs.join(trial.log_name());
        let timeout = self.timeout.map_or(trial.timeout, Duration::from_secs);
        let run = move || {
            let error = match (trial.body)(&place, timeout) {
                Ok(counts) => {
                    let mut totals = TOTALS.lock().unwrap();
                    counts.into_iter().for_each(|(what, count)| *totals.entry(what).or_default() += count);
                    // There is a log only if the last run failed.
                    let _ = fs::remove_file(log);
                    return Ok(());
                }
                Err(error) => error,
            };
            let text = format!("{error:#}\n");
            fs::write(log, &text)?;
            let lines: Vec<_> = text.lines().collect();
            Err(lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n").into())
        };
        libtest_mimic::Trial::test(label, run).with_ignored_flag(left_out.is_some())
    }
}
