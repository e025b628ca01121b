//! Every benchmark, declared once.

mod collective;
mod completion;
mod connection;
mod ping_pong;
mod queue;
mod stream;
mod threads;

use weft_transport::Tag;

use crate::Result;
use crate::samples::Samples;
use crate::trial::Trial;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const TAG: Tag = Tag(0);

/// Something that can be measured.
#[derive(Debug)]
pub struct Benchmark {
    /// What selects it.
    pub name: &'static str,
    /// The operation whose time it gives.
    pub about: &'static str,
    pub(crate) ranks: Ranks,
    /// Its default message lengths. With none, it takes no size.
    pub(crate) sizes: &'static [usize],
    pub(crate) rate: Option<Rate>,
    pub(crate) measure: fn(&Trial) -> Result<Samples>,
}

impl Benchmark {
    /// One that takes no size.
    const fn of_pair(
        name: &'static str,
        about: &'static str,
        measure: fn(&Trial) -> Result<Samples>,
    ) -> Self {
        Self { name, about, ranks: Ranks::Pair, sizes: &[], rate: None, measure }
    }
}

/// Who takes part.
#[derive(Debug)]
pub enum Ranks {
    /// The first rank and the last.
    Pair,
    All,
}

/// What to count per second.
#[derive(Debug, PartialEq, Eq)]
pub enum Rate {
    Messages,
    Bytes,
}

const STREAMS: &str = "one message, with its check, of all the 8-byte streams of so many pairs of threads";
const POSTED: &str = "one message, matched among so many receives";
const UNEXPECTED: &str = "one receive, matched among so many messages";

/// Every benchmark, in the order that they run by default.
pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark {
        name: "latency",
        about: "half a round trip, by blocking send and recv",
        ranks: Ranks::Pair,
        sizes: &[8, 256, 4 * KIB, 64 * KIB, MIB],
        rate: None,
        measure: ping_pong::blocking,
    },
    Benchmark {
        name: "latency-wait",
        about: "half a round trip, by isend, irecv and wait",
        ranks: Ranks::Pair,
        sizes: &[8],
        rate: None,
        measure: ping_pong::by_wait,
    },
    Benchmark {
        name: "latency-test",
        about: "half a round trip, by isend, irecv and a loop of tests",
        ranks: Ranks::Pair,
        sizes: &[8],
        rate: None,
        measure: ping_pong::by_test,
    },
    Benchmark::of_pair(
        "test-unfinished",
        "a test of a receive whose message has not been sent",
        completion::test_unfinished,
    ),
    Benchmark::of_pair("test-finished", "a test of a receive that is done", completion::test_finished),
    Benchmark::of_pair(
        "wait-finished",
        "a wait on a receive that is done, which frees it and returns its buffer",
        completion::wait_finished,
    ),
    Benchmark {
        name: "message-rate",
        about: "one message of a one-way stream, in acknowledged windows of up to 64",
        ranks: Ranks::Pair,
        sizes: &[8, 256],
        rate: Some(Rate::Messages),
        measure: stream::one_way,
    },
    Benchmark {
        name: "bandwidth",
        about: "one message of a one-way stream, in acknowledged windows of up to 64",
        ranks: Ranks::Pair,
        sizes: &[4 * KIB, 64 * KIB, MIB],
        rate: Some(Rate::Bytes),
        measure: stream::one_way,
    },
    Benchmark::of_pair("threads-1", STREAMS, threads::streams::<1>),
    Benchmark::of_pair("threads-2", STREAMS, threads::streams::<2>),
    Benchmark::of_pair("threads-8", STREAMS, threads::streams::<8>),
    Benchmark::of_pair(
        "wake",
        "from a send to the return of another thread, asleep in its receive",
        threads::wake,
    ),
    Benchmark::of_pair("posted-1k", POSTED, queue::posted::<1_000>),
    Benchmark::of_pair("posted-100k", POSTED, queue::posted::<100_000>),
    Benchmark::of_pair("unexpected-1k", UNEXPECTED, queue::unexpected::<1_000>),
    Benchmark::of_pair("unexpected-100k", UNEXPECTED, queue::unexpected::<100_000>),
    Benchmark {
        name: "barrier",
        about: "one of a run of barriers among all ranks",
        ranks: Ranks::All,
        sizes: &[],
        rate: None,
        measure: collective::barrier,
    },
    Benchmark::of_pair("connect", "a connect to another job's port, and the disconnect", connection::cycle),
];
