//! Completing requests, and reading their statuses.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use super::entry::functions;
use super::parameter::{Array, Count, CountOut, Opaque, Out, StatusInOut};
use crate::completion::{self, Call};
use crate::datatype::Datatype;
use crate::generalized::{Callbacks, CancelFunction, FreeFunction, Generalized, QueryFunction};
use crate::handle::RequestHandle;
use crate::request::{self, Request};
use crate::status::{Status, StatusOut};

functions! {
    fn Test(request: Out<RequestHandle>, flag: Out<c_int>, status: StatusOut<'static>) {
        request::test(request, flag, status)?;
    }

    fn Wait(request: Out<RequestHandle>, status: StatusOut<'static>) {
        request::wait(request, status)?;
    }

    fn Testany(
        count: Count, array_of_requests: Array<RequestHandle>, index: Out<c_int>, flag: Out<c_int>,
        status: StatusOut<'static>,
    ) {
        completion::any(Call::Immediate, array_of_requests.cells(count.get()?)?, index, flag, status)?;
    }

    fn Waitany(
        count: Count, array_of_requests: Array<RequestHandle>, index: Out<c_int>, status: StatusOut<'static>,
    ) {
        let unused_flag = Cell::new(0);
        completion::any(Call::Blocking, array_of_requests.cells(count.get()?)?, index, &unused_flag, status)?;
    }

    fn Testsome(
        incount: Count, array_of_requests: Array<RequestHandle>, outcount: Out<c_int>,
        array_of_indices: Array<c_int>, array_of_statuses: Array<Status>,
    ) {
        let length = incount.get()?;
        let (requests, indices) = (array_of_requests.cells(length)?, array_of_indices.cells(length)?);
        let statuses = array_of_statuses.unless_ignored(length)?;
        completion::some(Call::Immediate, requests, outcount, indices, statuses)?;
    }

    fn Waitsome(
        incount: Count, array_of_requests: Array<RequestHandle>, outcount: Out<c_int>,
        array_of_indices: Array<c_int>, array_of_statuses: Array<Status>,
    ) {
        let length = incount.get()?;
        let (requests, indices) = (array_of_requests.cells(length)?, array_of_indices.cells(length)?);
        let statuses = array_of_statuses.unless_ignored(length)?;
        completion::some(Call::Blocking, requests, outcount, indices, statuses)?;
    }

    fn Testall(
        count: Count, array_of_requests: Array<RequestHandle>, flag: Out<c_int>,
        array_of_statuses: Array<Status>,
    ) {
        let length = count.get()?;
        let statuses = array_of_statuses.unless_ignored(length)?;
        completion::test_all(array_of_requests.cells(length)?, flag, statuses)?;
    }

    fn Waitall(count: Count, array_of_requests: Array<RequestHandle>, array_of_statuses: Array<Status>) {
        let length = count.get()?;
        completion::wait_all(array_of_requests.cells(length)?, array_of_statuses.unless_ignored(length)?)?;
    }

    fn Cancel(request: Out<RequestHandle>) {
        request::cancel(request.get())?;
    }

    fn Request_free(request: Out<RequestHandle>) {
        request::free(request)?;
    }

    fn Grequest_start(
        query_fn: Option<QueryFunction>, free_fn: Option<FreeFunction>, cancel_fn: Option<CancelFunction>,
        extra_state: Opaque<c_void>, request: Out<RequestHandle>,
    ) {
        let callbacks =
            Callbacks { query: query_fn, free: free_fn, cancel: cancel_fn, state: extra_state.0 as usize };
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
        status.0.set_bytes(count.get()?.saturating_mul(datatype.element_size()) as u64);
    }

    fn Test_cancelled(status: &'static Status, flag: Out<c_int>) {
        flag.set(status.is_cancelled().into());
    }

    #[large]
    fn Get_count(status: &'static Status, datatype: &'static Datatype, count: CountOut) {
        count.set(status.count(datatype.size()));
    }
}
