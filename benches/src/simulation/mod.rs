//! What a barrier and an allreduce would cost on a cluster, found by running Weft's own schedules in virtual time.

mod algorithms;
mod cluster;
mod model;
mod program;
mod report;

pub use self::model::Model;
pub use self::report::Simulation;
