//! The engine without lifetimes, for bindings such as MPI. The safe API is built on this.
//!
//! A [`Request`] here is a copyable handle that its one owner must end with [`Request::finish`] or
//! [`Request::detach`].

use std::sync::atomic::Ordering::Relaxed;

pub use weft_fabric::{Buffer, Span};
pub use weft_protocol::Mode;
pub use weft_protocol::schedule::{Blocks, Collective};
use weft_protocol::{Claimed, Intent, Outcome, Phase, Receive, Report};

pub use crate::collective::{Plan, perform};
use crate::engine::{Command, EVERYWHERE, Keepsake, Lane, Patience, Slot, Spent, Watcher};
pub use crate::window::{Change, Lock, Memory, Reductions, Transfer, Window};
use crate::{Error, ErrorKind, Group, Rank, Result, Status, Tag};

/// A message of up to this many bytes takes the shortest path, on every fabric.
pub const SHORT_MESSAGE: usize = weft_fabric::WHOLE_PAYLOAD;

/// An operation that has been started.
#[derive(Clone, Copy)]
pub struct Request(pub(crate) &'static Slot);

/// Starts a send. `None` means that it has already finished.
///
/// # Safety
/// `buffer`, and its layout if it has one, stays readable and unchanged until the request is done.
#[inline(always)]
pub unsafe fn send(group: &Group, buffer: Buffer, to: Rank, tag: Tag, mode: Mode) -> Result<Option<Request>> {
    // SAFETY: the caller's promise.
    Ok(unsafe { group.lane.send(&group.message(buffer, to, tag, mode)?, true) }.map(Request))
}

/// Like [`send`], for a caller that is about to wait: the message is never held back for others to join it.
///
/// # Safety
/// As for [`send`].
#[inline(always)]
pub unsafe fn send_now(
    group: &Group,
    buffer: Buffer,
    to: Rank,
    tag: Tag,
    mode: Mode,
) -> Result<Option<Request>> {
    // SAFETY: the caller's promise.
    Ok(unsafe { group.lane.send(&group.message(buffer, to, tag, mode)?, false) }.map(Request))
}

/// Starts a receive. `None` matches any source or tag.
///
/// # Safety
/// `buffer`, and its layout if it has one, stays writable and otherwise unused until the request is done.
#[inline(always)]
pub unsafe fn recv(group: &Group, buffer: Buffer, from: Option<Rank>, tag: Option<Tag>) -> Result<Request> {
    // SAFETY: the caller's promise.
    Ok(Request(unsafe { group.lane.receive(&group.wish(from, tag, Intent::Store(buffer))?) }))
}

/// Waits for a matching message, and describes it.
pub fn probe(group: &Group, from: Option<Rank>, tag: Option<Tag>) -> Result<Status> {
    await_message(group, &group.wish(from, tag, Intent::Peek)?).map(|(status, _)| status)
}

/// Waits for a matching message, and sets it aside.
pub fn matched_probe(group: &Group, from: Option<Rank>, tag: Option<Tag>) -> Result<(Status, Message)> {
    await_message(group, &group.wish(from, tag, Intent::Claim)?)
}

fn await_message(group: &Group, receive: &Receive) -> Result<(Status, Message)> {
    // SAFETY: a probe has no buffer.
    let request = Request(unsafe { group.lane.receive(receive) });
    request.wait();
    let message = Message { lane: group.lane, id: request.0.operation.claimed() };
    Ok((request.outcome()?, message))
}

/// Describes a matching message, if one has arrived.
pub fn try_probe(group: &Group, from: Option<Rank>, tag: Option<Tag>) -> Result<Option<Status>> {
    Ok(look_for_message(group, &group.wish(from, tag, Intent::Peek)?)?.map(|(status, _)| status))
}

/// Sets a matching message aside, if one has arrived.
pub fn try_matched_probe(
    group: &Group,
    from: Option<Rank>,
    tag: Option<Tag>,
) -> Result<Option<(Status, Message)>> {
    look_for_message(group, &group.wish(from, tag, Intent::Claim)?)
}

fn look_for_message(group: &Group, receive: &Receive) -> Result<Option<(Status, Message)>> {
    let lane = group.lane;
    let look = || {
        lane.try_with(|state| {
            let found = match receive.intent {
                Intent::Claim => state.messenger.claim(receive.pattern),
                _ => state.messenger.peek(receive.pattern).map(|report| (report, Claimed(0))),
            };
            state.last_probe = found.is_none().then_some(*receive);
            let lost = match receive.link {
                Some(link) => {
                    found.is_none() && state.messenger.expect(link) == Some(weft_protocol::Ending::Lost)
                }
                None => {
                    state.probed = Some(receive.pattern.context);
                    false
                }
            };
            found.or_else(|| lost.then(|| (receive.report(Outcome::PeerLost), Claimed(0))))
        })?
    };
    let found = look().or_else(|| lane.test(|| receive.link.unwrap_or(EVERYWHERE)).then(look)?);
    let Some((report, id)) = found else { return Ok(None) };
    failure(lane, report).map_or(Ok(Some((Status::of(&report), Message { lane, id }))), Err)
}

/// A message that a matched probe has set aside. It must be received, or its sender may wait for ever.
pub struct Message {
    lane: &'static Lane,
    id: Claimed,
}

impl Message {
    /// Starts receiving it.
    ///
    /// # Safety
    /// As for [`recv`].
    pub unsafe fn recv(self, buffer: Buffer) -> Request {
        Request(self.lane.start(None, |slot| Command::ReceiveClaimed(self.id, buffer, slot)))
    }
}

impl Request {
    /// One that is done already, for a binding that needs a handle of its own to a send that has finished.
    pub fn done(group: &Group) -> Self {
        let slot = Slot::take_shared().begin(group.lane, None);
        let envelope = weft_protocol::Envelope::new(group.context, group.rank(), Tag(0));
        slot.operation.finish(Report {
            outcome: Outcome::Completed,
            envelope,
            link: None,
            length: 0,
            stored: 0,
        });
        group.lane.submit(Command::ShareSpare);
        Self(slot)
    }

    /// A number below 2^26 that stands for the request until it is ended.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0.index()
    }

    /// The request with this index, if there is one.
    #[inline(always)]
    pub fn from_index(index: u32) -> Option<Self> {
        Slot::from_index(index).map(Self)
    }

    /// Stores a word for the binding's own use.
    #[inline(always)]
    pub fn set_label(self, label: u32) {
        self.0.label.store(label, Relaxed);
    }

    /// The word last stored.
    #[inline(always)]
    pub fn label(self) -> u32 {
        self.0.label.load(Relaxed)
    }

    /// Keeps something alive until the request is done and ended, such as the owner of its layout.
    ///
    /// # Safety
    /// The caller owns the request.
    pub unsafe fn keep(self, keepsake: Keepsake) {
        // SAFETY: the caller's promise.
        unsafe { self.0.keep(keepsake) }
    }

    #[inline(always)]
    pub(crate) fn lane(self) -> &'static Lane {
        self.0.lane().expect("a request was used after it was ended")
    }

    /// Whether it is done: one load, and no progress.
    #[inline(always)]
    pub fn is_done(self) -> bool {
        self.0.operation.is_done()
    }

    /// Whether only cancelling can end it, because its peer has finished.
    pub fn is_stranded(self) -> bool {
        self.0.operation.phase() == Phase::Stranded
    }

    /// Makes one pass of progress unless it is done, and says whether it is. Never waits for another thread.
    #[inline(always)]
    pub fn test(self) -> bool {
        self.is_done() || self.lane().test(|| self.0.focus()) && self.is_done()
    }

    /// Waits until it is done.
    #[inline(always)]
    pub fn wait(self) {
        if !self.is_done() {
            self.wait_for_progress();
        }
    }

    #[inline(never)]
    fn wait_for_progress(self) {
        Patience::new(self.lane(), self.0.focus()).wait([self.0].into_iter(), || self.is_done());
    }

    /// Ends the operation early if nothing has matched it. It still has to become done, and be ended.
    pub fn cancel(self) {
        self.end_early(Outcome::Cancelled);
        self.0.lane().into_iter().for_each(|lane| lane.hurry(|| self.is_done()));
    }

    pub(crate) fn end_early(self, outcome: Outcome) {
        let life = self.0.life();
        if let Some(lane) = self.0.lane().filter(|_| !self.is_done()) {
            lane.submit(Command::Cancel { slot: self.0, life, outcome });
        }
    }

    /// What became of a request that is done, without ending it.
    pub fn inspect(self) -> (Status, Option<Error>) {
        let report = self.0.operation.report();
        (Status::of(&report), failure(self.lane(), report))
    }

    /// Ends a request that is done, and says what became of it.
    ///
    /// # Safety
    /// The caller owns the request, and neither it nor a copy is used again.
    ///
    /// # Panics
    /// If it is not done.
    #[inline(always)]
    pub unsafe fn finish(self) -> (Status, Option<Error>) {
        let (lane, report) = (self.lane(), self.0.operation.report());
        // SAFETY: the caller's promise.
        unsafe { self.end(lane, &report) };
        (Status::of(&report), failure(lane, report))
    }

    /// [`Self::finish`] without the wording.
    #[inline(always)]
    pub(crate) unsafe fn report(self) -> Report {
        let report = self.0.operation.report();
        // SAFETY: the caller owns the request.
        unsafe { self.end(self.lane(), &report) };
        report
    }

    #[inline(always)]
    unsafe fn end(self, lane: &Lane, report: &Report) {
        assert!(
            report.outcome == Outcome::Completed || self.is_done(),
            "a request was finished before it was done"
        );
        // SAFETY: the caller owns the request.
        unsafe { self.0.end() };
        lane.recycle(Spent::new(self.0));
    }

    /// Finishes a request that this crate started and has waited for.
    #[inline(always)]
    fn outcome(self) -> Result<Status> {
        // SAFETY: every caller owns the request and has no copy.
        let (status, error) = unsafe { self.finish() };
        error.map_or(Ok(status), Err)
    }

    /// Waits for the request and ends it.
    ///
    /// # Safety
    /// As for [`Self::finish`].
    #[inline(always)]
    pub unsafe fn complete(self) -> Result<Status> {
        self.wait();
        self.outcome()
    }

    /// Gives the request up. The operation goes on, and what it keeps is dropped when it is done.
    ///
    /// # Safety
    /// As for [`Self::finish`].
    pub unsafe fn detach(self) {
        self.lane().submit(Command::Watch {
            slot: self.0,
            life: self.0.life(),
            watcher: Watcher::Orphan(self.0),
        });
    }
}

