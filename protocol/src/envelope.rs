//! What a message is matched by.

use std::fmt;

/// A process's position in a group, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank(pub u32);

/// A number that a sender gives a message and a receiver can select by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub u32);

impl Rank {
    /// The rank as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Tag {
    /// The largest tag.
    pub const MAX: Self = Self(i32::MAX as u32);
}

macro_rules! number_like {
    ($($name:ident),*) => {$(
        impl From<u32> for $name {
            #[inline]
            fn from(number: u32) -> Self {
                Self(number)
            }
        }

        impl PartialEq<u32> for $name {
            fn eq(&self, number: &u32) -> bool {
                self.0 == *number
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}
number_like!(Rank, Tag);

/// Keeps one group's messages apart from all others. It is random and never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub u64);

/// The context, source and tag of a message, or those that a receive asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Envelope {
    /// The group.
    pub context: ContextId,
    /// The source in the low half and the tag in the high half. All ones is a wildcard.
    pub(crate) address: u64,
}

const ANY: u32 = u32::MAX;

/// Which of source and tag are wildcards: bit 0 for the source, bit 1 for the tag.
pub(crate) type Shape = usize;
pub(crate) const EXACT: Shape = 0;
pub(crate) const SHAPES: usize = 4;

impl Envelope {
    /// The envelope of a message.
    #[inline]
    pub fn new(context: ContextId, source: Rank, tag: Tag) -> Self {
        Self::pattern(context, Some(source), Some(tag))
    }

    /// What a receive asks for. `None` matches anything.
    #[inline]
    pub fn pattern(context: ContextId, source: Option<Rank>, tag: Option<Tag>) -> Self {
        let (source, tag) = (source.map_or(ANY, |rank| rank.0), tag.map_or(ANY, |tag| tag.0));
        Self { context, address: u64::from(source) | u64::from(tag) << 32 }
    }

    /// The source, unless it is a wildcard.
    #[inline]
    pub fn source(&self) -> Option<Rank> {
        Some(Rank(self.address as u32)).filter(|rank| rank.0 != ANY)
    }

    /// The tag, unless it is a wildcard.
    #[inline]
    pub fn tag(&self) -> Option<Tag> {
        Some(Tag((self.address >> 32) as u32)).filter(|tag| tag.0 != ANY)
    }

    /// Whether a message can have it: ranks and tags are below 2^31, and wildcards are not.
    #[inline(always)]
    pub(crate) fn is_valid(&self) -> bool {
        self.address & (1 << 31 | 1 << 63) == 0
    }

    #[inline(always)]
    pub(crate) fn shape(&self) -> Shape {
        if self.is_valid() {
            return EXACT;
        }
        usize::from(self.source().is_none()) | usize::from(self.tag().is_none()) << 1
    }

    /// The one pattern of this shape that matches the envelope.
    #[inline]
    pub(crate) fn widened(&self, shape: Shape) -> Self {
        const WILDCARDS: [u64; SHAPES] = [0, ANY as u64, (ANY as u64) << 32, u64::MAX];
        Self { context: self.context, address: self.address | WILDCARDS[shape] }
    }
}
