//! A share of the engine's state: one matcher, and its own link to each peer that it talks to.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::{mem, ptr};

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Endpoint, LinkId};
use weft_protocol::{Message, Outcome, Receive};
use weft_shm::Lookout;

use super::claim::{Claim, Claimable, Obeys};
use super::command::{Command, LaneState, Sequel, Watcher};
use super::routes::EVERYWHERE;
use super::slot::{Slot, Spent};
use super::{Engine, sync};
use crate::collective::Running;
use crate::inspect::IdleTests;

#[repr(C, align(128))]
pub struct Lane {
    engine: AtomicPtr<Engine>,
    /// Counts the application's polls, so that others can tell whether it is attending.
    polls: AtomicU32,
    /// Spares an idle poll the claim. It is alerted whenever anything is done to the lane that it cannot see.
    lookout: Lookout,
    /// Changes whenever an unfinished transfer begins or moves.
    moves: AtomicU32,
    /// Some transfer would stall if no one polled.
    busy: AtomicBool,
    /// Frames are being held back for more to join them.
    holding: AtomicBool,
    /// It has an endpoint.
    pub open: AtomicBool,
    /// It has an endpoint other than shared memory.
    pub networks: AtomicBool,
    pub index: usize,
    state: Claimable<LaneState>,
    pub idle_tests: IdleTests,
}

impl Lane {
    pub(super) fn new(index: usize) -> Self {
        Self {
            engine: AtomicPtr::default(),
            polls: AtomicU32::new(0),
            lookout: Lookout::default(),
            moves: AtomicU32::new(0),
            busy: AtomicBool::new(false),
            holding: AtomicBool::new(false),
            open: AtomicBool::new(false),
            networks: AtomicBool::new(false),
            index,
            state: Claimable::new(LaneState::default()),
            idle_tests: IdleTests::default(),
        }
    }

    pub(super) fn belong_to(&self, engine: &'static Engine) {
        self.engine.store(ptr::from_ref(engine).cast_mut(), Relaxed);
    }

