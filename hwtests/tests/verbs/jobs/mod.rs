//! Jobs over verbs. Each test is its own rank program.

mod one_guest;
mod suites;
mod two_guests;

use std::process;

use weft_fabric::conformance::noise;
use weft_transport::{Error, Group, Job, Result, wait_all};

/// In a rank, runs `body` and exits. So it comes first in a test.
fn as_rank(body: impl FnOnce(&Group) -> Result<()>) {
    as_part_of_job(|job| body(job.world()));
}

fn as_part_of_job(body: impl FnOnce(&Job) -> Result<()>) {
    if std::env::var_os("PMI_RANK").is_none() {
        return;
    }
    let job = Job::join().unwrap_or_else(|error| fail(error));
    body(&job).and_then(|()| job.finish()).unwrap_or_else(|error| fail(error));
    process::exit(0);
}

fn fail(error: Error) -> ! {
    eprintln!("error: {error}");
    process::exit(1);
}

fn others(world: &Group) -> impl Iterator<Item = u32> + Clone {
    (0..world.size()).filter(|&rank| world.rank() != rank)
}

/// Every pair swaps short, medium and long messages, all started at once and unlike those of other rounds.
fn converse(world: &Group, round: usize) -> Result<()> {
    let lengths = || (8..40).chain([40_000, 3 << 19]).map(|len| len + round);
    let messages = || others(world).flat_map(|peer| lengths().map(move |len| (peer, len)));
    let sends: Vec<_> =
        messages().map(|(peer, len)| world.isend(noise(len + peer as usize), peer, 0)).collect();
    for (peer, len) in messages() {
        assert!(
            world.recv_vec::<u8>(peer, 0)?.0 == noise(len + world.rank().index()),
            "{len} bytes came wrong"
        );
    }
    wait_all(sends)?;
    world.barrier()
}

#[track_caller]
fn assert_fabric(world: &Group, peer: u32, fabric: &str) {
    assert_eq!(world.fabric(peer).unwrap().as_deref(), Some(fabric), "to rank {peer}");
}
