//! Algorithms for the members of one host, through a [`Stage`]. None needs a link between any two of them, and
//! in the short ones each member has to run only once.

use weft_fabric::{Buffer, Span};

use super::fold::{fold, workspace};
use super::reduce::Operands;
use super::steps::{Shorthand, cut, nth, piece};
use super::{Blocks, FEW, LARGEST_POST, Stage, Steps, Team};

/// Anything longer could take more rounds than an act has.
const LONGEST: usize = 256 << 20;
/// Long data goes in pieces this long, so that a writer and a reader overlap and both stay in cache.
const PIECE: usize = 32 << 10;
/// A member that combines a share holds a piece from each of the others. Together they should be this long.
const PIECES_IN_CACHE: usize = 64 << 10;
/// Shorter pieces take too many rounds.
const SHORTEST_PIECE: usize = 8 << 10;
/// Up to this many bytes in all, a member would rather combine whole inputs than take another round.
const COMBINED_ALONE: usize = 16 << 10;

/// The stage for the next act, if this team has one, and `len` bytes that `suit` it are to be moved.
#[inline(always)]
pub(super) fn stage<'s, S: Steps>(
    steps: &'s mut S,
    team: Team,
    len: usize,
    suit: impl FnOnce() -> bool,
) -> Option<&'s mut S::Stage> {
    if team.local && steps.stage().is_some() && len <= LONGEST && suit() {
        return steps.stage();
    }
    sit_out(steps, team);
    None
}

/// Passes over an act. A member that gave another size may be in it, and must neither wait for us nor fall out of step.
pub(super) fn sit_out(steps: &mut impl Steps, team: Team) {
    if let Some(stage) = steps.stage().filter(|_| team.local) {
        stage.open(0);
        stage.close();
    }
}

/// Whether a post can hold an element for each member.
#[inline(always)]
pub(super) fn has_room_for(team: Team, element: usize) -> bool {
    element <= PIECE && element * team.size as usize <= LARGEST_POST
}

/// Posts a copy of `data`, and returns it.
#[inline(always)]
fn post(stage: &mut impl Stage, data: Buffer) -> Span {
    let room = stage.room(data.len());
    match data.span() {
        Some(span) => stage.put(span, room),
        None => stage.copy(data, room),
    }
    stage.post();
    room
}

#[inline(always)]
pub(super) fn broadcast(stage: &mut impl Stage, team: Team, root: u32, data: Span) {
    // The more readers, the more it costs to wait for the last of them.
    let len = (PIECE * (team.size as usize / 2)).min(LARGEST_POST);
    stage.open(data.len as u64);
    for index in 0.. {
        let piece = piece(data, index, len);
        if team.me == root {
            post(stage, piece.into());
        } else {
            let posted = stage.read(root, piece.len);
            stage.copy(posted, piece);
        }
        if (index + 1) * len >= data.len {
            break;
        }
        stage.turn();
    }
    stage.close();
}

#[inline(always)]
pub(super) fn reduce<S: Stage>(stage: &mut S, team: Team, root: Option<u32>, data: Operands) {
    let len = data.input.len;
    stage.open(len as u64);
    if len * team.size.min(FEW) as usize > COMBINED_ALONE {
        reduce_in_shares(stage, team, root, data);
    } else if team.size > FEW && root.is_none() {
        reduce_at_first(stage, team, data);
    } else {
        reduce_whole(stage, team, root, data);
    }
    stage.close();
}

/// The first member combines for all. Each of the others then waits for no one else, and so needs no other link
/// to be woken by.
fn reduce_at_first<S: Stage>(stage: &mut S, team: Team, data: Operands) {
    reduce_whole(stage, team, Some(0), data);
    stage.turn();
    if team.me == 0 {
        post(stage, data.output.into());
    } else {
        let result = stage.read(0, data.output.len);
        stage.copy(result, data.output);
    }
}

/// Each member that wants the result combines everyone's input.
#[inline(always)]
fn reduce_whole<S: Stage>(stage: &mut S, team: Team, root: Option<u32>, data: Operands) {
    let len = data.input.len;
    if root != Some(team.me) {
        post(stage, data.input.into());
    }
    if root.is_none_or(|root| root == team.me) {
        let work = workspace(stage, team.size, len);
        let operand =
            |stage: &mut S, member| if member == team.me { data.input } else { stage.read(member, len) };
        fold(stage, 0..team.size, &operand, work, data.output);
    }
}

