//! Runs each case in `tests/c` as a job of real processes.

mod cases;

use libtest_mimic::{Arguments, Trial};

use crate::cases::Case;

fn main() -> std::process::ExitCode {
    let trial = |case: Case| Trial::test(case.name.clone(), move || Ok(case.run(&[], &[]).map(drop)?));
    let checked = |case: Case| {
        Trial::test(format!("checking_reports_nothing_when_{}", case.name), move || {
            let output = case.run(&[], &[("WEFT_CHECK", "1")])?;
            if output.contains("WEFT_CHECK") { Err(output.into()) } else { Ok(()) }
        })
    };
    let cases = Case::all();
    let coupler =
        cases.iter().find(|case| case.name.starts_with("a_coupler_")).expect("the case exists").clone();
    let trials = cases.into_iter().map(trial).chain([checked(coupler)]).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
