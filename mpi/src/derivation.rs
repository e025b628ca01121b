//! Making a communicator from the members of another.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use weft_transport::{Group, Rank};

use crate::communicator::Communicator;
use crate::error::{Result, bail};
use crate::group::Roster;
use crate::handle::CommHandle;
use crate::info::Info;
use crate::{abi, check};

impl Communicator {
    pub fn duplicate(self) -> Result<CommHandle> {
        check::bare_collective(self);
        self.copy_onto(self.group.duplicate()?)
    }

    /// A duplicate that waits for no one. Members count these alike, since they call collectives in one order.
    pub fn duplicate_at_once(self) -> Result<CommHandle> {
        self.copy_onto(self.group.numbered_duplicate(self.details()?.duplicates.fetch_add(1, Relaxed)))
    }

    fn copy_onto(self, group: Group) -> Result<CommHandle> {
        let handle = self.adopt(group)?;
        let (old, new) = (self.details()?, Self::resolve(handle)?.details()?);
        if let Some(topology) = old.topology.get() {
            new.topology.get_or_init(|| topology.clone());
        }
        old.attributes.copy_to(self.handle, &new.attributes).inspect_err(|_| drop(Self::take(handle)))?;
        Ok(handle)
    }

    pub fn split(self, color: c_int, key: c_int) -> Result<CommHandle> {
        if color < 0 && color != abi::UNDEFINED {
            bail!(Arg, "color {color} is negative and not MPI_UNDEFINED");
        }
        check::bare_collective(self);
        let part = self.group.split(color.try_into().ok(), key)?;
        part.map_or(Ok(abi::COMM_NULL), |group| self.adopt(group))
    }

    /// The only hardware resource that it tells apart is shared memory.
    pub fn split_by_type(self, kind: c_int, key: c_int, hints: &Info) -> Result<CommHandle> {
        let by_host = match kind {
            abi::COMM_TYPE_SHARED => true,
            abi::COMM_TYPE_HW_GUIDED | abi::COMM_TYPE_RESOURCE_GUIDED => {
                hints.get(b"mpi_hw_resource_type")?.is_some_and(|resource| resource == b"mpi_shared_memory")
            }
            abi::COMM_TYPE_HW_UNGUIDED | abi::UNDEFINED => false,
            _ => bail!(Arg, "{kind} is not a way to split a communicator"),
        };
        self.split(if by_host { self.group.host_color() as c_int } else { abi::UNDEFINED }, key)
    }

    /// Every member calls this. The groups that they give are the same or have no member in common.
    pub fn create(self, group: Roster) -> Result<CommHandle> {
        let ranks = self.ranks_of(group)?;
        match ranks.iter().position(|&rank| rank == self.group.rank()) {
            Some(place) => self.split(if self.is_inter() { 0 } else { ranks[0].0 as c_int }, place as c_int),
            None => self.split(abi::UNDEFINED, 0),
        }
    }

    /// Only the group's members need call this.
    pub fn create_alone(self, group: Roster, tag: c_int) -> Result<CommHandle> {
        let Ok(tag) = u32::try_from(tag) else { bail!(Tag, "tag {tag} is negative") };
        let ranks = self.require_intra()?.ranks_of(group)?;
        if !ranks.contains(&self.group.rank()) {
            return Ok(abi::COMM_NULL);
        }
        self.adopt(self.group.subgroup(&ranks, tag)?)
    }

    /// The rank here of each member of `group`.
    pub fn ranks_of(self, group: Roster) -> Result<Vec<Rank>> {
        let members = self.group.members();
        let translate = group.translator(Roster(&members));
        let rank = |place| match translate(place)? {
            abi::UNDEFINED => bail!(Group, "rank {place} of the group is not a member of the communicator"),
            rank => Ok(Rank(rank as u32)),
        };
        (0..group.0.len() as c_int).map(rank).collect()
    }
}
