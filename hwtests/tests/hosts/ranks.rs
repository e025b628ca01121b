//! Lets a test be its own rank program: its jobs run this binary again, on the calling test alone.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, process, ptr, thread};

use tempfile::TempDir;
use weft_hwtests::rig::{Host, Job, Network};
use weft_transport::{Group, Result, wait_all};

/// Set in the ranks: a label for each. Pairs with the same label must use shm, and others tcp.
pub const NODES: &str = "WEFT_TEST_NODES";
/// Set in the ranks if the fabric between hosts must be another than tcp.
pub const NETWORK: &str = "WEFT_TEST_NETWORK";
const CUES: &str = "WEFT_TEST_CUES";
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The calling test's rank program.
pub struct Ranks {
    test: String,
}

impl Ranks {
    /// In a rank, this runs `body` and exits. So it comes first in a test.
    pub fn running(body: impl FnOnce(&Group) -> Result<()>) -> Self {
        Self::running_job(|job| body(job.world()))
    }

    /// The same, for a body that needs more than the world.
    pub fn running_job(body: impl FnOnce(&weft_transport::Job) -> Result<()>) -> Self {
        let Ok(nodes) = env::var(NODES) else {
            return Self { test: thread::current().name().unwrap().into() };
        };
        let job = weft_transport::Job::join().unwrap_or_else(|error| fail(error));
        body(&job).and_then(|()| check_fabrics(job.world(), &nodes)).unwrap_or_else(|error| fail(error));
        job.finish().unwrap_or_else(|error| fail(error));
        process::exit(0);
    }

    /// A job with a rank on each of `hosts`, in which only ranks of one host are to share memory.
    pub fn on<'a>(&self, hosts: impl IntoIterator<Item = &'a Host>) -> Job<'a> {
        let hosts: Vec<&Host> = hosts.into_iter().collect();
        let label = |host: &&Host| hosts.iter().position(|other| ptr::eq(*other, *host)).unwrap().to_string();
        let nodes = hosts.iter().map(label).collect::<Vec<_>>().join(",");
        Job::new(hosts, env::current_exe().unwrap())
            .args(["--exact", &self.test, "--ignored", "--nocapture", "--quiet"])
            .env(NODES, nodes)
    }
}

fn fail(error: weft_transport::Error) -> ! {
    eprintln!("error: {error}");
    process::exit(1);
}

fn check_fabrics(world: &Group, nodes: &str) -> Result<()> {
    let nodes: Vec<&str> = nodes.split(',').collect();
    let network = env::var(NETWORK).unwrap_or("tcp".into());
    for peer in others(world) {
        if world.counters(peer)?.messages_received > 0 {
            let expected = if nodes[peer as usize] == nodes[world.rank().index()] { "shm" } else { &network };
            assert_eq!(world.fabric(peer)?.as_deref(), Some(expected), "to rank {peer}");
        }
    }
    Ok(())
}

/// Runs a job that must fail by itself, and returns the first error that a rank reported.
#[track_caller]
pub fn error_of(job: &Job<'_>) -> String {
    let (outcome, text) = job.output();
    let error = text.lines().find_map(|line| line.strip_prefix("error: ")).filter(|_| outcome.code == 1);
    error.unwrap_or_else(|| panic!("expected an error, not {outcome:?}\n{text}")).into()
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

pub fn two_hosts() -> (Network, Host, Host) {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    (network, a, b)
}

/// Signals between a test and its ranks that do not go through Weft: files in a folder.
pub struct Cues(PathBuf);

impl Cues {
    /// In a rank.
    pub fn get() -> Self {
        Self(env::var_os(CUES).expect("the job was not directed").into())
    }

    pub fn give(&self, cue: &str) {
        fs::write(self.0.join(cue), "").unwrap();
    }

    pub fn is_given(&self, cue: &str) -> bool {
        self.0.join(cue).exists()
    }

    #[track_caller]
    pub fn wait(&self, cue: &str) {
        let start = Instant::now();
        while !self.is_given(cue) {
            assert!(start.elapsed() < PATIENCE && !self.is_given(ENDED), "the cue {cue:?} never came");
            thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }
}

/// Given when a directed job has ended.
pub const ENDED: &str = "ended";

/// Has `run` run `job` while `director` acts on it.
pub fn direct<'a, T>(
    job: Job<'a>,
    run: impl FnOnce(&Job<'a>) -> T,
    director: impl FnOnce(&Cues) + Send,
) -> T {
    struct Curtain<'a>(&'a Cues);
    impl Drop for Curtain<'_> {
        fn drop(&mut self) {
            self.0.give(ENDED);
        }
    }
    let folder = TempDir::new().unwrap();
    let cues = Cues(folder.path().into());
    thread::scope(|scope| {
        scope.spawn(|| director(&cues));
        let _curtain = Curtain(&cues);
        run(&job.env(CUES, folder.path()))
    })
}

/// In the ranks: once all are here, gives the cue "ready" and waits for "go".
pub fn pause(world: &Group) -> Result<()> {
    world.barrier()?;
    let cues = Cues::get();
    cues.give(&format!("paused-{}", world.rank()));
    if world.rank() == 0 {
        others(world).for_each(|rank| cues.wait(&format!("paused-{rank}")));
        cues.give("ready");
    }
    cues.wait("go");
    Ok(())
}

pub fn others(world: &Group) -> impl Iterator<Item = u32> + Clone {
    (0..world.size()).filter(|&rank| world.rank() != rank)
}

/// Bytes that differ for each seed and length.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed ^ (len as u64) << 32).fill(&mut bytes);
    bytes
}

/// Every pair swaps and checks a message of each length, all started at once.
pub fn swap(world: &Group, lengths: &[usize]) -> Result<()> {
    let messages = || others(world).flat_map(|peer| lengths.iter().map(move |&len| (peer, len)));
    let seed = |from: u32, to: u32| u64::from(from << 16 | to);
    let me = world.rank().0;
    let sends: Vec<_> =
        messages().map(|(peer, len)| world.isend(noise(seed(me, peer), len), peer, 0)).collect();
    for (peer, len) in messages() {
        assert!(world.recv_vec::<u8>(peer, 0)?.0 == noise(seed(peer, me), len), "{len} bytes came wrong");
    }
    wait_all(sends).map(drop)
}

/// A short, a medium and a long message between every pair.
pub fn converse(world: &Group) -> Result<()> {
    swap(world, &[8, 40_000, 1 << 20])
}
