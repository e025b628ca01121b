//! Per-link state, looked up on every message.

use crate::LinkId;
use crate::heap::{self, Heap};

/// A value for each link in use. A link that is not in use costs one pointer.
pub struct LinkTable<T> {
    entries: heap::Vec<Option<heap::Box<T>>>,
}

impl<T> Default for LinkTable<T> {
    fn default() -> Self {
        Self { entries: heap::Vec::new_in(Heap) }
    }
}

impl<T> LinkTable<T> {
    /// The value for `link`.
    #[inline(always)]
    pub fn get(&self, link: LinkId) -> Option<&T> {
        self.entries.get(link.index())?.as_deref()
    }

    /// The value for `link`.
    #[inline(always)]
    pub fn get_mut(&mut self, link: LinkId) -> Option<&mut T> {
        self.entries.get_mut(link.index())?.as_deref_mut()
    }

    /// The value for `link`, made if there is none.
    #[inline(always)]
    pub fn get_or_insert_with(&mut self, link: LinkId, make: impl FnOnce() -> T) -> &mut T {
        if self.get(link).is_none() {
            self.insert(link, make());
        }
        self.get_mut(link).expect("just inserted")
    }

    /// Sets the value for `link`.
    #[cold]
    pub fn insert(&mut self, link: LinkId, value: T) {
        if self.entries.len() <= link.index() {
            self.entries.resize_with(link.index() + 1, || None);
        }
        self.entries[link.index()] = Some(heap::Box::new_in(value, Heap));
    }

    /// Takes the value for `link` out.
    pub fn remove(&mut self, link: LinkId) -> Option<T> {
        self.entries.get_mut(link.index())?.take().map(heap::Box::into_inner)
    }

    /// Every id that may have a value. It borrows nothing, so the table can change meanwhile.
    pub fn ids(&self) -> impl Iterator<Item = LinkId> + use<T> {
        (0..self.entries.len() as u32).map(LinkId)
    }

    /// Every link in use, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (LinkId, &T)> {
        self.ids().filter_map(|link| Some((link, self.get(link)?)))
    }
}
