//! What the members of a call must agree on, for their steps to fit together.

use super::broadcast::SEGMENT;
use super::exchange::FORWARDED_BLOCK;
use super::gather::SHORT_BLOCK;
use super::{Blocks, Collective, LARGEST_POST, SHORT};

impl Collective<'_> {
    /// A number that is the same in all of a side's `members`, unless they disagree on the call's sizes.
    ///
    /// Those whose signatures are equal choose one algorithm. It is 0 while size has no say in that choice.
    #[inline(always)]
    pub fn signature(&self, members: u32) -> u64 {
        match *self {
            Self::Broadcast { data, .. } => above(SEGMENT, data.len()),
            Self::Reduce { input, output, .. } => above(SHORT, input.len().max(output.len())),
            call => call.any_signature(members as usize),
        }
    }

    #[inline(never)]
    fn any_signature(self, members: usize) -> u64 {
        match self {
            Self::Gather { input: own, output: blocks, even: true, .. }
            | Self::Scatter { input: blocks, output: own, even: true, .. } => {
                let each = own.map_or_else(|| blocks.map_or(0, |blocks| blocks.len(0)), |own| own.len());
                above(
                    if members * SHORT_BLOCK > LARGEST_POST { LARGEST_POST / members } else { SHORT_BLOCK },
                    each,
                )
            }
            Self::ReduceScatter { input, edges, .. } if input.len() > SHORT / 2 => {
                digest(edges.windows(2).map(|pair| pair[1] - pair[0]))
            }
            Self::Allgather { output: Blocks::Even(whole, _), .. } => above(SHORT, whole.len()),
            Self::Allgather { output: output @ Blocks::Listed(list), .. } if output.total() > SHORT => {
                digest(list.iter().map(|block| block.len()))
            }
            Self::Alltoall { output: Blocks::Even(whole, _), .. } => {
                above(FORWARDED_BLOCK * members, whole.len())
            }
            _ => 0,
        }
    }
}

#[inline(always)]
fn above(limit: usize, len: usize) -> u64 {
    if len > limit { len as u64 } else { 0 }
}

/// The total of lengths that are all alike, and otherwise a hash that also depends on their order.
fn digest(lengths: impl Iterator<Item = usize> + Clone) -> u64 {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let first = lengths.clone().next().unwrap_or(0) as u64;
    let (total, hash) = lengths.fold((0, 0_u64), |(total, hash), len| {
        (total + len as u64, (hash.rotate_left(29) ^ len as u64 ^ first).wrapping_mul(MIXER))
    });
    total ^ hash
}
