//! Windows with all that MPI asks of them: any memory, scattered accesses, accumulates and locks.
//!
//! A part that this process can map is reached with loads and stores. Any other goes through the engine's
//! [`Window`](crate::Window): long runs as its puts and gets, and the rest as calls to the owner.

mod call;
mod change;
mod control;
mod direct;
mod lock;
mod opening;
mod remote;
mod roll;
mod service;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::fence;

use weft_fabric::{Buffer, Span};
use weft_shm::Mapping;

pub use self::change::{Change, Reductions};
use self::control::{Block, Control};
pub use self::lock::Lock;
use self::lock::Locks;
pub use self::opening::Memory;
use self::remote::Backlog;
use self::roll::Roll;
use self::service::Home;
pub(crate) use self::service::refusal;
use crate::engine::{EVERYWHERE, Keepsake};
use crate::raw::Request;
use crate::{Group, Rank, Result};

/// Memory that the members of a group open to each other. Its methods panic if a rank is not a member's.
///
/// Changes to a part exclude each other, and one thread's take effect in order. Puts and gets are unordered.
pub struct Window {
    /// `None` if every member has mapped every part.
    engine: Option<crate::Window>,
    locks: Locks,
    group: Group,
    members: Box<[Member]>,
    home: Arc<Home>,
    _mappings: Vec<Mapping>,
}

struct Member {
    size: usize,
    mapped: Option<Mapped>,
    backlog: Backlog,
}

/// A member's memory as this process addresses it.
#[derive(Clone, Copy)]
struct Mapped {
    part: Span,
    /// It lasts only as long as the window.
    control: &'static Control,
}

/// One access to a member's part. Its buffers are equally long once packed.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    /// The member.
    pub rank: Rank,
    /// The bytes there, as if the part began at address 0.
    pub target: Buffer,
    /// What a put or a change sends.
    pub operand: Option<Buffer>,
    /// Where the target's bytes go, as they were before any change.
    pub result: Option<Buffer>,
    /// With `None` it is a put or a get, and has either an operand or a result.
    pub change: Option<Change>,
    /// Gives the owner of the layout of the buffer that is used after the call returns: the result, if any.
    pub keepsake: &'a dyn Fn() -> Option<Keepsake>,
    /// Whether the caller wants a request to wait for.
    pub requested: bool,
}

impl Window {
    /// A group of the window's members for the caller's own use.
    #[inline]
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The size in bytes of a member's part.
    #[inline]
    pub fn size(&self, rank: Rank) -> usize {
        self.members[rank.index()].size
    }

    /// A member's part, if this process can address it.
    pub fn mapped(&self, rank: Rank) -> Option<Span> {
        self.members[rank.index()].mapped.map(|mapped| mapped.part)
    }

    /// Starts an access. Gives a request if one was asked for and the buffers are still in use.
    ///
    /// # Safety
    /// The target lies within the part, unless the window is of [`Memory::Attached`]. The buffers stay valid
    /// and otherwise unused until the request is done or the member has been flushed.
    #[inline(always)]
    pub unsafe fn start(&self, transfer: Transfer<'_>) -> Result<Option<Request>> {
        match self.members[transfer.rank.index()].mapped {
            _ if transfer.target.is_empty() => Ok(None),
            // SAFETY: the caller's promise.
            Some(mapped) => unsafe { direct::perform(mapped, &self.home.roll, transfer) }.map(|()| None),
            // SAFETY: the caller's promise.
            None => unsafe { self.start_remotely(transfer) },
        }
    }

    /// Waits until the accesses started on these members' parts have taken effect.
    #[inline]
    pub fn flush(&self, ranks: impl Iterator<Item = Rank>) -> Result<()> {
        self.settle(ranks, Backlog::is_unflushed)?;
        self.sync();
        Ok(())
    }

    /// Waits until the accesses started on these members' parts are done with their buffers.
    #[inline]
    pub fn flush_locally(&self, ranks: impl Iterator<Item = Rank>) -> Result<()> {
        self.settle(ranks, Backlog::holds_buffers)?;
        // Gets from mapped parts are plain loads, which later accesses could overtake on Arm.
        fence(Acquire);
        self.attend();
        Ok(())
    }

    /// Orders this thread's loads and stores before and after it.
    #[inline]
    pub fn sync(&self) {
        fence(SeqCst);
        self.attend();
    }

    /// A program may poll a window in a loop, which must serve its peers and give way on a crowded host.
    #[inline(always)]
    fn attend(&self) {
        self.group.lane.test(|| EVERYWHERE);
    }

    /// Opens more memory in a window of [`Memory::Attached`]. Says whether it could: it must overlap no other.
    ///
    /// # Safety
    /// The memory stays valid until it is detached or the window is closed.
    pub unsafe fn attach(&self, memory: Span) -> bool {
        self.home.attach(memory)
    }

    /// Takes back the memory that was attached at `address`. Says whether there was any.
    pub fn detach(&self, address: usize) -> bool {
        self.home.detach(address)
    }

    /// Waits until no member can reach this part. Every member calls this.
    pub fn close(self) -> Result<()> {
        match self.engine {
            Some(parts) => parts.close(),
            None => self.group.barrier(),
        }
        .and(self.locks.close())
    }
}
