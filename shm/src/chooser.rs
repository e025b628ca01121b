//! Picks the cheaper of two ways to do something by timing both.
//!
//! Which copy is fastest depends on where two processes run, and a scheduler or hypervisor can change that
//! at any moment, so the loser is tried again now and then.

/// A way's cost is the least of this many samples, since noise only ever adds and the first runs cold.
const SAMPLES: usize = 2;
/// Samples between retrials of a loser that is nearly as good. One twice as slow waits twice as long.
const PATIENCE: f32 = 48.0;
const LONGEST_PATIENCE: f32 = 2048.0;

#[derive(Clone, Copy, Default)]
pub struct Chooser {
    /// The latest samples of each way. Zero, as at first, is unbeatable until measured.
    costs: [[f32; SAMPLES]; 2],
    /// Samples since the loser's costs were forgotten.
    age: f32,
}

impl Chooser {
    fn cost(&self, way: bool) -> f32 {
        self.costs[usize::from(way)].into_iter().fold(f32::INFINITY, f32::min)
    }

    /// The way to use next. It begins with `false`.
    pub fn choice(&self) -> bool {
        self.cost(true) < self.cost(false)
    }

    pub fn record(&mut self, way: bool, cost: f32) {
        let samples = &mut self.costs[usize::from(way)];
        samples.rotate_right(1);
        samples[0] = cost.max(f32::MIN_POSITIVE);
        self.age += 1.0;
        let winner = self.choice();
        if self.age >= (PATIENCE * self.cost(!winner) / self.cost(winner)).min(LONGEST_PATIENCE) {
            (self.costs[usize::from(!winner)], self.age) = ([0.0; SAMPLES], 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,000 uses went each way.
    fn uses(chooser: &mut Chooser, costs: [f32; 2]) -> [u32; 2] {
        let mut uses = [0; 2];
        for _ in 0..1000 {
            let way = chooser.choice();
            uses[usize::from(way)] += 1;
            chooser.record(way, costs[usize::from(way)]);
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
