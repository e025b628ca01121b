//! Carries out a schedule's steps as they come.
//!
//! A member that meets a failure still takes every step, but sends word of the failure in place of data. So
//! everyone who depends on it fails too, for the same named reason, and no one is left waiting.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::slice;

use smallvec::SmallVec;
use weft_fabric::{Buffer, Span};
use weft_protocol::schedule::{Region, Seat, Space, Step};
use weft_protocol::{Envelope, Intent, Message, Mode, Outcome, Receive, Report};

use super::{Reduce, span};
use crate::raw::{Request, describe};
use crate::{Error, ErrorKind, Group, Rank, Result, Tag};

// A collective's tags say what a message is.
const DATA: Tag = Tag(0);
/// Ends a sleep in a barrier.
pub(super) const WAKE_UP: Tag = Tag(1);
const SIZES_DIFFER: Tag = Tag(2);
/// This plus a rank says that the rank is gone.
const GONE: u32 = 3;

/// Why a collective has failed, in a form that can be passed on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Failure(pub Tag);

impl Failure {
    pub fn gone(rank: Rank) -> Self {
        Self(Tag(GONE + rank.0))
    }

    #[cold]
    pub fn into_error(self, group: &Group) -> Error {
        let Some(link) = self.0.0.checked_sub(GONE).and_then(|rank| group.link(Rank(rank)).ok()) else {
            return ErrorKind::Buffer("the members of a collective gave it different sizes".into()).into();
        };
        let envelope = Envelope::pattern(group.collective_context(), None, None);
        describe((
            group.lane,
            Report { outcome: Outcome::PeerLost, envelope, link: Some(link), length: 0, stored: 0 },
        ))
    }
}

impl Group {
    /// Starts a send among the messages of this group's collectives.
    ///
    /// # Safety
    /// As for [`crate::raw::send`].
    #[inline(always)]
    pub(super) unsafe fn send_internal(&self, buffer: Buffer, to: Rank, tag: Tag) -> Option<Request> {
        let envelope = Envelope::new(self.collective_context(), self.rank(), tag);
        let message = Message { link: self.members[to.index()].link, envelope, buffer, mode: Mode::Standard };
        // SAFETY: the caller's promise.
        unsafe { self.lane.send(&message, false) }.map(Request)
    }

    /// Starts a receive among the messages of this group's collectives.
    ///
    /// # Safety
    /// As for [`crate::raw::recv`].
    #[inline(always)]
    pub(super) unsafe fn receive_internal(&self, buffer: Buffer, from: Rank, tag: Option<Tag>) -> Request {
        let pattern = Envelope::pattern(self.collective_context(), Some(from), tag);
        let receive =
            Receive { link: Some(self.members[from.index()].link), pattern, intent: Intent::Store(buffer) };
        // SAFETY: the caller's promise.
        Request(unsafe { self.lane.receive(&receive) })
    }
}

struct Started {
    request: Request,
    peer: Rank,
    /// For a receive, how many bytes should come.
    expected: Option<usize>,
}

