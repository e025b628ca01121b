//! Generalized requests: operations that the program itself carries out.
//!
//! Each is a receive from this process that completing it satisfies. So it is tested, slept on and woken
//! like any other request, alone or among them.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use once_cell::race::OnceBox;
use weft_transport::raw::{self, Buffer};
use weft_transport::{Group, Rank, Tag};

use crate::error::{Error, Result, bail};
use crate::handle::{Handle, RequestHandle};
use crate::runtime;
use crate::status::{Status, StatusOut};
use crate::table::Table;

/// A request's label is its key here, which no communicator's handle can be taken for.
static STARTED: Table<RequestHandle, Entry> = Table::new();
static CHANNEL: OnceBox<Group> = OnceBox::new();

const COMPLETE: u8 = 1;
const FREED: u8 = 2;

pub type QueryFunction = extern "C" fn(*mut c_void, *mut Status) -> c_int;
pub type FreeFunction = extern "C" fn(*mut c_void) -> c_int;
pub type CancelFunction = extern "C" fn(*mut c_void, c_int) -> c_int;

#[derive(Clone, Copy)]
pub struct Callbacks {
    pub query: Option<QueryFunction>,
    pub free: Option<FreeFunction>,
    pub cancel: Option<CancelFunction>,
    /// The address that each of them is given.
    pub state: usize,
    /// They are subroutines, which take everything by reference and give their code in a last argument.
    pub fortran: bool,
}

impl Callbacks {
    fn query(self, status: &Status) -> Result<()> {
        let (state, status) = (self.state as *mut c_void, (&raw const *status).cast_mut());
        match self.query {
            Some(query) if self.fortran => subroutine(query as *const (), state, Some(status.cast())),
            query => Error::check(query.map_or(0, |query| query(state, status))),
        }
    }

    fn free(self) -> Result<()> {
        match self.free {
            Some(free) if self.fortran => subroutine(free as *const (), self.state as _, None),
            free => Error::check(free.map_or(0, |free| free(self.state as _))),
        }
    }

    fn cancel(self, complete: bool) -> Result<()> {
        let mut complete = c_int::from(complete);
        match self.cancel {
            Some(cancel) if self.fortran => {
                subroutine(cancel as *const (), self.state as _, Some(&raw mut complete))
            }
            cancel => Error::check(cancel.map_or(0, |cancel| cancel(self.state as _, complete))),
        }
    }
}

/// Calls one of Fortran's callbacks, which takes `state`, perhaps one more argument, and a place for its code.
fn subroutine(function: *const (), state: *mut c_void, argument: Option<*mut c_int>) -> Result<()> {
    type Short = extern "C" fn(*mut c_void, &mut c_int);
    type Long = extern "C" fn(*mut c_void, *mut c_int, &mut c_int);
    let mut code = 0;
    // SAFETY: the standard gives each callback that signature.
    unsafe {
        match argument {
            None => transmute::<*const (), Short>(function)(state, &mut code),
            Some(argument) => transmute::<*const (), Long>(function)(state, argument, &mut code),
        }
    }
    Error::check(code)
}

struct Entry {
    callbacks: Callbacks,
    progress: AtomicU8,
}

/// A generalized request that has not been finished or released.
#[derive(Clone, Copy)]
pub struct Generalized {
    request: raw::Request,
    key: RequestHandle,
}

impl Generalized {
    pub fn start(callbacks: Callbacks) -> Result<raw::Request> {
        let channel = channel()?;
        let key = STARTED.insert(Entry { callbacks, progress: AtomicU8::new(0) })?;
        // SAFETY: the buffer is empty.
        let request = unsafe {
            raw::recv(channel, Buffer::contiguous(std::ptr::dangling(), 0), Some(Rank(0)), Some(tag(key)))
        }?;
        request.set_label(key.0);
        Ok(request)
    }

    /// The generalized request that `request` is, if its label says so.
    #[inline(always)]
    pub fn of(request: raw::Request, label: u32) -> Option<Self> {
        let key = RequestHandle(label);
        key.index().map(|_| Self { request, key })
    }

    pub fn complete(self) -> Result<()> {
        let before = STARTED.get(self.key)?.progress.fetch_or(COMPLETE, AcqRel);
        if before & COMPLETE != 0 {
            bail!(Request, "the generalized request has already been completed");
        }
        channel()?.send(&[0_u8; 0], 0, tag(self.key))?;
        if before & FREED != 0 { self.release() } else { Ok(()) }
    }

    pub fn cancel(self) -> Result<()> {
        let entry = STARTED.get(self.key)?;
        entry.callbacks.cancel(entry.progress.load(Acquire) & COMPLETE != 0)
    }

    /// The handle stays valid until the request is complete, because completing it needs the handle.
    pub fn free(self) -> Result<()> {
        let before = STARTED.get(self.key)?.progress.fetch_or(FREED, AcqRel);
        if before == COMPLETE { self.release() } else { Ok(()) }
    }

    /// Reports on a request that is done, and frees it.
    #[cold]
    #[inline(never)]
    pub fn finish(self, status: StatusOut) -> Result<()> {
        self.query(status).and(self.release())
    }

    /// Has the program describe a request that is done.
    pub fn query(self, status: StatusOut) -> Result<()> {
        let ignored = Status::default();
        let status = status.0.unwrap_or(&ignored);
        StatusOut(Some(status)).set_sent();
        STARTED.get(self.key)?.callbacks.query(status)
    }

    fn release(self) -> Result<()> {
        // SAFETY: the request is both complete and given up, and only the later of the two leads here.
        let callbacks = unsafe { STARTED.remove(self.key) }?.callbacks;
        // SAFETY: as above.
        unsafe { self.request.detach() };
        callbacks.free()
    }
}

fn channel() -> Result<&'static Group> {
    CHANNEL.get_or_try_init(|| Ok(runtime::get()?.job.solo().duplicate()?.into()))
}

fn tag(key: RequestHandle) -> Tag {
    Tag(key.index().expect("the table made the key"))
}
