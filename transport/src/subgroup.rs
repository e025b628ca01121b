//! Groups that are made from another without all of its members taking part.

use zerocopy::IntoBytes;

use crate::group::RESERVED_BITS;
use crate::{ErrorKind, Group, Rank, Result};

impl Group {
    /// A duplicate that is ready at once, with no message sent.
    ///
    /// Every member gives the same `number`, and one that this group has not been given before.
    pub fn numbered_duplicate(&self, number: u64) -> Self {
        let seed = self.derived_seed(&[number]);
        match &self.sides {
            Some(sides) => self.reseeded_bridge(sides, seed),
            None => self.twin(seed),
        }
    }

    /// A group of these members, in this order. They alone call this, each with the same `tag`, which tells
    /// the call from others that they are making at the same time.
    pub fn subgroup(&self, ranks: &[Rank], tag: u32) -> Result<Self> {
        self.require_one_side("making a subgroup")?;
        ranks.iter().try_for_each(|&rank| self.link(rank).map(drop))?;
        let Some(me) = ranks.iter().position(|&rank| rank == self.rank()) else {
            return Err(ErrorKind::Buffer("a subgroup is made by its own members".into()).into());
        };
        let key: Vec<u64> = ranks.iter().map(|rank| rank.0).chain([tag]).map(u64::from).collect();
        let members = self.members.pick(ranks.iter().map(|rank| rank.index()));
        // The same call may be made again, so the context that they meet in serves only to agree on a new one.
        Self::seeded(self.lane.engine(), self.derived_seed(&key), 0, members, Rank(me as u32)).duplicate()
    }

    /// A number that is the same in just those members that can share memory with this one, on both sides of
    /// a bridge. As a colour, it [splits](Self::split) a group by host.
    pub fn host_color(&self) -> u32 {
        let everyone = self.everyone();
        let node = everyone.members[everyone.rank().index()].node;
        everyone.members.iter().take_while(|member| member.node != node).count() as u32
    }

    /// For each rank that a send can name, a number that is the same in those that can share memory.
    pub fn hosts(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| member.node)
    }

    /// Both sides of a bridge, or else the group itself.
    #[inline(always)]
    pub(crate) fn everyone(&self) -> &Self {
        self.sides.as_ref().map_or(self, |sides| &sides.both)
    }

    /// As good as a random seed, and on this group's lane.
    fn derived_seed(&self, key: &[u64]) -> u64 {
        let hash = blake3::Hasher::new().update(self.context.0.as_bytes()).update(key.as_bytes()).finalize();
        let random = u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("it is longer"));
        random & !RESERVED_BITS | self.lane.index as u64
    }
}
