//! The side that accesses: it gets permission, and gives each access to the fabric or sends it as frames.

use weft_fabric::heap::{self, Heap};
use weft_fabric::{
    Access, Action, AtomicDomain, Buffer, Incoming, LinkId, LinkTable, Outgoing, RemoteKey, Token,
};

use super::wire::{Answer, Question};
use super::{Line, OneSided, STEPS_PER_FLUSH, WindowId};
use crate::messenger::{Generation, Notices, Violation};
use crate::queue::Queue;
use crate::wire::Ticket;
use crate::{ContextId, Envelope, Operation, Outcome, Report, Slab, Tag};

/// Tells our tokens from those of messages, which are their tickets.
const WINDOW_TOKEN: u32 = 1 << 31;

pub(super) fn ticket_of(Token(token): Token) -> Option<Ticket> {
    token.checked_sub(WINDOW_TOKEN)
}

struct Entry {
    access: OneSided,
    operation: &'static Operation,
    stage: Stage,
    /// Bytes sent or received as frames.
    moved: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Queued,
    /// Queued, and settled on going as frames.
    Framed,
    WithFabric,
    WithTarget,
}

impl Entry {
    fn is_atomic(&self) -> bool {
        self.access.action.is_some_and(Action::is_atomic)
    }

    /// The bytes that a put or a call sends.
    fn outgoing(&self) -> Buffer {
        self.access.call.map_or(self.access.buffer, |call| Buffer::contiguous(call.pointer(), call.len))
    }
}

/// Something that only the target can tell us.
#[derive(Clone, Copy, Default)]
enum Knowledge<T> {
    #[default]
    Unasked,
    Asked,
    Known(T),
}

impl<T: Copy> Knowledge<T> {
    /// The answer, if it is here and still `usable`. If not, makes sure that one is coming.
    fn get(&mut self, usable: impl FnOnce(T) -> bool, ask: impl FnOnce() -> Option<()>) -> Option<T> {
        match *self {
            Self::Known(value) if usable(value) => return Some(value),
            Self::Asked => {}
            Self::Known(_) | Self::Unasked => *self = ask().map(|()| Self::Asked)?,
        }
        None
    }
}

/// Our dealings with one peer's part of one window.
#[derive(Default)]
struct Reach {
    key: Knowledge<(Option<RemoteKey>, Generation)>,
    domain: Knowledge<AtomicDomain>,
    queued: Queue<Ticket>,
    /// Reads and writes that the fabric failed. They go first, so that no flush misses them.
    retries: Queue<Ticket>,
    /// Accesses that are with the fabric or the target, and how many of them are the fabric's atomics.
    under_way: usize,
    direct_atomics: usize,
    /// Puts have gone as frames since the last `Confirm`.
    unconfirmed: bool,
    confirming: bool,
    /// Why a call has been refused since the last flush, if one has.
    refused: Option<Tag>,
    recalled: bool,
    /// The target has closed its part.
    closed: bool,
    /// We have closed ours, so no more accesses will come.
    leaving: bool,
}

impl Reach {
    fn owes_release(&self) -> bool {
        (self.closed || self.leaving) && !matches!(self.key, Knowledge::Unasked)
    }

    fn has_work(&self) -> bool {
        self.recalled
            || self.under_way > 0
            || self.owes_release()
            || !(self.queued.is_empty() && self.retries.is_empty())
    }

    /// Moves the oldest access along, or answers the target. `None` if nothing can be done yet.
    fn step(&mut self, window: WindowId, entries: &mut Slab<Entry>, line: &mut Line<'_>) -> Option<()> {
        if self.recalled && self.direct_atomics == 0 {
            line.say(window, Question::Recalled)?;
            self.recalled = false;
            return Some(());
        }
        let Some(ticket) = self.retries.front().or(self.queued.front()) else {
            (self.owes_release() && self.under_way == 0).then(|| line.say(window, Question::Release))??;
            self.key = Knowledge::Unasked;
            return Some(());
        };
        let entry = &mut entries[ticket];
        let mut refused = None;
        let outcome = match entry.access.action {
            None if self.under_way > 0 => return None,
            None if self.closed && (self.unconfirmed || self.confirming) => Some(Outcome::WindowClosed),
            None => {
                self.confirm(window, line)?;
                refused = self.refused.take();
                Some(Outcome::Completed)
            }
            Some(_) if self.closed => Some(Outcome::WindowClosed),
            Some(action) => {
                self.launch(ticket, entry, action, line)?;
                match entry.stage {
                    Stage::Framed if entry.moved < entry.outgoing().len() => return Some(()),
                    Stage::Framed => Some(Outcome::Completed),
                    _ => None,
                }
            }
        };
        self.retries.pop().or_else(|| self.queued.pop());
        match (outcome, refused) {
            (_, Some(reason)) => refuse(entries, ticket, reason, line.notices),
            (Some(outcome), _) => finish(entries, ticket, outcome, line.notices),
            (None, _) => self.under_way += 1,
        }
        Some(())
    }

