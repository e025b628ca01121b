//! Completing requests, and reading their statuses.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::slice;

use super::entry::functions;
use super::parameter::{Array, Caller, Count, CountOut, Opaque, Out, StatusInOut};
use crate::abi;
use crate::completion::{self, Call};
use crate::datatype::{Datatype, Unit};
use crate::error::{Result, error};
use crate::generalized::{Callbacks, CancelFunction, FreeFunction, Generalized, QueryFunction};
use crate::handle::RequestHandle;
use crate::persistent::Persistent;
use crate::request::{self, Request, Slot};
use crate::status::{Status, StatusOut};

functions! {
    #[hot]
    fn Test(request: Out<RequestHandle>, flag: Out<c_int>, status: StatusOut<'static>) {
        request::test(request, flag, status)?;
    }

    #[hot]
    fn Wait(request: Out<RequestHandle>, status: StatusOut<'static>) {
        request::wait(request, status)?;
    }

    #[hot]
    fn Testany(
        caller: Caller, count: Count, array_of_requests: Array<RequestHandle>, index: Out<c_int>,
        flag: Out<c_int>, status: StatusOut<'static>,
    ) {
        any(caller, Call::Immediate, array_of_requests.cells(count.get()?)?, index, flag, status)?;
    }

    #[hot]
    fn Waitany(
        caller: Caller, count: Count, array_of_requests: Array<RequestHandle>, index: Out<c_int>,
        status: StatusOut<'static>,
    ) {
        let unused_flag = Cell::new(0);
        any(caller, Call::Blocking, array_of_requests.cells(count.get()?)?, index, &unused_flag, status)?;
    }

    fn Testsome(
        caller: Caller, incount: Count, array_of_requests: Array<RequestHandle>, outcount: Out<c_int>,
        array_of_indices: Array<c_int>, array_of_statuses: Array<Status>,
    ) {
        let length = incount.get()?;
        let (requests, indices) = (array_of_requests.cells(length)?, array_of_indices.cells(length)?);
        let statuses = array_of_statuses.unless_ignored(length)?;
        some(caller, Call::Immediate, requests, outcount, indices, statuses)?;
    }

    fn Waitsome(
        caller: Caller, incount: Count, array_of_requests: Array<RequestHandle>, outcount: Out<c_int>,
        array_of_indices: Array<c_int>, array_of_statuses: Array<Status>,
    ) {
        let length = incount.get()?;
        let (requests, indices) = (array_of_requests.cells(length)?, array_of_indices.cells(length)?);
        let statuses = array_of_statuses.unless_ignored(length)?;
        some(caller, Call::Blocking, requests, outcount, indices, statuses)?;
    }

    #[hot]
    fn Testall(
        count: Count, array_of_requests: Array<RequestHandle>, flag: Out<c_int>,
        array_of_statuses: Array<Status>,
    ) {
        let length = count.get()?;
        let statuses = array_of_statuses.unless_ignored(length)?;
        completion::test_all(array_of_requests.cells(length)?, flag, statuses)?;
    }

    #[hot]
    fn Waitall(count: Count, array_of_requests: Array<RequestHandle>, array_of_statuses: Array<Status>) {
        let length = count.get()?;
        completion::wait_all(array_of_requests.cells(length)?, array_of_statuses.unless_ignored(length)?)?;
    }

    fn Request_get_status(request: RequestHandle, flag: Out<c_int>, status: StatusOut<'static>) {
        request::inspect(request, flag, status)?;
    }

    fn Start(request: Out<RequestHandle>) {
        Persistent::resolve(request.get())?.start()?;
    }

    fn Startall(count: Count, array_of_requests: Array<RequestHandle>) {
        for request in array_of_requests.cells(count.get()?)? {
            Persistent::resolve(request.get())?.start()?;
        }
    }

    fn Cancel(request: Out<RequestHandle>) {
        request::cancel(request.get())?;
    }

    fn Request_free(request: Out<RequestHandle>) {
        request::free(request)?;
    }

    fn Grequest_start(
        query_fn: Option<QueryFunction>, free_fn: Option<FreeFunction>, cancel_fn: Option<CancelFunction>,
        extra_state: Opaque<c_void>, request: Out<RequestHandle>, caller: Caller,
    ) {
        let (state, fortran) = (extra_state.0 as usize, caller == Caller::Fortran);
        let callbacks = Callbacks { query: query_fn, free: free_fn, cancel: cancel_fn, state, fortran };
        request.set(Request::Active(Generalized::start(callbacks)?).handle());
    }

    fn Grequest_complete(request: RequestHandle) {
        request::complete(request)?;
    }

    fn Status_set_cancelled(status: StatusInOut, flag: c_int) {
        status.0.set_cancelled(flag != 0);
    }

    #[large]
    fn Status_set_elements(status: StatusInOut, datatype: &'static Datatype, count: Count) {
        set_elements(status.0, datatype, count.signed() as i64)?;
    }

    fn Status_set_elements_x(status: StatusInOut, datatype: &'static Datatype, count: i64) {
        set_elements(status.0, datatype, count)?;
    }

    fn Test_cancelled(status: &'static Status, flag: Out<c_int>) {
        flag.set(status.is_cancelled().into());
    }

    #[hot]
    #[large]
    fn Get_count(status: &'static Status, datatype: &'static Datatype, count: CountOut) {
        count.set(status.count(datatype.size()));
    }

    #[large]
    fn Get_elements(status: &'static Status, datatype: &'static Datatype, count: CountOut) {
        count.set(datatype.convert(status.bytes(), Unit::Bytes, Unit::Elements));
    }

    fn Get_elements_x(status: &'static Status, datatype: &'static Datatype, count: Out<i64>) {
        CountOut::Large(count).set(datatype.convert(status.bytes(), Unit::Bytes, Unit::Elements));
    }
}

#[inline(always)]
fn any(
    caller: Caller,
    call: Call,
    slots: &[Slot],
    index: &Cell<c_int>,
    flag: &Cell<c_int>,
    status: StatusOut,
) -> Result<()> {
    index.set(abi::UNDEFINED);
    let outcome = completion::any(call, slots, index, flag, status);
    renumber(caller, slice::from_ref(index));
    outcome
}

fn some(
    caller: Caller,
    call: Call,
    slots: &[Slot],
    count: &Cell<c_int>,
    indices: &[Cell<c_int>],
    statuses: &[Status],
) -> Result<()> {
    count.set(0);
    let outcome = completion::some(call, slots, count, indices, statuses);
    renumber(caller, &indices[..count.get().max(0) as usize]);
    outcome
}

/// Fortran counts from 1.
#[inline(always)]
fn renumber(caller: Caller, indices: &[Cell<c_int>]) {
    if caller == Caller::Fortran {
        indices
            .iter()
            .filter(|index| index.get() != abi::UNDEFINED)
            .for_each(|index| index.update(|index| index + 1));
    }
}

fn set_elements(status: &Status, datatype: &Datatype, count: i64) -> Result<()> {
    let bytes =
        usize::try_from(count).ok().and_then(|count| datatype.convert(count, Unit::Elements, Unit::Bytes));
    let bytes = bytes.filter(|&bytes| bytes <= isize::MAX as usize);
    status.set_bytes(
        bytes.ok_or_else(|| error!(Count, "no message of this datatype has {count} elements"))? as u64
    );
    Ok(())
}
