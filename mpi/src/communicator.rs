//! Communicators, and the ranks and tags that are valid in one.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use weft_transport::{Group, Rank, Tag};

use crate::attribute::Attributes;
use crate::errhandler::Errhandler;
use crate::error::{Class, Error, Result, bail, error};
use crate::handle::{CommHandle, Handle};
use crate::held::Held;
use crate::name::Name;
use crate::table::Table;
use crate::topology::Topology;
use crate::{abi, check, group, runtime};

static CREATED: Table<CommHandle, Created> = Table::new();
static WORLD: Details = Details::new("MPI_COMM_WORLD");
static SELF: Details = Details::new("MPI_COMM_SELF");
/// Null unless this job was spawned and has kept its intercommunicator.
static PARENT: AtomicU32 = AtomicU32::new(abi::COMM_NULL.0);

pub struct Created {
    group: Group,
    details: Details,
}

impl Created {
    /// Waits for its transfers and its other members. A persistent request that outlives it keeps its links.
    pub fn disconnect(self: Arc<Self>) -> Result<()> {
        Ok(Arc::try_unwrap(self)
            .map_or_else(|shared| shared.group.barrier(), |own| own.group.disconnect())?)
    }
}

/// What a communicator has besides its members.
pub struct Details {
    pub name: Name,
    pub attributes: Attributes,
    pub topology: OnceLock<Arc<Topology>>,
    /// How many times `MPI_Comm_idup` has copied it.
    pub duplicates: AtomicU64,
    pub agreement: check::Agreement,
}

impl Details {
    const fn new(name: &'static str) -> Self {
        Self {
            name: Name::new(name),
            attributes: Attributes::new(),
            topology: OnceLock::new(),
            duplicates: AtomicU64::new(0),
            agreement: check::Agreement::new(),
        }
    }
}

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
            _ => &CREATED.get(handle)?.group,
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

    pub fn details(self) -> Result<&'static Details> {
        Ok(match self.handle {
            abi::COMM_WORLD => &WORLD,
            abi::COMM_SELF => &SELF,
            handle => &CREATED.get(handle)?.details,
        })
    }

    /// Keeps its group usable after the program has freed it.
    pub fn hold(self) -> Held<Self> {
        Held::new(self, self.handle.index().and_then(|_| CREATED.share(self.handle).ok()))
    }

    /// Makes a communicator that inherits this one's error handler.
    pub fn adopt(self, group: Group) -> Result<CommHandle> {
        let child = CREATED.insert(Created { group, details: Details::new("") })?;
        Errhandler::of(self.handle).attach(child)?;
        check::created(child);
        Ok(child)
    }

    pub fn adopt_parent(group: Group) -> Result<()> {
        let parent = Self::resolve(abi::COMM_WORLD)?.adopt(group)?;
        PARENT.store(parent.0, Relaxed);
        Self::resolve(parent)?.group.set_name("MPI_COMM_PARENT");
        Self::resolve(parent)?.details()?.name.set(b"MPI_COMM_PARENT");
        Ok(())
    }

    pub fn parent() -> CommHandle {
        CommHandle(PARENT.load(Relaxed))
    }

    /// Frees the handle, which involves no other process. Operations that are under way still complete.
    pub fn take(handle: CommHandle) -> Result<Arc<Created>> {
        let details = Self::resolve(handle)?.details()?;
        if handle.index().is_none() {
            let name = if handle == abi::COMM_WORLD { "MPI_COMM_WORLD" } else { "MPI_COMM_SELF" };
            return Err(error!(Comm, "{name} is predefined and cannot be freed").on(handle));
        }
        details.attributes.clear(handle).map_err(|error| error.on(handle))?;
        check::freed(handle);
        if handle == Self::parent() {
            PARENT.store(abi::COMM_NULL.0, Relaxed);
        }
        // SAFETY: a program may not free a handle that it is passing to another call, and requests do not
        // borrow their group.
        unsafe { CREATED.remove(handle) }
    }

    pub fn compare(self, other: Self) -> c_int {
        if self.handle == other.handle {
            return abi::IDENT;
        }
        // The results are numbered from most alike to least.
        let sides = [Group::members, Group::remote_members]
            .map(|side| group::compare(&side(self.group), &side(other.group)));
        sides.into_iter().fold(abi::CONGRUENT, c_int::max)
    }

    #[inline(always)]
    pub fn is_inter(self) -> bool {
        self.group.remote_size().is_some()
    }

    pub fn require_inter(self) -> Result<Self> {
        if !self.is_inter() {
            bail!(Comm, "{} is not an intercommunicator", self.handle);
        }
        Ok(self)
    }

    pub fn require_intra(self) -> Result<Self> {
        if self.is_inter() {
            bail!(
                Comm,
                "{} is an intercommunicator, which this call does not support: use MPI_Intercomm_merge",
                self.handle
            );
        }
        Ok(self)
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
        ((rank as u32) < self.group.peers()).then_some(Rank(rank as u32))
    }

    #[cold]
    #[inline(never)]
    fn outsider(self, class: Class, role: &str, rank: c_int) -> Error {
        let (side, last) = (if self.is_inter() { "remote " } else { "" }, self.group.peers() - 1);
        Error::new(class, format!("{role} {rank} is not among the communicator's {side}ranks, 0 to {last}"))
    }
}

#[inline(always)]
fn checked_tag(tag: c_int) -> Result<Tag> {
    u32::try_from(tag).map(Tag).map_err(|_| error!(Tag, "tag {tag} is negative"))
}
