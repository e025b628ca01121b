//! Pairs messages with receives in MPI's order, at a cost that does not grow with the queues.

mod hasher;
mod posted;
mod unexpected;

use std::hash::BuildHasherDefault;

use hashbrown::HashMap;
use weft_fabric::heap::Heap;

use self::hasher::TagsTogether;
pub use self::posted::Posted;
pub(crate) use self::posted::Posting;
pub use self::unexpected::Unexpected;
use crate::{ContextId, Envelope, Rank, Tag};

/// The two ends of a first-in, first-out list. `last` means nothing if there is no `first`.
#[derive(Clone, Copy)]
struct Ends<T> {
    first: Option<T>,
    last: Option<T>,
}

/// A list for each envelope.
struct Lists<T> {
    /// The list changed last lives here rather than in `others`, so a steady exchange never hashes.
    recent: (Envelope, Ends<T>),
    others: HashMap<Envelope, Ends<T>, BuildHasherDefault<TagsTogether>, Heap>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        let recent = (Envelope::new(ContextId(0), Rank(0), Tag(0)), Ends { first: None, last: None });
        Self { recent, others: HashMap::with_hasher_in(Default::default(), Heap) }
    }
}

impl<T: Copy> Lists<T> {
    #[inline(always)]
    fn first(&self, key: Envelope) -> Option<T> {
        match key == self.recent.0 {
            true => self.recent.1.first,
            false if self.others.is_empty() => None,
            false => self.first_of_other(key),
        }
    }

    #[inline(never)]
    fn first_of_other(&self, key: Envelope) -> Option<T> {
        self.others.get(&key)?.first
    }

    #[inline(always)]
    fn ends(&mut self, key: Envelope) -> &mut Ends<T> {
        if key != self.recent.0 {
            self.make_recent(key);
        }
        &mut self.recent.1
    }

    #[cold]
    fn make_recent(&mut self, key: Envelope) {
        if self.recent.1.first.is_some() {
            self.others.insert(self.recent.0, self.recent.1);
        }
        let ends = if self.others.is_empty() { None } else { self.others.remove(&key) };
        self.recent = (key, ends.unwrap_or(Ends { first: None, last: None }));
    }

    /// The first entry of every list.
    fn firsts(&self) -> impl Iterator<Item = T> {
        self.others.values().chain([&self.recent.1]).filter_map(|ends| ends.first)
    }
}
