//! What a schedule asks of whoever carries it out.

use std::convert::Infallible;

use weft_fabric::{Buffer, Span};

/// One thing for a member to do.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Start sending to a rank.
    Send(u32, Buffer),
    /// Start receiving exactly this much from a rank.
    Receive(u32, Buffer),
    /// Wait for every send and receive so far.
    Wait,
    /// Copy the first to the second, which is as long. At least one of them is in one piece.
    Copy(Buffer, Buffer),
    /// Combine the first with the second into the third, which is either one of them or apart from both.
    Combine(Span, Span, Span),
}

/// Takes a schedule's steps.
pub trait Steps {
    /// [`Infallible`] if there is never a stage.
    type Stage: Stage;

    /// Takes the next step.
    fn take(&mut self, step: Step);

    /// Memory that lasts as long as the collective, aligned for any element.
    fn scratch(&mut self, len: usize) -> Span;

    /// The same steps, if this host's members share a stage. Either all of them have it or none.
    #[inline(always)]
    fn stage(&mut self) -> Option<&mut Self::Stage> {
        None
    }
}

/// The most bytes in one post.
pub const LARGEST_POST: usize = 256 << 10;

/// Memory in which each member of a host can post bytes for all the others, once a round.
pub trait Stage: Steps {
    /// Begins an act, which is a run of rounds. A member fails if it reads from one that gave another `size`.
    fn open(&mut self, size: u64);
    /// Where to write this round's post.
    fn room(&mut self, len: usize) -> Span;
    /// Copies to part of that room, or of a prolonged post that no one else reads in this round.
    fn put(&mut self, from: Span, room: Span) {
        self.take(Step::Copy(from.into(), room.into()));
    }
    /// Lets the others read it.
    fn post(&mut self);
    /// Waits for a member's post of this round, which can be read until the round ends.
    fn read(&mut self, member: u32, len: usize) -> Span;
    /// Has the post that was just made last through the next round as well.
    fn prolong(&mut self) {}
    /// A member's prolonged post of the round before, in which it was read or written.
    fn recall(&mut self, member: u32, len: usize) -> Span;
    /// Ends a round. An act has fewer than 2^16.
    fn turn(&mut self);
    /// Ends the last round, and the act.
    fn close(&mut self);
}

impl Steps for Infallible {
    type Stage = Self;
    fn take(&mut self, _: Step) {}
    fn scratch(&mut self, _: usize) -> Span {
        match *self {}
    }
}

impl Stage for Infallible {
    fn open(&mut self, _: u64) {}
    fn room(&mut self, _: usize) -> Span {
        match *self {}
    }
    fn post(&mut self) {}
    fn read(&mut self, _: u32, _: usize) -> Span {
        match *self {}
    }
    fn recall(&mut self, _: u32, _: usize) -> Span {
        match *self {}
    }
    fn turn(&mut self) {}
    fn close(&mut self) {}
}

/// Shorter ways to write the steps.
pub(super) trait Shorthand: Steps {
    fn send(&mut self, to: u32, data: impl Into<Buffer>) {
        self.take(Step::Send(to, data.into()));
    }

    fn receive(&mut self, from: u32, data: impl Into<Buffer>) {
        self.take(Step::Receive(from, data.into()));
    }

    fn wait(&mut self) {
        self.take(Step::Wait);
    }

    /// Sends, and waits.
    fn give(&mut self, to: u32, data: impl Into<Buffer>) {
        self.send(to, data);
        self.wait();
    }

    /// Receives, and waits.
    fn get(&mut self, from: u32, data: impl Into<Buffer>) {
        self.receive(from, data);
        self.wait();
    }

    /// Does nothing if they are the same memory.
    #[inline(always)]
    fn copy(&mut self, from: impl Into<Buffer>, to: impl Into<Buffer>) {
        let (from, to) = (from.into(), to.into());
        match (from.span(), to.span()) {
            _ if from == to || from.is_empty() => {}
            (None, None) => {
                let packed = self.scratch(from.len()).into();
                self.take(Step::Copy(from, packed));
                self.take(Step::Copy(packed, to));
            }
            _ => self.take(Step::Copy(from, to)),
        }
    }

    #[inline(always)]
    fn combine(&mut self, left: Span, right: Span, into: Span) {
        self.take(Step::Combine(left, right, into));
    }

    /// The buffer if it is in one piece, else room for its packed bytes.
    #[inline(always)]
    fn room_for(&mut self, buffer: Buffer) -> Span {
        buffer.span().unwrap_or_else(|| self.scratch(buffer.len()))
    }

    /// The buffer's bytes in one piece.
    #[inline(always)]
    fn packed(&mut self, buffer: Buffer) -> Span {
        buffer.span().unwrap_or_else(|| self.snapshot(buffer))
    }

    /// Puts back what [`Self::room_for`] stood in for.
    #[inline(always)]
    fn unpack(&mut self, packed: Span, buffer: Buffer) {
        if buffer.span().is_none() {
            self.copy(packed, buffer);
        }
    }

    /// A packed copy.
    fn snapshot(&mut self, buffer: Buffer) -> Span {
        let copy = self.scratch(buffer.len());
        self.copy(buffer, copy);
        copy
    }
}

impl<S: Steps> Shorthand for S {}

/// The bytes of `span` from `start` up to `end`.
#[inline(always)]
pub(super) fn cut(span: Span, start: usize, end: usize) -> Span {
    assert!(start <= end && end <= span.len, "a schedule reaches outside its buffers");
    span.part(start, end - start)
}

/// Block number `index` of a span that is made of blocks of `len` bytes.
#[inline(always)]
pub(super) fn nth(span: Span, index: u32, len: usize) -> Span {
    cut(span, index as usize * len, (index as usize + 1) * len)
}

/// Like [`nth`], for a last block that may be short, or not there at all.
#[inline(always)]
pub(super) fn piece(span: Span, index: usize, len: usize) -> Span {
    cut(span, (index * len).min(span.len), ((index + 1) * len).min(span.len))
}
