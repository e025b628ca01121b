//! Sends, receives and probes.

use std::ffi::{c_int, c_void};
use std::ptr;

use weft_transport::raw::Mode;

use super::buffer::{Input, Output};
use super::entry::functions;
use super::parameter::{AddressOut, Caller, Count, CountOut, Opaque, Out};
use crate::communicator::Communicator;
use crate::completion::Call;
use crate::datatype::predefined::plain_size;
use crate::error::{Result, bail};
use crate::handle::{DatatypeHandle, MessageHandle, RequestHandle};
use crate::persistent::Persistent;
use crate::point_to_point::{exchange, exchange_in_place, receive, send};
use crate::request::Request;
use crate::status::StatusOut;
use crate::{buffered, check, probe};

/// A buffer, its count and datatype, a peer, a tag and a communicator.
type Arguments<Buffer> = (Buffer, Count, DatatypeHandle, c_int, c_int, Communicator);

/// Runs `start`: inline for a predefined datatype, a rank and a tag, where most of its checks fold away, and
/// apart for anything else.
#[inline(always)]
fn specialised<B: Copy>(
    arguments: Arguments<B>,
    start: impl Fn(Arguments<B>) -> Result<Request>,
) -> Result<Request> {
    #[cold]
    #[inline(never)]
    fn apart(start: impl FnOnce() -> Result<Request>) -> Result<Request> {
        start()
    }
    let (buf, count, datatype, peer, tag, comm) = arguments;
    if plain_size(datatype).is_some() && (peer as u32) < comm.group.peers() && tag >= 0 {
        start(arguments)
    } else {
        // Piece by piece, or the inline path would build the tuple in memory too.
        apart(move || start((buf, count, datatype, peer, tag, comm)))
    }
}

#[inline(always)]
fn start_send<const CHECKED: bool>(call: Call, arguments: Arguments<Input>) -> Result<Request> {
    specialised(
        arguments,
        #[inline(always)]
        move |(buf, count, datatype, dest, tag, comm)| {
            let (data, to) = (buf.holding(count, datatype)?, comm.destination(dest, tag)?);
            let started = send(call, comm, data, to, Mode::Standard);
            if CHECKED { Ok(check::begun(call, comm, data, to, started?)) } else { started }
        },
    )
}

#[inline(always)]
fn start_receive<const CHECKED: bool>(call: Call, arguments: Arguments<Output>) -> Result<Request> {
    specialised(
        arguments,
        #[inline(always)]
        move |(buf, count, datatype, source, tag, comm)| {
            let (data, from) = (buf.holding(count, datatype)?, comm.pattern(source, tag)?);
            let started = receive(comm, data, from);
            if CHECKED { Ok(check::begun(call, comm, data, from, started?)) } else { started }
        },
    )
}

