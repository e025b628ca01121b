//! Reductions. An `input` may be the `output` itself, but may not otherwise overlap it.

use weft_fabric::Span;

use super::fold::{Core, fold, workspace};
use super::steps::{Shorthand, cut, nth};
use super::{FEW, Operator, Roster, SHORT, Steps, Team, broadcast, staged};

/// A reduction's memory. If the result is only wanted elsewhere, the output is empty.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub input: Span,
    pub output: Span,
    pub element: usize,
}

impl Operands {
    /// Where share number `index` of `shares` begins.
    pub fn edge(self, index: u32, shares: u32) -> usize {
        let (count, index, shares) = (self.input.len / self.element, index as usize, shares as usize);
        (count / shares * index + index.min(count % shares)) * self.element
    }

    pub fn share(self, span: Span, index: u32, shares: u32) -> Span {
        cut(span, self.edge(index, shares), self.edge(index + 1, shares))
    }
}

/// Combines everyone's input at `root`, or with no root everywhere. Only one member of a host uses the network.
#[inline(always)]
pub(super) fn by_host(
    steps: &mut impl Steps,
    roster: &Roster,
    root: Option<u32>,
    data: Operands,
    op: Operator,
) {
    if roster.has_two_levels() && (op.commutes || roster.in_order) {
        in_two_levels(steps, roster, root, data);
    } else {
        reduce(steps, roster.everyone(), root, data);
    }
}

fn in_two_levels(steps: &mut impl Steps, roster: &Roster, root: Option<u32>, data: Operands) {
    let (near, (far, delegate)) = (roster.neighbours(), roster.delegates(root.unwrap_or(0)));
    let lacks_room = near.me == delegate && data.output.len < data.input.len;
    let output = if lacks_room { steps.scratch(data.input.len) } else { data.output };
    reduce(steps, near, Some(delegate), Operands { output, ..data });
    if near.me == delegate {
        by_message(
            steps,
            far,
            root.map(|root| roster.host(root)),
            Operands { input: output, output, ..data },
        );
    }
    if root.is_none() {
        broadcast::broadcast(steps, near, 0, output);
    }
}

/// Combines everyone's `data`, as one element, in place.
pub fn allreduce(steps: &mut impl Steps, team: Team, data: Span) {
    by_message(steps, team, None, Operands { input: data, output: data, element: data.len });
}

#[inline(always)]
fn reduce(steps: &mut impl Steps, team: Team, root: Option<u32>, data: Operands) {
    match staged::stage(steps, team, data.input.len, || staged::has_room_for(team, data.element)) {
        Some(stage) => staged::reduce(stage, team, root, data),
        None => by_message(steps, team, root, data),
    }
}

#[inline(never)]
fn by_message(steps: &mut impl Steps, team: Team, root: Option<u32>, data: Operands) {
    let len = data.input.len;
    let long = len > SHORT && len / data.element >= team.size as usize;
    if team.size == 1 {
        steps.copy(data.input, data.output);
    } else if long && team.size <= FEW && (team.size > 2 || root.is_none()) {
        in_shares(steps, team, root, data);
    } else {
        in_pairs(steps, team, root, data, long && team.size > 2);
    }
}

/// Each member combines one share of everyone's input, and hands the result out.
fn in_shares(steps: &mut impl Steps, team: Team, root: Option<u32>, data: Operands) {
    let share = |span, member| data.share(span, member, team.size);
    let wanted = root.is_none_or(|root| root == team.me);
    let mine =
        if wanted { share(data.output, team.me) } else { steps.scratch(share(data.input, team.me).len) };
    scatter(steps, team, |member| share(data.input, member), mine);
    for other in team.others() {
        if wanted {
            steps.receive(team.rank(other), share(data.output, other));
        }
        if root.is_none_or(|root| root == other) {
            steps.send(team.rank(other), mine);
        }
    }
    steps.wait();
}

/// Sends each member its `block`, and combines the blocks meant for this one into `output`.
pub(super) fn scatter<S: Steps>(steps: &mut S, team: Team, block: impl Fn(u32) -> Span, output: Span) {
    // A pair's one incoming block can land where the result goes.
    let direct = team.size == 2 && output != block(team.me);
    let landing = if direct { output } else { steps.scratch(output.len * (team.size as usize - 1)) };
    let operand = |member: u32| match member == team.me {
        true => block(member),
        false => nth(landing, member - u32::from(member > team.me), output.len),
    };
    team.others().for_each(|other| steps.receive(team.rank(other), operand(other)));
    team.others().for_each(|other| steps.send(team.rank(other), block(other)));
    steps.wait();
    let work = workspace(steps, team.size, output.len);
    fold(steps, 0..team.size, &|_: &mut S, member| operand(member), work, output);
}

