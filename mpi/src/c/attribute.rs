//! Attribute keys, and the attributes of communicators and datatypes.

use std::ffi::{c_int, c_void};

use super::entry::functions;
use super::parameter::{Caller, Out, Parameter, parameters};
use crate::abi;
use crate::attribute::{Convention, CopyFunction, DeleteFunction, Key, Value, predefined};
use crate::communicator::Communicator;
use crate::datatype::Datatype;
use crate::error::{Result, bail};
use crate::handle::{CommHandle, DatatypeHandle, Handle, WinHandle};

/// An attribute's value or a key's state: a pointer in C, and in Fortran an integer.
#[derive(Clone, Copy)]
pub struct Word {
    /// The pointer, or where the integer is.
    address: *mut c_void,
    convention: Convention,
}

/// Where an attribute's value goes.
pub struct WordOut(Word);

parameters! {
    (raw: *mut c_void, _) -> Word {
        let convention = if B::CALLER == Caller::Fortran { Convention::Fortran } else { Convention::C };
        Ok(Self { address: raw, convention })
    }
    (raw: *mut c_void, name) -> WordOut {
        if raw.is_null() {
            bail!(Arg, "{name} is a null pointer");
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { <Word as Parameter<B>>::accept(raw, name) }.map(Self)
    }
    for<H> (raw: Option<CopyFunction<H>>, _) -> Option<CopyFunction<H>> { Ok(raw) }
    for<H> (raw: Option<DeleteFunction<H>>, _) -> Option<DeleteFunction<H>> { Ok(raw) }
}

impl Word {
    /// The same in an MPI-1 call, for which Fortran passes a default integer.
    pub fn old(self) -> Self {
        if self.convention == Convention::C {
            self
        } else {
            Self { convention: Convention::OldFortran, ..self }
        }
    }

    fn get(self) -> isize {
        // SAFETY: `accept` was promised an integer of the convention's width.
        unsafe {
            match self.convention {
                Convention::C => self.address.expose_provenance() as isize,
                Convention::Fortran => self.address.cast::<isize>().read_unaligned(),
                Convention::OldFortran => self.address.cast::<c_int>().read_unaligned() as isize,
            }
        }
    }

    pub fn value(self) -> Value {
        Value::new(self.get(), self.convention)
    }
}

impl WordOut {
    pub fn old(self) -> Self {
        Self(self.0.old())
    }

    /// Writes the value if there is one, and says in `flag` whether there is.
    pub fn set(self, value: Option<Value>, flag: Out<c_int>) {
        let Word { address, convention } = self.0;
        flag.set(value.is_some().into());
        let Some(word) = value.map(|value| value.word(convention)) else { return };
        // SAFETY: `accept` was promised room for a word of the convention's width.
        unsafe {
            match convention {
                Convention::OldFortran => address.cast::<c_int>().write_unaligned(word as c_int),
                _ => address.cast::<isize>().write_unaligned(word),
            }
        }
    }
}

functions! {
    fn Comm_create_keyval(
        comm_copy_attr_fn: Option<CopyFunction<CommHandle>>,
        comm_delete_attr_fn: Option<DeleteFunction<CommHandle>>, comm_keyval: Out<c_int>, extra_state: Word,
    ) {
        comm_keyval.set(create_key(comm_copy_attr_fn, comm_delete_attr_fn, extra_state)?);
    }

    fn Comm_free_keyval(comm_keyval: Out<c_int>) {
        free_key::<CommHandle>(comm_keyval)?;
    }

    fn Comm_set_attr(comm: Communicator, comm_keyval: c_int, attribute_val: Word) {
        comm.set_attribute(comm_keyval, attribute_val)?;
    }

    fn Comm_get_attr(comm: Communicator, comm_keyval: c_int, attribute_val: WordOut, flag: Out<c_int>) {
        attribute_val.set(comm.attribute(comm_keyval)?, flag);
    }

    fn Comm_delete_attr(comm: Communicator, comm_keyval: c_int) {
        comm.delete_attribute(comm_keyval)?;
    }

    fn Type_create_keyval(
        type_copy_attr_fn: Option<CopyFunction<DatatypeHandle>>,
        type_delete_attr_fn: Option<DeleteFunction<DatatypeHandle>>, type_keyval: Out<c_int>, extra_state: Word,
    ) {
        type_keyval.set(create_key(type_copy_attr_fn, type_delete_attr_fn, extra_state)?);
    }

    fn Type_free_keyval(type_keyval: Out<c_int>) {
        free_key::<DatatypeHandle>(type_keyval)?;
    }

    fn Type_set_attr(datatype: DatatypeHandle, type_keyval: c_int, attribute_val: Word) {
        let attributes = &Datatype::resolve(datatype)?.attributes;
        attributes.set(datatype, Key::resolve::<DatatypeHandle>(type_keyval)?, attribute_val.value())?;
    }

    fn Type_get_attr(datatype: &'static Datatype, type_keyval: c_int, attribute_val: WordOut, flag: Out<c_int>) {
        attribute_val.set(datatype.attributes.get(&Key::resolve::<DatatypeHandle>(type_keyval)?), flag);
    }

    fn Type_delete_attr(datatype: DatatypeHandle, type_keyval: c_int) {
        Datatype::resolve(datatype)?.attributes.delete(datatype, &Key::resolve::<DatatypeHandle>(type_keyval)?)?;
    }

    fn Win_create_keyval(
        win_copy_attr_fn: Option<CopyFunction<WinHandle>>, win_delete_attr_fn: Option<DeleteFunction<WinHandle>>,
        win_keyval: Out<c_int>, extra_state: Word,
    ) {
        win_keyval.set(create_key(win_copy_attr_fn, win_delete_attr_fn, extra_state)?);
    }

    fn Win_free_keyval(win_keyval: Out<c_int>) {
        free_key::<WinHandle>(win_keyval)?;
    }
}

pub fn create_key<H: Handle>(
    copy: Option<CopyFunction<H>>,
    delete: Option<DeleteFunction<H>>,
    state: Word,
) -> Result<c_int> {
    Key::create(copy, delete, state.get(), state.convention)
}

pub fn free_key<H: Handle>(key: Out<c_int>) -> Result<()> {
    Key::resolve::<H>(key.get())?.free();
    key.set(abi::KEYVAL_INVALID);
    Ok(())
}

impl Communicator {
    pub(super) fn attribute(self, key: c_int) -> Result<Option<Value>> {
        match predefined::of_communicators(key)? {
            Some(value) => Ok(value),
            None => Ok(self.details()?.attributes.get(&Key::resolve::<CommHandle>(key)?)),
        }
    }

    pub(super) fn set_attribute(self, key: c_int, word: Word) -> Result<()> {
        self.details()?.attributes.set(self.handle, Key::resolve::<CommHandle>(key)?, word.value())
    }

    pub(super) fn delete_attribute(self, key: c_int) -> Result<()> {
        self.details()?.attributes.delete(self.handle, &Key::resolve::<CommHandle>(key)?)
    }
}