    #[inline(always)]
    pub fn engine(&self) -> &'static Engine {
        // SAFETY: an engine gives itself to its lanes before anyone else sees them, and is never freed.
        unsafe { &*self.engine.load(Relaxed) }
    }

    pub fn polls(&self) -> u32 {
        self.polls.load(Relaxed)
    }

    pub fn moves(&self) -> u32 {
        self.moves.load(Relaxed)
    }

    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.busy.load(Relaxed)
    }

    #[inline(always)]
    pub fn is_holding(&self) -> bool {
        self.holding.load(Relaxed)
    }

    pub fn has_networks(&self) -> bool {
        self.networks.load(Relaxed)
    }

    pub fn favours_another_thread(&self) -> bool {
        self.state.favours_another_thread()
    }

    /// Runs `work` on the state, unless another thread has it.
    #[inline(always)]
    pub fn try_with<R>(&self, work: impl FnOnce(&mut LaneState) -> R) -> Option<R> {
        let mut claim = self.state.try_claim()?;
        let result = work(&mut claim);
        self.release(claim, false);
        Some(result)
    }

    /// Runs `work` on the state, waiting for it. This is for queries and shutdown, never for sends or tests.
    pub fn with<R>(&self, mut work: impl FnMut(&mut LaneState) -> R) -> R {
        loop {
            match self.try_with(&mut work) {
                Some(result) => return result,
                None => std::thread::yield_now(),
            }
        }
    }

    /// Has a command carried out: now, or by the thread that has the lane.
    #[inline(never)]
    pub fn submit(&self, command: Command) {
        self.state.leave(command);
        self.try_with(|_| ());
    }

    /// [`Self::submit`] for a caller that probably can have the lane.
    pub fn command(&self, command: Command) {
        let mut command = Some(command);
        self.try_with(|state| command.take().map(|command| state.obey(command)));
        command.into_iter().for_each(|command| self.submit(command));
    }

    /// Leaves a collective for the application's threads, and wakes any that sleep.
    pub fn defer(&self, collective: Running) {
        self.engine().deferred.fetch_add(1, Relaxed);
        self.submit(Command::Defer(collective));
        self.engine().sleepers.wake_everyone();
        self.engine().ring_alarm();
    }

    #[inline(always)]
    fn release(&self, claim: Claim<'_, LaneState>, hold: bool) {
        let LaneState { messenger, routes, commanded, .. } = &*claim;
        if messenger.has_notices() | messenger.is_busy() | self.is_busy() | routes.has_others() | commanded {
            self.release_with_care(claim, hold);
        } else if claim.release() {
            self.claim_for_commands();
        }
    }

    /// Releases a claim under which nothing arrived, and no transfer or network was touched.
    #[inline(always)]
    fn release_unchanged(&self, claim: Claim<'_, LaneState>) {
        if claim.commanded {
            self.release_with_care(claim, false);
        } else if claim.release() {
            self.claim_for_commands();
        }
    }

    #[cold]
    fn claim_for_commands(&self) {
        self.state.try_claim().into_iter().for_each(|claim| self.release_with_care(claim, false));
    }

    #[cold]
    #[inline(never)]
    fn release_with_care<'a>(&'a self, mut claim: Claim<'a, LaneState>, mut hold: bool) {
        loop {
            if !hold {
                claim.routes.flush();
            }
            claim.collect_notices(self.index);
            let LaneState { messenger, traced, commanded, .. } = &mut *claim;
            traced.iter_mut().for_each(|seen| self.engine().trace_messages(self.index, messenger, seen));
            *commanded = traced.is_some();
            if !claim.deferred.is_empty() && !sync::is_own_thread() {
                let LaneState { deferred, sequels, .. } = &mut *claim;
                self.engine().deferred.fetch_sub(deferred.len(), Relaxed);
                sequels.extend(
                    deferred.drain(..).map(|collective| Sequel::Wake(Watcher::Collective(collective))),
                );
            }
            self.lookout.alert();
            let busy =
                claim.messenger.is_busy() || claim.collectives > 0 || !hold && claim.routes.has_output();
            self.busy.store(busy, Relaxed);
            let began_holding = hold && !self.is_holding();
            self.holding.store(hold, Relaxed);
            let sequels = mem::replace(&mut claim.sequels, heap::Vec::new_in(Heap));
            let again = claim.release();

            let engine = self.engine();
            sequels.into_iter().for_each(|sequel| self.follow_up(sequel));
            if busy {
                engine.mailbox.ask_for_minding();
            }
            if began_holding {
                engine
                    .mailbox
                    .start_flush_timer(|| engine.open_lanes().filter(|lane| lane.is_holding()).count() == 1);
            }
            match again.then(|| self.state.try_claim()).flatten() {
                Some(next) => (claim, hold) = (next, false),
                None => return,
            }
        }
    }

    fn follow_up(&self, sequel: Sequel) {
        let engine = self.engine();
        match sequel {
            Sequel::Errand(errand) => engine.mailbox.post(errand),
            Sequel::Wake(Watcher::Thread(thread)) => engine.wake(thread),
            Sequel::Wake(Watcher::Task(waker)) => waker.wake(),
            Sequel::Wake(Watcher::Collective(collective)) => collective.resume(),
            Sequel::Discard(waker) => drop(waker),
            Sequel::Wake(Watcher::Orphan(slot)) => {
                // SAFETY: its owner gave the request to the lane, and it is done.
                unsafe { slot.end() };
                slot.give_shared();
            }
        }
    }

    #[inline(always)]
    fn note_move(&self) {
        self.moves.store(self.moves().wrapping_add(1), Relaxed);
    }

    /// Starts a send. Returns its slot unless it has finished and left.
    ///
    /// If `may_hold`, a frame for a network may wait for others, until the slot is finished or a timer runs out.
    ///
    /// # Safety
    /// The buffer stays readable and unchanged until the send is done.
    #[inline(always)]
    pub unsafe fn send(&'static self, message: &Message, may_hold: bool) -> Option<&'static Slot> {
        let Some(mut claim) = self.state.try_claim() else {
            return Some(self.start_later(
                Some(message.link),
                #[inline(always)]
                |slot| Command::Send(*message, slot),
            ));
        };
        let LaneState { messenger, routes, spares, .. } = &mut *claim;
        // SAFETY: the caller's promise.
        let unfinished = unsafe { messenger.try_send(routes, message) };
        if unfinished.is_none() && !routes.has_others() {
            self.release_unchanged(claim);
            return None;
        }
        let mut slot = None;
        if let Some(rest) = unfinished {
            self.note_move();
            messenger.queue(
                routes,
                rest,
                &slot.insert(spares.take().begin(self, Some(message.link))).operation,
            );
        }
        let hold = routes.can_hold() && may_hold && slot.is_none();
        if hold {
            slot.insert(spares.take().begin(self, Some(message.link)))
                .operation
                .finish(message.report(Outcome::Completed));
        }
        self.release(claim, hold);
        slot
    }

    /// Starts a receive or a probe.
    ///
    /// # Safety
    /// A buffer stays writable and otherwise unused until the receive is done.
    #[inline(always)]
    pub unsafe fn receive(&'static self, receive: &Receive) -> &'static Slot {
        let Some(mut claim) = self.state.try_claim() else {
            return self.start_later(
                receive.link,
                #[inline(always)]
                |slot| Command::Receive(*receive, slot),
            );
        };
        let LaneState { messenger, routes, spares, .. } = &mut *claim;
        let slot = spares.take().begin(self, receive.link);
        // SAFETY: the caller's promise.
        if unsafe { messenger.receive(routes, receive, &slot.operation) } {
            self.release_unchanged(claim);
        } else {
            self.release(claim, self.is_holding());
        }
        slot
    }

    /// Starts an operation with a command, which is carried out at once unless another thread has the lane.
    pub fn start(
        &'static self,
        focus: Option<LinkId>,
        command: impl Fn(&'static Slot) -> Command,
    ) -> &'static Slot {
        let started = self.try_with(|state| {
            let slot = state.spares.take().begin(self, focus);
            state.obey(command(slot));
            self.note_move();
            slot
        });
        started.unwrap_or_else(|| self.start_later(focus, command))
    }

    /// Starts an operation by way of a command.
    #[inline(always)]
    pub fn start_later(
        &'static self,
        focus: Option<LinkId>,
        command: impl FnOnce(&'static Slot) -> Command,
    ) -> &'static Slot {
        let slot = Slot::take_shared().begin(self, focus);
        self.submit(command(slot));
        // The slot will end up among this lane's spares, which must not grow for ever.
        self.submit(Command::ShareSpare);
        self.note_move();
        slot
    }

    /// Takes back slots whose uses have ended, and sends any frames that were held back.
    #[inline(always)]
    pub fn recycle(&self, slots: Spent) {
        let Some(mut claim) = self.state.try_claim() else { return slots.give_shared() };
        claim.spares.give(slots);
        if self.is_holding() { self.release_with_care(claim, false) } else { self.release_unchanged(claim) }
    }

    /// Counts a poll by the application, and returns its number.
    #[inline(always)]
    pub fn count_poll(&self) -> u32 {
        let number = self.polls().wrapping_add(1);
        self.polls.store(number, Relaxed);
        number
    }

    /// Whether [`Self::poll`] would certainly find nothing just now.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        self.lookout.is_quiet()
    }

    /// One pass of progress. Says whether anything moved, or `None` if the lane is taken.
    #[inline(never)]
    pub fn poll(&self, focus: LinkId) -> Option<bool> {
        self.try_with(
            #[inline(always)]
            |state| {
                state.routes.focus = focus;
                let moved = state.messenger.progress(&mut state.routes);
                if moved {
                    self.note_move();
                    self.lookout.alert();
                } else {
                    state.routes.post(&self.lookout);
                }
                moved
            },
        )
    }

    /// One pass over every fabric that does not count as the application attending. `None` if the lane is taken.
    pub fn sweep(&self) -> Option<bool> {
        self.poll(EVERYWHERE)
    }

    /// Asks every fabric to ring the alarm. Says whether the lane could be claimed.
    pub fn arm(&self) -> bool {
        self.try_with(|state| state.routes.arm()).inspect(|()| self.lookout.alert()).is_some()
    }
}
