//! A cluster on one machine: hosts made of namespaces, on a switch that can be made to misbehave.
//!
//! The namespaces have no names and no route out, and only this process and its children hold them, so
//! everything vanishes with it. Set-up panics on failure, saying what is missing.
//!
//! ```no_run
//! use weft_hwtests::rig::{Job, Network};
//!
//! let network = Network::new();
//! let (a, b) = (network.host("a"), network.host("b"));
//! network.lose_packets(5);
//! assert_eq!(Job::new([&a, &b], "hostname").succeed().lines().count(), 2);
//! ```

mod cluster;
mod delay;
mod faults;
mod host;
mod job;
mod network;
mod together;
mod tools;

pub use cluster::{Cluster, cache};
pub use delay::Delay;
pub use host::Host;
pub use job::Job;
pub use network::{Family, Network};
pub use together::together;
