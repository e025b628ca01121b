//! The distribution of an operation's time.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

/// The histogram holds whole numbers, and some operations take less than a nanosecond.
const PICOSECONDS_PER_NANOSECOND: f64 = 1000.0;
const SIGNIFICANT_DIGITS: u8 = 3;

/// One sample for each timed batch: its time divided by its operations.
pub struct Samples {
    batch: usize,
    picoseconds: Histogram<u64>,
}

/// Times are for one operation.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub samples: u64,
    /// The operations in each sample.
    pub batch: usize,
    pub min_ns: f64,
    pub median_ns: f64,
    pub mean_ns: f64,
    pub p99_ns: f64,
    pub p999_ns: f64,
    pub max_ns: f64,
}

impl Samples {
    pub fn new(batch: usize) -> Self {
        Self { batch, picoseconds: Histogram::new(SIGNIFICANT_DIGITS).expect("up to 5 digits are allowed") }
    }

    pub fn record(&mut self, took: Duration) {
        let each = took.as_nanos() as f64 * PICOSECONDS_PER_NANOSECOND / self.batch as f64;
        self.picoseconds.record(each as u64).expect("the histogram grows to fit");
    }

    pub fn count(&self) -> u64 {
        self.picoseconds.len()
    }

    pub fn summary(&self) -> Summary {
        let quantile = |share| self.picoseconds.value_at_quantile(share) as f64 / PICOSECONDS_PER_NANOSECOND;
        Summary {
            samples: self.count(),
            batch: self.batch,
            min_ns: quantile(0.0),
            median_ns: quantile(0.5),
            mean_ns: self.picoseconds.mean().round() / PICOSECONDS_PER_NANOSECOND,
            p99_ns: quantile(0.99),
            p999_ns: quantile(0.999),
            max_ns: quantile(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, Samples};

    #[test]
    fn figures_are_per_operation() {
        let mut samples = Samples::new(100);
        (1..=100).for_each(|nanoseconds| samples.record(Duration::from_nanos(nanoseconds)));
        let summary = samples.summary();
        assert_eq!([summary.min_ns, summary.median_ns, summary.p99_ns], [0.01, 0.5, 0.99]);
        assert_eq!([summary.mean_ns, summary.max_ns], [0.505, 1.0]);
    }
}
