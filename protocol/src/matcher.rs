//! Pairs messages with receives in MPI's order, at a cost that does not grow with the queues.

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use weft_fabric::heap::{self, Heap};

use crate::envelope::{EXACT, SHAPES};
use crate::{ContextId, Envelope, Slab};

const NONE: u32 = u32::MAX;

/// The two ends of a list, or the two neighbours of an entry.
#[derive(Clone, Copy)]
struct Pair {
    before: u32,
    after: u32,
}

const EMPTY: Pair = Pair { before: NONE, after: NONE };

/// A first-in, first-out list of ids for each envelope.
struct Lists {
    neighbours: heap::Vec<Pair>,
    /// The list changed last lives here rather than in `others`, so a steady exchange never hashes.
    recent: (Envelope, Pair),
    others: HashMap<Envelope, Pair, FixedState, Heap>,
}

impl Default for Lists {
    fn default() -> Self {
        Self {
            neighbours: heap::Vec::new_in(Heap),
            recent: (Envelope::pattern(ContextId(0), None, None), EMPTY),
            others: HashMap::with_hasher_in(FixedState::default(), Heap),
        }
    }
}

impl Lists {
    #[inline(always)]
    fn first(&self, key: Envelope) -> Option<u32> {
        let first = match key == self.recent.0 {
            true => self.recent.1.before,
            false if self.others.is_empty() => NONE,
            false => self.first_of_other(key),
        };
        (first != NONE).then_some(first)
    }

    #[inline(never)]
    fn first_of_other(&self, key: Envelope) -> u32 {
        self.others.get(&key).map_or(NONE, |ends| ends.before)
    }

    fn next(&self, id: u32) -> Option<u32> {
        Some(self.neighbours[id as usize].after).filter(|&next| next != NONE)
    }

    #[inline(always)]
    fn make_recent(&mut self, key: Envelope) {
        if key != self.recent.0 {
            self.swap_recent(key);
        }
    }

    #[inline(never)]
    fn swap_recent(&mut self, key: Envelope) {
        let ends = if self.others.is_empty() { None } else { self.others.remove(&key) };
        let (old_key, old_ends) = std::mem::replace(&mut self.recent, (key, ends.unwrap_or(EMPTY)));
        if old_ends.before != NONE {
            self.others.insert(old_key, old_ends);
        }
    }

    #[cold]
    fn make_room(&mut self, id: u32) {
        self.neighbours.resize(id as usize + 1, EMPTY);
    }

    #[inline(always)]
    fn push(&mut self, key: Envelope, id: u32) {
        self.make_recent(key);
        if self.neighbours.len() <= id as usize {
            self.make_room(id);
        }
        let last = std::mem::replace(&mut self.recent.1.after, id);
        self.neighbours[id as usize] = Pair { before: last, after: NONE };
        *self.neighbours.get_mut(last as usize).map_or(&mut self.recent.1.before, |last| &mut last.after) =
            id;
    }

    #[inline(always)]
    fn remove(&mut self, key: Envelope, id: u32) {
        self.make_recent(key);
        let (Pair { before, after }, ends) = (self.neighbours[id as usize], &mut self.recent.1);
        *self.neighbours.get_mut(before as usize).map_or(&mut ends.before, |other| &mut other.after) = after;
        *self.neighbours.get_mut(after as usize).map_or(&mut ends.after, |other| &mut other.before) = before;
    }
}

struct Entry<T> {
    envelope: Envelope,
    order: u64,
    value: T,
}

/// Receives that wait for a message.
pub struct Posted<T> {
    entries: Slab<Entry<T>>,
    by_shape: [Lists; SHAPES],
    wildcards: usize,
    posts: u64,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Self { entries: Slab::default(), by_shape: Default::default(), wildcards: 0, posts: 0 }
    }
}

impl<T> Posted<T> {
    /// Adds a receive after all others, and returns its id.
    #[inline(always)]
    pub fn push(&mut self, pattern: Envelope, value: T) -> u32 {
        self.posts += 1;
        let id = self.entries.insert(Entry { envelope: pattern, order: self.posts, value });
        self.wildcards += usize::from(pattern.shape() != EXACT);
        self.by_shape[pattern.shape()].push(pattern, id);
        id
    }

    /// Takes out the earliest receive that matches a message.
    #[inline(always)]
    pub fn take(&mut self, envelope: Envelope) -> Option<T> {
        let id = if self.wildcards > 0 {
            self.unlist_earliest(envelope)?
        } else {
            let id = self.by_shape[EXACT].first(envelope)?;
            self.by_shape[EXACT].remove(envelope, id);
            id
        };
        Some(self.entries.remove(id).value)
    }

