//! MPI's groups: ordered sets of processes, with no means to communicate.

use std::collections::{HashMap, HashSet};
use std::ffi::c_int;

use weft_transport::MemberId;

use crate::error::{Result, bail};
use crate::handle::GroupHandle;
use crate::table::Table;
use crate::{abi, runtime};

static CREATED: Table<GroupHandle, Vec<MemberId>> = Table::new();

/// A valid group, borrowed for one call.
#[derive(Clone, Copy)]
pub struct Roster(pub &'static [MemberId]);

impl Roster {
    pub fn create(members: Vec<MemberId>) -> Result<GroupHandle> {
        CREATED.insert(members)
    }

    pub fn resolve(handle: GroupHandle) -> Result<Self> {
        Ok(Self(if handle == abi::GROUP_EMPTY { &[] } else { CREATED.get(handle)? }))
    }

    pub fn free(handle: GroupHandle) -> Result<()> {
        if handle == abi::GROUP_EMPTY {
            return Ok(());
        }
        // SAFETY: a program may not free a handle that it is passing to another call.
        unsafe { CREATED.remove(handle) }.map(drop)
    }

    /// This process's rank, or `MPI_UNDEFINED`.
    pub fn rank(self) -> Result<c_int> {
        let me = runtime::get()?.job.solo().members()[0];
        Ok(self.0.iter().position(|&member| member == me).map_or(abi::UNDEFINED, |rank| rank as c_int))
    }

    /// A function from a rank here to the same process's rank in `other`.
    pub fn translator(self, other: Self) -> impl Fn(c_int) -> Result<c_int> {
        let ranks: HashMap<_, c_int> = other.0.iter().zip(0..).collect();
        move |rank| match self.0.get(rank as usize) {
            Some(member) => Ok(ranks.get(member).copied().unwrap_or(abi::UNDEFINED)),
            None if rank == abi::PROC_NULL => Ok(rank),
            None => bail!(Rank, "there is no rank {rank} in a group of {}", self.0.len()),
        }
    }
}

/// `MPI_IDENT`, `MPI_SIMILAR` or `MPI_UNEQUAL`.
pub fn compare(first: &[MemberId], second: &[MemberId]) -> c_int {
    if first == second {
        abi::IDENT
    } else if first.iter().collect::<HashSet<_>>() == second.iter().collect() {
        abi::SIMILAR
    } else {
        abi::UNEQUAL
    }
}
