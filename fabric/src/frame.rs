//! The parts of a frame.

use std::marker::PhantomData;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Buffer, Span};

/// A payload of up to this many bytes is never split.
pub const WHOLE_PAYLOAD: usize = 32;

/// The fixed part of a frame. A fabric carries it unread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Header(pub [u64; 3]);

/// Bytes to be sent, which may be scattered over memory.
#[derive(Clone, Copy)]
pub struct Outgoing<'a> {
    buffer: Buffer,
    start: usize,
    lifetime: PhantomData<&'a [u8]>,
}

impl<'a> From<&'a [u8]> for Outgoing<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self { buffer: Buffer::contiguous(bytes.as_ptr(), bytes.len()), start: 0, lifetime: PhantomData }
    }
}

impl Outgoing<'_> {
    /// The packed bytes of `buffer` from `start` on.
    ///
    /// # Safety
    /// `buffer` is readable for the lifetime chosen, and `start` is at most its length.
    #[inline(always)]
    pub unsafe fn new(buffer: Buffer, start: usize) -> Self {
        Self { buffer, start, lifetime: PhantomData }
    }

    /// How many bytes there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The first `len` bytes, or all if there are fewer.
    #[inline(always)]
    pub fn prefix(self, len: usize) -> Self {
        Self { buffer: self.buffer.prefix(self.start.saturating_add(len)), ..self }
    }

    /// All but the first `len` bytes.
    #[inline(always)]
    pub fn after(self, len: usize) -> Self {
        Self { start: self.start + len.min(self.len()), ..self }
    }

    /// Where the bytes are, if they are in one piece.
    #[inline(always)]
    pub fn span(&self) -> Option<Span> {
        self.buffer.span().map(|whole| whole.part(self.start, self.len()))
    }

    /// Fills `out` with the first bytes.
    #[inline(always)]
    pub fn copy_to(&self, out: &mut [u8]) {
        // SAFETY: `out` is exclusively ours.
        unsafe { self.copy_to_span(Span::new(out.as_mut_ptr(), out.len())) }
    }

    /// Fills `out` with the first bytes.
    ///
    /// # Safety
    /// `out` is writable.
    #[inline(always)]
    pub unsafe fn copy_to_span(&self, out: Span) {
        assert!(out.len <= self.len());
        // SAFETY: the buffer is readable by construction, and the range was just checked.
        unsafe { self.buffer.pack(self.start, out) }
    }
}

/// Copies the first span to the second, which is valid, as long and apart from it.
pub type Copier = unsafe fn(Span, Span);

/// Bytes that have arrived. The peer may still be able to write them, so they can only be copied out.
#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    span: Span,
    copier: Option<Copier>,
    lifetime: PhantomData<&'a [u8]>,
}

impl<'a> From<&'a [u8]> for Incoming<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self { span: Span::new(bytes.as_ptr(), bytes.len()), copier: None, lifetime: PhantomData }
    }
}

impl Incoming<'_> {
    /// The bytes in `span`.
    ///
    /// # Safety
    /// `span` is readable for the lifetime chosen.
    #[inline(always)]
    pub unsafe fn new(span: Span) -> Self {
        Self { span, copier: None, lifetime: PhantomData }
    }

    /// Bytes that are already at the place that [`crate::Sink::destination`] gave for them.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn in_place(span: Span) -> Self {
        Self { span, copier: Some(|from, to| assert_eq!(from, to)), lifetime: PhantomData }
    }

    /// Has the bytes copied out with `copier`, unless they are to be scattered.
    #[inline(always)]
    pub fn copied_by(self, copier: Copier) -> Self {
        Self { copier: Some(copier), ..self }
    }

    /// How many bytes there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.span.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.span.len == 0
    }

    /// Copies the bytes to packed position `offset` of `buffer`, dropping those that fall past its end.
    ///
    /// # Safety
    /// `buffer` is writable.
    #[inline(always)]
    pub unsafe fn copy_into(&self, buffer: &Buffer, offset: usize) {
        let Some(room) = buffer.len().checked_sub(offset) else { return };
        let bytes = self.span.part(0, self.span.len.min(room));
        // SAFETY: the span is readable by construction and was cut to fit.
        unsafe {
            match self.copier.zip(buffer.span()) {
                Some((copy, whole)) => copy(bytes, whole.part(offset, bytes.len)),
                None => buffer.unpack(offset, bytes),
            }
        }
    }

    /// Copies as many of the bytes as fit to the start of `out`.
    #[inline(always)]
    pub fn copy_to(&self, out: &mut [u8]) {
        // SAFETY: `out` is exclusively ours.
        unsafe { self.copy_into(&Buffer::contiguous(out.as_mut_ptr(), out.len()), 0) }
    }

    /// The bytes as one value, if they are exactly as long as it.
    #[inline(always)]
    pub fn read<T: FromBytes + IntoBytes>(&self) -> Option<T> {
        let mut value = T::new_zeroed();
        self.copy_to(value.as_mut_bytes());
        (self.len() == size_of::<T>()).then_some(value)
    }
}
