//! Who waits for whom, and which processes nothing can set going.
//!
//! A deadlock is proved, not guessed. Each process in it was in the same blocking calls at both looks, has no other
//! thread that may communicate, and has nothing on its way in or out, so there was an instant when all that held of
//! all of them. And no process outside it could end any of those calls.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use weft_transport::inspect::{Cause, Pending, Standing, Wait, Who};

use super::collectives::{Collectives, GroupKey};
use super::survey::{Seen, Survey};

/// A rank that is finishing turns its peers' sends away after a moment, which can end two such waits.
const SETTLED_DELIVERY: f64 = 1.0;

/// The operations that a process which polls may be asking about.
pub fn polled(seen: &Seen) -> impl Iterator<Item = &Pending> {
    let is_request =
        |pending: &&Pending| !matches!(pending.standing, Standing::Unmatched | Standing::Withheld);
    let is_waited_for = |pending| seen.now.waits().any(|wait| wait.operations.contains(pending));
    seen.now.pending.iter().filter(is_request).filter(move |&pending| !is_waited_for(pending))
}

/// Everything that a process has been waiting or polling for.
pub fn awaited(seen: &Seen) -> impl Iterator<Item = &Pending> {
    let polled = seen.is_polling().then(|| polled(seen)).into_iter().flatten();
    seen.lasting_waits().flat_map(|wait| &wait.operations).chain(polled)
}

/// Why a process that waits might go on by itself, to follow its name. `None` if it cannot.
pub fn doubt(seen: &Seen) -> Option<String> {
    let is_certain = |wait: &Wait| {
        wait.is_fully_known && (wait.cause != Cause::Delivery || wait.seconds > SETTLED_DELIVERY)
    };
    let outside = [&seen.before, &seen.now]
        .into_iter()
        .flat_map(|look| &look.threads)
        .find(|thread| thread.wait.is_none());
    // That is how a generalized request looks, and programs complete those from any thread.
    let awaits_itself = awaited(seen).any(|pending| pending.peer == Some(seen.now.who));
    let lasting = seen.lasting_waits().count();
    if seen.is_polling() {
        Some("polls, and could stop polling".into())
    } else if lasting == 0 || lasting < seen.now.waits().count() || !seen.is_still() {
        Some("is still moving".into())
    } else if (seen.now.threaded || awaits_itself) && (outside.is_some() || !seen.now.has_all_threads) {
        let thread = outside.map_or("a thread".into(), |thread| format!("thread {}", thread.id));
        Some(format!("has {thread} outside Weft, which could yet send or cancel"))
    } else if seen.before.unread_lanes + seen.now.unread_lanes > 0 || !seen.lasting_waits().all(is_certain) {
        Some("waits for something that may end by itself".into())
    } else {
        None
    }
}

/// Something that could end a wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Helper {
    Process(Who),
    /// Any member.
    Group(GroupKey),
    /// Those who are missing from its collective.
    Latecomers(GroupKey),
    /// Time, or something that cannot be seen.
    Anything,
}

pub struct Waits {
    /// Those who have been waiting or polling.
    pub waiting: BTreeSet<Who>,
    /// Those of them who wait only for each other.
    pub stalled: BTreeSet<Who>,
    /// Those of them who can never go on.
    pub deadlocked: BTreeSet<Who>,
    /// For each waiter, and each group that stands between waiters and its members.
    needs: BTreeMap<Helper, Vec<Helper>>,
}

impl Waits {
    /// The `unsettled` have messages on their way.
    pub fn of(survey: &Survey, collectives: &Collectives, unsettled: &BTreeSet<Who>) -> Self {
        let is_waiting =
            |seen: &&Seen| seen.lasting_waits().next().is_some() || awaited(seen).next().is_some();
        let waiting = || survey.seen.values().filter(is_waiting);
        let is_at_rest = |seen: &&Seen| {
            let computes = seen.now.threads.iter().any(|thread| thread.wait.is_none() && thread.running);
            seen.is_polling() || seen.is_still() && !(computes && seen.now.threaded)
        };
        let is_blocked = |seen: &&Seen| doubt(seen).is_none() && !unsettled.contains(&seen.now.who);
        let deadlocked = stuck(&needs(survey, None, waiting().filter(is_blocked)));
        let mut stalled = stuck(&needs(survey, Some(collectives), waiting().filter(is_at_rest)));
        stalled.extend(&deadlocked);
        let needs = needs(survey, Some(collectives), waiting());
        Self { waiting: waiting().map(|seen| seen.now.who).collect(), stalled, deadlocked, needs }
    }

