//! Tests and times Weft between two hosts of a real cluster, and writes a report.
//!
//! It starts itself once for each step, as a job with one process on each host.

mod checks;
mod emulation;
mod report;
mod speed;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io};

use clap::{Parser, ValueEnum};
use weft_launch::Plan;

use self::checks::Check;
use self::report::{Report, Transcript};
use self::speed::Tool;

const FABRICS: [&str; 3] = ["verbs", "ofi", "tcp"];
/// As the first argument, makes this process one side of a step.
const STEP: &str = "--step";

/// Tests and times each of Weft's fabrics between two hosts, and writes a report to attach to a bug.
///
/// Both hosts must see this program at the same path. It needs no privileges, and disturbs only its own
/// processes. Settings such as FI_PROVIDER and WEFT_DEVICES apply as they do to a job.
#[derive(Parser)]
#[command(name = "weft-testkit", version)]
struct Options {
    /// The two hosts. The second must reach the first by this name
    #[arg(value_name = "HOST", num_args = 2, required_unless_present = "soft_roce")]
    hosts: Vec<String>,
    /// Use no cluster: only time verbs beside perftest, in an emulated guest. Needs what ci/install installs
    #[arg(long, exclusive = true)]
    soft_roce: bool,
    /// A command that starts a program once on each host, in order [default: srun within a Slurm allocation,
    /// and otherwise Hydra's mpiexec]
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// The fabrics to try
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = FABRICS, default_values = FABRICS)]
    fabrics: Vec<String>,
    /// Fabrics on which to leave out the conformance suite, which is the slowest check
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = FABRICS)]
    skip_conformance: Vec<String>,
    /// How many seconds one step may take
    #[arg(long, value_name = "SECS", default_value_t = 180)]
    timeout: u64,
    /// Where to write the report
    #[arg(long, value_name = "FILE", default_value = "weft-report.md")]
    report: PathBuf,
}

impl Options {
    fn launcher(&self) -> String {
        let hosts = weft_hwtests::guest::quote(self.hosts.join(","));
        self.launcher.clone().unwrap_or_else(|| match env::var_os("SLURM_JOB_ID") {
            Some(_) => {
                format!("srun --mpi=pmi2 --nodes=2 --ntasks=2 --distribution=arbitrary --nodelist={hosts}")
            }
            None => format!("mpiexec.hydra -hosts {hosts} -ppn 1 -n 2"),
        })
    }

    /// Runs a step on both hosts. The launcher is itself a job of one, which ends it at the time limit.
    fn run(&self, step: &[&str]) -> io::Result<Transcript> {
        let script = format!("unset PMI_FD PMI_RANK PMI_SIZE; exec {} \"$@\"", self.launcher());
        let plan = Plan::new(1, "sh")
            .args(["-c", &script, "sh"])
            .args([env::current_exe()?])
            .args([STEP])
            .args(step);
        let plan = plan.pin(Some(false)).timeout(Duration::from_secs(self.timeout));
        let (outcome, text) = plan.output().map_err(io::Error::other)?;
        Ok(Transcript { step: step.join(" "), outcome, text })
    }
}

fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().expect("none is hidden").get_name().into()
}

fn examine(options: &Options) -> io::Result<Report> {
    let survey = options.run(&["survey"])?;
    if survey.findings("host").count() != 2 {
        let problem =
            format!("`{}` did not start a process on each host; see --launcher", options.launcher());
        return Err(io::Error::other(format!("{problem}\n{}", survey.text)));
    }
    let mut report = Report::new(&options.launcher(), &survey);
    let is_usable = |fabric: &str| survey.findings("usable").filter(|usable| *usable == fabric).count() == 2;
    for fabric in &options.fabrics {
        if !is_usable(fabric) {
            report.add_absence(fabric);
            continue;
        }
        for check in Check::value_variants() {
            if *check != Check::Conformance || !options.skip_conformance.contains(fabric) {
                let (name, witnesses) = (name_of(check), check.witnesses());
                report.add_check(fabric, &name, witnesses, options.run(&["check", fabric, &name])?);
            }
        }
        report.add_speed(&format!("Weft on {fabric}"), true, options.run(&["speed", fabric])?);
    }
    for tool in Tool::value_variants() {
        if is_usable(tool.fabric()) && options.fabrics.iter().any(|fabric| fabric == tool.fabric()) {
            let name = name_of(tool);
            report.add_speed(&name, false, options.run(&["tool", &name, &options.hosts[0]])?);
        }
    }
    Ok(report)
}

/// Does this host's part of a step.
fn take_step(step: &[&str]) -> Result<(), Box<dyn std::error::Error>> {
    match *step {
        ["survey"] => checks::survey(),
        ["check", fabric, check] => Check::from_str(check, false)?.run(fabric),
        ["speed", fabric] => speed::time_weft(fabric, &[speed::latency, speed::bandwidth]),
        ["latency", fabric] => speed::time_weft(fabric, &[speed::latency]),
        ["bandwidth", fabric] => speed::time_weft(fabric, &[speed::bandwidth]),
        ["both", ref step @ ..] => emulation::on_both_devices(step),
        ["tool", tool, server] => Tool::from_str(tool, false)?.run(server),
        _ => Err(format!("there is no step {step:?}").into()),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let passed = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [STEP, step @ ..] => take_step(step).map(|()| true),
        _ => conduct(&Options::parse()).map_err(Into::into),
    };
    passed
        .inspect_err(|error| eprintln!("weft-testkit: {error}"))
        .map_or(ExitCode::FAILURE, |passed| u8::from(!passed).into())
}

/// Says whether everything passed.
fn conduct(options: &Options) -> io::Result<bool> {
    if options.soft_roce {
        return emulation::compare().map(|()| true);
    }
    let write = |text: &str| {
        let explain = |cause| io::Error::other(format!("cannot write {}: {cause}", options.report.display()));
        fs::write(&options.report, text).map_err(explain)
    };
    // Better found out now than after minutes of testing.
    write("")?;
    let report = examine(options)?;
    write(&report.to_string())?;
    println!("\n{}\n{} The report is in {}.", report.speeds(), report.verdict(), options.report.display());
    Ok(report.passed())
}
