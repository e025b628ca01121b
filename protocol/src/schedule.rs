//! Collective algorithms, each written once as a sequence of steps for one member.
//!
//! Whoever takes the steps may carry them out at once, keep them for later, or only count them.

use std::ops::Range;

use Step::{Combine, Duplicate, Receive, Send, Wait};

/// Which of a collective's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The caller's contribution. It is never written.
    Input,
    /// The caller's result.
    Output,
    /// As long as the output, and only there if a step names it.
    Scratch,
}

/// Some bytes of one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The buffer.
    pub space: Space,
    /// Where they begin.
    pub offset: usize,
    /// How many there are.
    pub len: usize,
}

impl Space {
    /// These bytes of the buffer.
    pub fn at(self, bytes: Range<usize>) -> Region {
        Region { space: self, offset: bytes.start, len: bytes.len() }
    }
}

const NOTHING: Region = Region { space: Space::Output, offset: 0, len: 0 };

/// One thing for a member to do. Members are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Start sending a region to a member.
    Send(u32, Region),
    /// Start receiving a region from a member.
    Receive(u32, Region),
    /// Wait for every send and receive so far.
    Wait,
    /// Copy the first region to the second.
    Duplicate(Region, Region),
    /// Combine the first region with the second, into the second.
    Combine(Region, Region),
}

/// A member's place among those taking part.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// Its number.
    pub me: u32,
    /// How many there are.
    pub size: u32,
}

impl Seat {
    fn ahead(self, distance: u32) -> u32 {
        ((u64::from(self.me) + u64::from(distance)) % u64::from(self.size)) as u32
    }

    fn behind(self, distance: u32) -> u32 {
        self.ahead(self.size - distance)
    }
}

/// The most messages that a member sends or takes in one round of a barrier or broadcast.
const RADIX: u32 = 4;
/// Above this, halving the data moved is worth an allreduce's extra rounds.
const SHORT_ALLREDUCE: usize = 16 << 10;
/// Up to this in all, an allgather goes through member 0 and needs no links but those of a tree.
const SHORT_ALLGATHER: usize = 16 << 10;

/// 1, `RADIX`, its square and so on, below `size`.
fn strides(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    let rounds = size.checked_sub(1).and_then(|last| last.checked_ilog(RADIX)).map_or(0, |log| log + 1);
    (0..rounds).map(|round| RADIX.pow(round))
}

/// The multiples of `stride` that one round deals with.
fn multiples(stride: u32, below: u32) -> impl Iterator<Item = u32> + Clone {
    (1..RADIX).map(move |factor| factor.saturating_mul(stride)).take_while(move |&distance| distance < below)
}

/// No member gets past this until all have begun it.
pub fn barrier(seat: Seat, step: &mut dyn FnMut(Step)) {
    for stride in strides(seat.size) {
        multiples(stride, seat.size).for_each(|distance| step(Send(seat.ahead(distance), NOTHING)));
        multiples(stride, seat.size).for_each(|distance| step(Receive(seat.behind(distance), NOTHING)));
        step(Wait);
    }
}

/// In a tree rooted at position 0: the distance up to the parent, and the strides at which there are children.
fn tree(position: u32, size: u32) -> (Option<u32>, impl DoubleEndedIterator<Item = u32>) {
    let digit = |stride: u32| position / stride % RADIX;
    let lowest = strides(size).find(|&stride| digit(stride) != 0);
    (
        lowest.map(|stride| digit(stride) * stride),
        strides(size).filter(move |&stride| lowest.is_none_or(|lowest| stride < lowest)),
    )
}

/// Copies `len` bytes of the root's output to everyone's.
pub fn broadcast(seat: Seat, root: u32, len: usize, step: &mut dyn FnMut(Step)) {
    let (position, data) = (seat.behind(root), Space::Output.at(0..len));
    let (parent, strides) = tree(position, seat.size);
    if let Some(distance) = parent {
        step(Receive(seat.behind(distance), data));
        step(Wait);
    }
    for stride in strides.rev() {
        multiples(stride, seat.size - position).for_each(|distance| step(Send(seat.ahead(distance), data)));
    }
    step(Wait);
}

/// Collects at member 0 the `each` bytes that every member has in its own place in the output.
///
/// With no bytes, member 0 does not get past it until all have begun it.
pub fn gather(seat: Seat, each: usize, step: &mut dyn FnMut(Step)) {
    let blocks = |first: u32, count: u32| {
        Space::Output.at(first as usize * each..first.saturating_add(count).min(seat.size) as usize * each)
    };
    let (parent, strides) = tree(seat.me, seat.size);
    let mut collected = 1;
    for stride in strides {
        for child in multiples(stride, seat.size - seat.me).map(|distance| seat.me + distance) {
            step(Receive(child, blocks(child, stride)));
        }
        collected = stride.saturating_mul(RADIX);
    }
    step(Wait);
    if let Some(distance) = parent {
        step(Send(seat.me - distance, blocks(seat.me, collected)));
        step(Wait);
    }
}

