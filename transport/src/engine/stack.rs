//! Many threads add, one takes everything. No one ever waits for another, even one frozen in mid-push.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use weft_fabric::heap::{self, Heap};

use super::sync::AtomicPtr;

struct Node<T> {
    item: T,
    next: *mut Node<T>,
}

pub struct Stack<T> {
    top: AtomicPtr<Node<T>>,
}

// SAFETY: items only pass from one thread to another.
unsafe impl<T: Send> Sync for Stack<T> {}

impl<T> Default for Stack<T> {
    fn default() -> Self {
        Self { top: AtomicPtr::new(ptr::null_mut()) }
    }
}

impl<T> Stack<T> {
    pub fn push(&self, item: T) {
        let node = heap::Box::into_raw(heap::Box::new_in(Node { item, next: ptr::null_mut() }, Heap));
        // Release: pairs with `take`.
        let _ = self.top.try_update(Release, Relaxed, |top| {
            // SAFETY: the node is ours until the exchange succeeds.
            unsafe { (*node).next = top };
            Some(node)
        });
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.top.load(Relaxed).is_null()
    }

    /// Everything pushed so far, oldest first.
    pub fn take(&self) -> impl Iterator<Item = T> + use<T> {
        let (mut next, mut items) = (self.top.swap(ptr::null_mut(), Acquire), heap::Vec::new_in(Heap));
        while !next.is_null() {
            // SAFETY: the swap made every node ours, and each came from `push`.
            let node = heap::Box::into_inner(unsafe { heap::Box::from_raw_in(next, Heap) });
            items.push(node.item);
            next = node.next;
        }
        items.into_iter().rev()
    }
}

impl<T> Drop for Stack<T> {
    fn drop(&mut self) {
        self.take().for_each(drop);
    }
}
