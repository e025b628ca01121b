//! Operations of all ranks.

use crate::Result;
use crate::samples::Samples;
use crate::trial::Trial;

/// Ranks start a batch up to one barrier apart, which would distort a shorter one.
const BARRIERS_PER_ROUND: usize = 32;

pub fn barrier(trial: &Trial) -> Result<Samples> {
    trial.sample(BARRIERS_PER_ROUND, |rounds| {
        trial.timed(|| Ok((0..rounds * BARRIERS_PER_ROUND).try_for_each(|_| trial.group.barrier())?))
    })
}
