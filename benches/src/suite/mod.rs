//! Every benchmark, declared once.

mod collective;
mod completion;
mod connection;
mod ping_pong;
mod stream;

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
    Benchmark {
        name: "test-unfinished",
        about: "a test of a receive whose message has not been sent",
        ranks: Ranks::Pair,
        sizes: &[],
        rate: None,
        measure: completion::test_unfinished,
    },
    Benchmark {
        name: "test-finished",
        about: "a test of a receive that is done",
        ranks: Ranks::Pair,
        sizes: &[],
        rate: None,
        measure: completion::test_finished,
    },
    Benchmark {
        name: "wait-finished",
        about: "a wait on a receive that is done, which frees it and returns its buffer",
        ranks: Ranks::Pair,
        sizes: &[],
        rate: None,
        measure: completion::wait_finished,
    },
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
    Benchmark {
        name: "barrier",
        about: "one of a run of barriers among all ranks",
        ranks: Ranks::All,
        sizes: &[],
        rate: None,
        measure: collective::barrier,
    },
    Benchmark {
        name: "connect",
        about: "a connect to another job's port, and the disconnect",
        ranks: Ranks::Pair,
        sizes: &[],
        rate: None,
        measure: connection::cycle,
    },
];