/// Ends many requests whose statuses no one wants, claiming their lane once for all of them.
#[derive(Default)]
pub struct Reaper(Option<(&'static Lane, Spent)>);

impl Reaper {
    /// Waits for `request`. Ends it if it went well, and says whether it did.
    ///
    /// # Safety
    /// The caller owns the request, and if it is ended neither it nor a copy is used again.
    #[inline(always)]
    pub unsafe fn wait_and_reap(&mut self, request: Request) -> bool {
        if !request.0.operation.has_completed() {
            request.wait_for_progress();
            if !request.0.operation.has_completed() {
                return false;
            }
        }
        let lane = request.lane();
        // SAFETY: the caller's promise.
        unsafe { request.0.end() };
        match &mut self.0 {
            Some((same, spent)) if std::ptr::eq(*same, lane) => spent.add(request.0),
            other => drop(Self(other.replace((lane, Spent::new(request.0))))),
        }
        true
    }
}

impl Drop for Reaper {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn recycle(lane: &Lane, spent: Spent) {
            lane.recycle(spent);
        }
        self.0.into_iter().for_each(|(lane, spent)| recycle(lane, spent));
    }
}

#[inline(always)]
fn failure(lane: &Lane, report: Report) -> Option<Error> {
    (!matches!(report.outcome, Outcome::Completed | Outcome::Cancelled)).then(
        #[inline(always)]
        || describe((lane, report)),
    )
}

/// The error for an operation that failed.
#[cold]
pub(crate) fn describe((lane, report): (&Lane, Report)) -> Error {
    let (engine, Status { source, tag, .. }) = (lane.engine(), Status::of(&report));
    let (me, peer) = (engine.peers.me.clone(), report.link.map(|link| engine.peers.note(link)));
    match (report.outcome, peer) {
        (Outcome::Truncated, _) => {
            ErrorKind::Truncated { sender: source, tag, sent: report.length, capacity: report.stored }
        }
        _ if engine.is_finished() => ErrorKind::Finished,
        (Outcome::WindowClosed, _) => ErrorKind::WindowClosed { rank: source },
        (Outcome::Refused, _) => crate::window::refusal(source, tag),
        (Outcome::Unknown, _) => ErrorKind::OutcomeUnknown { rank: source },
        (Outcome::Spoiled, None) => {
            ErrorKind::Buffer("the members of a collective gave it different sizes".into())
        }
        (Outcome::Spoiled, Some(note)) => ErrorKind::Faltered { peer: note.process },
        (_, None) => ErrorKind::NoSenderLeft { me, last: engine.peers.report(engine.peers.last_gone()) },
        (outcome, Some(note)) if note.finished || outcome == Outcome::PeerFinished && note.loss.is_none() => {
            ErrorKind::PeerFinished { me, peer: note.process }
        }
        (_, Some(note)) => {
            let cause = note
                .loss
                .clone()
                .or(note.hearsay.clone())
                .unwrap_or_else(|| "another member of the group reports it gone".into());
            ErrorKind::PeerLost { me, peer: engine.peers.report(note), cause }
        }
    }
    .into()
}

/// One pass of progress on the lanes of the requests that are not done.
fn test_lanes(requests: impl Iterator<Item = Request>) {
    let mut last = None;
    let mut tested = [false; crate::engine::LANES];
    for lane in requests.filter(|request| !request.is_done()).map(Request::lane) {
        let same_engine =
            last.replace(lane.engine()).is_none_or(|engine| std::ptr::eq(engine, lane.engine()));
        if !std::mem::replace(&mut tested[lane.index], true) || !same_engine {
            lane.test(|| EVERYWHERE);
        }
    }
}

/// The position of a request that is done, after one pass of progress if none was.
pub fn test_any(requests: impl Iterator<Item = Request> + Clone) -> Option<usize> {
    requests.clone().position(Request::is_done).or_else(|| {
        test_lanes(requests.clone());
        requests.clone().position(Request::is_done)
    })
}

/// Whether all are done, after one pass of progress if they were not.
pub fn test_all(mut requests: impl Iterator<Item = Request> + Clone) -> bool {
    test_lanes(requests.clone());
    requests.all(Request::is_done)
}

/// Waits until a request is done, and returns its position. `None` if there are no requests.
pub fn wait_any(requests: impl Iterator<Item = Request> + Clone) -> Option<usize> {
    let (first, mut found) = (requests.clone().next()?, None);
    Patience::new(first.lane(), EVERYWHERE).wait(requests.clone().map(|request| request.0), || {
        found = requests.clone().position(Request::is_done);
        found.is_some()
    });
    found
}
