//! Weft's MPI runtime, binary compatible with MPICH and Intel MPI.
//!
//! The crate is a shared library with no Rust interface. `c` declares each MPI function once and turns
//! its arguments into checked values; the modules beside it hold MPI's objects and rules, and call
//! `weft-transport` to move data.
//!
//! Sending, receiving, testing and waiting with a predefined datatype take no lock, allocate nothing and
//! make no atomic read-modify-write in this crate. They are inlined into their entry points, and
//! everything that builds an error is out of line.

mod abi;
mod attribute;
mod buffered;
mod c;
mod check;
mod collective;
mod communicator;
mod completion;
mod data;
mod datatype;
mod derivation;
mod dynamic;
mod errhandler;
mod error;
mod error_code;
mod generalized;
mod group;
mod handle;
mod held;
mod info;
mod memory;
mod name;
mod op;
mod pack;
mod persistent;
mod point_to_point;
mod port;
mod probe;
mod request;
mod runtime;
mod status;
mod table;
mod topology;
mod watch;
mod window;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is reported as an error of the call that it struck, and later calls go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
