//! Timing Weft, and the tools that show what the adapters can do.

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use clap::ValueEnum;
use weft_benches::{Agenda, BENCHMARKS};

use crate::checks::{Result, join, ofi};
use crate::report::finding;

const SHORT: usize = 8;
const LONG: usize = 1 << 20;
/// A client tries so often, a second apart, for its server to be listening.
const CLIENT_ATTEMPTS: usize = 20;

fn report_latency(microseconds: f64) {
    finding("latency", format_args!("{microseconds:.2}"));
}

fn report_bandwidth(bytes_per_second: f64) {
    finding("bandwidth", format_args!("{:.0}", bytes_per_second / 1e6));
}

pub fn time_weft(fabric: &str) -> Result {
    let job = join(fabric)?;
    let measure = |name, size, field| -> Result<Option<f64>> {
        let benchmarks = BENCHMARKS.iter().filter(|benchmark| benchmark.name == name).collect();
        let agenda = Agenda { benchmarks, sizes: Some(vec![size]), time: Duration::from_secs(1) };
        Ok(serde_json::to_value(weft_benches::run(&job, &agenda)?)?["results"][0][field].as_f64())
    };
    measure("latency", SHORT, "median_ns")?
        .into_iter()
        .for_each(|nanoseconds| report_latency(nanoseconds / 1e3));
    measure("bandwidth", LONG, "bytes_per_second")?.into_iter().for_each(report_bandwidth);
    Ok(job.finish()?)
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Tool {
    IbSendLat,
    IbReadBw,
    FiPingpong,
}

impl Tool {
    /// The fabric that it is a yardstick for.
    pub fn fabric(self) -> &'static str {
        if matches!(self, Self::FiPingpong) { "ofi" } else { "verbs" }
    }

    fn command(self) -> Result<Command> {
        let mut command = Command::new(crate::name_of(&self));
        let (short, long) = (SHORT.to_string(), LONG.to_string());
        match self {
            Self::IbSendLat => command.args(["-F", "-s", &short, "-n", "1000"]),
            Self::IbReadBw => command.args(["-F", "-s", &long, "-n", "50"]),
            Self::FiPingpong => {
                let description = ofi()?.describe()?;
                let provider = description.rsplit(' ').next().unwrap_or_default();
                // It has one peer, and the default is too many for Soft-RoCE.
                command
                    .args(["-e", "rdm", "-p", provider, "-S", &short, "-I", "1000"])
                    .env("FI_UNIVERSE_SIZE", "16")
            }
        };
        let devices = weft_transport::Settings::from_env()?.devices.filter(|_| self.fabric() == "verbs");
        if let Some(first) = devices.as_ref().and_then(|devices| devices.split(',').next()) {
            command.args(["-d", "-i"].into_iter().zip(first.trim().split(':')).flat_map(<[_; 2]>::from));
        }
        command.stdin(Stdio::null()).stderr(Stdio::inherit());
        Ok(command)
    }

    /// Reports the figure in the row of results, which begins with the message size.
    fn report(self, output: &str) -> Option<()> {
        let size = if matches!(self, Self::IbReadBw) { LONG } else { SHORT }.to_string();
        let row = output.lines().find(|line| line.split_whitespace().next() == Some(&size))?;
        let column = |index| row.split_whitespace().nth(index)?.parse::<f64>().ok();
        match self {
            Self::IbSendLat => column(4).map(report_latency),
            // Its megabytes are 2^20 bytes.
            Self::IbReadBw => column(3).map(|mebibytes| report_bandwidth(mebibytes * f64::from(1 << 20))),
            Self::FiPingpong => column(6).map(report_latency),
        }
    }

    /// Is the server on the first host, and the client on the second.
    pub fn run(self, server: &str) -> Result {
        let (job, mut command) = (join("tcp")?, self.command()?);
        if job.world().rank() == 0 {
            if command.status().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
                finding("absent", "not installed");
                job.abort(1);
            }
            return Ok(job.finish()?);
        }
        command.arg(server);
        for _ in 0..CLIENT_ATTEMPTS {
            thread::sleep(Duration::from_secs(1));
            let Ok(output) = command.output() else {
                finding("absent", "not installed");
                break;
            };
            let output = String::from_utf8_lossy(&output.stdout);
            print!("{output}");
            if self.report(&output).is_some() {
                return Ok(job.finish()?);
            }
        }
        // The server would wait for ever.
        job.abort(1)
    }
}
