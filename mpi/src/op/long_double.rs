//! Reductions on `long double` and quadruple precision, whose arithmetic is in `long_double.c`.

use weft_transport::Reduce;
use weft_transport::raw::Span;

use super::{Op, Reduction};

const SIZE: usize = 16;

struct InC {
    element_size: usize,
    fold: unsafe extern "C" fn(left: *const u8, right: *const u8, into: *mut u8, bytes: usize),
}

impl Reduce for InC {
    fn element_size(&self) -> usize {
        self.element_size
    }

    unsafe fn combine_into(&self, left: Span, right: Span, into: Span) {
        // SAFETY: the function stays within that many bytes of each, and needs no alignment.
        unsafe { (self.fold)(left.pointer(), right.pointer(), into.pointer(), into.len) }
    }
}

macro_rules! in_c {
    ($op:ident, $element_size:expr, $($name:ident => $function:ident),*) => {{
        unsafe extern "C" {
            $(fn $function(left: *const u8, right: *const u8, into: *mut u8, bytes: usize);)*
        }
        match $op {
            $(Op::$name => Some(const { &InC { element_size: $element_size, fold: $function } }),)*
            _ => None,
        }
    }};
}

pub fn real(op: Op) -> Option<Reduction> {
    in_c!(op, SIZE,
        Sum => weft_long_double_sum, Product => weft_long_double_product,
        Min => weft_long_double_min, Max => weft_long_double_max)
}

pub fn complex(op: Op) -> Option<Reduction> {
    in_c!(op, 2 * SIZE, Sum => weft_long_double_complex_sum, Product => weft_long_double_complex_product)
}

pub fn located(op: Op) -> Option<Reduction> {
    in_c!(op, SIZE + size_of::<i32>(),
        MinLocated => weft_long_double_min_located, MaxLocated => weft_long_double_max_located)
}

/// Fortran's `REAL*16`.
pub fn quad(op: Op) -> Option<Reduction> {
    in_c!(op, SIZE,
        Sum => weft_long_double_quad_sum, Product => weft_long_double_quad_product,
        Min => weft_long_double_quad_min, Max => weft_long_double_quad_max)
}

pub fn quad_complex(op: Op) -> Option<Reduction> {
    in_c!(op, 2 * SIZE,
        Sum => weft_long_double_quad_complex_sum, Product => weft_long_double_quad_complex_product)
}
