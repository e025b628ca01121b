//! Broadcasts.

use weft_fabric::Span;

use super::steps::{Shorthand, piece};
use super::{Roster, Steps, Team, staged};

/// A long broadcast crosses the network in pieces this long, which is some ten round trips of a fast one.
pub(super) const SEGMENT: usize = 256 << 10;

/// Copies the root's `data` to everyone's, crossing to each host once.
#[inline(always)]
pub(super) fn by_host(steps: &mut impl Steps, roster: &Roster, root: u32, data: Span) {
    if roster.has_two_levels() {
        in_two_levels(steps, roster, root, data);
    } else {
        broadcast(steps, roster.everyone(), root, data);
    }
}

fn in_two_levels(steps: &mut impl Steps, roster: &Roster, root: u32, data: Span) {
    let (near, (far, delegate)) = (roster.neighbours(), roster.delegates(root));
    if near.me == delegate {
        by_message(steps, far, roster.host(root), data);
    }
    broadcast(steps, near, delegate, data);
}

#[inline(always)]
pub(super) fn broadcast(steps: &mut impl Steps, team: Team, root: u32, data: Span) {
    match staged::stage(steps, team, data.len, || true) {
        Some(stage) => staged::broadcast(stage, team, root, data),
        None => by_message(steps, team, root, data),
    }
}

#[inline(never)]
fn by_message(steps: &mut impl Steps, team: Team, root: u32, data: Span) {
    if team.spread && team.size > 2 && data.len > SEGMENT {
        return in_segments(steps, team, root, data);
    }
    let (parent, children) = team.tree(team.behind(root));
    if let Some(distance) = parent {
        steps.get(team.rank(team.behind(distance)), data);
    }
    children.rev().for_each(|(distance, _)| steps.send(team.rank(team.ahead(distance)), data));
    steps.wait();
}

/// Each member passes a segment on while it takes in the next: down a chain, in which each sends the data once,
/// unless filling that would take longer than sending it twice down a binary tree.
fn in_segments(steps: &mut impl Steps, team: Team, root: u32, data: Span) {
    let (position, segments) = (team.behind(root), data.len.div_ceil(SEGMENT));
    let width = if segments >= team.size as usize { 1 } else { 2 };
    let rank = |position: u32| team.rank((root + position) % team.size);
    let children = position * width + 1..(position * width + 1 + width).min(team.size);
    for index in 0..=segments {
        if position > 0 && index < segments {
            steps.receive(rank((position - 1) / width), piece(data, index, SEGMENT));
        }
        if index > 0 {
            children.clone().for_each(|child| steps.send(rank(child), piece(data, index - 1, SEGMENT)));
        }
        steps.wait();
    }
}
