//! The launcher of a spawned job. The library starts it; people do not.

use std::process::ExitCode;

use anyhow::Result;
use weft_launch::{Order, Outcome, Plan};
use weft_transport::Settings;

use crate::installation::Installation;
use crate::{report, run};

pub fn execute() -> Result<ExitCode> {
    let Outcome { code, cause } = carry_out().inspect_err(|error| Order::report(&error.to_string()))?;
    if let Some(cause) = cause {
        Order::report(&cause);
        report(format_args!("in a spawned job: {cause}"));
    }
    Ok(code.into())
}

fn carry_out() -> Result<Outcome> {
    Order::exit_when_orphaned()?;
    // The parent is running too, so the job never has the CPUs to itself.
    let pin = Settings::from_env()?.pin.or(Some(false));
    run::run(Plan::ordered()?.pin(pin), &Installation::find()?)
}
