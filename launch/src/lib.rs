//! Both sides of job start-up for Weft.
//!
//! A rank learns its place in the job, and swaps addresses with its peers, through a [`Launcher`].
//! A [`Plan`] is the other side: it starts a job on this host and watches it to its [`Outcome`].
//! A running process starts a further job as its [`Offspring`].

mod client;
mod error;
mod job;
mod mapping;
mod offspring;
mod wire;

pub use client::Launcher;
pub use error::Error;
pub use job::{Outcome, Plan, Program};
pub use offspring::{Offspring, Order};
