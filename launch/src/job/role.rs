//! What a launcher starts its helper command to do.

use super::{kin, remote};
use crate::Error;

/// A part that the [helper](crate::Plan::helper) plays when it is given the role's name as its one argument.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// Starts and watches one host's ranks for a launcher on another.
    Agent,
    /// Clears up after a rank that shares the terminal with a launcher that is killed.
    Keeper,
}

impl Role {
    /// The argument that asks for it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Keeper => "keeper",
        }
    }

    /// Plays it, with the launcher on standard input, until the job is over.
    pub fn play(self) -> Result<(), Error> {
        match self {
            Self::Agent => remote::agent::serve().map_err(Error::during("serve the launcher")),
            Self::Keeper => kin::keep().map_err(Error::during("wait for the launcher")),
        }
    }
}
