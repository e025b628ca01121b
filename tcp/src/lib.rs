//! The TCP fabric: framed streams over sockets, and reads of large messages that copy nothing in user space.
//!
//! The engine dials, proves who answered, and replays what a broken link lost. This crate is given one
//! connection for each link, and reports when that connection has stopped carrying data.

mod bytes;
mod closing;
mod conduit;
mod connector;
mod endpoint;
mod exposures;
mod health;
mod inbox;
mod link;
mod narrow;
mod outbox;
mod reads;
mod socket;
mod wire;

pub use connector::Tcp;
