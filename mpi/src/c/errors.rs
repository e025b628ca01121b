//! Error handlers, classes and codes.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::Out;
use super::text::{Text, TextOut};
use crate::communicator::Communicator;
use crate::errhandler::{self, Errhandler, HandlerFunction};
use crate::error::Error;
use crate::handle::{CommHandle, ErrhandlerHandle, WinHandle};
use crate::{abi, error_code};

functions! {
    fn Comm_create_errhandler(
        comm_errhandler_fn: Option<HandlerFunction<CommHandle>>, errhandler: Out<ErrhandlerHandle>,
    ) {
        errhandler.set(Errhandler::create(comm_errhandler_fn)?);
    }

    fn Win_create_errhandler(
        win_errhandler_fn: Option<HandlerFunction<WinHandle>>, errhandler: Out<ErrhandlerHandle>,
    ) {
        errhandler.set(Errhandler::create(win_errhandler_fn)?);
    }

    fn Comm_set_errhandler(comm: Communicator, errhandler: Errhandler) {
        errhandler.attach(comm.handle)?;
    }

    fn Comm_get_errhandler(comm: Communicator, errhandler: Out<ErrhandlerHandle>) {
        errhandler.set(Errhandler::of(comm.handle).handle());
    }

    fn Comm_call_errhandler(comm: Communicator, errorcode: c_int) {
        errhandler::handle("MPI_Comm_call_errhandler", &Error::from_code(errorcode).on(comm.handle));
    }

    #[anytime]
    fn Errhandler_free(errhandler: Out<ErrhandlerHandle>) {
        Errhandler::resolve(errhandler.get())?;
        errhandler.set(abi::ERRHANDLER_NULL);
    }

    #[anytime]
    fn Error_class(errorcode: c_int, errorclass: Out<c_int>) {
        errorclass.set(error_code::class(errorcode)?);
    }

    #[anytime]
    fn Error_string(errorcode: c_int, string: TextOut<{ abi::MAX_ERROR_STRING }>, resultlen: Out<c_int>) {
        resultlen.set(string.set(&error_code::describe(errorcode)?));
    }

    #[anytime]
    fn Add_error_class(errorclass: Out<c_int>) {
        errorclass.set(error_code::add(None)?);
    }

    #[anytime]
    fn Add_error_code(errorclass: c_int, errorcode: Out<c_int>) {
        errorcode.set(error_code::add(Some(errorclass))?);
    }

    #[anytime]
    fn Add_error_string(errorcode: c_int, string: Text) {
        error_code::add_string(errorcode, string.get()?)?;
    }
}
