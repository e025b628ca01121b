//! Virtual topologies.

use std::ffi::c_int;
use std::iter;

use weft_transport::Rank;

use super::entry::functions;
use super::fortran::{UNWEIGHTED, WEIGHTS_EMPTY};
use super::parameter::{Array, ArrayIn, Out, length};
use crate::abi;
use crate::communicator::Communicator;
use crate::error::{Result, bail, error};
use crate::handle::{CommHandle, InfoHandle};
use crate::info::Info;
use crate::topology::{self, Edge, Graph, Grid, Topology};

type Integers = ArrayIn<c_int>;

functions! {
    fn Topo_test(comm: Communicator, status: Out<c_int>) {
        status.set(comm.details()?.topology.get().map(AsRef::as_ref).map_or(abi::UNDEFINED, Topology::kind));
    }

    fn Dims_create(nnodes: c_int, ndims: c_int, dims: Array<c_int>) {
        let places = dims.cells(dimensions(ndims)?)?;
        let mut lengths: Vec<_> = places.iter().map(|place| place.get()).collect();
        topology::balance(nnodes, &mut lengths)?;
        places.iter().zip(lengths).for_each(|(place, length)| place.set(length));
    }

    fn Cart_create(
        comm_old: Communicator, ndims: c_int, dims: Integers, periods: Integers, _reorder: c_int,
        comm_cart: Out<CommHandle>,
    ) {
        comm_cart.set(grid(ndims, dims, periods)?.create(comm_old)?);
    }

    fn Cart_map(comm: Communicator, ndims: c_int, dims: Integers, periods: Integers, newrank: Out<c_int>) {
        newrank.set(place(comm, grid(ndims, dims, periods)?.nodes())?);
    }

    fn Cart_sub(comm: Communicator, remain_dims: Integers, newcomm: Out<CommHandle>) {
        let grid = comm.grid()?;
        newcomm.set(grid.slice(comm, &remain_dims.read(grid.0.len())?)?);
    }

    fn Cartdim_get(comm: Communicator, ndims: Out<c_int>) {
        ndims.set(comm.grid()?.0.len() as c_int);
    }

    fn Cart_get(comm: Communicator, maxdims: c_int, dims: Array<c_int>, periods: Array<c_int>, coords: Array<c_int>) {
        let grid = grid_within(comm, maxdims)?;
        let (lengths, periodic): (Vec<_>, Vec<_>) =
            grid.0.iter().map(|axis| (axis.length, c_int::from(axis.periodic))).unzip();
        dims.write(&lengths)?;
        periods.write(&periodic)?;
        coords.write(&grid.coordinates(comm.rank() as c_int)?)?;
    }

    fn Cart_coords(comm: Communicator, rank: c_int, maxdims: c_int, coords: Array<c_int>) {
        coords.write(&grid_within(comm, maxdims)?.coordinates(rank)?)?;
    }

    fn Cart_rank(comm: Communicator, coords: Integers, rank: Out<c_int>) {
        let grid = comm.grid()?;
        rank.set(grid.rank(&coords.read(grid.0.len())?)?);
    }

    fn Cart_shift(
        comm: Communicator, direction: c_int, disp: c_int, rank_source: Out<c_int>, rank_dest: Out<c_int>,
    ) {
        let (grid, axis) = (comm.grid()?, length("direction", direction)?);
        if axis >= grid.0.len() {
            bail!(Arg, "direction is {direction}, but the grid has {} dimensions", grid.0.len());
        }
        rank_source.set(number(grid.shifted(comm.group.rank(), axis, -i64::from(disp))));
        rank_dest.set(number(grid.shifted(comm.group.rank(), axis, disp.into())));
    }

    fn Graph_create(
        comm_old: Communicator, nnodes: c_int, index: Integers, edges: Integers, _reorder: c_int,
        comm_graph: Out<CommHandle>,
    ) {
        comm_graph.set(graph(nnodes, index, edges)?.create(comm_old)?);
    }

    fn Graph_map(comm: Communicator, nnodes: c_int, index: Integers, edges: Integers, newrank: Out<c_int>) {
        newrank.set(place(comm, graph(nnodes, index, edges)?.index.len())?);
    }

    fn Graphdims_get(comm: Communicator, nnodes: Out<c_int>, nedges: Out<c_int>) {
        let Graph { index, edges } = comm.graph()?;
        nnodes.set(index.len() as c_int);
        nedges.set(edges.len() as c_int);
    }

    fn Graph_get(comm: Communicator, maxindex: c_int, maxedges: c_int, index: Array<c_int>, edges: Array<c_int>) {
        let graph = comm.graph()?;
        write_first(length("maxindex", maxindex)?, &graph.index, index)?;
        write_first(length("maxedges", maxedges)?, &graph.edges, edges)?;
    }

    fn Graph_neighbors_count(comm: Communicator, rank: c_int, nneighbors: Out<c_int>) {
        nneighbors.set(comm.graph()?.neighbours(rank)?.len() as c_int);
    }

    fn Graph_neighbors(comm: Communicator, rank: c_int, maxneighbors: c_int, neighbors: Array<c_int>) {
        write_first(length("maxneighbors", maxneighbors)?, comm.graph()?.neighbours(rank)?, neighbors)?;
    }

    fn Dist_graph_create_adjacent(
        comm_old: Communicator, indegree: c_int, sources: Integers, sourceweights: Integers, outdegree: c_int,
        destinations: Integers, destweights: Integers, info: InfoHandle, _reorder: c_int,
        comm_dist_graph: Out<CommHandle>,
    ) {
        Info::hints(info)?;
        let (weighted, me) = (is_weighted(&sourceweights.0), iter::repeat(comm_old.rank() as c_int));
        if weighted != is_weighted(&destweights.0) {
            bail!(Arg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
        }
        let (ins, outs) = (length("indegree", indegree)?, length("outdegree", outdegree)?);
        let incoming = edges(sources.read(ins)?, me.clone(), sourceweights, ins)?;
        let outgoing = edges(me, destinations.read(outs)?, destweights, outs)?;
        comm_dist_graph.set(topology::adjacent(comm_old, &incoming, &outgoing, weighted)?);
    }

    fn Dist_graph_create(
        comm_old: Communicator, n: c_int, sources: Integers, degrees: Integers, destinations: Integers,
        weights: Integers, info: InfoHandle, _reorder: c_int, comm_dist_graph: Out<CommHandle>,
    ) {
        Info::hints(info)?;
        let (count, weighted, mut starts) = (length("n", n)?, is_weighted(&weights.0), Vec::new());
        for (source, degree) in iter::zip(sources.read(count)?, degrees.read(count)?) {
            starts.extend(iter::repeat_n(source, length("a degree", degree)?));
        }
        let total = starts.len();
        let edges = edges(starts, destinations.read(total)?, weights, total)?;
        comm_dist_graph.set(topology::from_edges(comm_old, &edges, weighted)?);
    }

    fn Dist_graph_neighbors_count(
        comm: Communicator, indegree: Out<c_int>, outdegree: Out<c_int>, weighted: Out<c_int>,
    ) {
        weighted.set(comm.weights()?.is_some().into());
        indegree.set(comm.topology()?.sources.len() as c_int);
        outdegree.set(comm.topology()?.destinations.len() as c_int);
    }

    fn Dist_graph_neighbors(
        comm: Communicator, maxindegree: c_int, sources: Array<c_int>, sourceweights: Array<c_int>,
        maxoutdegree: c_int, destinations: Array<c_int>, destweights: Array<c_int>,
    ) {
        let (weights, topology) = (comm.weights()?, comm.topology()?);
        let (ins, outs) = (length("maxindegree", maxindegree)?, length("maxoutdegree", maxoutdegree)?);
        let numbers = |ranks: &[Option<Rank>]| ranks.iter().copied().map(number).collect::<Vec<_>>();
        write_first(ins, &numbers(&topology.sources), sources)?;
        write_first(outs, &numbers(&topology.destinations), destinations)?;
        if let Some(weights) = weights.filter(|_| is_weighted(&sourceweights)) {
            write_first(ins, &weights.sources, sourceweights)?;
        }
        if let Some(weights) = weights.filter(|_| is_weighted(&destweights)) {
            write_first(outs, &weights.destinations, destweights)?;
        }
    }
}

pub fn dimensions(ndims: c_int) -> Result<usize> {
    ndims.try_into().map_err(|_| error!(Dims, "ndims is {ndims}, which is negative"))
}

fn grid(ndims: c_int, dims: Integers, periods: Integers) -> Result<Grid> {
    let axes = dimensions(ndims)?;
    Grid::new(&dims.read(axes)?, &periods.read(axes)?)
}

fn grid_within(comm: Communicator, maxdims: c_int) -> Result<&'static Grid> {
    let grid = comm.grid()?;
    if length("maxdims", maxdims)? < grid.0.len() {
        bail!(Arg, "maxdims is {maxdims}, but the grid has {} dimensions", grid.0.len());
    }
    Ok(grid)
}

