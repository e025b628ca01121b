//! A report as people read it.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};

use crate::machine::Machine;
use crate::report::{Report, Row};

const HEADINGS: [&str; 10] =
    ["benchmark", "size", "median", "p99", "p99.9", "mean", "rate", "batch", "ranks", "fabric"];

pub const TIMES: [&str; 4] = ["ns", "µs", "ms", "s"];
pub const BYTE_RATES: [&str; 4] = ["B/s", "kB/s", "MB/s", "GB/s"];

const METHOD: &str = "\
Times are per operation. To keep the clock out of them, each sample is the mean of one batch of
operations, so percentiles understate a rare slow one. Rates come from the median. Every byte of
every payload was written before it was sent and checked afterwards.";

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Machine { host, cpu, kernel } = &self.machine;
        writeln!(f, "Weft {}, {} ranks, on {host} ({cpu}, Linux {kernel})", self.weft_version, self.ranks)?;
        if self.debug_build {
            writeln!(f, "This is a debug build, so it is slow. Build with --release.")?;
        }
        let mut figures = table(self.results.iter().map(cells));
        figures.set_header(HEADINGS);
        figures.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        let mut legend: Vec<_> = self.results.iter().map(|row| [row.benchmark, row.about]).collect();
        legend.dedup();
        write!(f, "\n{}\n\n{}\n\n{METHOD}", figures.trim_fmt(), table(legend).trim_fmt())
    }
}

fn table(rows: impl IntoIterator<Item: Into<comfy_table::Row>>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
}

fn cells(row: &Row) -> [String; HEADINGS.len()] {
    let time = |nanoseconds| scaled(nanoseconds, TIMES);
    let messages =
        row.messages_per_second.map(|rate| scaled(rate, ["msg/s", "k msg/s", "M msg/s", "G msg/s"]));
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

/// Three digits, in the one of `units` that suits. Each is a thousand of the one before.
pub fn scaled(value: f64, units: [&str; 4]) -> String {
    let step = (1..4).take_while(|&step| value >= 0.9995 * 1000_f64.powi(step)).count();
    let value = value / 1000_f64.powi(step as i32);
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {}", units[step])
}

/// Never rounded, since one byte can decide which protocol a message takes.
pub fn size(bytes: usize) -> String {
    let exact = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
        .into_iter()
        .find(|&(unit, _)| bytes > 0 && bytes.is_multiple_of(unit));
    let (unit, name) = exact.unwrap_or((1, "B"));
    format!("{} {name}", bytes / unit)
}

#[cfg(test)]
mod tests {
    use super::{scaled, size};

    #[test]
    fn figures_have_three_digits_and_sizes_are_exact() {
        let times =
            [0.314, 9.996, 999.4, 999.6, 12_345.0, 2e12].map(|ns| scaled(ns, ["ns", "µs", "ms", "s"]));
        assert_eq!(times, ["0.31 ns", "10.0 ns", "999 ns", "1.00 µs", "12.3 µs", "2000 s"]);
        assert_eq!([0, 4096, 4097, 3 << 20].map(size), ["0 B", "4 KiB", "4097 B", "3 MiB"]);
    }
}
