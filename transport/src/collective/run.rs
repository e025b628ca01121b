//! Takes a schedule's steps as they come, for a call that blocks.

use std::mem::MaybeUninit;

use weft_fabric::Span;
use weft_protocol::schedule::{self, Step, Steps};
use weft_shm::{Obstacle, Stage};

use super::Reduce;
use super::failure::Failure;
use super::flight::{Channel, Flight};
use super::host::Host;
use super::scratch::Scratch;

const _: () = assert!(schedule::LARGEST_POST == Stage::LARGEST_POST);

/// A member that is awaited is asked this rarely whether it has given up, since that takes a line from it.
const POLLS_PER_DOUBT: u32 = 1024;

pub(super) struct Run<'a> {
    channel: Channel<'a>,
    host: Option<&'a Host>,
    reduce: Option<&'a dyn Reduce>,
    flight: Flight,
    scratch: Scratch,
    /// Scratch for short calls, and how many words of it are taken.
    words: MaybeUninit<[u128; 32]>,
    words_taken: usize,
}

impl<'a> Run<'a> {
    /// Takes the steps that `schedule` lists, carrying on from the outcome of an earlier phase.
    ///
    /// # Safety
    /// The memory in the steps is valid for what they do with it.
    #[inline(always)]
    pub unsafe fn attempt(
        channel: Channel<'a>,
        host: Option<&'a Host>,
        reduce: Option<&'a dyn Reduce>,
        so_far: Result<(), Failure>,
        schedule: impl FnOnce(&mut Self),
    ) -> Result<(), Failure> {
        let (flight, scratch, words) = (Flight::new(so_far.err()), Scratch::new(), MaybeUninit::uninit());
        let mut run = Self { channel, host, reduce, flight, scratch, words, words_taken: 0 };
        schedule(&mut run);
        run.flight.failure.map_or(Ok(()), Err)
    }

    /// Fails, and gives a stand-in for memory, which no step touches after a failure.
    #[cold]
    fn do_without(&mut self, failure: Failure, len: usize) -> Span {
        self.flight.fail(failure);
        Span { address: 0, len }
    }

    #[inline(always)]
    fn host(&self) -> &'a Host {
        self.host.expect("only `stage` leads here")
    }

    #[inline(never)]
    fn wait_for_room(&mut self, len: usize) -> Span {
        let host = self.host();
        let failure = self.flight.failure.map_or_else(
            || loop {
                match host.stage.room(len) {
                    Ok(room) => break Ok(room),
                    Err(Obstacle::NoMemory) => break Err(Failure::Faltered(self.channel.me)),
                    Err(Obstacle::Laggard(member, position)) => {
                        let past = || host.stage.is_past(member, position);
                        host.wait_for(self.channel, member, past, past)?;
                    }
                }
            },
            Err,
        );
        failure.unwrap_or_else(|failure| self.do_without(failure, len))
    }

    /// Publishes our position, after any failure that those who wait for us will want explained.
    #[inline(always)]
    fn move_on(&mut self, how: impl FnOnce(&Stage)) {
        let host = self.host();
        if let Some(failure) = self.flight.failure {
            host.explain(self.channel, failure);
        }
        how(&host.stage);
        host.wake_sleepers(self.channel);
    }
}

impl Steps for Run<'_> {
    type Stage = Self;

    #[inline(always)]
    fn take(&mut self, step: Step) {
        match step {
            Step::Wait => self.flight.land(self.channel),
            // SAFETY: the promise made to `attempt`. Dropping a run lands it.
            _ => unsafe { self.flight.take(self.channel, step, self.reduce) },
        }
    }

    #[inline(always)]
    fn scratch(&mut self, len: usize) -> Span {
        let start = self.words_taken * size_of::<u128>();
        if len <= size_of_val(&self.words) - start {
            self.words_taken += len.div_ceil(size_of::<u128>());
            return Span::new(self.words.as_mut_ptr().cast::<u8>().wrapping_add(start), len);
        }
        self.scratch.take(len).unwrap_or_else(|| self.do_without(Failure::Faltered(self.channel.me), len))
    }

    #[inline(always)]
    fn stage(&mut self) -> Option<&mut Self> {
        self.host.is_some().then_some(self)
    }
}

impl schedule::Stage for Run<'_> {
    #[inline(always)]
    fn open(&mut self, size: u64) {
        self.host().stage.open(size, || self.channel.lane.engine().pace.is_crowded());
    }

    #[inline(always)]
    fn put(&mut self, from: Span, room: Span) {
        if self.flight.failure.is_none() {
            // SAFETY: the promise made to `attempt`.
            unsafe { self.host().stage.put(from, room) };
        }
    }

    #[inline(always)]
    fn room(&mut self, len: usize) -> Span {
        self.host().stage.room(len).unwrap_or_else(|_| self.wait_for_room(len))
    }

    #[inline(always)]
    fn post(&mut self) {
        if self.flight.failure.is_none() {
            self.host().stage.post();
            self.host().wake_sleepers(self.channel);
        }
    }

    #[inline(always)]
    fn read(&mut self, member: u32, len: usize) -> Span {
        let (host, member) = (self.host(), member as usize);
        let arrived = host.stage.arrival(member);
        if self.flight.failure.is_none() && !arrived() {
            let (settled, mut polls) = (|| arrived() || host.stage.has_left(member), 0_u32);
            let likely = || {
                polls += 1;
                if polls.is_multiple_of(POLLS_PER_DOUBT) { settled() } else { arrived() }
            };
            if let Err(failure) = host.wait_for(self.channel, member, likely, settled) {
                return self.do_without(failure, len);
            }
        }
        if !arrived() {
            return self
                .do_without(self.flight.failure.unwrap_or_else(|| host.excuse(self.channel, member)), len);
        }
        host.stage.read(member, len).unwrap_or_else(|| self.do_without(Failure::SizesDiffer, len))
    }

    #[inline(always)]
    fn prolong(&mut self) {
        if self.flight.failure.is_none() {
            self.host().stage.prolong();
        }
    }

    #[inline(always)]
    fn recall(&mut self, member: u32, len: usize) -> Span {
        let post = self.host().stage.recall(member as usize, len).filter(|_| self.flight.failure.is_none());
        post.unwrap_or_else(|| self.do_without(Failure::SizesDiffer, len))
    }

    #[inline(always)]
    fn turn(&mut self) {
        self.move_on(Stage::turn);
    }

    #[inline(always)]
    fn close(&mut self) {
        self.move_on(Stage::close);
    }
}

impl Drop for Run<'_> {
    /// A panic can leave requests pointing into the buffers.
    #[inline(always)]
    fn drop(&mut self) {
        if !self.flight.is_empty() {
            self.flight.cancel();
            self.flight.land(self.channel);
        }
    }
}
