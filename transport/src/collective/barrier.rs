//! The barrier: in through each host's shared flags, across among one leader a host, and out again.
//!
//! Flags cost a file and a mapping in every member, so a group's first few barriers use messages instead.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use weft_fabric::Buffer;
use weft_fabric::topology::Place;
use weft_protocol::{Outcome, schedule};
use weft_shm::BarrierFlags;
use zerocopy::IntoBytes;

use super::run::{Failure, Run, WAKE_UP};
use crate::engine::Patience;
use crate::raw::Request;
use crate::service::Errand;
use crate::{Group, Rank, Result, Tag};

const ROUNDS_BY_MESSAGE: u64 = 8;
/// So few members on one host are quickest as equals, in one round of messages.
const FEW: usize = 4;
/// A member that has not been given the flags by then does without, and so then do all.
const HANDOVER_LIMIT: Duration = Duration::from_secs(5);
const LEADER: usize = 0;

#[derive(Default)]
pub(crate) struct Barrier {
    rounds: AtomicU64,
    hosts: OnceLock<Box<Hosts>>,
}

/// How a group's members are spread over hosts, as this one needs to know it.
struct Hosts {
    /// The members on this host. The first leads.
    neighbours: Vec<Rank>,
    me: usize,
    leaders: Vec<Rank>,
    /// This host's place among the leaders.
    host: u32,
    flags: OnceLock<BarrierFlags>,
}

impl Group {
    /// Returns once every member has called it.
    #[inline]
    pub fn barrier(&self) -> Result<()> {
        self.sides.as_ref().map_or(self, |sides| &sides.both).barrier_of_one_side()
    }

    #[inline(always)]
    fn barrier_of_one_side(&self) -> Result<()> {
        let hosts = self.barrier.hosts.get_or_init(|| Hosts::of(self).into());
        let round = self.barrier.rounds.load(Relaxed) + 1;
        self.barrier.rounds.store(round, Relaxed);
        match hosts.flags.get() {
            Some(flags) => Round { group: self, hosts, flags, number: round - ROUNDS_BY_MESSAGE }.pass(),
            None => hosts.pass_by_message(self, round),
        }
        .map_err(|failure| failure.into_error(self))
    }
}

impl Hosts {
    fn of(group: &Group) -> Self {
        let (mut hosts, mut leaders, mut neighbours) = (HashMap::new(), Vec::new(), Vec::new());
        let node = group.members[group.rank().index()].node;
        for (rank, member) in (0..).map(Rank).zip(group.members.iter()) {
            hosts.entry(member.node).or_insert_with(|| {
                leaders.push(rank);
                leaders.len() as u32 - 1
            });
            neighbours.extend((member.node == node).then_some(rank));
        }
        let me = neighbours.partition_point(|&rank| rank < group.rank());
        Self { neighbours, me, leaders, host: hosts[&node], flags: OnceLock::new() }
    }

    fn locally<'a>(&'a self, group: &'a Group, data: &'a mut [u8]) -> Run<'a> {
        Run::new(group, &[], data).among(&self.neighbours, self.me as u32)
    }

    /// The leaders' barrier.
    fn cross(&self, group: &Group, so_far: Result<(), Failure>) -> Result<(), Failure> {
        Run::new(group, &[], &mut []).among(&self.leaders, self.host).after(so_far).attempt(schedule::barrier)
    }

    #[inline(never)]
    fn pass_by_message(&self, group: &Group, round: u64) -> Result<(), Failure> {
        if self.leaders.len() == 1 && self.neighbours.len() <= FEW {
            self.locally(group, &mut []).attempt(schedule::barrier)?;
        } else {
            let mut so_far =
                self.locally(group, &mut []).attempt(|seat, step| schedule::gather(seat, 0, step));
            if self.me == LEADER {
                so_far = self.cross(group, so_far);
            }
            self.locally(group, &mut [])
                .after(so_far)
                .attempt(|seat, step| schedule::broadcast(seat, 0, 0, step))?;
        }
        if round == ROUNDS_BY_MESSAGE && self.neighbours.len() > 1 {
            self.share_flags(group)?.into_iter().for_each(|flags| drop(self.flags.set(flags)));
        }
        Ok(())
    }

    /// Sets up flags among this host's members. If any of them cannot, none gets them.
    #[cold]
    fn share_flags(&self, group: &Group) -> Result<Option<BarrierFlags>, Failure> {
        let (engine, count, token) = (group.lane.engine(), self.neighbours.len(), group.collective_context());
        let made = (self.me == LEADER).then(|| BarrierFlags::create(count).ok()).flatten();
        for rank in self.neighbours[1..].iter().filter(|_| self.me == LEADER) {
            let file = made.as_ref().and_then(|file| file.try_clone().ok());
            engine.mailbox.post(Errand::Share { link: group.members[rank.index()].link, token, file });
        }
        let mut places = vec![Place::current(); count];
        let so_far = self
            .locally(group, places.as_mut_bytes())
            .attempt(|seat, step| schedule::allgather(seat, size_of::<Place>(), step));

        let start = Instant::now();
        let file = if self.me == LEADER {
            made
        } else {
            loop {
                match engine.mailbox.take_shared(token) {
                    Some(file) => break file,
                    None if so_far.is_err() || start.elapsed() > HANDOVER_LIMIT => break None,
                    None if engine.sweep() => {}
                    None => std::thread::sleep(start.elapsed() / 8),
                }
            }
        };
        let flags = file
            .filter(|_| engine.prefers_shm.load(Relaxed))
            .and_then(|file| BarrierFlags::join(file, &places, self.me).ok());
        let mut joined = vec![u8::from(flags.is_some()); count];
        self.locally(group, &mut joined)
            .after(so_far)
            .attempt(|seat, step| schedule::allgather(seat, 1, step))?;
        Ok(flags.filter(|_| !joined.contains(&0)))
    }
}