    /// Those who are waited for, and do not wait themselves.
    pub fn holdups(&self) -> BTreeSet<Who> {
        let helpers = self.needs.values().flatten();
        helpers.filter_map(Helper::process).filter(|who| !self.waiting.contains(who)).collect()
    }

    /// Rings of stalled processes in which each waits for the next. No process is in two.
    pub fn cycles(&self) -> Vec<Vec<Who>> {
        let (mut visited, mut cycles) = (BTreeSet::new(), Vec::new());
        for &start in &self.stalled {
            let (mut path, mut next) = (Vec::new(), Some(start));
            while let Some(who) = next.filter(|&who| visited.insert(who)) {
                path.push(who);
                next = self.awaited_by(who);
            }
            cycles.extend(path.iter().position(|&who| Some(who) == next).map(|first| path.split_off(first)));
        }
        cycles
    }

    fn awaited_by(&self, who: Who) -> Option<Who> {
        let needs = |helper| self.needs.get(helper).into_iter().flatten();
        let is_stalled = |other: &Who| self.stalled.contains(other);
        self.needs.get(&Helper::Process(who))?.iter().find_map(|helper| match helper.process() {
            Some(other) => Some(other).filter(is_stalled),
            None => needs(helper).filter_map(Helper::process).filter(is_stalled).find(|&other| other != who),
        })
    }
}

impl Helper {
    fn process(&self) -> Option<Who> {
        if let Self::Process(who) = *self { Some(who) } else { None }
    }
}

/// What could help each of `waiters`. Unless `collectives` narrows it down, any member could advance a collective.
fn needs<'a>(
    survey: &Survey,
    collectives: Option<&Collectives>,
    waiters: impl Iterator<Item = &'a Seen>,
) -> BTreeMap<Helper, Vec<Helper>> {
    let is_finished = |who: Who| survey.seen.get(&who).is_some_and(|seen| seen.now.finished);
    let mut needs = BTreeMap::new();
    for seen in waiters {
        let (me, mut helpers) = (seen.now.who, Vec::new());
        helpers
            .extend(seen.lasting_waits().any(|wait| wait.operations.is_empty()).then_some(Helper::Anything));
        for pending in awaited(seen) {
            // A wait for processes that have finished is about to fail.
            let group = seen
                .now
                .group(pending.group)
                .filter(|group| group.members().any(|who| who != me && !is_finished(who)));
            helpers.push(match (pending.peer, group) {
                (Some(peer), _) if is_finished(peer) => Helper::Anything,
                (Some(peer), _) if !pending.collective => Helper::Process(peer),
                (_, None) => Helper::Anything,
                (_, Some(group)) => {
                    let key = GroupKey::of(group);
                    let latecomers = collectives
                        .filter(|_| pending.collective)
                        .map(|known| known.awaited(key))
                        .filter(|late| !late.is_empty());
                    let helper =
                        if latecomers.is_some() { Helper::Latecomers(key) } else { Helper::Group(key) };
                    needs.entry(helper).or_insert_with(|| match latecomers {
                        Some(latecomers) => latecomers.iter().copied().map(Helper::Process).collect(),
                        None => {
                            group.members().filter(|&who| !is_finished(who)).map(Helper::Process).collect()
                        }
                    });
                    helper
                }
            });
        }
        needs.insert(Helper::Process(me), helpers);
    }
    needs
}

/// The waiters that no chain of needs leads out from.
fn stuck(needs: &BTreeMap<Helper, Vec<Helper>>) -> BTreeSet<Who> {
    let mut dependants = HashMap::<Helper, Vec<Helper>>::new();
    for (&waiter, helpers) in needs {
        helpers.iter().for_each(|&helper| dependants.entry(helper).or_default().push(waiter));
    }
    let mut stuck: BTreeSet<Helper> = needs.keys().copied().collect();
    let mut free: Vec<Helper> = dependants.keys().copied().filter(|helper| !stuck.contains(helper)).collect();
    while let Some(helper) = free.pop() {
        free.extend(dependants.remove(&helper).into_iter().flatten().filter(|waiter| stuck.remove(waiter)));
    }
    stuck.iter().filter_map(Helper::process).collect()
}
