//! Statics that a forked child must not share with its parent.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// What a process has one of. A child made by `fork` starts afresh, and the old one is never freed.
pub struct PerProcess<T: 'static>(AtomicPtr<(u32, T)>);

impl<T: Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// The latest one made, which may be a parent's.
    pub fn latest(&self) -> Option<&'static T> {
        // SAFETY: only leaked boxes are stored.
        unsafe { self.0.load(Acquire).as_ref() }.map(|(_, value)| value)
    }

    pub fn get_or_make<E>(&self, make: impl Fn() -> Result<T, E>) -> Result<&'static T, E> {
        loop {
            let (stored, pid) = (self.0.load(Acquire), std::process::id());
            // SAFETY: only leaked boxes are stored.
            if let Some((_, value)) = unsafe { stored.as_ref() }.filter(|(maker, _)| *maker == pid) {
                return Ok(value);
            }
            let made = Box::into_raw(Box::new((pid, make()?)));
            if self.0.compare_exchange(stored, made, Release, Relaxed).is_err() {
                // SAFETY: no one else has seen it.
                drop(unsafe { Box::from_raw(made) });
            }
        }
    }
}
