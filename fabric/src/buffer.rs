//! Descriptions of application memory. They own nothing: whoever uses one vouches for it.

use std::ptr;

use crate::Layout;
use crate::layout::Direction;

/// A run of bytes in this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The address of the first byte.
    pub address: usize,
    /// The number of bytes.
    pub len: usize,
}

impl Span {
    /// The `len` bytes at `start`.
    #[inline(always)]
    pub fn new(start: *const u8, len: usize) -> Self {
        Self { address: start.expose_provenance(), len }
    }

    /// The first byte.
    #[inline(always)]
    pub fn pointer(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    /// The `len` bytes that begin `offset` bytes in.
    #[inline(always)]
    pub fn part(&self, offset: usize, len: usize) -> Self {
        debug_assert!(offset + len <= self.len);
        Self { address: self.address + offset, len }
    }

    /// Whether all of `inner` lies within.
    pub fn contains(&self, inner: Span) -> bool {
        let offset = inner.address.wrapping_sub(self.address);
        offset <= self.len && inner.len <= self.len - offset
    }
}

/// The memory of one message: a run of bytes, or repeats of a [`Layout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    base: usize,
    len: usize,
    /// Null for a run of bytes.
    layout: *const Layout,
}

// SAFETY: a buffer is only a description, and layouts are immutable.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl From<Span> for Buffer {
    #[inline(always)]
    fn from(span: Span) -> Self {
        Self { base: span.address, len: span.len, layout: ptr::null() }
    }
}

impl Buffer {
    /// No memory at all.
    pub const EMPTY: Self = Self { base: 1, len: 0, layout: ptr::null() };

    /// The `len` bytes at `start`.
    #[inline(always)]
    pub fn contiguous(start: *const u8, len: usize) -> Self {
        Self { base: start.expose_provenance(), len, layout: ptr::null() }
    }

    /// `count` repeats of `layout`, the first at `base`. The layout must stay put while the buffer is used.
    ///
    /// # Panics
    /// If the packed length overflows.
    #[inline(always)]
    pub fn laid_out(base: *const u8, layout: &Layout, count: usize) -> Self {
        let len = layout.size().checked_mul(count).expect("a buffer is longer than the address space");
        match layout.run_offset(count) {
            Some(offset) => Self::contiguous(base.wrapping_offset(offset), len),
            None => Self { base: base.expose_provenance(), len, layout },
        }
    }

    /// The number of bytes once packed.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no bytes.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first `len` packed bytes, or all if there are fewer.
    #[inline(always)]
    pub fn prefix(&self, len: usize) -> Self {
        Self { len: self.len.min(len), ..*self }
    }

    /// The same arrangement of bytes, `distance` higher in memory.
    #[inline(always)]
    pub fn shifted(&self, distance: usize) -> Self {
        Self { base: self.base.wrapping_add(distance), ..*self }
    }

    /// Visits each run of bytes in packed order, without touching it.
    ///
    /// # Safety
    /// The layout, if there is one, is still in place.
    pub unsafe fn for_each_run(&self, mut visit: impl FnMut(Span)) {
        // SAFETY: the caller's promise.
        let Some(layout) = (unsafe { self.layout.as_ref() }) else {
            return visit(Span { address: self.base, len: self.len });
        };
        // A prefix may end within an element.
        let mut left = self.len;
        layout.for_each_run(self.len.div_ceil(layout.size()), |offset, len| {
            if left > 0 {
                visit(Span { address: self.base.wrapping_add_signed(offset), len: len.min(left) });
            }
            left = left.saturating_sub(len);
        });
    }

    /// Where the bytes are, if they are in one piece.
    #[inline(always)]
    pub fn span(&self) -> Option<Span> {
        self.layout.is_null().then_some(Span { address: self.base, len: self.len })
    }

    /// Gives each run of its bytes, in packed order.
    ///
    /// # Safety
    /// Its layout, if it has one, still exists.
    pub unsafe fn for_each_span(&self, mut visit: impl FnMut(Span)) {
        // SAFETY: the caller's promise.
        match unsafe { self.layout.as_ref() } {
            _ if self.is_empty() => {}
            None => visit(Span { address: self.base, len: self.len }),
            Some(layout) => layout.for_each_run(self.len / layout.size(), |offset, len| {
                visit(Span { address: self.base.wrapping_add_signed(offset), len });
            }),
        }
    }

    /// Fills `packed` with the bytes from packed position `offset` on.
    ///
    /// # Safety
    /// The buffer is readable and has that many bytes; `packed` is writable and does not overlap it.
    #[inline(always)]
    pub unsafe fn pack(&self, offset: usize, packed: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.copy(Direction::Pack, offset, packed) }
    }

    /// Spreads `packed` over the buffer from packed position `offset` on.
    ///
    /// # Safety
    /// The buffer is writable and has room; `packed` is readable and does not overlap it.
    #[inline(always)]
    pub unsafe fn unpack(&self, offset: usize, packed: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.copy(Direction::Unpack, offset, packed) }
    }

    #[inline(always)]
    unsafe fn copy(&self, direction: Direction, offset: usize, packed: Span) {
        debug_assert!(offset + packed.len <= self.len);
        // SAFETY: a layout outlives the buffers that name it, and the caller vouches for the memory.
        unsafe {
            match self.layout.as_ref() {
                None => direction.copy(self.base + offset, packed.address, packed.len),
                Some(layout) => layout.copy_repeats(direction, self.base, offset, packed),
            }
        }
    }
}
