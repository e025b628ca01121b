//! Groups with two sides, in which ranks name the members of the other side. MPI calls them intercommunicators.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::members::{Member, Members};
use crate::service::{Bond, Errand, Identity, Meeting, PortRequest};
use crate::{Error, ErrorKind, Group, MemberId, Rank, Result, Tag, delivery};

// What a bridge's seed is turned into contexts for.
const LEADERS: u64 = 0;
const ACROSS: u64 = 1;
const BOTH_SIDES: u64 = 2;

pub(crate) struct Sides {
    /// Everyone: the first side's members, then the second's. Collectives run here.
    pub both: Group,
    /// Our side's ranks there.
    near: Range<u32>,
}

impl Sides {
    fn is_first(&self) -> bool {
        self.near.start == 0
    }
}

/// How the two sides' leaders talk before there is a bridge.
pub(crate) struct Leaders {
    through: Group,
    other: Rank,
    tag: Tag,
    /// The bridge's bond and whether ours is the first side, if a port has settled them. Leaders of one job need
    /// none of its links, but without this hold it would count as closed, and quick members would be turned away.
    agreed: Option<(Arc<Bond>, bool)>,
}

impl Leaders {
    pub(crate) fn at_port(group: &Group, Meeting { bond, link }: Meeting, first: bool) -> Self {
        let (seed, me) = (bond.seed(), Rank(u32::from(!first)));
        let mut pair = [group.members[group.rank().index()], Member { link, node: 0 }];
        pair.rotate_left(me.index());
        let pair =
            Group::seeded(group.lane.engine(), seed, LEADERS, Members::new(pair, vec![bond.clone()]), me);
        Self { through: pair, other: Rank(first.into()), tag: Tag(0), agreed: Some((bond, first)) }
    }

    /// Swaps rosters with the other leader. An empty one says that its side cannot go on.
    fn swap(&self, roster: &[Identity], me: &Identity, seed: u64) -> Result<Terms> {
        let group = &self.through;
        let sending = group.isend(encode(&(seed, me.card.id, roster)), self.other, self.tag);
        let (their_seed, their_leader, remote): (_, _, Vec<Identity>) =
            decode(&group.recv_vec(self.other, self.tag)?.0)?;
        sending.wait()?;
        if remote.is_empty() {
            return Err(ErrorKind::Bridge("the other group has lost a member".into()).into());
        }
        let first = me.card.id < their_leader;
        let agreed = self.agreed.as_ref().map(|(bond, first)| (bond.seed(), *first));
        let (seed, first) = agreed.unwrap_or((if first { seed } else { their_seed }, first));
        Ok(Terms { seed, first, remote })
    }
}

#[derive(Serialize, Deserialize)]
struct Terms {
    seed: u64,
    first: bool,
    remote: Vec<Identity>,
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("plain data always serialises")
}

fn decode<T: for<'a> Deserialize<'a>>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|_| ErrorKind::Bridge("the other leader's roster cannot be read".into()).into())
}

/// Whether some member has yet to listen on TCP for a member of another job on another host.
fn needs_tcp<'a>(mut all: impl Iterator<Item = &'a Identity> + Clone, me: &Identity) -> bool {
    all.clone().any(|one| one.job != me.job)
        && all.clone().any(|one| one.card.locality != me.card.locality)
        && all.any(|one| one.card.tcp.is_none())
}

impl Group {
    /// Makes a bridge to a group that has no member in common with this one, and also calls this.
    ///
    /// Every member calls it. The `leader` alone gives `via`: a group through which it can reach the other
    /// leader, that leader's rank there, and a tag that tells this call from others between the two.
    pub fn bridge(&self, leader: impl Into<Rank>, via: Option<(&Group, Rank, Tag)>) -> Result<Self> {
        let given = || {
            let (group, other, tag) =
                via.ok_or_else(|| ErrorKind::Bridge("the leader gave no way to reach the other".into()))?;
            group.link(other)?;
            Ok(Leaders { through: group.back_room(), other, tag, agreed: None })
        };
        let leader = leader.into();
        self.form_bridge(leader, false, (self.rank() == leader).then(given).and_then(Result::ok), given)
    }