pub(super) struct Run<'a> {
    group: &'a Group,
    /// The ranks taking part and our place among them, if not all.
    roster: Option<(&'a [Rank], u32)>,
    input: Span,
    output: Span,
    scratch: SmallVec<[MaybeUninit<u128>; 16]>,
    reduce: Option<&'a dyn Reduce>,
    started: SmallVec<[Started; 8]>,
    failure: Option<Failure>,
    buffers: PhantomData<&'a mut [u8]>,
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub fn new(group: &'a Group, input: &'a [u8], output: &'a mut [u8]) -> Self {
        Self {
            group,
            roster: None,
            input: span(input),
            output: Span::new(output.as_mut_ptr(), output.len()),
            scratch: SmallVec::new(),
            reduce: None,
            started: SmallVec::new(),
            failure: None,
            buffers: PhantomData,
        }
    }

    #[inline(always)]
    pub fn reducing(mut self, reduce: &'a dyn Reduce) -> Self {
        self.reduce = Some(reduce);
        self
    }

    pub fn among(mut self, ranks: &'a [Rank], me: u32) -> Self {
        self.roster = Some((ranks, me));
        self
    }

    /// Carries on from the outcome of an earlier phase.
    pub fn after(mut self, earlier: Result<(), Failure>) -> Self {
        self.failure = earlier.err();
        self
    }

    #[inline(always)]
    pub fn perform(self, schedule: impl FnOnce(Seat, &mut dyn FnMut(Step))) -> Result<()> {
        let group = self.group;
        self.attempt(schedule).map_err(|failure| failure.into_error(group))
    }

    #[inline(always)]
    pub fn attempt(mut self, schedule: impl FnOnce(Seat, &mut dyn FnMut(Step))) -> Result<(), Failure> {
        let everyone = Seat { me: self.group.rank().0, size: self.group.size() };
        let seat = self.roster.map_or(everyone, |(ranks, me)| Seat { me, size: ranks.len() as u32 });
        schedule(seat, &mut |step| self.take(step));
        self.failure.map_or(Ok(()), Err)
    }

    fn locate(&mut self, Region { space, offset, len }: Region) -> Span {
        let whole = match space {
            Space::Input => self.input,
            Space::Output => self.output,
            Space::Scratch => {
                if self.scratch.capacity() * size_of::<u128>() < self.output.len {
                    self.scratch.reserve_exact(self.output.len.div_ceil(size_of::<u128>()));
                }
                Span::new(self.scratch.as_mut_ptr().cast(), self.output.len)
            }
        };
        assert!(offset + len <= whole.len, "a schedule reaches outside its buffers");
        whole.part(offset, len)
    }

    fn buffer(&mut self, region: Region) -> Buffer {
        let span = self.locate(region);
        Buffer::contiguous(span.pointer(), span.len)
    }

    fn rank(&self, member: u32) -> Rank {
        self.roster.map_or(Rank(member), |(ranks, _)| ranks[member as usize])
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Send(member, region) => {
                let peer = self.rank(member);
                let (buffer, tag) = self
                    .failure
                    .map_or_else(|| (self.buffer(region), DATA), |failure| (Buffer::EMPTY, failure.0));
                // SAFETY: the buffers are borrowed until every request has been waited for.
                let request = unsafe { self.group.send_internal(buffer, peer, tag) };
                self.started.extend(request.map(|request| Started { request, peer, expected: None }));
            }
            Step::Receive(member, region) => {
                let peer = self.rank(member);
                // SAFETY: as above, and a schedule leaves a region alone while it is being received.
                let request = unsafe { self.group.receive_internal(self.buffer(region), peer, None) };
                self.started.push(Started { request, peer, expected: Some(region.len) });
            }
            Step::Wait => self.wait(),
            // What did not arrive must not be read.
            Step::Duplicate(..) | Step::Combine(..) if self.failure.is_some() => {}
            Step::Duplicate(from, to) => {
                let (from, to) = (self.locate(from), self.locate(to));
                // SAFETY: both lie within borrowed buffers, and are equally long.
                unsafe { to.pointer().copy_from(from.pointer(), to.len) };
            }
            Step::Combine(left, right) => {
                let (left, right, reduce) =
                    (self.locate(left), self.locate(right), self.reduce.expect("a reduction"));
                // SAFETY: they lie in different borrowed buffers, and both have been filled.
                unsafe {
                    reduce.combine(
                        slice::from_raw_parts(left.pointer(), left.len),
                        slice::from_raw_parts_mut(right.pointer(), right.len),
                    )
                };
            }
        }
    }

    fn wait(&mut self) {
        for Started { request, peer, expected } in self.started.drain(..) {
            request.wait();
            // SAFETY: we started the request, and this was its only copy.
            let report = unsafe { request.report() };
            let failure = match (report.outcome, expected, report.envelope.tag()) {
                (Outcome::Completed, None, _) => continue,
                (Outcome::Completed, Some(len), Some(DATA)) if len == report.length => continue,
                (Outcome::Completed | Outcome::Truncated, _, Some(DATA)) => Failure(SIZES_DIFFER),
                (Outcome::Completed, _, Some(tag)) => Failure(tag),
                _ => Failure::gone(peer),
            };
            self.failure.get_or_insert(failure);
        }
    }
}

impl Drop for Run<'_> {
    /// A user's reduction can panic while requests still point into the buffers.
    #[inline(always)]
    fn drop(&mut self) {
        if !self.started.is_empty() {
            self.started.iter().for_each(|started| started.request.cancel());
            self.wait();
        }
    }
}
