//! Lets a test be its own rank program: the job runs this binary again, on the calling test alone.

use std::ffi::OsString;
use std::time::Duration;
use std::{env, process, thread};

use weft_launch::{Launcher, Outcome, Plan};

pub const PATIENCE: Duration = Duration::from_secs(60);
const CHILD: &str = "WEFT_TEST_CHILD";

pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// The command line that runs the calling test as a child.
pub fn this_test() -> Vec<OsString> {
    let name = thread::current().name().unwrap().into();
    let program = env::current_exe().unwrap().into();
    vec!["env".into(), format!("{CHILD}=1").into(), program, "--exact".into(), name, "--nocapture".into()]
}

/// Runs `body` on every rank, under the shell script `wrapper`.
pub fn wrapped_job(ranks: u32, wrapper: &str, body: impl FnOnce(Launcher)) -> (Outcome, String) {
    if is_child() {
        body(Launcher::from_env().unwrap().unwrap());
        process::exit(0);
    }
    Plan::new(ranks, "sh").args(["-c", wrapper, "sh"]).args(this_test()).timeout(PATIENCE).output().unwrap()
}

pub fn job(ranks: u32, body: impl FnOnce(Launcher)) -> (Outcome, String) {
    wrapped_job(ranks, r#"exec "$@""#, body)
}

#[track_caller]
pub fn assert_succeeds((outcome, text): (Outcome, String)) {
    assert_eq!(outcome, Outcome::default(), "{text}");
}
