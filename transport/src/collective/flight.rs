//! Carries out steps, and keeps track of the messages in flight.
//!
//! A member that meets a failure still takes every step, but sends word of the failure in place of data. So
//! everyone who depends on it fails too, for the same named reason, and no one is left waiting.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Buffer, LinkId};
use weft_protocol::schedule::Step;
use weft_protocol::{ContextId, Envelope, Intent, Message, Mode, Outcome, Receive};

use super::Reduce;
use super::failure::{Failure, LONGEST_STORY};
use crate::engine::Lane;
use crate::group::CALL_BITS;
use crate::members::Member;
use crate::raw::Request;
use crate::{Group, Rank, Tag};

/// The tag of stories, wake-up calls and the data of short calls.
pub(super) const DATA: Tag = Tag(0);
/// The story of a loss follows the word of it, under the sender's rank with this bit set.
const STORY: u32 = 1 << 30;

/// Where one collective's messages travel.
#[derive(Clone, Copy)]
pub(crate) struct Channel<'a> {
    pub lane: &'static Lane,
    pub context: ContextId,
    pub me: Rank,
    /// The tag of its data. Any other stands for a [`Failure`].
    pub data: Tag,
    pub members: &'a [Member],
}

impl Group {
    /// Each call has a context of its own, so that many can be under way. Number 0 is for waking sleepers.
    #[inline(always)]
    pub(super) fn channel(&self, call: u64) -> Channel<'_> {
        let context =
            ContextId(self.collective_context().0 ^ (call << CALL_BITS.trailing_zeros()) & CALL_BITS);
        Channel { lane: self.lane, context, me: self.rank(), data: DATA, members: &self.members }
    }
}

impl Channel<'_> {
    pub fn link(self, rank: Rank) -> Option<LinkId> {
        self.members.get(rank.index()).map(|member| member.link)
    }

    /// # Safety
    /// As for [`crate::raw::send`].
    pub unsafe fn send(self, buffer: Buffer, to: Rank, tag: Tag) -> Option<Request> {
        let envelope = Envelope::new(self.context, self.me, tag);
        let message = Message { link: self.members[to.index()].link, envelope, buffer, mode: Mode::Standard };
        // SAFETY: the caller's promise.
        unsafe { self.lane.send(&message, false) }.map(Request)
    }

    /// # Safety
    /// As for [`crate::raw::recv`].
    pub unsafe fn receive(self, buffer: Buffer, from: Rank, tag: Option<Tag>) -> Request {
        let link = Some(self.members[(from.0 & !STORY) as usize].link);
        let receive = Receive {
            link,
            pattern: Envelope::pattern(self.context, Some(from), tag),
            intent: Intent::Store(buffer),
        };
        // SAFETY: the caller's promise.
        Request(unsafe { self.lane.receive(&receive) })
    }
}

enum Purpose {
    Send,
    /// Of so many bytes.
    Receive(usize),
    Story(Failure, heap::Box<[u8; LONGEST_STORY]>),
}

pub(super) struct Flight {
    /// The next to be waited for is last.
    started: heap::Vec<(Request, Rank, Purpose)>,
    pub failure: Option<Failure>,
    /// Members that an audit has found to run another algorithm. We have no more to do with them.
    estranged: heap::Vec<Rank>,
}

impl Flight {
    #[inline(always)]
    pub fn new(failure: Option<Failure>) -> Self {
        Self { started: heap::Vec::new_in(Heap), failure, estranged: heap::Vec::new_in(Heap) }
    }

