//! Operations that borrow their buffers.

use std::cell::RefCell;
use std::marker::PhantomData;

use smallvec::SmallVec;
use weft_protocol::{Mode, Outcome};

use crate::{Group, Rank, Readable, Result, Select, Status, Tag, Writable, raw};

/// Starts operations on buffers that are borrowed until [`Group::scope`] returns.
pub struct Scope<'env> {
    group: &'env Group,
    started: RefCell<SmallVec<raw::Request, 16>>,
    /// Invariant, so that a buffer cannot be borrowed for less than the whole scope.
    borrows: PhantomData<&'env mut &'env ()>,
}

/// An operation of a [`Scope`]. It need not be waited for.
#[derive(Clone, Copy)]
pub struct Pending<'scope> {
    request: Result<raw::Request, Status>,
    scope: PhantomData<&'scope ()>,
}

impl Group {
    /// Runs `body`, then waits for every operation that it started. After an error, the rest are cancelled.
    ///
    /// ```
    /// # weft_transport::Job::threads(2, |world| {
    /// let other = 1 - world.rank().0;
    /// let (edge, mut halo) = ([f64::from(world.rank().0); 100], [0.0_f64; 100]);
    /// world.scope(|scope| {
    ///     scope.irecv(&mut halo, other, 0)?;
    ///     scope.isend(&edge, other, 0)?;
    ///     // Compute here.
    ///     Ok(())
    /// })?;
    /// assert_eq!(halo, [f64::from(other); 100]);
    /// # Ok(()) }).unwrap();
    /// ```
    #[inline]
    pub fn scope<'env, T>(&'env self, body: impl FnOnce(&Scope<'env>) -> Result<T>) -> Result<T> {
        let mut scope = Scope { group: self, started: RefCell::default(), borrows: PhantomData };
        let value = body(&scope)?;
        let (started, mut reaper) = (scope.started.get_mut(), raw::Reaper::default());
        started.reverse();
        while let Some(request) = started.pop() {
            // SAFETY: the scope owns the request, and no `Pending` outlives `body`.
            unsafe {
                if !reaper.wait_and_reap(request) {
                    request.complete()?;
                }
            }
        }
        Ok(value)
    }
}

impl<'env> Scope<'env> {
    #[inline(always)]
    fn adopt(&self, request: Result<raw::Request, Status>) -> Pending<'_> {
        self.started.borrow_mut().extend(request);
        Pending { request, scope: PhantomData }
    }

    #[inline(always)]
    fn start_send(
        &self,
        data: &'env (impl Readable + ?Sized),
        to: Rank,
        tag: Tag,
        mode: Mode,
    ) -> Result<Pending<'_>> {
        let buffer = data.describe();
        // SAFETY: the data is borrowed until the scope has waited for the request.
        let started = unsafe { raw::send(self.group, buffer, to, tag, mode) }?;
        Ok(self.adopt(started.ok_or(Status {
            source: self.group.rank(),
            tag,
            bytes: buffer.len(),
            cancelled: false,
        })))
    }

    /// Starts a send.
    #[inline]
    pub fn isend(
        &self,
        data: &'env (impl Readable + ?Sized),
        to: impl Into<Rank>,
        tag: impl Into<Tag>,
    ) -> Result<Pending<'_>> {
        self.start_send(data, to.into(), tag.into(), Mode::Standard)
    }

    /// Starts a send that is done only when a receive has matched it.
    pub fn issend(
        &self,
        data: &'env (impl Readable + ?Sized),
        to: impl Into<Rank>,
        tag: impl Into<Tag>,
    ) -> Result<Pending<'_>> {
        self.start_send(data, to.into(), tag.into(), Mode::Synchronous)
    }

    /// Starts a receive.
    #[inline]
    pub fn irecv(
        &self,
        buffer: &'env mut (impl Writable + ?Sized),
        from: impl Select<Rank>,
        tag: impl Select<Tag>,
    ) -> Result<Pending<'_>> {
        // SAFETY: the buffer is borrowed until the scope has waited for the request.
        Ok(self.adopt(Ok(unsafe {
            raw::recv(self.group, buffer.describe_mut(), from.selected(), tag.selected())
        }?)))
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        let started = self.started.get_mut();
        started.iter().for_each(|request| request.cancel());
        // SAFETY: the scope owns the requests.
        started.drain(..).for_each(|request| drop(unsafe { request.complete() }));
    }
}

impl Pending<'_> {
    /// Makes progress, and says whether the operation is done.
    #[inline]
    pub fn test(self) -> bool {
        self.request.map_or(true, raw::Request::test)
    }

    /// Waits until it is done. An error is also what the scope returns.
    #[inline]
    pub fn wait(self) -> Result<Status> {
        self.request.map_or_else(Ok, |request| {
            request.wait();
            let report = request.0.operation.report();
            match report.outcome {
                Outcome::Completed | Outcome::Cancelled => Ok(Status::of(&report)),
                _ => Err(raw::describe((request.lane(), report))),
            }
        })
    }

    /// Ends it early unless it has been matched.
    pub fn cancel(self) {
        self.request.into_iter().for_each(raw::Request::cancel);
    }
}
