//! Ranks, operations and states in words.

use std::collections::BTreeMap;
use std::fmt::Write;

use weft_transport::inspect::{Cause, Id, Pending, Snapshot, Standing, Wait, Who};

use super::survey::{Reason, Seen, Survey};

/// Longer lists end with a count of the rest.
const MOST_RUNS: usize = 12;
const MOST_OPERATIONS: usize = 3;

/// Names processes. Jobs are numbered if there are several.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    jobs: &'a [Id],
    /// Peers are named by their distance from this rank, in a job of this size.
    origin: Option<(Who, u32)>,
}

/// The jobs in the order that they are numbered: by the pid of their first rank, which follows their start.
pub fn jobs(survey: &Survey) -> Vec<Id> {
    let seen = survey.seen.values().map(|seen| (seen.now.who, Some(seen.now.pid)));
    let everyone: BTreeMap<_, _> =
        seen.chain(survey.absent.values().map(|absent| (absent.who, absent.pid))).collect();
    let mut firsts: Vec<_> = everyone.into_iter().map(|(who, pid)| (pid, who.job)).collect();
    firsts.dedup_by_key(|(_, job)| *job);
    firsts.sort();
    firsts.into_iter().map(|(_, job)| job).collect()
}

impl<'a> Words<'a> {
    pub fn new(jobs: &'a [Id]) -> Self {
        Self { jobs, origin: None }
    }

    /// Says "rank+1" for the next rank, so that the ranks of a ring or a grid read alike.
    pub fn relative_to(self, snapshot: &Snapshot) -> Self {
        Self { origin: Some((snapshot.who, snapshot.job_size)), ..self }
    }

    fn job(self, job: Id) -> String {
        match self.jobs.iter().position(|&known| known == job) {
            Some(_) if self.jobs.len() == 1 => String::new(),
            Some(index) => format!(" of job {}", index + 1),
            None => " of another job".into(),
        }
    }

    pub fn rank(self, who: Who) -> String {
        match self.origin.filter(|(origin, _)| origin.job == who.job) {
            Some((origin, size)) => {
                let (size, ahead) = (i64::from(size), i64::from(who.rank) - i64::from(origin.rank));
                format!("rank{:+}", (ahead + (size - 1) / 2).rem_euclid(size) - (size - 1) / 2)
            }
            None => format!("rank {}{}", who.rank, self.job(who.job)),
        }
    }

    /// Such as "ranks 0-3, 7".
    pub fn ranks(self, ranks: &[Who]) -> String {
        let mut ranks = ranks.to_vec();
        ranks.sort_by_key(|who| (self.jobs.iter().position(|&job| job == who.job), *who));
        let of_one_job = |ranks: &[Who]| {
            let runs: Vec<&[Who]> = ranks.chunk_by(|one, next| one.rank + 1 == next.rank).collect();
            let mut text = String::from(if ranks.len() == 1 { "rank" } else { "ranks" });
            for (index, run) in runs.iter().take(MOST_RUNS).enumerate() {
                let _ = write!(text, "{} {}", if index == 0 { "" } else { "," }, run[0].rank);
                let _ = run[1..].last().map(|last| write!(text, "-{}", last.rank));
            }
            text + &more(runs.iter().skip(MOST_RUNS).map(|run| run.len()).sum()) + &self.job(ranks[0].job)
        };
        ranks.chunk_by(|one, next| one.job == next.job).map(of_one_job).collect::<Vec<_>>().join(" and ")
    }

    /// The ranks, and whichever form of a verb suits their number.
    pub fn subject(self, ranks: &[Who], one: &str, many: &str) -> String {
        format!("{} {}", self.ranks(ranks), if ranks.len() == 1 { one } else { many })
    }

    pub fn peer(self, peer: Option<Who>) -> String {
        peer.map_or("any rank".into(), |peer| self.rank(peer))
    }

    /// Such as "2 receives from rank 1 with tag 7 on MPI_COMM_WORLD".
    pub fn pending(self, snapshot: &Snapshot, pending: &Pending) -> String {
        let (noun, direction) = match pending.standing {
            Standing::Posted | Standing::Arriving => ("receive", "from"),
            Standing::Probing => ("probe", "from"),
            Standing::Leaving | Standing::Unanswered => ("send", "to"),
            Standing::Unmatched | Standing::Withheld => ("message", "from"),
        };
        let size = match pending.standing {
            Standing::Posted | Standing::Probing => String::new(),
            _ => format!(" of {}", bytes(pending.bytes)),
        };
        let remark = match pending.standing {
            Standing::Arriving => ", partly here",
            Standing::Leaving => ", not yet all sent",
            _ => "",
        };
        let how_many =
            if pending.count == 1 { format!("a {noun}") } else { format!("{} {noun}s", pending.count) };
        let tag =
            if pending.collective { "in a collective".into() } else { format!("with {}", tag(pending.tag)) };
        let (peer, group) = (self.peer(pending.peer), snapshot.group_name(pending.group));
        format!("{how_many}{size} {direction} {peer} {tag} on {group}{remark}")
    }

