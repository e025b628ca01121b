//! Both sides of job start-up for Weft.
//!
//! A rank learns its place in the job, and swaps addresses with its peers, through a [`Launcher`].
//! A [`Plan`] is the other side: it starts a job, on this host or on others, and watches it to its [`Outcome`].
//! A running process starts a further job as its [`Offspring`].

mod client;
mod error;
mod hosts;
mod job;
mod ledger;
mod mapping;
mod mask;
mod offspring;
pub mod slurm;
mod wire;

pub use client::Launcher;
pub use error::Error;
pub use hosts::Host;
pub use job::{Binding, Member, Outcome, Plan, Program, RemoteShell, Role};
pub use ledger::Ledger;
pub use mask::with_signals_blocked;
pub use offspring::{Offspring, Order};
