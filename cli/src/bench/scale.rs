//! `weft bench scale`.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use weft_benches::growth::{Footprint, Growth, Size};
use weft_transport::Job;

use super::output::{Output, progress_bar};
use super::own_job;
use super::sweep::{self, Sweep};

/// The median of so many starts counts.
const STARTS: usize = 3;
const TESTING_TIME: Duration = Duration::from_millis(200);
/// Marks rank 0's figures among whatever the ranks log.
const MARK: &str = "footprint ";

#[derive(Args)]
pub struct Options {
    /// Sizes of job, such as 3,100. A range doubles
    #[arg(short = 'n', value_name = "LIST", value_delimiter = ',', value_parser = Sweep::of_counts, default_value = "2..256")]
    ranks: Vec<Sweep>,
    #[command(flatten)]
    output: Output,
    /// Be a rank of one of the jobs
    #[arg(long, hide = true)]
    part: Option<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Start,
    Footprint,
}

pub fn execute(Options { ranks, output, part }: Options) -> Result<()> {
    let job = Job::join()?;
    if let Some(part) = part {
        return play(&job, part);
    }
    ensure!(job.world().size() == 1, "`bench scale` starts its own jobs; run it without a launcher");
    job.finish()?;
    output.prepare()?;
    let counts = sweep::counts(ranks);
    let bar = progress_bar(io::stderr().is_terminal(), counts.len());
    let sizes: Result<_> = counts
        .into_iter()
        .map(|ranks| {
            bar.set_message(format!("{ranks} ranks"));
            bar.inc(1);
            measure(ranks)
        })
        .collect();
    bar.finish_and_clear();
    let growth = Growth::new(sizes?);
    output.print(&growth)?;
    output.save(growth.plots())
}

fn measure(ranks: u32) -> Result<Size> {
    let run = |part| -> Result<(Duration, String)> {
        let (plan, start) = (own_job(ranks)?.args(["bench", "scale", "--part", part]), Instant::now());
        let (outcome, text) = plan.output()?;
        let cause = outcome.cause.as_ref().map(ToString::to_string).unwrap_or_default();
        ensure!(outcome.success(), "a job of {ranks} ranks failed: {cause}\n{text}");
        Ok((start.elapsed(), text))
    };
    let mut starts = (0..STARTS).map(|_| Ok(run("start")?.0)).collect::<Result<Vec<_>>>()?;
    starts.sort();
    let (_, text) = run("footprint")?;
    let figures = text.lines().find_map(|line| serde_json::from_str(line.strip_prefix(MARK)?).ok());
    let footprint = figures.ok_or_else(|| anyhow!("a job of {ranks} ranks gave no figures:\n{text}"))?;
    Ok(Size { ranks, start_ns: starts[STARTS / 2].as_nanos() as f64, footprint })
}

fn play(job: &Job, part: Part) -> Result<()> {
    match part {
        Part::Start => job.world().barrier()?,
        Part::Footprint => {
            if let Some(footprint) = Footprint::measure(job, TESTING_TIME)? {
                println!("{MARK}{}", serde_json::to_string(&footprint)?);
            }
        }
    }
    Ok(job.finish()?)
}
