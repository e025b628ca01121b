//! An access written down for the target to carry out: a heading, stripes, and then any operand.

use weft_fabric::Span;
use weft_protocol::LONGEST_CALL;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unalign};

use super::{Change, Reductions};

/// The most bytes of a part that one call touches.
pub(super) const MOST_BYTES: usize = 32 << 10;
/// With so many stripes a call is cut short. Finishing its last element can take a few more.
pub(super) const MANY_STRIPES: usize = 2048;
const _: () = assert!(MOST_BYTES + (MANY_STRIPES + 256) * size_of::<Stripe>() < LONGEST_CALL);

const KEEP: u8 = 0;
const REPLACE: u8 = 1;
const COMBINE: u8 = 2;
const SWAP: u8 = 3;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Heading {
    /// A reduction's code, or the value that a swap expects.
    detail: [u64; 2],
    stripes: u32,
    kind: u8,
    fetches: u8,
    unused: u16,
}

/// Equally long runs, equally far apart.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct Stripe {
    first: usize,
    /// It wraps, to go backwards.
    stride: usize,
    len: u32,
    count: u32,
}

impl Stripe {
    /// `run` has at most [`MOST_BYTES`].
    pub fn of(run: Span) -> Self {
        Self { first: run.address, stride: 0, len: run.len as u32, count: 1 }
    }

    /// Adds `run` if it carries on the pattern, and says whether it does.
    pub fn extend(&mut self, run: Span) -> bool {
        let stride = if self.count == 1 { run.address.wrapping_sub(self.first) } else { self.stride };
        let longer = Self { stride, count: self.count + 1, ..*self };
        let fits = longer.run(self.count) == run;
        if fits {
            *self = longer;
        }
        fits
    }

    fn run(self, index: u32) -> Span {
        Span {
            address: self.first.wrapping_add(self.stride.wrapping_mul(index as usize)),
            len: self.len as usize,
        }
    }
}

/// Writes all but the operand, and leaves room for that.
pub(super) fn write(change: Change, fetches: bool, stripes: &[Stripe], operand: usize) -> Vec<u8> {
    let (kind, detail) = match change {
        Change::Keep { .. } => (KEEP, [0; 2]),
        Change::Replace { .. } => (REPLACE, [0; 2]),
        Change::Combine { code, .. } => (COMBINE, [code, 0]),
        Change::Swap { expected } => (SWAP, zerocopy::transmute!(expected)),
    };
    let heading = Heading { detail, stripes: stripes.len() as u32, kind, fetches: fetches.into(), unused: 0 };
    let mut bytes = Vec::with_capacity(size_of::<Heading>() + size_of_val(stripes) + operand);
    bytes.extend_from_slice(heading.as_bytes());
    bytes.extend_from_slice(stripes.as_bytes());
    bytes
}

/// A call whose parts agree with each other. Its addresses are still unchecked.
pub(super) struct Call<'a> {
    pub change: Change,
    pub fetches: bool,
    pub operand: &'a [u8],
    /// The bytes in all its runs.
    pub len: usize,
    stripes: &'a [Unalign<Stripe>],
}

impl<'a> Call<'a> {
    pub fn read(bytes: &'a [u8], reductions: Reductions) -> Option<Self> {
        let (heading, rest) = Heading::read_from_prefix(bytes).ok()?;
        let (stripes, operand) =
            <[Unalign<Stripe>]>::ref_from_prefix_with_elems(rest, heading.stripes as usize).ok()?;
        let change = match (heading.kind, heading.detail) {
            (KEEP, _) => Change::Keep { element: 1 },
            (REPLACE, _) => Change::Replace { element: 1 },
            (COMBINE, [code, _]) => Change::Combine { code, reduce: reductions(code)? },
            (SWAP, expected) => Change::Swap { expected: zerocopy::transmute!(expected) },
            _ => return None,
        };
        let len = stripes.iter().map(Unalign::get).try_fold(0_usize, |sum, Stripe { len, count, .. }| {
            sum.checked_add(len as usize * count as usize).filter(|&sum| len > 0 && sum <= MOST_BYTES)
        })?;
        let call = Self { change, fetches: heading.fetches != 0, operand, len, stripes };
        (operand.len() == if change.writes() { len } else { 0 }).then_some(call)
    }

    pub fn runs(&self) -> impl Iterator<Item = Span> {
        self.stripes
            .iter()
            .map(Unalign::get)
            .flat_map(|stripe| (0..stripe.count).map(move |index| stripe.run(index)))
    }
}
