//! The figures for each size of job, as a table and pictures. Field names here are the JSON format.

use std::fmt;

use serde::Serialize;

use super::Footprint;
use crate::Machine;
use crate::chart::{Chart, Quantity};
use crate::table::figures;
use crate::units::{BYTES, TIMES, scaled};

/// Raised when a field is removed or changes its meaning, but not when one is added.
const FORMAT_VERSION: u32 = 1;

/// One size of job.
#[derive(Debug, Serialize)]
pub struct Size {
    /// How many there are.
    pub ranks: u32,
    /// From launch to exit, for ranks that only pass a barrier.
    pub start_ns: f64,
    /// What they found.
    #[serde(flatten)]
    pub footprint: Footprint,
}

/// The figures for every size. It displays as a table, and serialises for programs.
#[derive(Debug, Serialize)]
pub struct Growth {
    format_version: u32,
    weft_version: &'static str,
    debug_build: bool,
    #[serde(flatten)]
    machine: Machine,
    results: Vec<Size>,
}

type Figure = (&'static str, fn(&Size) -> f64);

/// Each plot's name, title, quantity and units, and the figures in it.
const PLOTS: [(&str, &str, Quantity, &[Figure]); 3] = [
    (
        "start-up",
        "Launch to exit",
        ("time", TIMES),
        &[
            ("start-up", |size| size.start_ns),
            ("for each rank", |size| size.start_ns / f64::from(size.ranks)),
        ],
    ),
    (
        "memory",
        "Memory of a rank",
        ("memory", BYTES),
        &[
            ("with two peers", |size| size.footprint.rank_bytes),
            ("with all as peers", |size| size.footprint.hub_bytes),
        ],
    ),
    (
        "idle-test",
        "A test with nothing to do",
        ("time", TIMES),
        &[("idle test", |size| size.footprint.idle_test_ns)],
    ),
];

impl Growth {
    /// The `results` are from this machine, smallest first.
    pub fn new(results: Vec<Size>) -> Self {
        let (weft_version, debug_build) = (env!("CARGO_PKG_VERSION"), cfg!(debug_assertions));
        Self { format_version: FORMAT_VERSION, weft_version, debug_build, machine: Machine::this(), results }
    }

    /// Each plot's name, and the plot as SVG.
    pub fn plots(&self) -> impl Iterator<Item = (&'static str, String)> {
        let line = |&(name, figure): &Figure| {
            (name.into(), self.results.iter().map(|size| (size.ranks.into(), figure(size))).collect())
        };
        PLOTS.into_iter().filter_map(move |(name, title, up, figures)| {
            let lines = figures.iter().map(line).collect();
            let chart = Chart {
                title: title.into(),
                across: ("ranks on one host", |ranks| ranks.to_string()),
                up,
                lines,
            };
            Some((name, chart.svg()?))
        })
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Weft {} on {}", self.weft_version, self.machine)?;
        if self.debug_build {
            writeln!(f, "{}", crate::table::DEBUG_BUILD)?;
        }
        let headings =
            ["ranks", "start-up", "for each rank", "memory, two peers", "memory, all peers", "idle test"];
        let rows = self.results.iter().map(|size| {
            let cells = PLOTS.iter().flat_map(|(_, _, (_, units), figures)| {
                figures.iter().map(|(_, figure)| scaled(figure(size), *units))
            });
            Vec::from_iter([size.ranks.to_string()].into_iter().chain(cells))
        });
        write!(f, "\n{}", figures(headings, rows))
    }
}
