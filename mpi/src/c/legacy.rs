//! MPI-1's names for calls that MPI 2 renamed. MPI 3 removed most of them, but MPICH has kept them all.

use std::ffi::c_int;

use super::attribute::{Word, WordOut, create_key, free_key};
use super::datatype::{hindexed, hvector, structure};
use super::entry::functions;
use super::numbers::{Lengths, OldDistances};
use super::parameter::{ArrayIn, C, Caller, Count, Fortran, Location, Out, Parameter, parameters_in};
use crate::attribute::{CopyFunction, DeleteFunction};
use crate::communicator::Communicator;
use crate::datatype::Datatype;
use crate::errhandler::{Errhandler, HandlerFunction};
use crate::error::Result;
use crate::handle::{CommHandle, DatatypeHandle, ErrhandlerHandle};

/// A distance in bytes, which in Fortran is only a default integer.
struct Distance(isize);

/// Where a [`Distance`] goes.
enum DistanceOut {
    C(Out<isize>),
    Fortran(Out<c_int>),
}

parameters_in! {
    [C] (raw: isize, _) -> Distance { Ok(Self(raw)) }
    [Fortran] (raw: c_int, _) -> Distance { Ok(Self(raw as isize)) }
    [C] (raw: *mut isize, name) -> DistanceOut where SINGLE {
        // SAFETY: the caller's promise is passed on.
        unsafe { <Out<isize> as Parameter<C>>::accept(raw, name) }.map(Self::C)
    }
    [Fortran] (raw: *mut c_int, name) -> DistanceOut where SINGLE {
        // SAFETY: as above.
        unsafe { <Out<c_int> as Parameter<C>>::accept(raw, name) }.map(Self::Fortran)
    }
}

impl DistanceOut {
    /// An address loses its upper half in Fortran, which leaves the differences within one object right.
    fn set(self, distance: isize) {
        match self {
            Self::C(out) => out.set(distance),
            Self::Fortran(out) => out.set(distance as c_int),
        }
    }
}

functions! {
    #[anytime]
    fn Address(location: Location, address: DistanceOut) {
        address.set(location.0.expose_provenance() as isize);
    }

    fn Type_hvector(
        caller: Caller, count: Count, blocklength: Count, stride: Distance, oldtype: &'static Datatype,
        newtype: Out<DatatypeHandle>,
    ) {
        newtype.set(hvector(caller, count, blocklength, stride.0, oldtype)?);
    }

    fn Type_hindexed(
        caller: Caller, count: Count, array_of_blocklengths: Lengths, array_of_displacements: OldDistances,
        oldtype: &'static Datatype, newtype: Out<DatatypeHandle>,
    ) {
        newtype.set(hindexed(caller, count, array_of_blocklengths, array_of_displacements.0, oldtype)?);
    }

    fn Type_struct(
        caller: Caller, count: Count, array_of_blocklengths: Lengths, array_of_displacements: OldDistances,
        array_of_types: ArrayIn<DatatypeHandle>, newtype: Out<DatatypeHandle>,
    ) {
        newtype.set(structure(caller, count, array_of_blocklengths, array_of_displacements.0, array_of_types)?);
    }

    fn Type_extent(datatype: &'static Datatype, extent: DistanceOut) {
        extent.set(datatype.extent());
    }

    fn Type_lb(datatype: &'static Datatype, displacement: DistanceOut) {
        displacement.set(datatype.lower_bound());
    }

    fn Type_ub(datatype: &'static Datatype, displacement: DistanceOut) {
        displacement.set(datatype.lower_bound() + datatype.extent());
    }

    fn Errhandler_create(comm_errhandler_fn: Option<HandlerFunction<CommHandle>>, errhandler: Out<ErrhandlerHandle>) {
        errhandler.set(Errhandler::create(comm_errhandler_fn)?);
    }

    fn Errhandler_set(comm: Communicator, errhandler: Errhandler) {
        errhandler.attach(comm.handle)?;
    }

    fn Errhandler_get(comm: Communicator, errhandler: Out<ErrhandlerHandle>) {
        errhandler.set(Errhandler::of(comm.handle).handle());
    }

    fn Keyval_create(
        copy_fn: Option<CopyFunction<CommHandle>>, delete_fn: Option<DeleteFunction<CommHandle>>,
        keyval: Out<c_int>, extra_state: Word,
    ) {
        keyval.set(create_key(copy_fn, delete_fn, extra_state.old())?);
    }

    fn Keyval_free(keyval: Out<c_int>) {
        free_key::<CommHandle>(keyval)?;
    }

    fn Attr_put(comm: Communicator, keyval: c_int, attribute_val: Word) {
        comm.set_attribute(keyval, attribute_val.old())?;
    }

    fn Attr_get(comm: Communicator, keyval: c_int, attribute_val: WordOut, flag: Out<c_int>) {
        attribute_val.old().set(comm.attribute(keyval)?, flag);
    }

    fn Attr_delete(comm: Communicator, keyval: c_int) {
        comm.delete_attribute(keyval)?;
    }
}
