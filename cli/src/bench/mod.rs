//! `weft bench`.

mod output;
mod scale;
mod simulate;
mod sweep;

use std::env;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, value_parser};
use weft_benches::{Agenda, BENCHMARKS, Benchmark};
use weft_launch::{Outcome, Plan};
use weft_transport::{Job, Settings};

use self::output::{Output, progress_bar};
use self::sweep::Sweep;
use crate::report;
use crate::run::seconds;

const DEFAULT_RANKS: u32 = 2;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    after_help = "It starts its own ranks, unless a launcher has started several. WEFT_FABRICS selects the fabric."
)]
pub struct Options {
    #[command(subcommand)]
    study: Option<Study>,
    /// What to measure [default: everything]
    #[arg(value_name = "BENCHMARK", value_parser = benchmark())]
    benchmarks: Vec<&'static Benchmark>,
    /// The number of ranks. Benchmarks of a pair use the first and last, while the rest sleep [default: 2]
    #[arg(short = 'n', value_name = "N", value_parser = value_parser!(u32).range(2..))]
    ranks: Option<u32>,
    /// Message sizes in bytes, such as 8,4K,1M, instead of each benchmark's own. 8..1M doubles from one to the other
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = Sweep::of_sizes)]
    sizes: Option<Vec<Sweep>>,
    /// How long to measure each row for
    #[arg(long, value_name = "SECS", value_parser = seconds, default_value = "0.25")]
    time: Duration,
    #[command(flatten)]
    output: Output,
    /// Print CSV instead of a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Show progress on the terminal, which is the default if that is where errors go
    #[arg(long, overrides_with = "progress")]
    progress: bool,
}

#[derive(Subcommand)]
enum Study {
    /// Measure how start-up, memory and an idle poll grow with the ranks on this host
    Scale(scale::Options),
    /// Run the barrier and allreduce schedules on a simulated cluster
    Simulate(simulate::Options),
}

pub fn execute(options: Options) -> Result<ExitCode> {
    match options.study {
        Some(Study::Scale(options)) => scale::execute(options).map(|()| ExitCode::SUCCESS),
        Some(Study::Simulate(options)) => simulate::execute(options).map(|()| ExitCode::SUCCESS),
        None => measure(options),
    }
}

fn measure(options: Options) -> Result<ExitCode> {
    let job = Job::join()?;
    if job.world().size() == 1 {
        job.finish()?;
        return start_ranks(options.ranks.unwrap_or(DEFAULT_RANKS));
    }
    take_part(&job, options)
}

/// A job of this same program.
fn own_job(ranks: u32) -> Result<Plan> {
    let program = env::current_exe().map_err(|error| anyhow!("cannot find its own path: {error}"))?;
    Ok(Plan::new(ranks, program).pin(Settings::from_env()?.pin))
}

/// Runs this same command as a job.
fn start_ranks(ranks: u32) -> Result<ExitCode> {
    // The ranks write to pipes, and so cannot tell.
    let progress = io::stderr().is_terminal().then(|| "--progress".into());
    let arguments = env::args_os().skip(1).take(1).chain(progress).chain(env::args_os().skip(2));
    let Outcome { code, cause } = own_job(ranks)?.args(arguments).run()?;
    cause.into_iter().for_each(report);
    Ok(code.into())
}

fn take_part(job: &Job, options: Options) -> Result<ExitCode> {
    let Options { mut benchmarks, ranks, sizes, time, output, csv, progress, .. } = options;
    let (rank, size) = (job.world().rank(), job.world().size());
    if let Some(ranks) = ranks.filter(|&ranks| ranks != size) {
        // Every rank finds this, and one is enough to say so and fail the job.
        ensure!(rank != 0, "-n {ranks} was given, but the launcher started {size} ranks; leave it out");
        return Ok(ExitCode::SUCCESS);
    }
    if benchmarks.is_empty() {
        benchmarks.extend(BENCHMARKS);
    }
    if rank == 0
        && let Err(error) = output.prepare()
    {
        report(error);
        job.abort(1);
    }
    let agenda = Agenda { benchmarks, sizes: sizes.map(sweep::sizes), time };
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
    if csv {
        figures.write_csv(io::stdout())?
    } else {
        output.print(&figures)?
    }
    output.save(figures.plots())?;
    Ok(ExitCode::SUCCESS)
}

fn benchmark() -> impl TypedValueParser<Value = &'static Benchmark> {
    let names = BENCHMARKS.iter().map(|benchmark| PossibleValue::new(benchmark.name).help(benchmark.about));
    PossibleValuesParser::new(names)
        .map(|name| BENCHMARKS.iter().find(|benchmark| benchmark.name == name).expect("clap checked it"))
}
