//! Reductions on 16-bit reals, which are worked in single precision. `BRAIN` selects bfloat16.

use half::{bf16, f16};
use weft_transport::reduction;

use super::{Op, Reduction, complex_product, folding};

fn widen<const BRAIN: bool>(bits: u16) -> f32 {
    if BRAIN { bf16::from_bits(bits).to_f32() } else { f16::from_bits(bits).to_f32() }
}

fn narrow<const BRAIN: bool>(value: f32) -> u16 {
    if BRAIN { bf16::from_f32(value).to_bits() } else { f16::from_f32(value).to_bits() }
}

fn widely<const BRAIN: bool>(a: u16, b: u16, function: impl Fn(f32, f32) -> f32) -> u16 {
    narrow::<BRAIN>(function(widen::<BRAIN>(a), widen::<BRAIN>(b)))
}

pub fn real<const BRAIN: bool>(op: Op) -> Option<Reduction> {
    match op {
        Op::Sum => folding!(|a, b| widely::<BRAIN>(a, b, |a, b| a + b)),
        Op::Product => folding!(|a, b| widely::<BRAIN>(a, b, |a, b| a * b)),
        Op::Min => folding!(|a, b| widely::<BRAIN>(a, b, f32::min)),
        Op::Max => folding!(|a, b| widely::<BRAIN>(a, b, f32::max)),
        _ => None,
    }
}

pub fn complex(op: Op) -> Option<Reduction> {
    match op {
        Op::Sum => {
            folding!(|a: [u16; 2], b| [0, 1].map(|part| widely::<false>(a[part], b[part], |a, b| a + b)))
        }
        Op::Product => folding!(|a: [u16; 2], b| {
            complex_product(a.map(widen::<false>), b.map(widen::<false>)).map(narrow::<false>)
        }),
        _ => None,
    }
}
