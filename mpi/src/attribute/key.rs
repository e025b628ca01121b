//! The keys that a program makes for its attributes, and their callbacks.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, Weak};
use std::{mem, ptr};

use super::{Value, predefined};
use crate::error::{Error, Result, bail, error};
use crate::handle::{Handle, INDEX_LIMIT};
use crate::lock;

/// The kind of handle that the ABI gives to keys.
const PREFIX: u32 = 0xa400_0000;

/// The index last used, and the keys by number.
static KEYS: Mutex<(u32, BTreeMap<c_int, Weak<Key>>)> = Mutex::new((0, BTreeMap::new()));

pub type CopyFunction<H> =
    unsafe extern "C" fn(H, c_int, *mut c_void, *mut c_void, *mut c_void, *mut c_int) -> c_int;
pub type DeleteFunction<H> = unsafe extern "C" fn(H, c_int, *mut c_void, *mut c_void) -> c_int;
type FortranCopy =
    unsafe extern "C" fn(&u32, &c_int, &mut isize, &mut isize, &mut isize, &mut c_int, &mut c_int);
type FortranDelete = unsafe extern "C" fn(&u32, &c_int, &mut isize, &mut isize, &mut c_int);

/// How a program passes attribute values, and how its callbacks are called.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    C,
    /// By reference, as integers as wide as an address.
    Fortran,
    /// By reference, as default integers. MPI-1's Fortran calls do.
    OldFortran,
}

/// A key lasts, and its number stays valid, until it has been freed and no attribute has it.
pub struct Key {
    number: c_int,
    /// The noun for the objects that it is for.
    kind: &'static str,
    copy: Option<CopyFunction<u32>>,
    delete: Option<DeleteFunction<u32>>,
    state: isize,
    convention: Convention,
    /// The program's reference.
    unfreed: Mutex<Option<Arc<Key>>>,
}

impl Key {
    /// Makes a key for objects with handles of type `H`. The callbacks' real types are those of `convention`.
    pub fn create<H: Handle>(
        copy: Option<CopyFunction<H>>,
        delete: Option<DeleteFunction<H>>,
        state: isize,
        convention: Convention,
    ) -> Result<c_int> {
        let (index, keys) = &mut *lock(&KEYS);
        let mut numbers = (0..INDEX_LIMIT).map(|_| {
            *index = (*index + 1) % INDEX_LIMIT;
            (PREFIX | *index) as c_int
        });
        let unused = numbers.find(|number| !keys.contains_key(number));
        let number = unused.ok_or_else(|| error!(NoMem, "all {INDEX_LIMIT} attribute keys are in use"))?;
        // SAFETY: every handle is a transparent `u32`.
        let (copy, delete) = unsafe {
            (
                mem::transmute::<Option<CopyFunction<H>>, Option<CopyFunction<u32>>>(copy),
                mem::transmute::<Option<DeleteFunction<H>>, Option<DeleteFunction<u32>>>(delete),
            )
        };
        let key =
            Arc::new(Self { number, kind: H::NOUN, copy, delete, state, convention, unfreed: None.into() });
        keys.insert(number, Arc::downgrade(&key));
        *lock(&key.unfreed) = Some(key.clone());
        Ok(number)
    }

    pub fn resolve<H: Handle>(number: c_int) -> Result<Arc<Self>> {
        let found = lock(&KEYS).1.get(&number).and_then(Weak::upgrade);
        match found {
            Some(key) if key.kind == H::NOUN => Ok(key),
            Some(key) => bail!(Keyval, "{number:#x} is a key for a {}, not a {}", key.kind, H::NOUN),
            None if predefined::key(number).is_some() => {
                bail!(
                    Keyval,
                    "{number:#x} is a predefined key, which can only be read, and on its own kind of object"
                )
            }
            None => bail!(Keyval, "{number:#x} is not an attribute key"),
        }
    }

    pub fn free(&self) {
        lock(&self.unfreed).take();
    }

    /// The value for a duplicate of `object`, if it is to have one.
    pub(super) fn copy(&self, object: u32, value: &Value) -> Result<Option<Value>> {
        let Some(function) = self.copy else { return Ok(None) };
        let (mut state, mut old) = (self.state, value.word(self.convention));
        let (mut new, mut flag, mut code) = (0_isize, 0, 0);
        // SAFETY: the program gave this function for keys of this convention.
        unsafe {
            if self.convention == Convention::C {
                code = function(
                    object,
                    self.number,
                    pointer(state),
                    pointer(old),
                    (&raw mut new).cast(),
                    &mut flag,
                );
            } else {
                let function = mem::transmute::<CopyFunction<u32>, FortranCopy>(function);
                function(&object, &self.number, &mut state, &mut old, &mut new, &mut flag, &mut code);
            }
        }
        Error::check(code)?;
        let new = if self.convention == Convention::OldFortran { new as c_int as isize } else { new };
        Ok((flag != 0).then(|| if new == old { value.clone() } else { Value::new(new, self.convention) }))
    }

    pub(super) fn delete(&self, object: u32, value: &Value) -> Result<()> {
        let Some(function) = self.delete else { return Ok(()) };
        let (mut state, mut value, mut code) = (self.state, value.word(self.convention), 0);
        // SAFETY: as for copying.
        unsafe {
            if self.convention == Convention::C {
                code = function(object, self.number, pointer(value), pointer(state));
            } else {
                let function = mem::transmute::<DeleteFunction<u32>, FortranDelete>(function);
                function(&object, &self.number, &mut value, &mut state, &mut code);
            }
        }
        Error::check(code)
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        lock(&KEYS).1.remove(&self.number);
    }
}

fn pointer(word: isize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(word as usize)
}
