//! The shared-memory fabric: rings, single-copy transfers and barrier flags between processes of one host.
//!
//! All shared memory is in sealed memfds that travel as descriptors. Nothing has a name, so nothing
//! outlives the processes, and the size of `/dev/shm` does not matter.

mod chooser;
mod connector;
mod copy;
mod cutter;
mod direct;
mod doorbell;
mod endpoint;
mod flags;
mod link;
mod lookout;
mod mappable;
mod mapping;
mod medium;
mod peer_memory;
mod per_process;
mod pool;
mod processor;
mod reader;
mod ring;
mod route;
mod run;
mod segment;
mod shared;
mod stage;
mod trays;

/// What the lock-free modules are built from. The model-checking tests substitute their own.
mod sync {
    pub use std::sync::atomic::AtomicU64;

    pub use weft_fabric::barrier;
}

pub use connector::{Shm, open};
pub use endpoint::ShmEndpoint;
pub use flags::{BarrierFlags, SleepBits};
pub use lookout::Lookout;
pub use mappable::Mappable;
pub use mapping::{Mapping, Whereabouts};
pub use stage::{Obstacle, Stage};
