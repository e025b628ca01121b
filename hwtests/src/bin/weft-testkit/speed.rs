//! Timing Weft, and the tools that show what the adapters can do.

use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use weft_benches::{Agenda, BENCHMARKS};
use weft_transport::Job;

use crate::checks::{Result, join, ofi};
use crate::report::finding;

const SHORT: usize = 8;
const LONG: usize = 1 << 20;
const ROUND_TRIPS: usize = 3000;
/// A client tries so often for its server to be listening.
const CLIENT_ATTEMPTS: usize = 60;
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(300);
/// perftest gives zero or infinity if it is disturbed while it finds the processor's speed.
const RUNS: usize = 4;

fn report_latency(microseconds: f64) {
    finding("latency", format_args!("{microseconds:.2}"));
}

fn report_bandwidth(bytes_per_second: f64) {
    finding("bandwidth", format_args!("{:.0}", bytes_per_second / 1e6));
}

/// Makes each of `measurements` in one job.
pub fn time_weft(fabric: &str, measurements: &[fn(&Job) -> Result]) -> Result {
    let job = join(fabric)?;
    measurements.iter().try_for_each(|measure| measure(&job))?;
    Ok(job.finish()?)
}

/// As perftest defines it: half of the median round trip in one unbroken exchange.
pub fn latency(job: &Job) -> Result {
    let (world, mut bytes, mut times) = (job.world(), [0_u8; SHORT], Vec::with_capacity(ROUND_TRIPS));
    for _ in 0..ROUND_TRIPS {
        if world.rank() == 0 {
            times.push(Instant::now());
            world.send(&bytes, 1, 0)?;
            world.recv(&mut bytes, 1, 0)?;
        } else {
            world.recv(&mut bytes, 0, 0)?;
            world.send(&bytes, 0, 0)?;
        }
    }
    let mut trips: Vec<Duration> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    trips.sort_unstable();
    trips
        .get(trips.len() / 2)
        .into_iter()
        .for_each(|median| report_latency(median.as_secs_f64() * 1e6 / 2.0));
    Ok(())
}

pub fn bandwidth(job: &Job) -> Result {
    let benchmarks = BENCHMARKS.iter().filter(|benchmark| benchmark.name == "bandwidth").collect();
    let agenda = Agenda { benchmarks, sizes: Some(vec![LONG]), time: Duration::from_secs(1) };
    let results = serde_json::to_value(weft_benches::run(job, &agenda, |_| ())?)?;
    results["results"][0]["bytes_per_second"].as_f64().into_iter().for_each(report_bandwidth);
    Ok(())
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
        let [short, long, trips] = [SHORT, LONG, ROUND_TRIPS].map(|number| number.to_string());
        match self {
            Self::IbSendLat => command.args(["-F", "-s", &short, "-n", &trips]),
            Self::IbReadBw => command.args(["-F", "-s", &long, "-n", "50"]),
            Self::FiPingpong => {
                let description = ofi()?.describe()?;
                let provider = description.rsplit(' ').next().unwrap_or_default();
                // It has one peer, and the default is too many for Soft-RoCE.
                command
                    .args(["-e", "rdm", "-p", provider, "-S", &short, "-I", &trips])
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

    /// The figure in the row of results, which begins with the message size.
    fn figure(self, output: &str) -> Option<f64> {
        let (size, column) = match self {
            Self::IbSendLat => (SHORT, 4),
            Self::IbReadBw => (LONG, 3),
            Self::FiPingpong => (SHORT, 6),
        };
        let row = output.lines().find(|line| line.split_whitespace().next() == Some(&size.to_string()))?;
        row.split_whitespace().nth(column)?.parse().ok()
    }

    /// Runs the client until it finds its server.
    fn ask(self, client: &mut Command) -> io::Result<Option<f64>> {
        for _ in 0..CLIENT_ATTEMPTS {
            thread::sleep(BETWEEN_ATTEMPTS);
            let output = String::from_utf8_lossy(&client.output()?.stdout).into_owned();
            print!("{output}");
            if let Some(figure) = self.figure(&output) {
                return Ok(Some(figure));
            }
        }
        Ok(None)
    }

    /// Is the server on the first host, and the client on the second.
    pub fn run(self, server: &str) -> Result {
        let (job, mut command) = (join("tcp")?, self.command()?);
        let serves = job.world().rank() == 0;
        command.args((!serves).then_some(server));
        for _ in 0..RUNS {
            let outcome = if serves { command.status().map(|_| Some(0.0)) } else { self.ask(&mut command) };
            if outcome.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
                finding("absent", "not installed");
            }
            // The other side would wait for ever.
            let Ok(Some(figure)) = outcome else { job.abort(1) };
            let mut figure = [figure];
            job.world().broadcast(&mut figure, 1)?;
            match self {
                _ if !figure[0].is_normal() => continue,
                _ if serves => {}
                // Its megabytes are 2^20 bytes.
                Self::IbReadBw => report_bandwidth(figure[0] * f64::from(1 << 20)),
                Self::IbSendLat | Self::FiPingpong => report_latency(figure[0]),
            }
            break;
        }
        Ok(job.finish()?)
    }
}
