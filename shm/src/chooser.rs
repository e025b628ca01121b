//! Picks the cheapest of a few ways to do something by timing each.
//!
//! Which copy is fastest depends on where two processes run, and a scheduler or hypervisor can change that
//! at any moment, so the losers are tried again now and then.

/// A way's cost is the least of this many samples, since noise only ever adds, and comes in bursts.
const SAMPLES: usize = 8;
/// Unbeatable until two samples have pushed the zeroes out. The first runs cold.
const ON_TRIAL: [f32; SAMPLES] = [f32::MAX, f32::MAX, f32::MAX, f32::MAX, f32::MAX, f32::MAX, 0.0, 0.0];
/// Samples between retrials of a loser that is as good as the winner.
const SHORTEST_PATIENCE: f32 = 64.0;
/// And for each time as long again that it takes, so that retrials cost under 1%.
const PATIENCE: f32 = 384.0;
const LONGEST_PATIENCE: f32 = 2048.0;
const FIRST_RETRIAL: u32 = 32;

#[derive(Clone, Copy)]
pub struct Chooser<const WAYS: usize> {
    /// The latest samples of each way.
    costs: [[f32; SAMPLES]; WAYS],
    samples_taken: u32,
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
        Self { costs: [ON_TRIAL; WAYS], samples_taken: 0, in_use }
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
        self.samples_taken = self.samples_taken.wrapping_add(1);
        let (winner, in_use) = (self.choice(), self.in_use);
        let best = self.cost(winner);
        for loser in (0..in_use).filter(|&way| way != winner && best > 0.0) {
            // Two peers in step then try a way at the same time. It may pay only if both take it.
            let patience = PATIENCE * (self.cost(loser) / best - 1.0);
            let patience = (patience.clamp(SHORTEST_PATIENCE, LONGEST_PATIENCE) as u32).next_power_of_two();
            // The first verdicts rest on little, so they are checked sooner.
            let early = self.samples_taken.is_power_of_two() && self.samples_taken >= FIRST_RETRIAL;
            if early || self.samples_taken.is_multiple_of(patience) {
                self.costs[loser] = ON_TRIAL;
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
        assert!(uses(&mut chooser, [1.0, 2.0])[1] < 520);
    }
}
