//! The engine's parts, each timed alone on one core. Every bench checks its result before or after it is timed.

mod copy_plans;
mod matcher;
mod reductions;
mod ring;

/// What the ring is built from.
mod sync {
    pub use std::sync::atomic::AtomicU64;
}

fn main() {
    let mut criterion = criterion::Criterion::default().configure_from_args();
    for bench in [ring::bench, matcher::bench, copy_plans::bench, reductions::bench] {
        bench(&mut criterion);
    }
    criterion.final_summary();
}
