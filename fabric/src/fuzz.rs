//! Damaged input, for testing parsers. It is seeded, and `WEFT_TEST_FUZZ` multiplies how much there is.

use fastrand::Rng;

/// What parsers of text tend to trip over.
const AWKWARD: [&str; 12] =
    ["", " ", "\n", "\r\n", "\0", "-1", "0", "4294967295", "18446744073709551616", "é", "\u{feff}", "İ"];

/// How many cases to run, given how many take well under a second.
pub fn effort(quick: usize) -> usize {
    quick
        * std::env::var("WEFT_TEST_FUZZ")
            .map_or(1, |factor| factor.parse().expect("WEFT_TEST_FUZZ is a number"))
}

/// Copies of `samples`, each with a few pieces changed, dropped, repeated or taken from another.
pub fn mutants(samples: &[impl AsRef<[u8]>], quick: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut dice = Rng::with_seed(0);
    (0..effort(quick)).map(move |_| {
        let mut bytes = dice.choice(samples).expect("there are samples").as_ref().to_vec();
        for _ in 0..dice.u8(1..4) {
            let other = dice.choice(samples).expect("there are samples").as_ref();
            let replacement = match dice.u8(..4) {
                0 => vec![dice.u8(..)],
                1 => AWKWARD[dice.usize(..AWKWARD.len())].into(),
                2 => vec![[0, 0xff][dice.usize(..2)]; dice.usize(..9)],
                _ => other[piece(&mut dice, other.len())].repeat(dice.usize(1..4)),
            };
            let mut place = piece(&mut dice, bytes.len());
            if dice.bool() {
                // Fields of a fixed size stay where they are.
                place.end = bytes.len().min(place.start + replacement.len());
            }
            bytes.splice(place, replacement);
        }
        bytes
    })
}

/// [`mutants`] as text.
pub fn garbled(samples: &[&str], quick: usize) -> impl Iterator<Item = String> {
    mutants(samples, quick).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn piece(dice: &mut Rng, len: usize) -> std::ops::Range<usize> {
    let (start, longest) = (dice.usize(..=len), 1 << dice.u32(..8));
    start..len.min(start + dice.usize(..longest))
}
