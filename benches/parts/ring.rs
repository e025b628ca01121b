//! The ring's instructions, without the cache transfers that `weft bench latency` adds.

#[allow(dead_code, reason = "it has parts that only the fabric uses")]
#[path = "../../shm/src/ring.rs"]
mod real;

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

use criterion::{BenchmarkId, Criterion, Throughput};

use self::real::{Consumer, Producer, Ring};

const SLOTS: usize = 256;

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("ring");
    let (ring, mut producer, mut consumer) =
        (Box::<Ring<SLOTS>>::default(), Producer::default(), Consumer::default());
    group.bench_function("empty", |timer| timer.iter(|| assert!(consumer.peek(black_box(&ring)).is_none())));
    for burst in [1, 64] {
        group.throughput(Throughput::Elements(burst));
        group.bench_function(BenchmarkId::new("push and pop", burst), |timer| {
            timer.iter(|| {
                for number in 0..burst {
                    assert!(producer.has_room(&ring));
                    producer.push(black_box(&ring), 0, [number; 3], |body| body[0].store(number, Relaxed));
                }
                for number in 0..burst {
                    assert_eq!(consumer.peek(&ring).map(|entry| entry.body[0].load(Relaxed)), Some(number));
                    consumer.catch_up(&ring, consumer.advanced(), false);
                }
            });
        });
    }
}
