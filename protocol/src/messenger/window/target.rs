//! The side that owns the memory: it grants keys, serves frames, chooses where atomics happen, and revokes.

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use weft_fabric::heap::{self, Heap};
use weft_fabric::{AtomicDomain, Buffer, Incoming, LinkId, LinkTable, Outgoing, RemoteKey, Rights, Span};
use zerocopy::IntoBytes;

use super::wire::{Answer, Question};
use super::{LONGEST_CALL, Line, STEPS_PER_FLUSH, Served, Service, WindowId};
use crate::messenger::{Generation, Notices, Violation};
use crate::queue::Queue;
use crate::wire::Ticket;
use crate::{ContextId, Envelope, Operation, Outcome, Report, Slab, Tag};

type Map<K, V> = HashMap<K, V, FixedState, Heap>;

/// This process's part of one window.
struct Part {
    memory: Span,
    service: Option<&'static dyn Service>,
    atomics: Atomics,
    holders: Map<LinkId, Holder>,
    /// How many holders may use an adapter's atomics.
    adapter_users: usize,
    /// Ends when the last holder has gone.
    closing: Option<&'static Operation>,
}

/// Where a part's atomics are carried out. It only ever moves down this list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Atomics {
    Undecided,
    Adapter(u64),
    /// An origin of another domain has turned up, and waits until no one uses the adapter.
    Recalling,
    Processor,
}

/// An origin that has asked for a key and not yet released it.
#[derive(Default)]
struct Holder {
    key: Option<(RemoteKey, Generation)>,
    uses_adapter: bool,
    awaits_domain: bool,
    /// The start of a call.
    arriving: Option<heap::Vec<u8>>,
}

/// Something to do on a link, in turn.
#[derive(Clone, Copy)]
enum Duty {
    Say(Answer),
    Grant,
    Stream {
        ticket: Ticket,
        rest: Span,
    },
    OldValue {
        ticket: Ticket,
        value: u64,
    },
    /// Serve the call with this id, and send the reply.
    Serve(u32),
    Withdraw,
}

/// A call that has arrived, and not yet been answered in full.
struct Call {
    link: LinkId,
    ticket: Ticket,
    /// The call, until it is served, and then the reply.
    bytes: heap::Vec<u8>,
    served: Served,
    sent: usize,
}

impl Call {
    /// Serves it or sends part of the answer, and says whether it is over. `None` if the link has no room.
    fn step(&mut self, window: WindowId, part: &Part, line: &mut Line<'_>) -> Option<bool> {
        if self.served == Served::Later {
            let mut reply = heap::Vec::new_in(Heap);
            self.served = part
                .service
                .map_or(Served::Refused(Tag(0)), |service| service.serve(&self.bytes, &mut reply));
            if self.served == Served::Done {
                self.bytes = reply;
            }
        }
        let ticket = self.ticket;
        match self.served {
            // This counts as progress, since nothing would ring an alarm when the service is free again.
            Served::Later => Some(false),
            Served::Refused(reason) => line.say(window, Answer::Refused { ticket, reason }).map(|()| true),
            Served::Done => {
                self.sent += line.carry(window, Answer::Data { ticket }, self.bytes[self.sent..].into())?;
                Some(self.sent == self.bytes.len())
            }
        }
    }
}

#[derive(Default)]
struct Duties {
    by_link: LinkTable<Queue<(WindowId, Duty)>>,
    /// Links that have been given a duty since the messenger last looked.
    stirred: Queue<LinkId>,
}

impl Duties {
    fn push(&mut self, link: LinkId, window: WindowId, duty: Duty) {
        self.by_link.get_or_insert_with(link, Queue::default).push((window, duty));
        self.stirred.push(link);
    }
}

#[derive(Default)]
pub(super) struct Target {
    parts: Map<WindowId, Part>,
    duties: Duties,
    calls: Slab<Call>,
    /// How many closing windows wait for each link to release them.
    awaited: LinkTable<usize>,
}

impl Part {
    fn bytes(&self, offset: usize, len: usize) -> Result<Span, Violation> {
        let within = offset.checked_add(len).is_some_and(|end| end <= self.memory.len);
        within.then(|| self.memory.part(offset, len)).ok_or("an access outside a window")
    }

    fn holder(&mut self, link: LinkId) -> &mut Holder {
        self.holders.entry(link).or_default()
    }