fn graph(nnodes: c_int, index: Integers, edges: Integers) -> Result<Graph> {
    Graph::new(index.read(length("nnodes", nnodes)?)?, |count| edges.read(count))
}

fn place(comm: Communicator, nodes: usize) -> Result<c_int> {
    Ok(comm.place_among(nodes)?.map_or(abi::UNDEFINED, |rank| rank as c_int))
}

fn number(rank: Option<Rank>) -> c_int {
    rank.map_or(abi::PROC_NULL, |rank| rank.0 as c_int)
}

fn write_first(room: usize, values: &[c_int], array: Array<c_int>) -> Result<()> {
    let values = &values[..values.len().min(room)];
    require_room_for_weights(&array, values.len())?;
    array.write(values)
}

fn is_weighted(weights: &Array<c_int>) -> bool {
    !weights.is_at(UNWEIGHTED.as_ptr())
}

fn require_room_for_weights(weights: &Array<c_int>, count: usize) -> Result<()> {
    if count > 0 && weights.is_at(WEIGHTS_EMPTY.as_ptr()) {
        bail!(Arg, "the weights are MPI_WEIGHTS_EMPTY, but there are {count} edges");
    }
    Ok(())
}

fn edges(
    sources: impl IntoIterator<Item = c_int>,
    destinations: impl IntoIterator<Item = c_int>,
    weights: Integers,
    count: usize,
) -> Result<Vec<Edge>> {
    require_room_for_weights(&weights.0, count)?;
    let weights = if is_weighted(&weights.0) { weights.read(count)? } else { vec![1; count] };
    let ends = iter::zip(sources, destinations);
    Ok(iter::zip(weights, ends)
        .map(|(weight, (source, destination))| [source, destination, weight])
        .collect())
}
