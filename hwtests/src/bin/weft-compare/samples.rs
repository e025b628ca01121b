//! Comparing only like with like.
//!
//! A scheduler or a hypervisor can move two ranks nearer or further apart at any time, which changes a figure more
//! than the library does. So each sample comes with the time that a cache line took just before and after it.

/// Two hops within this factor are taken for one placement.
const ALIKE: f64 = 1.4;

#[derive(Clone, Copy)]
pub struct Sample {
    pub figure: f64,
    /// In nanoseconds, or 0 if they were not measured.
    pub hops: [f64; 2],
}

impl Sample {
    pub fn parse(line: &str) -> Option<Self> {
        let mut numbers = line.strip_prefix("sample ")?.split(' ').map(|word| word.parse().ok());
        Some(Self { figure: numbers.next()??, hops: [numbers.next()??, numbers.next()??] })
    }

    fn is_at(&self, hop: f64) -> bool {
        self.hops.iter().all(|ours| (hop / ALIKE..=hop * ALIKE).contains(ours))
    }
}

/// The figures that were taken at `hop`, in order.
pub fn at(samples: &[Sample], hop: f64) -> Vec<f64> {
    let mut figures =
        Vec::from_iter(samples.iter().filter(|sample| sample.is_at(hop)).map(|sample| sample.figure));
    figures.sort_by(f64::total_cmp);
    figures
}

/// The hop at which the most of `all` have samples, and of those the one with the most samples.
pub fn commonest_hop(all: &[&[Sample]]) -> f64 {
    let support = |hop: &f64| {
        let counts = || all.iter().map(|samples| at(samples, *hop).len());
        (counts().filter(|&count| count > 0).count(), counts().sum::<usize>())
    };
    all.iter().copied().flatten().map(|sample| sample.hops[0]).max_by_key(support).unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::{Sample, at, commonest_hop};

    #[test]
    fn only_a_placement_that_all_have_seen_is_compared() {
        let parse = |text: &str| Vec::from_iter(text.lines().filter_map(Sample::parse));
        let mostly_near =
            parse("sample 1 50 50\nsample 2 51 52\nsample 3 50 49\nsample 4 50 210\nsample 9 220 215");
        let far = parse("a warning\nsample 7 200 230");
        let hop = commonest_hop(&[&mostly_near, &far]);
        assert_eq!((at(&mostly_near, hop), at(&far, hop)), (vec![9.0], vec![7.0]));
    }
}
