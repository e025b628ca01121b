//! Copy plans for memory that is not in one piece.

mod copy;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::copy::Direction;

const OVERFLOW: &str = "a layout is larger than the address space";

/// Which bytes around a base address make up one element, in the order in which they are sent.
///
/// Neighbouring runs are merged as a layout is built, and a copy can start at any packed position, so a
/// large message streams through a fabric without being packed first.
///
/// ```
/// use weft_fabric::Layout;
///
/// // One column of a 100 by 100 matrix of f64.
/// let column = Layout::repeat(100, 800, &Layout::bytes(8));
/// assert_eq!(column.size(), 800);
/// ```
#[derive(Clone, Debug)]
pub struct Layout {
    /// From the base address to the shape's origin.
    offset: isize,
    size: usize,
    extent: isize,
    /// From the base address to the lowest byte and past the highest.
    reach: Range<isize>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    Run,
    Repeat {
        count: usize,
        stride: isize,
        inner: Arc<Layout>,
    },
    /// A sequence of nothing but runs, which is smaller and quicker to copy this way.
    Runs(Arc<[Run]>),
    Sequence(Arc<[Part]>),
}

#[derive(Clone, Copy, Debug)]
struct Run {
    /// The packed position of its first byte.
    start: usize,
    offset: isize,
    len: usize,
}

#[derive(Debug)]
struct Part {
    /// The packed position of its first byte.
    start: usize,
    layout: Layout,
}

impl Layout {
    /// One run of `len` bytes.
    pub fn bytes(len: usize) -> Self {
        Self { offset: 0, size: len, extent: len as isize, reach: 0..len as isize, shape: Shape::Run }
    }

    /// `count` copies of `inner`, each `stride` bytes after the one before. Its extent is `count * stride`.
    ///
    /// # Panics
    /// If its size or an offset overflows.
    pub fn repeat(count: usize, stride: isize, inner: &Layout) -> Self {
        Self::checked_repeat(count, stride, inner).expect(OVERFLOW)
    }

    /// [`Self::repeat`], or `None` where that panics.
    pub fn checked_repeat(count: usize, stride: isize, inner: &Layout) -> Option<Self> {
        let size = inner.size.checked_mul(count).filter(|&size| size <= isize::MAX as usize)?;
        let (extent, reach) = (stride.wrapping_mul(count as isize), inner.reach_of_repeats(count, stride)?);
        let (offset, shape) = match &inner.shape {
            _ if size == 0 => (0, Shape::Run),
            shape if count == 1 => (inner.offset, shape.clone()),
            Shape::Run if stride == inner.size as isize => (inner.offset, Shape::Run),
            // Each repeat carries on where the last left off.
            Shape::Repeat { count: each, stride: step, inner: piece }
                if step.checked_mul(*each as isize) == Some(stride) =>
            {
                (inner.offset, Shape::Repeat { count: count * each, stride: *step, inner: piece.clone() })
            }
            _ => (0, Shape::Repeat { count, stride, inner: Arc::new(inner.clone()) }),
        };
        Some(Self { offset, size, extent, reach, shape })
    }

    /// Layouts at displacements from the base, in order. Its extent reaches the end of the furthest.
    ///
    /// # Panics
    /// If its size or an offset overflows.
    pub fn sequence(members: impl IntoIterator<Item = (isize, Layout)>) -> Self {
        Self::checked_sequence(members).expect(OVERFLOW)
    }

