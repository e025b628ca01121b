//! Communicators and their error handlers.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::Out;
use crate::abi;
use crate::communicator::Communicator;
use crate::errhandler::Errhandler;
use crate::handle::{CommHandle, ErrhandlerHandle};

functions! {
    fn Comm_rank(comm: Communicator, rank: Out<c_int>) {
        rank.set(comm.rank() as c_int);
    }

    fn Comm_size(comm: Communicator, size: Out<c_int>) {
        size.set(comm.size() as c_int);
    }

    fn Comm_dup(comm: Communicator, newcomm: Out<CommHandle>) {
        newcomm.set(comm.duplicate()?);
    }

    fn Comm_split(comm: Communicator, color: c_int, key: c_int, newcomm: Out<CommHandle>) {
        newcomm.set(comm.split(color, key)?);
    }

    fn Comm_free(comm: Out<CommHandle>) {
        Communicator::free(comm.get())?;
        comm.set(abi::COMM_NULL);
    }

    fn Comm_set_errhandler(comm: Communicator, errhandler: Errhandler) {
        errhandler.attach(comm.handle);
    }

    fn Comm_get_errhandler(comm: Communicator, errhandler: Out<ErrhandlerHandle>) {
        errhandler.set(Errhandler::of(comm.handle).handle());
    }

    #[anytime]
    fn Errhandler_free(errhandler: Out<ErrhandlerHandle>) {
        Errhandler::resolve(errhandler.get())?;
        errhandler.set(abi::ERRHANDLER_NULL);
    }
}
