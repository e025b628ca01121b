//! The barrier: in through each host's shared flags, across among one leader a host, and out again.

use std::convert::Infallible;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use weft_fabric::Span;
use weft_protocol::schedule::{self, Collective, Roster, Step, Steps, Team};

use super::failure::Failure;
use super::flight::Channel;
use super::host::Host;
use super::run::Run;
use crate::{Group, Op, Result};

const LEADER: usize = 0;
/// The leaders compare notes on crowding in every barrier whose number is a multiple of this, or of 8 before.
const BETWEEN_REVIEWS: u64 = 256;
/// A napper makes no progress, so it naps for at most this long, and if that was too short not for so many rounds.
const LONGEST_NAP: Duration = Duration::from_millis(2);
const WAKEFUL_ROUNDS: u64 = 64;
/// Nor does it yield, which is how crowding is noticed. So it stays awake for one round in so many.
const BETWEEN_YIELDS: u64 = 16;

#[derive(Default)]
pub(super) struct Barrier {
    /// How many have gone through the flags.
    rounds: AtomicU64,
    /// This member takes no nap before this round.
    wakeful_until: AtomicU64,
    /// How many have crossed between hosts.
    crossings: AtomicU64,
    /// Most leaders share their processors, so that what counts is the number of messages, not of rounds.
    frugal: AtomicBool,
    /// The crossing that has failed, and why. This leader takes part in no later one.
    broken: OnceLock<(u64, Failure)>,
}

/// Lists a leader's steps. With a `tally` it is a review, which sums that.
fn crossing(steps: &mut impl Steps, leaders: Team, tally: Option<Span>, frugal: bool) {
    match tally {
        Some(tally) => schedule::allreduce(steps, leaders, tally),
        None if frugal => {
            [schedule::arrive, schedule::release].into_iter().for_each(|half| half(steps, leaders))
        }
        None => schedule::barrier(steps, leaders),
    }
}

/// Takes every step but the receives.
struct Deaf<'a, 'b>(&'a mut Run<'b>);

impl Steps for Deaf<'_, '_> {
    type Stage = Infallible;

    fn take(&mut self, step: Step) {
        if !matches!(step, Step::Receive(..)) {
            self.0.take(step);
        }
    }

    fn scratch(&mut self, len: usize) -> Span {
        self.0.scratch(len)
    }
}

fn count(counter: &AtomicU64) -> u64 {
    counter.store(counter.load(Relaxed) + 1, Relaxed);
    counter.load(Relaxed)
}

impl Group {
    /// Returns once every member has called it.
    #[inline]
    pub fn barrier(&self) -> Result<()> {
        self.everyone().barrier_of_one_side()
    }

    #[inline(always)]
    fn barrier_of_one_side(&self) -> Result<()> {
        let (state, channel) = self.next_call(false, 0);
        let (barrier, roster) = (&state.barrier, &state.roster);
        match state.host(self, 1) {
            Some(host) => barrier.pass_flags(channel, roster, host),
            None => barrier.pass_by_message(channel, roster),
        }
        .map_err(|failure| failure.into_error(channel))
    }
}

impl Barrier {
    #[inline(never)]
    fn pass_by_message(&self, channel: Channel, roster: &Roster) -> Result<(), Failure> {
        let near = roster.neighbours();
        // SAFETY: the steps name no memory but what `cross` vouches for.
        unsafe {
            if roster.leaders().size == 1 {
                let schedule = |run: &mut Run| Collective::Barrier.schedule(run, roster, super::NO_OPERATOR);
                return Run::attempt(channel, None, None, Ok(()), schedule);
            }
            let mut so_far = Run::attempt(channel, None, None, Ok(()), |run| schedule::arrive(run, near));
            if near.me == 0 {
                so_far = self.cross(channel, roster, so_far);
            }
            Run::attempt(channel, None, None, so_far, |run| schedule::release(run, near))
        }
    }

