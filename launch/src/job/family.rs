//! How the failure of a spawned job becomes that of the job that spawned it.

use std::collections::HashSet;
use std::os::fd::AsFd;

use weft_fabric::ProcessId;

use super::Outcome;
use crate::offspring::Tidings;

#[derive(Default)]
pub(super) struct Family {
    /// This job's id, once it has met its parents. Before that, its failure is an error from their spawn.
    adopted_as: Option<ProcessId>,
    failed: Vec<(ProcessId, Outcome)>,
    handled: HashSet<ProcessId>,
}

impl Family {
    pub(super) fn hear(&mut self, tidings: Tidings) {
        match tidings {
            Tidings::Expecting => {}
            Tidings::Adopted(job) => self.adopted_as = Some(job),
            Tidings::Failed(job, outcome) => self.failed.push((job, outcome)),
            Tidings::Handled(job) => _ = self.handled.insert(job),
        }
    }

    /// The first failure of a spawned job that no rank was told of.
    pub(super) fn unhandled_failure(&self) -> Option<Outcome> {
        let (_, Outcome { code, cause }) = self.failed.iter().find(|(job, _)| !self.handled.contains(job))?;
        let cause = format!("no rank handled the failure of a spawned job: {}", cause.as_ref()?);
        Some(Outcome::failed((*code).into(), cause))
    }

    /// Passes this job's failure on to the launcher of its parents.
    pub(super) fn report(&self, outcome: &Outcome, elder: impl AsFd) {
        if let Some(job) = self.adopted_as.filter(|_| !outcome.success()) {
            Tidings::Failed(job, outcome.clone()).send(elder);
        }
    }
}
