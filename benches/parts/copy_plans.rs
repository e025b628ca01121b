//! Packing and unpacking about 64 KiB by the layouts that programs use most.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use weft_fabric::{Buffer, Layout, Span};

const BYTES: usize = 64 << 10;

pub fn bench(criterion: &mut Criterion) {
    let half = |run: usize| Layout::bytes(run).with_extent(2 * run as isize);
    let fields = [(0, 4), (8, 8), (24, 1)].map(|(at, len)| (at, Layout::bytes(len)));
    let layouts = [
        ("contiguous", Layout::bytes(8)),
        ("runs of 8", half(8)),
        ("runs of 256", half(256)),
        ("structures", Layout::sequence(fields).with_extent(32)),
        ("face of a cube", Layout::repeat(16, 128, &Layout::bytes(8)).with_extent(4096)),
    ];
    let mut group = criterion.benchmark_group("copy plans");
    for (name, layout) in layouts {
        let count = BYTES / layout.size();
        let mut memory = Vec::from_iter((0..count * layout.extent() as usize).map(|at| (at % 251) as u8));
        let mut expected = Vec::new();
        layout.for_each_run(count, |start, len| expected.extend_from_slice(&memory[start as usize..][..len]));
        let mut packed = vec![0; expected.len()];
        let buffer = Buffer::laid_out(memory.as_mut_ptr(), &layout, count);
        let room = Span::new(packed.as_mut_ptr(), packed.len());
        // SAFETY: both vectors are long enough, and outlive these.
        let (pack, unpack) =
            unsafe { (|| black_box(buffer).pack(0, room), || black_box(buffer).unpack(0, room)) };
        pack();
        group.throughput(Throughput::Bytes(room.len as u64));
        group.bench_function(BenchmarkId::new("unpack", name), |timer| timer.iter(unpack));
        group.bench_function(BenchmarkId::new("pack", name), |timer| timer.iter(pack));
        assert!(packed == expected, "{name}");
    }
}
