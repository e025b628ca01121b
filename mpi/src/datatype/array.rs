//! Datatypes for part of a multidimensional array.

use std::ffi::c_int;

use super::form::Form;
use super::{Datatype, Recipe};
use crate::abi;
use crate::error::{Result, bail};
use crate::handle::DatatypeHandle;

/// The indices that are chosen along one dimension: blocks at regular steps, of which the last may be cut short.
pub struct Selection {
    size: usize,
    first: usize,
    block: usize,
    step: usize,
}

impl Selection {
    pub fn range(dimension: usize, size: usize, length: usize, first: usize) -> Result<Self> {
        if size == 0 || length > size || first > size - length {
            bail!(Arg, "in dimension {dimension}, {length} elements from {first} on do not fit in {size}");
        }
        Ok(Self { size, first, block: length, step: size })
    }

    /// The share of the process at `coordinate`, of `processes` along this dimension.
    fn share(
        dimension: usize,
        size: usize,
        (distribution, argument): (c_int, c_int),
        processes: usize,
        coordinate: usize,
    ) -> Result<Self> {
        if size == 0 {
            bail!(Arg, "dimension {dimension} has no elements");
        }
        let least = size.div_ceil(processes);
        let block = match (distribution, argument) {
            (abi::DISTRIBUTE_NONE, _) if processes == 1 => size,
            (abi::DISTRIBUTE_NONE, _) => {
                bail!(Arg, "dimension {dimension} is not distributed, but has {processes} processes")
            }
            (abi::DISTRIBUTE_BLOCK, abi::DISTRIBUTE_DFLT_DARG) => least,
            (abi::DISTRIBUTE_CYCLIC, abi::DISTRIBUTE_DFLT_DARG) => 1,
            (abi::DISTRIBUTE_BLOCK, 1..) if argument as usize >= least => argument as usize,
            (abi::DISTRIBUTE_CYCLIC, 1..) => argument as usize,
            (abi::DISTRIBUTE_BLOCK | abi::DISTRIBUTE_CYCLIC, _) => {
                bail!(
                    Arg,
                    "blocks of {argument} cannot cover dimension {dimension}, which has {size} elements"
                )
            }
            _ => bail!(Arg, "{distribution} is not a distribution"),
        };
        Ok(Self {
            size,
            first: block.saturating_mul(coordinate),
            block,
            step: block.saturating_mul(processes),
        })
    }

    /// What falls to `rank`, of the `ranks` in a row-major grid of processes.
    pub fn shares(
        (rank, ranks): (c_int, c_int),
        sizes: &[usize],
        distributions: impl IntoIterator<Item = (c_int, c_int)>,
        grid: &[c_int],
    ) -> Result<Vec<Self>> {
        let product = grid.iter().try_fold(1, |so_far: c_int, &along| so_far.checked_mul(along.max(0)));
        if product != Some(ranks) {
            let grid = grid.to_vec();
            bail!(Arg, "a grid of {grid:?} does not have {ranks} processes");
        }
        if !(0..ranks).contains(&rank) {
            bail!(Arg, "there is no rank {rank} among {ranks}");
        }
        let mut beneath = ranks;
        let share = |(dimension, distribution): (usize, _)| {
            let processes = grid[dimension];
            beneath /= processes;
            let coordinate = (rank / beneath % processes) as usize;
            Self::share(dimension, sizes[dimension], distribution, processes as usize, coordinate)
        };
        distributions.into_iter().enumerate().map(share).collect()
    }

    /// One whole dimension of `inner`, of which only the chosen ones hold data.
    fn of(&self, inner: Form) -> Option<Form> {
        let &Self { size, first, block, step } = self;
        let bytes = |elements: usize| inner.extent().checked_mul(isize::try_from(elements).ok()?);
        let whole = size.checked_sub(first.saturating_add(block)).map_or(0, |spare| spare / step + 1);
        let last = first.saturating_add(step.saturating_mul(whole)).min(size);
        let blocks =
            (bytes(first.min(size))?, inner.times(block.min(size))?.repeated(whole, bytes(step.min(size))?)?);
        let remnant = (bytes(last)?, inner.times(block.min(size - last))?);
        Form::gather([Some(blocks), Some(remnant)])?.resized(0, bytes(size)?)
    }
}

impl Datatype {
    pub fn part_of_array(
        &self,
        mut dimensions: Vec<Selection>,
        order: c_int,
        recipe: Recipe,
    ) -> Result<DatatypeHandle> {
        match order {
            _ if dimensions.is_empty() => bail!(Arg, "ndims is 0, but an array has at least one dimension"),
            abi::ORDER_C => dimensions.reverse(),
            abi::ORDER_FORTRAN => {}
            _ => bail!(Arg, "order is {order}, which is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN"),
        }
        self.derive(
            dimensions.iter().try_fold(self.form.clone(), |inner, dimension| dimension.of(inner)),
            recipe,
        )
    }
}
