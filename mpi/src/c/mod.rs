//! The C and Fortran interfaces: one declaration for each MPI function, from which its symbols and its lines in
//! `mpi.h` and the `mpi` module derive.

mod attribute;
mod blocks;
mod buffer;
mod callbacks;
mod collective;
mod communicator;
mod completion;
mod conversion;
mod datatype;
mod dynamic;
mod entry;
mod environment;
mod errors;
mod forms;
mod fortran;
#[cfg(test)]
mod fortran_header;
mod group;
#[cfg(test)]
pub mod header;
mod info;
mod legacy;
mod neighbourhood;
mod numbers;
mod op;
mod pack;
mod parameter;
mod point_to_point;
mod reduction;
mod send_modes;
mod text;
mod topology;
mod unsupported;
mod window;
mod window_access;
