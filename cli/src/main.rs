//! The `weft` command.

mod bench;
mod doctor;
mod env;
mod inspect;
mod installation;
mod manuals;
mod offspring;
mod run;
mod trace;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use weft_launch::Role;

/// Weft, a fabric transport engine and MPI runtime.
#[derive(Parser)]
#[command(name = "weft", version)]
enum Command {
    /// Start a job, on this host or on several
    Run(Box<run::Options>),
    /// Measure latency, message rate, bandwidth and more
    Bench(Box<bench::Options>),
    /// Say what each rank of a running job waits for, and why it hangs
    Inspect(inspect::Options),
    /// Merge what WEFT_TRACE kept into a timeline that Perfetto opens
    Trace(trace::Options),
    /// Check this host's fabrics, limits and settings; under a launcher, every pair of hosts too
    Doctor,
    /// Print the exports that put Weft first in a shell's paths: eval "$(weft env)"
    Env,
    /// Start the job that the parent process describes on stdin
    #[command(name = weft_launch::Order::SUBCOMMAND, hide = true)]
    Offspring,
    /// Start this host's ranks for a launcher on another
    #[command(name = Role::Agent.name(), hide = true)]
    Agent,
    /// Clear up after a launcher that is killed
    #[command(name = Role::Keeper.name(), hide = true)]
    Keeper,
    /// Write man pages and shell completions into an installation's `share` folder
    #[command(hide = true)]
    Manuals { share: PathBuf },
}

impl Command {
    fn from_args() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        let name = words.first().and_then(|path| Path::new(path).file_name());
        let is_alias = name.is_some_and(|name| run::ALIASES.iter().any(|alias| name == *alias));
        if is_alias || words.get(1).is_some_and(|subcommand| subcommand == "run") {
            let options = run::respell(words.split_off(if is_alias { 1 } else { 2 }));
            words.extend(options);
        }
        if is_alias { Self::Run(Parser::parse_from(words)) } else { Self::parse_from(words) }
    }
}

fn main() -> ExitCode {
    let result = match Command::from_args() {
        Command::Run(options) => run::execute(*options),
        Command::Bench(options) => bench::execute(*options),
        Command::Inspect(options) => inspect::execute(options),
        Command::Trace(options) => trace::execute(options),
        Command::Doctor => doctor::execute(),
        Command::Env => env::execute(),
        Command::Offspring => offspring::execute(),
        Command::Agent => play(Role::Agent),
        Command::Keeper => play(Role::Keeper),
        Command::Manuals { share } => manuals::execute(&share),
    };
    result.unwrap_or_else(|error| {
        report(error);
        ExitCode::FAILURE
    })
}

fn play(role: Role) -> anyhow::Result<ExitCode> {
    role.play()?;
    Ok(ExitCode::SUCCESS)
}

/// Prints one line on stderr. Unlike `eprintln!`, it does not panic, and lose the exit code, if stderr is gone.
fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("weft: {message}\n").as_bytes());
}