/// Partners at doubling distances merge their results. If `halving`, each keeps only half at every step, and the
/// halves are put together again at the end.
fn in_pairs<S: Steps>(steps: &mut S, team: Team, root: Option<u32>, data: Operands, halving: bool) {
    let (core, len) = (Core::of(team.size), data.input.len);
    let (leaf, root_leaf) = (core.leaf(team.me), root.map(|root| core.leaf(root)));
    // One member of each leaf acts for it.
    let actor = |leaf| team.rank(root.filter(|_| root_leaf == Some(leaf)).unwrap_or(core.first(leaf)));
    if actor(leaf) != team.rank(team.me) {
        steps.give(actor(leaf), data.input);
        if root.is_none() {
            steps.get(actor(leaf), data.output);
        }
        return;
    }
    let (mut mine, mut rooms) = (data.input, None);
    let mut merge = |steps: &mut S, mine: &mut Span, from: u32, on_left: bool, (start, end)| {
        let (work, landing) = *rooms.get_or_insert_with(|| {
            (if data.output.len == len { data.output } else { steps.scratch(len) }, steps.scratch(len))
        });
        let (theirs, ours) = (cut(landing, 0, end - start), cut(*mine, start, end));
        steps.get(from, theirs);
        let (left, right) = if on_left { (theirs, ours) } else { (ours, theirs) };
        steps.combine(left, right, cut(work, start, end));
        *mine = work;
    };
    if let Some(twin) = core.twin(team.me) {
        merge(steps, &mut mine, team.rank(twin), twin < team.me, (0, len));
    }
    // The part that a leaf has after so many rounds.
    let part = |leaf: u32, rounds: u32| {
        let index = leaf.reverse_bits().checked_shr(u32::BITS - rounds).unwrap_or(0);
        let edge = |index: u32| data.edge(index * (core.size >> rounds), core.size);
        if halving { (edge(index), edge(index + 1)) } else { (0, len) }
    };
    let within = |span, (start, end)| cut(span, start, end);
    let is_on_roots_side = |round: u32| root_leaf.map(|root| (root ^ leaf) >> round & 1 == 0);
    for round in 0..core.size.ilog2() {
        let partner = leaf ^ 1 << round;
        match is_on_roots_side(round).filter(|_| !halving) {
            Some(true) => {}
            Some(false) => return steps.give(actor(partner), mine),
            None => steps.send(actor(partner), within(mine, part(partner, round + 1))),
        }
        merge(steps, &mut mine, actor(partner), partner < leaf, part(leaf, round + 1));
    }
    for round in (0..core.size.ilog2()).rev().filter(|_| halving) {
        let partner = leaf ^ 1 << round;
        match is_on_roots_side(round) {
            Some(true) => {}
            Some(false) => return steps.give(actor(partner), within(mine, part(leaf, round + 1))),
            None => steps.send(actor(partner), within(mine, part(leaf, round + 1))),
        }
        steps.get(actor(partner), within(mine, part(partner, round + 1)));
    }
    if let Some(twin) = core.twin(team.me).filter(|_| root.is_none()) {
        steps.give(team.rank(twin), mine);
    }
}

/// Combines the inputs of the members up to this one, or if `exclusive` of those before it.
pub(super) fn scan(
    steps: &mut impl Steps,
    team: Team,
    Operands { input, output, .. }: Operands,
    exclusive: bool,
) {
    let landing = steps.scratch(input.len);
    // What is passed on includes our own input.
    let running = if exclusive { steps.scratch(input.len) } else { output };
    let mut mine = input;
    for distance in (0..u32::BITS).map(|round| 1 << round).take_while(|&distance| distance < team.size) {
        if distance < team.size - team.me {
            steps.send(team.rank(team.me + distance), mine);
        }
        let Some(source) = team.me.checked_sub(distance) else { continue };
        steps.get(team.rank(source), landing);
        if !exclusive || 2 * distance < team.size - team.me {
            steps.combine(landing, mine, running);
            mine = running;
        }
        match (exclusive, distance) {
            (true, 1) => steps.copy(landing, output),
            (true, _) => steps.combine(landing, output, output),
            (false, _) => {}
        }
    }
    steps.wait();
    if !exclusive {
        steps.copy(mine, output);
    }
}

/// Combines everyone's input, and gives each member the part of the result between its two `edges`.
pub(super) fn reduce_scatter(
    steps: &mut impl Steps,
    roster: &Roster,
    edges: &[usize],
    data: Operands,
    op: Operator,
) {
    let (team, total) = (roster.everyone(), data.input.len);
    let block = |span, member: u32| cut(span, edges[member as usize], edges[member as usize + 1]);
    let longest = edges.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
    let even = longest.saturating_mul(team.size as usize) / 2 <= total;
    if longest > SHORT / 2 && even && team.size > 1 && !roster.has_two_levels() {
        staged::sit_out(steps, team);
        let in_place = data.output.address == data.input.address && team.me > 0;
        let output = if in_place { steps.scratch(data.output.len) } else { data.output };
        scatter(steps, team, |member| block(data.input, member), output);
        return steps.copy(output, data.output);
    }
    let whole = steps.scratch(total);
    by_host(steps, roster, None, Operands { output: whole, ..data }, op);
    steps.copy(block(whole, team.me), data.output);
}
