//! Keeping an argument past the call that it was passed to.

use std::any::Any;
use std::sync::Arc;

/// A value that borrows from one of MPI's objects, which now lasts even if the program frees its handle.
pub struct Held<T> {
    value: T,
    _owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl<T: Copy> Held<T> {
    pub fn new(value: T, owner: Option<Arc<impl Any + Send + Sync>>) -> Self {
        Self { value, _owner: owner.map(|owner| owner as _) }
    }

    /// The value, which is good only while this lasts.
    pub fn get(&self) -> T {
        self.value
    }
}