    /// `meet` runs at the leader unless the `leaders` are known. If `persistent`, it runs again when those that it met turn out to be gone.
    pub(crate) fn form_bridge(
        &self,
        leader: Rank,
        persistent: bool,
        mut leaders: Option<Leaders>,
        meet: impl Fn() -> Result<Leaders>,
    ) -> Result<Self> {
        self.require_one_side("making a bridge")?;
        self.link(leader)?;
        let engine = self.lane.engine();
        let mut me = engine.identity().clone();
        for listening in [false, true] {
            if listening {
                me = engine.ask(|reply| Errand::Port(PortRequest::Listen(reply)))?;
            }
            let local = self
                .gather_identities(&me)
                .inspect_err(|_| leaders.iter().for_each(|known| drop(known.swap(&[], &me, 0))))?;
            let verdict = (self.rank() == leader).then(|| {
                loop {
                    let known = match &leaders {
                        Some(known) => known,
                        None => leaders.insert(meet()?),
                    };
                    match known.swap(&local, &me, self.fresh_seed()) {
                        Err(_) if persistent && !listening && !engine.is_finished() => leaders = None,
                        terms => break terms,
                    }
                }
            });
            let terms = self.announce(leader, verdict)?;
            if listening || !needs_tcp(local.iter().chain(&terms.remote), &me) {
                let bridge = self.build_bridge(&local, terms)?;
                // No one may hang up on a member that has not yet heard of it.
                return bridge.barrier().map(|()| bridge);
            }
        }
        unreachable!("the second round always returns")
    }

    fn gather_identities(&self, me: &Identity) -> Result<Vec<Identity>> {
        let mut mine = encode(me);
        let mut longest = [mine.len()];
        self.allreduce_in_place(&mut longest, crate::Op::Max)?;
        mine.resize(longest[0], 0);
        let mut all = vec![0; mine.len() * self.members.len()];
        self.allgather(&mine, &mut all)?;
        all.chunks(mine.len()).map(decode).collect()
    }

    /// Tells every member what the leader came to.
    fn announce(&self, leader: Rank, verdict: Option<Result<Terms>>) -> Result<Terms> {
        let portable = |error: &Error| (matches!(error.kind(), ErrorKind::Port(_)), error.to_string());
        let mut bytes =
            verdict.as_ref().map(|verdict| encode(&verdict.as_ref().map_err(portable))).unwrap_or_default();
        self.broadcast_vec(&mut bytes, leader)?;
        verdict.unwrap_or_else(|| match decode(&bytes)? {
            Ok(terms) => Ok(terms),
            Err((true, cause)) => Err(ErrorKind::Port(cause).into()),
            Err((false, cause)) => Err(ErrorKind::Bridge(cause).into()),
        })
    }

    fn build_bridge(&self, local: &[Identity], Terms { seed, first, remote }: Terms) -> Result<Self> {
        let engine = self.lane.engine();
        // The two sides' jobs number their hosts apart, so the bridge numbers them afresh.
        let node = |identity: &Identity| {
            u32::from_le_bytes(*identity.card.locality.first_chunk().expect("it is longer"))
        };
        let far_nodes: Vec<u32> = remote.iter().map(node).collect();
        let (bond, links) =
            engine.ask(|reply| Errand::Port(PortRequest::Tie { seed, identities: remote, reply }))?;
        let near = self
            .members
            .iter()
            .zip(local)
            .map(|(member, identity)| Member { link: member.link, node: node(identity) });
        let far = links.into_iter().zip(far_nodes).map(|(link, node)| Member { link, node });
        let bonds = [self.members.bonds(), &[bond]].concat();
        let both =
            if first { Members::new(near.chain(far), bonds) } else { Members::new(far.chain(near), bonds) };
        Ok(Self::two_sided(engine, seed, both, first, self.size(), self.rank()))
    }

