//! Combining two arrays into a third, from one element up to more than a core's cache holds.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use weft_fabric::Span;
use weft_transport::{Number, Op};

pub fn bench(criterion: &mut Criterion) {
    combine(criterion, "sum of f64", Op::Sum, [1.5, 2.0, 3.5_f64]);
    combine(criterion, "max of f32", Op::Max, [1.5, 2.0, 2.0_f32]);
    combine(criterion, "product of i32", Op::Product, [3, -2, -6_i32]);
    combine(criterion, "min of u8", Op::Min, [3, 2, 2_u8]);
}

fn combine<T: Number + PartialEq>(
    criterion: &mut Criterion,
    name: &str,
    op: Op,
    [left, right, result]: [T; 3],
) {
    let mut group = criterion.benchmark_group("reductions");
    for bytes in [8, 16 << 10, 4 << 20] {
        let mut arrays = [left, right, left].map(|value| vec![value; bytes / size_of::<T>()]);
        let [left, right, into] = arrays.each_mut().map(|array| Span::new(array.as_mut_ptr().cast(), bytes));
        // SAFETY: the arrays are apart, equally long, and outlive this.
        let combine = || unsafe { black_box(op.on::<T>()).combine_into(left, right, into) };
        combine();
        assert!(arrays[2].iter().all(|value| *value == result), "{name}");
        group.throughput(Throughput::Bytes(bytes as u64));
        group.bench_function(BenchmarkId::new(name, bytes), |timer| timer.iter(combine));
    }
}
