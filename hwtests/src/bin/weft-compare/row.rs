//! What is measured: `FABRIC RANKS CASE [NUMBER] [multiple]`.

use std::str::FromStr;
use std::thread;

use anyhow::{Context, Error, Result, bail, ensure};

/// The rows that run unless others are given.
pub const STANDARD: &str = include_str!("rows.txt");

const FOR_A_PAIR: [&str; 10] = [
    "latency",
    "latency-test",
    "test-unfinished",
    "stream",
    "strided",
    "posted",
    "unexpected",
    "threads",
    "absent-sender",
    "waiting-cpu",
];
const FOR_ALL: [&str; 8] =
    ["exchange", "barrier", "allreduce", "broadcast", "alltoall", "duplicate", "memory", "start"];
const LARGEST_NUMBER: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fabric {
    Shm,
    Tcp,
    /// Libfabric's TCP provider.
    Ofi,
    /// So many namespaces, with shared memory in each and TCP between.
    Hosts(usize),
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub fabric: Fabric,
    pub ranks: usize,
    pub case: String,
    /// Bytes, or for some cases entries or threads.
    pub number: u64,
    pub multiple: bool,
}

impl Row {
    /// Whether there are more busy threads than processors.
    pub fn is_crowded(&self) -> bool {
        let threads = if self.case == "threads" { self.number as usize } else { 1 };
        self.ranks * threads > thread::available_parallelism().map_or(1, usize::from)
    }

    /// Whether it is two ranks of one host, each on a processor of its own.
    pub fn is_pinned_pair(&self) -> bool {
        self.ranks == 2
            && self.case != "threads"
            && !self.is_crowded()
            && !matches!(self.fabric, Fabric::Hosts(_))
    }

    pub fn unit(&self) -> &'static str {
        match &*self.case {
            "memory" => "bytes",
            "waiting-cpu" => "percent",
            _ => "ns",
        }
    }
}

impl FromStr for Row {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = Vec::from_iter(text.split_whitespace());
        let (name, multiple) = (words.join(" "), words.pop_if(|word| *word == "multiple").is_some());
        let (fabric, ranks, case, number) = match words[..] {
            [fabric, ranks, case] => (fabric, ranks, case, "0"),
            [fabric, ranks, case, number] => (fabric, ranks, case, number),
            _ => bail!("expected FABRIC RANKS CASE [NUMBER] [multiple]"),
        };
        let count = |text: &str| {
            text.parse().ok().filter(|count| (1..250).contains(count)).context("a count goes from 1 to 249")
        };
        let (fabric, ranks): (_, usize) = match (fabric, ranks.split_once('x')) {
            ("shm", None) => (Fabric::Shm, count(ranks)?),
            ("tcp", None) => (Fabric::Tcp, count(ranks)?),
            ("ofi", None) => (Fabric::Ofi, count(ranks)?),
            ("hosts", Some((hosts, each))) => (Fabric::Hosts(count(hosts)?), count(hosts)? * count(each)?),
            _ => bail!("expected shm, tcp or ofi and a number of ranks, or hosts and a layout such as 2x4"),
        };
        ensure!(
            FOR_A_PAIR.contains(&case) && ranks == 2 || FOR_ALL.contains(&case) && ranks >= 2,
            "the cases are {} for two ranks, and {} for two or more",
            FOR_A_PAIR.join(", "),
            FOR_ALL.join(", ")
        );
        let number = parse_size::Config::new().with_binary().parse_size(number).ok();
        let number = number.filter(|&number| number <= LARGEST_NUMBER).context("a number goes up to 256M")?;
        ensure!(number > 0 || !["posted", "unexpected", "threads"].contains(&case), "{case} needs a number");
        Ok(Self { name, fabric, ranks, case: case.into(), number, multiple: multiple || case == "threads" })
    }
}
