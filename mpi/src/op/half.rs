//! Reductions on Fortran's `REAL*2`, which are worked in single precision.

use half::f16;
use weft_transport::reduction;

use super::{Op, Reduction, complex_product, folding};

fn widen(bits: u16) -> f32 {
    f16::from_bits(bits).to_f32()
}

fn narrow(value: f32) -> u16 {
    f16::from_f32(value).to_bits()
}

pub fn real(op: Op) -> Option<Reduction> {
    match op {
        Op::Sum => folding!(|a, b| narrow(widen(a) + widen(b))),
        Op::Product => folding!(|a, b| narrow(widen(a) * widen(b))),
        Op::Min => folding!(|a, b| narrow(widen(a).min(widen(b)))),
        Op::Max => folding!(|a, b| narrow(widen(a).max(widen(b)))),
        _ => None,
    }
}

pub fn complex(op: Op) -> Option<Reduction> {
    match op {
        Op::Sum => folding!(|a: [u16; 2], b| [0, 1].map(|part| narrow(widen(a[part]) + widen(b[part])))),
        Op::Product => folding!(|a: [u16; 2], b| complex_product(a.map(widen), b.map(widen)).map(narrow)),
        _ => None,
    }
}
