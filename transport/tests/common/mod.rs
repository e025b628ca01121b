//! Runs a test's body in every rank of a real job, by starting the test binary again.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::time::Duration;

use weft_launch::{Outcome, Plan};
use weft_transport::{Group, Job, Options, Result, Settings};

/// Set in the ranks. Its value is the variant that they are to run.
const VARIANT: &str = "WEFT_TEST_VARIANT";
const LIMIT: Duration = Duration::from_secs(240);

/// Whether to do less of the same, because the machine is emulated or the fabric is one of many.
fn is_brief() -> bool {
    std::env::var_os("WEFT_TEST_BRIEF").is_some()
}

/// How often to repeat something that deserves `full` rounds.
pub fn rounds(full: usize) -> usize {
    if is_brief() { full.div_ceil(10) } else { full }
}

/// The variant that this process is a rank of, if it is one.
pub fn variant() -> Option<String> {
    std::env::var(VARIANT).ok()
}

/// A job that runs the current test again in each rank, through `wrapper` if that is not empty.
pub fn plan(ranks: u32, variant: &str, wrapper: &[&str]) -> Plan {
    let (binary, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let test = [
        binary.to_str().unwrap(),
        "--exact",
        thread.name().unwrap(),
        "--nocapture",
        "--include-ignored",
        "--quiet",
    ];
    let command = [wrapper, &test].concat();
    let plan = Plan::new(ranks, command[0])
        .args(&command[1..])
        .env(VARIANT, variant)
        .pin(Some(false))
        .timeout(LIMIT);
    // Nothing in these tests may listen beyond this host.
    plan.env("WEFT_INTERFACES", std::env::var_os("WEFT_INTERFACES").unwrap_or("127.0.0.1".into()))
}

/// Runs a job that must succeed, and returns its output.
pub fn succeed(plan: Plan) -> String {
    let (Outcome { code, cause }, output) = plan.output().unwrap();
    assert!(code == 0 && output.contains("1 passed"), "the job failed: {cause:?}\n{output}");
    output
}

/// As a rank: joins, runs `body` and finishes.
pub fn rank(body: impl FnOnce(&Group) -> Result<()>) {
    let job = Job::join().unwrap();
    body(job.world()).unwrap();
    job.finish().unwrap();
}

/// Runs `body` in each of so many processes.
pub fn job(ranks: u32, body: impl FnOnce(&Group) -> Result<()>) {
    jobs(&[ranks], body);
}

/// Runs `body` in a job of each size.
pub fn jobs(sizes: &[u32], body: impl FnOnce(&Group) -> Result<()>) {
    let is_wanted = |&&ranks: &&u32| !is_brief() || ranks <= 5 || ranks == sizes[0];
    match variant() {
        Some(_) => rank(body),
        None => sizes.iter().filter(is_wanted).for_each(|&ranks| drop(succeed(plan(ranks, "", &[])))),
    }
}

/// Bytes that differ for each seed and length.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed ^ (len as u64) << 20).fill(&mut bytes);
    bytes
}

/// The other rank of a pair.
pub fn other(world: &Group) -> u32 {
    world.rank().0 ^ 1
}

/// Sends noise of this length each way between a pair, and checks it.
pub fn swap_noise(world: &Group, len: usize) -> Result<()> {
    let sending = world.isend(noise(world.rank().0.into(), len), other(world), 1);
    let mut received = vec![0_u8; len + 1];
    let status = world.recv(&mut received, other(world), 1)?;
    assert!(
        status.bytes == len && received[..len] == noise(other(world).into(), len),
        "{len} bytes came wrong"
    );
    assert_eq!(received[len], 0, "a receive of {len} bytes overran");
    Ok(sending.wait().map(drop)?)
}

/// A field of `/proc/self/status`, in its own unit.
pub fn own_status(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// The processor time that this process has used.
pub fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().unwrap()
}

/// The environment's settings, but listening on loopback alone unless it says otherwise.
pub fn options() -> Options {
    let lookup = |name: &str| {
        std::env::var(name).ok().or_else(|| (name == "WEFT_INTERFACES").then(|| "127.0.0.1".into()))
    };
    Options { settings: Some(Settings::from_lookup(lookup).unwrap()), ..Options::default() }
}

/// Joins the job that this process was started in, or makes one of its own.
pub fn alone() -> Job {
    Job::join_with(options()).unwrap()
}
