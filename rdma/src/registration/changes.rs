//! A process-wide log of address ranges whose pages may have changed. Readers never wait for a writer.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};

const REMEMBERED: usize = 1024;

static RANGES: [[AtomicUsize; 2]; REMEMBERED] = [const { [const { AtomicUsize::new(0) }; 2] }; REMEMBERED];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static WRITING: Mutex<()> = Mutex::new(());

/// Logs a range. This neither allocates nor frees.
pub(super) fn publish(range: Range<usize>) {
    let _turn = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    let [start, end] = &RANGES[COUNT.load(SeqCst) % REMEMBERED];
    start.store(range.start, SeqCst);
    end.store(range.end, SeqCst);
    COUNT.fetch_add(1, SeqCst);
}

/// One reader's place in the log. It yields each new range, or all of memory if it has missed some.
pub(super) struct Changes(usize);

impl Changes {
    pub fn from_now() -> Self {
        Self(COUNT.load(SeqCst))
    }
}

impl Iterator for Changes {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        if self.0 == COUNT.load(SeqCst) {
            return None;
        }
        let [start, end] = RANGES[self.0 % REMEMBERED].each_ref().map(|word| word.load(SeqCst));
        if COUNT.load(SeqCst) - self.0 >= REMEMBERED {
            *self = Self::from_now();
            return Some(0..usize::MAX);
        }
        self.0 += 1;
        Some(start..end)
    }
}