/// Gives everyone the `each` bytes that every member has in its own place in the output.
pub fn allgather(seat: Seat, each: usize, step: &mut dyn FnMut(Step)) {
    let total = each * seat.size as usize;
    if total <= SHORT_ALLGATHER && seat.size > 2 {
        gather(seat, each, step);
        broadcast(seat, 0, total, step);
    } else {
        circulate(seat, |member| member as usize * each..(member as usize + 1) * each, step);
    }
}

/// Passes each member's block of the output round a ring.
fn circulate(seat: Seat, block: impl Fn(u32) -> Range<usize>, step: &mut dyn FnMut(Step)) {
    for lap in 1..seat.size {
        step(Receive(seat.behind(1), Space::Output.at(block(seat.behind(lap)))));
        step(Send(seat.ahead(1), Space::Output.at(block(seat.behind(lap - 1)))));
        step(Wait);
    }
}

/// Sends block `n` of the input to member `n`, and receives block `n` of the output from it.
pub fn alltoall(seat: Seat, each: usize, step: &mut dyn FnMut(Step)) {
    let block = |space: Space, member: u32| space.at(member as usize * each..(member as usize + 1) * each);
    (1..seat.size)
        .map(|distance| seat.behind(distance))
        .for_each(|from| step(Receive(from, block(Space::Output, from))));
    (1..seat.size)
        .map(|distance| seat.ahead(distance))
        .for_each(|to| step(Send(to, block(Space::Input, to))));
    step(Duplicate(block(Space::Input, seat.me), block(Space::Output, seat.me)));
    step(Wait);
}

/// Combines everyone's `count` elements into everyone's output, with the same bits everywhere.
///
/// `source` is where the contribution is: the input, or the output for a reduction in place.
pub fn allreduce(seat: Seat, source: Space, count: usize, element: usize, step: &mut dyn FnMut(Step)) {
    if count * element > SHORT_ALLREDUCE && count >= seat.size as usize && seat.size > 1 {
        let edge =
            |member: u32| (count as u128 * u128::from(member) / u128::from(seat.size)) as usize * element;
        let block = |member: u32| edge(member)..edge(member + 1);
        reduce_round_ring(seat, source, block, step);
        circulate(seat, block, step);
    } else {
        reduce_by_doubling(seat, source, count * element, step);
    }
}

/// Leaves each member with the result for its own block.
fn reduce_round_ring(
    seat: Seat,
    source: Space,
    block: impl Fn(u32) -> Range<usize>,
    step: &mut dyn FnMut(Step),
) {
    // One operand has to arrive in the output; the other is whichever space is left.
    let (landing, operand) =
        if source == Space::Input { (Space::Output, Space::Input) } else { (Space::Scratch, Space::Scratch) };
    for lap in 1..seat.size {
        let (leaving, arriving) = (block(seat.behind(lap)), block(seat.behind(lap + 1)));
        step(Receive(seat.behind(1), landing.at(arriving.clone())));
        step(Send(seat.ahead(1), if lap == 1 { source } else { Space::Output }.at(leaving)));
        step(Wait);
        step(Combine(operand.at(arriving.clone()), Space::Output.at(arriving)));
    }
}

/// Pairs swap partial results at doubling distances, and always put the lower member's on the left.
fn reduce_by_doubling(seat: Seat, source: Space, len: usize, step: &mut dyn FnMut(Step)) {
    let (all, core) = (|space: Space| space.at(0..len), 1 << seat.size.ilog2());
    // Among the first members, each even one hands its data to the next and sits out, leaving a power of two.
    let paired = 2 * (seat.size - core);
    if seat.me < paired && seat.me.is_multiple_of(2) {
        return [Send(seat.me + 1, all(source)), Wait, Receive(seat.me + 1, all(Space::Output)), Wait]
            .into_iter()
            .for_each(step);
    }
    let mut mine = source;
    let mut merge = |partner: u32, swap: bool, step: &mut dyn FnMut(Step)| {
        let theirs = if mine == Space::Output || mine == Space::Input && partner < seat.me {
            Space::Scratch
        } else {
            Space::Output
        };
        if swap {
            step(Send(partner, all(mine)));
        }
        step(Receive(partner, all(theirs)));
        if mine == Space::Input && partner < seat.me {
            step(Duplicate(all(mine), all(Space::Output)));
            mine = Space::Output;
        }
        step(Wait);
        let (left, right) = if partner < seat.me { (theirs, mine) } else { (mine, theirs) };
        step(Combine(all(left), all(right)));
        mine = right;
    };
    if seat.me < paired {
        merge(seat.me - 1, false, step);
    }
    let position = if seat.me < paired { seat.me / 2 } else { seat.me - paired / 2 };
    for partner in (0..core.ilog2()).map(|bit| position ^ 1 << bit) {
        merge(if partner < paired / 2 { partner * 2 + 1 } else { partner + paired / 2 }, true, step);
    }
    if mine != Space::Output {
        step(Duplicate(all(mine), all(Space::Output)));
    }
    if seat.me < paired {
        step(Send(seat.me - 1, all(Space::Output)));
        step(Wait);
    }
}
