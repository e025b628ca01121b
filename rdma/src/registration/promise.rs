//! Memory whose owner has said that it stays put.

use std::sync::{PoisonError, RwLock};

use weft_fabric::Span;

static PROMISED: RwLock<Vec<Span>> = RwLock::new(Vec::new());

/// Lets registrations of a span last until this is dropped. Nothing is pinned before a transfer needs it.
pub(crate) struct Promise(Span);

impl Promise {
    /// # Safety
    /// `span` stays mapped to the same memory for as long as the promise lives.
    pub unsafe fn new(span: Span) -> Self {
        PROMISED.write().unwrap_or_else(PoisonError::into_inner).push(span);
        Self(span)
    }

    /// The promised span that holds `inner`. Rather than wait for a writer, this finds none.
    pub(super) fn around(inner: Span) -> Option<Span> {
        PROMISED.try_read().ok()?.iter().copied().find(|span| span.contains(inner))
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        let mut promised = PROMISED.write().unwrap_or_else(PoisonError::into_inner);
        let index = promised.iter().position(|span| *span == self.0).expect("a promise is listed");
        promised.swap_remove(index);
        super::changes::publish(self.0.address..self.0.address + self.0.len);
    }
}
