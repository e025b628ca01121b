//! `weft run`, which is also `mpiexec` and `mpirun`.

mod files;
mod options;
mod parts;
mod plan;
mod timeout;

use std::process::ExitCode;

use anyhow::Result;
pub use options::{Options, respell, seconds};
use weft_launch::{Outcome, Plan};

use crate::installation::{Installation, MISSING_LIBRARIES};
use crate::report;

/// The other names of the command.
pub const ALIASES: [&str; 2] = ["mpiexec", "mpirun"];

pub fn execute(mut first: Options) -> Result<ExitCode> {
    let rest = parts::parse(parts::detach_rest(&mut first)?)?;
    let mut parts: Vec<_> = [first].into_iter().chain(rest).collect();
    let configs: Vec<_> = parts.iter().filter_map(|part| part.configfile.clone()).collect();
    for path in configs {
        parts.extend(files::config(&path)?);
    }
    let (plan, installation) = (plan::make(&parts)?, Installation::find()?);
    if !installation.has_libraries() {
        report(MISSING_LIBRARIES);
    }
    let Outcome { code, cause } = run(plan.on_timeout(timeout::diagnose), &installation)?;
    cause.into_iter().for_each(report);
    Ok(code.into())
}

/// Runs a job on this installation's MPI libraries.
pub fn run(mut plan: Plan, installation: &Installation) -> Result<Outcome> {
    for list in installation.library_path()?.into_iter().chain(installation.preload()) {
        plan = plan.amend_env(list.name, |value| list.applied_to(value));
    }
    Ok(plan.helper(&installation.command).run().unwrap_or_else(Outcome::from))
}
