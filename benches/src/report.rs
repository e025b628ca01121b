//! The figures of a run. Field names here are the JSON format.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use crate::Benchmark;
use crate::machine::Machine;
use crate::samples::Summary;
use crate::suite::Rate;

/// Raised when a field is removed or changes its meaning, but not when one is added.
const FORMAT_VERSION: u32 = 1;
const CSV_HEADINGS: &str = "format_version,benchmark,bytes,ranks,fabrics,samples,batch,\
    min_ns,median_ns,mean_ns,p99_ns,p999_ns,max_ns,messages_per_second,bytes_per_second";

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

    /// Writes a heading and then a line for each result.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut out = csv::Writer::from_writer(out);
        out.write_record(CSV_HEADINGS.split(','))?;
        for Row { benchmark, bytes, ranks, fabrics, time, messages_per_second, bytes_per_second, .. } in
            &self.results
        {
            let fabrics = Vec::from_iter(fabrics.iter().map(String::as_str)).join(" ");
            let times = [time.min_ns, time.median_ns, time.mean_ns, time.p99_ns, time.p999_ns, time.max_ns];
            let what = (FORMAT_VERSION, benchmark, bytes, ranks, fabrics, time.samples, time.batch);
            out.serialize((what, times, messages_per_second, bytes_per_second))?;
        }
        out.flush()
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
