//! Which of several failed ranks is the cause.
//!
//! The order of exit reports does not tell: a dying rank's peers see its sockets close, and may fail
//! and be reported, before the kernel reports the rank itself.

use super::outcome::{Failure, Outcome};
use super::roster::Member;

#[derive(Default)]
pub(super) struct Blame {
    /// Ranks in the order in which they were first seen to be going, with the first failure of each.
    departures: Vec<(usize, Option<Failure>)>,
}

impl Blame {
    /// Keeps `rank`'s place in the order, in case it turns out to have failed.
    pub(super) fn departing(&mut self, rank: usize) -> &mut Option<Failure> {
        let place = self.departures.iter().position(|&(known, _)| known == rank).unwrap_or_else(|| {
            self.departures.push((rank, None));
            self.departures.len() - 1
        });
        &mut self.departures[place].1
    }

    pub(super) fn failed(&mut self, rank: usize, failure: Failure) {
        self.departing(rank).get_or_insert(failure);
    }

    /// The first rank to die by a signal, which is seldom a reaction to a peer; else the first to fail.
    pub(super) fn verdict(&self, roster: &[Member]) -> Option<Outcome> {
        let failures = self.departures.iter().filter_map(|(rank, failure)| Some((*rank, failure.as_ref()?)));
        let (rank, failure) = failures.min_by_key(|(_, failure)| !failure.is_signal())?;
        Some(Outcome::rank_failed(&roster[rank], failure))
    }
}
