//! Messages that wait for a receive. Each is in one list for every shape of pattern in use.

use weft_fabric::heap::{self, Heap};

use super::Lists;
use crate::envelope::{EXACT, SHAPES};
use crate::{Envelope, Slab};

/// The messages' ids, listed by what one shape of pattern sees of them.
struct Index {
    lists: Lists<u32>,
    /// Before and after each id.
    neighbours: heap::Vec<[Option<u32>; 2]>,
}

impl Default for Index {
    fn default() -> Self {
        Self { lists: Lists::default(), neighbours: heap::Vec::new_in(Heap) }
    }
}

impl Index {
    fn push(&mut self, key: Envelope, id: u32) {
        if self.neighbours.len() <= id as usize {
            self.neighbours.resize(id as usize + 1, [None; 2]);
        }
        let ends = self.lists.ends(key);
        let last = ends.last.replace(id);
        self.neighbours[id as usize] = [last, None];
        *last.map_or(&mut ends.first, |last| &mut self.neighbours[last as usize][1]) = Some(id);
    }

    fn remove(&mut self, key: Envelope, id: u32) {
        let ([before, after], ends) = (self.neighbours[id as usize], self.lists.ends(key));
        *before.map_or(&mut ends.first, |before| &mut self.neighbours[before as usize][1]) = after;
        *after.map_or(&mut ends.last, |after| &mut self.neighbours[after as usize][0]) = before;
    }
}

struct Entry<T> {
    envelope: Envelope,
    order: u64,
    value: T,
}

/// Messages that wait for a receive.
pub struct Unexpected<T> {
    /// An entry's order is `HIDDEN` once a matched probe has taken it out of the lists.
    entries: Slab<Entry<T>>,
    /// A wildcard shape is indexed from the first time that a receive has it.
    by_shape: [Option<Index>; SHAPES],
    arrivals: u64,
}

const HIDDEN: u64 = 0;

impl<T> Default for Unexpected<T> {
    fn default() -> Self {
        Self { entries: Slab::default(), by_shape: [Some(Index::default()), None, None, None], arrivals: 0 }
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

    fn indexes(&mut self) -> impl Iterator<Item = (usize, &mut Index)> {
        self.by_shape.iter_mut().enumerate().filter_map(|(shape, lists)| Some((shape, lists.as_mut()?)))
    }

    /// The id of the earliest message that matches a receive.
    #[inline(always)]
    pub fn find(&mut self, pattern: Envelope) -> Option<u32> {
        match &self.by_shape[EXACT] {
            _ if self.entries.is_empty() => None,
            Some(Index { lists: Lists { recent: (key, ends), .. }, .. }) if *key == pattern => ends.first,
            _ => self.look_up(pattern),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, pattern: Envelope) -> Option<u32> {
        let (shape, entries) = (pattern.shape(), &self.entries);
        self.by_shape[shape].get_or_insert_with(|| Self::index(entries, shape)).lists.ends(pattern).first
    }

    #[cold]
    fn index(entries: &Slab<Entry<T>>, shape: usize) -> Index {
        let (mut lists, mut ids) = (Index::default(), entries.select(|entry| entry.order != HIDDEN));
        ids.sort_unstable_by_key(|&id| entries[id].order);
        ids.into_iter().for_each(|id| lists.push(entries[id].envelope.widened(shape), id));
        lists
    }

    /// The id of the earliest message with exactly this envelope that passes `test`.
    pub fn search(&self, envelope: Envelope, test: impl Fn(&T) -> bool) -> Option<u32> {
        let index = self.by_shape[EXACT].as_ref()?;
        std::iter::successors(index.lists.first(envelope), |&id| index.neighbours[id as usize][1])
            .find(|&id| test(&self.entries[id].value))
    }

    /// The ids of the messages that can be matched and pass `test`, in no order.
    pub fn select(&self, test: impl Fn(&T) -> bool) -> heap::Vec<u32> {
        self.entries.select(|entry| entry.order != HIDDEN && test(&entry.value))
    }

    /// Every message, in no order.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(_, entry)| &entry.value)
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
