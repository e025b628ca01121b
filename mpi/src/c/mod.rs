//! The C interface: one declaration for each MPI function, from which its symbols and its lines in
//! `mpi.h` derive.

mod buffer;
mod collective;
mod communicator;
mod completion;
mod datatype;
mod dynamic;
mod entry;
mod environment;
mod errors;
mod group;
#[cfg(test)]
pub mod header;
mod info;
mod parameter;
mod point_to_point;
mod text;
