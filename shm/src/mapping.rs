//! Other processes' memory, mapped for plain loads and stores.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustix::process::{Pid, getpid};
use weft_fabric::Span;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::mappable::{self, Signature};
use crate::peer_memory::{map_arena, nonce};
use crate::segment::{self, Segment};

/// Peers' arenas by nonce, so that each is mapped once however much of it is in use.
static ARENAS: Mutex<BTreeMap<u64, Weak<Segment<Signature>>>> = Mutex::new(BTreeMap::new());

/// How a process of the same host finds some bytes of this one.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Whereabouts {
    /// 0 unless the bytes are [`Mappable`](crate::Mappable).
    pid: i32,
    descriptor: u32,
    nonce: u64,
    offset: usize,
    len: usize,
}

impl Whereabouts {
    /// Those of any bytes, mappable or not.
    pub fn of(span: Span) -> Self {
        let found = mappable::locate(span);
        let (pid, (descriptor, offset)) = (found.map(|_| getpid()), found.unwrap_or_default());
        Self { pid: Pid::as_raw(pid), descriptor, nonce: *nonce(), offset, len: span.len }
    }
}

/// Bytes that other processes have mapped too. They stay addressable for as long as this lives.
pub struct Mapping {
    _segment: Option<Arc<Segment<Signature>>>,
    span: Span,
}

impl Mapping {
    /// Maps a peer's bytes, if they are mappable and the kernel lets this process open the peer's files.
    pub fn of_peer(place: Whereabouts) -> Option<Self> {
        if place.len == 0 {
            return Some(Self { _segment: None, span: Span { address: 0, len: 0 } });
        }
        let pid = Pid::from_raw(place.pid.max(0))?;
        let mut arenas = ARENAS.lock().unwrap_or_else(PoisonError::into_inner);
        let arena = arenas.get(&place.nonce).and_then(Weak::upgrade).or_else(|| {
            let arena = Arc::new(map_arena(pid, place.descriptor.into(), place.nonce)?);
            arenas.retain(|_, arena| arena.strong_count() > 0);
            arenas.insert(place.nonce, Arc::downgrade(&arena));
            Some(arena)
        })?;
        Some(Self { span: arena.span(place.offset, place.len)?, _segment: Some(arena) })
    }

    /// A nameless file of `len` zeroes, at least 8, whose memory is taken now so that no access can fault.
    pub fn create_file(len: usize) -> io::Result<OwnedFd> {
        let file = segment::create(len)?;
        segment::commit(&file, 0, len).map(|()| file)
    }

    /// Maps a file that this or another process made with [`Self::create_file`].
    pub fn of_file(file: impl AsFd, len: usize) -> io::Result<Self> {
        let segment = Segment::<Signature>::map(file, len)?;
        Ok(Self { span: segment.span(0, len).expect("that much was mapped"), _segment: Some(segment.into()) })
    }

    /// Where the bytes are in this process.
    pub fn span(&self) -> Span {
        self.span
    }
}
