//! `weft run`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use weft_launch::{Error, Outcome, Plan};
use weft_transport::Settings;

use crate::installation::Installation;
use crate::report;

/// What a shell exits with for a program that it cannot find, and for one that it cannot execute.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

#[derive(Args)]
pub struct Options {
    /// The number of ranks (also -np)
    #[arg(short = 'n', value_name = "N", value_parser = value_parser!(u32).range(1..))]
    ranks: u32,
    /// End the job, with exit code 124, after this many seconds
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The program and its arguments
    #[arg(value_names = ["PROGRAM", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn execute(options: Options) -> Result<ExitCode> {
    let mut plan = Plan::new(options.ranks, &options.command[0])
        .args(&options.command[1..])
        .pin(Settings::from_env()?.pin);
    if let Some(timeout) = options.timeout {
        plan = plan.timeout(timeout);
    }
    let installation = Installation::find()?;
    for (name, value) in installation.library_path()?.into_iter().chain(installation.preload()) {
        plan = plan.env(name, value);
    }
    let Outcome { code, cause } = plan.run().or_else(|error| match &error {
        Error::Start { source, .. } => {
            let code = if source.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
            Ok(Outcome { code, cause: Some(error.to_string()) })
        }
        _ => Err(error),
    })?;
    cause.into_iter().for_each(report);
    Ok(code.into())
}

/// Turns mpiexec's `-np`, which clap would read as `-n p`, into `-n`. The program's own arguments are left alone.
pub fn respell(mut args: Vec<OsString>) -> Vec<OsString> {
    if args.get(1).is_some_and(|subcommand| subcommand == "run") {
        let mut rest = args.iter_mut().skip(2);
        while let Some(option) =
            rest.next().filter(|arg| arg.as_encoded_bytes().starts_with(b"-") && *arg != "--")
        {
            if option == "-np" {
                *option = "-n".into();
            }
            if option == "-n" || option == "--timeout" {
                rest.next();
            }
        }
    }
    args
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}