    #[cold]
    pub fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }

    /// Takes any step but a wait, which is for the caller to do with [`Self::obstacle`].
    ///
    /// # Safety
    /// Unless there has been a failure, the step's memory is valid until there is no obstacle.
    #[inline(always)]
    pub unsafe fn take(&mut self, channel: Channel, step: Step, reduce: Option<&dyn Reduce>) {
        // SAFETY: the caller's promise. A schedule leaves memory alone while it is being received.
        unsafe {
            match step {
                Step::Send(to, buffer) => self.send(channel, Rank(to), buffer),
                Step::Receive(from, buffer) => self.receive(channel, Rank(from), buffer),
                Step::Wait => {}
                // What did not arrive must not be read.
                _ if self.failure.is_some() => {}
                Step::Copy(from, to) if from.len() != to.len() => self.fail(Failure::SizesDiffer),
                Step::Copy(from, to) => match to.span() {
                    Some(packed) => from.pack(0, packed),
                    None => to.unpack(0, from.span().expect("one side is in one piece")),
                },
                Step::Combine(.., into) if into.len == 0 => {}
                // Unwinding from here would leave the others waiting for this member's later steps.
                Step::Combine(left, right, into) => {
                    let combine = || reduce.expect("a reduction").combine_into(left, right, into);
                    catch_unwind(AssertUnwindSafe(combine))
                        .unwrap_or_else(|_| self.fail(Failure::Faltered(channel.me)));
                }
            }
        }
    }

    #[inline(never)]
    unsafe fn send(&mut self, channel: Channel, to: Rank, buffer: Buffer) {
        if self.estranged.contains(&to) {
            return;
        }
        let (buffer, tag) =
            self.failure.map_or((buffer, channel.data), |failure| (Buffer::EMPTY, failure.tag()));
        // SAFETY: the caller's promise.
        let request = unsafe { channel.send(buffer, to, tag) };
        self.started.extend(request.map(|request| (request, to, Purpose::Send)));
        if let Some(failure @ Failure::Gone(_)) = self.failure {
            tell_story(Channel { me: Rank(channel.me.0 | STORY), ..channel }, to, failure);
        }
    }

    #[inline(never)]
    unsafe fn receive(&mut self, channel: Channel, from: Rank, buffer: Buffer) {
        if self.estranged.contains(&from) {
            return;
        }
        let buffer = if self.failure.is_some() { Buffer::EMPTY } else { buffer };
        // SAFETY: the caller's promise.
        self.started.push((
            unsafe { channel.receive(buffer, from, None) },
            from,
            Purpose::Receive(buffer.len()),
        ));
    }

    /// Ends the requests that are done, up to one that is not.
    pub fn obstacle(&mut self, channel: Channel) -> Option<Request> {
        loop {
            let &(request, ..) = self.started.last()?;
            if !request.is_done() {
                channel.lane.engine().mailbox.ask_for_audit();
                return Some(request);
            }
            let (_, peer, purpose) = self.started.pop()?;
            // SAFETY: we started the request, and this was its only copy.
            let report = unsafe { request.report() };
            match (purpose, report.outcome, report.envelope.tag()) {
                (Purpose::Story(failure, bytes), ..) => failure.hear(channel, &bytes[..report.stored]),
                (Purpose::Send, Outcome::Completed, _) => {}
                (Purpose::Receive(len), Outcome::Completed, Some(tag))
                    if (len, tag) == (report.length, channel.data) => {}
                (Purpose::Receive(_), Outcome::Completed | Outcome::Truncated, Some(tag)) => {
                    self.take_word(channel, peer, Failure::from_tag(tag));
                }
                (_, Outcome::Spoiled | Outcome::Cancelled, _) => {
                    self.estranged.push(peer);
                    self.fail(Failure::SizesDiffer);
                }
                _ => self.fail(Failure::Gone(peer)),
            }
        }
    }

    #[cold]
    fn take_word(&mut self, channel: Channel, from: Rank, failure: Failure) {
        self.fail(failure);
        if let Failure::Gone(_) = failure {
            let mut bytes = heap::Box::new_in([0; LONGEST_STORY], Heap);
            let room = Buffer::contiguous(bytes.as_mut_ptr(), LONGEST_STORY);
            // SAFETY: the bytes are kept with the request until it is done.
            let request = unsafe { channel.receive(room, Rank(from.0 | STORY), Some(DATA)) };
            self.started.push((request, from, Purpose::Story(failure, bytes)));
        }
    }

    /// Waits for everything in flight.
    #[inline(never)]
    pub fn land(&mut self, channel: Channel) {
        while let Some(request) = self.obstacle(channel) {
            request.wait();
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.started.is_empty()
    }

    /// Ends early whatever has not been matched.
    #[cold]
    pub fn cancel(&self) {
        self.started.iter().for_each(|(request, ..)| request.cancel());
    }
}

/// No one waits for this send, because its receive is not posted until the word before it has been dealt with.
#[cold]
fn tell_story(channel: Channel, to: Rank, failure: Failure) {
    let story = Arc::new(failure.story(channel));
    // SAFETY: the request keeps the bytes, and is ours to give up.
    unsafe {
        if let Some(request) = channel.send(Buffer::contiguous(story.as_ptr(), story.len()), to, DATA) {
            request.keep(story);
            request.detach();
        }
    }
}
