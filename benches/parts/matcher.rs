//! One match, and the entry that replaces it, in queues of several depths.

use criterion::{BenchmarkId, Criterion};
use weft_protocol::matcher::{Posted, Unexpected};
use weft_protocol::{ContextId, Envelope, Intent, Rank, Receive, Tag};

fn envelope(tag: u32) -> Envelope {
    Envelope::new(ContextId(1), Rank(0), Tag(tag))
}

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("matcher");
    for depth in [1, 1_000, 100_000] {
        let mut tags = (0..depth).rev().cycle();
        let mut next_tag = || tags.next().expect("it never ends");
        for (name, source) in [("posted", Some(Rank(0))), ("posted for any source", None)] {
            let mut posted = Posted::default();
            let receive = |tag| {
                let pattern = Envelope::pattern(ContextId(1), source, Some(Tag(tag)));
                Receive { link: None, pattern, intent: Intent::Peek }
            };
            // SAFETY: each operation is new.
            (0..depth).for_each(|tag| unsafe { posted.push(&receive(tag), Box::leak(Box::default())) });
            group.bench_function(BenchmarkId::new(name, depth), |timer| {
                timer.iter(|| {
                    let tag = next_tag();
                    let (_, operation) = posted.take(envelope(tag)).expect("every tag is posted");
                    // SAFETY: it has just left the queue.
                    unsafe { posted.push(&receive(tag), operation) };
                });
            });
        }
        let mut unexpected = Unexpected::default();
        (0..depth).for_each(|tag| _ = unexpected.push(envelope(tag), tag));
        group.bench_function(BenchmarkId::new("unexpected", depth), |timer| {
            timer.iter(|| {
                let tag = next_tag();
                let id = unexpected.find(envelope(tag)).expect("every tag has a message");
                assert_eq!(unexpected.remove(id).1, tag);
                unexpected.push(envelope(tag), tag)
            });
        });
    }
}
