//! One-sided access to windows: memory that a process opens to whoever knows its id.
//!
//! An [`origin`] asks its [`target`] for a key on first use, and from then on uses the fabric's remote memory
//! for whatever that can do. The rest goes as frames, which the target serves whenever it is polled.
//! What no fabric can do, such as adding arrays, is a call to the target's [`Service`].
//!
//! A link with one-sided work keeps its flush scheduled, so messages pay nothing for any of this.

mod origin;
mod service;
mod target;
mod wire;

use weft_fabric::{Action, Buffer, Endpoint, Header, Incoming, LinkId, Outgoing, Span, Token};
use zerocopy::IntoBytes;

use self::origin::Origin;
pub use self::service::{LONGEST_CALL, Served, Service};
use self::target::Target;
pub(super) use self::wire::is_window_frame;
use self::wire::{Answer, Frame};
use super::flow::State;
use super::{Generation, Messenger, Notices, Violation};
use crate::operation::Place;
use crate::{ContextId, Counters, Envelope, Operation, Outcome, Rank, Report, Tag};

/// Each side takes at most this many steps for one link or window in a flush, so that receiving gets a turn.
const STEPS_PER_FLUSH: usize = 64;

/// Names a window in every process that has a part of it. It is random, so knowing it is the permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowId(pub u64);

/// One thing to do to a peer's part of a window.
///
/// Accesses that are under way together are unordered. One that is done precedes all that this messenger
/// starts later, but a write is sure to be visible to other processes only after a flush.
#[derive(Clone, Copy, Debug)]
pub struct OneSided {
    /// The window.
    pub window: WindowId,
    /// The peer.
    pub link: LinkId,
    /// The source that the report names.
    pub rank: Rank,
    /// Where in the peer's part to begin.
    pub offset: usize,
    /// What a write sends, or where a read or an atomic's old value (8 contiguous bytes) goes.
    pub buffer: Buffer,
    /// What to do. `None` is a flush, which ends when every earlier access to that part has taken effect.
    pub action: Option<Action>,
    /// Makes a read a call: these bytes go to the target's [`Service`], and its reply fills the buffer from
    /// `offset` on. One origin's calls are served in the order that they were started, each exactly once.
    pub call: Option<Span>,
}

impl OneSided {
    fn report(&self, outcome: Outcome) -> Report {
        let (envelope, length) = (Envelope::new(ContextId(0), self.rank, Tag(0)), self.buffer.len());
        let stored = if outcome == Outcome::Completed { length } else { 0 };
        Report { outcome, envelope, link: Some(self.link), length, stored }
    }
}

#[derive(Default)]
pub(super) struct Windows {
    origin: Origin,
    target: Target,
}

/// An open link during a flush.
struct Line<'a> {
    endpoint: &'a mut dyn Endpoint,
    link: LinkId,
    generation: Generation,
    counters: &'a mut Counters,
    notices: &'a mut Notices,
}

impl Line<'_> {
    /// Sends a frame that carries no application bytes, if there is room.
    fn say(&mut self, window: WindowId, frame: impl Into<Frame>) -> Option<()> {
        let (header, operands) = frame.into().encode(window);
        self.endpoint.send(self.link, header, operands.as_bytes().into()).map(drop)
    }

    /// Sends a frame with a prefix of `bytes`, if there is room, and says how long that is.
    fn carry(&mut self, window: WindowId, frame: impl Into<Frame>, bytes: Outgoing<'_>) -> Option<usize> {
        self.endpoint.send(self.link, frame.into().encode(window).0, bytes)
    }
}

impl Messenger {
    /// Opens `memory` as this process's part of a window. No peer may use the id before this.
    ///
    /// # Safety
    /// `memory` stays valid for any access by any thread or adapter until [`Self::close_window`] is done.
    /// The service is not used after that.
    pub unsafe fn open_window(
        &mut self,
        window: WindowId,
        memory: Span,
        service: Option<&'static dyn Service>,
    ) {
        self.windows.target.open(window, memory, service);
    }

    /// Takes this process's part of a window back. `operation` is done once no peer can reach it.
    ///
    /// Accesses that were started here carry on.
    pub fn close_window(
        &mut self,
        endpoint: &mut impl Endpoint,
        window: WindowId,
        operation: &'static Operation,
    ) {
        operation.set_place(Place::Arriving);
        self.windows.target.close(window, operation, &mut self.notices);
        for link in self.windows.origin.leave(window) {
            self.stir(link);
        }
        self.stir_for_target();
        self.do_chores(endpoint);
    }

