//! The simulated figures, as tables and pictures. Field names here are the JSON format.

use std::{fmt, iter};

use serde::Serialize;
use weft_protocol::schedule::RADIX;

use super::Model;
use super::algorithms::Algorithm;
use crate::chart::Chart;
use crate::table::figures;
use crate::units::{TIMES, scaled, size};

/// Raised when a field is removed or changes its meaning, but not when one is added.
const FORMAT_VERSION: u32 = 1;

/// Every algorithm's time at each number of nodes.
#[derive(Debug, Serialize)]
pub struct Simulation {
    format_version: u32,
    weft_version: &'static str,
    simulated: bool,
    model: Model,
    nodes: Vec<u32>,
    allreduce_bytes: usize,
    weft_radix: u32,
    /// Best first.
    radices: Vec<Standing>,
    results: Vec<Series>,
}

#[derive(Debug, Serialize)]
struct Standing {
    radix: u32,
    /// The geometric mean of its barriers.
    mean_ns: f64,
}

#[derive(Debug, Serialize)]
struct Series {
    collective: &'static str,
    algorithm: String,
    /// One for each of `nodes`.
    times_ns: Vec<Option<f64>>,
}

impl Simulation {
    /// Simulates barriers of each radix, which is 2 or more, and a sum of doubles that has at least so many bytes.
    pub fn run(model: Model, nodes: Vec<u32>, radices: &[u32], bytes: usize) -> Self {
        use Algorithm::*;
        let bytes = bytes.next_multiple_of(size_of::<f64>());
        let others = [FrugalTree, BinomialTree, FlatDissemination, TwoLevels(bytes), FlatDoubling(bytes)];
        let series = |algorithm: Algorithm| Series {
            collective: algorithm.collective(),
            algorithm: algorithm.to_string(),
            times_ns: nodes.iter().map(|&nodes| algorithm.time(&model, nodes)).collect(),
        };
        let results: Vec<_> = radices.iter().copied().map(Radix).chain(others).map(series).collect();
        let standing = |(&radix, series): (&u32, &Series)| {
            let logarithms: f64 = series.times_ns.iter().flatten().map(|time| time.ln()).sum();
            Standing { radix, mean_ns: (logarithms / nodes.len() as f64).exp() }
        };
        let mut radices: Vec<_> = iter::zip(radices, &results).map(standing).collect();
        radices.sort_by(|a, b| a.mean_ns.total_cmp(&b.mean_ns));
        Self {
            format_version: FORMAT_VERSION,
            weft_version: env!("CARGO_PKG_VERSION"),
            simulated: true,
            model,
            nodes,
            allreduce_bytes: bytes,
            weft_radix: RADIX,
            radices,
            results,
        }
    }

    /// Each collective's title, and its algorithms.
    fn collectives(&self) -> impl Iterator<Item = (String, &[Series])> {
        self.results.chunk_by(|a, b| a.collective == b.collective).map(|all| {
            let what = match all[0].collective {
                "allreduce" => format!("allreduce of {}", size(self.allreduce_bytes)),
                other => other.into(),
            };
            (format!("Simulated {what}, {} ranks a node", self.model.ranks_per_node), all)
        })
    }

    /// Each plot's name, and the plot as SVG.
    pub fn plots(&self) -> impl Iterator<Item = (String, String)> {
        let line = |series: &Series| {
            let points = iter::zip(&self.nodes, &series.times_ns)
                .filter_map(|(&nodes, &time)| Some((nodes.into(), time?)));
            (series.algorithm.clone(), points.collect())
        };
        self.collectives().filter_map(move |(title, all)| {
            let lines = all.iter().map(line).collect();
            let chart =
                Chart { title, across: ("nodes", |nodes| nodes.to_string()), up: ("time", TIMES), lines };
            Some((format!("simulated-{}", all[0].collective), chart.svg()?))
        })
    }
}

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Model { latency_ns, overhead_ns, gap_ns, bandwidth_gb_per_s, hop_ns, copy_gb_per_s, .. } =
            self.model;
        writeln!(
            f,
            "Between nodes: latency {latency_ns} ns, overhead {overhead_ns} ns, gap {gap_ns} ns, {bandwidth_gb_per_s} GB/s."
        )?;
        writeln!(f, "Within a node: {hop_ns} ns a cache line, copies at {copy_gb_per_s} GB/s.")?;
        for (title, all) in self.collectives() {
            let headings = iter::once("nodes").chain(all.iter().map(|series| &*series.algorithm));
            let rows = self.nodes.iter().enumerate().map(|(index, nodes)| {
                let time =
                    |series: &Series| series.times_ns[index].map_or("-".into(), |time| scaled(time, TIMES));
                Vec::from_iter(iter::once(nodes.to_string()).chain(all.iter().map(time)))
            });
            writeln!(f, "\n{title}\n\n{}", figures(Vec::from_iter(headings), rows))?;
        }
        let rows = self.radices.iter().map(|Standing { radix, mean_ns }| {
            [radix.to_string(), scaled(*mean_ns, TIMES), format!("{:.2}", mean_ns / self.radices[0].mean_ns)]
        });
        let ranking = figures(["radix", "geometric mean", "over the best"], rows);
        write!(f, "\nSimulated barriers by radix, best first. Weft uses {}.\n\n{ranking}", self.weft_radix)
    }
}
