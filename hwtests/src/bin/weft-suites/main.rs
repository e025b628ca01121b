//! Runs other projects' test suites and programs on Weft.
//!
//! Their code comes from its package registry on first use, and stays in `~/.cache/weft-hwtests`.

mod cache;
mod mpich;
mod place;
mod trial;

use std::env;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use place::{Place, Site};
use trial::Selection;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// MPICH's own tests, from Debian's source package
    Mpich,
}

/// Run another project's tests on Weft. Needs root, for the private network that they run in
#[derive(Parser)]
struct Options {
    suite: Suite,
    #[command(flatten)]
    selection: Selection,
    /// Where the ranks run
    #[arg(long, value_enum, default_value_t)]
    on: Site,
    /// The folder of `weft` and its libraries [default: this program's]
    #[arg(long, value_name = "DIR")]
    build: Option<PathBuf>,
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|error| {
        eprintln!("weft-suites: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(Options { suite, selection, on, build }: Options) -> Result<ExitCode> {
    let build = path::absolute(build.unwrap_or(env::current_exe()?.with_file_name("")))?;
    let (name, trials) = match suite {
        Suite::Mpich => ("mpich", mpich::trials()?),
    };
    let logs = build.join("suites").join(name);
    selection.run(trials, Place::new(on, build)?, &logs)
}
