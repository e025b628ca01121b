//! A random program that checks all that it receives, to be run for a long time while things go wrong around it.
//!
//! Every rank draws the same numbers, and so knows what each of the others does.

mod collectives;
mod exchange;
mod visitors;

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use weft_transport::{Group, Job, Op, Result};

pub use self::visitors::visit_if_asked;

const THREADS: usize = 3;
/// Windows and pools grow to their limits at random times, and the C library keeps what it has freed.
const MOST_GROWTH_KIB: u64 = 96 << 10;

/// How long a soak lasts: `WEFT_SOAK_SECONDS`, or a few.
pub fn duration() -> Duration {
    Duration::from_secs(number("WEFT_SOAK_SECONDS").unwrap_or(6))
}

/// `WEFT_TEST_SEED`, or always the same.
pub fn seed() -> u64 {
    number("WEFT_TEST_SEED").unwrap_or(1)
}

fn number(variable: &str) -> Option<u64> {
    Some(env::var(variable).ok()?.parse().unwrap_or_else(|error| panic!("{variable}: {error}")))
}

/// One rank's part, with messages of up to `longest` bytes. The test must begin with [`visit_if_asked`].
pub fn run(job: &Job, longest: usize) -> Result<()> {
    let (world, mut random) = (job.world(), Rng::with_seed(seed()));
    let groups = (0..THREADS).map(|_| world.duplicate()).collect::<Result<Vec<_>>>()?;
    let mut phase = |time| -> Result<Usage> {
        let start = Instant::now();
        let rounds = thread::scope(|scope| {
            let threads = groups.iter().map(|group| (group, random.fork())).map(|(group, random)| {
                scope.spawn(move || {
                    rounds(job, group, random, longest, start + time).unwrap_or_else(|error| fail(error))
                })
            });
            let threads: Vec<_> = threads.collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum::<u64>()
        });
        world.barrier()?;
        let usage = Usage::now();
        println!("rank {}: {rounds} rounds, {usage:?}", world.rank());
        Ok(usage)
    };
    let (early, late) = (phase(duration() / 3)?, phase(duration() * 2 / 3)?);
    // A link is made when a lane first needs it, and a connection may be in the middle of being made again.
    let most_descriptors = early.descriptors + 16 * world.size() as usize;
    assert!(
        late.descriptors <= most_descriptors && late.memory_kib <= early.memory_kib + MOST_GROWTH_KIB,
        "{early:?} grew to {late:?}"
    );
    Ok(())
}

/// The other threads and ranks would wait for this one for ever.
fn fail(cause: impl std::fmt::Display) -> ! {
    eprintln!("error: {cause}, with WEFT_TEST_SEED={}", seed());
    std::process::exit(1)
}

/// Plays rounds until some rank finds that it is past `end`, and counts them.
fn rounds(job: &Job, group: &Group, mut random: Rng, longest: usize, end: Instant) -> Result<u64> {
    let (aside, mut count) = (group.duplicate()?, 0);
    loop {
        let script = &mut random.fork();
        let play = std::panic::AssertUnwindSafe(|| match script.u8(..16) {
            0..8 => exchange::play(group, script, longest),
            8 => exchange::cancel_sends(&aside, script, longest),
            9..13 => collectives::play(group, script, longest),
            13 => collectives::play_in_parts(group, script, longest),
            14 => visitors::bridge_halves(job, group, script, longest),
            _ => visitors::host_and_kill(job, group, script, longest),
        });
        std::panic::catch_unwind(play).unwrap_or_else(|_| fail(format_args!("round {count} went wrong")))?;
        // This also keeps one round's wildcards from the next round's messages.
        let mut over = [u8::from(Instant::now() > end)];
        group.allreduce_in_place(&mut over, Op::Max)?;
        count += 1;
        if over == [1] {
            return Ok(count);
        }
    }
}

/// A length whose logarithm is even between nothing and `longest`.
fn length(random: &mut Rng, longest: usize) -> usize {
    let bound = longest >> random.u32(..=longest.ilog2());
    random.usize(..=bound)
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[derive(Debug)]
struct Usage {
    descriptors: usize,
    memory_kib: u64,
}

impl Usage {
    fn now() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let kib = |line: &str| {
            let figure = line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:"))?;
            figure.split_whitespace().next()?.parse::<u64>().ok()
        };
        let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
        Self { descriptors, memory_kib: status.lines().filter_map(kib).sum() }
    }
}
