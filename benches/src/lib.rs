//! Weft's microbenchmarks, which use only its public Rust API, and its scale [`simulation`]. `weft bench` runs them.
//!
//! To add one, write a function in `suite/` that calls `Trial::sample`, and list it in [`BENCHMARKS`].

mod chart;
mod error;
pub mod growth;
mod machine;
mod payload;
mod plot;
mod report;
mod run;
mod samples;
pub mod simulation;
mod suite;
mod table;
mod trial;
pub mod units;

pub use crate::error::{Error, Result};
pub use crate::machine::Machine;
pub use crate::report::Report;
pub use crate::run::{Agenda, run};
pub use crate::suite::{BENCHMARKS, Benchmark};