    /// Tells `link` where atomics are carried out, as soon as that is somewhere that it can use.
    fn choose_domain(&mut self, link: LinkId, window: WindowId, wish: AtomicDomain, duties: &mut Duties) {
        match (self.atomics, wish) {
            (Atomics::Undecided, AtomicDomain::Adapter(id)) => self.atomics = Atomics::Adapter(id),
            (Atomics::Undecided, AtomicDomain::Processor) => self.atomics = Atomics::Processor,
            (Atomics::Adapter(id), _) if wish != AtomicDomain::Adapter(id) => {
                self.atomics = Atomics::Recalling;
                for (&user, _) in self.holders.iter().filter(|(_, holder)| holder.uses_adapter) {
                    duties.push(user, window, Duty::Say(Answer::Recall));
                }
            }
            _ => {}
        }
        let domain = match self.atomics {
            Atomics::Adapter(id) => {
                self.adapter_users +=
                    usize::from(!std::mem::replace(&mut self.holder(link).uses_adapter, true));
                AtomicDomain::Adapter(id)
            }
            Atomics::Processor => AtomicDomain::Processor,
            Atomics::Undecided | Atomics::Recalling => {
                self.holder(link).awaits_domain = true;
                return self.finish_recall(window, duties);
            }
        };
        duties.push(link, window, Duty::Say(Answer::Domain(domain)));
    }

    fn stop_using_adapter(&mut self, link: LinkId, window: WindowId, duties: &mut Duties) {
        self.adapter_users -= usize::from(std::mem::take(&mut self.holder(link).uses_adapter));
        self.finish_recall(window, duties);
    }

    fn finish_recall(&mut self, window: WindowId, duties: &mut Duties) {
        if self.atomics == Atomics::Recalling && self.adapter_users == 0 && self.closing.is_none() {
            self.atomics = Atomics::Processor;
            for (&link, _) in self.holders.iter().filter(|(_, holder)| holder.awaits_domain) {
                duties.push(link, window, Duty::Say(Answer::Domain(AtomicDomain::Processor)));
            }
        }
    }

    /// The key for the present generation of the link. Those of earlier ones died with them.
    fn key(&mut self, line: &mut Line<'_>) -> Option<RemoteKey> {
        let (memory, link) = (self.memory, line.link);
        let known = &mut self.holder(link).key;
        if known.is_none_or(|(_, generation)| generation != line.generation) {
            // SAFETY: the memory is ours until the part is closed, which waits for this key to be withdrawn.
            let key = unsafe { line.endpoint.memory(link)?.expose(link, memory, Rights::All) }?;
            *known = Some((key, line.generation));
        }
        known.map(|(key, _)| key)
    }
}

fn closed() -> Report {
    let envelope = Envelope::pattern(ContextId(0), None, None);
    Report { outcome: Outcome::Completed, envelope, link: None, length: 0, stored: 0 }
}

impl Target {
    pub fn open(&mut self, window: WindowId, memory: Span, service: Option<&'static dyn Service>) {
        let part = Part {
            memory,
            service,
            atomics: Atomics::Undecided,
            holders: Map::default(),
            adapter_users: 0,
            closing: None,
        };
        self.parts.insert(window, part);
    }

    pub fn is_open(&self, window: WindowId) -> bool {
        self.parts.get(&window).is_some_and(|part| part.closing.is_none())
    }

    pub fn close(&mut self, window: WindowId, operation: &'static Operation, notices: &mut Notices) {
        let Some(part) = self.parts.get_mut(&window).filter(|part| !part.holders.is_empty()) else {
            self.parts.remove(&window);
            return notices.finish(operation, closed());
        };
        part.closing = Some(operation);
        for &link in part.holders.keys() {
            *self.awaited.get_or_insert_with(link, usize::default) += 1;
            self.duties.push(link, window, Duty::Say(Answer::Closed));
        }
    }

    pub fn take_stirred(&mut self) -> Option<LinkId> {
        self.duties.stirred.pop()
    }

    pub fn has_work(&self, link: LinkId) -> bool {
        self.duties.by_link.get(link).is_some_and(|duties| !duties.is_empty())
            || self.awaited.get(link).is_some_and(|&count| count > 0)
    }

