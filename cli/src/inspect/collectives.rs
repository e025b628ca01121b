//! Who is in each collective that someone waits in, and who is not.

use std::collections::{BTreeMap, BTreeSet};

use weft_transport::inspect::{Cause, GroupOutline, Id, Pending, Standing, Who};

use super::diagnosis::{Finding, Kind, states};
use super::survey::{Seen, Survey};
use super::waits::awaited;
use super::words::{Words, fold};

/// Every job's world has the same id, so a member is part of the key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKey(Id, Option<Who>);

impl GroupKey {
    pub fn of(group: &GroupOutline) -> Self {
        Self(group.id, group.members().next())
    }
}

struct Collective {
    group: String,
    /// With the call that each is in, if that is the collective itself.
    present: Vec<(Who, Option<String>)>,
    missing: Vec<Who>,
    /// The missing that a message is due from or to. The others may have been and gone.
    awaited: Vec<Who>,
}

pub struct Collectives(BTreeMap<GroupKey, Collective>);

/// A process's sends and receives in a group's collectives.
fn steps(seen: &Seen, group: Id) -> impl Iterator<Item = &Pending> {
    let is_step = move |pending: &&Pending| pending.collective && pending.group == group;
    seen.now
        .pending
        .iter()
        .filter(is_step)
        .filter(|step| !matches!(step.standing, Standing::Unmatched | Standing::Withheld))
}

impl Collective {
    fn of(survey: &Survey, group: &GroupOutline, name: String) -> Self {
        let (mut present, mut missing, mut peers) = (Vec::new(), Vec::new(), BTreeSet::new());
        for who in group.members() {
            let Some(seen) = survey.seen.get(&who).filter(|seen| steps(seen, group.id).next().is_some())
            else {
                missing.push(who);
                continue;
            };
            peers.extend(steps(seen, group.id).filter_map(|step| step.peer));
            let is_here = |step: &Pending| step.collective && step.group == group.id;
            let call = seen
                .now
                .waits()
                .find(|wait| wait.operations.iter().any(is_here))
                .and_then(|wait| wait.call.clone());
            present.push((who, call.filter(|call| !call.starts_with("MPI_Wait"))));
        }
        let mut awaited: Vec<Who> = missing.iter().copied().filter(|who| peers.contains(who)).collect();
        // No one can have been and gone from a barrier.
        if awaited.is_empty() || present.iter().all(|(_, call)| call.as_deref() == Some("MPI_Barrier")) {
            awaited.clone_from(&missing);
        }
        Self { group: name, present, missing, awaited }
    }

    fn finding(&self, survey: &Survey, words: Words, stuck: &BTreeSet<Who>) -> Option<Finding> {
        let Self { group, present, missing, awaited } = self;
        let calls = fold(present.iter().map(|(who, call)| (*who, call.as_deref().unwrap_or("a collective"))));
        let places: Vec<String> = calls
            .iter()
            .map(|(ranks, call)| format!("{} in {call}", words.subject(ranks, "is", "are")))
            .collect();
        let (places, ranks): (_, Vec<Who>) =
            (places.join(", "), present.iter().map(|(who, _)| *who).collect());
        let named: BTreeSet<&str> = present.iter().filter_map(|(_, call)| call.as_deref()).collect();
        let is_at_port = |who| {
            survey.seen.get(who).is_some_and(|seen| seen.now.waits().any(|wait| wait.cause == Cause::Port))
        };
        if awaited.iter().any(is_at_port) {
            // The others wait in a collective for their root to meet someone.
            None
        } else if !missing.is_empty() {
            let text = format!("On {group}, {places}, but {} missing.", words.subject(awaited, "is", "are"));
            Some(
                Finding::new(Kind::MissingFromCollective, awaited.clone(), text)
                    .with(states(survey, words, awaited)),
            )
        } else if !ranks.iter().all(|who| stuck.contains(who)) {
            None
        } else if named.len() > 1 {
            Some(Finding::new(
                Kind::DifferentCollectives,
                ranks,
                format!("Different collectives: on {group}, {places}."),
            ))
        } else {
            let text = format!(
                "On {group}, {places}, yet they wait for each other. So they gave it different roots or counts, or \
                 are not at the same call. WEFT_CHECK=1 says which."
            );
            Some(Finding::new(Kind::CollectiveDisagrees, ranks, text))
        }
    }
}

impl Collectives {
    pub fn of(survey: &Survey) -> Self {
        let mut collectives = BTreeMap::new();
        for seen in survey.seen.values() {
            for group in
                awaited(seen).filter(|step| step.collective).filter_map(|step| seen.now.group(step.group))
            {
                let name = || seen.now.group_name(group.id);
                collectives
                    .entry(GroupKey::of(group))
                    .or_insert_with(|| Collective::of(survey, group, name()));
            }
        }
        Self(collectives)
    }

    pub fn awaited(&self, group: GroupKey) -> &[Who] {
        self.0.get(&group).map_or(&[], |collective| &collective.awaited)
    }

    /// The `stuck` are stalled through no fault of the network's.
    pub fn findings(&self, survey: &Survey, words: Words, stuck: &BTreeSet<Who>) -> Vec<Finding> {
        self.0.values().filter_map(|collective| collective.finding(survey, words, stuck)).collect()
    }
}