/// Each member combines one share. Its post has a piece of its input for each of the others.
///
/// A piece of the result is written over the next member's operand. Those lines are in the writer's cache by then,
/// and taking others back from their readers would cost as much as the rest of the work between distant cores.
#[inline(never)]
fn reduce_in_shares<S: Stage>(stage: &mut S, team: Team, root: Option<u32>, data: Operands) {
    let longest = data.edge(1, team.size);
    let members = team.size as usize;
    let best = (PIECES_IN_CACHE / members).clamp(SHORTEST_PIECE, PIECE).min(LARGEST_POST / members);
    let len = ((best / data.element).max(1) * data.element).min(longest);
    let part = |span, member, round| piece(data.share(span, member, team.size), round, len);
    let place = |post, member, used| cut(nth(post, member, len), 0, used);
    let next = |member| (member + 1) % team.size;
    let (rounds, whole) = (longest.div_ceil(len), len * members);
    let wanted = root.is_none_or(|root| root == team.me);
    let work = workspace(stage, team.size, len);
    let spare = if wanted { cut(data.output, 0, 0) } else { stage.scratch(len) };
    for round in 0..=rounds {
        let posted = if round < rounds { whole } else { 0 };
        let room = stage.room(posted);
        for other in team.others().filter(|_| round < rounds) {
            let piece = part(data.input, other, round);
            stage.put(piece, place(room, other, piece.len));
        }
        stage.post();
        if round < rounds {
            stage.prolong();
            let mine = part(data.input, team.me, round);
            let result = if wanted { part(data.output, team.me, round) } else { cut(spare, 0, mine.len) };
            let operand = |stage: &mut S, member| match member == team.me {
                true => mine,
                false => place(stage.read(member, whole), team.me, mine.len),
            };
            fold(stage, 0..team.size, &operand, work, result);
            if root != Some(team.me) {
                let room = operand(stage, next(team.me));
                stage.put(result, room);
            }
        }
        for other in team.others().filter(|_| wanted && round > 0) {
            stage.read(other, posted);
            let (post, piece) = (stage.recall(next(other), whole), part(data.output, other, round - 1));
            stage.copy(place(post, other, piece.len), piece);
        }
        stage.turn();
    }
}

/// Copies each member's block, which must fit in a post, to the root's `blocks`, or with no root to everyone's.
pub(super) fn gather(
    stage: &mut impl Stage,
    team: Team,
    root: Option<u32>,
    (mine, signature): (Buffer, usize),
    blocks: impl Fn(u32) -> Buffer,
) {
    stage.open(signature as u64);
    if root != Some(team.me) {
        post(stage, mine);
    }
    if root.is_none_or(|root| root == team.me) {
        stage.copy(mine, blocks(team.me));
        for other in team.others() {
            let posted = stage.read(other, blocks(other).len());
            stage.copy(posted, blocks(other));
        }
    }
    stage.close();
}

/// Gives each member its share of the root's `all`, which must fit in a post. The root's own is left alone.
pub(super) fn scatter(stage: &mut impl Stage, team: Team, root: u32, all: Buffer, mine: Buffer) {
    if team.me == root {
        stage.open(all.len() as u64);
        post(stage, all);
    } else {
        let total = mine.len() * team.size as usize;
        stage.open(total as u64);
        let posted = stage.read(root, total);
        stage.copy(nth(posted, team.me, mine.len()), mine);
    }
    stage.close();
}

/// An alltoall of even blocks. The input may be the output.
pub(super) fn alltoall(stage: &mut impl Stage, team: Team, input: Span, output: Span) {
    let each = Blocks::Even(input.into(), team.size).len(0);
    let len = each.min(LARGEST_POST / team.size as usize).max(1);
    let part = |span, member, round| piece(nth(span, member, each), round, len);
    stage.open(each as u64);
    for round in 0..each.div_ceil(len) {
        let used = part(input, 0, round).len;
        let room = stage.room(used * team.size as usize);
        team.others().for_each(|other| stage.put(part(input, other, round), nth(room, other, used)));
        stage.post();
        stage.copy(part(input, team.me, round), part(output, team.me, round));
        for other in team.others() {
            let posted = stage.read(other, room.len);
            stage.copy(nth(posted, team.me, used), part(output, other, round));
        }
        stage.turn();
    }
    stage.close();
}
