//! The algorithms that are compared. All the schedules are the engine's but the binomial tree.
//!
//! Nodes are alike and begin together, so work in two levels costs one node's way in, the leaders' exchange, and
//! one node's way out. That is what lets a million ranks be simulated in a moment.

use std::{fmt, iter};

use weft_fabric::Buffer;
use weft_fabric::topology::Place;
use weft_protocol::Rank;
use weft_protocol::schedule::{self, Across, Collective, Operator, Roster, Step, Steps, Team};
use weft_shm::BarrierFlags;

use super::program::Program;
use super::{Model, cluster};

const SUM: Operator = Operator { element: size_of::<f64>(), commutes: true };
const FIRST: Across = Across::From(Rank(0));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// A barrier through each node's flags, and an exchange of this radix among leaders.
    Radix(u32),
    /// The same, but up and down the tree that crowded leaders use.
    FrugalTree,
    /// The same, but up and down a binomial tree.
    BinomialTree,
    /// A barrier of radix 2 among all ranks.
    FlatDissemination,
    /// An allreduce of so many bytes, through each node's stage and among leaders.
    TwoLevels(usize),
    /// An allreduce among all ranks, by message.
    FlatDoubling(usize),
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Radix(radix) => write!(f, "radix {radix}"),
            Self::FrugalTree => f.write_str("frugal tree"),
            Self::BinomialTree => f.write_str("binomial tree"),
            Self::FlatDissemination => f.write_str("flat dissemination"),
            Self::TwoLevels(_) => f.write_str("two levels"),
            Self::FlatDoubling(_) => f.write_str("flat doubling"),
        }
    }
}

impl Algorithm {
    pub fn collective(self) -> &'static str {
        if matches!(self, Self::TwoLevels(_) | Self::FlatDoubling(_)) { "allreduce" } else { "barrier" }
    }

    /// Nanoseconds on so many nodes. Flat doubling has none unless the number of ranks is a power of two, for the
    /// nodes then differ.
    pub fn time(self, model: &Model, nodes: u32) -> Option<f64> {
        let per_node = model.ranks_per_node;
        let run = |per_node, programs: Vec<Program>| cluster::run(model, per_node, &programs);
        let leaders = |part: Part| run(1, programs(0..nodes, nodes, Program::default, part));
        let one_node = |part: Part| run(per_node, programs(zeros(per_node), per_node, Program::staged, part));
        let flat =
            |part: Part| run(per_node, programs(zeros(nodes * per_node), per_node, Program::default, part));
        let barrier = |part: &dyn Fn(&mut Program, Team)| {
            flags(model) + leaders(&|steps, roster| part(steps, roster.leaders()))
        };
        Some(match self {
            Self::Radix(radix) => barrier(&|steps, team| schedule::disseminate(steps, team, radix)),
            Self::FrugalTree => barrier(&|steps, team| {
                schedule::arrive(steps, team);
                schedule::release(steps, team);
            }),
            Self::BinomialTree => barrier(&binomial_tree),
            Self::FlatDissemination => {
                flat(&|steps, roster| schedule::disseminate(steps, roster.everyone(), 2))
            }
            Self::TwoLevels(bytes) if per_node == 1 => leaders(&sum(bytes, None)),
            Self::TwoLevels(bytes) => {
                one_node(&sum(bytes, Some(FIRST))) + leaders(&sum(bytes, None)) + one_node(&broadcast(bytes))
            }
            Self::FlatDoubling(bytes) if (nodes * per_node).is_power_of_two() => flat(&sum(bytes, None)),
            Self::FlatDoubling(_) => return None,
        })
    }
}

/// Lists one member's steps.
type Part<'a> = &'a dyn Fn(&mut Program, &Roster);

fn zeros(count: u32) -> impl Iterator<Item = u32> {
    iter::repeat_n(0, count as usize)
}

/// The programs of the first `count` members, given the host that the schedule is to see for every member.
fn programs(
    hosts: impl Iterator<Item = u32>,
    count: u32,
    blank: fn() -> Program,
    part: Part,
) -> Vec<Program> {
    let mut roster = Roster::new(0, 0, hosts);
    let program = |me| {
        let mut program = blank();
        roster.view_as(me);
        part(&mut program, &roster);
        program
    };
    (0..count).map(program).collect()
}

