//! Barriers by message.

use weft_fabric::Buffer;

use super::steps::Shorthand;
use super::team::multiples;
use super::{RADIX, Roster, Steps, Team};

/// So many members of a host all report straight to the first, which saves rounds of the scheduler if they
/// are crowded, and costs no more messages than a tree.
const STAR: u32 = 8;

/// No member gets past this until all have begun it. It takes the fewest rounds.
pub fn barrier(steps: &mut impl Steps, team: Team) {
    disseminate(steps, team, RADIX);
}

/// [`barrier`] with any `radix` from 2 up, so that they can be compared.
#[inline(always)]
pub fn disseminate(steps: &mut impl Steps, team: Team, radix: u32) {
    for stride in team.strides(radix) {
        let distances = || multiples(radix, stride, team.size);
        distances().for_each(|far| steps.send(team.rank(team.ahead(far)), Buffer::EMPTY));
        distances().for_each(|far| steps.receive(team.rank(team.behind(far)), Buffer::EMPTY));
        steps.wait();
    }
}

/// This member's parent and children in a tree of `STAR` children each.
fn family(team: Team) -> (Option<u32>, impl Iterator<Item = u32>) {
    let first = team.me.saturating_mul(STAR).saturating_add(1);
    let children = (first..first.saturating_add(STAR).min(team.size)).map(move |child| team.rank(child));
    (team.me.checked_sub(1).map(|index| team.rank(index / STAR)), children)
}

/// Member 0 does not get past this until all have begun it. With [`release`], it takes the fewest messages.
pub fn arrive(steps: &mut impl Steps, team: Team) {
    let (parent, children) = family(team);
    children.for_each(|child| steps.receive(child, Buffer::EMPTY));
    steps.wait();
    parent.into_iter().for_each(|parent| steps.give(parent, Buffer::EMPTY));
}

/// No member gets past this until member 0 has begun it.
pub fn release(steps: &mut impl Steps, team: Team) {
    let (parent, children) = family(team);
    parent.into_iter().for_each(|parent| steps.get(parent, Buffer::EMPTY));
    children.for_each(|child| steps.send(child, Buffer::EMPTY));
    steps.wait();
}

/// A barrier in which only leaders use the network.
pub(super) fn by_host(steps: &mut impl Steps, roster: &Roster) {
    let near = roster.neighbours();
    if roster.leaders().size == 1 && near.size <= RADIX {
        return barrier(steps, near);
    }
    arrive(steps, near);
    if near.me == 0 {
        barrier(steps, roster.leaders());
    }
    release(steps, near);
}
