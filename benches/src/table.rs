//! A report as people read it.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};

use crate::report::{Report, Row};
use crate::units::{BYTE_RATES, MESSAGE_RATES, TIMES, scaled, size};

const HEADINGS: [&str; 10] =
    ["benchmark", "size", "median", "p99", "p99.9", "mean", "rate", "batch", "ranks", "fabric"];

pub const DEBUG_BUILD: &str = "This is a debug build, so it is slow. Build with --release.";
const METHOD: &str = "\
Times are per operation. To keep the clock out of them, each sample is the mean of one batch of
operations, so percentiles understate a rare slow one. Rates come from the median. Every byte of
every payload was written before it was sent and checked afterwards.";

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Weft {}, {} ranks, on {}", self.weft_version, self.ranks, self.machine)?;
        if self.debug_build {
            writeln!(f, "{DEBUG_BUILD}")?;
        }
        let figures = figures(HEADINGS, self.results.iter().map(cells));
        let mut legend: Vec<_> = self.results.iter().map(|row| [row.benchmark, row.about]).collect();
        legend.dedup();
        write!(f, "\n{figures}\n\n{}\n\n{METHOD}", table(legend).trim_fmt())
    }
}

/// A table whose first column names each row, and whose others hold figures.
pub fn figures(
    headings: impl Into<comfy_table::Row>,
    rows: impl IntoIterator<Item: Into<comfy_table::Row>>,
) -> String {
    let mut table = table(rows);
    table.set_header(headings);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn table(rows: impl IntoIterator<Item: Into<comfy_table::Row>>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
}

fn cells(row: &Row) -> [String; HEADINGS.len()] {
    let time = |nanoseconds| scaled(nanoseconds, TIMES);
    let messages = row.messages_per_second.map(|rate| scaled(rate, MESSAGE_RATES));
    let bytes = row.bytes_per_second.map(|rate| scaled(rate, BYTE_RATES));
    [
        row.benchmark.to_owned(),
        row.bytes.map(size).unwrap_or_default(),
        time(row.time.median_ns),
        time(row.time.p99_ns),
        time(row.time.p999_ns),
        time(row.time.mean_ns),
        messages.or(bytes).unwrap_or_default(),
        row.time.batch.to_string(),
        row.ranks.to_string(),
        Vec::from_iter(row.fabrics.iter().map(String::as_str)).join(","),
    ]
}
