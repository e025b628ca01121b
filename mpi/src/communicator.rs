//! Communicators, and the ranks and tags that are valid in one.

use std::ffi::c_int;

use weft_transport::{Group, Rank, Tag};

use crate::errhandler::Errhandler;
use crate::error::{Class, Error, Result, bail, error};
use crate::handle::CommHandle;
use crate::table::Table;
use crate::{abi, runtime};

static CREATED: Table<CommHandle, Group> = Table::new();

/// A valid communicator, borrowed for one call.
#[derive(Clone, Copy)]
pub struct Communicator {
    pub handle: CommHandle,
    pub group: &'static Group,
}

/// Where a send goes.
#[derive(Clone, Copy)]
pub struct Destination {
    pub rank: Rank,
    pub tag: Tag,
}

/// Which messages a receive or a probe takes; `None` is a wildcard.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub source: Option<Rank>,
    pub tag: Option<Tag>,
}

impl Communicator {
    #[inline(always)]
    pub fn resolve(handle: CommHandle) -> Result<Self> {
        let group = match handle {
            abi::COMM_WORLD => runtime::get()?.job.world(),
            abi::COMM_SELF => runtime::get()?.job.solo(),
            _ => CREATED.get(handle)?,
        };
        Ok(Self { handle, group })
    }

    #[inline(always)]
    pub fn rank(self) -> usize {
        self.group.rank().0 as usize
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.group.size() as usize
    }

    pub fn duplicate(self) -> Result<CommHandle> {
        self.adopt(self.group.duplicate()?)
    }

    pub fn split(self, color: c_int, key: c_int) -> Result<CommHandle> {
        if color < 0 && color != abi::UNDEFINED {
            bail!(Arg, "color {color} is negative and not MPI_UNDEFINED");
        }
        let part = self.group.split(color.try_into().ok(), key)?;
        part.map_or(Ok(abi::COMM_NULL), |group| self.adopt(group))
    }

    fn adopt(self, group: Group) -> Result<CommHandle> {
        let child = CREATED.insert(group)?;
        Errhandler::of(self.handle).attach(child);
        Ok(child)
    }

    /// Involves no other process. Operations that are under way still complete.
    pub fn free(handle: CommHandle) -> Result<()> {
        let predefined = match handle {
            abi::COMM_WORLD => "MPI_COMM_WORLD",
            abi::COMM_SELF => "MPI_COMM_SELF",
            // SAFETY: a program may not free a handle that it is passing to another call, and requests do
            // not borrow their group.
            _ => return unsafe { CREATED.remove(handle) }.map(drop),
        };
        Err(error!(Comm, "{predefined} is predefined and cannot be freed").on(handle))
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn destination(self, rank: c_int, tag: c_int) -> Result<Option<Destination>> {
        let tag = checked_tag(tag)?;
        match self.member(rank) {
            Some(rank) => Ok(Some(Destination { rank, tag })),
            None if rank == abi::PROC_NULL => Ok(None),
            None => Err(self.outsider(Class::Rank, "destination", rank)),
        }
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn pattern(self, rank: c_int, tag: c_int) -> Result<Option<Pattern>> {
        let tag = if tag == abi::ANY_TAG { None } else { Some(checked_tag(tag)?) };
        match self.member(rank) {
            None if rank == abi::PROC_NULL => Ok(None),
            None if rank != abi::ANY_SOURCE => Err(self.outsider(Class::Rank, "source", rank)),
            source => Ok(Some(Pattern { source, tag })),
        }
    }

    #[inline(always)]
    pub fn root(self, rank: c_int) -> Result<Rank> {
        self.member(rank).ok_or_else(move || self.outsider(Class::Root, "root", rank))
    }

    #[inline(always)]
    fn member(self, rank: c_int) -> Option<Rank> {
        // A negative rank becomes a huge one, so one comparison checks both ends.
        ((rank as u32) < self.group.size()).then_some(Rank(rank as u32))
    }

    #[cold]
    #[inline(never)]
    fn outsider(self, class: Class, role: &str, rank: c_int) -> Error {
        Error::new(
            class,
            format!("{role} {rank} is not among the communicator's ranks, 0 to {}", self.size() - 1),
        )
    }
}

#[inline(always)]
fn checked_tag(tag: c_int) -> Result<Tag> {
    u32::try_from(tag).map(Tag).map_err(|_| error!(Tag, "tag {tag} is negative"))
}
