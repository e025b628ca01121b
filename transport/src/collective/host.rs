//! The memory that a group's members on one host share, and how they wait for each other in it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use weft_fabric::Buffer;
use weft_fabric::topology::Place;
use weft_protocol::Outcome;
use weft_protocol::schedule::Team;
use weft_shm::{BarrierFlags, SleepBits, Stage};

use super::failure::Failure;
use super::flight::{Channel, DATA};
use crate::engine::Patience;
use crate::raw::Request;
use crate::{Group, Rank, Tag};

/// A member that has not been given the memory by then does without, and so then do all.
const HANDOVER_LIMIT: Duration = Duration::from_secs(5);
/// Each takes two of a process's 65,530 mappings, and up to 1 MiB of its memory. Further groups use messages.
const MOST_HOSTS: usize = 256;
static HOSTS: AtomicUsize = AtomicUsize::new(0);

/// Members are numbered as in the team of neighbours.
pub(super) struct Host {
    pub stage: Stage,
    pub flags: BarrierFlags,
    pub me: usize,
    pub ranks: Box<[Rank]>,
    /// Where wake-up calls travel.
    calls: weft_protocol::ContextId,
}

impl Host {
    /// Sets the memory up among `near`, who all call this. If any of them cannot have it, none gets it.
    ///
    /// `allgather` fills in the other neighbours' shares of some bytes, and says whether that went well.
    #[cold]
    pub fn share(group: &Group, near: Team, allgather: impl Fn(&mut [u8]) -> bool) -> Option<Self> {
        let (engine, token) = (group.lane.engine(), group.collective_context());
        let ranks: Box<[Rank]> = (0..near.size).map(|member| Rank(near.rank(member))).collect();
        let (count, me) = (ranks.len(), near.me as usize);
        let willing = engine.prefers_shm.load(Relaxed) && HOSTS.load(Relaxed) < MOST_HOSTS;
        let made = (me == 0 && willing).then(|| Stage::create(count).ok()).flatten();
        group.hand_out(token, made.as_ref(), ranks[1..].iter().copied().filter(|_| me == 0));
        let mut places = vec![Place::current(); count];
        let placed = allgather(zerocopy::IntoBytes::as_mut_bytes(&mut places[..]));

        let limit = if placed { HANDOVER_LIMIT } else { Duration::ZERO };
        let file = if me == 0 { made } else { group.take_handout(token, limit) };
        let host = file.filter(|_| willing && placed).and_then(|file| {
            let (stage, flags) =
                (Stage::join(&file, count, me).ok()?, BarrierFlags::join(&file, &places, me).ok()?);
            HOSTS.fetch_add(1, Relaxed);
            Some(Self { stage, flags, me, ranks, calls: group.channel(0).context })
        });
        let mut joined = vec![u8::from(host.is_some()); count];
        let all_joined = allgather(&mut joined) && !joined.contains(&0);
        // A death can leave only some of them sure, so the memory itself has the last word.
        host.filter(|host| host.stage.settle(all_joined))
    }

    /// Waits until `settled`, which only `member` can bring about. `likely` is a cheaper test that implies it.
    #[inline(always)]
    pub fn wait_for(
        &self,
        channel: Channel,
        member: usize,
        likely: impl FnMut() -> bool,
        settled: impl Fn() -> bool,
    ) -> Result<(), Failure> {
        let mut patience = self.patience(channel, member);
        if patience.spin(likely) {
            return Ok(());
        }
        self.sleep(channel, patience, self.stage.sleepers(member), member..member + 1, &settled)
    }

    #[inline(always)]
    pub fn patience(&self, channel: Channel, member: usize) -> Patience {
        Patience::new(channel.lane, channel.members[self.ranks[member].index()].link)
    }

    /// Sleeps in receives, so that being woken and losing one of the `wakers` are noticed as for any message.
    #[cold]
    pub fn sleep(
        &self,
        channel: Channel,
        mut patience: Patience,
        bits: SleepBits,
        wakers: Range<usize>,
        settled: &dyn Fn() -> bool,
    ) -> Result<(), Failure> {
        let (channel, wakers, mut gone) =
            (Channel { context: self.calls, ..channel }, &self.ranks[wakers], None);
        // A waker that is slow to act can wake us from a later wait than the one that it ended.
        while !settled() && gone.is_none() {
            // SAFETY: there are no buffers.
            let listen = |&rank| unsafe { channel.receive(Buffer::EMPTY, rank, Some(DATA)) };
            let calls: Vec<Request> = wakers.iter().map(listen).collect();
            let answered = || calls.iter().any(|call| call.is_done() || call.is_stranded());
            let slots = calls.iter().map(|call| call.0);
            bits.fall_asleep(self.me);
            patience.wait(slots.clone(), || settled() || answered());
            // Whoever took our bit sends one message, which must not be left for a later sleep to find.
            let failed = |call: &Request| {
                call.is_stranded()
                    || call.is_done() && call.0.operation.report().outcome != Outcome::Completed
            };
            if !bits.rouse(self.me) {
                patience.wait(slots, || calls.iter().any(|call| call.is_done()) || calls.iter().all(failed));
            }
            gone = calls.iter().position(failed).map(|index| wakers[index]);
            for call in calls {
                call.cancel();
                // SAFETY: the request is ours, and this is its last copy.
                drop(unsafe { call.complete() });
            }
        }
        gone.filter(|_| !settled()).map_or(Ok(()), |rank| Err(Failure::Gone(rank)))
    }

    /// Wakes those who sleep until we post or turn.
    #[inline(always)]
    pub fn wake_sleepers(&self, channel: Channel) {
        self.wake_all(channel, self.stage.sleepers(self.me));
    }

    #[inline(always)]
    pub fn wake_all(&self, channel: Channel, bits: SleepBits) {
        if bits.any() {
            self.wake(channel, bits, 0..self.ranks.len());
        }
    }

    /// Wakes those of `members` who are asleep.
    #[cold]
    pub fn wake(&self, channel: Channel, bits: SleepBits, members: Range<usize>) {
        let channel = Channel { context: self.calls, ..channel };
        for member in members.filter(|&member| member != self.me && bits.rouse(member)) {
            // SAFETY: there is no buffer, and the request is ours alone.
            unsafe { channel.send(Buffer::EMPTY, self.ranks[member], DATA).map(|request| request.detach()) };
        }
    }

    /// Leaves word of a failure for the neighbours.
    #[cold]
    pub fn explain(&self, channel: Channel, failure: Failure) {
        self.stage.explain(failure.tag().0, &failure.story(channel));
    }

    /// Why `member` has given up. If it knows of no failure, it had less to do than we thought.
    #[cold]
    pub fn excuse(&self, channel: Channel, member: usize) -> Failure {
        self.stage.explanation(member).map_or(Failure::SizesDiffer, |(tag, story)| {
            let failure = Failure::from_tag(Tag(tag));
            failure.hear(channel, &story);
            failure
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        HOSTS.fetch_sub(1, Relaxed);
    }
}
