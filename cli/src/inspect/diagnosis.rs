//! What a survey comes to: a verdict, and the findings that explain it, likeliest cause first.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use weft_transport::inspect::{Cause, Who};

use super::collectives::Collectives;
use super::links::Links;
use super::near_misses;
use super::survey::{Reason, Survey};
use super::waits::{Waits, doubt};
use super::words::{self, Words, fold};

/// In text, more findings of one kind, and more lines of one finding, are only counted.
const MOST_OF_A_KIND: usize = 4;
const MOST_LINES: usize = 6;

#[derive(Serialize)]
pub struct Diagnosis {
    verdict: Verdict,
    summary: String,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Deadlock,
    Stalled,
    Waiting,
    Incomplete,
    Running,
}

#[derive(Serialize)]
pub struct Finding {
    kind: Kind,
    ranks: Vec<Who>,
    text: String,
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NoAnswer,
    NotJoined,
    FrozenThread,
    NoLink,
    NotDelivered,
    WrongTag,
    WrongCommunicator,
    WrongSource,
    WrongDestination,
    MissingFromCollective,
    DifferentCollectives,
    CollectiveDisagrees,
    WaitCycle,
    AtPort,
    Holdup,
}

impl Finding {
    pub fn new(kind: Kind, ranks: Vec<Who>, text: String) -> Self {
        Self { kind, ranks, text, lines: Vec::new() }
    }

    pub fn with(self, lines: Vec<String>) -> Self {
        Self { lines, ..self }
    }
}

/// What each of these is doing, like ones together.
pub fn states(survey: &Survey, words: Words, ranks: &[Who]) -> Vec<String> {
    let folds = fold(ranks.iter().map(|&who| (who, words.state(survey, who))));
    folds.iter().map(|(ranks, state)| format!("{} {state}", words.subject(ranks, "is", "are"))).collect()
}

fn list(ranks: &BTreeSet<Who>) -> Vec<Who> {
    ranks.iter().copied().collect()
}

impl Diagnosis {
    pub fn of(survey: &Survey) -> Self {
        let jobs = words::jobs(survey);
        let words = Words::new(&jobs);
        let (collectives, links) = (Collectives::of(survey), Links::of(survey, words));
        let waits = Waits::of(survey, &collectives, &links.unsettled);
        let (verdict, summary) = judge(survey, words, &waits, &links.unsettled);

        // Where a message has gone astray, a cycle is only the symptom.
        let stuck = if links.findings.is_empty() { &waits.stalled } else { &waits.deadlocked };
        let mut findings = links.findings;
        findings
            .extend(absences(survey, words).chain(frozen_threads(survey, words)).chain(ports(survey, words)));
        findings.extend(near_misses::find(survey, words, stuck));
        findings.extend(collectives.findings(survey, words, stuck));
        let cycles = waits.cycles().into_iter().filter(|ranks| stuck.contains(&ranks[0]));
        findings.extend(cycles.map(|ranks| cycle(survey, words, ranks)));

        let mut holdups = waits.holdups();
        findings.iter().flat_map(|finding| &finding.ranks).for_each(|who| _ = holdups.remove(who));
        for (ranks, state) in fold(holdups.into_iter().map(|who| (who, words.state(survey, who)))) {
            let text = format!("Waited for: {} {state}.", words.subject(&ranks, "is", "are"));
            findings.push(Finding::new(Kind::Holdup, ranks, text));
        }
        findings.sort_by_key(|finding| finding.kind);
        Self { verdict, summary, findings }
    }
}

