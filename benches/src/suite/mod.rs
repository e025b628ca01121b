//! Every benchmark, declared once.

mod collective;
mod completion;
mod connection;
mod overlap;
mod ping_pong;
mod queue;
mod stream;
mod threads;
mod window;

use weft_transport::Tag;

use crate::Result;
use crate::samples::Samples;
use crate::trial::Trial;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
pub const TAG: Tag = Tag(0);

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
    /// One for a pair, that takes no size.
    const fn new(name: &'static str, measure: fn(&Trial) -> Result<Samples>, about: &'static str) -> Self {
        Self { name, about, ranks: Ranks::Pair, sizes: &[], rate: None, measure }
    }

    const fn at(self, sizes: &'static [usize]) -> Self {
        Self { sizes, ..self }
    }

    const fn counting(self, rate: Rate) -> Self {
        Self { rate: Some(rate), ..self }
    }

    const fn among_all(self) -> Self {
        Self { ranks: Ranks::All, ..self }
    }
}

/// Who takes part.
#[derive(Clone, Copy, Debug)]
pub enum Ranks {
    /// The first rank and the last.
    Pair,
    All,
}

/// What to count per second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Messages,
    Bytes,
}

const STREAM: &str = "one message of a one-way stream, in acknowledged windows of up to 64";
const STREAMS: &str = "one message, with its check, of all the 8-byte streams of so many pairs of threads";
const POSTED: &str = "one message, matched among so many receives";
const UNEXPECTED: &str = "one receive, matched among so many messages";
const LONG: &[usize] = &[4 * KIB, 64 * KIB, MIB];

/// Every benchmark, in the order that they run by default.
pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark::new("latency", ping_pong::blocking, "half a round trip, by blocking send and recv").at(&[
        8,
        256,
        4 * KIB,
        64 * KIB,
        MIB,
    ]),
    Benchmark::new("latency-wait", ping_pong::by_wait, "half a round trip, by isend, irecv and wait")
        .at(&[8]),
    Benchmark::new("latency-test", ping_pong::by_test, "the same, by a loop of tests").at(&[8]),
    Benchmark::new("test-unfinished", completion::test_unfinished, "a test of a receive with no message yet"),
    Benchmark::new("test-finished", completion::test_finished, "a test of a receive that is done"),
    Benchmark::new("wait-finished", completion::wait_finished, "a wait on a receive that is done"),
    Benchmark::new("message-rate", stream::one_way, STREAM).at(&[8, 256]).counting(Rate::Messages),
    Benchmark::new("bandwidth", stream::one_way, STREAM).at(LONG).counting(Rate::Bytes),
    Benchmark::new("bandwidth-both", stream::both_ways, "one message of a stream each way")
        .at(LONG)
        .counting(Rate::Bytes),
    Benchmark::new("overlap", overlap::absent_sender, "a receive whose sender is away for 40 ms")
        .at(&[4 * MIB]),
    Benchmark::new("threads-1", threads::streams::<1>, STREAMS),
    Benchmark::new("threads-2", threads::streams::<2>, STREAMS),
    Benchmark::new("threads-8", threads::streams::<8>, STREAMS),
    Benchmark::new("wake", threads::wake, "from a send to the return of a thread asleep in its receive"),
    Benchmark::new("posted-1k", queue::posted::<1_000>, POSTED),
    Benchmark::new("posted-100k", queue::posted::<100_000>, POSTED),
    Benchmark::new("unexpected-1k", queue::unexpected::<1_000>, UNEXPECTED),
    Benchmark::new("unexpected-100k", queue::unexpected::<100_000>, UNEXPECTED),
    Benchmark::new("put-get", window::put_and_get, "half of a put, its flush and a get").at(&[8, 64 * KIB]),
    Benchmark::new("fetch-add", window::fetch_add, "an atomic addition in the peer's window"),
    Benchmark::new("barrier", collective::barrier, "one of a run of barriers").among_all(),
    Benchmark::new("broadcast", collective::broadcast, "a broadcast, from each rank in turn")
        .at(&[8, MIB])
        .among_all(),
    Benchmark::new("allreduce", collective::allreduce, "a sum of doubles").at(&[8, MIB]).among_all(),
    Benchmark::new("alltoall", collective::alltoall, "an exchange of so much with each rank")
        .at(&[8, KIB])
        .among_all(),
    Benchmark::new("connect", connection::cycle, "a connect to another job's port, and the disconnect"),
];
