//! Lock-free tables from handles to the objects they name.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use once_cell::race::OnceBox;

use crate::error::{Result, bail};
use crate::handle::{Handle, INDEX_LIMIT};

const PAGE: usize = 4096;
/// A freed handle stays invalid for at least half this many creations, so that using it is reported
/// rather than taken for a newer object.
const SMALLEST_WINDOW: u32 = 1024;

/// An array with a place for every index, allocated a page at a time. Places never move or go away.
pub struct Pages<T>([OnceBox<[T; PAGE]>; INDEX_LIMIT as usize / PAGE]);

impl<T: Default> Pages<T> {
    pub const fn new() -> Self {
        Self([const { OnceBox::new() }; INDEX_LIMIT as usize / PAGE])
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&T> {
        Some(&self.0[index as usize / PAGE].get()?[index as usize % PAGE])
    }

    pub fn get_or_allocate(&self, index: u32) -> &T {
        // Collected on the heap, because the caller's stack may be a small one.
        let allocate = || {
            let page: Box<[T]> = (0..PAGE).map(|_| T::default()).collect();
            page.try_into().unwrap_or_else(|_| unreachable!("a page's worth was collected"))
        };
        &self.0[index as usize / PAGE].get_or_init(allocate)[index as usize % PAGE]
    }
}

/// The objects of one kind. No operation waits for another thread.
pub struct Table<H, T> {
    slots: Pages<AtomicPtr<T>>,
    live: AtomicU32,
    cursor: AtomicU32,
    owns: PhantomData<(H, Arc<T>)>,
}

impl<H: Handle, T: Send + Sync> Table<H, T> {
    pub const fn new() -> Self {
        Self { slots: Pages::new(), live: AtomicU32::new(0), cursor: AtomicU32::new(0), owns: PhantomData }
    }

    pub fn insert(&self, object: impl Into<Arc<T>>) -> Result<H> {
        if self.live.fetch_add(1, Relaxed) >= INDEX_LIMIT {
            self.live.fetch_sub(1, Relaxed);
            bail!(NoMem, "all {INDEX_LIMIT} {} handles are in use", H::NOUN);
        }
        let object = Arc::into_raw(object.into()).cast_mut();
        loop {
            // The cursor circles a window that is at most half full, so two tries suffice on average.
            let window = (2 * self.live.load(Relaxed)).next_power_of_two();
            let index = self.cursor.fetch_add(1, Relaxed) % window.clamp(SMALLEST_WINDOW, INDEX_LIMIT);
            let slot = self.slots.get_or_allocate(index);
            if slot.compare_exchange(null_mut(), object, Release, Relaxed).is_ok() {
                return Ok(H::from_index(index));
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, handle: H) -> Result<&T> {
        // Pairs with the release in `insert`.
        let object = self.slot(handle)?.load(Acquire);
        // SAFETY: a slot holds null or an `Arc`, and `remove` is not called while the object is borrowed.
        unsafe { object.as_ref() }.ok_or_else(move || handle.invalid())
    }

    /// A reference that outlasts the handle.
    pub fn share(&self, handle: H) -> Result<Arc<T>> {
        let object = self.slot(handle)?.load(Acquire);
        if object.is_null() {
            return Err(handle.invalid());
        }
        // SAFETY: as for `get`, and the new reference is counted first.
        unsafe {
            Arc::increment_strong_count(object);
            Ok(Arc::from_raw(object))
        }
    }

    /// Takes the object out, which makes its handle invalid.
    ///
    /// # Safety
    /// No reference that `get` gave for this handle may be used again.
    pub unsafe fn remove(&self, handle: H) -> Result<Arc<T>> {
        let object = self.slot(handle)?.swap(null_mut(), AcqRel);
        if object.is_null() {
            return Err(handle.invalid());
        }
        self.live.fetch_sub(1, Relaxed);
        // SAFETY: `insert` stored this reference, and the swap gave it to this thread alone.
        Ok(unsafe { Arc::from_raw(object) })
    }

    #[inline(always)]
    fn slot(&self, handle: H) -> Result<&AtomicPtr<T>> {
        handle.index().and_then(|index| self.slots.get(index)).ok_or_else(move || handle.invalid())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::handle::CommHandle;

    #[test]
    fn a_freed_handle_is_not_reused_soon() {
        static TABLE: Table<CommHandle, u32> = Table::new();
        let freed = TABLE.insert(0).unwrap();
        // SAFETY: nothing is borrowed.
        unsafe { TABLE.remove(freed) }.unwrap();
        for value in 0..SMALLEST_WINDOW / 2 {
            TABLE.insert(value).unwrap();
        }
        assert!(TABLE.get(freed).is_err());
    }

    #[test]
    fn threads_get_their_own_objects_back() {
        static TABLE: Table<CommHandle, (u32, u32)> = Table::new();
        let churn = |thread| {
            for _ in 0..4 {
                let handles: Vec<_> = (0..10_000).map(|n| TABLE.insert((thread, n)).unwrap()).collect();
                for (n, handle) in (0..).zip(handles) {
                    assert_eq!(TABLE.get(handle).unwrap(), &(thread, n));
                    // SAFETY: only this thread knows the handle.
                    assert_eq!(*unsafe { TABLE.remove(handle) }.unwrap(), (thread, n));
                }
            }
        };
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || churn(thread));
            }
        });
    }
}
