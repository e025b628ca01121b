//! Overlapping the slow waits of independent scenarios.

use std::fmt::Debug;
use std::thread;

/// Runs `scenario` for every case at once. A panic names its case.
pub fn together<T: Debug + Send>(cases: impl IntoIterator<Item = T>, scenario: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for case in cases {
            let thread = thread::Builder::new().name(format!("{case:?}"));
            thread.spawn_scoped(scope, || scenario(case)).expect("cannot start a thread");
        }
    });
}
