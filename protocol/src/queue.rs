//! First in, first out, on the lock-free heap, which `VecDeque` cannot use.

use weft_fabric::heap::{self, Heap};

pub(crate) struct Queue<T> {
    items: heap::Vec<T>,
    head: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: heap::Vec::new_in(Heap), head: 0 }
    }
}

impl<T: Copy> Queue<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    #[inline]
    pub fn front(&self) -> Option<T> {
        self.items.get(self.head).copied()
    }

    pub fn front_mut(&mut self) -> Option<&mut T> {
        self.items.get_mut(self.head)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let item = self.front()?;
        self.head += 1;
        if self.head * 2 >= self.items.len() {
            self.items.copy_within(self.head.., 0);
            self.items.truncate(self.items.len() - self.head);
            self.head = 0;
        }
        Some(item)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}
