//! Timing one benchmark at one size.
//!
//! Work is done in batches. Rank 0 says how many rounds each has and when to stop, and its clock is the one
//! that counts.

use std::time::{Duration, Instant};

use weft_transport::{Group, Job};

use crate::Result;
use crate::samples::Samples;

/// A batch lasts at least this many readings of the clock, so that the clock adds about 1% at most.
const CLOCK_READINGS_PER_BATCH: u32 = 100;
/// Warming up takes this fraction of the measuring time.
const WARM_UP_DIVISOR: u32 = 5;
/// However slow they are, this many batches of the final length warm up, and this many are measured.
const FEWEST_BATCHES: u64 = 5;

/// What a benchmark is given.
pub struct Trial<'a> {
    pub job: &'a Job,
    /// The ranks that take part.
    pub group: &'a Group,
    /// The length of a message.
    pub bytes: usize,
    /// How long to measure for.
    pub time: Duration,
}

impl Trial<'_> {
    pub fn leads(&self) -> bool {
        self.group.rank() == 0
    }

    /// The other rank of a pair.
    pub fn peer(&self) -> u32 {
        self.group.rank().0 ^ 1
    }

    /// Calls `batch` again and again with a number of rounds, each of which is so many `operations`.
    ///
    /// `batch` prepares its buffers, does the rounds in [`Self::timed`], checks them, and returns that time.
    pub fn sample(
        &self,
        operations: usize,
        mut batch: impl FnMut(usize) -> Result<Duration>,
    ) -> Result<Samples> {
        let shortest = CLOCK_READINGS_PER_BATCH * clock_step();
        let (mut rounds, mut long_enough, start) = (1, 0, Instant::now());
        while self.as_led(long_enough < FEWEST_BATCHES || start.elapsed() < self.time / WARM_UP_DIVISOR)? {
            long_enough += 1;
            if self.as_led(batch(rounds)? < shortest)? {
                (rounds, long_enough) = (2 * rounds, 0);
            }
        }
        let (mut samples, start) = (Samples::new(rounds * operations), Instant::now());
        while self.as_led(samples.count() < FEWEST_BATCHES || start.elapsed() < self.time)? {
            samples.record(batch(rounds)?);
        }
        Ok(samples)
    }

    /// Times `work`, from when every rank is ready for it.
    pub fn timed(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.group.barrier()?;
        let start = Instant::now();
        work()?;
        let took = start.elapsed();
        // A rank that went on to check its payloads could take the processor from one that is still timing.
        self.group.barrier()?;
        Ok(took)
    }

    /// Rank 0's `decision`.
    fn as_led(&self, decision: bool) -> Result<bool> {
        let mut word = [u8::from(decision)];
        self.group.broadcast(&mut word, 0)?;
        Ok(word != [0])
    }
}

/// The cost of reading the clock, or its resolution if that is coarser.
fn clock_step() -> Duration {
    let step = || {
        let start = Instant::now();
        std::iter::repeat_with(|| start.elapsed()).find(|step| !step.is_zero())
    };
    let mut steps: Vec<_> = std::iter::from_fn(step).take(101).collect();
    steps.sort_unstable();
    steps[steps.len() / 2]
}
