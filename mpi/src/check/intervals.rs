//! Stretches of memory that may overlap each other, and a quick way to find one that overlaps another.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each stretch is kept once, with its owners.
pub struct Intervals {
    /// By the power of two that its length is below, so a search knows how far back one could begin.
    by_size: BTreeMap<u32, BTreeMap<(usize, usize), Owners>>,
}

type Owners = std::collections::BTreeSet<u64>;

fn size_class(stretch: &Range<usize>) -> u32 {
    usize::BITS - stretch.len().leading_zeros()
}

impl Intervals {
    pub const fn new() -> Self {
        Self { by_size: BTreeMap::new() }
    }

    pub fn insert(&mut self, stretch: Range<usize>, owner: u64) {
        self.by_size
            .entry(size_class(&stretch))
            .or_default()
            .entry((stretch.start, stretch.end))
            .or_default()
            .insert(owner);
    }

    pub fn remove(&mut self, stretch: Range<usize>, owner: u64) {
        let (class, key) = (size_class(&stretch), (stretch.start, stretch.end));
        let Some(stretches) = self.by_size.get_mut(&class) else { return };
        if stretches.get_mut(&key).is_some_and(|owners| owners.remove(&owner) && owners.is_empty()) {
            stretches.remove(&key);
        }
        if stretches.is_empty() {
            self.by_size.remove(&class);
        }
    }

    /// The owner of some stretch that has a byte in common with this one.
    pub fn overlapping(&self, stretch: &Range<usize>) -> Option<u64> {
        self.by_size.iter().find_map(|(&class, stretches)| {
            let earliest = stretch.start.saturating_sub(1_usize.checked_shl(class).unwrap_or(usize::MAX));
            let mut near = stretches.range((earliest, 0)..(stretch.end, 0));
            near.find(|((_, end), _)| *end > stretch.start)?.1.first().copied()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_that_only_touch_do_not_overlap() {
        let mut intervals = Intervals::new();
        [(100..1000, 1), (100..1000, 2), (1000..1004, 3)]
            .into_iter()
            .for_each(|(stretch, owner)| intervals.insert(stretch, owner));
        let found = |intervals: &Intervals| {
            [0..100, 999..1000, 1003..2000, 1004..1005].map(|stretch| intervals.overlapping(&stretch))
        };
        assert_eq!(found(&intervals), [None, Some(1), Some(3), None]);
        intervals.remove(100..1000, 1);
        intervals.remove(1000..1004, 3);
        assert_eq!(found(&intervals), [None, Some(2), None, None]);
    }
}
