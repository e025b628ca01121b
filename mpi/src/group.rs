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
pub struct Roster<'a>(pub &'a [MemberId]);

impl<'a> Roster<'a> {
    pub fn create(members: Vec<MemberId>) -> Result<GroupHandle> {
        if members.is_empty() { Ok(abi::GROUP_EMPTY) } else { CREATED.insert(members) }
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
    pub fn translator(self, other: Self) -> impl Fn(c_int) -> Result<c_int> + use<'a> {
        let ranks: HashMap<_, c_int> = other.0.iter().zip(0..).collect();
        move |rank| match self.0.get(rank as usize) {
            Some(member) => Ok(ranks.get(member).copied().unwrap_or(abi::UNDEFINED)),
            None if rank == abi::PROC_NULL => Ok(rank),
            None => bail!(Rank, "there is no rank {rank} in a group of {}", self.0.len()),
        }
    }

    /// Those of its members that are in `other`, or those that are not.
    pub fn sifted(self, other: Self, in_other: bool) -> Vec<MemberId> {
        let others: HashSet<_> = other.0.iter().collect();
        self.0.iter().copied().filter(|member| others.contains(member) == in_other).collect()
    }

    /// The members with these ranks, in that order.
    pub fn picked(self, ranks: impl IntoIterator<Item = c_int>) -> Result<Vec<MemberId>> {
        let mut unpicked: Vec<_> = self.0.iter().copied().map(Some).collect();
        let pick = |rank: c_int| match unpicked.get_mut(rank as usize).map(Option::take) {
            Some(Some(member)) => Ok(member),
            Some(None) => bail!(Rank, "rank {rank} is listed twice"),
            None => bail!(Rank, "there is no rank {rank} in a group of {}", self.0.len()),
        };
        ranks.into_iter().map(pick).collect()
    }

    /// The members in ranges of a first rank, a last rank and a stride.
    pub fn picked_ranges(self, ranges: &[[c_int; 3]]) -> Result<Vec<MemberId>> {
        let steps = |&[first, last, stride]: &[c_int; 3]| {
            let distance = i64::from(last) - i64::from(first);
            if stride == 0 || distance * i64::from(stride) < 0 {
                bail!(Arg, "a stride of {stride} does not lead from rank {first} to rank {last}");
            }
            let rank = move |step| (i64::from(first) + step * i64::from(stride)) as c_int;
            Ok((0..=distance / i64::from(stride)).map(rank))
        };
        self.picked(ranges.iter().map(steps).collect::<Result<Vec<_>>>()?.into_iter().flatten())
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
