//! What an accumulate does to the target's bytes.

use crate::Reduce;

/// Finds the reduction that a number stands for. It is the same function in every member.
pub type Reductions = fn(u64) -> Option<&'static dyn Reduce>;

/// An access that excludes all others of its kind.
#[derive(Clone, Copy)]
pub enum Change {
    /// Only reads.
    Keep {
        /// The size of the elements that must not be torn.
        element: usize,
    },
    /// Stores the operand.
    Replace {
        /// The size of the elements that must not be torn.
        element: usize,
    },
    /// Combines each element with the operand's.
    Combine {
        /// The number from which the window's [`Reductions`] finds `reduce`.
        code: u64,
        /// How.
        reduce: &'static dyn Reduce,
    },
    /// Stores the operand, one element of up to 16 bytes, if the target equals the start of `expected`.
    Swap {
        /// The value that the target must have.
        expected: [u8; 16],
    },
}

impl Change {
    /// The most bytes, up to `limit`, that can be changed apart from the rest.
    #[inline]
    pub(super) fn piece(self, limit: usize) -> usize {
        limit - limit % self.element()
    }

    #[inline]
    pub(super) fn element(self) -> usize {
        match self {
            Self::Keep { element } | Self::Replace { element } => element,
            Self::Combine { reduce, .. } => reduce.element_size(),
            Self::Swap { expected } => expected.len(),
        }
    }

    #[inline]
    pub(super) fn writes(self) -> bool {
        !matches!(self, Self::Keep { .. })
    }

    /// Unless it only reads, `operand` is as long as `target`.
    #[inline(always)]
    pub(super) fn apply(self, operand: &[u8], target: &mut [u8]) {
        match self {
            Self::Keep { .. } => {}
            Self::Combine { reduce, .. } => reduce.combine(operand, target),
            Self::Swap { expected } if !expected.starts_with(target) => {}
            Self::Replace { .. } | Self::Swap { .. } => target.copy_from_slice(operand),
        }
    }
}
