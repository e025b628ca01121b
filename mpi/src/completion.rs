//! Completing any, some or all of an array of requests, without allocating.

use std::cell::Cell;
use std::ffi::c_int;

use weft_transport::raw;

use crate::error::{Class, Error, Result};
use crate::request::{self, Request, Slot};
use crate::status::{Status, StatusOut};
use crate::{abi, errhandler, error_code};

/// Whether a call blocks until it has something to report.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Immediate,
    Blocking,
}

/// What a search for a request that is done came to.
#[derive(Clone, Copy, PartialEq)]
enum Search {
    Found(usize),
    NoneDone,
    AllNull,
}

pub fn any(
    call: Call,
    slots: &[Slot],
    index: &Cell<c_int>,
    flag: &Cell<c_int>,
    status: StatusOut,
) -> Result<()> {
    let search = search(call, slots)?;
    flag.set((search != Search::NoneDone).into());
    index.set(abi::UNDEFINED);
    match search {
        Search::Found(found) => {
            index.set(found as c_int);
            request::wait(&slots[found], status)
        }
        Search::NoneDone => Ok(()),
        Search::AllNull => Request::Null.finish(status),
    }
}

/// `statuses`, here and below, is empty if the program ignores them.
pub fn some(
    call: Call,
    slots: &[Slot],
    count: &Cell<c_int>,
    indices: &[Cell<c_int>],
    statuses: &[Status],
) -> Result<()> {
    let search = search(call, slots)?;
    count.set(if search == Search::AllNull { abi::UNDEFINED } else { 0 });
    let Search::Found(first) = search else { return Ok(()) };
    let mut batch = Batch::new(statuses);
    for (index, slot) in slots.iter().enumerate().skip(first) {
        let request = Request::resolve(slot.get())?;
        if !matches!(request, Request::Null) && request.is_done() {
            indices[batch.completed].set(index as c_int);
            batch.complete(index, slot)?;
            count.set(batch.completed as c_int);
        }
    }
    batch.outcome()
}

pub fn test_all(slots: &[Slot], flag: &Cell<c_int>, statuses: &[Status]) -> Result<()> {
    for slot in slots {
        Request::resolve(slot.get())?;
    }
    let done = raw::test_all(active(slots));
    flag.set(done.into());
    if done { wait_all(slots, statuses) } else { Ok(()) }
}

/// Waiting for one request moves them all, so taking them in order loses nothing.
#[inline(always)]
pub fn wait_all(slots: &[Slot], statuses: &[Status]) -> Result<()> {
    let ended = if statuses.is_empty() { reap(slots) } else { 0 };
    if ended == slots.len() { Ok(()) } else { wait_for_rest(slots, statuses, ended) }
}

/// Ends requests with no statuses until one needs more care, and says how many that was.
#[inline(always)]
fn reap(slots: &[Slot]) -> usize {
    let mut reaper = raw::Reaper::default();
    for (index, slot) in slots.iter().enumerate() {
        match Request::recognise(slot.get()) {
            Some(request) if request.generalized().is_some() => return index,
            // SAFETY: the program owns the request, and its handle is made null below.
            Some(Request::Active(request)) if unsafe { !reaper.wait_and_reap(request) } => return index,
            Some(_) => slot.set(abi::REQUEST_NULL),
            None => return index,
        }
    }
    slots.len()
}

#[inline(never)]
fn wait_for_rest(slots: &[Slot], statuses: &[Status], ended: usize) -> Result<()> {
    let mut batch = Batch::new(statuses);
    for (index, slot) in slots.iter().enumerate().skip(ended) {
        batch.complete(index, slot)?;
    }
    batch.outcome()
}

fn search(call: Call, slots: &[Slot]) -> Result<Search> {
    let search = first_done(slots)?;
    if search != Search::NoneDone {
        return Ok(search);
    }
    match call {
        Call::Immediate if raw::test_any(active(slots)).is_none() => return Ok(search),
        Call::Immediate => {}
        Call::Blocking => drop(raw::wait_any(active(slots))),
    }
    first_done(slots)
}

fn first_done(slots: &[Slot]) -> Result<Search> {
    let mut search = Search::AllNull;
    for (index, slot) in slots.iter().enumerate() {
        match Request::resolve(slot.get())? {
            Request::Null => {}
            request if request.is_done() => return Ok(Search::Found(index)),
            _ => search = Search::NoneDone,
        }
    }
    Ok(search)
}

fn active(slots: &[Slot]) -> impl Iterator<Item = raw::Request> + Clone {
    slots.iter().filter_map(|slot| Request::resolve(slot.get()).ok()?.active())
}

/// The requests that one call completes. Their statuses' error fields are written only if one fails.
struct Batch<'a> {
    statuses: &'a [Status],
    completed: usize,
    failure: Option<Error>,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    fn new(statuses: &'a [Status]) -> Self {
        Self { statuses, completed: 0, failure: None }
    }

    /// Waits for the request at `index`, and fills in the next status.
    #[inline(always)]
    fn complete(&mut self, index: usize, slot: &Slot) -> Result<()> {
        if let Err(error) = request::wait(slot, StatusOut(self.statuses.get(self.completed))) {
            self.failure =
                Some(note_failure(self.statuses, self.completed, self.failure.take(), index, error)?);
        }
        self.completed += 1;
        Ok(())
    }

    #[inline(always)]
    fn outcome(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}

/// Puts `error` in the status at `place`, and gives the error that the whole call is to return.
#[cold]
#[inline(never)]
fn note_failure(
    statuses: &[Status],
    place: usize,
    earlier: Option<Error>,
    index: usize,
    error: Error,
) -> Result<Error> {
    // Waiting for the rest would only delay the end of the job, perhaps for ever.
    let of_an_operation = error.owner().is_some() || error.code().is_some();
    if !of_an_operation || errhandler::is_fatal(&error) {
        return Err(error);
    }
    let comm = errhandler::recipient(&error);
    let failure = earlier.unwrap_or_else(|| {
        statuses.iter().for_each(|status| status.set_error(abi::SUCCESS));
        Error::new(Class::InStatus, format!("request {index} failed: {}", error.cause())).on(comm)
    });
    if let Some(status) = statuses.get(place) {
        status.set_error(
            error.code().unwrap_or_else(|| error_code::issue(error.class(), error.cause().to_owned())),
        );
    }
    Ok(failure)
}
