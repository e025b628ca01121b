//! Starting sends and receives. A peer of `None` is `MPI_PROC_NULL`.

use weft_transport::raw::{self, Mode};

use crate::communicator::{Communicator, Destination, Pattern};
use crate::completion::Call;
use crate::data::{Readable, Writable};
use crate::error::Result;
use crate::request::Request;
use crate::status::StatusOut;

/// A send that is about to be waited for leaves at once; any other may be held for more to join it.
///
/// It is compiled twice: inline for a short message, where most of it folds away, and apart for the rest.
#[inline(always)]
pub fn send(
    call: Call,
    comm: Communicator,
    data: Readable,
    to: Option<Destination>,
    mode: Mode,
) -> Result<Request> {
    #[inline(never)]
    fn uncommon(
        (call, comm, data, to, mode): (Call, Communicator, Readable, Destination, Mode),
    ) -> Result<Request> {
        start_send(call, comm, data, to, mode)
    }
    match (to, data.plain()) {
        (None, _) => Ok(Request::Sent),
        (Some(to), Some(data)) if data.len() <= raw::SHORT_MESSAGE => start_send(call, comm, data, to, mode),
        (Some(to), _) => uncommon((call, comm, data, to, mode)),
    }
}

#[inline(always)]
fn start_send(
    call: Call,
    comm: Communicator,
    data: Readable,
    to: Destination,
    mode: Mode,
) -> Result<Request> {
    let Destination { rank, tag } = to;
    // SAFETY: the data stays readable until the send completes, and `started` keeps its layout as long.
    let request = unsafe {
        match call {
            Call::Blocking => raw::send_now(comm.group, data.buffer(), rank, tag, mode),
            Call::Immediate => raw::send(comm.group, data.buffer(), rank, tag, mode),
        }
    }?;
    Ok(request.map_or(Request::Sent, |request| Request::started(request, comm.handle, data)))
}

#[inline(always)]
pub fn receive(comm: Communicator, data: Writable, from: Option<Pattern>) -> Result<Request> {
    let Some(Pattern { source, tag }) = from else { return Ok(Request::FromNobody) };
    // SAFETY: the data stays writable until the receive completes, and `started` keeps its layout as long.
    let request = unsafe { raw::recv(comm.group, data.buffer(), source, tag) }?;
    Ok(Request::started(request, comm.handle, data))
}

/// Sends and receives at once. Neither buffer is in use when it returns, even with an error.
#[inline(always)]
pub fn exchange(
    comm: Communicator,
    input: Readable,
    to: Option<Destination>,
    output: Writable,
    from: Option<Pattern>,
    status: StatusOut,
) -> Result<()> {
    let receiving = receive(comm, output, from)?;
    let sent = send(Call::Blocking, comm, input, to, Mode::Standard)
        .and_then(|sending| sending.wait(StatusOut::IGNORE));
    if sent.is_err() {
        receiving.cancel();
    }
    sent.and(receiving.wait(status))
}

pub fn exchange_in_place(
    comm: Communicator,
    data: Writable,
    to: Option<Destination>,
    from: Option<Pattern>,
    status: StatusOut,
) -> Result<()> {
    let copy = data.copy_of(0, data.len())?;
    // SAFETY: the exchange is over before the copy is dropped.
    exchange(comm, unsafe { Readable::of(&copy) }, to, data, from, status)
}
