//! Gathers and scatters. Short blocks are laid end to end, host by host, and go through trees.

use weft_fabric::{Buffer, Span};

use super::steps::{Shorthand, cut, nth};
use super::{Blocks, FEW, Roster, SHORT, Steps, Team, broadcast, exchange, staged};

/// A block this short is cheaper copied once more than sent by itself.
pub(super) const SHORT_BLOCK: usize = 1 << 10;
/// Above this, one copy from the sender beats two through a stage.
const STAGED_BLOCK: usize = 32 << 10;

/// Members' blocks laid end to end. A member may have room for only some of them.
#[derive(Clone, Copy)]
struct Row<'a> {
    room: Span,
    /// The offset that the room begins at.
    origin: usize,
    /// The offset of a member's block, or of the end.
    edge: &'a dyn Fn(u32) -> usize,
}

impl Row<'_> {
    fn blocks(self, first: u32, count: u32) -> Span {
        cut(self.room, (self.edge)(first) - self.origin, (self.edge)(first + count) - self.origin)
    }
}

/// How many members' blocks pass through this one in a tree.
fn branch(team: Team) -> u32 {
    1 + team.tree(team.me).1.map(|(_, count)| count).sum::<u32>()
}

/// Brings the blocks to member 0.
fn collect(steps: &mut impl Steps, team: Team, row: Row) {
    let (parent, children) = team.tree(team.me);
    children
        .for_each(|(far, count)| steps.receive(team.rank(team.me + far), row.blocks(team.me + far, count)));
    steps.wait();
    parent
        .into_iter()
        .for_each(|far| steps.give(team.rank(team.me - far), row.blocks(team.me, branch(team))));
}

/// Fills in the others' equal shares of `all`, with no links but those of a tree.
pub fn pool(steps: &mut impl Steps, team: Team, all: Span) {
    collect(
        steps,
        team,
        Row { room: all, origin: 0, edge: &|member| all.len / team.size as usize * member as usize },
    );
    broadcast::broadcast(steps, team, 0, all);
}

/// Takes the blocks from member 0.
fn deal(steps: &mut impl Steps, team: Team, row: Row) {
    let (parent, children) = team.tree(team.me);
    parent.into_iter().for_each(|far| steps.get(team.rank(team.me - far), row.blocks(team.me, branch(team))));
    for (far, count) in children.rev() {
        steps.send(team.rank(team.me + far), row.blocks(team.me + far, count));
    }
    steps.wait();
}

/// Gives everyone all the blocks.
fn circulate(steps: &mut impl Steps, team: Team, row: Row) {
    let mut known = 1;
    while known < team.size {
        // Each has a run of blocks from its own on. Runs double, and go in two messages if they wrap.
        let count = known.min(team.size - known);
        let runs = |first: u32| {
            let before_end = count.min(team.size - first);
            let runs = [(first, before_end), (0, count - before_end)];
            runs.into_iter().filter(|run| run.1 > 0).map(|(first, count)| row.blocks(first, count))
        };
        runs(team.ahead(known)).for_each(|run| steps.receive(team.rank(team.ahead(known)), run));
        runs(team.me).for_each(|run| steps.send(team.rank(team.behind(known)), run));
        steps.wait();
        known += count;
    }
}

/// Runs `work` on this host's blocks and on the hosts' runs of blocks, given offsets in the order of hosts.
fn in_rows<R>(roster: &Roster, all: Row, work: impl FnOnce(Row, Row) -> R) -> R {
    let start = roster.start(roster.leaders().me);
    work(
        Row { edge: &|seat| (all.edge)(start + seat), ..all },
        Row { edge: &|host| (all.edge)(roster.start(host)), ..all },
    )
}

/// Whether even blocks of this length go through trees.
fn uses_trees(roster: &Roster, each: usize) -> bool {
    let team = roster.everyone();
    each <= SHORT_BLOCK && (team.size > FEW || roster.has_two_levels())
}

/// Room for the even blocks that pass through this member, and the offset that it begins at.
fn room_in_trees(steps: &mut impl Steps, roster: &Roster, each: usize) -> (Span, usize) {
    let (near, far) = (roster.neighbours(), roster.leaders());
    let first = roster.start(far.me) + near.me;
    let count = if near.me == 0 { roster.start(far.me + branch(far)) - first } else { branch(near) };
    (steps.scratch(count as usize * each), first as usize * each)
}

/// Collects each member's block at the root, which alone has `blocks`. With no `mine`, the root's is there.
pub(super) fn gather(
    steps: &mut impl Steps,
    roster: &Roster,
    root: u32,
    (mine, even): (Option<Buffer>, bool),
    blocks: Option<Blocks>,
) {
    let team = roster.everyone();
    let block = |member| blocks.expect("the root has blocks").of(member);
    let mine = mine.unwrap_or_else(|| block(root));
    let each = mine.len();
    if let Some(stage) = staged::stage(steps, team, each, || even && each <= STAGED_BLOCK) {
        staged::gather(stage, team, Some(root), (mine, each), block);
    } else if even && uses_trees(roster, each) {
        let (mut room, origin) = room_in_trees(steps, roster, each);
        steps.copy(mine, cut(room, 0, each));
        in_rows(roster, Row { room, origin, edge: &|index| index as usize * each }, |near, far| {
            collect(steps, roster.neighbours(), near);
            (roster.neighbours().me == 0).then(|| collect(steps, roster.leaders(), far));
        });
        if root != 0 && team.me == 0 {
            steps.give(team.rank(root), room);
        } else if root != 0 && team.me == root {
            room = steps.scratch(each * team.size as usize);
            steps.get(team.rank(0), room);
        }
        for (index, &member) in (0..).zip(roster.by_host()).filter(|_| team.me == root) {
            steps.copy(nth(room, index, each), block(member));
        }
    } else if team.me == root {
        team.others().for_each(|other| steps.receive(team.rank(other), block(other)));
        steps.copy(mine, block(root));
        steps.wait();
    } else {
        steps.give(team.rank(root), mine);
    }
}

