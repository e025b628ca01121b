//! Cartesian topologies, whose ranks are in row-major order.

use std::ffi::c_int;

use weft_transport::{Group, Rank};

use super::{Shape, Topology, node};
use crate::abi;
use crate::communicator::Communicator;
use crate::error::{Result, bail};
use crate::handle::CommHandle;

pub struct Grid(pub Vec<Axis>);

#[derive(Clone, Copy)]
pub struct Axis {
    pub length: c_int,
    pub periodic: bool,
}

impl Axis {
    /// The coordinate on the axis that this one stands for, if any.
    fn wrap(self, coordinate: i64) -> Option<i64> {
        let wrapped = coordinate.rem_euclid(self.length.into());
        (self.periodic || wrapped == coordinate).then_some(wrapped)
    }
}

impl Grid {
    pub fn new(lengths: &[c_int], periods: &[c_int]) -> Result<Self> {
        if let Some(&length) = lengths.iter().find(|&&length| length < 1) {
            bail!(Dims, "a dimension has {length} processes, but needs at least one");
        }
        Ok(Self(
            lengths
                .iter()
                .zip(periods)
                .map(|(&length, &period)| Axis { length, periodic: period != 0 })
                .collect(),
        ))
    }

    pub fn nodes(&self) -> usize {
        self.0.iter().fold(1, |nodes, axis| nodes.saturating_mul(axis.length as usize))
    }

    pub fn create(self, parent: Communicator) -> Result<CommHandle> {
        let group = parent.first_ranks(self.nodes())?;
        self.attach(parent, group)
    }

    fn attach(self, parent: Communicator, group: Option<Group>) -> Result<CommHandle> {
        let Some(group) = group else { return Ok(abi::COMM_NULL) };
        let steps = (0..self.0.len()).flat_map(|axis| [(axis, -1), (axis, 1)]);
        let neighbours = steps.map(|(axis, by)| self.shifted(group.rank(), axis, by)).collect();
        Topology::symmetric(Shape::Grid(self), neighbours).attach(parent, group)
    }

    pub fn coordinates(&self, rank: c_int) -> Result<Vec<c_int>> {
        node(rank, self.nodes())?;
        Ok((0..self.0.len()).map(|axis| rank / self.stride(axis) % self.0[axis].length).collect())
    }

    pub fn rank(&self, coordinates: &[c_int]) -> Result<c_int> {
        self.0.iter().zip(coordinates).try_fold(0, |rank, (&axis, &coordinate)| {
            match axis.wrap(coordinate.into()) {
                Some(wrapped) => Ok(rank * axis.length + wrapped as c_int),
                None => {
                    bail!(Arg, "{coordinate} is outside a dimension of {} that is not periodic", axis.length)
                }
            }
        })
    }

    /// The rank that is so many steps from `rank` along an axis, unless that is off the edge.
    pub fn shifted(&self, rank: Rank, axis: usize, by: i64) -> Option<Rank> {
        let (rank, stride) = (i64::from(rank.0), i64::from(self.stride(axis)));
        let from = rank / stride % i64::from(self.0[axis].length);
        Some(Rank((rank + (self.0[axis].wrap(from + by)? - from) * stride) as u32))
    }

    fn stride(&self, axis: usize) -> c_int {
        self.0[axis + 1..].iter().map(|axis| axis.length).product()
    }

    /// Splits `comm`, whose grid this is, into grids of the axes that are kept.
    pub fn slice(&self, comm: Communicator, kept: &[c_int]) -> Result<CommHandle> {
        let (mut axes, mut color) = (Vec::new(), 0);
        for ((&axis, &keep), coordinate) in
            self.0.iter().zip(kept).zip(self.coordinates(comm.rank() as c_int)?)
        {
            if keep != 0 { axes.push(axis) } else { color = color * axis.length + coordinate }
        }
        // With no axis left, MPICH makes one communicator, for rank 0 alone.
        let color = (!axes.is_empty() || color == 0).then_some(color as u32);
        Self(axes).attach(comm, comm.group.split(color, 0)?)
    }
}