    /// [`Self::sequence`], or `None` where that panics.
    pub fn checked_sequence(members: impl IntoIterator<Item = (isize, Layout)>) -> Option<Self> {
        let mut parts: Vec<Part> = Vec::new();
        let (mut size, mut extent) = (0_usize, 0);
        for (displacement, layout) in members.into_iter().filter(|(_, layout)| layout.size > 0) {
            extent = displacement.wrapping_add(layout.extent).max(extent);
            let (start, layout) = (size, layout.moved(displacement)?);
            size = size.checked_add(layout.size).filter(|&size| size <= isize::MAX as usize)?;
            match parts.last_mut() {
                Some(Part { layout: last, .. }) if last.is_run() && last.runs_into(&layout) => {
                    (last.size, last.reach.end) = (last.size + layout.size, layout.reach.end);
                }
                _ => parts.push(Part { start, layout }),
            }
        }
        let reaches = parts.iter().map(|part| part.layout.reach.clone());
        let Some(reach) = reaches.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
            return Some(Self::bytes(0));
        };
        let shape = match &parts[..] {
            [only] => return Some(only.layout.clone().with_extent(extent)),
            _ if !parts.iter().all(|part| part.layout.is_run()) => Shape::Sequence(parts.into()),
            _ => Shape::of_runs(&parts),
        };
        Some(Self { offset: 0, size, extent, reach, shape })
    }

    fn moved(self, by: isize) -> Option<Self> {
        let reach = self.reach.start.checked_add(by)?..self.reach.end.checked_add(by)?;
        Some(Self { offset: self.offset.wrapping_add(by), reach, ..self })
    }

    /// Sets the distance between the elements of a buffer that holds several.
    #[must_use]
    pub fn with_extent(self, extent: isize) -> Self {
        Self { extent, ..self }
    }

    /// The number of bytes in one element once packed.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The distance between the elements of a buffer that holds several.
    pub fn extent(&self) -> isize {
        self.extent
    }

    /// The offsets from the base that `count` elements lie within, unless those overflow.
    pub fn reach(&self, count: usize) -> Option<Range<isize>> {
        self.reach_of_repeats(count, self.extent)
    }

    fn reach_of_repeats(&self, count: usize, stride: isize) -> Option<Range<isize>> {
        if count == 0 || self.size == 0 {
            return Some(0..0);
        }
        let last = stride.checked_mul(isize::try_from(count - 1).ok()?)?;
        Some(self.reach.start.checked_add(last.min(0))?..self.reach.end.checked_add(last.max(0))?)
    }

    /// Gives the offset from the base and the length of each run in `count` elements, in packed order.
    pub fn for_each_run(&self, count: usize, mut visit: impl FnMut(isize, usize)) {
        match self.run_offset(count) {
            Some(_) if count == 0 || self.size == 0 => {}
            Some(offset) => visit(offset, count * self.size),
            None => self.visit_repeats(0, count, self.extent, &mut visit),
        }
    }

    fn visit_repeats(&self, base: isize, count: usize, stride: isize, visit: &mut impl FnMut(isize, usize)) {
        let first = base.wrapping_add(self.offset);
        for origin in (0..count).map(|index| first.wrapping_add(stride.wrapping_mul(index as isize))) {
            match &self.shape {
                Shape::Run => visit(origin, self.size),
                Shape::Repeat { count, stride, inner } => inner.visit_repeats(origin, *count, *stride, visit),
                Shape::Runs(runs) => {
                    runs.iter().for_each(|run| visit(origin.wrapping_add(run.offset), run.len))
                }
                Shape::Sequence(parts) => {
                    parts.iter().for_each(|part| part.layout.visit_repeats(origin, 1, 0, visit));
                }
            }
        }
    }

    /// Where `count` elements begin, if together they are one run of bytes.
    #[inline]
    pub(crate) fn run_offset(&self, count: usize) -> Option<isize> {
        let adjacent = count == 1 || self.extent == self.size as isize;
        (self.size == 0 || count == 0 || self.is_run() && adjacent).then_some(self.offset)
    }

    #[inline]
    fn is_run(&self) -> bool {
        matches!(self.shape, Shape::Run)
    }

    fn runs_into(&self, next: &Layout) -> bool {
        next.is_run() && self.reach.end == next.reach.start
    }
}

impl Shape {
    /// For two or more runs. Programs often list runs that are in fact evenly spaced.
    fn of_runs(parts: &[Part]) -> Self {
        let step = |pair: &[Part]| {
            let (before, after) = (&pair[0].layout, &pair[1].layout);
            after.offset.checked_sub(before.offset).filter(|_| before.size == after.size)
        };
        match step(parts).filter(|&stride| parts.windows(2).all(|pair| step(pair) == Some(stride))) {
            Some(stride) => {
                Self::Repeat { count: parts.len(), stride, inner: parts[0].layout.clone().into() }
            }
            None => {
                let run = |part: &Part| Run {
                    start: part.start,
                    offset: part.layout.offset,
                    len: part.layout.size,
                };
                Self::Runs(parts.iter().map(run).collect())
            }
        }
    }
}
