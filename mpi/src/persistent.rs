//! Persistent requests: an operation that can be started again and again.
//!
//! Each round is an ordinary request, which the persistent one stands for until the round is completed.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::error::{Owner, Result, error};
use crate::handle::{Handle, RequestHandle};
use crate::request::{self, Request, Slot};
use crate::status::StatusOut;
use crate::table::Table;
use crate::{abi, lock};

static CREATED: Table<Key, Persistent> = Table::new();

/// A request handle that is not an index into the transport's slab.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(RequestHandle);

impl Handle for Key {
    const NOUN: &str = RequestHandle::NOUN;
    const NULL: Self = Self(abi::REQUEST_NULL);
    const CLASS: crate::error::Class = RequestHandle::CLASS;
    const PREFIX: u32 = 0xb000_0000;

    fn from_bits(bits: u32) -> Self {
        Self(RequestHandle(bits))
    }

    fn bits(self) -> u32 {
        self.0.0
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

pub struct Persistent {
    begin: Mutex<Box<dyn FnMut() -> Result<Request> + Send>>,
    /// The handle of the round that is under way, or null.
    round: AtomicU32,
    owner: Owner,
}

impl Persistent {
    /// Makes an inactive request. `begin` starts one round, and its errors go to the handler of `owner`.
    ///
    /// What `begin` needs of a communicator or a buffer, it keeps as a [`Held`](crate::held::Held).
    pub fn create(
        owner: impl Into<Owner>,
        begin: impl FnMut() -> Result<Request> + Send + 'static,
    ) -> Result<RequestHandle> {
        let (round, owner) = (abi::REQUEST_NULL.0.into(), owner.into());
        Ok(CREATED.insert(Self { begin: Mutex::new(Box::new(begin)), round, owner })?.0)
    }

    #[cold]
    #[inline(never)]
    pub fn resolve(handle: RequestHandle) -> Result<&'static Self> {
        match Key(handle).index() {
            Some(_) => CREATED.get(Key(handle)),
            None if Request::recognise(handle).is_some() && handle != abi::REQUEST_NULL => {
                Err(error!(Request, "{handle} is not a persistent request"))
            }
            None => Err(handle.invalid()),
        }
    }

    pub fn start(&self) -> Result<()> {
        if self.round() != abi::REQUEST_NULL {
            return Err(
                error!(Request, "the request has been started, and not completed since").on(self.owner)
            );
        }
        let round = lock(&self.begin)().map_err(|error| error.on(self.owner))?;
        // Release: pairs with `round`, in a thread that cancels it.
        self.round.store(round.handle().0, Release);
        Ok(())
    }

    pub fn round(&self) -> RequestHandle {
        RequestHandle(self.round.load(Acquire))
    }

    /// Does to the round what `call` does to an ordinary request.
    fn with_round(&self, call: impl FnOnce(&Slot) -> Result<()>) -> Result<()> {
        let slot = Cell::new(self.round());
        let outcome = call(&slot);
        self.round.store(slot.get().0, Release);
        outcome
    }
}

#[inline(never)]
pub fn test(handle: RequestHandle, flag: &Cell<c_int>, status: StatusOut) -> Result<()> {
    Persistent::resolve(handle)?.with_round(|round| request::test(round, flag, status))
}

#[inline(never)]
pub fn wait(handle: RequestHandle, status: StatusOut) -> Result<()> {
    Persistent::resolve(handle)?.with_round(|round| request::wait(round, status))
}

/// A round that is under way still completes.
pub fn free(handle: RequestHandle) -> Result<()> {
    let persistent = Persistent::resolve(handle)?;
    if persistent.round() != abi::REQUEST_NULL {
        persistent.with_round(request::free)?;
    }
    // SAFETY: a program may not free a handle that it is passing to another call.
    unsafe { CREATED.remove(Key(handle)) }.map(drop)
}
