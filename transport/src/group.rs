//! A set of processes with a private space of messages.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use weft_fabric::{Buffer, LinkId};
use weft_protocol::{ContextId, Envelope, Intent, Message, Mode, Receive};

use crate::bridge::Sides;
use crate::collective;
use crate::engine::{Engine, LANES, Lane, LaneState};
use crate::inspect::{Id, Listing};
use crate::members::Members;
use crate::service::Errand;
use crate::{Counters, ErrorKind, EventKind, Rank, Result, Tag};

/// A context's low bits are its lane, and the next tells its collectives' messages from the application's.
const COLLECTIVE: u64 = LANES as u64;
pub(crate) const RESERVED_BITS: u64 = 2 * COLLECTIVE - 1;
/// In the context of a collective, these bits are flipped by the number of its call.
pub(crate) const CALL_BITS: u64 = (1 << 52) - (1 << 8);

/// Processes that can exchange messages, numbered by [`Rank`]. MPI calls this a communicator.
///
/// Messages sent in one group are never received in another. Dropping a group needs no other process, and
/// requests started in it carry on.
///
/// A *bridge*, from [`Self::connect`] or [`Self::bridge`], is a group with two sides. Its rank and size are
/// those on this side, and the ranks in sends and receives name members of the other.
pub struct Group {
    pub(crate) lane: &'static Lane,
    pub(crate) context: ContextId,
    rank: Rank,
    pub(crate) size: u32,
    /// Those whom ranks name.
    pub(crate) members: Arc<Members>,
    pub(crate) sides: Option<Box<Sides>>,
    /// The service thread knows who could satisfy a wildcard here.
    enrolled: AtomicBool,
    pub(crate) listing: Arc<Listing>,
    pub(crate) collectives: OnceLock<Box<collective::State>>,
}

/// A message that recently began to leave or arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Which of the two.
    pub kind: EventKind,
    /// The other member.
    pub peer: Rank,
    /// Its tag.
    pub tag: Tag,
    /// Its length.
    pub bytes: usize,
}

impl Group {
    fn new(engine: &'static Engine, context: ContextId, members: Arc<Members>, rank: Rank) -> Self {
        let listing = Listing::new(engine, context, &members);
        let (lane, size, collectives) = (engine.lane_of(context), members.len() as u32, OnceLock::new());
        Self {
            lane,
            context,
            rank,
            size,
            members,
            sides: None,
            enrolled: AtomicBool::new(false),
            listing,
            collectives,
        }
    }

    /// One of several groups that are made from one seed, and share its lane.
    pub(crate) fn seeded(
        engine: &'static Engine,
        seed: u64,
        which: u64,
        members: Arc<Members>,
        rank: Rank,
    ) -> Self {
        Self::new(engine, ContextId(seed.wrapping_add(which * (RESERVED_BITS + 1))), members, rank)
    }

    /// The whole job, and this process alone. Their messages never leave the job, so their ids can be fixed.
    pub(crate) fn first(engine: &'static Engine, members: Arc<Members>, rank: u32) -> [Self; 2] {
        let solo = Self::new(engine, ContextId(RESERVED_BITS + 1), members.pick([rank as usize]), Rank(0));
        [Self::new(engine, ContextId(0), members, Rank(rank)), solo]
    }

    /// This process's rank.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The number of ranks that a send or receive can name: the other side's size in a bridge, else the size.
    #[inline]
    pub fn peers(&self) -> u32 {
        self.members.len() as u32
    }

    /// The start of a run of contexts that no group has had.
    pub(crate) fn fresh_seed(&self) -> u64 {
        weft_fabric::random::<u64>() & !RESERVED_BITS | self.lane.engine().next_lane() as u64
    }

    pub(crate) fn agree_on_seed(&self) -> Result<u64> {
        let mut seed = [if self.rank == 0 { self.fresh_seed() } else { 0 }];
        self.broadcast(&mut seed, 0).map(|()| seed[0])
    }

    /// A group with the same members and ranks. Every member calls this.
    pub fn duplicate(&self) -> Result<Self> {
        match &self.sides {
            Some(sides) => self.duplicate_bridge(sides),
            None => Ok(Self::seeded(
                self.lane.engine(),
                self.agree_on_seed()?,
                0,
                self.members.clone(),
                self.rank,
            )),
        }
    }

    /// A duplicate that needs no new links, since it is on the same lane. Every member gives the same number.
    pub(crate) fn twin(&self, random: u64) -> Self {
        let context = ContextId(random & !RESERVED_BITS | self.lane.index as u64);
        Self::new(self.lane.engine(), context, self.members.clone(), self.rank)
    }

    /// A duplicate that any two members can use without agreeing on it, out of reach of the application's receives.
    pub(crate) fn back_room(&self) -> Self {
        self.twin(self.context.0 ^ 1 << 63)
    }

