//! Both sides of job start-up for Weft.
//!
//! A rank learns its place in the job, and swaps addresses with its peers, through a [`Launcher`].

mod client;
mod error;
mod mapping;
mod wire;

pub use client::Launcher;
pub use error::Error;
