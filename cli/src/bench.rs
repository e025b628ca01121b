//! `weft bench`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, iter};

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use weft_benches::{Agenda, BENCHMARKS, Benchmark};
use weft_launch::{Outcome, Plan};
use weft_transport::{Job, Settings};

use crate::report;
use crate::run::seconds;

const DEFAULT_RANKS: u32 = 2;
/// A rank holds two buffers of this size, and a slip of the finger should not exhaust a machine's memory.
const LARGEST_SIZE: u64 = 1 << 30;

#[derive(Args)]
#[command(
    after_help = "It starts its own ranks, unless a launcher has started several. WEFT_FABRICS selects the fabric."
)]
pub struct Options {
    /// What to measure [default: everything]
    #[arg(value_name = "BENCHMARK", value_parser = benchmark())]
    benchmarks: Vec<&'static Benchmark>,
    /// The number of ranks. Benchmarks of a pair use the first and last, while the rest sleep [default: 2]
    #[arg(short = 'n', value_name = "N", value_parser = value_parser!(u32).range(2..))]
    ranks: Option<u32>,
    /// Message sizes in bytes, such as 8,4K,1M, instead of each benchmark's own. 8..1M doubles from one to the other
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = sweep)]
    sizes: Option<Vec<Sweep>>,
    /// How long to measure each row for
    #[arg(long, value_name = "SECS", value_parser = seconds, default_value = "0.25")]
    time: Duration,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Print CSV instead of a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also draw each benchmark that has several sizes, as BENCHMARK.svg in this folder
    #[arg(long, value_name = "FOLDER")]
    plot: Option<PathBuf>,
    /// Show progress on the terminal, which is the default if that is where errors go
    #[arg(long, overrides_with = "progress")]
    progress: bool,
}

#[derive(Clone)]
struct Sweep(Vec<usize>);

pub fn execute(options: Options) -> Result<ExitCode> {
    let job = Job::join()?;
    if job.world().size() == 1 {
        job.finish()?;
        return start_ranks(options.ranks.unwrap_or(DEFAULT_RANKS));
    }
    take_part(&job, options)
}

/// Runs this same command as a job.
fn start_ranks(ranks: u32) -> Result<ExitCode> {
    let program = env::current_exe().map_err(|error| anyhow!("cannot find its own path: {error}"))?;
    // The ranks write to pipes, and so cannot tell.
    let progress = io::stderr().is_terminal().then(|| "--progress".into());
    let arguments = env::args_os().skip(1).take(1).chain(progress).chain(env::args_os().skip(2));
    let plan = Plan::new(ranks, program).args(arguments).pin(Settings::from_env()?.pin);
    let Outcome { code, cause } = plan.run()?;
    cause.into_iter().for_each(report);
    Ok(code.into())
}

fn take_part(job: &Job, options: Options) -> Result<ExitCode> {
    let Options { mut benchmarks, ranks, sizes, time, json, csv, plot, progress } = options;
    let (rank, size) = (job.world().rank(), job.world().size());
    if let Some(ranks) = ranks.filter(|&ranks| ranks != size) {
        // Every rank finds this, and one is enough to say so and fail the job.
        ensure!(rank != 0, "-n {ranks} was given, but the launcher started {size} ranks; leave it out");
        return Ok(ExitCode::SUCCESS);
    }
    if benchmarks.is_empty() {
        benchmarks.extend(BENCHMARKS);
    }
    if let Some(folder) = plot.as_ref().filter(|_| rank == 0)
        && let Err(error) = fs::create_dir_all(folder)
    {
        report(format_args!("cannot make {}: {error}", folder.display()));
        job.abort(1);
    }
    let sizes = sizes.map(|sweeps| sweeps.into_iter().flat_map(|sweep| sweep.0).collect());
    let agenda = Agenda { benchmarks, sizes, time };
    let bar = progress_bar(progress && rank == 0, agenda.rows());
    let figures = weft_benches::run(job, &agenda, |benchmark| {
        bar.set_message(benchmark);
        bar.inc(1);
    });
    bar.finish_and_clear();
    let figures = figures.unwrap_or_else(|error| {
        report(format_args!("rank {rank}: {error}"));
        job.abort(1)
    });
    job.finish()?;
    let Some(figures) = figures else { return Ok(ExitCode::SUCCESS) };
    match (json, csv) {
        (true, _) => writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&figures)?)?,
        (_, true) => figures.write_csv(io::stdout())?,
        _ => writeln!(io::stdout(), "{figures}")?,
    }
    if let Some(folder) = plot {
        for (benchmark, svg) in figures.plots() {
            let path = folder.join(format!("{benchmark}.svg"));
            fs::write(&path, svg).map_err(|error| anyhow!("cannot write {}: {error}", path.display()))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// It has no timer, and so is drawn only between rows.
fn progress_bar(wanted: bool, rows: usize) -> ProgressBar {
    let terminal = wanted.then(|| fs::File::options().write(true).open("/dev/tty").ok()).flatten();
    let Some((input, output)) = terminal.and_then(|file| Some((file.try_clone().ok()?, file))) else {
        return ProgressBar::hidden();
    };
    let target = ProgressDrawTarget::term(console::Term::read_write_pair(input, output), 20);
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}").expect("the template is valid");
    ProgressBar::with_draw_target(Some(rows as u64), target).with_style(style)
}

fn benchmark() -> impl TypedValueParser<Value = &'static Benchmark> {
    let names = BENCHMARKS.iter().map(|benchmark| PossibleValue::new(benchmark.name).help(benchmark.about));
    PossibleValuesParser::new(names)
        .map(|name| BENCHMARKS.iter().find(|benchmark| benchmark.name == name).expect("clap checked it"))
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
    let bytes = bytes.filter(|&bytes| bytes <= LARGEST_SIZE).map(|bytes| bytes as usize);
    bytes.ok_or("expected a number of bytes from 0 to 1G, such as 8, 4K or 1M")
}

fn sweep(text: &str) -> Result<Sweep, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let (first, last) = (size(first)?, size(last)?);
    let below =
        iter::successors(Some(first), |&bytes| Some((2 * bytes).max(1))).take_while(|&bytes| bytes < last);
    (first <= last).then(|| Sweep(below.chain([last]).collect())).ok_or("a range goes from small to large")
}
