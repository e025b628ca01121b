//! Building the workspace's other programs, for tests that run them on a machine that has been set up.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Where this program was built, and in which profile's folder.
pub fn build_folders() -> [PathBuf; 2] {
    // A test is in <target>/<profile>/build/<package>/<hash>/out.
    let program = env::current_exe().unwrap();
    [6, 5].map(|up| program.ancestors().nth(up).unwrap().into())
}

/// Runs a command that must succeed, in the root of the workspace.
pub fn stderr_of(command: &mut Command) -> String {
    let output = command.current_dir(WORKSPACE).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

/// Runs Cargo with this program's profile and folder, and returns what it said.
pub fn cargo(arguments: &str) -> String {
    let [target, folder] = build_folders();
    let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
    let mut cargo = Command::new(env!("CARGO"));
    stderr_of(cargo.args(arguments.split(' ')).arg("--profile").arg(profile).arg("--target-dir").arg(target))
}

/// Builds one of the engine's test programs, such as `messages`.
pub fn engine_test_program(name: &str) -> PathBuf {
    // The whole workspace, so that features are as they were for this program and nothing is built twice.
    let built = cargo(&format!("test --workspace --no-run --color never --test {name}"));
    let path = built.rsplit_once('(').and_then(|(_, path)| path.trim().strip_suffix(')'));
    Path::new(WORKSPACE).join(path.expect("Cargo names the program"))
}
