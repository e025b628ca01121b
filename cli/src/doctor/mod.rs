//! `weft doctor`.

mod machine;
mod pairs;
mod settings;

use std::fmt::Write as _;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use weft_transport::inspect::Fabrics;
use weft_transport::{Group, Job, Settings};

const REPORT: u32 = 0;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Line {
    topic: String,
    text: String,
    is_problem: bool,
}

impl Line {
    fn fact(topic: &str, text: impl ToString) -> Self {
        Self { topic: topic.into(), text: text.to_string(), is_problem: false }
    }

    fn problem(topic: &str, text: impl ToString) -> Self {
        Self { is_problem: true, ..Self::fact(topic, text) }
    }
}

/// What one host has to say.
#[derive(Serialize, Deserialize)]
struct Report {
    host: String,
    lines: Vec<Line>,
    pairs: Vec<Line>,
}

impl Report {
    fn of_this_host() -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self { host, lines: [fabrics(), machine::examine(), settings::examine()].concat(), pairs: Vec::new() }
    }
}

pub fn execute() -> Result<ExitCode> {
    let job = match Job::join() {
        Ok(job) => job,
        Err(error) => {
            let mut report = Report::of_this_host();
            report.lines.push(Line::problem("start", format!("no job can start: {error}")));
            return print(&[report]);
        }
    };
    let reports = gather(job.world())?;
    let code = print(&reports)?;
    job.finish()?;
    Ok(code)
}

/// The reports that this rank is to print: all of them at rank 0, and elsewhere any that could not get there.
fn gather(world: &Group) -> Result<Vec<Report>> {
    let (me, leaders) = (world.rank().0, pairs::leaders(world));
    // With one host, its first two ranks stand in for a pair.
    let testers = if leaders.len() == 1 { (0..world.size().min(2)).collect() } else { leaders.clone() };
    let host = leaders.contains(&me).then(Report::of_this_host);
    let pairs = pairs::test(world, &testers);
    let Some(report) = host.map(|report| Report { pairs, ..report }) else { return Ok(Vec::new()) };
    if me != 0 {
        let delivered = world.issend(serde_json::to_vec(&report)?, 0, REPORT).wait().is_ok();
        return Ok(if delivered { Vec::new() } else { vec![report] });
    }
    let others = leaders[1..]
        .iter()
        .filter_map(|&leader| serde_json::from_slice(&world.recv_vec(leader, REPORT).ok()?.0).ok());
    Ok([report].into_iter().chain(others).collect())
}

fn fabrics() -> Vec<Line> {
    // The settings' own lines say what is wrong with them.
    let given = Settings::from_env().unwrap_or_default();
    let (fabrics, mut lines) = match Fabrics::examine(&given) {
        Ok(fabrics) => (fabrics, Vec::new()),
        Err(error) => return vec![Line::problem("fabrics", error)],
    };
    for (name, outcome) in &fabrics.outcomes {
        let is_wanted = fabrics.within.contains(name) || fabrics.between.contains(name);
        lines.push(match outcome {
            Ok(details) if details.is_empty() => Line::fact(name, "usable"),
            Ok(details) => Line::fact(name, format!("usable: {details}")),
            Err(error) => Line { is_problem: is_wanted, ..Line::fact(name, format!("not usable: {error}")) },
        });
    }
    for (topic, names) in [("within a host", &fabrics.within), ("between hosts", &fabrics.between)] {
        let works = |name: &&String| {
            fabrics.outcomes.iter().any(|(known, outcome)| known == *name && outcome.is_ok())
        };
        let usable: Vec<&str> = names.iter().filter(works).map(String::as_str).collect();
        lines.push(Line::fact(
            topic,
            if usable.is_empty() { "no fabric".into() } else { usable.join(", then ") },
        ));
    }
    lines.extend(fabrics.remarks.iter().map(|remark| Line::fact("fabrics", remark)));
    lines
}

/// A line that not every host has says whose it is.
fn print(reports: &[Report]) -> Result<ExitCode> {
    let mut rows: Vec<(&Line, Vec<&str>)> = Vec::new();
    for (line, host) in
        reports.iter().flat_map(|report| report.lines.iter().map(|line| (line, &*report.host)))
    {
        match rows.iter().position(|(known, _)| *known == line) {
            Some(row) => rows[row].1.push(host),
            None => {
                let place = rows
                    .iter()
                    .rposition(|(known, _)| known.topic == line.topic)
                    .map_or(rows.len(), |row| row + 1);
                rows.insert(place, (line, vec![host]));
            }
        }
    }
    let hosts: Vec<&str> = reports.iter().map(|report| &*report.host).collect();
    rows.extend(reports.iter().flat_map(|report| &report.pairs).map(|line| (line, hosts.clone())));
    let mut text = format!("Weft {} on {}\n", env!("CARGO_PKG_VERSION"), hosts.join(", "));
    for (Line { topic, text: words, is_problem }, whose) in &rows {
        let whose =
            if whose.len() < hosts.len() { format!(" [{}]", whose.join(", ")) } else { String::new() };
        writeln!(text, "{} {topic:<20} {words}{whose}", if *is_problem { '!' } else { ' ' })?;
    }
    let problems = rows.iter().filter(|(line, _)| line.is_problem).count();
    text += &match problems {
        0 => "No problems.\n".into(),
        1 => "1 problem, marked with !\n".into(),
        _ => format!("{problems} problems, marked with !\n"),
    };
    if !reports.is_empty() {
        io::stdout().write_all(text.as_bytes())?;
    }
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
