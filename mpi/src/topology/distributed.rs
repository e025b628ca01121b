//! Graph topologies of which each process knows only its own edges.

use std::ffi::c_int;

use weft_transport::{Rank, wait_all};

use super::{Shape, Topology, node};
use crate::abi;
use crate::communicator::Communicator;
use crate::error::{Result, bail};
use crate::handle::CommHandle;

/// In the order of a topology's sources and destinations.
#[derive(Default)]
pub struct Weights {
    pub sources: Vec<c_int>,
    pub destinations: Vec<c_int>,
}

/// A source, a destination and a weight.
pub type Edge = [c_int; 3];

/// For a process that gives the edges that end at it, and those that start at it.
pub fn adjacent(
    comm: Communicator,
    incoming: &[Edge],
    outgoing: &[Edge],
    weighted: bool,
) -> Result<CommHandle> {
    check(comm, incoming.iter().chain(outgoing))?;
    topology(incoming, outgoing, weighted).attach(comm, comm.group.duplicate()?)
}

/// For processes that each give any edges. Each edge is sent to the processes at its two ends.
pub fn from_edges(comm: Communicator, edges: &[Edge], weighted: bool) -> Result<CommHandle> {
    check(comm, edges)?;
    let mut lists = vec![Vec::new(); comm.size()];
    for &edge @ [source, destination, _] in edges {
        let ends = [source].into_iter().chain((destination != source).then_some(destination));
        ends.filter(|&end| end != abi::PROC_NULL).for_each(|end| lists[end as usize].push(edge));
    }
    // These messages go ahead of any that the program sends in the new group, so neither takes the other's.
    let group = comm.group.duplicate()?;
    let (sent, mut due): (Vec<usize>, _) = (lists.iter().map(Vec::len).collect(), vec![0; comm.size()]);
    group.alltoall(&sent, &mut due)?;
    let lists = (0..).map(Rank).zip(lists).filter(|(_, list)| !list.is_empty());
    let sends: Vec<_> = lists.map(|(rank, list)| group.isend(list, rank, 0)).collect();
    let mut ours: Vec<Edge> = Vec::new();
    for (rank, _) in (0..).map(Rank).zip(due).filter(|&(_, count)| count > 0) {
        ours.extend(group.recv_vec::<Edge>(rank, 0)?.0);
    }
    wait_all(sends)?;
    let me = comm.rank() as c_int;
    let [outgoing, incoming]: [Vec<Edge>; 2] =
        [0, 1].map(|end| ours.iter().copied().filter(|edge| edge[end] == me).collect());
    topology(&incoming, &outgoing, weighted).attach(comm, group)
}

fn check<'a>(comm: Communicator, edges: impl IntoIterator<Item = &'a Edge>) -> Result<()> {
    let nodes = comm.require_intra()?.size();
    for &[source, destination, weight] in edges {
        for end in [source, destination].into_iter().filter(|&end| end != abi::PROC_NULL) {
            node(end, nodes)?;
        }
        if weight < 0 {
            bail!(Arg, "the edge from {source} to {destination} has the negative weight {weight}");
        }
    }
    Ok(())
}

fn topology(incoming: &[Edge], outgoing: &[Edge], weighted: bool) -> Topology {
    let ranks =
        |edges: &[Edge], end: usize| edges.iter().map(|edge| edge[end].try_into().ok().map(Rank)).collect();
    let [sources, destinations] =
        [incoming, outgoing].map(|edges| edges.iter().map(|edge| edge[2]).collect());
    Topology {
        shape: Shape::Distributed(weighted.then_some(Weights { sources, destinations })),
        sources: ranks(incoming, 0),
        destinations: ranks(outgoing, 1),
    }
}
