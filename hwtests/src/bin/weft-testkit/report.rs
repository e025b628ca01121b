//! Gathering what the steps found into one Markdown file.

use std::fmt;

use weft_launch::Outcome;

/// Marks the lines by which a step answers, since a launcher adds lines of its own.
const MARK: &str = "weft-testkit found ";

/// Tells the conducting process something.
pub fn finding(kind: &str, value: impl fmt::Display) {
    println!("{MARK}{kind}: {value}");
}

/// The findings of one kind in what a step printed.
pub fn findings<'a>(text: &'a str, kind: &str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.split_once(MARK)?.1.strip_prefix(kind)?.strip_prefix(": "))
}

/// What a step printed, on both hosts.
pub struct Transcript {
    pub step: String,
    pub outcome: Outcome,
    pub text: String,
}

impl Transcript {
    pub fn findings(&self, kind: &str) -> impl Iterator<Item = &str> {
        findings(&self.text, kind)
    }
}

#[derive(Default)]
pub struct Report {
    heading: String,
    checks: Vec<String>,
    speeds: Vec<String>,
    /// Of the steps that went wrong.
    transcripts: Vec<Transcript>,
    passes: usize,
    failures: usize,
}

impl Report {
    pub fn new(launcher: &str, survey: &Transcript) -> Self {
        let build = if cfg!(debug_assertions) {
            "a debug build, so its figures mean little"
        } else {
            "a release build"
        };
        let mut heading = format!("Weft {}, {build}, started by `{launcher}`.\n", env!("CARGO_PKG_VERSION"));
        for host in survey.findings("host") {
            heading += &format!("\n## Host {}\n", host.replace('\t', "\n- "));
        }
        Self { heading, ..Self::default() }
    }

    fn add_row(&mut self, fabric: &str, check: &str, result: &str) {
        println!("{fabric:6} {check:13} {result}");
        self.checks.push(format!("| {fabric} | {check} | {result} |"));
    }

    pub fn add_absence(&mut self, fabric: &str) {
        self.add_row(fabric, "all", "not run: a host cannot use it");
    }

    /// A check passes if so many processes say so. One that kills a process fails its job on purpose.
    pub fn add_check(&mut self, fabric: &str, check: &str, witnesses: usize, transcript: Transcript) {
        let passed = transcript.findings("passed").count() == witnesses
            && (witnesses < 2 || transcript.outcome.success());
        self.add_row(fabric, check, if passed { "passed" } else { "FAILED" });
        self.passes += usize::from(passed);
        self.failures += usize::from(!passed);
        self.transcripts.extend((!passed).then_some(transcript));
    }

    /// Only `ours` count as failures if they give no figure.
    pub fn add_speed(&mut self, what: &str, ours: bool, transcript: Transcript) {
        let cell = |kind, unit| transcript.findings(kind).next().map(|figure| format!(" {figure} {unit} "));
        let row = match (cell("latency", "µs"), cell("bandwidth", "MB/s")) {
            (None, None) => {
                let reason = transcript.findings("absent").next().unwrap_or("no figure; the report says why");
                let row = format!("| {what} | {reason} | |");
                self.failures += usize::from(ours);
                self.transcripts.push(transcript);
                row
            }
            (latency, bandwidth) => {
                format!(
                    "| {what} |{}|{}|",
                    latency.as_deref().unwrap_or(" "),
                    bandwidth.as_deref().unwrap_or(" ")
                )
            }
        };
        self.speeds.push(row);
    }

    pub fn speeds(&self) -> String {
        format!("| | one way, 8 bytes | 1 MiB messages |\n|---|---|---|\n{}\n", self.speeds.join("\n"))
    }

    pub fn passed(&self) -> bool {
        self.failures == 0 && self.passes > 0
    }

    pub fn verdict(&self) -> String {
        format!("{} passed and {} failed.", self.passes, self.failures)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Weft test kit report\n\n{} {}", self.verdict(), self.heading)?;
        writeln!(f, "## Checks\n\n| fabric | check | result |\n|---|---|---|\n{}\n", self.checks.join("\n"))?;
        write!(f, "## Speed\n\n{}", self.speeds())?;
        self.transcripts.iter().try_for_each(|Transcript { step, outcome, text }| {
            let cause = outcome.cause.as_deref().unwrap_or("it exited normally");
            writeln!(
                f,
                "\n## Output of `{step}`\n\nStatus {}: {cause}.\n\n```\n{}\n```",
                outcome.code,
                text.trim_end()
            )
        })
    }
}
