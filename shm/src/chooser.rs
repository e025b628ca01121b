//! Picks the cheapest of a few ways to do something by timing each.
//!
//! Which copy is fastest depends on where two processes run, and a scheduler or hypervisor can change that
//! at any moment, so the losers are tried again now and then.

/// A way's cost is the least of this many samples, since noise only ever adds and the first runs cold.
const SAMPLES: usize = 2;
/// Samples between retrials of a loser that is nearly as good. One twice as slow waits twice as long.
const PATIENCE: f32 = 48.0;
const LONGEST_PATIENCE: f32 = 2048.0;

#[derive(Clone, Copy)]
pub struct Chooser<const WAYS: usize> {
    /// The latest samples of each way. Zero, as at first, is unbeatable until measured.
    costs: [[f32; SAMPLES]; WAYS],
    /// For each way, the samples taken since it had one.
    ages: [f32; WAYS],
    in_use: usize,
}

impl<const WAYS: usize> Default for Chooser<WAYS> {
    fn default() -> Self {
        Self::among(WAYS)
    }
}

impl<const WAYS: usize> Chooser<WAYS> {
    /// One that picks from the first `in_use` ways.
    pub fn among(in_use: usize) -> Self {
        Self { costs: [[0.0; SAMPLES]; WAYS], ages: [0.0; WAYS], in_use }
    }

    fn cost(&self, way: usize) -> f32 {
        self.costs[way].into_iter().fold(f32::INFINITY, f32::min)
    }

    /// The way to use next. It begins with the first.
    pub fn choice(&self) -> usize {
        (0..self.in_use).min_by(|&a, &b| self.cost(a).total_cmp(&self.cost(b))).unwrap_or(0)
    }

    pub fn record(&mut self, way: usize, cost: f32) {
        self.costs[way].rotate_right(1);
        self.costs[way][0] = cost.max(f32::MIN_POSITIVE);
        let best = self.cost(self.choice());
        for other in 0..self.in_use {
            self.ages[other] = if other == way { 0.0 } else { self.ages[other] + 1.0 };
            if self.ages[other] >= (PATIENCE * self.cost(other) / best).min(LONGEST_PATIENCE) {
                self.costs[other] = [0.0; SAMPLES];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,000 uses went each way.
    fn uses(chooser: &mut Chooser<2>, costs: [f32; 2]) -> [u32; 2] {
        let mut uses = [0; 2];
        for _ in 0..1000 {
            let way = chooser.choice();
            uses[way] += 1;
            chooser.record(way, costs[way]);
        }
        uses
    }

    #[test]
    fn it_settles_on_the_cheaper_way_and_notices_when_the_other_improves() {
        let mut chooser = Chooser::default();
        assert!(uses(&mut chooser, [4.0, 2.0])[0] < 30);
        assert!(uses(&mut chooser, [1.0, 2.0])[1] < 130);
    }
}
