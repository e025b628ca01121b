//! Collectives that own their buffers, and go on while the caller does something else.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use weft_fabric::Buffer;
use weft_protocol::schedule::{Across, Blocks, Collective};

use crate::collective::{Plan, buffer_mut};
use crate::{Element, Group, Rank, Reduce, Request, Result, Stable, Status, Tag, raw};

/// A collective that reads and writes one buffer, for [`Group::start`] and [`Group::plan`].
///
/// A reduction comes from [`crate::Op::on`] or [`crate::reduction`], and may be run by Weft's own thread.
#[derive(Clone, Copy)]
pub enum InPlace {
    /// The buffer is not used.
    Barrier,
    /// From this root.
    Broadcast(Rank),
    /// To this root. The others' buffers are left alone.
    Reduce(&'static dyn Reduce, Rank),
    /// To everyone.
    Allreduce(&'static dyn Reduce),
    /// Of the members up to and including this one.
    Scan(&'static dyn Reduce),
    /// The root's buffer has an equal share for each member, and the others' are one share long.
    Gather(Rank),
    /// The same, the other way.
    Scatter(Rank),
    /// The buffer has an equal share for each member, and ours is filled in.
    Allgather,
    /// Each equal share is swapped with the member that it is for.
    Alltoall,
}

/// A buffer, and a collective on it that can be started again and again. It dereferences to the elements.
pub struct Planned<T> {
    data: Vec<T>,
    plan: Arc<Plan>,
}

const OVER: Status = Status { source: Rank(0), tag: Tag(0), bytes: 0, cancelled: false };

impl Group {
    /// Starts a collective. Every member starts its collectives in the same order, and any number may be under way.
    ///
    /// It cannot be cancelled, and carries on if the request is dropped.
    ///
    /// ```
    /// # use weft_transport::{InPlace, Op};
    /// # weft_transport::Job::threads(3, |world| {
    /// let summing = world.start(vec![1.5_f64; 100], InPlace::Allreduce(Op::Sum.on::<f64>()));
    /// // Compute here.
    /// assert_eq!(summing.wait()?.0, [4.5; 100]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn start<T: Element>(&self, data: Vec<T>, collective: InPlace) -> Request<Vec<T>> {
        Request::start(data, false, |data| {
            // SAFETY: the request holds the buffer until it is done.
            Ok(unsafe { self.prepare(buffer_mut(data), collective) }?.start().ok_or(OVER))
        })
    }

    /// Works a collective's steps out once, for [`Planned::start`]. It counts as the group's next collective.
    pub fn plan<T: Element>(&self, mut data: Vec<T>, collective: InPlace) -> Result<Planned<T>> {
        // SAFETY: the plan is only started by a request that holds it and the buffer.
        let plan = unsafe { self.prepare(buffer_mut(&mut data), collective) }?.into();
        Ok(Planned { data, plan })
    }

    unsafe fn prepare(&self, data: Buffer, collective: InPlace) -> Result<Plan> {
        if !matches!(collective, InPlace::Barrier) {
            self.require_one_side("a collective in place")?;
        }
        let blocks = Blocks::Even(data, self.size());
        let parts = |root| if root == self.rank() { (Some(blocks), None) } else { (None, Some(data)) };
        let (call, reduce) = match collective {
            InPlace::Barrier => (Collective::Barrier, None),
            InPlace::Broadcast(root) => (Collective::Broadcast { data, root: Across::From(root) }, None),
            InPlace::Reduce(op, root) => {
                let output = if root == self.rank() { data } else { Buffer::EMPTY };
                (Collective::Reduce { input: data, output, root: Some(Across::From(root)) }, Some(op))
            }
            InPlace::Allreduce(op) => {
                (Collective::Reduce { input: data, output: data, root: None }, Some(op))
            }
            InPlace::Scan(op) => (Collective::Scan { input: data, output: data, exclusive: false }, Some(op)),
            InPlace::Gather(root) => {
                let (output, input) = parts(root);
                (Collective::Gather { input, output, root: Across::From(root), even: true }, None)
            }
            InPlace::Scatter(root) => {
                let (input, output) = parts(root);
                (Collective::Scatter { input, output, root: Across::From(root), even: true }, None)
            }
            InPlace::Allgather => (Collective::Allgather { input: None, output: blocks }, None),
            InPlace::Alltoall => (Collective::Alltoall { input: None, output: blocks }, None),
        };
        // SAFETY: the caller's promise.
        unsafe { raw::Plan::new(self, &call, reduce) }
    }
}

impl<T: Element> Planned<T> {
    /// Starts the collective. The request gives this back.
    pub fn start(self) -> Request<Self> {
        // SAFETY: we have it, so no request does.
        Request::start(self, false, |planned| Ok(unsafe { planned.plan.restart() }.ok_or(OVER)))
    }
}

// SAFETY: the elements are in a vector whose length never changes.
unsafe impl<T: Element> Stable for Planned<T> {}

impl<T> Deref for Planned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.data
    }
}

impl<T> DerefMut for Planned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.data
    }
}
