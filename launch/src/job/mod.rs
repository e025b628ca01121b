//! The launcher's side: starting a job on this host and watching it to its end.

mod blame;
mod outcome;
mod output;
mod pinning;
mod plan;
mod process;
mod program;
mod readable;
mod server;
mod signals;
mod tether;
mod watch;

pub use outcome::Outcome;
pub use plan::Plan;
pub use program::Program;
