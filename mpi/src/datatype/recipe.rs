//! The call that made a datatype, which a program can ask to have back.

use std::ffi::c_int;
use std::sync::Arc;

use super::Datatype;
use crate::error::{Result, bail};

/// The arguments, sorted by their type in the call.
#[derive(Default)]
pub struct Recipe {
    pub combiner: c_int,
    pub integers: Vec<c_int>,
    pub addresses: Vec<isize>,
    pub large_counts: Vec<i64>,
    pub datatypes: Vec<Arc<Datatype>>,
    /// It was a `_c` call, which takes both counts and distances as `MPI_Count`.
    large: bool,
}

impl Recipe {
    pub fn new(combiner: c_int, large: bool) -> Self {
        Self { combiner, large, ..Self::default() }
    }

    pub fn integers(mut self, values: &[c_int]) -> Self {
        self.integers.extend(values);
        self
    }

    pub fn counts(self, values: &[usize]) -> Self {
        self.offsets(values.iter().map(|&value| value as isize))
    }

    /// Distances in elements, which are passed as counts are.
    pub fn offsets(mut self, values: impl IntoIterator<Item = isize>) -> Self {
        if self.large {
            self.large_counts.extend(values.into_iter().map(|value| value as i64));
        } else {
            self.integers.extend(values.into_iter().map(|value| value as c_int));
        }
        self
    }

    /// Distances in bytes.
    pub fn distances(mut self, values: &[isize]) -> Self {
        if self.large {
            return self.offsets(values.iter().copied());
        }
        self.addresses.extend(values);
        self
    }

    pub fn of(mut self, datatype: &Datatype) -> Self {
        self.datatypes.push(datatype.share());
        self
    }

    /// The depth of what it makes. Other calls deepen a copy plan only by doubling its size, which soon overflows.
    pub(super) fn depth(&self) -> usize {
        let deepest = self.datatypes.iter().map(|datatype| datatype.depth).max().unwrap_or(0);
        deepest + usize::from(self.datatypes.len() > 1)
    }

    /// For a call that has nowhere to put large counts.
    pub fn require_small(&self) -> Result<&Self> {
        if !self.large_counts.is_empty() {
            bail!(Type, "the datatype was made by a large-count call, so only the _c form can decode it");
        }
        Ok(self)
    }
}
