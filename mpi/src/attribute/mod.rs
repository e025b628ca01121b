//! Attributes: values that a program caches on communicators, datatypes and windows.

mod key;
pub mod predefined;

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

pub use self::key::{Convention, CopyFunction, DeleteFunction, Key};
use crate::error::Result;
use crate::handle::Handle;
use crate::lock;

/// What an attribute holds. Each language can read what the other stored.
#[derive(Clone)]
pub enum Value {
    /// C stores these. Fortran sees the address as an integer.
    Address(usize),
    /// Fortran stores these, and most predefined attributes are. C sees a pointer to the integer, and may read
    /// it as an `int` or an `MPI_Aint`, since the machine is little-endian.
    Integer(Arc<AtomicIsize>),
}

const _: () = assert!(cfg!(target_endian = "little"));

impl Value {
    pub fn integer(value: isize) -> Self {
        Self::Integer(Arc::new(value.into()))
    }

    /// The value of a word that was passed by this convention.
    pub fn new(word: isize, convention: Convention) -> Self {
        if convention == Convention::C { Self::Address(word as usize) } else { Self::integer(word) }
    }

    /// The word that a program of this convention sees.
    pub fn word(&self, convention: Convention) -> isize {
        match self {
            Self::Address(address) => *address as isize,
            Self::Integer(place) if convention == Convention::C => {
                place.as_ptr().expose_provenance() as isize
            }
            Self::Integer(place) => place.load(Relaxed),
        }
    }
}

/// One object's attributes, in the order that they were set.
///
/// The methods that take the object's handle pass it to the program's callbacks, which may call MPI. So the lock
/// is never held across one.
#[derive(Default)]
pub struct Attributes(Mutex<Vec<(Arc<Key>, Value)>>);

impl Attributes {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn get(&self, key: &Arc<Key>) -> Option<Value> {
        lock(&self.0).iter().find(|(known, _)| Arc::ptr_eq(known, key)).map(|(_, value)| value.clone())
    }

    pub fn set(&self, object: impl Handle, key: Arc<Key>, value: Value) -> Result<()> {
        self.delete(object, &key)?;
        lock(&self.0).push((key, value));
        Ok(())
    }

    /// If the key's callback fails, the attribute stays.
    pub fn delete(&self, object: impl Handle, key: &Arc<Key>) -> Result<()> {
        let Some(value) = self.get(key) else { return Ok(()) };
        key.delete(object.bits(), &value)?;
        lock(&self.0).retain(|(known, _)| !Arc::ptr_eq(known, key));
        Ok(())
    }

    /// Deletes them all, the latest first, and stops at a callback that fails.
    pub fn clear(&self, object: impl Handle) -> Result<()> {
        let latest = || lock(&self.0).last().map(|(key, _)| key.clone());
        std::iter::from_fn(latest).try_for_each(|key| self.delete(object, &key))
    }

    /// Gives a duplicate of the object what each key's callback makes of its value.
    pub fn copy_to(&self, object: impl Handle, duplicate: &Self) -> Result<()> {
        let originals = lock(&self.0).clone();
        for (key, value) in originals {
            if let Some(copy) = key.copy(object.bits(), &value)? {
                lock(&duplicate.0).push((key, copy));
            }
        }
        Ok(())
    }
}
