//! Taking a job through the chosen benchmarks.

use std::collections::BTreeSet;
use std::time::Duration;

use weft_transport::{Group, Job};

use crate::report::{Report, Row};
use crate::suite::Ranks;
use crate::trial::Trial;
use crate::{Benchmark, Error, Result};

/// What to measure.
#[derive(Debug)]
pub struct Agenda {
    /// The benchmarks, in order.
    pub benchmarks: Vec<&'static Benchmark>,
    /// Message lengths to use instead of each benchmark's own.
    pub sizes: Option<Vec<usize>>,
    /// How long to measure each row for.
    pub time: Duration,
}

impl Agenda {
    /// How many results there will be.
    pub fn rows(&self) -> usize {
        self.benchmarks.iter().map(|benchmark| self.sizes_of(benchmark).len()).sum()
    }

    /// A benchmark that has no sizes has one row.
    fn sizes_of(&self, benchmark: &Benchmark) -> Vec<Option<usize>> {
        match benchmark.sizes {
            [] => vec![None],
            own => self.sizes.as_deref().unwrap_or(own).iter().copied().map(Some).collect(),
        }
    }
}

/// Runs the benchmarks, and gives rank 0 the report. All of two or more ranks call this with the same agenda.
///
/// `beginning` is told the benchmark of each row that this rank takes part in, before any of it is timed.
pub fn run(job: &Job, agenda: &Agenda, beginning: impl Fn(&'static str)) -> Result<Option<Report>> {
    let world = job.world();
    // The first and last ranks are the likeliest to be on different hosts.
    let in_pair = world.rank() == 0 || world.rank() == world.size() - 1;
    let pair = world.split(in_pair.then_some(0), 0)?;
    let mut rows = Vec::new();
    for &benchmark in &agenda.benchmarks {
        let group = match benchmark.ranks {
            Ranks::Pair => pair.as_ref(),
            Ranks::All => Some(world),
        };
        if let Some(group) = group {
            for bytes in agenda.sizes_of(benchmark) {
                beginning(benchmark.name);
                let trial = Trial { job, group, bytes: bytes.unwrap_or_default(), time: agenda.time };
                let samples = (benchmark.measure)(&trial)
                    .map_err(|cause| Error::During { benchmark: benchmark.name, cause: cause.into() })?;
                rows.push(Row::new(benchmark, bytes, group.size(), fabrics(group)?, samples.summary()));
            }
        }
        // Ranks that take no part sleep here.
        world.barrier()?;
    }
    Ok((world.rank() == 0).then(|| Report::new(world.size(), rows)))
}

/// The fabrics of the links that this rank has to the others.
fn fabrics(group: &Group) -> Result<BTreeSet<String>> {
    let others = (0..group.size()).filter(|&rank| group.rank() != rank);
    Ok(others.filter_map(|rank| group.fabric(rank).transpose()).collect::<Result<_, _>>()?)
}
