//! `weft inspect`.

mod collectives;
mod details;
mod diagnosis;
mod links;
mod near_misses;
mod processes;
mod sites;
mod survey;
mod waits;
mod words;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use self::diagnosis::Diagnosis;
use self::survey::Survey;
use crate::run::seconds;

/// The job is about to be ended, so its ranks get longer to answer than someone at a terminal would give them.
const PATIENCE_AT_TIMEOUT: Duration = Duration::from_millis(2500);

#[derive(Args)]
#[command(after_help = "The job keeps running. Jobs that it is connected to are inspected with it.")]
pub struct Options {
    /// A launcher, or any rank
    #[arg(value_name = "PID", required = true)]
    pids: Vec<u32>,
    /// Show every rank apart, with all of its links and its whole flight record
    #[arg(long)]
    all: bool,
    /// Print JSON instead of text
    #[arg(long, conflicts_with = "all")]
    json: bool,
    /// How long a rank has to answer
    #[arg(long, value_name = "SECS", value_parser = patience, default_value = "1")]
    wait: Duration,
}

fn patience(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?).filter(|wait| wait.as_secs() <= 3600).ok_or("expected at most 3600 seconds")
}

pub fn execute(Options { pids, all, json, wait }: Options) -> Result<ExitCode> {
    let survey = Survey::of(&pids, wait)?;
    let diagnosis = Diagnosis::of(&survey);
    let mut out = io::stdout().lock();
    let written = if json {
        let ranks: Vec<_> = survey
            .seen
            .values()
            .map(|seen| json!({"polling": seen.is_polling(), "state": seen.now}))
            .collect();
        let absent: Vec<_> = survey.absent.values().collect();
        writeln!(out, "{:#}", json!({"version": 1, "diagnosis": diagnosis, "ranks": ranks, "absent": absent}))
    } else {
        // The details come later, since finding source lines in a large program takes a while.
        writeln!(out, "{diagnosis}").and_then(|()| write!(out, "{}", details::of(&survey, all)))
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Says on standard error why the job that this process launched has not ended, if it uses Weft.
pub fn explain_timeout() {
    let Ok(survey) = Survey::of(&[std::process::id()], PATIENCE_AT_TIMEOUT) else { return };
    crate::report(Diagnosis::of(&survey));
    let _ = io::stderr().write_all(details::of(&survey, false).as_bytes());
}
