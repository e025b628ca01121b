//! Where a datatype's bytes are: a copy plan, with MPI's bounds around it.
//!
//! Everything here gives `None` if a size or a bound would overflow.

use std::cmp::{self, Ordering};

use weft_transport::Layout;

#[derive(Clone)]
pub struct Form {
    /// Its extent is the distance between the bounds.
    layout: Layout,
    /// Lower and upper. A datatype that holds nothing at all has none.
    bounds: Option<[Bound; 2]>,
    alignment: usize,
}

#[derive(Clone, Copy)]
struct Bound {
    at: isize,
    basis: Basis,
}

/// What a bound rests on. In a larger datatype, each overrides those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    /// There is only a marker for the other bound. MPICH then leaves this one at 0.
    Nothing,
    Data,
    /// The program set it.
    Marker,
}

impl Bound {
    fn moved(self, by: isize) -> Option<Self> {
        Some(Self { at: if self.basis == Basis::Nothing { 0 } else { self.at.checked_add(by)? }, ..self })
    }

    fn outermost(self, other: Self, outer: fn(isize, isize) -> isize) -> Self {
        match self.basis.cmp(&other.basis) {
            Ordering::Greater => self,
            Ordering::Less => other,
            Ordering::Equal => Self { at: outer(self.at, other.at), ..self },
        }
    }
}

impl Form {
    pub fn bytes(size: usize, alignment: usize) -> Self {
        let bounds = [0, size as isize].map(|at| Bound { at, basis: Basis::Data });
        Self { layout: Layout::bytes(size), bounds: Some(bounds), alignment }
    }

    /// `MPI_LB`, or `MPI_UB`.
    pub fn marker(lower: bool) -> Self {
        let bound = |set| Bound { at: 0, basis: if set { Basis::Marker } else { Basis::Nothing } };
        Self { bounds: Some([lower, !lower].map(bound)), ..Self::bytes(0, 1) }
    }

    fn new(layout: Layout, bounds: Option<[Bound; 2]>, alignment: usize) -> Option<Self> {
        let extent = bounds.map_or(Some(0), |[lower, upper]| upper.at.checked_sub(lower.at))?;
        let reach = layout.reach(1)?;
        reach.end.checked_sub(reach.start)?;
        Some(Self { layout: layout.with_extent(extent), bounds, alignment })
    }

    /// `count` of these, one after another.
    pub fn times(&self, count: usize) -> Option<Self> {
        self.repeated(count, self.extent())
    }

    /// `count` of these, `stride` bytes apart.
    pub fn repeated(&self, count: usize, stride: isize) -> Option<Self> {
        let Some([lower, upper]) = self.bounds.filter(|_| count > 0) else {
            return Self::new(Layout::bytes(0), None, 1);
        };
        let last = stride.checked_mul(isize::try_from(count - 1).ok()?)?;
        let bounds = [lower.moved(last.min(0))?, upper.moved(last.max(0))?];
        Self::new(Layout::checked_repeat(count, stride, &self.layout)?, Some(bounds), self.alignment)
    }

    /// Forms at displacements in bytes.
    pub fn gather(members: impl IntoIterator<Item = Option<(isize, Self)>>) -> Option<Self> {
        let (mut layouts, mut bounds, mut alignment) = (Vec::new(), None::<[Bound; 2]>, 1);
        for member in members {
            let (displacement, form) = member?;
            let Some([lower, upper]) = form.bounds else { continue };
            let (lower, upper) = (lower.moved(displacement)?, upper.moved(displacement)?);
            let [lowest, highest] = bounds.unwrap_or([lower, upper]);
            bounds = Some([lowest.outermost(lower, cmp::min), highest.outermost(upper, cmp::max)]);
            alignment = alignment.max(form.alignment);
            layouts.push((displacement, form.layout));
        }
        Self::new(Layout::checked_sequence(layouts)?, bounds, alignment)
    }

    /// Padded at the end as a C struct is, unless the program has set a bound.
    pub fn padded(self) -> Option<Self> {
        let Some([lower, upper]) =
            self.bounds.filter(|bounds| bounds.iter().all(|bound| bound.basis == Basis::Data))
        else {
            return Some(self);
        };
        let padding = self.extent().wrapping_neg().rem_euclid(self.alignment as isize);
        Self::new(self.layout, Some([lower, upper.moved(padding)?]), self.alignment)
    }

    pub fn resized(&self, lower: isize, extent: isize) -> Option<Self> {
        let bounds = [lower, lower.checked_add(extent)?].map(|at| Bound { at, basis: Basis::Marker });
        Self::new(self.layout.clone(), Some(bounds), self.alignment)
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn lower_bound(&self) -> isize {
        self.bounds.map_or(0, |[lower, _]| lower.at)
    }

    pub fn extent(&self) -> isize {
        self.layout.extent()
    }
}
