//! Values named by small numbers, on the lock-free heap.

use std::mem;
use std::ops::{Index, IndexMut};

use weft_fabric::heap::{self, Heap};

/// Stores values under ids that it reuses. No id is `u32::MAX`.
pub struct Slab<T> {
    entries: heap::Vec<Entry<T>>,
    first_vacant: u32,
    len: usize,
}

enum Entry<T> {
    Vacant { next: u32 },
    Occupied(T),
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { entries: heap::Vec::new_in(Heap), first_vacant: 0, len: 0 }
    }
}

impl<T> Slab<T> {
    /// Stores `value` and returns its id.
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        let id = self.first_vacant;
        if id as usize == self.entries.len() {
            self.grow();
        }
        let entry = &mut self.entries[id as usize];
        let Entry::Vacant { next } = *entry else { unreachable!("the vacant list leads to a value") };
        *entry = Entry::Occupied(value);
        (self.first_vacant, self.len) = (next, self.len + 1);
        id
    }

    #[cold]
    fn grow(&mut self) {
        assert!(self.first_vacant < u32::MAX - 1, "more than four billion operations are unfinished");
        self.entries.push(Entry::Vacant { next: self.first_vacant + 1 });
    }

    /// Takes a value out.
    ///
    /// # Panics
    /// If `id` is not in use.
    #[inline(always)]
    pub fn remove(&mut self, id: u32) -> T {
        let vacant = Entry::Vacant { next: self.first_vacant };
        let Entry::Occupied(value) = mem::replace(&mut self.entries[id as usize], vacant) else {
            unreachable!("a vacant entry was removed")
        };
        (self.first_vacant, self.len) = (id, self.len - 1);
        value
    }

    /// The value under `id`, which may come from a peer.
    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&T> {
        match self.entries.get(id as usize)? {
            Entry::Occupied(value) => Some(value),
            Entry::Vacant { .. } => None,
        }
    }

    /// The value under `id`, which may come from a peer.
    #[inline(always)]
    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        match self.entries.get_mut(id as usize)? {
            Entry::Occupied(value) => Some(value),
            Entry::Vacant { .. } => None,
        }
    }

    /// Whether nothing is stored.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every value, with its id.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..self.entries.len() as u32).filter_map(|id| Some((id, self.get(id)?))).take(self.len)
    }

    /// The ids of the values that pass `test`.
    pub fn select(&self, test: impl Fn(&T) -> bool) -> heap::Vec<u32> {
        let mut ids = heap::Vec::new_in(Heap);
        ids.extend(self.iter().filter(|(_, value)| test(value)).map(|(id, _)| id));
        ids
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: u32) -> &T {
        self.get(id).expect("a vacant entry was read")
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut T {
        self.get_mut(id).expect("a vacant entry was read")
    }
}
