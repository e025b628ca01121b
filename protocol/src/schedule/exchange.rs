//! Every member has something different for every other.

use weft_fabric::{Buffer, Span};

use super::steps::{Shorthand, cut, nth};
use super::{Blocks, FEW, Steps, Team, staged};

/// How many members one has messages in flight with, which bounds what lands on any one link of a network.
const WINDOW: u32 = 32;
/// Blocks up to this long are cheaper forwarded a few times than each sent by itself.
pub(super) const FORWARDED_BLOCK: usize = 256;
/// Above this, one copy from the sender beats two through a stage.
const STAGED_BLOCK: usize = 32 << 10;

/// Swaps blocks with each of the others. The last swaps are left to be waited for.
pub(super) fn start(
    steps: &mut impl Steps,
    team: Team,
    sent: impl Fn(u32) -> Buffer,
    received: impl Fn(u32) -> Buffer,
) {
    for first in (1..team.size).step_by(WINDOW as usize) {
        steps.wait();
        let distances = first..(first + WINDOW).min(team.size);
        distances
            .clone()
            .map(|far| team.behind(far))
            .for_each(|from| steps.receive(team.rank(from), received(from)));
        distances.map(|far| team.ahead(far)).for_each(|to| steps.send(team.rank(to), sent(to)));
    }
}

/// Sends block `n` of the input to member `n`, and receives block `n` of the output from it.
pub(super) fn alltoall(steps: &mut impl Steps, team: Team, input: Option<Blocks>, output: Blocks) {
    if let Some((input, output)) = input.unwrap_or(output).span().zip(output.span()) {
        let each = output.len / team.size as usize;
        if let Some(stage) = staged::stage(steps, team, output.len, || each <= STAGED_BLOCK) {
            return staged::alltoall(stage, team, input, output);
        } else if each <= FORWARDED_BLOCK && team.size > FEW {
            return by_forwarding(steps, team, input, output);
        }
    }
    if let Some(input) = input {
        start(steps, team, |to| input.of(to), |from| output.of(from));
        steps.copy(input.of(team.me), output.of(team.me));
    } else {
        let (edges, room) = (output.edges(0..team.size), steps.scratch(output.total()));
        let copy = |member: u32| cut(room, edges[member as usize], edges[member as usize + 1]).into();
        team.others().for_each(|other| steps.copy(output.of(other), copy(other)));
        start(steps, team, copy, |from| output.of(from));
    }
    steps.wait();
}

/// Bruck's algorithm: a block travels one hop for each bit that is set in the distance that it has to go.
fn by_forwarding(steps: &mut impl Steps, team: Team, input: Span, output: Span) {
    let (each, held) = (output.len / team.size as usize, steps.scratch(output.len));
    let [leaving, arriving] = [(); 2].map(|()| steps.scratch(output.len / 2));
    let blocks =
        |span, first: u32, count: u32| cut(span, first as usize * each, (first + count) as usize * each);
    steps.copy(blocks(input, team.me, team.size - team.me), blocks(held, 0, team.size - team.me));
    steps.copy(blocks(input, 0, team.me), blocks(held, team.size - team.me, team.me));
    for hop in (0..u32::BITS).map(|bit| 1 << bit).take_while(|&hop| hop < team.size) {
        let runs =
            (hop..team.size).step_by(2 * hop as usize).map(|first| (first, hop.min(team.size - first)));
        let places = |packed| {
            (0..).zip(runs.clone()).map(move |(run, (first, count))| {
                (blocks(held, first, count), blocks(packed, run * hop, count))
            })
        };
        let count = runs.clone().map(|(_, count)| count).sum();
        steps.receive(team.rank(team.behind(hop)), blocks(arriving, 0, count));
        places(leaving).for_each(|(held, packed)| steps.copy(held, packed));
        steps.give(team.rank(team.ahead(hop)), blocks(leaving, 0, count));
        places(arriving).for_each(|(held, packed)| steps.copy(packed, held));
    }
    (0..team.size).for_each(|far| steps.copy(nth(held, far, each), nth(output, team.behind(far), each)));
}