    /// The leaders' barrier.
    #[inline(never)]
    fn cross(&self, channel: Channel, roster: &Roster, so_far: Result<(), Failure>) -> Result<(), Failure> {
        let (leaders, number) = (roster.leaders(), count(&self.crossings));
        let review = leaders.size > 2
            && number.is_multiple_of(if number < BETWEEN_REVIEWS { 8 } else { BETWEEN_REVIEWS });
        let mut crowded = u32::from(channel.lane.engine().pace.is_crowded());
        let tally = review.then_some(Span::new((&raw mut crowded).cast(), size_of::<u32>()));
        if let Some(&(last, failure)) = self.broken.get() {
            // Others may have got through that one, and learnt a verdict that we have not. So we send word in both
            // ways. That breaks this crossing for them all, and no one is left to tell in the next.
            let ways = [false, true].into_iter().filter(|_| number == last + 1);
            let excuse =
                |run: &mut Run| ways.for_each(|frugal| crossing(&mut Deaf(run), leaders, tally, frugal));
            // SAFETY: no memory is touched after a failure.
            return unsafe { Run::attempt(channel, None, None, Err(failure), excuse) };
        }
        let schedule = |run: &mut Run| crossing(run, leaders, tally, self.frugal.load(Relaxed));
        // SAFETY: the tally is ours.
        let outcome = unsafe { Run::attempt(channel, None, Some(Op::Sum.on::<u32>()), so_far, schedule) };
        match outcome {
            Ok(()) if review => self.frugal.store(crowded > leaders.size / 2, Relaxed),
            Ok(()) => {}
            Err(failure) => _ = self.broken.set((number, failure)),
        }
        outcome
    }

    #[inline(always)]
    fn pass_flags(&self, channel: Channel, roster: &Roster, host: &Host) -> Result<(), Failure> {
        let (flags, number) = (&host.flags, count(&self.rounds));
        // Arrivals for later rounds would make up for the member that is missing from this one.
        if let Some(member) = flags.abandoned() {
            let failed = Err(host.excuse(channel, member as usize));
            // The other leaders may know nothing of it, and wait for us.
            let crosses = host.me == LEADER && roster.leaders().size > 1;
            return if crosses { self.cross(channel, roster, failed) } else { failed };
        }
        let (last, one_host) = (flags.arrive(number), roster.leaders().size == 1);
        let announced = !(one_host && flags.is_flat());
        if last && one_host && announced {
            flags.release(number);
        }
        if host.me != LEADER {
            if last && flags.sleepers().any() {
                host.wake(channel, flags.sleepers(), LEADER..LEADER + 1);
            }
            if !one_host && self.nap(channel, host, number) {
                return Ok(());
            }
            return wait(channel, host, || {
                if announced { flags.is_released(number) } else { flags.all_arrived(number) }
            });
        }
        let mut so_far = wait(channel, host, || {
            if one_host && announced { flags.is_released(number) } else { flags.all_arrived(number) }
        });
        if !one_host {
            so_far = self.cross(channel, roster, so_far);
            so_far.map_or_else(|failure| abandon(channel, host, failure), |()| flags.release(number));
            flags.end_naps();
        }
        host.wake_all(channel, flags.sleepers());
        so_far
    }

    /// Leaves a crowded processor to the leaders, and says whether the round is over. A fair scheduler would give
    /// each member that yields as much time as a leader needs for the network, which doubles a barrier's.
    #[inline(never)]
    fn nap(&self, channel: Channel, host: &Host, round: u64) -> bool {
        let wakeful = round.is_multiple_of(BETWEEN_YIELDS) || round < self.wakeful_until.load(Relaxed);
        if wakeful || !channel.lane.engine().pace.is_crowded() || channel.lane.is_busy() {
            return false;
        }
        let over = host.flags.nap(round, LONGEST_NAP);
        if !over {
            self.wakeful_until.store(round + WAKEFUL_ROUNDS, Relaxed);
        }
        over
    }
}

/// The leader is woken by whoever arrives last, and the others by the leader.
#[inline(always)]
fn wait(channel: Channel, host: &Host, over: impl Fn() -> bool) -> Result<(), Failure> {
    let wakers = if host.me == LEADER { 1..host.ranks.len() } else { 0..1 };
    let mut patience = host.patience(channel, wakers.start);
    if patience.spin(&over) {
        return Ok(());
    }
    let settled = || over() || host.flags.abandoned().is_some();
    host.sleep(channel, patience, host.flags.sleepers(), wakers, &settled)
        .inspect_err(|&failure| abandon(channel, host, failure))?;
    host.flags
        .abandoned()
        .filter(|_| !over())
        .map_or(Ok(()), |member| Err(host.excuse(channel, member as usize)))
}

#[cold]
fn abandon(channel: Channel, host: &Host, failure: Failure) {
    host.explain(channel, failure);
    host.flags.abandon(host.me as u32);
}
