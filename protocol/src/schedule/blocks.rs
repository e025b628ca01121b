//! Memory that has a part for each member.

use weft_fabric::{Buffer, Span};

use super::Steps;
use super::steps::{Shorthand, nth};

/// A block for each member.
#[derive(Clone, Copy, Debug)]
pub enum Blocks<'a> {
    /// So many equal shares of one buffer. The other members' blocks are even too, and as long.
    Even(Buffer, u32),
    /// A buffer each.
    Listed(&'a [Buffer]),
}

impl Blocks<'_> {
    /// The length of a member's block.
    pub fn len(self, member: u32) -> usize {
        match self {
            Self::Even(whole, count) => whole.len() / count as usize,
            Self::Listed(list) => list[member as usize].len(),
        }
    }

    pub(super) fn total(self) -> usize {
        match self {
            Self::Even(whole, _) => whole.len(),
            Self::Listed(list) => list.iter().map(Buffer::len).sum(),
        }
    }

    /// The bytes of even blocks in one piece.
    pub(super) fn span(self) -> Option<Span> {
        if let Self::Even(whole, _) = self { whole.span() } else { None }
    }

    /// A member's block. Even blocks must have been put in one piece.
    pub(super) fn of(self, member: u32) -> Buffer {
        match self {
            Self::Even(..) => nth(self.span().expect("it is packed"), member, self.len(member)).into(),
            Self::Listed(list) => list[member as usize],
        }
    }

    /// The same blocks, which [`Self::of`] can be used on.
    pub(super) fn packed(self, steps: &mut impl Steps) -> Self {
        if let Self::Even(whole, count) = self { Self::Even(steps.packed(whole).into(), count) } else { self }
    }

    /// Has `fill` write the blocks, by way of packed ones if need be. If `keep`, those begin as a copy.
    pub(super) fn fill<S: Steps>(self, steps: &mut S, keep: bool, fill: impl FnOnce(&mut S, Self)) {
        let Self::Even(whole, count) = self else { return fill(steps, self) };
        let room = if keep { steps.packed(whole) } else { steps.room_for(whole) };
        fill(steps, Self::Even(room.into(), count));
        steps.unpack(room, whole);
    }

    /// Where each of these members' blocks would begin if they were laid end to end, and then the end.
    pub(super) fn edges(self, members: impl Iterator<Item = u32>) -> Vec<usize> {
        let mut end = 0;
        let ends = members.map(|member| {
            end += self.len(member);
            end
        });
        [0].into_iter().chain(ends).collect()
    }
}
