//! The C interface: one declaration for each MPI function, from which its symbols and its lines in
//! `mpi.h` derive.

mod buffer;
mod collective;
mod communicator;
mod completion;
mod datatype;
mod entry;
mod environment;
#[cfg(test)]
pub mod header;
mod parameter;
mod point_to_point;
