//! The collectives that there are, and the algorithm for each.

use weft_fabric::Buffer;

use super::reduce::{self, Operands};
use super::steps::Shorthand;
use super::{Blocks, Roster, Steps, barrier, broadcast, exchange, gather};
use crate::Rank;

/// A member's part in a collective that has a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Across {
    /// In a bridge, it is the root.
    Root,
    /// In a bridge, another member of its side is.
    Bystander,
    /// The root has this rank, which in a bridge is on the other side.
    From(Rank),
}

/// What a schedule needs to know of a reduction.
#[derive(Clone, Copy, Debug)]
pub struct Operator {
    /// The number of bytes in an element. It is not 0.
    pub element: usize,
    /// Whether operands may be taken out of rank order.
    pub commutes: bool,
}

/// One member's call. Where a member's own block is `None`, it is in place among the others.
///
/// A reduction's input may be its output, and otherwise no two buffers overlap.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are as in MPI")]
pub enum Collective<'a> {
    Barrier,
    Broadcast {
        data: Buffer,
        root: Across,
    },
    /// With no root, everyone gets the result. The output of a member that does not is empty.
    Reduce {
        input: Buffer,
        output: Buffer,
        root: Option<Across>,
    },
    /// Member `n` gets the bytes of the result from `edges[n]` up to `edges[n + 1]`.
    ReduceScatter {
        input: Buffer,
        output: Buffer,
        edges: &'a [usize],
    },
    /// The first member's output is left alone if it is `exclusive`.
    Scan {
        input: Buffer,
        output: Buffer,
        exclusive: bool,
    },
    /// Only the root has an output. `even` says what kind it is.
    Gather {
        input: Option<Buffer>,
        output: Option<Blocks<'a>>,
        root: Across,
        even: bool,
    },
    /// Only the root has an input. `even` says what kind it is.
    Scatter {
        input: Option<Blocks<'a>>,
        output: Option<Buffer>,
        root: Across,
        even: bool,
    },
    Allgather {
        input: Option<Buffer>,
        output: Blocks<'a>,
    },
    Alltoall {
        input: Option<Blocks<'a>>,
        output: Blocks<'a>,
    },
    /// Messages between two members are matched in the order listed. A member may list itself.
    Exchange {
        sends: &'a [(Rank, Buffer)],
        receives: &'a [(Rank, Buffer)],
    },
}

impl Collective<'_> {
    /// Lists the steps of the member that `roster` belongs to. `op` matters only in a reduction.
    ///
    /// # Panics
    /// If it is for a bridge, or lacks a buffer that this member needs.
    #[inline(always)]
    pub fn schedule(&self, steps: &mut impl Steps, roster: &Roster, op: Operator) {
        match *self {
            Self::Broadcast { data, root } => {
                let sending = rank(root) == roster.everyone().me;
                let room = if sending { steps.packed(data) } else { steps.room_for(data) };
                broadcast::by_host(steps, roster, rank(root), room);
                if !sending {
                    steps.unpack(room, data);
                }
            }
            Self::Reduce { input, output, root } => {
                let data = operands(steps, input, output, op);
                reduce::by_host(steps, roster, root.map(rank), data, op);
                steps.unpack(data.output, output);
            }
            // A copy, so that the two above can stay in registers.
            call => call.schedule_any(steps, roster, op),
        }
    }

    #[inline(never)]
    fn schedule_any(self, steps: &mut impl Steps, roster: &Roster, op: Operator) {
        let team = roster.everyone();
        match self {
            Self::Broadcast { .. } | Self::Reduce { .. } => unreachable!("`schedule` has these"),
            Self::Barrier => barrier::by_host(steps, roster),
            Self::ReduceScatter { input, output, edges } => {
                let data = operands(steps, input, output, op);
                reduce::reduce_scatter(steps, roster, edges, data, op);
                steps.unpack(data.output, output);
            }
            Self::Scan { input, output, exclusive } => {
                let data = operands(steps, input, output, op);
                reduce::scan(steps, team, data, exclusive);
                if !exclusive || team.me > 0 {
                    steps.unpack(data.output, output);
                }
            }
            Self::Gather { input, output: Some(output), root, even } => {
                output.fill(steps, input.is_none(), |steps, output| {
                    gather::gather(steps, roster, rank(root), (input, even), Some(output));
                });
            }
            Self::Gather { input, root, even, .. } => {
                gather::gather(steps, roster, rank(root), (input, even), None)
            }
            Self::Scatter { input, output, root, even } => {
                let input = input.map(|blocks| blocks.packed(steps));
                gather::scatter(steps, roster, rank(root), input, (output, even));
            }
            Self::Allgather { input, output } => {
                output.fill(steps, input.is_none(), |steps, output| {
                    gather::allgather(steps, roster, input, output)
                });
            }
            Self::Alltoall { input, output } => {
                let input = input.map(|blocks| blocks.packed(steps));
                output.fill(steps, input.is_none(), |steps, output| {
                    exchange::alltoall(steps, team, input, output)
                });
            }
            Self::Exchange { sends, receives } => {
                receives.iter().for_each(|&(from, data)| steps.receive(from.0, data));
                sends.iter().for_each(|&(to, data)| steps.send(to.0, data));
                steps.wait();
            }
        }
    }
}

#[inline(always)]
fn rank(root: Across) -> u32 {
    let Across::From(Rank(rank)) = root else { panic!("only a bridge has a root with no rank") };
    rank
}

#[inline(always)]
fn operands(steps: &mut impl Steps, input: Buffer, output: Buffer, op: Operator) -> Operands {
    Operands { input: steps.packed(input), output: steps.room_for(output), element: op.element }
}