    pub fn asked(
        &mut self,
        link: LinkId,
        window: WindowId,
        question: Question,
        payload: Incoming<'_>,
    ) -> Result<(), Violation> {
        let duties = &mut self.duties;
        let Some(part) = self.parts.get_mut(&window).filter(|part| part.closing.is_none()) else {
            match question {
                Question::Key => duties.push(link, window, Duty::Say(Answer::Closed)),
                Question::Release => duties.push(link, window, Duty::Withdraw),
                _ => {}
            }
            return Ok(());
        };
        if question != Question::Key && !part.holders.contains_key(&link) {
            return Err("an access to a window that it has no key for");
        }
        match question {
            Question::Key => {
                part.holder(link);
                duties.push(link, window, Duty::Grant);
            }
            Question::Domain(wish) => part.choose_domain(link, window, wish, duties),
            Question::Recalled => part.stop_using_adapter(link, window, duties),
            Question::Release => duties.push(link, window, Duty::Withdraw),
            Question::Put { offset } => {
                let place = part.bytes(offset, payload.len())?;
                // SAFETY: the bytes lie within an open part.
                unsafe { payload.copy_into(&Buffer::contiguous(place.pointer(), place.len), 0) };
            }
            Question::Call { ticket, len } => {
                let arriving = &mut part.holder(link).arriving;
                let mut bytes = arriving.take().unwrap_or_else(|| heap::Vec::new_in(Heap));
                let start = bytes.len();
                if len > LONGEST_CALL || start + payload.len() > len {
                    return Err("a call that is too long");
                }
                bytes.reserve_exact(len - start);
                bytes.resize(start + payload.len(), 0);
                payload.copy_to(&mut bytes[start..]);
                if bytes.len() < len {
                    *arriving = Some(bytes);
                } else {
                    let call =
                        self.calls.insert(Call { link, ticket, bytes, served: Served::Later, sent: 0 });
                    duties.push(link, window, Duty::Serve(call));
                }
            }
            Question::Confirm => duties.push(link, window, Duty::Say(Answer::Confirmed)),
            Question::Get { ticket, offset, len } => {
                duties.push(link, window, Duty::Stream { ticket, rest: part.bytes(offset, len)? });
            }
            Question::Atomic { ticket, offset, action } => {
                let word = part.bytes(offset, size_of::<u64>())?;
                // SAFETY: the word lies within an open part.
                let value = (part.atomics == Atomics::Processor).then(|| unsafe { action.apply(word) });
                let value = value.flatten().ok_or("an atomic that is misaligned or out of turn")?;
                duties.push(link, window, Duty::OldValue { ticket, value });
            }
        }
        Ok(())
    }

    /// Does the duties that the link has room for, and says whether that was any.
    pub fn advance(&mut self, line: &mut Line<'_>) -> bool {
        (0..STEPS_PER_FLUSH).take_while(|_| self.step(line).is_some()).count() > 0
    }

    fn step(&mut self, line: &mut Line<'_>) -> Option<()> {
        let link = line.link;
        let (window, duty) = self.duties.by_link.get_mut(link)?.front_mut()?;
        let window = *window;
        let open = self.parts.get_mut(&window).filter(|part| part.closing.is_none());
        match (duty, open) {
            (Duty::Say(answer), _) => line.say(window, *answer)?,
            (Duty::OldValue { ticket, value }, _) => {
                line.carry(window, Answer::Data { ticket: *ticket }, value.as_bytes().into())?;
            }
            (Duty::Grant, Some(part)) => {
                let key = part.key(line);
                line.say(window, Answer::Key(key, line.generation))?;
            }
            (Duty::Stream { ticket, rest }, Some(_)) => {
                // SAFETY: the bytes lie within an open part.
                let bytes = unsafe { Outgoing::new(Buffer::contiguous(rest.pointer(), rest.len), 0) };
                let sent = line.carry(window, Answer::Data { ticket: *ticket }, bytes)?;
                *rest = rest.part(sent, rest.len - sent);
                if rest.len > 0 {
                    return Some(());
                }
            }
            (Duty::Serve(call), part) => {
                if !part.map_or(Some(true), |part| self.calls[*call].step(window, part, line))? {
                    return Some(());
                }
                self.calls.remove(*call);
            }
            // `Closed` is further back in the queue.
            (Duty::Grant | Duty::Stream { .. }, None) => {}
            (Duty::Withdraw, _) => {
                let key = self.parts.get(&window).and_then(|part| part.holders.get(&link)?.key);
                if let Some((key, _)) = key.filter(|&(_, generation)| generation == line.generation) {
                    line.endpoint.memory(link).into_iter().for_each(|memory| memory.withdraw(link, key));
                }
                self.forget_holder(link, window, line.notices);
            }
        }
        self.duties.by_link.get_mut(link)?.pop().map(drop)
    }

    /// Goes on without a holder that can no longer reach the part.
    fn forget_holder(&mut self, link: LinkId, window: WindowId, notices: &mut Notices) {
        let Some(part) = self.parts.get_mut(&window).filter(|part| part.holders.contains_key(&link)) else {
            return;
        };
        part.holder(link).awaits_domain = false;
        part.stop_using_adapter(link, window, &mut self.duties);
        part.holders.remove(&link);
        let Some(operation) = part.closing else { return };
        self.awaited.get_mut(link).into_iter().for_each(|count| *count -= 1);
        if part.holders.is_empty() {
            self.parts.remove(&window);
            notices.finish(operation, closed());
        }
    }

    /// Goes on without a link that has been detached for good.
    pub fn lose(&mut self, link: LinkId, notices: &mut Notices) {
        let mut windows = heap::Vec::new_in(Heap);
        windows.extend(self.parts.keys().copied());
        windows.into_iter().for_each(|window| self.forget_holder(link, window, notices));
        self.duties.by_link.remove(link);
        for call in self.calls.select(|call| call.link == link) {
            self.calls.remove(call);
        }
        self.awaited.remove(link);
    }
}
