//! Collective algorithms, each written once as a sequence of steps for one member.
//!
//! Whoever takes the [`Steps`] may carry them out at once, keep them for later, or only count them. A schedule
//! handles descriptions of memory and never touches it.
//!
//! Every algorithm combines its operands in the same binary tree (see `fold`), so the bits of a result do not
//! depend on whether the call blocks or a [`Stage`] is used.

mod barrier;
mod blocks;
mod broadcast;
mod call;
mod exchange;
mod fold;
mod gather;
mod reduce;
mod sides;
mod signature;
mod staged;
mod steps;
mod team;

pub use self::barrier::{arrive, barrier, disseminate, release};
pub use self::blocks::Blocks;
pub use self::call::{Across, Collective, Operator};
pub use self::gather::pool;
pub use self::reduce::allreduce;
pub use self::steps::{LARGEST_POST, Stage, Step, Steps};
pub use self::team::{Roster, Team};

/// The most messages that a member sends or takes in one round of a tree or a barrier.
pub const RADIX: u32 = 4;
/// Up to this many bytes, the number of rounds counts for more than the bytes moved.
const SHORT: usize = 16 << 10;
/// So few members can each deal with every other.
const FEW: u32 = 16;