/// Arrivals take turns with each counter's line. Then the leader fetches the root, and the others its release.
fn flags(model: &Model) -> f64 {
    match model.ranks_per_node as usize {
        1 => 0.0,
        ranks => (BarrierFlags::longest_queue(&vec![Place::default(); ranks]) + 2) as f64 * model.hop_ns,
    }
}

fn sum(bytes: usize, root: Option<Across>) -> impl Fn(&mut Program, &Roster) {
    move |steps, roster| {
        let input = steps.scratch(bytes).into();
        let wanted = root.is_none() || roster.everyone().me == 0;
        let output = if wanted { steps.scratch(bytes).into() } else { Buffer::EMPTY };
        Collective::Reduce { input, output, root }.schedule(steps, roster, SUM);
    }
}

fn broadcast(bytes: usize) -> impl Fn(&mut Program, &Roster) {
    move |steps, roster| {
        Collective::Broadcast { data: steps.scratch(bytes).into(), root: FIRST }.schedule(steps, roster, SUM);
    }
}

fn binomial_tree(steps: &mut Program, Team { me, size, .. }: Team) {
    let distances = (0..me.trailing_zeros()).map(|bit| 1 << bit).filter(|&distance| distance < size - me);
    let children = distances.map(|distance| me + distance);
    children.clone().for_each(|child| steps.take(Step::Receive(child, Buffer::EMPTY)));
    steps.take(Step::Wait);
    if me > 0 {
        let parent = me & (me - 1);
        steps.take(Step::Send(parent, Buffer::EMPTY));
        steps.take(Step::Receive(parent, Buffer::EMPTY));
        steps.take(Step::Wait);
    }
    children.rev().for_each(|child| steps.take(Step::Send(child, Buffer::EMPTY)));
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL: Model = Model {
        ranks_per_node: 8,
        latency_ns: 1000.0,
        overhead_ns: 200.0,
        gap_ns: 50.0,
        bandwidth_gb_per_s: 25.0,
        hop_ns: 100.0,
        copy_gb_per_s: 10.0,
    };

    #[test]
    fn barriers_cost_what_logp_works_out() {
        let time = |algorithm: Algorithm, nodes| {
            algorithm.time(&Model { ranks_per_node: 1, ..MODEL }, nodes).unwrap()
        };
        let (latency, overhead) = (MODEL.latency_ns, MODEL.overhead_ns);
        assert_eq!(time(Algorithm::Radix(2), 1000), 10.0 * (latency + 2.0 * overhead));
        assert_eq!(time(Algorithm::Radix(4), 64), 3.0 * (latency + 4.0 * overhead));
        // So many sends hide the latency.
        assert_eq!(time(Algorithm::Radix(16), 16), 30.0 * overhead);
        assert_eq!(time(Algorithm::BinomialTree, 64), 12.0 * (latency + 2.0 * overhead));
    }

    #[test]
    fn a_nodes_ranks_queue_for_its_adapter() {
        let time = |gap_ns| Algorithm::FlatDoubling(0).time(&Model { gap_ns, ..MODEL }, 2).unwrap();
        assert_eq!(time(80.0) - time(50.0), 7.0 * 30.0);
    }

    #[test]
    fn the_short_cuts_agree_with_simulating_every_rank() {
        let per_node = MODEL.ranks_per_node;
        for nodes in [2, 5, 16, 32] {
            let ranks = nodes * per_node;
            let check = |algorithm: Algorithm, programs: Vec<Program>| {
                let (short, long) =
                    (algorithm.time(&MODEL, nodes).unwrap(), cluster::run(&MODEL, per_node, &programs));
                assert!(
                    (short / long - 1.0).abs() < 0.01,
                    "{algorithm:?} on {nodes}: {short} against {long}"
                );
            };
            let flat = |part: Part| programs(zeros(ranks), ranks, Program::default, part);
            check(
                Algorithm::FlatDissemination,
                flat(&|steps, roster| schedule::disseminate(steps, roster.everyone(), 2)),
            );
            for bytes in [8, 1 << 20] {
                let hosts = (0..ranks).map(|rank| rank / per_node);
                check(
                    Algorithm::TwoLevels(bytes),
                    programs(hosts, ranks, Program::staged, &sum(bytes, None)),
                );
                if ranks.is_power_of_two() {
                    check(Algorithm::FlatDoubling(bytes), flat(&sum(bytes, None)));
                }
            }
        }
    }
}
