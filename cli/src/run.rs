//! `weft run`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Parser, value_parser};
use weft_launch::{Error, Outcome, Plan, Program};
use weft_transport::Settings;

use crate::installation::Installation;
use crate::report;

/// What a shell exits with for a program that it cannot find, and for one that it cannot execute.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;
/// The word between one program and the next.
const SEPARATOR: &str = ":";

#[derive(Args)]
#[command(after_help = "Several programs make one job: weft run -n 1 master : -n 8 worker")]
pub struct Options {
    /// End the job, with exit code 124, after this many seconds
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    first: Part,
}

// One program's options. Its command runs to the end of the line, and so holds those that follow it.
#[derive(Parser)]
struct Part {
    /// The number of ranks (also -np)
    #[arg(short = 'n', value_name = "N", value_parser = value_parser!(u32).range(1..))]
    ranks: u32,
    /// The program's working directory (also -wdir)
    #[arg(long, value_name = "DIR")]
    wdir: Option<OsString>,
    /// The program and its arguments
    #[arg(value_names = ["PROGRAM", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Part {
    fn programs(self) -> Vec<Program> {
        let (path, rest) = self.command.split_first().expect("clap requires a program");
        let end = rest.iter().position(|word| word == SEPARATOR).unwrap_or(rest.len());
        let program = Program::new(self.ranks, path).args(&rest[..end]);
        let mut programs = vec![self.wdir.into_iter().fold(program, Program::folder)];
        if let Some(next) = rest.get(end + 1..) {
            let mut words = [&["weft run ... :".into()], next].concat();
            respell_options(&mut words[1..]);
            programs.extend(Self::parse_from(words).programs());
        }
        programs
    }
}

pub fn execute(options: Options) -> Result<ExitCode> {
    let plan = Plan::of(options.first.programs()).pin(Settings::from_env()?.pin);
    let Outcome { code, cause } = run(options.timeout.into_iter().fold(plan, Plan::timeout))?;
    cause.into_iter().for_each(report);
    Ok(code.into())
}

/// Runs a job on this installation's MPI library.
pub fn run(mut plan: Plan) -> Result<Outcome> {
    let installation = Installation::find()?;
    for (name, value) in installation.library_path()?.into_iter().chain(installation.preload()) {
        plan = plan.env(name, value);
    }
    plan.run().or_else(|error| match &error {
        Error::Start { source, .. } => {
            let code = if source.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
            Ok(Outcome { code, cause: Some(error.to_string()) })
        }
        _ => Err(error.into()),
    })
}

/// Gives mpiexec's options, which clap would read as runs of letters, their spellings here.
pub fn respell(mut args: Vec<OsString>) -> Vec<OsString> {
    if args.get(1).is_some_and(|subcommand| subcommand == "run") {
        respell_options(&mut args[2..]);
    }
    args
}

/// Stops at the program, whose own arguments are left alone.
fn respell_options(words: &mut [OsString]) {
    let mut rest = words.iter_mut();
    while let Some(option) =
        rest.next().filter(|arg| arg.as_encoded_bytes().starts_with(b"-") && *arg != "--")
    {
        match option.to_str() {
            Some("-np") => *option = "-n".into(),
            Some("-wdir") => *option = "--wdir".into(),
            _ => {}
        }
        if matches!(option.to_str(), Some("-n" | "--timeout" | "--wdir")) {
            rest.next();
        }
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}