    /// `both` lists the first side and then the second. Ours has `size` members.
    fn two_sided(
        engine: &'static Engine,
        seed: u64,
        both: Arc<Members>,
        first: bool,
        size: u32,
        rank: Rank,
    ) -> Self {
        let all = both.len() as u32;
        let (near, far) = if first { (0..size, size..all) } else { (all - size..all, 0..all - size) };
        let mut bridge = Self::seeded(engine, seed, ACROSS, both.pick(far.map(|rank| rank as usize)), rank);
        let both = Self::seeded(engine, seed, BOTH_SIDES, both, Rank(near.start + rank.0));
        (bridge.size, bridge.sides) = (size, Some(Sides { both, near }.into()));
        bridge
    }

    /// The number of members on the other side, if this is a bridge.
    #[inline]
    pub fn remote_size(&self) -> Option<u32> {
        self.sides.as_ref().map(|_| self.peers())
    }

    /// The members of this side, in rank order.
    pub fn members(&self) -> Vec<MemberId> {
        match self.sides.as_deref() {
            Some(Sides { both, near }) => {
                both.remote_members().drain(near.start as usize..near.end as usize).collect()
            }
            None => self.remote_members(),
        }
    }

    /// The members that ranks name in a send or receive: the other side of a bridge, else all.
    pub fn remote_members(&self) -> Vec<MemberId> {
        self.members.iter().map(|member| self.lane.engine().peers.member_id(member.link)).collect()
    }

    #[inline]
    pub(crate) fn require_one_side(&self, what: &str) -> Result<()> {
        match self.sides {
            None => Ok(()),
            Some(_) => Err(ErrorKind::Bridge(format!(
                "{what} needs a group with one side, not a bridge; merge it first"
            ))
            .into()),
        }
    }

    pub(crate) fn sides(&self, what: &str) -> Result<&Sides> {
        self.sides.as_deref().ok_or_else(|| {
            ErrorKind::Bridge(format!("{what} needs a bridge, but this group has one side")).into()
        })
    }

    /// One group of both sides of a bridge. The side that says `high` comes last. Every member calls this.
    pub fn merge(&self, high: bool) -> Result<Self> {
        let both = &self.sides("merging")?.both;
        Ok(both.split(Some(0), high.into())?.expect("a colour was given"))
    }

    pub(crate) fn duplicate_bridge(&self, sides: &Sides) -> Result<Self> {
        Ok(self.reseeded_bridge(sides, sides.both.agree_on_seed()?))
    }

    pub(crate) fn reseeded_bridge(&self, sides: &Sides, seed: u64) -> Self {
        let (engine, both) = (self.lane.engine(), sides.both.members.clone());
        Self::two_sided(engine, seed, both, sides.is_first(), self.size(), self.rank())
    }

    pub(crate) fn split_bridge(&self, sides: &Sides, color: Option<u32>, key: i32) -> Result<Option<Self>> {
        let Some((seed, mut ranks)) = sides.both.sort_by_color(color, key)? else { return Ok(None) };
        let boundary = if sides.is_first() { sides.near.end } else { sides.near.start } as usize;
        ranks.sort_by_key(|&rank| rank >= boundary);
        let ours: Vec<usize> =
            ranks.iter().copied().filter(|&rank| (rank < boundary) == sides.is_first()).collect();
        let rank = ours
            .iter()
            .position(|&rank| rank == sides.both.rank().index())
            .filter(|_| ours.len() < ranks.len());
        Ok(rank.map(|rank| {
            Self::two_sided(
                self.lane.engine(),
                seed,
                sides.both.members.pick(ranks),
                sides.is_first(),
                ours.len() as u32,
                Rank(rank as u32),
            )
        }))
    }

    /// Waits until the group's messages have been transferred and every member has called it, and drops the group.
    ///
    /// The links to another job close when no group needs them and what was sent on them has arrived.
    pub fn disconnect(self) -> Result<()> {
        self.settle();
        self.barrier().inspect(|()| self.settle())
    }

    /// Waits for this group's unfinished sends and matched receives, whose requests may have been given up.
    fn settle(&self) {
        let engine = self.lane.engine();
        let unsettled = || self.lane.with(|state| state.messenger.unsettled_link(self.context));
        let explanation = || {
            let peer = engine.peers.note(unsettled()?).process;
            Some(format!("cannot disconnect until a message to or from {peer} is received"))
        };
        if unsettled().is_some() {
            delivery::wait(engine, |_| unsettled().is_none(), explanation);
        }
    }
}
