//! The simulated machine: LogGP between nodes, and cache transfers within one.

use clap::{Args, value_parser};
use serde::Serialize;

/// The defaults are round figures for 200 Gb/s InfiniBand under a few switches. None was measured on an adapter.
#[derive(Args, Clone, Copy, Debug, Serialize)]
#[command(next_help_heading = "The model", about = None, long_about = None)]
pub struct Model {
    /// The ranks on each node
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..=256))]
    pub ranks_per_node: u32,
    /// Nanoseconds from one adapter to another
    #[arg(long = "latency", value_name = "NS", default_value_t = 1000.0, value_parser = amount)]
    pub latency_ns: f64,
    /// Nanoseconds of a core's time to send a message between nodes, and again to receive it
    #[arg(long = "overhead", value_name = "NS", default_value_t = 200.0, value_parser = amount)]
    pub overhead_ns: f64,
    /// The fewest nanoseconds between two messages from one node's adapter
    #[arg(long = "gap", value_name = "NS", default_value_t = 20.0, value_parser = amount)]
    pub gap_ns: f64,
    /// Gigabytes a second through an adapter
    #[arg(long = "bandwidth", value_name = "GB/S", default_value_t = 25.0, value_parser = amount)]
    pub bandwidth_gb_per_s: f64,
    /// Nanoseconds for a core to fetch a cache line that another has written
    #[arg(long = "hop", value_name = "NS", default_value_t = 100.0, value_parser = amount)]
    pub hop_ns: f64,
    /// Gigabytes a second that a core copies or sums
    #[arg(long = "copy", value_name = "GB/S", default_value_t = 10.0, value_parser = amount)]
    pub copy_gb_per_s: f64,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (1e-3..=1e9).contains(number));
    number.ok_or("expected a number from 0.001 to 1e9")
}
