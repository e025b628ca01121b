//! What being in a job costs a rank.

use std::time::Duration;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use weft_transport::{Any, Group, Job, Op};

use crate::suite::TAG;
use crate::trial::Trial;
use crate::{Error, Result};

/// Enough for a group to take to shared memory for its collectives.
const COLLECTIVES: usize = 16;
/// Ranks that share few cores take a while to stop polling.
const TIME_TO_FALL_ASLEEP: Duration = Duration::from_millis(300);

/// What the ranks of a job find out about themselves. Memory is private, or a share of what is shared.
#[derive(Debug, Deserialize, Serialize)]
pub struct Footprint {
    /// The mean over ranks, after collectives and an exchange with each of two neighbours.
    pub rank_bytes: f64,
    /// Rank 0's, after an exchange with every other as well.
    pub hub_bytes: f64,
    /// Rank 0's test of a receive from any of them, while they sleep.
    pub idle_test_ns: f64,
}

impl Footprint {
    /// All of two or more ranks call this, and rank 0 gets the figures. The test is timed for `time`.
    pub fn measure(job: &Job, time: Duration) -> Result<Option<Self>> {
        let (world, size) = (job.world(), job.world().size());
        let (me, others) = (world.rank().0, 1..size);
        (0..COLLECTIVES)
            .try_for_each(|_| world.barrier().and(world.allreduce_in_place(&mut [0.0], Op::Sum)))?;
        exchange(world, [(me + 1) % size, (me + size - 1) % size])?;
        // Every page that will be shared is by now.
        world.barrier()?;
        let mut total = [memory()?];
        world.allreduce_in_place(&mut total, Op::Sum)?;
        if me > 0 {
            world.recv(&mut [0_u8; 0], 0, TAG)?;
            exchange(world, [0])?;
            world.recv(&mut [0_u8; 0], 0, TAG)?;
            return Ok(None);
        }
        let tell_all = || others.clone().try_for_each(|rank| world.send(&[0_u8; 0], rank, TAG));
        tell_all()?;
        exchange(world, others.clone())?;
        let hub_bytes = memory()?;
        thread::sleep(TIME_TO_FALL_ASLEEP);
        let idle_test_ns = idle_test(job, time)?;
        tell_all()?;
        Ok(Some(Self { rank_bytes: total[0] / f64::from(size), hub_bytes, idle_test_ns }))
    }
}

/// Swaps 1 KiB with each of `peers`.
fn exchange(group: &Group, peers: impl IntoIterator<Item = u32> + Clone) -> Result<()> {
    let sends =
        Vec::from_iter(peers.clone().into_iter().map(|peer| group.isend(vec![1_u8; 1024], peer, TAG)));
    peers.into_iter().try_for_each(|peer| group.recv(&mut [0_u8; 1024], peer, TAG).map(drop))?;
    sends.into_iter().try_for_each(|send| Ok(_ = send.wait()?))
}

fn idle_test(job: &Job, time: Duration) -> Result<f64> {
    let (world, trial) = (job.world(), Trial { job, group: job.solo(), bytes: 0, time });
    let receive = world.irecv(Vec::<u8>::new(), Any, TAG);
    let test = |rounds| (0..rounds).all(|_| !receive.test()).then_some(()).ok_or(Error::WrongTest("done"));
    let samples = trial.sample(1, |rounds| trial.timed(|| test(rounds)))?;
    world.send(&[0_u8; 0], 0, TAG)?;
    receive.wait()?;
    Ok(samples.summary().median_ns)
}

/// Leaves out mapped files, whose share would only fall as the job grows.
fn memory() -> Result<f64> {
    let text = fs::read_to_string("/proc/self/smaps_rollup").unwrap_or_default();
    let kibibytes = |name| {
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB")?.trim().parse::<f64>().ok())
    };
    let total: Option<f64> = ["Pss_Anon:", "Pss_Shmem:"].into_iter().map(kibibytes).sum();
    Ok(1024.0 * total.ok_or(Error::NoMemoryFigures)?)
}
