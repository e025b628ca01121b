//! Everything that an endpoint keeps for one peer.

use std::io;

use weft_fabric::{Access, Action, RemoteKey, Span};

use super::access::Accesses;
use super::exposure::{Epoch, Exposures, Key};
use super::path::Path;

/// The order of the fields matters: windows must go before the queue pairs that they are bound to, and those
/// before the memory that their requests use.
pub(super) struct VerbsLink {
    pub exposures: Exposures,
    /// Frames take the first, which keeps them in order.
    pub paths: Vec<Path>,
    pub accesses: Accesses,
    pub epoch: Epoch,
    /// What the peer calls this link, in network byte order. Each frame carries it as immediate data.
    pub peer_name: u32,
    pub longest_payload: usize,
    /// The peer's adapter on the first path, if it and ours both have atomics.
    pub atomics: Option<u64>,
}

impl VerbsLink {
    /// Whether the peer made `key` for this link.
    pub fn knows(&self, key: RemoteKey) -> bool {
        let key = Key::from(key);
        key.epoch == self.epoch && (1..=self.paths.len()).contains(&key.paths.into())
    }

    /// Whether an access is one that an adapter would carry out, rather than break the link over.
    pub fn allows(&self, &Access { key, offset, local: Span { len, .. }, action }: &Access) -> bool {
        let is_word = len == size_of::<u64>()
            && (Key::from(key).address as usize).wrapping_add(offset).is_multiple_of(len);
        self.knows(key)
            && (matches!(action, Action::Read | Action::Write) || is_word && self.atomics.is_some())
    }

    /// Says which path `cause` broke. The kind has the engine tell the user, and give up if it keeps happening.
    #[cold]
    pub fn blame(&self, path: usize, cause: io::Error) -> io::Error {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("the RDMA path from {} failed: {cause}", self.paths[path].description),
        )
    }
}