/// One barrier through the flags.
struct Round<'a> {
    group: &'a Group,
    hosts: &'a Hosts,
    flags: &'a BarrierFlags,
    number: u64,
}

impl Round<'_> {
    #[inline(always)]
    fn pass(&self) -> Result<(), Failure> {
        let Self { hosts, flags, number, .. } = *self;
        // Arrivals for later rounds would make up for the member that is missing from this one.
        if let Some(tag) = flags.abandoned() {
            return Err(Failure(Tag(tag)));
        }
        let (last, one_host) = (flags.arrive(number), hosts.leaders.len() == 1);
        let announced = !(one_host && flags.is_flat());
        if last && one_host && announced {
            flags.release(number);
        }
        if hosts.me != LEADER {
            if last && flags.rouse(LEADER) {
                self.wake(LEADER);
            }
            return self
                .wait(|| if announced { flags.is_released(number) } else { flags.all_arrived(number) });
        }
        let mut so_far = self.wait(|| {
            if one_host && announced { flags.is_released(number) } else { flags.all_arrived(number) }
        });
        if !one_host {
            so_far = hosts.cross(self.group, so_far);
            so_far.into_iter().for_each(|()| flags.release(number));
        }
        if let Err(Failure(tag)) = so_far {
            flags.abandon(tag.0);
        }
        if flags.has_sleepers(hosts.neighbours.len()) {
            (1..hosts.neighbours.len())
                .filter(|&member| flags.rouse(member))
                .for_each(|member| self.wake(member));
        }
        so_far
    }

    #[cold]
    fn wake(&self, member: usize) {
        // SAFETY: there is no buffer, and the request is ours alone.
        unsafe {
            self.group
                .send_internal(Buffer::EMPTY, self.hosts.neighbours[member], WAKE_UP)
                .map(|request| request.complete())
        };
    }

    #[inline(always)]
    fn wait(&self, over: impl Fn() -> bool) -> Result<(), Failure> {
        let neighbour = self.hosts.neighbours[usize::from(self.hosts.me == LEADER)];
        let mut patience = Patience::new(self.group.lane, self.group.members[neighbour.index()].link);
        if patience.spin(&over) { Ok(()) } else { self.sleep(patience, &over) }
    }

    /// Sleeps in receives, so that being woken and losing a member are noticed as for any message.
    #[cold]
    fn sleep(&self, mut patience: Patience, over: &dyn Fn() -> bool) -> Result<(), Failure> {
        let Self { group, hosts, flags, .. } = *self;
        let wakers = if hosts.me == LEADER { &hosts.neighbours[1..] } else { &hosts.neighbours[..1] };
        let settled = || over() || flags.abandoned().is_some();
        let mut gone = None;
        // A waker that is slow to act can wake us from the round after its own.
        while !settled() && gone.is_none() {
            // SAFETY: there are no buffers.
            let calls: Vec<Request> = wakers
                .iter()
                .map(|&rank| unsafe { group.receive_internal(Buffer::EMPTY, rank, Some(WAKE_UP)) })
                .collect();
            let answered = || calls.iter().position(|call| call.is_done() || call.is_stranded());
            let slots = calls.iter().map(|call| call.0);
            flags.fall_asleep(hosts.me);
            patience.wait(slots.clone(), || settled() || answered().is_some());
            // Whoever took our bit sends one message, which must not be left for a later collective to find.
            let failed = |call: &Request| {
                call.is_stranded()
                    || call.is_done() && call.0.operation.report().outcome != Outcome::Completed
            };
            if !flags.rouse(hosts.me) {
                let lost = |call: &Request| call.is_done() || calls.iter().all(failed);
                patience.wait(slots, || calls.iter().any(lost));
            }
            gone = calls.iter().position(failed).map(|index| wakers[index]);
            for call in calls {
                call.cancel();
                // SAFETY: the request is ours, and this is its last copy.
                drop(unsafe { call.complete() });
            }
        }
        match (over(), flags.abandoned(), gone) {
            (false, Some(tag), _) => Err(Failure(Tag(tag))),
            (false, None, Some(rank)) => {
                flags.abandon(Failure::gone(rank).0.0);
                Err(Failure::gone(rank))
            }
            _ => Ok(()),
        }
    }
}
