//! The figures. Field names here are the JSON format.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use weft_benches::Machine;
use weft_benches::units::{BYTES, TIMES, scaled};

use crate::library::Kind;
use crate::row::Row;

/// Raised when a field is removed or changes its meaning, but not when one is added.
const FORMAT_VERSION: u32 = 1;
/// So that one lopsided row cannot carry the mean.
const LARGEST_LEAD: f64 = 10.0;

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    #[serde(flatten)]
    machine: Machine,
    /// What each library calls itself.
    pub libraries: BTreeMap<String, String>,
    pub results: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Outcome {
    row: String,
    unit: &'static str,
    #[serde(skip)]
    is_speed: bool,
    hop_ns: Option<f64>,
    /// The best peer's figure over Weft's. There is none unless every setup that works has a figure.
    lead: Option<f64>,
    pub entries: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub kind: Kind,
    pub name: String,
    pub median: Option<f64>,
    pub samples: Vec<f64>,
    pub failure: Option<String>,
}

impl Entry {
    pub fn is_peer(&self) -> bool {
        !matches!(self.kind, Kind::Weft | Kind::Floor)
    }
}

impl Outcome {
    pub fn new(row: &Row, hop_ns: Option<f64>, entries: Vec<Entry>) -> Self {
        let (unit, is_speed) = (row.unit(), row.unit() == "ns" && row.case != "start");
        let mut outcome = Self { row: row.name.clone(), unit, is_speed, hop_ns, lead: None, entries };
        let mut peers = outcome.entries.iter().filter(|entry| entry.is_peer());
        if peers.all(|peer| peer.median.is_some() || peer.failure.is_some()) {
            let pair = outcome.best_peer().zip(outcome.best(|entry| entry.kind == Kind::Weft));
            outcome.lead = pair.and_then(|(peer, weft)| Some(peer.median? / weft.median?));
        }
        outcome
    }

    fn best(&self, among: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        let medians =
            self.entries.iter().filter(|entry| among(entry)).filter_map(|entry| Some((entry, entry.median?)));
        medians.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(entry, _)| entry)
    }

    pub fn best_peer(&self) -> Option<&Entry> {
        self.best(Entry::is_peer)
    }

    fn figure(&self, entry: Option<&Entry>) -> String {
        match (entry.and_then(|entry| entry.median), self.unit) {
            (None, _) => "-".into(),
            (Some(figure), "percent") => format!("{figure:.2}%"),
            (Some(figure), "bytes") => scaled(figure, BYTES),
            (Some(figure), _) => scaled(figure, TIMES),
        }
    }
}

/// Columns have fixed widths, so that each line can be printed as soon as it is measured.
pub fn line([row, hop, floor, weft, peer, lead, notes]: [&str; 7]) -> String {
    format!("{row:32}{hop:>8}{floor:>10}{weft:>10}{peer:>11}{lead:>7}  {notes}").trim_end().into()
}

pub const HEADINGS: [&str; 7] = ["row", "hop", "floor", "Weft", "best peer", "lead", ""];

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [floor, weft] =
            [Kind::Floor, Kind::Weft].map(|kind| self.figure(self.best(|entry| entry.kind == kind)));
        let hop = self.hop_ns.map_or("-".into(), |hop| format!("{hop:.0} ns"));
        let lead = self.lead.map_or("-".into(), |lead| format!("{lead:.2}"));
        let missing = self.entries.iter().filter(|entry| entry.median.is_none()).map(|entry| {
            format!(
                "{} {}",
                entry.name,
                if entry.failure.is_some() { "failed" } else { "never ran at this hop" }
            )
        });
        let notes = Vec::from_iter(self.best_peer().map(|peer| peer.name.clone()).into_iter().chain(missing))
            .join("; ");
        f.write_str(&line([&self.row, &hop, &floor, &weft, &self.figure(self.best_peer()), &lead, &notes]))
    }
}

impl Report {
    pub fn new() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            machine: Machine::this(),
            libraries: BTreeMap::new(),
            results: Vec::new(),
        }
    }

    /// Each failure's row, setup and cause.
    pub fn failures(&self) -> impl Iterator<Item = (&str, &Entry, &str)> {
        self.results.iter().flat_map(|outcome| {
            outcome.entries.iter().filter_map(|entry| Some((&*outcome.row, entry, entry.failure.as_deref()?)))
        })
    }
}

/// What follows the rows.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "On {}", self.machine)?;
        self.libraries.iter().try_for_each(|(name, version)| writeln!(f, "{name}: {version}"))?;
        let leads = Vec::from_iter(
            self.results.iter().filter(|outcome| outcome.is_speed).filter_map(|outcome| outcome.lead),
        );
        if !leads.is_empty() {
            let mean = (leads.iter().map(|lead| lead.min(LARGEST_LEAD).ln()).sum::<f64>()
                / leads.len() as f64)
                .exp();
            let (rows, behind) = (leads.len(), leads.iter().filter(|&&lead| lead < 1.0).count());
            writeln!(
                f,
                "Weft is behind in {behind} of {rows} rows of speed. Their leads, capped at {LARGEST_LEAD}, have a geometric mean of {mean:.2}."
            )?;
        }
        Ok(())
    }
}