    /// Whom a collective waits for just now is its algorithm's business, so that is left out.
    pub fn operations<'p>(
        self,
        snapshot: &Snapshot,
        operations: impl IntoIterator<Item = &'p Pending>,
    ) -> String {
        let describe = |pending: &Pending| match pending.collective {
            true => format!("a collective on {}", snapshot.group_name(pending.group)),
            false => self.pending(snapshot, pending),
        };
        let mut texts: Vec<String> = operations.into_iter().map(describe).collect();
        texts.dedup();
        let rest = texts.len().saturating_sub(MOST_OPERATIONS);
        texts[..texts.len() - rest].join("; ") + &more(rest)
    }

    /// Such as "in MPI_Recv, for a receive from rank 1 ...". `lasted` goes after the call.
    pub fn wait(self, snapshot: &Snapshot, wait: &Wait, lasted: &str) -> String {
        let call = wait.call.as_ref().map_or("in a wait".into(), |call| format!("in {call}"));
        match (wait.cause, self.operations(snapshot, &wait.operations)) {
            (Cause::Port, _) => format!("{call}{lasted}: at a port, for another program"),
            (_, operations) if operations.is_empty() => format!("{call}{lasted}"),
            (_, operations) => format!("{call}{lasted}: {operations}"),
        }
    }

    /// What a process is doing, to follow "is".
    pub fn state(self, survey: &Survey, who: Who) -> String {
        let Some(seen) = survey.seen.get(&who) else {
            return survey.absent.get(&who).map_or("out of sight".into(), |absent| absence(&absent.reason));
        };
        match seen.lasting_waits().next() {
            Some(wait) => self.wait(&seen.now, wait, ""),
            None if seen.is_polling() => self.polling(seen, ""),
            None => activity(seen, seen.now.threads.iter().any(|thread| thread.running)).into(),
        }
    }

    pub fn polling(self, seen: &Seen, lasted: &str) -> String {
        match self.operations(&seen.now, super::waits::polled(seen)) {
            operations if operations.is_empty() => format!("polling{lasted}"),
            operations => format!("polling{lasted}: {operations}"),
        }
    }
}

/// What a thread that neither waits nor polls is doing, to follow "is".
pub fn activity(seen: &Seen, running: bool) -> &'static str {
    match (seen.now.finished, seen.before.polls != seen.now.polls && !seen.is_still(), running) {
        (true, ..) => "finished, and waiting for the other ranks to finish",
        (_, true, _) => "busy, with messages moving",
        (_, _, true) => "computing",
        _ => "asleep or blocked outside Weft",
    }
}

/// To follow "is".
pub fn absence(reason: &Reason) -> String {
    match reason {
        Reason::Stopped => "stopped by a signal".into(),
        Reason::Debugged => "stopped in a debugger".into(),
        Reason::Silent(silence) => format!("silent: {silence}"),
        Reason::Outside => "yet to call MPI_Init".into(),
        Reason::Starting => "in MPI_Init, waiting for the other ranks to call it".into(),
        Reason::Elsewhere => "on another host; inspect that job there".into(),
        Reason::Unlocated => "out of sight: no rank that answered could say where".into(),
    }
}

pub fn more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" and {count} more") }
}

pub fn tag(tag: Option<u32>) -> String {
    tag.map_or("any tag".into(), |tag| format!("tag {tag}"))
}

pub fn bytes(count: u64) -> String {
    match count {
        1 => "1 byte".into(),
        0 | 2..10_000 => format!("{count} bytes"),
        10_000..1_048_576 => format!("{} KiB", count >> 10),
        _ => format!("{:.1} MiB", count as f64 / f64::from(1 << 20)),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        ..10 => format!("{seconds:.1} s"),
        whole @ 10..120 => format!("{whole} s"),
        whole @ 120..7200 => format!("{} min", whole / 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

/// Gathers the ranks that have the same key, in the order that the keys first come.
pub fn fold<K: Ord + Clone>(items: impl IntoIterator<Item = (Who, K)>) -> Vec<(Vec<Who>, K)> {
    let (mut places, mut folds) = (BTreeMap::new(), Vec::<(Vec<Who>, K)>::new());
    for (who, key) in items {
        let place = *places.entry(key.clone()).or_insert(folds.len());
        match folds.get_mut(place) {
            Some((ranks, _)) if ranks.last() == Some(&who) => {}
            Some((ranks, _)) => ranks.push(who),
            None => folds.push((vec![who], key)),
        }
    }
    folds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_listed_in_runs_job_by_job() {
        let ranks =
            |job, ranks: &[u32]| ranks.iter().map(|&rank| Who { job: Id(job), rank }).collect::<Vec<_>>();
        assert_eq!(Words::new(&[Id(5)]).ranks(&ranks(5, &[7, 0, 1, 2, 9, 10])), "ranks 0-2, 7, 9-10");
        let both = [ranks(5, &[0, 1]), ranks(6, &[2])].concat();
        assert_eq!(Words::new(&[Id(6), Id(5)]).ranks(&both), "rank 2 of job 1 and ranks 0-1 of job 2");
        let even: Vec<u32> = (0..100).step_by(2).collect();
        assert!(Words::new(&[Id(5)]).ranks(&ranks(5, &even)).ends_with("20, 22 and 38 more"));
    }
}
