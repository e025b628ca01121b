//! Weft's microbenchmarks, which use only its public Rust API. `weft bench` runs them.
//!
//! To add one, write a function in `suite/` that calls `Trial::sample`, and list it in [`BENCHMARKS`].

mod error;
mod machine;
mod payload;
mod plot;
mod report;
mod run;
mod samples;
mod suite;
mod table;
mod trial;

pub use crate::error::{Error, Result};
pub use crate::report::Report;
pub use crate::run::{Agenda, run};
pub use crate::suite::{BENCHMARKS, Benchmark};