    #[inline(never)]
    fn unlist_earliest(&mut self, envelope: Envelope) -> Option<u32> {
        let firsts = (0..SHAPES).filter_map(|shape| self.by_shape[shape].first(envelope.widened(shape)));
        firsts.min_by_key(|&id| self.entries[id].order).inspect(|&id| self.unlist(id))
    }

    fn unlist(&mut self, id: u32) {
        let pattern = self.entries[id].envelope;
        self.wildcards -= usize::from(pattern.shape() != EXACT);
        self.by_shape[pattern.shape()].remove(pattern, id);
    }

    /// Takes out the receive with this id.
    pub fn remove(&mut self, id: u32) -> T {
        self.unlist(id);
        self.entries.remove(id).value
    }

    /// Whether no receive waits.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The patterns that have a wildcard.
    pub fn wildcards(&self) -> impl Iterator<Item = Envelope> {
        self.iter()
            .map(|(_, pattern, _)| pattern)
            .filter(|pattern| pattern.shape() != EXACT)
            .take(self.wildcards)
    }

    /// Every receive with its id and pattern, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, Envelope, &T)> {
        self.entries.iter().map(|(id, entry)| (id, entry.envelope, &entry.value))
    }
}

/// Messages that wait for a receive.
pub struct Unexpected<T> {
    /// An entry's order is `HIDDEN` once a matched probe has taken it out of the lists.
    entries: Slab<Entry<T>>,
    /// A wildcard shape is indexed from the first time that a receive has it.
    by_shape: [Option<Lists>; SHAPES],
    arrivals: u64,
}

const HIDDEN: u64 = 0;

impl<T> Default for Unexpected<T> {
    fn default() -> Self {
        Self { entries: Slab::default(), by_shape: [Some(Lists::default()), None, None, None], arrivals: 0 }
    }
}

impl<T> Unexpected<T> {
    /// Adds a message after all others, and returns its id.
    pub fn push(&mut self, envelope: Envelope, value: T) -> u32 {
        self.arrivals += 1;
        let id = self.entries.insert(Entry { envelope, order: self.arrivals, value });
        self.indexes().for_each(|(shape, lists)| lists.push(envelope.widened(shape), id));
        id
    }

    fn indexes(&mut self) -> impl Iterator<Item = (usize, &mut Lists)> {
        self.by_shape.iter_mut().enumerate().filter_map(|(shape, lists)| Some((shape, lists.as_mut()?)))
    }

    /// The id of the earliest message that matches a receive.
    #[inline(always)]
    pub fn find(&mut self, pattern: Envelope) -> Option<u32> {
        if self.entries.is_empty() {
            return None;
        }
        let (shape, entries) = (pattern.shape(), &self.entries);
        self.by_shape[shape].get_or_insert_with(|| Self::index(entries, shape)).first(pattern)
    }

    #[cold]
    fn index(entries: &Slab<Entry<T>>, shape: usize) -> Lists {
        let (mut lists, mut ids) = (Lists::default(), entries.select(|entry| entry.order != HIDDEN));
        ids.sort_unstable_by_key(|&id| entries[id].order);
        ids.into_iter().for_each(|id| lists.push(entries[id].envelope.widened(shape), id));
        lists
    }

    /// The id of the earliest message with exactly this envelope that passes `test`.
    pub fn search(&self, envelope: Envelope, test: impl Fn(&T) -> bool) -> Option<u32> {
        let lists = self.by_shape[EXACT].as_ref()?;
        std::iter::successors(lists.first(envelope), |&id| lists.next(id))
            .find(|&id| test(&self.entries[id].value))
    }

    /// The ids of the messages that can be matched and pass `test`, in no order.
    pub fn select(&self, test: impl Fn(&T) -> bool) -> heap::Vec<u32> {
        self.entries.select(|entry| entry.order != HIDDEN && test(&entry.value))
    }

    /// The messages that nothing can match.
    pub fn hidden(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter(|(_, entry)| entry.order == HIDDEN).map(|(_, entry)| &entry.value)
    }

    /// Keeps a message under its id, but lets nothing match it.
    pub fn hide(&mut self, id: u32) {
        let entry = &mut self.entries[id];
        let envelope = entry.envelope;
        if std::mem::replace(&mut entry.order, HIDDEN) != HIDDEN {
            self.indexes().for_each(|(shape, lists)| lists.remove(envelope.widened(shape), id));
        }
    }

    /// Takes a message out.
    pub fn remove(&mut self, id: u32) -> (Envelope, T) {
        self.hide(id);
        let Entry { envelope, value, .. } = self.entries.remove(id);
        (envelope, value)
    }

    /// The message with this id.
    pub fn get_mut(&mut self, id: u32) -> (Envelope, &mut T) {
        let entry = &mut self.entries[id];
        (entry.envelope, &mut entry.value)
    }
}
