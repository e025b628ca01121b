//! The optional part of the contract: reaching into another process's memory.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{LinkId, Span};

/// Names an access when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(pub u32);

/// Lets one peer reach one exposed span. Only the fabric knows what the words mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct RemoteKey(pub [u64; 3]);

/// What a peer may do with an exposed span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rights {
    /// Only [`Action::Read`].
    Read,
    /// Every action.
    All,
}

/// One thing to do to a peer's memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The exposure.
    pub key: RemoteKey,
    /// Where in it to begin. An atomic's word is aligned to 8 bytes.
    pub offset: usize,
    /// Our bytes: what a write sends, or where a read or an atomic's old value (8 bytes) goes.
    pub local: Span,
    /// What to do.
    pub action: Action,
}

/// The kinds of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Copy from the peer.
    Read,
    /// Copy to the peer.
    Write,
    /// Add to a 64-bit word, wrapping.
    FetchAdd(u64),
    /// Replace a 64-bit word if it has the expected value.
    CompareSwap {
        /// The value that it must have.
        expected: u64,
        /// The value that it then gets.
        new: u64,
    },
}

impl Action {
    /// Whether it is one of the two that change a word atomically.
    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }

    /// Carries out an atomic on this processor and returns the old value, if `word` is an aligned word.
    ///
    /// # Safety
    /// `word` is valid for reads and writes.
    pub unsafe fn apply(self, word: Span) -> Option<u64> {
        let is_word = word.len == size_of::<u64>() && word.address.is_multiple_of(word.len);
        // SAFETY: it is valid by the caller's promise, and was just found to be aligned.
        let word = is_word.then(|| unsafe { AtomicU64::from_ptr(word.pointer().cast()) })?;
        match self {
            Self::FetchAdd(addend) => Some(word.fetch_add(addend, SeqCst)),
            Self::CompareSwap { expected, new } => {
                Some(word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|found| found))
            }
            Self::Read | Self::Write => None,
        }
    }
}

impl Access {
    /// Carries it out on `theirs`, the peer's bytes as this process can address them. Says whether it could.
    ///
    /// # Safety
    /// `self.local` and `theirs` are equally long, and valid for the action.
    pub unsafe fn perform_on(&self, theirs: Span) -> bool {
        let (ours, len) = (self.local.pointer(), self.local.len);
        // SAFETY: the caller's promise. An atomic has an old value only if the length is that of a word.
        unsafe {
            match self.action {
                Action::Read => ours.copy_from(theirs.pointer(), len),
                Action::Write => ours.copy_to(theirs.pointer(), len),
                atomic => {
                    return atomic.apply(theirs).map(|old| ours.cast::<u64>().write_unaligned(old)).is_some();
                }
            }
        }
        true
    }
}

/// What a link can do besides reading. The engine does the rest with frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    /// Whether it has [`Action::Write`].
    pub writes: bool,
    /// What carries out atomics on the peer's memory, if it has them.
    pub atomics: Option<AtomicDomain>,
}

/// Atomics on one word exclude each other only within one domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicDomain {
    /// The processors of the peer's host.
    Processor,
    /// The peer's adapter with this id.
    Adapter(u64),
}

/// Transfers that go straight from one application's memory to another's.
pub trait RemoteMemory {
    /// Lets the peer reach `span`, if the fabric can.
    ///
    /// # Safety
    /// `span` stays valid for `rights` until the key is withdrawn or the link detached.
    unsafe fn expose(&mut self, link: LinkId, span: Span, rights: Rights) -> Option<RemoteKey>;

    /// Ends an exposure, once the peer has said that it is done with it. An unknown key is ignored.
    fn withdraw(&mut self, link: LinkId, key: RemoteKey);

    /// Starts an access that lies within its exposure. It may fail, and accesses may end in any order.
    ///
    /// # Safety
    /// `access.local` stays valid and otherwise unused until the access ends or the link is detached.
    unsafe fn start(&mut self, link: LinkId, access: Access, token: Token);

    /// What `link` can do with the exposure behind `key`.
    fn abilities(&mut self, _link: LinkId, _key: RemoteKey) -> Abilities {
        Abilities::default()
    }

    /// Whether reading a message of `len` bytes now is likely to beat having it sent as frames.
    fn prefers_read(&mut self, _link: LinkId, _from: RemoteKey, _len: usize) -> bool {
        true
    }

    /// A message that [`Self::prefers_read`] was asked about has arrived, so a fabric can time its choices.
    fn transferred(&mut self, _link: LinkId, _len: usize) {}
}
