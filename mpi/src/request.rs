//! Requests. A handle is an index into the transport's own slab, so there is no table here.

use std::cell::Cell;
use std::ffi::c_int;

use weft_transport::raw;

use crate::abi;
use crate::data::Data;
use crate::error::{Error, Owner, Result, error};
use crate::generalized::Generalized;
use crate::handle::{CommHandle, Handle, RequestHandle};
use crate::persistent::{self, Persistent};
use crate::status::StatusOut;

// Shared by all the operations that finished inside the call that started them.
const SENT: RequestHandle = RequestHandle(0x6c00_0001);
const FROM_NOBODY: RequestHandle = RequestHandle(0x6c00_0002);

/// A handle in the program's memory, which completing the request sets to null.
pub type Slot = Cell<RequestHandle>;

/// What a valid request handle stands for.
#[derive(Clone, Copy)]
pub enum Request {
    Active(raw::Request),
    /// A send that has already finished.
    Sent,
    /// A receive from `MPI_PROC_NULL`.
    FromNobody,
    Null,
}

impl Request {
    /// Takes over an operation on `data`, whose failure is for the handler of `comm`.
    #[inline(always)]
    pub fn started<const WRITABLE: bool>(
        request: raw::Request,
        comm: CommHandle,
        data: Data<WRITABLE>,
    ) -> Self {
        request.set_label(comm.0);
        data.lend_to(request);
        Self::Active(request)
    }

    /// A persistent request stands for its round, or for the null request while it is inactive.
    #[inline(always)]
    pub fn resolve(handle: RequestHandle) -> Result<Self> {
        #[inline(never)]
        fn round(handle: RequestHandle) -> Result<Request> {
            Request::resolve(Persistent::resolve(handle)?.round())
        }
        Self::recognise(handle).map_or_else(move || round(handle), Ok)
    }

    /// `None` for a persistent request, as for an invalid one.
    #[inline(always)]
    pub fn recognise(handle: RequestHandle) -> Option<Self> {
        match handle.index() {
            Some(index) => raw::Request::from_index(index).map(Self::Active),
            None if handle == SENT => Some(Self::Sent),
            None if handle == abi::REQUEST_NULL => Some(Self::Null),
            None => (handle == FROM_NOBODY).then_some(Self::FromNobody),
        }
    }

    #[inline(always)]
    pub fn handle(self) -> RequestHandle {
        match self {
            Self::Active(request) => RequestHandle::from_index(request.index()),
            Self::Sent => SENT,
            Self::FromNobody => FROM_NOBODY,
            Self::Null => abi::REQUEST_NULL,
        }
    }

    #[inline(always)]
    pub fn active(self) -> Option<raw::Request> {
        if let Self::Active(request) = self { Some(request) } else { None }
    }

    /// Makes no progress.
    #[inline(always)]
    pub fn is_done(self) -> bool {
        self.active().is_none_or(|request| request.is_done())
    }

    /// Blocks until the request is done, then finishes it.
    #[inline(always)]
    pub fn wait(self, status: StatusOut) -> Result<()> {
        if let Self::Active(request) = self {
            request.wait();
        }
        self.finish(status)
    }

    /// Reports on a request that is done, and frees it.
    #[inline(always)]
    pub fn finish(self, status: StatusOut) -> Result<()> {
        match self {
            Self::Active(request) => {
                let label = request.label();
                if let Some(generalized) = Generalized::of(request, label) {
                    return generalized.finish(status);
                }
                // SAFETY: a program lets one call at a time complete a request, and its handle becomes null.
                let (outcome, failure) = unsafe { request.finish() };
                status.set(outcome);
                return failure.map_or(Ok(()), |failure| Err(Error::from(failure).on(Owner(label))));
            }
            Self::Sent => status.set_sent(),
            Self::FromNobody => status.set_from_nobody(),
            Self::Null => status.set_empty(),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn generalized(self) -> Option<Generalized> {
        self.active().and_then(|request| Generalized::of(request, request.label()))
    }

    /// Cancelling a request that is already done does nothing.
    pub fn cancel(self) {
        if let Self::Active(request) = self {
            request.cancel();
        }
    }
}

#[inline(always)]
pub fn test(slot: &Slot, flag: &Cell<c_int>, status: StatusOut) -> Result<()> {
    let Some(request) = Request::recognise(slot.get()) else {
        return persistent::test(slot.get(), flag, status);
    };
    let done = request.active().is_none_or(|request| request.test());
    flag.set(done.into());
    if done { finish_tested(slot, status) } else { Ok(()) }
}

/// Out of line, so that a test that finds nothing saves no registers.
#[inline(never)]
fn finish_tested(slot: &Slot, status: StatusOut) -> Result<()> {
    Request::resolve(slot.replace(abi::REQUEST_NULL))?.finish(status)
}

#[inline(always)]
pub fn wait(slot: &Slot, status: StatusOut) -> Result<()> {
    let Some(request) = Request::recognise(slot.get()) else { return persistent::wait(slot.get(), status) };
    let waited = request.wait(status);
    // Only now, because another thread may be about to read the handle to cancel the request.
    slot.set(abi::REQUEST_NULL);
    waited
}

/// As [`test`], but the request is left as it is.
pub fn inspect(handle: RequestHandle, flag: &Cell<c_int>, status: StatusOut) -> Result<()> {
    let request = Request::resolve(handle)?;
    flag.set(request.active().is_none_or(|request| request.test()).into());
    match (request, request.generalized()) {
        _ if flag.get() == 0 => Ok(()),
        (_, Some(generalized)) => generalized.query(status),
        (Request::Active(request), None) => {
            crate::check::forget(request);
            let (outcome, failure) = request.inspect();
            status.set(outcome);
            failure.map_or(Ok(()), |failure| Err(Error::from(failure).on(Owner(request.label()))))
        }
        _ => request.finish(status),
    }
}

pub fn cancel(handle: RequestHandle) -> Result<()> {
    let request = resolve_not_null(handle)?;
    match request.generalized() {
        Some(generalized) => generalized.cancel()?,
        None => request.cancel(),
    }
    Ok(())
}

pub fn complete(handle: RequestHandle) -> Result<()> {
    let generalized = resolve_not_null(handle)?.generalized();
    generalized.ok_or_else(|| error!(Request, "{handle} is not a generalized request"))?.complete()
}

/// Gives up the handle. The operation still completes.
pub fn free(slot: &Slot) -> Result<()> {
    if Request::recognise(slot.get()).is_none() {
        return persistent::free(slot.get()).map(|()| slot.set(abi::REQUEST_NULL));
    }
    let request = resolve_not_null(slot.get())?;
    slot.set(abi::REQUEST_NULL);
    if let Some(generalized) = request.generalized() {
        return generalized.free();
    }
    if let Request::Active(request) = request {
        crate::check::forget(request);
        // SAFETY: as for completing it.
        unsafe { request.detach() };
    }
    Ok(())
}

fn resolve_not_null(handle: RequestHandle) -> Result<Request> {
    match Request::resolve(handle)? {
        Request::Null if handle == abi::REQUEST_NULL => Err(handle.invalid()),
        Request::Null => Err(error!(Request, "{handle} is a persistent request that is not active")),
        request => Ok(request),
    }
}