    /// `Some` once every put that went as frames is known to be in place.
    fn confirm(&mut self, window: WindowId, line: &mut Line<'_>) -> Option<()> {
        if self.unconfirmed && !self.confirming {
            line.say(window, Question::Confirm)?;
            (self.unconfirmed, self.confirming) = (false, true);
        }
        (!self.confirming).then_some(())
    }

    /// Gives an access to the fabric, or sends one frame of it.
    fn launch(
        &mut self,
        ticket: Ticket,
        entry: &mut Entry,
        action: Action,
        line: &mut Line<'_>,
    ) -> Option<()> {
        let OneSided { window, link, offset, buffer, call, .. } = entry.access;
        if entry.stage == Stage::Queued {
            let key = self.direct_key(window, action, line)?.filter(|_| call.is_none());
            if let Some((key, local)) = key.zip(buffer.span()) {
                // The fabric's accesses can overtake frames, and a put that is done must not be overtaken.
                self.confirm(window, line)?;
                let (access, token) = (Access { key, offset, local, action }, Token(WINDOW_TOKEN | ticket));
                // SAFETY: the buffer is lent until the entry ends, which takes the access's end or a detach.
                unsafe { line.endpoint.memory(link)?.start(link, access, token) };
                entry.stage = Stage::WithFabric;
                self.direct_atomics += usize::from(action.is_atomic());
                return Some(());
            }
            entry.stage = Stage::Framed;
        }
        let first = entry.moved == 0;
        // SAFETY: the bytes are lent until the entry ends, and fewer than all of them have moved.
        let rest = unsafe { Outgoing::new(entry.outgoing(), entry.moved) };
        if let Some(call) = call {
            entry.moved += line.carry(window, Question::Call { ticket, len: call.len }, rest)?;
            if entry.moved == call.len {
                (entry.stage, entry.moved) = (Stage::WithTarget, offset);
            }
        } else if action == Action::Write {
            entry.moved += line.carry(window, Question::Put { offset: offset + entry.moved }, rest)?;
            self.unconfirmed = true;
        } else {
            let question = match action {
                Action::Read => Question::Get { ticket, offset, len: buffer.len() },
                _ => Question::Atomic { ticket, offset, action },
            };
            line.say(window, question)?;
            entry.stage = Stage::WithTarget;
        }
        line.counters.framed_accesses += u64::from(first);
        Some(())
    }

    /// The key with which the fabric may carry out `action`, if it may. `None` until the target has said.
    fn direct_key(
        &mut self,
        window: WindowId,
        action: Action,
        line: &mut Line<'_>,
    ) -> Option<Option<RemoteKey>> {
        let (link, current) = (line.link, line.generation);
        let (key, _) = self.key.get(|(_, made_in)| made_in == current, || line.say(window, Question::Key))?;
        let abilities = match key {
            // A link that had remote memory and now has none has broken, and its successor is worth the wait.
            Some(key) => line.endpoint.memory(link)?.abilities(link, key),
            None => Default::default(),
        };
        let able = match action {
            Action::Read => true,
            Action::Write => abilities.writes,
            Action::FetchAdd(_) | Action::CompareSwap { .. } => {
                let ours = abilities.atomics.unwrap_or(AtomicDomain::Processor);
                let usable = |domain| domain == ours || domain == AtomicDomain::Processor;
                abilities.atomics
                    == Some(self.domain.get(usable, || line.say(window, Question::Domain(ours)))?)
            }
        };
        Some(key.filter(|_| able))
    }
}

fn finish(entries: &mut Slab<Entry>, ticket: Ticket, outcome: Outcome, notices: &mut Notices) {
    let Entry { access, operation, .. } = entries.remove(ticket);
    notices.finish(operation, access.report(outcome));
}

fn refuse(entries: &mut Slab<Entry>, ticket: Ticket, reason: Tag, notices: &mut Notices) {
    let Entry { access, operation, .. } = entries.remove(ticket);
    let envelope = Envelope::new(ContextId(0), access.rank, reason);
    notices.finish(operation, Report { envelope, ..access.report(Outcome::Refused) });
}

/// The windows that have been used on each link.
#[derive(Default)]
struct Reaches(LinkTable<heap::Vec<(WindowId, Reach)>>);

impl Reaches {
    fn on(&self, link: LinkId) -> &[(WindowId, Reach)] {
        self.0.get(link).map_or(&[], |reaches| reaches)
    }

    fn get_mut(&mut self, window: WindowId, link: LinkId) -> Option<&mut Reach> {
        self.0.get_mut(link)?.iter_mut().find(|(id, _)| *id == window).map(|(_, reach)| reach)
    }

    fn of(&mut self, access: &OneSided) -> &mut Reach {
        self.get_mut(access.window, access.link).expect("a reach outlasts its accesses")
    }
}

#[derive(Default)]
pub(super) struct Origin {
    entries: Slab<Entry>,
    reaches: Reaches,
}

impl Origin {
    pub fn has_used(&self, window: WindowId, link: LinkId) -> bool {
        self.reaches.on(link).iter().any(|(id, _)| *id == window)
    }

