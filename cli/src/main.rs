//! The `weft` command.

mod bench;
mod env;
mod installation;
mod offspring;
mod run;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Weft, a fabric transport engine and MPI runtime.
#[derive(Parser)]
#[command(name = "weft", version)]
enum Command {
    /// Start a job on this host
    Run(run::Options),
    /// Measure latency, message rate, bandwidth and more
    Bench(bench::Options),
    /// Print the exports that put Weft first in a shell's paths: eval "$(weft env)"
    Env,
    /// Start the job that the parent process describes on stdin
    #[command(name = weft_launch::Order::SUBCOMMAND, hide = true)]
    Offspring,
}

fn main() -> ExitCode {
    let result = match Command::parse_from(run::respell(std::env::args_os().collect())) {
        Command::Run(options) => run::execute(options),
        Command::Bench(options) => bench::execute(options),
        Command::Env => env::execute(),
        Command::Offspring => offspring::execute(),
    };
    result.unwrap_or_else(|error| {
        report(error);
        ExitCode::FAILURE
    })
}

/// Prints one line on stderr. Unlike `eprintln!`, it does not panic, and lose the exit code, if stderr is gone.
fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("weft: {message}\n").as_bytes());
}