functions! {
    #[hot]
    #[large]
    fn Send(buf: Input, count: Count, datatype: DatatypeHandle, dest: c_int, tag: c_int, comm: Communicator) {
        start_send::<APART>(Call::Blocking, (buf, count, datatype, dest, tag, comm))?.wait(StatusOut::IGNORE)?;
    }

    #[hot]
    #[large]
    fn Isend(
        buf: Input, count: Count, datatype: DatatypeHandle, dest: c_int, tag: c_int, comm: Communicator,
        request: Out<RequestHandle>,
    ) {
        request.set(start_send::<APART>(Call::Immediate, (buf, count, datatype, dest, tag, comm))?.handle());
    }

    #[hot]
    #[large]
    fn Recv(
        buf: Output, count: Count, datatype: DatatypeHandle, source: c_int, tag: c_int, comm: Communicator,
        status: StatusOut<'static>,
    ) {
        start_receive::<APART>(Call::Blocking, (buf, count, datatype, source, tag, comm))?.wait(status)?;
    }

    #[hot]
    #[large]
    fn Irecv(
        buf: Output, count: Count, datatype: DatatypeHandle, source: c_int, tag: c_int, comm: Communicator,
        request: Out<RequestHandle>,
    ) {
        request.set(start_receive::<APART>(Call::Immediate, (buf, count, datatype, source, tag, comm))?.handle());
    }

    #[hot]
    #[large]
    fn Sendrecv(
        sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle, dest: c_int, sendtag: c_int,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle, source: c_int, recvtag: c_int,
        comm: Communicator, status: StatusOut<'static>,
    ) {
        let (input, output) = (sendbuf.holding(sendcount, sendtype)?, recvbuf.holding(recvcount, recvtype)?);
        let (to, from) = (comm.destination(dest, sendtag)?, comm.pattern(source, recvtag)?);
        if APART {
            check::transfer(input, to);
            check::transfer(output, from);
        }
        exchange(comm, input, to, output, from, status)?;
    }

    #[large]
    fn Sendrecv_replace(
        buf: Output, count: Count, datatype: DatatypeHandle, dest: c_int, sendtag: c_int,
        source: c_int, recvtag: c_int, comm: Communicator, status: StatusOut<'static>,
    ) {
        let (to, from) = (comm.destination(dest, sendtag)?, comm.pattern(source, recvtag)?);
        exchange_in_place(comm, buf.holding(count, datatype)?, to, from, status)?;
    }

    #[large]
    fn Recv_init(
        buf: Output, count: Count, datatype: DatatypeHandle, source: c_int, tag: c_int, comm: Communicator,
        request: Out<RequestHandle>,
    ) {
        let (data, from, held) = (buf.holding(count, datatype)?.hold(), comm.pattern(source, tag)?, comm.hold());
        let begin = move || Ok(check::started(held.get(), data.get(), from, receive(held.get(), data.get(), from)?));
        request.set(Persistent::create(comm.handle, begin)?);
    }

    #[large]
    fn Buffer_attach(buffer: Opaque<c_void>, size: Count) {
        let size = size.get()?;
        if buffer.0.is_null() && size > 0 {
            bail!(Buffer, "buffer is a null pointer, but must hold {size} bytes");
        }
        buffered::attach(buffer.0.expose_provenance(), size)?;
    }

    #[large]
    fn Buffer_detach(caller: Caller, buffer_addr: AddressOut, size: CountOut) {
        let (address, bytes) = buffered::detach()?;
        // Fortran passes a variable of any size, often the buffer itself.
        if caller != Caller::Fortran {
            buffer_addr.0.set(ptr::with_exposed_provenance_mut(address));
        }
        size.set(Some(bytes));
    }

    fn Probe(source: c_int, tag: c_int, comm: Communicator, status: StatusOut<'static>) {
        probe::peek(Call::Blocking, comm, comm.pattern(source, tag)?, status)?;
    }

    #[hot]
    fn Iprobe(source: c_int, tag: c_int, comm: Communicator, flag: Out<c_int>, status: StatusOut<'static>) {
        flag.set(probe::peek(Call::Immediate, comm, comm.pattern(source, tag)?, status)?.into());
    }

    fn Mprobe(
        source: c_int, tag: c_int, comm: Communicator, message: Out<MessageHandle>,
        status: StatusOut<'static>,
    ) {
        probe::claim(Call::Blocking, comm, comm.pattern(source, tag)?, message, status)?;
    }

    fn Improbe(
        source: c_int, tag: c_int, comm: Communicator, flag: Out<c_int>, message: Out<MessageHandle>,
        status: StatusOut<'static>,
    ) {
        flag.set(probe::claim(Call::Immediate, comm, comm.pattern(source, tag)?, message, status)?.into());
    }

    #[large]
    fn Mrecv(
        buf: Output, count: Count, datatype: DatatypeHandle, message: Out<MessageHandle>,
        status: StatusOut<'static>,
    ) {
        probe::receive(message, buf.holding(count, datatype))?.wait(status)?;
    }

    #[large]
    fn Imrecv(
        buf: Output, count: Count, datatype: DatatypeHandle, message: Out<MessageHandle>,
        request: Out<RequestHandle>,
    ) {
        request.set(probe::receive(message, buf.holding(count, datatype))?.handle());
    }
}
