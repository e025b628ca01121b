//! Each rank's threads, queues, links and flight record, with ranks in the same state folded together.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use weft_transport::inspect::{Link, LinkState, Pending, Site, Standing, Thread, Who};

use super::sites;
use super::survey::{Seen, Survey};
use super::waits::awaited;
use super::words::{self, Words, fold};

/// Unless all is asked for: how many states are shown, and how many lines of each list.
const MOST_STATES: usize = 16;
const MOST_LINES: usize = 4;

struct Details<'a> {
    survey: &'a Survey,
    sites: BTreeMap<&'a Site, String>,
    most_lines: usize,
}

pub fn of(survey: &Survey, all: bool) -> String {
    let jobs = words::jobs(survey);
    let words = Words::new(&jobs);
    let sites =
        sites::describe(survey.seen.values().flat_map(|seen| seen.now.waits()).flat_map(|wait| &wait.caller));
    let details = Details { survey, sites, most_lines: if all { usize::MAX } else { MOST_LINES } };
    let mut folds =
        if all { survey.seen.keys().map(|&who| (vec![who], false)).collect() } else { details.fold(words) };
    folds.sort_by_key(|(ranks, _)| (jobs.iter().position(|&job| job == ranks[0].job), ranks[0]));
    // The odd one out is the likeliest to matter.
    let mut by_size: Vec<usize> = (0..folds.len()).collect();
    by_size.sort_by_key(|&index| folds[index].0.len());
    let hidden: BTreeSet<usize> =
        by_size.into_iter().skip(if all { usize::MAX } else { MOST_STATES }).collect();

    let mut text = String::new();
    for (_, (ranks, is_relative)) in folds.iter().enumerate().filter(|(index, _)| !hidden.contains(index)) {
        text += &details.block(words, ranks, *is_relative);
    }
    for absent in survey.absent.values().take(if all { usize::MAX } else { MOST_STATES }) {
        let place = place(absent.pid, absent.host.as_deref());
        let _ = writeln!(text, "{}{place}: {}", words.rank(absent.who), words::absence(&absent.reason));
    }
    let unshown: Vec<Who> = hidden.into_iter().flat_map(|index| folds[index].0.clone()).collect();
    if !unshown.is_empty() {
        let _ = writeln!(text, "Use --all to see {}.", words.ranks(&unshown));
    }
    text
}

fn place(pid: Option<u32>, host: Option<&str>) -> String {
    pid.map(|pid| format!(" (pid {pid}{})", host.map(|host| format!(" on {host}")).unwrap_or_default()))
        .unwrap_or_default()
}

