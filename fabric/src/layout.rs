//! Copy plans for memory that is not in one piece.

use std::ptr;
use std::sync::Arc;

use crate::Span;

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
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    Run,
    Repeat { stride: isize, inner: Arc<Layout> },
    Sequence(Arc<[Part]>),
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
        Self { offset: 0, size: len, extent: len as isize, shape: Shape::Run }
    }

    /// `count` copies of `inner`, each `stride` bytes after the one before. Its extent is `count * stride`.
    ///
    /// # Panics
    /// If the packed size overflows.
    pub fn repeat(count: usize, stride: isize, inner: &Layout) -> Self {
        let size = inner.size.checked_mul(count).expect("a layout is larger than the address space");
        let extent = stride.wrapping_mul(count as isize);
        let (offset, shape) = match inner.shape {
            _ if size == 0 => (0, Shape::Run),
            _ if count == 1 => (inner.offset, inner.shape.clone()),
            Shape::Run if stride == inner.size as isize => (inner.offset, Shape::Run),
            _ => (0, Shape::Repeat { stride, inner: Arc::new(inner.clone()) }),
        };
        Self { offset, size, extent, shape }
    }

    /// Layouts at displacements from the base, in order. Its extent reaches the end of the furthest.
    ///
    /// # Panics
    /// If the packed size overflows.
    pub fn sequence(members: impl IntoIterator<Item = (isize, Layout)>) -> Self {
        let mut parts: Vec<Part> = Vec::new();
        let (mut size, mut extent) = (0_usize, 0);
        for (displacement, mut layout) in members.into_iter().filter(|(_, layout)| layout.size > 0) {
            extent = displacement.wrapping_add(layout.extent).max(extent);
            layout.offset = layout.offset.wrapping_add(displacement);
            let start = size;
            size = size.checked_add(layout.size).expect("a layout is larger than the address space");
            match parts.last_mut() {
                Some(last) if last.layout.runs_into(&layout) => last.layout.size += layout.size,
                _ => parts.push(Part { start, layout }),
            }
        }
        match parts.len() {
            0 => Self::bytes(0),
            1 => parts.remove(0).layout.with_extent(extent),
            _ => Self { offset: 0, size, extent, shape: Shape::Sequence(parts.into()) },
        }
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

    /// Where `count` elements begin, if together they are one run of bytes.
    #[inline]
    pub(crate) fn run_offset(&self, count: usize) -> Option<isize> {
        let adjacent = count == 1 || self.extent == self.size as isize;
        (self.size == 0 || count == 0 || matches!(self.shape, Shape::Run) && adjacent).then_some(self.offset)
    }

    fn runs_into(&self, next: &Layout) -> bool {
        matches!((&self.shape, &next.shape), (Shape::Run, Shape::Run))
            && self.offset.wrapping_add_unsigned(self.size) == next.offset
    }

    /// Copies between `packed` and the elements at `base`, leaving out their first `skip` packed bytes.
    #[inline(never)]
    pub(crate) unsafe fn copy_repeats(&self, direction: Direction, base: usize, skip: usize, packed: Span) {
        // SAFETY: the caller vouches for the memory.
        unsafe { self.copy_strided(direction, base, self.extent, skip, packed) }
    }

    unsafe fn copy_strided(
        &self,
        direction: Direction,
        base: usize,
        stride: isize,
        skip: usize,
        packed: Span,
    ) {
        let mut element = base.wrapping_add_signed(stride.wrapping_mul((skip / self.size) as isize));
        let (mut skip, mut done) = (skip % self.size, 0);
        while done < packed.len {
            let left = packed.len - done;
            let whole = if skip == 0 && matches!(self.shape, Shape::Run) { left / self.size } else { 0 };
            let len = if whole > 0 { whole * self.size } else { left.min(self.size - skip) };
            let part = packed.part(done, len);
            // SAFETY: these elements are among those that the caller vouches for.
            unsafe {
                if whole > 0 {
                    direction.copy_runs(element.wrapping_add_signed(self.offset), stride, self.size, part);
                } else {
                    self.copy_element(direction, element, skip, part);
                }
            }
            element = element.wrapping_add_signed(stride.wrapping_mul(whole.max(1) as isize));
            (skip, done) = (0, done + len);
        }
    }

    unsafe fn copy_element(&self, direction: Direction, base: usize, skip: usize, packed: Span) {
        let origin = base.wrapping_add_signed(self.offset);
        match &self.shape {
            // SAFETY: the run is part of the element that the caller vouches for.
            Shape::Run => unsafe { direction.copy(origin + skip, packed.address, packed.len) },
            // SAFETY: so is each repeat.
            Shape::Repeat { stride, inner } => unsafe {
                inner.copy_strided(direction, origin, *stride, skip, packed);
            },
            Shape::Sequence(parts) => {
                let first = parts.partition_point(|part| part.start <= skip) - 1;
                let mut done = 0;
                for part in parts[first..].iter().take_while(|part| part.start < skip + packed.len) {
                    let within = skip + done - part.start;
                    let len = (part.layout.size - within).min(packed.len - done);
                    // SAFETY: and so is each part.
                    unsafe { part.layout.copy_element(direction, origin, within, packed.part(done, len)) };
                    done += len;
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Pack,
    Unpack,
}

impl Direction {
    /// Copies one run. Short ones avoid a call to `memcpy`, which would cost as much as the rest of a send.
    #[inline(always)]
    pub(crate) unsafe fn copy(self, spread: usize, packed: usize, len: usize) {
        let (from, to) = match self {
            Self::Pack => (spread, packed),
            Self::Unpack => (packed, spread),
        };
        let (from, to) =
            (ptr::with_exposed_provenance::<u8>(from), ptr::with_exposed_provenance_mut::<u8>(to));
        // SAFETY: the caller vouches for both runs; each arm stays within `len` bytes.
        unsafe {
            let both_ends = |width: usize| {
                ptr::copy_nonoverlapping(from, to, width);
                ptr::copy_nonoverlapping(from.add(len - width), to.add(len - width), width);
            };
            match len {
                8..=16 => both_ends(8),
                33.. => ptr::copy_nonoverlapping(from, to, len),
                17..=32 => both_ends(16),
                4..=7 => both_ends(4),
                2..=3 => both_ends(2),
                1 => to.write(from.read()),
                0 => {}
            }
        }
    }

    /// Copies runs of `len` bytes that lie `stride` apart.
    unsafe fn copy_runs(self, first: usize, stride: isize, len: usize, packed: Span) {
        #[inline(always)]
        unsafe fn each(direction: Direction, first: usize, stride: isize, len: usize, packed: Span) {
            for index in 0..packed.len / len {
                let run = first.wrapping_add_signed(stride.wrapping_mul(index as isize));
                // SAFETY: the caller vouches for every run.
                unsafe { direction.copy(run, packed.address + index * len, len) };
            }
        }
        // SAFETY: every arm is the same loop, compiled for a constant direction and width.
        unsafe {
            match (self, len) {
                (Self::Pack, 4) => each(Self::Pack, first, stride, 4, packed),
                (Self::Pack, 8) => each(Self::Pack, first, stride, 8, packed),
                (Self::Pack, 16) => each(Self::Pack, first, stride, 16, packed),
                (Self::Unpack, 4) => each(Self::Unpack, first, stride, 4, packed),
                (Self::Unpack, 8) => each(Self::Unpack, first, stride, 8, packed),
                (Self::Unpack, 16) => each(Self::Unpack, first, stride, 16, packed),
                _ => each(self, first, stride, len, packed),
            }
        }
    }
}
