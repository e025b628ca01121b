//! Running every setup of a row in turns.

use std::collections::BTreeMap;

use crate::report::{Entry, Outcome};
use crate::row::Row;
use crate::samples::{self, Sample};
use crate::setup::Setup;
use crate::site::Site;

/// A peer that takes this many times as long as the best is not run again.
const HOPELESS: f64 = 2.0;
/// One that has not run at the commonest hop gets up to this many times the usual runs.
const PERSISTENCE: u32 = 3;

struct Contender<'a> {
    setup: Setup<'a>,
    samples: Vec<Sample>,
    failure: Option<String>,
}

/// Notes in `versions` what each library calls itself.
pub fn hold(
    row: &Row,
    site: &Site,
    setups: Vec<Setup>,
    rounds: u32,
    versions: &mut BTreeMap<String, String>,
) -> Outcome {
    let mut field = Vec::from_iter(setups.into_iter().map(|setup| Contender {
        setup,
        samples: Vec::new(),
        failure: None,
    }));
    let mut outcome = standings(row, &field);
    for round in 0..rounds * PERSISTENCE {
        let best = outcome.best_peer().and_then(|peer| peer.median).unwrap_or(f64::INFINITY);
        for (contender, entry) in field.iter_mut().zip(&outcome.entries) {
            let in_the_running = |median| round < rounds && (!entry.is_peer() || median < HOPELESS * best);
            if contender.failure.is_some() || !entry.median.is_none_or(in_the_running) {
                continue;
            }
            match site.run(&contender.setup) {
                Ok(run) => {
                    versions
                        .extend(run.version.map(|version| (contender.setup.library.name.clone(), version)));
                    contender.samples.extend(run.samples);
                }
                // One hang or wrong answer spoils all its figures.
                Err(error) => {
                    (contender.samples, contender.failure) = (Vec::new(), Some(format!("{error:#}")))
                }
            }
        }
        outcome = standings(row, &field);
    }
    outcome
}

fn standings(row: &Row, field: &[Contender]) -> Outcome {
    let hop = samples::commonest_hop(&Vec::from_iter(field.iter().map(|contender| &contender.samples[..])));
    let entry = |Contender { setup, samples, failure }: &Contender| {
        let figures = samples::at(samples, hop);
        Entry {
            kind: setup.library.kind,
            name: setup.name.clone(),
            median: figures.get(figures.len() / 2).copied(),
            samples: figures,
            failure: failure.clone(),
        }
    };
    Outcome::new(row, (hop > 0.0).then_some(hop), field.iter().map(entry).collect())
}