    /// Starts an access to a window that is open here. It cannot be cancelled.
    ///
    /// # Safety
    /// The access lies within the peer's part, and an atomic's word is aligned. The buffer stays valid for the
    /// action and otherwise unused until `operation` is done. So do a call's bytes, which number from 1 to
    /// [`LONGEST_CALL`].
    pub unsafe fn access(
        &mut self,
        endpoint: &mut impl Endpoint,
        access: OneSided,
        operation: &'static Operation,
    ) {
        operation.set_place(Place::Arriving);
        let OneSided { window, link, buffer, action, call, .. } = access;
        let needless = if action.is_some() {
            buffer.is_empty() && call.is_none()
        } else {
            !self.windows.origin.has_used(window, link)
        };
        let outcome = if !self.windows.target.is_open(window) {
            Some(Outcome::WindowClosed)
        } else if needless {
            Some(
                self.flows
                    .get(link)
                    .and_then(|flow| flow.ending())
                    .map_or(Outcome::Completed, |end| end.outcome()),
            )
        } else {
            self.want_link(link).map(|ending| ending.outcome())
        };
        if let Some(outcome) = outcome {
            return self.notices.finish(operation, access.report(outcome));
        }
        self.windows.origin.push(access, operation);
        self.stir(link);
        self.do_chores(endpoint);
    }

    /// Has `link` flushed until it has no one-sided work.
    fn stir(&mut self, link: LinkId) {
        if let Some(flow) = self.flows.get_mut(link) {
            flow.one_sided = true;
            flow.schedule(link, &mut self.chores);
        }
    }

    fn stir_for_target(&mut self) {
        while let Some(link) = self.windows.target.take_stirred() {
            self.stir(link);
        }
    }

    /// Does the one-sided work that `link` has room for, and says whether there was any.
    pub(super) fn flush_windows(&mut self, endpoint: &mut impl Endpoint, link: LinkId) -> bool {
        let Some(flow) = self.flows.get_mut(link).filter(|flow| flow.one_sided && flow.state == State::Open)
        else {
            return false;
        };
        let (Windows { origin, target }, notices) = (&mut self.windows, &mut self.notices);
        let mut line =
            Line { endpoint, link, generation: flow.generation, counters: &mut flow.counters, notices };
        let moved = target.advance(&mut line) | origin.advance(&mut line);
        flow.one_sided = target.has_work(link) || origin.has_work(link);
        self.stir_for_target();
        moved
    }

    pub(super) fn window_frame(
        &mut self,
        link: LinkId,
        header: Header,
        payload: Incoming<'_>,
    ) -> Result<(), Violation> {
        let (window, frame) = Frame::decode(header, payload).ok_or("a malformed one-sided frame")?;
        let Windows { origin, target } = &mut self.windows;
        let handled = match frame {
            Frame::Question(question) => target.asked(link, window, question, payload),
            Frame::Answer(answer) => origin.answered(link, window, answer, payload, &mut self.notices),
        };
        if matches!(frame, Frame::Answer(Answer::Recall | Answer::Closed)) {
            self.stir(link);
        }
        self.stir_for_target();
        handled
    }

    /// Takes the end of a fabric's access, and says whether it was to a window.
    pub(super) fn window_access_ended(&mut self, link: LinkId, token: Token, succeeded: bool) -> bool {
        let Some(ticket) = origin::ticket_of(token) else { return false };
        self.windows.origin.ended(ticket, succeeded, &mut self.notices);
        self.flows
            .get_mut(link)
            .into_iter()
            .for_each(|flow| flow.counters.direct_accesses += u64::from(succeeded));
        true
    }

    /// Settles the fabric's accesses on a link that has been detached and will be replaced.
    pub(super) fn suspend_windows(&mut self, link: LinkId) {
        self.windows.origin.interrupt(link, &mut self.notices);
    }

    /// Settles everything one-sided on a link that has been detached for good.
    pub(super) fn close_windows_to(&mut self, link: LinkId, outcome: Outcome) {
        self.windows.origin.lose(link, outcome, &mut self.notices);
        self.windows.target.lose(link, &mut self.notices);
        self.stir_for_target();
    }

    /// Forgets every window, once every link is closed.
    pub(super) fn forget_windows(&mut self) {
        self.windows = Windows::default();
    }
}
