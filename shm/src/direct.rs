//! Accesses to memory that a peer keeps open for any action, which it takes no part in.
//!
//! Such an exposure lasts, so the peer does not watch for reads to help with: that would slow its every poll.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::fence;

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Abilities, Access, Action, AtomicDomain, RemoteKey, Span, Token};

use crate::peer_memory::{Location, PeerMemory, Way};
use crate::reader::{LARGEST_PIECE, location};

/// In a key, instead of the number of an exposure that its owner keeps track of.
const UNTRACKED: u64 = u64::MAX;

pub fn key(span: Span) -> RemoteKey {
    let Location { address, arena } = Location::of(span);
    RemoteKey([address, arena, UNTRACKED])
}

pub fn is_direct(key: RemoteKey) -> bool {
    key.0[2] == UNTRACKED
}

pub fn abilities(memory: &mut PeerMemory, key: RemoteKey) -> Abilities {
    let (direct, place) = (is_direct(key), location(key));
    Abilities {
        writes: direct && memory.reaches(place),
        atomics: (direct && memory.in_reach(place, 0, 0).is_some()).then_some(AtomicDomain::Processor),
    }
}

/// What is left of one link's accesses.
pub struct Direct(heap::Vec<(Access, Token)>);

impl Default for Direct {
    fn default() -> Self {
        Self(heap::Vec::new_in(Heap))
    }
}

impl Direct {
    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, access: Access, token: Token) {
        self.0.push((access, token));
    }

    /// Moves about one piece's worth of bytes, oldest first, and reports the accesses that end.
    ///
    /// # Safety
    /// The local memory of every pushed access is still lent to us.
    pub unsafe fn advance(&mut self, memory: &mut PeerMemory, mut ended: impl FnMut(Token, bool)) {
        let (mut moved, mut over) = (0, 0);
        while moved < LARGEST_PIECE
            && let Some((access, token)) = self.0.get_mut(over)
        {
            let (whole, len) = (access.local, access.local.len.min(LARGEST_PIECE));
            // SAFETY: the caller's promise, and the key shows that the peer has lent its bytes.
            let succeeded = unsafe { perform(memory, Access { local: whole.part(0, len), ..*access }) };
            (access.local, access.offset) = (whole.part(len, whole.len - len), access.offset + len);
            moved += len;
            if !succeeded || access.local.len == 0 {
                ended(*token, succeeded);
                over += 1;
            }
        }
        self.0.drain(..over);
    }
}

/// # Safety
/// Both sides' bytes are lent to us.
unsafe fn perform(memory: &mut PeerMemory, access: Access) -> bool {
    let (Access { offset, local, action, .. }, remote) = (access, location(access.key));
    // SAFETY: the caller's promise.
    let succeeded = unsafe {
        match memory.in_reach(remote, offset, local.len) {
            Some(theirs) => access.perform_on(theirs),
            None if action == Action::Read => memory.copy(Way::FromPeer, local, remote, offset),
            None => action == Action::Write && memory.copy(Way::ToPeer, local, remote, offset),
        }
    };
    if action == Action::Write {
        // A write that has ended is in place, not in this core's store buffer.
        fence(SeqCst);
    } else {
        // A read that has ended precedes later accesses, which Arm could otherwise start first.
        fence(Acquire);
    }
    succeeded
}
