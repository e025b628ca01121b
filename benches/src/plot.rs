//! A report as pictures: for each benchmark with several sizes, its time or rate against them.

use crate::chart::Chart;
use crate::report::{Report, Row};
use crate::units::{BYTE_RATES, MESSAGE_RATES, TIMES, size};

type Figure = (&'static str, fn(&Row) -> f64);

const TIME: &[Figure] = &[("median", |row| row.time.median_ns), ("p99", |row| row.time.p99_ns)];
const RATE: &[Figure] = &[("median", |row| row.bytes_per_second.or(row.messages_per_second).unwrap_or(0.0))];

impl Report {
    /// Each plot's benchmark, and the plot as SVG.
    pub fn plots(&self) -> impl Iterator<Item = (&'static str, String)> {
        let benchmarks = self.results.chunk_by(|a, b| a.benchmark == b.benchmark);
        benchmarks.filter_map(|rows| Some((rows[0].benchmark, chart(rows).svg()?)))
    }
}

fn chart(rows: &[Row]) -> Chart {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| row.bytes);
    rows.dedup_by_key(|row| row.bytes);
    let (first, bytes) = (rows[0], |row: &Row| row.bytes.unwrap_or_default() as f64);
    let (figures, up) = match (first.bytes_per_second, first.messages_per_second) {
        (Some(_), _) => (RATE, ("rate", BYTE_RATES)),
        (_, Some(_)) => (RATE, ("rate", MESSAGE_RATES)),
        _ => (TIME, ("time", TIMES)),
    };
    let fabrics = Vec::from_iter(first.fabrics.iter().map(String::as_str)).join(", ");
    let line =
        |&(name, figure): &Figure| (name.into(), rows.iter().map(|row| (bytes(row), figure(row))).collect());
    Chart {
        title: format!("{}: {} ranks, {fabrics}", first.benchmark, first.ranks),
        across: ("size", size),
        up,
        lines: figures.iter().map(line).collect(),
    }
}
