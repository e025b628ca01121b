//! String arguments. They are checked when used, because at all but a collective's root they may be rubbish.
//!
//! C ends a string with a zero. Fortran pads it with blanks to a length that it passes too.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::{ptr, slice};

use super::fortran::{Characters, NO_ARGUMENTS};
use super::parameter::{Array, C, Fortran, LargeC, Parameter, parameters_in};
use crate::error::{Result, bail};

/// A string that the program has vouched for.
#[derive(Clone, Copy)]
pub struct Text {
    start: *const c_char,
    /// Its length, if it is Fortran's.
    padded: Option<usize>,
    name: &'static str,
}

/// An array of strings. In C the first points at pointers, and in Fortran it is the first string.
#[derive(Clone, Copy)]
pub struct Texts {
    first: Text,
    /// How many of Fortran's strings lie from one of these to the next.
    stride: usize,
}

/// An array of argument lists, or `MPI_ARGVS_NULL`.
#[derive(Clone, Copy)]
pub struct ArgumentLists(Text);

/// Where a string goes, whose room is another argument of the call.
pub struct TextBuffer(Text);

/// Where a string goes, with room for `ROOM` bytes including C's terminator.
pub struct TextOut<const ROOM: c_int>(Room);

/// Implements [`Parameter`] for types that are made from a [`Text`], and that C passes as the given pointer.
macro_rules! strings {
    ($($pointer:ty => $type:ty, $make:expr;)*) => {$(
        parameters_in! {
            [C LargeC] (raw: $pointer, name) -> $type {
                Ok($make(Text { start: raw as _, padded: None, name }))
            }
            [Fortran] (raw: Characters<$pointer>, name) -> $type {
                Ok($make(Text::padded(raw.start as _, raw.length, name)))
            }
        }
    )*};
}

strings! {
    *const c_char => Text, std::convert::identity;
    *mut *mut c_char => Texts, |first| Texts { first, stride: 1 };
    *mut *mut *mut c_char => ArgumentLists, ArgumentLists;
    *mut c_char => TextBuffer, TextBuffer;
}

impl<B, const ROOM: c_int> Parameter<B> for TextOut<ROOM>
where
    TextBuffer: Parameter<B>,
{
    type Raw = <TextBuffer as Parameter<B>>::Raw;

    unsafe fn accept(raw: Self::Raw, name: &'static str) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe { TextBuffer::accept(raw, name) }?.room(ROOM as usize).map(Self)
    }
}

impl Text {
    fn padded(start: *const c_char, length: usize, name: &'static str) -> Self {
        let none = NO_ARGUMENTS.iter().any(|variable| variable.as_ptr().addr() == start.addr());
        Self { start: if none { ptr::null() } else { start }, padded: Some(length), name }
    }

    /// Without the blanks that Fortran has after it.
    pub fn get(self) -> Result<&'static [u8]> {
        let Self { start, padded, name } = self;
        if start.is_null() {
            bail!(Arg, "{name} is a null pointer");
        }
        // SAFETY: `accept` was promised a string of that length, or a terminated one.
        Ok(unsafe {
            match padded {
                Some(length) => slice::from_raw_parts(start.cast::<u8>(), length).trim_ascii_end(),
                None => CStr::from_ptr(start).to_bytes(),
            }
        })
    }

    /// Also without the blanks that Fortran has before it, as for keys, values and commands.
    pub fn trimmed(self) -> Result<&'static [u8]> {
        self.get().map(|text| if self.padded.is_some() { text.trim_ascii_start() } else { text })
    }

    /// Taking this for the first of an array, the element at `index`, which is within it.
    fn element(self, index: usize) -> Self {
        let start = match self.padded {
            _ if self.start.is_null() => self.start,
            Some(length) => self.start.wrapping_add(index * length),
            // SAFETY: `accept` was promised that many pointers.
            None => unsafe { *self.start.cast::<*const c_char>().add(index) },
        };
        Self { start, ..self }
    }
}

impl Texts {
    /// `index` is below the length that the call's other arguments give.
    pub fn at(self, index: usize) -> Text {
        self.first.element(index * self.stride)
    }

    /// As a list that a null pointer ends, or in Fortran a blank string. `MPI_ARGV_NULL` is an empty one.
    pub fn arguments(self) -> Vec<&'static [u8]> {
        let listed = (0..).map_while(|index| self.at(index).trimmed().ok());
        listed.take_while(|argument| self.first.padded.is_none() || !argument.is_empty()).collect()
    }
}

impl ArgumentLists {
    /// `index` is below `count`. Fortran's lists are the rows of a matrix.
    pub fn at(self, index: usize, count: usize) -> Texts {
        Texts { first: self.0.element(index), stride: self.0.padded.map_or(1, |_| count) }
    }
}

impl TextBuffer {
    /// `size` counts a terminator, even in Fortran.
    pub fn room(self, size: usize) -> Result<Room> {
        let Text { start, padded, name } = self.0;
        let cells = Array::new(start.cast_mut(), name).cells(padded.unwrap_or(size))?;
        let longest = size.saturating_sub(1).min(cells.len());
        Ok(Room { cells, longest, padded: padded.is_some() })
    }
}

pub struct Room {
    cells: &'static [Cell<c_char>],
    longest: usize,
    padded: bool,
}

impl Room {
    /// Writes as much as fits, and gives the length written.
    pub fn set(self, text: &[u8]) -> c_int {
        let text = &text[..text.len().min(self.longest)];
        let ending =
            if self.padded { std::iter::repeat_n(&b' ', usize::MAX) } else { std::iter::repeat_n(&0, 1) };
        self.cells.iter().zip(text.iter().chain(ending)).for_each(|(place, &byte)| place.set(byte as c_char));
        text.len() as c_int
    }
}

impl<const ROOM: c_int> TextOut<ROOM> {
    /// Writes as much as fits, and gives the length written.
    pub fn set(self, text: &[u8]) -> c_int {
        self.0.set(text)
    }
}
