//! Virtual topologies. Ranks are never reordered.

mod dimensions;
mod distributed;
mod graph;
mod grid;

use std::ffi::c_int;
use std::sync::Arc;

use weft_transport::{Group, Rank};

pub use self::dimensions::balance;
pub use self::distributed::{Edge, Weights, adjacent, from_edges};
pub use self::graph::Graph;
pub use self::grid::Grid;
use crate::abi;
use crate::communicator::Communicator;
use crate::error::{Result, bail, error};
use crate::handle::CommHandle;

/// A communicator's topology, as this process sees it.
pub struct Topology {
    pub shape: Shape,
    /// Whom a neighbourhood collective receives from, in the order of its blocks. `None` is `MPI_PROC_NULL`.
    /// A grid lists, for each dimension, the rank before and then the rank after.
    pub sources: Vec<Option<Rank>>,
    /// Whom it sends to.
    pub destinations: Vec<Option<Rank>>,
}

pub enum Shape {
    Grid(Grid),
    Graph(Graph),
    Distributed(Option<Weights>),
}

impl Topology {
    fn symmetric(shape: Shape, neighbours: Vec<Option<Rank>>) -> Self {
        Self { shape, sources: neighbours.clone(), destinations: neighbours }
    }

    /// Makes a communicator of `group` that has this topology.
    fn attach(self, parent: Communicator, group: Group) -> Result<CommHandle> {
        let handle = parent.adopt(group)?;
        Communicator::resolve(handle)?.details()?.topology.get_or_init(|| Arc::new(self));
        Ok(handle)
    }

    pub fn kind(&self) -> c_int {
        match self.shape {
            Shape::Grid(_) => abi::CART,
            Shape::Graph(_) => abi::GRAPH,
            Shape::Distributed(_) => abi::DIST_GRAPH,
        }
    }
}

impl Communicator {
    pub fn topology(self) -> Result<&'static Topology> {
        let topology = self.details()?.topology.get();
        topology.map(Arc::as_ref).ok_or_else(|| error!(Topology, "{} has no topology", self.handle))
    }

    pub fn grid(self) -> Result<&'static Grid> {
        match &self.topology()?.shape {
            Shape::Grid(grid) => Ok(grid),
            _ => bail!(Topology, "{} does not have a Cartesian topology", self.handle),
        }
    }

    pub fn graph(self) -> Result<&'static Graph> {
        match &self.topology()?.shape {
            Shape::Graph(graph) => Ok(graph),
            _ => bail!(Topology, "{} does not have a graph topology", self.handle),
        }
    }

    /// The weights, if there are any, of a distributed graph.
    pub fn weights(self) -> Result<Option<&'static Weights>> {
        match &self.topology()?.shape {
            Shape::Distributed(weights) => Ok(weights.as_ref()),
            _ => bail!(Topology, "{} does not have a distributed graph topology", self.handle),
        }
    }

    /// This process's rank in a topology of so many nodes, if it has a place there.
    pub fn place_among(self, nodes: usize) -> Result<Option<usize>> {
        let size = self.require_intra()?.size();
        if nodes > size {
            bail!(Arg, "the topology has {nodes} nodes, but the communicator has only {size} processes");
        }
        Ok(Some(self.rank()).filter(|&rank| rank < nodes))
    }

    /// A group of the first so many ranks, for those that are among them.
    fn first_ranks(self, nodes: usize) -> Result<Option<Group>> {
        Ok(self.group.split(self.place_among(nodes)?.map(|_| 0), 0)?)
    }
}

fn node(rank: c_int, nodes: usize) -> Result<Rank> {
    if !(0..nodes).contains(&(rank as usize)) {
        bail!(Rank, "there is no rank {rank} in a topology of {nodes}");
    }
    Ok(Rank(rank as u32))
}
