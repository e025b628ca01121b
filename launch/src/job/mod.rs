//! The launcher's side: starting a job and watching it to its end.

mod blame;
mod crew;
mod family;
mod kin;
mod limit;
mod outcome;
mod output;
mod pinning;
mod placement;
mod plan;
mod process;
mod program;
mod readable;
mod remote;
mod role;
mod roster;
mod server;
mod signals;
mod tether;
mod watch;

pub use outcome::Outcome;
pub use pinning::Binding;
pub use plan::Plan;
pub use program::Program;
pub use remote::RemoteShell;
pub use role::Role;
pub use roster::Member;
