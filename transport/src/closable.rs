//! A resource that a structure which is never freed can still give back.

use std::sync::{Arc, PoisonError, RwLock};

pub struct Closable<T>(RwLock<Option<Arc<T>>>);

impl<T> Closable<T> {
    pub fn new(value: Arc<T>) -> Self {
        Self(RwLock::new(Some(value)))
    }

    /// Uses the resource unless it is closed or closing. Never waits.
    pub fn with<R>(&self, work: impl FnOnce(&Arc<T>) -> R) -> Option<R> {
        self.0.try_read().ok()?.as_ref().map(work)
    }

    /// A hold on the resource that does not delay closing.
    pub fn get(&self) -> Option<Arc<T>> {
        self.with(Arc::clone)
    }

    pub fn close(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
