//! A lane's state, and what other threads can leave for its holder to do.

use std::task::Waker;

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Buffer, Endpoint, Link, LinkId, Span};
use weft_protocol::{
    Claimed, ContextId, Ending, Generation, Message, Messenger, Notice, OneSided, Outcome, Phase, Receive,
    Report, Service, Slab, WindowId,
};

use super::claim::Obeys;
use super::routes::{Opened, Route, Routes};
use super::slot::{Slot, Spares};
use crate::collective::Running;
use crate::service::Errand;

/// Who wants to hear when an operation changes phase.
pub enum Watcher {
    Thread(usize),
    Task(Waker),
    Collective(Running),
    /// No one: the request was given up, and its slot is to be freed.
    Orphan(&'static Slot),
}

pub enum Command {
    Send(Message, &'static Slot),
    Receive(Receive, &'static Slot),
    ReceiveClaimed(Claimed, Buffer, &'static Slot),
    OpenWindow(WindowId, Span, Option<&'static dyn Service>),
    Access(OneSided, &'static Slot),
    CloseWindow(WindowId, &'static Slot),
    /// A collective has begun, and keeps the lane busy until it is concluded.
    Adopt(&'static Slot),
    Conclude(&'static Slot, Report),
    /// Keep a collective until one of the application's threads has the lane.
    Defer(Running),
    Cancel {
        slot: &'static Slot,
        life: u32,
        outcome: Outcome,
    },
    Watch {
        slot: &'static Slot,
        life: u32,
        watcher: Watcher,
    },
    /// Give one spare slot to the list that all threads share.
    ShareSpare,
    AddEndpoint(Opened),
    Attach {
        link: LinkId,
        route: Route,
        made: Link,
        generation: Generation,
    },
    Suspend(LinkId),
    Close(LinkId, Ending),
    /// Drop all trace of a closed link, so that its id can be reused.
    Forget(LinkId),
    CloseContext(ContextId, Ending),
    /// Send what was held back.
    Flush,
    /// Have the peers that we wait on nudged.
    Nudge,
    /// Ask for acknowledgements. If `declining`, also turn away senders that wait for a receive here.
    Drain {
        declining: bool,
    },
    /// Report the contexts in which a wildcard waits.
    Survey,
}

/// What has to happen once the claim is released.
pub enum Sequel {
    Wake(Watcher),
    Discard(Waker),
    Errand(Errand),
}

#[repr(C)]
pub struct LaneState {
    pub spares: Spares,
    pub routes: Routes,
    pub messenger: Messenger,
    watchers: Slab<Watcher>,
    pub sequels: heap::Vec<Sequel>,
    /// A command has been carried out since the lane was last released, or there is a trace.
    pub commanded: bool,
    /// The context of the last wildcard probe that found nothing.
    pub probed: Option<ContextId>,
    /// The last nonblocking probe, if it found nothing and no inspection has reported it.
    pub last_probe: Option<Receive>,
    /// If there is a trace: how much of the messenger's record it has.
    pub traced: Option<usize>,
    /// How many collectives are under way.
    pub collectives: usize,
    pub deferred: heap::Vec<Running>,
}

impl Default for LaneState {
    fn default() -> Self {
        Self {
            spares: Spares::default(),
            routes: Routes::default(),
            messenger: Messenger::default(),
            watchers: Slab::default(),
            sequels: heap::Vec::new_in(Heap),
            commanded: false,
            probed: None,
            last_probe: None,
            traced: None,
            collectives: 0,
            deferred: heap::Vec::new_in(Heap),
        }
    }
}

impl LaneState {
    /// Turns the messenger's notices into sequels.
    pub fn collect_notices(&mut self, lane: usize) {
        while let Some(notice) = self.messenger.take_notice() {
            let errand = match notice {
                Notice::NeedsLink(link) => Errand::Link { link, lane },
                Notice::Expects(link) => Errand::Expect(link),
                Notice::Broken(link, generation, cause) => Errand::Broken { link, generation, cause },
                Notice::Violation(link, what) => Errand::Violation { link, what },
                Notice::Changed(watcher) => {
                    match self.watchers.remove(watcher) {
                        Watcher::Orphan(slot) => self.watch(slot, slot.life(), Watcher::Orphan(slot)),
                        watcher => self.sequels.push(Sequel::Wake(watcher)),
                    }
                    continue;
                }
            };
            self.sequels.push(Sequel::Errand(errand));
        }
    }

    /// Whether `link` could be closed with nothing lost. If not, hurries it along.
    pub fn is_done_with(&mut self, link: LinkId) -> bool {
        self.commanded = true;
        self.messenger.progress(&mut self.routes);
        let settled = self.routes.is_settled(link);
        if !settled {
            self.routes.ask_for_acknowledgement(link);
        }
        settled && !self.messenger.uses(link)
    }

    fn watch(&mut self, slot: &'static Slot, life: u32, watcher: Watcher) {
        if matches!(watcher, Watcher::Orphan(_)) && slot.operation.phase() == Phase::Stranded {
            // SAFETY: an orphan stays with its lane.
            unsafe { self.messenger.cancel(&mut self.routes, &slot.operation, Outcome::PeerFinished) };
        }
        let changed = matches!(watcher, Watcher::Task(_) | Watcher::Collective(_))
            && slot.operation.phase() == Phase::Stranded;
        if changed || !slot.is_unfinished(life) {
            return self.sequels.push(Sequel::Wake(watcher));
        }
        match (slot.operation.watcher().map(|old| self.watchers.remove(old)), &watcher) {
            // A waker is foreign code even to drop, so it has to leave the claim too.
            (Some(Watcher::Task(outdated)), Watcher::Task(_)) => self.sequels.push(Sequel::Discard(outdated)),
            (Some(task @ Watcher::Task(_)), _) => self.sequels.push(Sequel::Wake(task)),
            _ => {}
        }
        slot.operation.watch(self.watchers.insert(watcher));
    }
}

impl Obeys for LaneState {
    type Command = Command;

    fn obey(&mut self, command: Command) {
        self.commanded = true;
        let Self { messenger, routes, sequels, .. } = self;
        let mut report = |errand| sequels.push(Sequel::Errand(errand));
        match command {
            Command::Send(message, slot) => {
                // SAFETY: whoever left the command lends the buffer until the slot's operation is done.
                match unsafe { messenger.try_send(routes, &message) } {
                    Some(rest) => messenger.queue(routes, rest, &slot.operation),
                    None => slot.operation.finish(message.report(Outcome::Completed)),
                }
            }
            // SAFETY: as above.
            Command::Receive(receive, slot) => unsafe {
                messenger.receive(routes, &receive, &slot.operation);
            },
            // SAFETY: as above.
            Command::ReceiveClaimed(message, buffer, slot) => unsafe {
                messenger.receive_claimed(routes, message, buffer, &slot.operation);
            },
            // SAFETY: whoever left the command keeps the memory until the window's closing is done.
            Command::OpenWindow(window, memory, service) => unsafe {
                messenger.open_window(window, memory, service)
            },
            Command::Access(access, slot) => {
                // SAFETY: whoever left the command has checked the access, and lends the buffer until it is done.
                unsafe { messenger.access(routes, access, &slot.operation) };
                // A fabric may leave an access until it is polled.
                routes.focus = access.link;
                messenger.progress(routes);
            }
            Command::CloseWindow(window, slot) => messenger.close_window(routes, window, &slot.operation),
            Command::Adopt(slot) => {
                self.collectives += 1;
                messenger.adopt(&slot.operation);
            }
            Command::Conclude(slot, report) => {
                self.collectives -= 1;
                messenger.conclude(&slot.operation, report);
            }
            Command::Defer(collective) => self.deferred.push(collective),
            Command::Cancel { slot, life, outcome } if slot.is_unfinished(life) => {
                // SAFETY: this use of the slot was started on this lane.
                unsafe { messenger.cancel(routes, &slot.operation, outcome) };
            }
            Command::Cancel { .. } => {}
            Command::Watch { slot, life, watcher } => self.watch(slot, life, watcher),
            Command::ShareSpare => self.spares.take().give_shared(),
            Command::AddEndpoint(endpoint) => routes.add(endpoint),
            Command::Attach { link, route, made, generation } => {
                messenger.open(link, made.terms, generation);
                routes.assign(link, route);
                routes.attach(link, made);
                messenger.progress(routes);
            }
            Command::Suspend(link) => messenger.suspend(routes, link),
            Command::Close(link, ending) => {
                messenger.close(routes, link, ending);
                routes.forget(link);
            }
            Command::Forget(link) => messenger.forget(link),
            Command::CloseContext(context, ending) => messenger.close_context(context, ending),
            Command::Flush => routes.flush(),
            Command::Nudge => messenger.awaited_links().for_each(|link| report(Errand::Nudge(link))),
            Command::Drain { declining } => {
                if declining {
                    messenger.decline_unexpected();
                }
                let mut links = heap::Vec::new_in(Heap);
                links.extend(routes.unacknowledged());
                for link in links {
                    routes.ask_for_acknowledgement(link);
                    report(Errand::Nudge(link));
                }
            }
            Command::Survey => {
                let mut last = None;
                for context in messenger.wildcard_contexts().chain(self.probed.take()) {
                    if last.replace(context) != Some(context) {
                        report(Errand::WildcardWaits(context));
                    }
                }
            }
        }
    }
}
