//! Lists of numbers on the command line, in which `8..1M` doubles from one to the other.

use std::iter;

/// A rank holds two buffers of this size, and a slip of the finger should not exhaust a machine's memory.
const LARGEST_SIZE: u64 = 1 << 30;
const LARGEST_COUNT: usize = 65_536;

/// One item of a list.
#[derive(Clone)]
pub struct Sweep(Vec<usize>);

impl Sweep {
    pub fn of_sizes(text: &str) -> Result<Self, &'static str> {
        Self::parse(text, size)
    }

    pub fn of_counts(text: &str) -> Result<Self, &'static str> {
        Self::parse(text, |text| {
            let count = text.parse().ok().filter(|count| (2..=LARGEST_COUNT).contains(count));
            count.ok_or("expected a number from 2 to 65536")
        })
    }

    fn parse(text: &str, number: fn(&str) -> Result<usize, &'static str>) -> Result<Self, &'static str> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let (first, last) = (number(first)?, number(last)?);
        let below = iter::successors(Some(first), |&value| Some((2 * value).max(1)))
            .take_while(|&value| value < last);
        (first <= last).then(|| Self(below.chain([last]).collect())).ok_or("a range goes from small to large")
    }
}

/// In the order given.
pub fn sizes(list: Vec<Sweep>) -> Vec<usize> {
    list.into_iter().flat_map(|sweep| sweep.0).collect()
}

/// Each once, from the smallest up.
pub fn counts(list: Vec<Sweep>) -> Vec<u32> {
    let counts: std::collections::BTreeSet<_> = sizes(list).into_iter().map(|count| count as u32).collect();
    counts.into_iter().collect()
}

pub fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
    let bytes = bytes.filter(|&bytes| bytes <= LARGEST_SIZE).map(|bytes| bytes as usize);
    bytes.ok_or("expected a number of bytes from 0 to 1G, such as 8, 4K or 1M")
}