    /// A group for each `color`, ranked by `key` and then by present rank. Every member calls this.
    ///
    /// ```
    /// # weft_transport::Job::threads(4, |world| {
    /// let half = world.split(Some(world.rank().0 % 2), 0)?.expect("a colour was given");
    /// assert_eq!((half.size(), half.rank().0), (2, world.rank().0 / 2));
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn split(&self, color: Option<u32>, key: i32) -> Result<Option<Self>> {
        if let Some(sides) = &self.sides {
            return self.split_bridge(sides, color, key);
        }
        Ok(self.sort_by_color(color, key)?.and_then(|(seed, ranks)| {
            let rank = Rank(ranks.iter().position(|&rank| rank == self.rank.index())? as u32);
            Some(Self::seeded(self.lane.engine(), seed, 0, self.members.pick(ranks), rank))
        }))
    }

    /// The ranks that gave our colour, in order of key, and a seed for them.
    pub(crate) fn sort_by_color(&self, color: Option<u32>, key: i32) -> Result<Option<(u64, Vec<usize>)>> {
        let mine = [color.map_or(-1, i64::from), key.into(), self.fresh_seed() as i64];
        let mut all = vec![[0; 3]; self.members.len()];
        self.allgather(&[mine], &mut all)?;
        let mut ranks: Vec<usize> = (0..all.len()).filter(|&rank| all[rank][0] == mine[0]).collect();
        ranks.sort_by_key(|&rank| all[rank][1]);
        Ok(color.map(|_| (all[ranks[0]][2] as u64, ranks)))
    }

    /// The totals of this process's traffic with a member, in all groups.
    pub fn counters(&self, peer: impl Into<Rank>) -> Result<Counters> {
        let (link, mut total) = (self.link(peer.into())?, Counters::default());
        self.lane
            .engine()
            .open_lanes()
            .for_each(|lane| total += lane.with(|state| state.messenger.counters(link)));
        Ok(total)
    }

    /// The name of the fabric that carries messages to a member, once one has been exchanged.
    pub fn fabric(&self, peer: impl Into<Rank>) -> Result<Option<String>> {
        Ok(self.lane.engine().peers.note(self.link(peer.into())?).fabric)
    }

    /// The last few messages of this group, oldest first.
    pub fn recent_events(&self) -> Vec<Event> {
        let events: Vec<_> = self.lane.with(|state| state.messenger.events().collect());
        let ours = events.into_iter().filter(|event| event.envelope.context == self.context);
        ours.filter_map(|event| {
            Some(Event {
                kind: event.kind,
                peer: self.rank_of(event.link)?,
                tag: event.envelope.tag()?,
                bytes: event.length,
            })
        })
        .collect()
    }

    pub(crate) fn rank_of(&self, link: LinkId) -> Option<Rank> {
        self.members.iter().position(|member| member.link == link).map(|rank| Rank(rank as u32))
    }

    #[inline(always)]
    pub(crate) fn link(&self, rank: Rank) -> Result<LinkId> {
        match self.members.get(rank.index()) {
            Some(member) => Ok(member.link),
            None => Err(ErrorKind::Rank { rank, size: self.peers() }.into()),
        }
    }

    /// Checks and addresses a send.
    #[inline(always)]
    pub(crate) fn message(&self, buffer: Buffer, to: Rank, tag: Tag, mode: Mode) -> Result<Message> {
        Ok(Message {
            link: self.link(to)?,
            envelope: Envelope::new(self.context, self.rank, valid(tag)?),
            buffer,
            mode,
        })
    }

    /// Checks and addresses a receive.
    #[inline(always)]
    pub(crate) fn wish(&self, from: Option<Rank>, tag: Option<Tag>, intent: Intent) -> Result<Receive> {
        if from.is_none() && !self.enrolled.load(Relaxed) {
            self.enrol();
        }
        let link = from.map(|rank| self.link(rank)).transpose()?;
        Ok(Receive {
            link,
            pattern: Envelope::pattern(self.context, from, tag.map(valid).transpose()?),
            intent,
        })
    }

    #[cold]
    fn enrol(&self) {
        self.enrolled.store(true, Relaxed);
        self.lane.engine().mailbox.post(Errand::Enrol(self.context, self.members.clone()));
    }

    /// The context of this group's collectives.
    #[inline(always)]
    pub(crate) fn collective_context(&self) -> ContextId {
        ContextId(self.context.0 | COLLECTIVE)
    }
}

pub(crate) fn is_collective(context: ContextId) -> bool {
    context.0 & COLLECTIVE != 0
}

impl Id {
    /// Of the group whose own context this is.
    pub(crate) fn of_group(context: ContextId) -> Self {
        Self(context.0 & !RESERVED_BITS)
    }
}

#[inline(always)]
fn valid(tag: Tag) -> Result<Tag> {
    if tag <= Tag::MAX { Ok(tag) } else { Err(ErrorKind::Tag { tag }.into()) }
}

impl Drop for Group {
    fn drop(&mut self) {
        if *self.enrolled.get_mut() {
            let waits = |state: &mut LaneState| {
                state.messenger.wildcard_contexts().any(|context| context == self.context)
            };
            let errand =
                Errand::Withdraw { context: self.context, unused: self.lane.try_with(waits) == Some(false) };
            // Until it is read, the errand keeps links to other jobs open.
            let mailbox = &self.lane.engine().mailbox;
            if self.members.bonds().is_empty() { mailbox.post_quietly(errand) } else { mailbox.post(errand) }
        }
    }
}

impl std::fmt::Debug for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Group")
            .field("rank", &self.rank.0)
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