    pub fn has_work(&self, link: LinkId) -> bool {
        self.reaches.on(link).iter().any(|(_, reach)| reach.has_work())
    }

    pub fn push(&mut self, access: OneSided, operation: &'static Operation) {
        if !self.has_used(access.window, access.link) {
            let reaches = self.reaches.0.get_or_insert_with(access.link, || heap::Vec::new_in(Heap));
            reaches.push((access.window, Reach::default()));
        }
        let ticket = self.entries.insert(Entry { access, operation, stage: Stage::Queued, moved: 0 });
        self.reaches.of(&access).queued.push(ticket);
    }

    /// Releases every key to `window` once its accesses are over. Returns the links that this gives work.
    pub fn leave(&mut self, window: WindowId) -> heap::Vec<LinkId> {
        let mut links = heap::Vec::new_in(Heap);
        for link in self.reaches.0.ids() {
            if let Some(reach) = self.reaches.get_mut(window, link) {
                reach.leaving = true;
                links.push(link);
            }
        }
        links
    }

    /// Starts what the link has room and permission for, and says whether that was anything.
    pub fn advance(&mut self, line: &mut Line<'_>) -> bool {
        let Some(reaches) = self.reaches.0.get_mut(line.link) else { return false };
        let mut steps = 0;
        reaches.retain_mut(|(window, reach)| {
            steps += (0..STEPS_PER_FLUSH)
                .take_while(|_| reach.step(*window, &mut self.entries, line).is_some())
                .count();
            !reach.leaving || reach.has_work()
        });
        steps > 0
    }

    pub fn answered(
        &mut self,
        link: LinkId,
        window: WindowId,
        answer: Answer,
        payload: Incoming<'_>,
        notices: &mut Notices,
    ) -> Result<(), Violation> {
        // Our `Release` may have crossed it.
        let Some(reach) = self.reaches.get_mut(window, link).filter(|reach| !reach.closed) else {
            return Ok(());
        };
        let asked = |entry: &Entry| {
            (entry.access.link, entry.access.window, entry.stage) == (link, window, Stage::WithTarget)
        };
        match answer {
            Answer::Key(key, generation) => reach.key = Knowledge::Known((key, generation)),
            Answer::Domain(domain) => reach.domain = Knowledge::Known(domain),
            Answer::Recall => {
                reach.recalled = true;
                if matches!(reach.domain, Knowledge::Known(_)) {
                    reach.domain = Knowledge::Unasked;
                }
            }
            Answer::Confirmed => reach.confirming = false,
            Answer::Closed => {
                reach.closed = true;
                for ticket in self.entries.select(asked) {
                    reach.under_way -= 1;
                    finish(&mut self.entries, ticket, Outcome::WindowClosed, notices);
                }
            }
            Answer::Refused { ticket, reason } => {
                self.entries.get(ticket).filter(|entry| asked(entry)).ok_or("a refusal of nothing")?;
                (reach.under_way, reach.refused) = (reach.under_way - 1, Some(reason));
                refuse(&mut self.entries, ticket, reason, notices);
            }
            Answer::Data { ticket } => {
                let fits = |entry: &&mut Entry| {
                    asked(entry) && payload.len() <= entry.access.buffer.len() - entry.moved
                };
                let entry = self.entries.get_mut(ticket).filter(fits).ok_or("data that was not asked for")?;
                // SAFETY: the buffer is lent until the entry ends.
                unsafe { payload.copy_into(&entry.access.buffer, entry.moved) };
                entry.moved += payload.len();
                if entry.moved == entry.access.buffer.len() {
                    reach.under_way -= 1;
                    finish(&mut self.entries, ticket, Outcome::Completed, notices);
                }
            }
        }
        Ok(())
    }

    /// The fabric has finished with an access.
    pub fn ended(&mut self, ticket: Ticket, succeeded: bool, notices: &mut Notices) {
        let entry = &mut self.entries[ticket];
        let reach = self.reaches.of(&entry.access);
        reach.under_way -= 1;
        reach.direct_atomics -= usize::from(entry.is_atomic());
        if succeeded {
            finish(&mut self.entries, ticket, Outcome::Completed, notices);
        } else if entry.is_atomic() {
            // It may have taken effect, so it cannot be tried again.
            finish(&mut self.entries, ticket, Outcome::Unknown, notices);
        } else {
            entry.stage = Stage::Framed;
            reach.retries.push(ticket);
        }
    }

    /// Fails the fabric's accesses on a link that has been detached.
    pub fn interrupt(&mut self, link: LinkId, notices: &mut Notices) {
        for ticket in
            self.entries.select(|entry| entry.access.link == link && entry.stage == Stage::WithFabric)
        {
            self.ended(ticket, false, notices);
        }
    }

    /// Ends every access on a link that has been detached for good.
    pub fn lose(&mut self, link: LinkId, outcome: Outcome, notices: &mut Notices) {
        if self.reaches.0.remove(link).is_some() {
            for ticket in self.entries.select(|entry| entry.access.link == link) {
                finish(&mut self.entries, ticket, outcome, notices);
            }
        }
    }
}
