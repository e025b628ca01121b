//! The contract between Weft's engine and a fabric, and the types that both sides share.
//!
//! A [`Fabric`] moves frames between two processes, in order. It knows nothing of tags or ranks. With the
//! `testing` feature, `conformance::run` checks an implementation against the contract.

mod alarm;
pub mod barrier;
mod buffer;
pub mod cache;
#[cfg(feature = "testing")]
pub mod conformance;
mod contract;
mod frame;
#[cfg(feature = "testing")]
pub mod fuzz;
pub mod heap;
mod identity;
mod layout;
#[cfg(feature = "testing")]
pub mod memory;
mod remote;
mod table;
pub mod topology;

pub use alarm::{Alarm, Bell};
pub use buffer::{Buffer, Span};
pub use contract::{Connector, Endpoint, Fabric, Link, Offer, Peer, Proposal, Repeats, Sink, Terms};
pub use frame::{Copier, Header, Incoming, Outgoing, WHOLE_PAYLOAD};
pub use identity::{LinkId, ProcessId, random};
pub use layout::Layout;
pub use remote::{Abilities, Access, Action, AtomicDomain, RemoteKey, RemoteMemory, Rights, Token};
pub use table::LinkTable;
