//! The one order in which operands are combined.
//!
//! The first few are paired off, leaving a power of two, and those form a perfect binary tree. Left stays left,
//! so an operation need not commute.

use std::ops::Range;

use weft_fabric::Span;

use super::Steps;
use super::steps::{Shorthand, nth};

/// The leaves of the perfect tree over so many operands.
#[derive(Clone, Copy)]
pub(super) struct Core {
    pub size: u32,
    /// How many of the first leaves are pairs.
    pairs: u32,
}

impl Core {
    #[inline]
    pub fn of(operands: u32) -> Self {
        let size = 1 << operands.ilog2();
        Self { size, pairs: operands - size }
    }

    /// The first operand of a leaf.
    #[inline]
    pub fn first(self, leaf: u32) -> u32 {
        leaf + leaf.min(self.pairs)
    }

    pub fn leaf(self, operand: u32) -> u32 {
        operand - operand.div_ceil(2).min(self.pairs)
    }

    /// The other operand of the same leaf.
    pub fn twin(self, operand: u32) -> Option<u32> {
        (operand < 2 * self.pairs).then_some(operand ^ 1)
    }
}

/// Memory for [`fold`] to work in, given how many operands there are and how long.
#[inline(always)]
pub(super) fn workspace(steps: &mut impl Steps, operands: u32, len: usize) -> Span {
    if operands > 2 {
        steps.scratch(len * (operands.ilog2() as usize + 1))
    } else {
        Span { address: 0, len: 0 }
    }
}

/// Combines these operands into `into`, which may be one of them.
#[inline(always)]
pub(super) fn fold<S: Steps>(
    steps: &mut S,
    members: Range<u32>,
    operand: &impl Fn(&mut S, u32) -> Span,
    work: Span,
    into: Span,
) {
    let (left, right) = match members.len() {
        1 => {
            let only = operand(steps, members.start);
            return steps.copy(only, into);
        }
        2 => (operand(steps, members.start), operand(steps, members.start + 1)),
        _ => halves(steps, members, operand, (work, 0), into.len),
    };
    steps.combine(left, right, into);
}

/// The results of the two branches. They are left in the blocks of `work` from `depth` on, if anywhere new.
fn halves<S: Steps>(
    steps: &mut S,
    Range { start, end }: Range<u32>,
    operand: &impl Fn(&mut S, u32) -> Span,
    (work, depth): (Span, u32),
    len: usize,
) -> (Span, Span) {
    let core = Core::of(end - start);
    let middle = start + core.first(core.size / 2);
    let mut branch = |members: Range<u32>, depth| {
        if members.len() == 1 {
            return operand(steps, members.start);
        }
        let (left, right) = halves(steps, members, operand, (work, depth), len);
        steps.combine(left, right, nth(work, depth, len));
        nth(work, depth, len)
    };
    (branch(start..middle, depth), branch(middle..end, depth + 1))
}
