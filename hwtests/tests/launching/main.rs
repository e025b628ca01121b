//! Jobs started as users start them: over ssh, under Slurm and Hydra, in containers, and from an installation.

mod containers;
mod hydra;
mod packaging;
mod session;
mod slurm;
mod ssh;
