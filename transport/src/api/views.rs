//! Messages whose bytes are not in one piece.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use weft_fabric::{Buffer, Layout};

use crate::{Element, ErrorKind, Readable, Result, Stable, Writable};

/// Equally spaced blocks of an array, counted in elements.
#[derive(Clone, Copy, Debug)]
pub struct Strides {
    /// Where the first block begins.
    pub start: usize,
    /// How many blocks there are.
    pub count: usize,
    /// How long each is.
    pub block: usize,
    /// From the start of one to the start of the next.
    pub stride: usize,
}

/// Chosen elements of an array, sent or received as one message with no copy in between.
///
/// ```
/// use weft_transport::{Strides, View};
/// # weft_transport::Job::threads(1, |world| {
/// let matrix: Vec<u32> = (0..9).collect();
/// let column = View::strided(&matrix[..], Strides { start: 1, count: 3, block: 1, stride: 3 })?;
/// world.send(&column, 0, 0)?;
///
/// let mut received = [0_u32; 3];
/// world.recv(&mut received, 0, 0)?;
/// assert_eq!(received, [1, 4, 7]);
/// # Ok(()) }).unwrap();
/// ```
pub struct View<B> {
    array: B,
    layout: Arc<Layout>,
    /// The array must have this many elements.
    reach: usize,
}

impl<T: Element, B: Deref<Target = [T]>> View<B> {
    /// Equally spaced blocks, such as a column of a matrix.
    pub fn strided(array: B, strides: Strides) -> Result<Self> {
        let Strides { start, count, block, stride } = strides;
        let last = count
            .checked_sub(1)
            .map_or(Some(0), |last| last.checked_mul(stride)?.checked_add(start)?.checked_add(block));
        let fits =
            |&reach: &usize| reach <= array.len() && count.checked_mul(block * size_of::<T>()).is_some();
        let Some(reach) = last.filter(|_| block <= array.len()).filter(fits) else {
            return Err(
                ErrorKind::Buffer(format!("{strides:?} does not fit in {} elements", array.len())).into()
            );
        };
        let blocks = Layout::repeat(count, bytes::<T>(stride), &Layout::bytes(block * size_of::<T>()));
        Ok(Self { array, layout: Layout::sequence([(bytes::<T>(start), blocks)]).into(), reach })
    }

    /// The given ranges of elements, in that order.
    pub fn ranges(array: B, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<Self> {
        let (mut parts, mut reach) = (Vec::new(), 0);
        for range in ranges {
            let Some(elements) = array.get(range.clone()) else {
                return Err(
                    ErrorKind::Buffer(format!("{range:?} does not fit in {} elements", array.len())).into()
                );
            };
            parts.push((bytes::<T>(range.start), Layout::bytes(size_of_val(elements))));
            reach = range.end.max(reach);
        }
        Ok(Self { array, layout: Layout::sequence(parts).into(), reach })
    }

    /// The whole array.
    pub fn into_inner(self) -> B {
        self.array
    }
}

fn bytes<T>(elements: usize) -> isize {
    elements.wrapping_mul(size_of::<T>()) as isize
}

// SAFETY: the layout stays within `reach`, which is checked against this very slice.
unsafe impl<T: Element, B: Deref<Target = [T]>> Readable for View<B> {
    fn describe(&self) -> Buffer {
        Buffer::laid_out(self.array[..self.reach].as_ptr().cast(), &self.layout, 1)
    }
}

// SAFETY: as above.
unsafe impl<T: Element, B: DerefMut<Target = [T]>> Writable for View<B> {
    fn describe_mut(&mut self) -> Buffer {
        Buffer::laid_out(self.array[..self.reach].as_mut_ptr().cast(), &self.layout, 1)
    }
}

// SAFETY: neither the array nor the layout moves with the view.
unsafe impl<B: Stable> Stable for View<B> {}

/// Separate arrays, sent or received as one message with no copy in between.
///
/// ```
/// use weft_transport::Scattered;
/// # weft_transport::Job::threads(1, |world| {
/// world.send(b"headerbody", 0, 0)?;
/// let (mut header, mut body) = ([0_u8; 6], [0_u8; 4]);
/// world.recv(&mut Scattered::new(vec![&mut header[..], &mut body[..]]), 0, 0)?;
/// assert_eq!((&header, &body), (b"header", b"body"));
/// # Ok(()) }).unwrap();
/// ```
pub struct Scattered<B> {
    arrays: Vec<B>,
    /// Made at the first use, and again for each receive, from the arrays' addresses.
    layout: std::sync::OnceLock<Arc<Layout>>,
}

impl<B> Scattered<B> {
    /// These arrays, one after another.
    pub fn new(arrays: Vec<B>) -> Self {
        Self { arrays, layout: Default::default() }
    }

    /// The arrays.
    pub fn into_inner(self) -> Vec<B> {
        self.arrays
    }
}

fn absolute<T>(arrays: impl Iterator<Item = (*const T, usize)>) -> Arc<Layout> {
    Layout::sequence(
        arrays.map(|(start, len)| (start.expose_provenance() as isize, Layout::bytes(len * size_of::<T>()))),
    )
    .into()
}

// SAFETY: the arrays are on the heap, and are not borrowed mutably again without the layout being made anew.
unsafe impl<T: Element, B: Deref<Target = [T]>> Readable for Scattered<B> {
    fn describe(&self) -> Buffer {
        let arrays = self.arrays.iter().map(|array| &**array).map(|array| (array.as_ptr(), array.len()));
        Buffer::laid_out(std::ptr::null(), self.layout.get_or_init(|| absolute(arrays)), 1)
    }
}

// SAFETY: as above.
unsafe impl<T: Element, B: DerefMut<Target = [T]>> Writable for Scattered<B> {
    fn describe_mut(&mut self) -> Buffer {
        let arrays = self
            .arrays
            .iter_mut()
            .map(|array| &mut **array)
            .map(|array| (array.as_mut_ptr().cast_const(), array.len()));
        self.layout = absolute(arrays).into();
        self.describe()
    }
}

// SAFETY: neither the arrays nor the layout move with it.
unsafe impl<B: Stable> Stable for Scattered<B> {}
