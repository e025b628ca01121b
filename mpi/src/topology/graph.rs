//! Graph topologies that every process knows the whole of.

use std::ffi::c_int;

use weft_transport::Rank;

use super::{Shape, Topology, node};
use crate::abi;
use crate::communicator::Communicator;
use crate::error::{Result, bail};
use crate::handle::CommHandle;

pub struct Graph {
    /// Where each node's edges end.
    pub index: Vec<c_int>,
    pub edges: Vec<c_int>,
}

impl Graph {
    /// `edges` reads so many of the program's.
    pub fn new(index: Vec<c_int>, edges: impl FnOnce(usize) -> Result<Vec<c_int>>) -> Result<Self> {
        if ![0].iter().chain(&index).is_sorted() {
            bail!(Arg, "index must hold running totals of the edges, but it falls");
        }
        let (nodes, edges) = (index.len(), edges(index.last().map_or(0, |&total| total as usize))?);
        if let Some(&edge) = edges.iter().find(|&&edge| node(edge, nodes).is_err()) {
            bail!(Arg, "an edge leads to {edge}, but there are {nodes} nodes");
        }
        Ok(Self { index, edges })
    }

    pub fn create(self, parent: Communicator) -> Result<CommHandle> {
        let Some(group) = parent.first_ranks(self.index.len())? else { return Ok(abi::COMM_NULL) };
        let ours = self.neighbours(group.rank().0 as c_int)?;
        let neighbours = ours.iter().map(|&rank| Some(Rank(rank as u32))).collect();
        Topology::symmetric(Shape::Graph(self), neighbours).attach(parent, group)
    }

    pub fn neighbours(&self, rank: c_int) -> Result<&[c_int]> {
        let node = node(rank, self.index.len())?.0 as usize;
        let start = node.checked_sub(1).map_or(0, |before| self.index[before]);
        Ok(&self.edges[start as usize..self.index[node] as usize])
    }
}
