//! Runs other projects' test suites and programs on Weft.
//!
//! Their code comes from its package registry on first use, and stays in `~/.cache/weft-hwtests`.

mod abi;
mod cache;
mod imb;
mod mpi4py;
mod mpich;
mod mumps;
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
    /// Weft's headers and symbols beside MPICH's
    Abi,
    /// mpi4py's tests, at 1, 2 and 3 ranks
    Mpi4py,
    /// The Intel MPI Benchmarks, at 2 and 5 ranks
    Imb,
    /// The sparse solver MUMPS, alone and under a polling thread
    Mumps,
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
        Suite::Abi => ("abi", abi::trials(&build)?),
        Suite::Mpi4py => ("mpi4py", mpi4py::trials(selection.listed)?),
        Suite::Imb => ("imb", imb::trials()?),
        Suite::Mumps => ("mumps", mumps::trials()?),
    };
    let logs = build.join("suites").join(name);
    selection.run(trials, Place::new(on, build)?, &logs)
}