impl Details<'_> {
    /// The ranks that read alike, and whether that takes naming their peers by distance.
    fn fold(&self, words: Words) -> Vec<(Vec<Who>, bool)> {
        let alike = |ranks: &mut dyn Iterator<Item = Who>, is_relative| {
            let key = |who: Who| {
                let seen = &self.survey.seen[&who];
                let words = if is_relative { words.relative_to(&seen.now) } else { words };
                (who, (who.job, self.threads(words, seen, false), self.queues(words, seen)))
            };
            fold(ranks.map(key)).into_iter().map(move |(ranks, _)| (ranks, is_relative))
        };
        let (alone, mut folds): (Vec<_>, Vec<_>) =
            alike(&mut self.survey.seen.keys().copied(), false).partition(|(ranks, _)| ranks.len() == 1);
        // A pair is clearer with its ranks spelt out.
        for (ranks, _) in alike(&mut alone.into_iter().flat_map(|(ranks, _)| ranks), true) {
            match ranks.len() {
                ..=2 => folds.extend(ranks.into_iter().map(|who| (vec![who], false))),
                _ => folds.push((ranks, true)),
            }
        }
        folds
    }

    fn block(&self, words: Words, ranks: &[Who], is_relative: bool) -> String {
        let seen = &self.survey.seen[&ranks[0]];
        let shared = if is_relative { words.relative_to(&seen.now) } else { words };
        let place = place(Some(seen.now.pid), Some(&seen.now.host));
        let mut text = words.ranks(ranks) + if ranks.len() == 1 { &place } else { "" };
        let (mut lines, mut own) = (self.threads(shared, seen, true), Vec::new());
        text += &if lines.len() == 1 { format!(": {}\n", lines.remove(0)) } else { ":\n".into() };
        lines.extend(self.queues(shared, seen));
        own.extend(self.list("link", self.links(words, seen), 0));
        own.extend(
            seen.now
                .recent_lines(self.most_lines, |who| words.rank(who))
                .iter()
                .map(|line| format!("recent: {line}")),
        );
        if ranks.len() > 1 && !own.is_empty() {
            lines.push(format!("{}{place}, for one:", words.rank(ranks[0])));
            own.iter_mut().for_each(|line| line.insert_str(0, "  "));
        }
        lines.iter().chain(&own).fold(text, |text, line| text + "  " + line + "\n")
    }

    fn list(&self, label: &str, lines: Vec<String>, unlisted: usize) -> Vec<String> {
        let rest = lines.len().saturating_sub(self.most_lines) + unlisted;
        let more = (rest > 0).then(|| format!("...{}", words::more(rest)));
        lines.into_iter().take(self.most_lines).chain(more).map(|line| format!("{label}: {line}")).collect()
    }

    /// Times and thread ids differ between ranks in the same state, so they are there only if `in_full`.
    fn threads(&self, words: Words, seen: &Seen, in_full: bool) -> Vec<String> {
        let lasted = |seconds: Option<f64>| {
            seconds
                .filter(|_| in_full)
                .map(|seconds| format!(" for {}", words::duration(seconds)))
                .unwrap_or_default()
        };
        let outside: Vec<&Thread> = seen.now.threads.iter().filter(|thread| thread.wait.is_none()).collect();
        let is_alone = seen.now.threads.len() == 1;
        let label = |thread: &Thread| {
            if in_full && !is_alone {
                format!("thread {} ({}): ", thread.id, thread.name)
            } else {
                String::new()
            }
        };
        let mut lines = Vec::new();
        for (thread, wait) in
            seen.now.threads.iter().filter_map(|thread| Some((thread, thread.wait.as_ref()?)))
        {
            let site = wait.caller.as_ref().map(|site| format!(", called from {}", self.sites[site]));
            lines.push(
                label(thread)
                    + &words.wait(&seen.now, wait, &lasted(Some(wait.seconds)))
                    + &site.unwrap_or_default(),
            );
        }
        let mut others = outside.len();
        if seen.is_polling() {
            let tester = outside.iter().find(|thread| thread.tested_for.is_some());
            let polling = words.polling(seen, &lasted(tester.and_then(|thread| thread.tested_for)));
            lines.push(tester.map(|thread| label(thread)).unwrap_or_default() + &polling);
            others -= 1;
        }
        let activity = words::activity(seen, outside.iter().any(|thread| thread.running));
        match others {
            _ if lines.is_empty() => lines.push(activity.into()),
            0 => {}
            _ if seen.is_polling() => lines.push(format!("other threads: {others}, not waiting in Weft")),
            _ => lines.push(format!("other threads: {others}, {activity}")),
        }
        lines
    }

    /// What is pending besides what it waits for. A collective's steps differ from rank to rank, and are left out.
    fn queues(&self, words: Words, seen: &Seen) -> Vec<String> {
        let shown: BTreeSet<&Pending> =
            awaited(seen).chain(seen.now.waits().flat_map(|wait| &wait.operations)).collect();
        let is_wanted = |pending: &&Pending| {
            self.most_lines == usize::MAX || !pending.collective && !shown.contains(pending)
        };
        let (unmatched, pending): (Vec<_>, Vec<_>) = seen
            .now
            .pending
            .iter()
            .filter(is_wanted)
            .partition(|pending| matches!(pending.standing, Standing::Unmatched | Standing::Withheld));
        let lines =
            |list: Vec<&Pending>| list.into_iter().map(|pending| words.pending(&seen.now, pending)).collect();
        let unlisted = self.list("pending or unmatched", Vec::new(), seen.now.unlisted as usize);
        [self.list("pending", lines(pending), 0), self.list("unmatched", lines(unmatched), 0), unlisted]
            .concat()
    }

    /// Those to the peers that it waits for come first.
    fn links(&self, words: Words, seen: &Seen) -> Vec<String> {
        let peers: BTreeSet<Who> = awaited(seen).filter_map(|pending| pending.peer).collect();
        let mut links: Vec<&Link> = seen.now.links.iter().filter(|link| link.peer != seen.now.who).collect();
        links.sort_by_key(|link| !peers.contains(&link.peer));
        let line = |link: &Link| {
            let state = match &link.state {
                LinkState::Unconnected => "not connected".into(),
                LinkState::Dialling(so_far) => format!("dialling ({so_far})"),
                LinkState::Connected => link.fabric.clone().unwrap_or("connected".into()),
                LinkState::Finished => "finished".into(),
                LinkState::Lost(cause) => format!("lost ({cause})"),
            };
            let counters = link.counters;
            let (sent, received) = (words::bytes(counters.bytes_sent), words::bytes(counters.bytes_received));
            let peer = words.rank(link.peer);
            format!(
                "{peer}, {state}, sent {} ({sent}), got {} ({received})",
                counters.messages_sent, counters.messages_received
            )
        };
        links.into_iter().map(line).collect()
    }
}
