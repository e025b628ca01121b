//! Collectives between the two sides of a bridge: each side gets what the other gives.

use std::ops::Range;

use weft_fabric::{Buffer, Span};

use super::reduce::{self, Operands};
use super::steps::{Shorthand, cut};
use super::{Across, Blocks, Collective, Operator, Roster, Steps, broadcast};

impl Collective<'_> {
    /// Lists the steps of a member of the side that `roster` describes. The other side has the ranks `far`.
    ///
    /// # Panics
    /// If it is a barrier, which both sides run as one, or means nothing on a bridge.
    #[inline(never)]
    pub fn schedule_across(&self, steps: &mut impl Steps, roster: &Roster, far: Range<u32>, op: Operator) {
        let (team, other) = (roster.everyone(), |member| far.start + member);
        let everyone = || (0..).zip(far.clone());
        match *self {
            Self::Broadcast { root: Across::Bystander, .. }
            | Self::Reduce { root: Some(Across::Bystander), .. }
            | Self::Gather { root: Across::Bystander, .. }
            | Self::Scatter { root: Across::Bystander, .. } => {}
            Self::Broadcast { data, root: Across::Root } => steps.give(other(0), data),
            Self::Broadcast { data, root: Across::From(root) } => {
                spread(steps, roster, data, |steps, room| steps.get(other(root.0), room));
            }
            Self::Reduce { output, root: Some(Across::Root), .. } => steps.get(other(0), output),
            Self::Reduce { input, root: Some(Across::From(root)), .. } => {
                let ours = total(steps, roster, input, op);
                (team.me == 0).then(|| steps.give(other(root.0), ours));
            }
            Self::Reduce { input, output, root: None } => {
                swap_totals(steps, roster, other(0), input, output, op)
            }
            Self::ReduceScatter { input, output, edges } => {
                let whole = steps.scratch(input.len());
                swap_totals(steps, roster, other(0), input, whole.into(), op);
                steps.copy(cut(whole, edges[team.me as usize], edges[team.me as usize + 1]), output);
            }
            Self::Gather { output: Some(blocks), root: Across::Root, .. } => {
                blocks.fill(steps, false, |steps, blocks| {
                    everyone().for_each(|(member, rank)| steps.receive(rank, blocks.of(member)));
                    steps.wait();
                })
            }
            Self::Gather { input: Some(mine), root: Across::From(root), .. } => {
                steps.give(other(root.0), mine)
            }
            Self::Scatter { input: Some(blocks), root: Across::Root, .. } => {
                let blocks = blocks.packed(steps);
                everyone().for_each(|(member, rank)| steps.send(rank, blocks.of(member)));
                steps.wait();
            }
            Self::Scatter { output: Some(mine), root: Across::From(root), .. } => {
                steps.get(other(root.0), mine)
            }
            Self::Allgather { input: Some(mine), output } => output.fill(steps, false, |steps, blocks| {
                let edges = blocks.edges(0..far.len() as u32);
                let room = blocks.span().unwrap_or_else(|| steps.scratch(blocks.total()));
                let packed = |member: u32| cut(room, edges[member as usize], edges[member as usize + 1]);
                everyone()
                    .filter(|_| team.me == 0)
                    .for_each(|(member, rank)| steps.receive(rank, packed(member)));
                steps.give(other(0), mine);
                broadcast::by_host(steps, roster, 0, room);
                everyone().for_each(|(member, _)| steps.copy(packed(member), blocks.of(member)));
            }),
            Self::Alltoall { input: Some(input), output } => {
                output.fill(steps, false, |steps, output: Blocks| {
                    let (input, count) = (input.packed(steps), far.len() as u32);
                    everyone().for_each(|(member, rank)| steps.receive(rank, output.of(member)));
                    (0..count)
                        .map(|turn| (team.me + turn) % count)
                        .for_each(|to| steps.send(other(to), input.of(to)));
                    steps.wait();
                })
            }
            _ => panic!("{self:?} is not a collective across a bridge"),
        }
    }
}

/// Gives our side what its first member comes by.
fn spread<S: Steps>(steps: &mut S, roster: &Roster, data: Buffer, fetch: impl FnOnce(&mut S, Span)) {
    let room = steps.room_for(data);
    (roster.everyone().me == 0).then(|| fetch(steps, room));
    broadcast::by_host(steps, roster, 0, room);
    steps.unpack(room, data);
}

/// Combines our side's inputs at its first member.
fn total(steps: &mut impl Steps, roster: &Roster, input: Buffer, op: Operator) -> Span {
    let output = steps.scratch(if roster.everyone().me == 0 { input.len() } else { 0 });
    let data = Operands { input: steps.packed(input), output, element: op.element };
    reduce::by_host(steps, roster, Some(0), data, op);
    output
}

fn swap_totals(
    steps: &mut impl Steps,
    roster: &Roster,
    far: u32,
    input: Buffer,
    output: Buffer,
    op: Operator,
) {
    let ours = total(steps, roster, input, op);
    spread(steps, roster, output, |steps, room| {
        steps.receive(far, room);
        steps.give(far, ours);
    });
}
