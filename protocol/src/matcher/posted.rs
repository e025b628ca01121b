//! Receives that wait for a message. Their lists run through the operations themselves.

use std::cell::Cell;
use std::ptr;

use weft_fabric::Buffer;

use super::Lists;
use crate::envelope::{EXACT, SHAPES};
use crate::{ContextId, Envelope, Intent, Operation, Receive};

type Neighbour = Cell<Option<&'static Operation>>;

/// The part of an operation that only the [`Posted`] which holds it uses.
pub(crate) struct Posting {
    receive: Cell<Receive>,
    order: Cell<u64>,
    /// Means nothing in the first of a list.
    before: Neighbour,
    after: Neighbour,
}

// SAFETY: `Posted::push` makes its caller promise that one `Posted` at a time has the operation.
unsafe impl Sync for Posting {}

impl Default for Posting {
    fn default() -> Self {
        let receive = Receive {
            link: None,
            pattern: Envelope::pattern(ContextId(0), None, None),
            intent: Intent::Peek,
        };
        Self { receive: receive.into(), order: 0.into(), before: None.into(), after: None.into() }
    }
}

/// Receives that wait for a message.
#[derive(Default)]
pub struct Posted {
    len: usize,
    wildcards: usize,
    posts: u64,
    by_shape: [Lists<&'static Operation>; SHAPES],
}

impl Posted {
    /// Adds a receive after all others.
    ///
    /// # Safety
    /// No `Posted` holds `operation`, and it is given to no other until it has been taken out.
    #[inline(always)]
    pub unsafe fn push(&mut self, receive: &Receive, operation: &'static Operation) {
        let (posting, pattern) = (&operation.posting, receive.pattern);
        (self.posts, self.len) = (self.posts + 1, self.len + 1);
        posting.receive.set(*receive);
        posting.order.set(self.posts);
        posting.after.set(None);
        let ends = match pattern.shape() {
            EXACT => self.by_shape[EXACT].ends(pattern),
            shape => {
                self.wildcards += 1;
                self.by_shape[shape].ends(pattern)
            }
        };
        match ends.last.replace(operation).filter(|_| ends.first.is_some()) {
            Some(last) => {
                last.posting.after.set(Some(operation));
                posting.before.set(Some(last));
            }
            None => ends.first = Some(operation),
        }
    }

    /// Takes out the earliest receive that matches a message.
    #[inline(always)]
    pub fn take(&mut self, envelope: Envelope) -> Option<(Intent, &'static Operation)> {
        let operation =
            if self.wildcards > 0 { self.take_earliest(envelope) } else { self.take_exact(envelope) }?;
        Some((operation.posting.receive.get().intent, operation))
    }

    /// The receives that messages with this envelope would take one after another, if finding them needs no search.
    #[inline(always)]
    pub fn run(&mut self, envelope: Envelope) -> Option<Run<'_>> {
        let (recent, ends) = &self.by_shape[EXACT].recent;
        let next = ends.first;
        (self.wildcards == 0 && *recent == envelope).then_some(Run { posted: self, next, taken: 0 })
    }

    #[inline(always)]
    fn take_exact(&mut self, envelope: Envelope) -> Option<&'static Operation> {
        let first = self.by_shape[EXACT].first(envelope)?;
        self.by_shape[EXACT].ends(envelope).first = first.posting.after.get();
        self.len -= 1;
        Some(first)
    }

    #[inline(never)]
    fn take_earliest(&mut self, envelope: Envelope) -> Option<&'static Operation> {
        let firsts = (0..SHAPES).filter_map(|shape| self.by_shape[shape].first(envelope.widened(shape)));
        let earliest = firsts.min_by_key(|operation| operation.posting.order.get())?;
        // SAFETY: it is in one of our lists.
        unsafe { self.remove(earliest) };
        Some(earliest)
    }

    /// Takes a receive out.
    ///
    /// # Safety
    /// This holds `operation`.
    pub unsafe fn remove(&mut self, operation: &Operation) -> Receive {
        let Posting { receive, before, after, .. } = &operation.posting;
        let (receive, before, after) = (receive.get(), before.get(), after.get());
        let shape = receive.pattern.shape();
        (self.len, self.wildcards) = (self.len - 1, self.wildcards - usize::from(shape != EXACT));
        let ends = self.by_shape[shape].ends(receive.pattern);
        match before.filter(|_| !ends.first.is_some_and(|first| ptr::eq(first, operation))) {
            Some(before) => before.posting.after.set(after),
            None => ends.first = after,
        }
        match after {
            Some(after) => after.posting.before.set(before),
            None => ends.last = before,
        }
        receive
    }

    /// Whether no receive waits.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn of(lists: &[Lists<&'static Operation>]) -> impl Iterator<Item = (Receive, &'static Operation)> {
        let list = |first| {
            std::iter::successors(Some(first), |operation: &&Operation| operation.posting.after.get())
        };
        lists
            .iter()
            .flat_map(Lists::firsts)
            .flat_map(list)
            .map(|operation| (operation.posting.receive.get(), operation))
    }

    /// Every receive, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (Receive, &'static Operation)> {
        Self::of(&self.by_shape)
    }

    /// The patterns that have a wildcard.
    pub fn wildcards(&self) -> impl Iterator<Item = Envelope> {
        Self::of(&self.by_shape[EXACT + 1..]).map(|(receive, _)| receive.pattern)
    }
}

/// Receives with one pattern, first in line first. Those taken stay listed until [`Self::end`].
pub struct Run<'a> {
    posted: &'a mut Posted,
    next: Option<&'static Operation>,
    taken: usize,
}

impl Run<'_> {
    /// Where the next receive wants `len` bytes, if it has room for them in one piece.
    #[inline(always)]
    pub fn room_for(&self, len: usize) -> Option<Buffer> {
        let Intent::Store(buffer) = self.next?.posting.receive.get().intent else { return None };
        buffer.span().filter(|span| span.len >= len).map(|span| Buffer::contiguous(span.pointer(), len))
    }

    /// Takes the receive that [`Self::room_for`] has just found.
    #[inline(always)]
    pub fn take(&mut self) -> &'static Operation {
        let operation = self.next.expect("a receive was found");
        (self.next, self.taken) = (operation.posting.after.get(), self.taken + 1);
        operation
    }

    /// Says how many were taken.
    #[inline(always)]
    pub fn end(self) -> usize {
        self.posted.by_shape[EXACT].recent.1.first = self.next;
        self.posted.len -= self.taken;
        self.taken
    }
}