fn judge(survey: &Survey, words: Words, waits: &Waits, unsettled: &BTreeSet<Who>) -> (Verdict, String) {
    if !waits.deadlocked.is_empty() {
        (Verdict::Deadlock, format!("Deadlock: {} can never go on.", words.ranks(&list(&waits.deadlocked))))
    } else if !waits.stalled.is_empty() {
        let doubt = waits
            .stalled
            .iter()
            .find_map(|&who| Some(format!("{} {}", words.rank(who), doubt(&survey.seen[&who])?)));
        let doubt = doubt.unwrap_or(match waits.stalled.is_disjoint(unsettled) {
            true => "other ranks are still running".into(),
            false => "messages are on their way".into(),
        });
        let ranks = words.subject(&list(&waits.stalled), "waits only for itself", "wait only for each other");
        (Verdict::Stalled, format!("Stalled: {ranks}. That may pass, since {doubt}."))
    } else if !waits.waiting.is_empty() {
        let ranks = words.subject(&list(&waits.waiting), "waits", "wait");
        (Verdict::Waiting, format!("Waiting: {ranks} for something that may yet come."))
    } else if !survey.absent.is_empty() {
        let absent: Vec<Who> = survey.absent.keys().copied().collect();
        (Verdict::Incomplete, format!("Incomplete: {} could not be asked.", words.ranks(&absent)))
    } else {
        (Verdict::Running, "Running: no rank has been waiting for long.".into())
    }
}

fn absences<'a>(survey: &'a Survey, words: Words<'a>) -> impl Iterator<Item = Finding> {
    fold(survey.absent.values().map(|absent| (absent.who, &absent.reason))).into_iter().map(
        move |(ranks, reason)| {
            let state = format!("{} {}", words.subject(&ranks, "is", "are"), words::absence(reason));
            match reason {
                Reason::Outside | Reason::Starting => {
                    Finding::new(Kind::NotJoined, ranks, format!("Not started: {state}."))
                }
                _ => Finding::new(Kind::NoAnswer, ranks, format!("No answer: {state}.")),
            }
        },
    )
}

fn frozen_threads(survey: &Survey, words: Words) -> Option<Finding> {
    let frozen =
        survey.seen.values().filter(|seen| seen.before.unread_lanes > 0 && seen.now.unread_lanes > 0);
    let ranks: Vec<Who> = frozen.map(|seen| seen.now.who).collect();
    let subject = words.subject(ranks.first().map(|_| &ranks)?, "has", "have");
    let text = format!(
        "Frozen: {subject} a thread that has stopped inside Weft, as in a signal handler. Requests on its lane wait for it."
    );
    Some(Finding::new(Kind::FrozenThread, ranks, text))
}

fn ports(survey: &Survey, words: Words) -> Option<Finding> {
    let at_port =
        survey.seen.values().filter(|seen| seen.lasting_waits().any(|wait| wait.cause == Cause::Port));
    let ranks: Vec<Who> = at_port.map(|seen| seen.now.who).collect();
    let subject = words.subject(ranks.first().map(|_| &ranks)?, "waits", "wait");
    Some(Finding::new(
        Kind::AtPort,
        ranks,
        format!("At a port: {subject} for another program to connect or accept."),
    ))
}

fn cycle(survey: &Survey, words: Words, ranks: Vec<Who>) -> Finding {
    let mut names: Vec<String> = ranks.iter().chain(&ranks[..1]).map(|&who| words.rank(who)).collect();
    if ranks.len() > MOST_LINES {
        names.splice(3..ranks.len() - 1, ["...".into()]);
    }
    let lines = ranks.iter().flat_map(|&who| states(survey, words, &[who])).collect();
    Finding::new(Kind::WaitCycle, ranks, format!("Wait cycle: {}.", names.join(" -> "))).with(lines)
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary)?;
        for alike in self.findings.chunk_by(|one, next| one.kind == next.kind) {
            for Finding { text, lines, .. } in alike.iter().take(MOST_OF_A_KIND) {
                writeln!(f, "  {text}")?;
                lines.iter().take(MOST_LINES).try_for_each(|line| writeln!(f, "    {line}"))?;
                if lines.len() > MOST_LINES {
                    writeln!(f, "    ...{}", words::more(lines.len() - MOST_LINES))?;
                }
            }
            if alike.len() > MOST_OF_A_KIND {
                writeln!(f, "  ...{} like that.", words::more(alike.len() - MOST_OF_A_KIND))?;
            }
        }
        Ok(())
    }
}