/// Gives each member its block from the root, which alone has `blocks`. With no `mine`, the root's stays there.
pub(super) fn scatter(
    steps: &mut impl Steps,
    roster: &Roster,
    root: u32,
    blocks: Option<Blocks>,
    (mine, even): (Option<Buffer>, bool),
) {
    let team = roster.everyone();
    let block = |member| blocks.expect("the root has blocks").of(member);
    let each = mine.unwrap_or_else(|| block(root)).len();
    let total = each.saturating_mul(team.size as usize);
    let fits = even && each <= STAGED_BLOCK / 2 && total <= super::LARGEST_POST;
    if let Some(stage) = staged::stage(steps, team, total, || fits) {
        let all = blocks.and_then(Blocks::span).map_or(Buffer::EMPTY, Buffer::from);
        staged::scatter(stage, team, root, all, mine.unwrap_or(Buffer::EMPTY));
    } else if even && uses_trees(roster, each) {
        let (room, origin) = room_in_trees(steps, roster, each);
        if team.me == root {
            let all = if root == 0 { room } else { steps.scratch(total) };
            (0..)
                .zip(roster.by_host())
                .for_each(|(index, &member)| steps.copy(block(member), nth(all, index, each)));
            (root != 0).then(|| steps.give(team.rank(0), all));
        } else if team.me == 0 {
            steps.get(team.rank(root), room);
        }
        in_rows(roster, Row { room, origin, edge: &|index| index as usize * each }, |near, far| {
            (roster.neighbours().me == 0).then(|| deal(steps, roster.leaders(), far));
            deal(steps, roster.neighbours(), near);
        });
        return mine.into_iter().for_each(|mine| steps.copy(cut(room, 0, each), mine));
    } else if team.me == root {
        team.others().for_each(|other| steps.send(team.rank(other), block(other)));
    } else {
        mine.into_iter().for_each(|mine| steps.receive(team.rank(root), mine));
    }
    mine.filter(|_| team.me == root).into_iter().for_each(|mine| steps.copy(block(root), mine));
    steps.wait();
}

/// Puts each member's block in everyone's `blocks`. With no `mine`, ours is there.
pub(super) fn allgather(steps: &mut impl Steps, roster: &Roster, mine: Option<Buffer>, blocks: Blocks) {
    let (team, total) = (roster.everyone(), blocks.total());
    let (own, mine) = (blocks.of(team.me), mine.unwrap_or_else(|| blocks.of(team.me)));
    let fit = || (0..team.size).all(|member| blocks.len(member) <= STAGED_BLOCK * team.size.min(8) as usize);
    if let Some(stage) = staged::stage(steps, team, 0, fit) {
        return staged::gather(stage, team, None, (mine, total), |member| blocks.of(member));
    }
    let short = total <= SHORT || total / team.size as usize <= SHORT_BLOCK;
    // The rows would take more acts than the one that has been sat out.
    let sat_out = team.local && steps.stage().is_some();
    if roster.has_two_levels() || short && team.size > 2 && !sat_out {
        return allgather_in_rows(steps, roster, mine, blocks);
    }
    if team.size <= FEW {
        exchange::start(steps, team, |_| mine, |other| blocks.of(other));
        steps.copy(mine, own);
        return steps.wait();
    }
    steps.copy(mine, own);
    for lap in 1..team.size {
        steps.receive(team.rank(team.behind(1)), blocks.of(team.behind(lap)));
        steps.give(team.rank(team.ahead(1)), blocks.of(team.behind(lap - 1)));
    }
}

/// Each host's leader collects its blocks, swaps them for the other hosts', and broadcasts them all.
fn allgather_in_rows(steps: &mut impl Steps, roster: &Roster, mine: Buffer, blocks: Blocks) {
    let (near, edges) = (roster.neighbours(), blocks.edges(roster.by_host().iter().copied()));
    let direct = blocks.span().filter(|_| roster.in_order);
    let room = direct.unwrap_or_else(|| steps.scratch(blocks.total()));
    let all = Row { room, origin: 0, edge: &|index| edges[index as usize] };
    in_rows(roster, all, |row, hosts| {
        let block = |seat| Buffer::from(row.blocks(seat, 1));
        let fit = || (0..near.size).all(|seat| block(seat).len() <= STAGED_BLOCK);
        if let Some(stage) = staged::stage(steps, near, 0, fit) {
            staged::gather(stage, near, Some(0), (mine, room.len), block);
        } else {
            steps.copy(mine, block(near.me));
            collect(steps, near, row);
        }
        (near.me == 0).then(|| circulate(steps, roster.leaders(), hosts));
    });
    broadcast::broadcast(steps, near, 0, room);
    for (index, &member) in (0..).zip(roster.by_host()).filter(|_| direct.is_none()) {
        steps.copy(all.blocks(index, 1), blocks.of(member));
    }
}
