//! Runs each case in `tests/c` as a job of real processes.

mod cases;

use libtest_mimic::{Arguments, Trial};

use crate::cases::Case;

fn main() -> std::process::ExitCode {
    let trial = |case: Case| Trial::test(case.name.clone(), move || Ok(case.run(&[], &[]).map(drop)?));
    libtest_mimic::run(&Arguments::from_args(), Case::all().into_iter().map(trial).collect()).exit_code()
}
