//! Probes, and the messages that matched probes set aside. A pattern of `None` is `MPI_PROC_NULL`.

use std::cell::Cell;
use std::sync::Arc;

use weft_transport::raw;

use crate::abi;
use crate::communicator::{Communicator, Pattern};
use crate::completion::Call;
use crate::data::Writable;
use crate::error::Result;
use crate::handle::{CommHandle, MessageHandle};
use crate::request::Request;
use crate::status::StatusOut;
use crate::table::Table;

static CLAIMED: Table<MessageHandle, Claimed> = Table::new();

struct Claimed {
    message: raw::Message,
    comm: CommHandle,
}

/// Describes a matching message, and says whether there is one.
#[inline(always)]
pub fn peek(call: Call, comm: Communicator, from: Option<Pattern>, status: StatusOut) -> Result<bool> {
    let Some(Pattern { source, tag }) = from else {
        status.set_from_nobody();
        return Ok(true);
    };
    let found = match call {
        Call::Blocking => Some(raw::probe(comm.group, source, tag)?),
        Call::Immediate => raw::try_probe(comm.group, source, tag)?,
    };
    Ok(found.map(|found| status.set(found)).is_some())
}

/// As [`peek`], and sets the message aside so that only [`receive`] can have it.
pub fn claim(
    call: Call,
    comm: Communicator,
    from: Option<Pattern>,
    handle: &Cell<MessageHandle>,
    status: StatusOut,
) -> Result<bool> {
    let Some(Pattern { source, tag }) = from else {
        handle.set(abi::MESSAGE_NO_PROC);
        return peek(call, comm, None, status);
    };
    let found = match call {
        Call::Blocking => Some(raw::matched_probe(comm.group, source, tag)?),
        Call::Immediate => raw::try_matched_probe(comm.group, source, tag)?,
    };
    let Some((found, message)) = found else {
        handle.set(abi::MESSAGE_NULL);
        return Ok(false);
    };
    handle.set(CLAIMED.insert(Claimed { message, comm: comm.handle })?);
    status.set(found);
    Ok(true)
}

/// Starts receiving a claimed message. Bad `data` is its communicator's error, and leaves it claimed.
pub fn receive(handle: &Cell<MessageHandle>, data: Result<Writable>) -> Result<Request> {
    let request = if handle.get() == abi::MESSAGE_NO_PROC {
        data.map(|_| Request::FromNobody)?
    } else {
        let comm = CLAIMED.get(handle.get())?.comm;
        let data = data.map_err(|error| error.on(comm))?;
        // SAFETY: a program passes a message to one call at a time.
        let claimed = unsafe { CLAIMED.remove(handle.get()) }?;
        let Claimed { message, .. } = Arc::into_inner(claimed).expect("messages are not shared");
        // SAFETY: the data stays writable until the receive completes, and `started` keeps its layout.
        Request::started(unsafe { message.recv(data.buffer()) }, comm, data)
    };
    handle.set(abi::MESSAGE_NULL);
    Ok(request)
}
