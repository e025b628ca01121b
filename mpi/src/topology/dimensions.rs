//! Choosing the dimensions of a grid.

use std::ffi::c_int;

use crate::error::{Result, bail};

/// Replaces the zeros so that the product is `nodes`, with factors that fall and are as close as can be.
pub fn balance(nodes: c_int, dimensions: &mut [c_int]) -> Result<()> {
    if nodes < 1 {
        bail!(Arg, "nnodes is {nodes}, but a grid has at least one");
    }
    let mut fixed = dimensions.iter().filter(|&&length| length != 0);
    let left =
        fixed.try_fold(nodes, |left, &length| (length > 0 && left % length == 0).then(|| left / length));
    let free = dimensions.iter().filter(|&&length| length == 0).count();
    let Some(left) = left.filter(|&left| left == 1 || free > 0) else {
        let dimensions = dimensions.to_vec();
        bail!(Dims, "{nodes} nodes cannot be arranged as {dimensions:?}");
    };
    let small = (1..=left.isqrt()).filter(|divisor| left % divisor == 0);
    let mut divisors: Vec<_> = small.flat_map(|divisor| [divisor, left / divisor]).collect();
    divisors.sort_unstable();
    divisors.dedup();

    let mut search = Search { divisors, free, chosen: Vec::new(), best: Vec::new(), spread: c_int::MAX };
    search.extend(left);
    let factors = search.best.into_iter().chain(std::iter::repeat(1));
    dimensions
        .iter_mut()
        .filter(|length| **length == 0)
        .zip(factors)
        .for_each(|(length, factor)| *length = factor);
    Ok(())
}

/// Tries falling lists of factors above 1 in order. Of two with the same spread, the one whose smallest factors
/// are larger wins, as in MPICH.
struct Search {
    divisors: Vec<c_int>,
    free: usize,
    chosen: Vec<c_int>,
    best: Vec<c_int>,
    /// The best's largest factor less its smallest.
    spread: c_int,
}

impl Search {
    fn extend(&mut self, left: c_int) {
        let places = (self.free - self.chosen.len()) as u32;
        let (largest, last) = (self.chosen.first().copied(), self.chosen.last().copied());
        if left == 1 {
            let spread = largest.unwrap_or(1) - last.filter(|_| places == 0).unwrap_or(1);
            let rising =
                |factors: &[c_int]| (factors.len(), factors.iter().rev().copied().collect::<Vec<_>>());
            if spread < self.spread || spread == self.spread && rising(&self.chosen) > rising(&self.best) {
                (self.best, self.spread) = (self.chosen.clone(), spread);
            }
            return;
        }
        for index in 1..self.divisors.partition_point(|&divisor| divisor <= last.unwrap_or(left)) {
            let factor = self.divisors[index];
            if left % factor != 0 || factor.saturating_pow(places) < left {
                continue;
            }
            // The smallest factor is at most the mean of those to come, which only falls as this one grows.
            let rest = f64::from(left / factor).powf(1.0 / f64::from((places - 1).max(1))).ceil() as c_int;
            if largest.unwrap_or(factor) - if places == 1 { factor } else { rest } > self.spread {
                return;
            }
            self.chosen.push(factor);
            self.extend(left / factor);
            self.chosen.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn balanced<const N: usize>(nodes: c_int, mut dimensions: [c_int; N]) -> Option<[c_int; N]> {
        balance(nodes, &mut dimensions).ok().map(|()| dimensions)
    }

    #[test]
    fn factors_are_as_close_as_any() {
        for nodes in 1..400 {
            let [a, b, c] = balanced(nodes, [0; 3]).unwrap();
            let pairs = (1..=nodes).flat_map(|x| (1..=x).map(move |y| (x, y)));
            let falling = pairs.filter(|(x, y)| nodes % (x * y) == 0 && nodes / (x * y) <= *y);
            assert!(a * b * c == nodes && a >= b && b >= c);
            assert_eq!(Some(a - c), falling.map(|(x, y)| x - nodes / (x * y)).min());
        }
    }

    #[test]
    fn fixed_dimensions_stay_and_must_divide() {
        assert_eq!(balanced(24, [0, 3, 0]), Some([4, 3, 2]));
        assert_eq!(balanced(7, [0, 3, 0]), None);
        assert_eq!(balanced(6, [2, 1]), None);
        assert_eq!(balanced(2_095_133_040, [0; 40]).unwrap().iter().product::<c_int>(), 2_095_133_040);
    }
}
