//! Copying to and from another process's own memory.

use std::convert::Infallible;
use std::ffi::CStr;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;
use weft_fabric::Span;

use crate::mappable::{self, ARENA_SIZE, Signature};
use crate::per_process::PerProcess;
use crate::segment::Segment;

/// A value that only this process has, by which peers check that a pid leads here.
pub fn nonce() -> &'static u64 {
    static NONCE: PerProcess<u64> = PerProcess::new();
    let Ok(nonce) = NONCE.get_or_make(|| Ok::<_, Infallible>(weft_fabric::random()));
    nonce
}

/// Where some bytes are in the process that owns them.
#[derive(Clone, Copy)]
pub struct Location {
    pub address: u64,
    /// If they are mappable, the owner's descriptor for its arena above the offset there. Else 0.
    pub arena: u64,
}

const OFFSET_BITS: u32 = ARENA_SIZE.ilog2();

impl Location {
    pub fn of(span: Span) -> Self {
        let arena =
            mappable::locate(span).map_or(0, |(file, offset)| u64::from(file) << OFFSET_BITS | offset as u64);
        Self { address: span.address as u64, arena }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    FromPeer,
    ToPeer,
}

enum Arena {
    Untried,
    Mapped(Segment<Signature>),
    Refused,
}

pub struct PeerMemory {
    pid: Option<Pid>,
    nonce: u64,
    nonce_address: u64,
    /// The peer is this very process.
    same_process: bool,
    /// Cross-memory attach has reached the right process, and has not failed since.
    attachable: bool,
    arena: Arena,
}

impl PeerMemory {
    /// Finds out what works, given the nonce that the peer says it keeps at `address`.
    pub fn probe(pid: Option<Pid>, nonce: u64, address: u64) -> Self {
        let same_process = nonce == *self::nonce();
        let mut memory = Self {
            pid,
            nonce,
            nonce_address: address,
            same_process,
            attachable: false,
            arena: Arena::Untried,
        };
        memory.attachable = memory.shows_nonce();
        memory
    }

    fn shows_nonce(&self) -> bool {
        let mut found = 0_u64;
        let probe = Span::new((&raw mut found).cast(), size_of::<u64>());
        // SAFETY: `found` is ours to write.
        let read =
            self.pid.is_some_and(|pid| unsafe { attach(pid, Way::FromPeer, probe, self.nonce_address) });
        read && found == self.nonce
    }

    /// Whether the peer still has its memory, if that can be told.
    pub fn is_alive(&self) -> Option<bool> {
        (self.same_process || self.attachable).then(|| self.same_process || self.shows_nonce())
    }

    /// Whether [`Self::copy`] is worth trying.
    pub fn reaches(&mut self, remote: Location) -> bool {
        self.same_process || self.attachable || self.mapped(remote, 0, 0).is_some()
    }

    pub fn is_same_process(&self) -> bool {
        self.same_process
    }

    /// Copies between `local` and the peer's bytes `offset` after `remote`. Says whether that worked.
    ///
    /// # Safety
    /// `local` is valid for the access, and the peer has lent its bytes.
    pub unsafe fn copy(&mut self, way: Way, local: Span, remote: Location, offset: usize) -> bool {
        let address = remote.address.wrapping_add(offset as u64);
        if let Some(theirs) = self.in_reach(remote, offset, local.len) {
            let (from, to) = if way == Way::FromPeer { (theirs, local) } else { (local, theirs) };
            // SAFETY: both are valid by the caller's promise.
            unsafe { to.pointer().copy_from(from.pointer(), local.len) };
            return true;
        }
        // SAFETY: the caller's promise.
        self.attachable =
            self.attachable && self.pid.is_some_and(|pid| unsafe { attach(pid, way, local, address) });
        self.attachable
    }

    /// The peer's `len` bytes `offset` after `remote`, if this process can address them.
    pub fn in_reach(&mut self, remote: Location, offset: usize, len: usize) -> Option<Span> {
        let address = (remote.address as usize).wrapping_add(offset);
        self.same_process.then_some(Span { address, len }).or_else(|| self.mapped(remote, offset, len))
    }

    fn mapped(&mut self, remote: Location, offset: usize, len: usize) -> Option<Span> {
        if remote.arena == 0 {
            return None;
        }
        if let Arena::Untried = self.arena {
            self.arena = self.map_arena(remote.arena >> OFFSET_BITS).map_or(Arena::Refused, Arena::Mapped);
        }
        let Arena::Mapped(arena) = &self.arena else { return None };
        arena.span((remote.arena as usize % ARENA_SIZE).checked_add(offset)?, len)
    }

    #[cold]
    fn map_arena(&self, descriptor: u64) -> Option<Segment<Signature>> {
        map_arena(self.pid?, descriptor, self.nonce)
    }
}

/// The arena that `pid` has open as `descriptor`, if that is the process with this nonce.
pub fn map_arena(pid: Pid, descriptor: u64, nonce: u64) -> Option<Segment<Signature>> {
    let mut path = [0; 64];
    write!(&mut path[..], "/proc/{}/fd/{descriptor}", pid.as_raw_nonzero()).ok()?;
    let flags = OFlags::RDWR | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = rustix::fs::open(CStr::from_bytes_until_nul(&path).ok()?, flags, Mode::empty()).ok()?;
    Segment::<Signature>::map(file, ARENA_SIZE).ok().filter(|arena| arena.0.load(Relaxed) == nonce)
}

/// One cross-memory attach. Says whether every byte moved.
unsafe fn attach(pid: Pid, way: Way, local: Span, remote: u64) -> bool {
    let ours = libc::iovec { iov_base: local.pointer().cast(), iov_len: local.len };
    let theirs =
        libc::iovec { iov_base: std::ptr::without_provenance_mut(remote as usize), iov_len: local.len };
    let call = if way == Way::FromPeer { libc::process_vm_readv } else { libc::process_vm_writev };
    // SAFETY: the caller vouches for `local`, and the kernel checks the other range.
    unsafe { call(pid.as_raw_nonzero().get(), &ours, 1, &theirs, 1, 0) == local.len as isize }
}
