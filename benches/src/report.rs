//! The figures of a run. Field names here are the JSON format.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::Benchmark;
use crate::machine::Machine;
use crate::samples::Summary;
use crate::suite::Rate;

/// Raised when a field is removed or changes its meaning, but not when one is added.
const FORMAT_VERSION: u32 = 1;

/// The figures of a run, as rank 0 saw them. It displays as a table, and serialises for programs.
#[derive(Debug, Serialize)]
pub struct Report {
    format_version: u32,
    pub(crate) weft_version: &'static str,
    pub(crate) debug_build: bool,
    #[serde(flatten)]
    pub(crate) machine: Machine,
    pub(crate) ranks: u32,
    pub(crate) results: Vec<Row>,
}

/// One benchmark at one size.
#[derive(Debug, Serialize)]
pub struct Row {
    pub benchmark: &'static str,
    #[serde(skip)]
    pub about: &'static str,
    pub bytes: Option<usize>,
    pub ranks: u32,
    pub fabrics: BTreeSet<String>,
    #[serde(flatten)]
    pub time: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages_per_second: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_per_second: Option<f64>,
}

impl Report {
    pub(crate) fn new(ranks: u32, results: Vec<Row>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            weft_version: env!("CARGO_PKG_VERSION"),
            debug_build: cfg!(debug_assertions),
            machine: Machine::this(),
            ranks,
            results,
        }
    }
}

impl Row {
    pub fn new(
        benchmark: &Benchmark,
        bytes: Option<usize>,
        ranks: u32,
        fabrics: BTreeSet<String>,
        time: Summary,
    ) -> Self {
        let per_second = |rate, amount: usize| {
            (benchmark.rate == Some(rate)).then(|| (amount as f64 * 1e9 / time.median_ns).round())
        };
        Self {
            benchmark: benchmark.name,
            about: benchmark.about,
            bytes,
            ranks,
            fabrics,
            messages_per_second: per_second(Rate::Messages, 1),
            bytes_per_second: per_second(Rate::Bytes, bytes.unwrap_or_default()),
            time,
        }
    }
}
