//! `weft bench`.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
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
    /// Message sizes in bytes, such as 8,4K,1M, instead of each benchmark's own
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = size)]
    sizes: Option<Vec<usize>>,
    /// How long to measure each row for
    #[arg(long, value_name = "SECS", value_parser = seconds, default_value = "0.25")]
    time: Duration,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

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
    let plan = Plan::new(ranks, program).args(env::args_os().skip(1)).pin(Settings::from_env()?.pin);
    let Outcome { code, cause } = plan.run()?;
    cause.into_iter().for_each(report);
    Ok(code.into())
}

fn take_part(job: &Job, options: Options) -> Result<ExitCode> {
    let Options { mut benchmarks, ranks, sizes, time, json } = options;
    let (rank, size) = (job.world().rank(), job.world().size());
    if let Some(ranks) = ranks.filter(|&ranks| ranks != size) {
        // Every rank finds this, and one is enough to say so and fail the job.
        ensure!(rank != 0, "-n {ranks} was given, but the launcher started {size} ranks; leave it out");
        return Ok(ExitCode::SUCCESS);
    }
    if benchmarks.is_empty() {
        benchmarks.extend(BENCHMARKS);
    }
    let figures = weft_benches::run(job, &Agenda { benchmarks, sizes, time }).unwrap_or_else(|error| {
        report(format_args!("rank {rank}: {error}"));
        job.abort(1)
    });
    job.finish()?;
    if let Some(figures) = figures {
        let text = if json { serde_json::to_string_pretty(&figures)? } else { figures.to_string() };
        writeln!(io::stdout(), "{text}")?;
    }
    Ok(ExitCode::SUCCESS)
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
