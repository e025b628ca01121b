//! Which predefined types a datatype's packed bytes hold, in order.
//!
//! A signature repeats without end, so repeating or rearranging a datatype leaves its signature as it is.

use std::sync::Arc;

use super::predefined::Predefined;

/// A way to measure packed data.
#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    /// Predefined elements, of which a pair has two.
    Elements,
    External32Bytes,
}

/// An amount in each [`Unit`].
type Amounts = [usize; 3];

#[derive(Clone)]
pub enum Signature {
    Uniform(&'static Predefined),
    Cycle { period: Amounts, runs: Arc<[(Amounts, Signature)]> },
}

impl Signature {
    /// So many bytes of each signature in turn. Each is a whole number of its periods.
    pub fn sequence(members: impl IntoIterator<Item = (usize, Self)>) -> Option<Self> {
        let mut merged: Vec<(usize, Self)> = Vec::new();
        for (bytes, signature) in members.into_iter().filter(|(bytes, _)| *bytes > 0) {
            match merged.last_mut() {
                Some((before, last)) if last.is(&signature) => *before = before.checked_add(bytes)?,
                _ => merged.push((bytes, signature)),
            }
        }
        if let [(_, only)] = &merged[..] {
            return Some(only.clone());
        }
        let (mut period, mut runs) = ([0_usize; 3], Vec::new());
        for (bytes, signature) in merged {
            let one = signature.period();
            // No unit gives a larger number than bytes do, so only they can overflow.
            let amounts = one.map(|amount| amount * (bytes / one[Unit::Bytes as usize]));
            for (total, amount) in period.iter_mut().zip(amounts) {
                *total = total.checked_add(amount)?;
            }
            runs.push((amounts, signature));
        }
        Some(Self::Cycle { period, runs: runs.into() })
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Uniform(a), Self::Uniform(b)) => a.handle() == b.handle(),
            (Self::Cycle { runs: a, .. }, Self::Cycle { runs: b, .. }) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn period(&self) -> Amounts {
        match self {
            Self::Uniform(element) => [element.size(), 1, element.external_size()],
            Self::Cycle { period, .. } => *period,
        }
    }

    /// Measures the first `amount` of the data in another unit. `None` if that ends inside an element.
    pub fn convert(&self, amount: usize, from: Unit, to: Unit) -> Option<usize> {
        if amount == 0 {
            return Some(0);
        }
        let (period, [source, target]) = (self.period(), [from as usize, to as usize]);
        let mut total = amount.checked_div(period[source])?.checked_mul(period[target])?;
        let mut left = amount % period[source];
        if let Self::Cycle { runs, .. } = self {
            for (amounts, signature) in runs.iter() {
                if left < amounts[source] {
                    return total.checked_add(signature.convert(left, from, to)?);
                }
                (left, total) = (left - amounts[source], total.checked_add(amounts[target])?);
            }
        }
        (left == 0).then_some(total)
    }

    /// Gives each stretch of one predefined type in so many bytes, which are whole periods, with its length.
    pub fn for_each_stretch(&self, bytes: usize, visit: &mut impl FnMut(&Predefined, usize)) {
        match self {
            _ if bytes == 0 => {}
            Self::Uniform(element) => visit(element, bytes),
            Self::Cycle { period, runs } => {
                for (amounts, signature) in
                    (0..bytes / period[Unit::Bytes as usize]).flat_map(|_| runs.iter())
                {
                    signature.for_each_stretch(amounts[Unit::Bytes as usize], visit);
                }
            }
        }
    }
}
