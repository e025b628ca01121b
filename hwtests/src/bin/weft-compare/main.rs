//! Times one C program on Weft and on other MPI libraries, in turns, beside what the bare machine can do.

mod contest;
mod library;
mod report;
mod row;
mod samples;
mod setup;
mod site;

use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};

use crate::library::{Kind, Library};
use crate::report::Report;
use crate::row::Row;
use crate::site::Site;

/// A failure's output can be long, and the JSON has all of it.
const LINES_OF_A_FAILURE: usize = 6;

/// Times Weft beside Open MPI, MPICH and Intel MPI. It needs root, a C compiler and an idle machine.
#[derive(Parser)]
#[command(
    after_help = "Lead is the best peer's figure over Weft's. Floor is two bare processes doing the same. Hop is a \
                        cache line's time between the two cores; only samples at a like hop are compared."
)]
struct Arguments {
    /// Where the other libraries are installed [default: those on PATH]
    #[arg(value_name = "PREFIX")]
    peers: Vec<PathBuf>,
    /// Run no other library
    #[arg(long, conflicts_with = "peers")]
    alone: bool,
    /// The folder of Weft's command and libraries
    #[arg(long, value_name = "FOLDER", default_value = "target/release")]
    build: PathBuf,
    /// Only the standard rows that contain this, such as 'shm 2 stream'
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// A row of your own instead: 'FABRIC RANKS CASE NUMBER multiple', whose last two words are optional
    #[arg(long = "row", value_name = "ROW", conflicts_with = "only")]
    rows: Vec<Row>,
    /// How many times each library is run
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..1000))]
    rounds: u32,
    /// The seconds after which a run counts as failed
    #[arg(long, value_name = "SECS", default_value_t = 20, value_parser = value_parser!(u64).range(1..100_000))]
    limit: u64,
    /// Milliseconds to add to each packet between hosts
    #[arg(long, value_name = "MS")]
    delay: Option<u16>,
    /// Also write every figure to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

fn main() -> Result<ExitCode> {
    let Arguments { peers, alone, build, only, mut rows, rounds, limit, delay, json } = Arguments::parse();
    if rows.is_empty() {
        let chosen = |row: &&str| only.is_empty() || only.iter().any(|text| row.contains(text));
        rows = row::STANDARD.lines().filter(chosen).map(str::parse).collect::<Result<_>>()?;
        ensure!(!rows.is_empty(), "no row matches; they are:\n{}", row::STANDARD);
    }
    ensure!(rustix::process::geteuid().is_root(), "this needs root, to keep every job in a private network");
    let json = json
        .map(|path| File::create(&path).with_context(|| format!("cannot write {}", path.display())))
        .transpose()?;
    let folder = tempfile::tempdir()?;
    let mut libraries =
        vec![Library::floor(folder.path())?, Library::weft(&std::path::absolute(build)?, folder.path())?];
    if !alone {
        libraries.extend(Library::peers(&peers, folder.path())?);
    }

    let mut report = Report::new();
    println!("{}", report::line(report::HEADINGS));
    for row in &rows {
        let delay = delay.map(|delay| Duration::from_millis(delay.into()));
        let site = Site::new(row, folder.path(), Duration::from_secs(limit), delay);
        let outcome = contest::hold(row, &site, setup::all(&libraries, row), rounds, &mut report.libraries);
        println!("{outcome}");
        report.results.push(outcome);
    }
    print!("\n{report}");
    for (row, entry, cause) in report.failures() {
        let cause = Vec::from_iter(cause.lines().take(LINES_OF_A_FAILURE)).join("\n    ");
        eprintln!("{row}: {} failed: {cause}", entry.name);
    }
    json.map(|file| serde_json::to_writer_pretty(file, &report)).transpose()?;
    let weft_failed = report.failures().any(|(_, entry, _)| entry.kind == Kind::Weft);
    Ok(if weft_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
