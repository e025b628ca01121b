//! The sends that are not both standard and started once.

use std::ffi::c_int;

use weft_transport::raw::Mode;

use super::buffer::Input;
use super::entry::functions;
use super::parameter::{Count, Out};
use crate::communicator::{Communicator, Destination};
use crate::completion::Call;
use crate::data::Readable;
use crate::error::Result;
use crate::handle::{DatatypeHandle, RequestHandle};
use crate::persistent::Persistent;
use crate::point_to_point::send;
use crate::request::Request;
use crate::status::StatusOut;
use crate::{buffered, check};

/// Ready mode is the same, since knowing that the receive is posted would save nothing.
fn standard(call: Call, comm: Communicator, data: Readable, to: Option<Destination>) -> Result<Request> {
    send(call, comm, data, to, Mode::Standard)
}

fn synchronous(call: Call, comm: Communicator, data: Readable, to: Option<Destination>) -> Result<Request> {
    send(call, comm, data, to, Mode::Synchronous)
}

fn copied(_: Call, comm: Communicator, data: Readable, to: Option<Destination>) -> Result<Request> {
    buffered::send(comm, data, to)
}

/// Declares each function with the mode that it starts its send in.
macro_rules! sends {
    (
        blocking { $($blocking:ident: $waited:ident),* }
        immediate { $($immediate:ident: $started:ident),* }
        persistent { $($persistent:ident: $repeated:ident),* }
    ) => {
        functions! {
            $(#[large]
            fn $blocking(
                buf: Input, count: Count, datatype: DatatypeHandle, dest: c_int, tag: c_int, comm: Communicator,
            ) {
                let (data, to) = (buf.holding(count, datatype)?, comm.destination(dest, tag)?);
                check::transfer(data, to);
                $waited(Call::Blocking, comm, data, to)?.wait(StatusOut::IGNORE)?;
            })*

            $(#[large]
            fn $immediate(
                buf: Input, count: Count, datatype: DatatypeHandle, dest: c_int, tag: c_int, comm: Communicator,
                request: Out<RequestHandle>,
            ) {
                let (data, to) = (buf.holding(count, datatype)?, comm.destination(dest, tag)?);
                request.set(check::started(comm, data, to, $started(Call::Immediate, comm, data, to)?).handle());
            })*

            $(#[large]
            fn $persistent(
                buf: Input, count: Count, datatype: DatatypeHandle, dest: c_int, tag: c_int, comm: Communicator,
                request: Out<RequestHandle>,
            ) {
                let (data, to) = (buf.holding(count, datatype)?.hold(), comm.destination(dest, tag)?);
                let held = comm.hold();
                let begin = move || {
                    let (comm, data) = (held.get(), data.get());
                    Ok(check::started(comm, data, to, $repeated(Call::Immediate, comm, data, to)?))
                };
                request.set(Persistent::create(comm.handle, begin)?);
            })*
        }
    };
}

sends! {
    blocking { Ssend: synchronous, Rsend: standard, Bsend: copied }
    immediate { Issend: synchronous, Irsend: standard, Ibsend: copied }
    persistent { Send_init: standard, Ssend_init: synchronous, Rsend_init: standard, Bsend_init: copied }
}
