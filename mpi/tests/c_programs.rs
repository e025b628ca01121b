//! Runs each case in `tests/c` as a job of real processes, compiled against `mpi.h` and linked with the
//! shared library as any MPI program is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use weft_launch::Plan;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> std::process::ExitCode {
    let library = build_library();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder for the program");
    let program = compile(&library, folder.path());
    let listing = output_of(Command::new(&program).env("LD_LIBRARY_PATH", &library));
    let trials = listing.lines().map(|line| trial(&program, &library, line)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Builds the library in this test's profile, and gives its folder. Cargo does not build a `cdylib` for a
/// package's tests, and making it an `rlib` as well would switch link-time optimisation off.
fn build_library() -> PathBuf {
    let this_test = env::current_exe().expect("the test's own path");
    let [_, _, folder, target, ..] = this_test.ancestors().collect::<Vec<_>>()[..] else {
        panic!("{} is not in <target>/<profile>/deps", this_test.display())
    };
    let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(PACKAGE).args(["build", "--offline", "--lib", "--profile"]).arg(profile);
    output_of(cargo.arg("--target-dir").arg(target));
    folder.to_owned()
}

fn compile(library: &Path, folder: &Path) -> PathBuf {
    let program = folder.join("cases");
    let files = fs::read_dir(format!("{PACKAGE}/tests/c")).expect("the C sources");
    let sources =
        files.flatten().map(|file| file.path()).filter(|path| path.extension() == Some("c".as_ref()));
    let mut cc = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    cc.args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread"]).arg(format!("-I{PACKAGE}/include"));
    output_of(cc.args(sources).arg("-o").arg(&program).arg("-L").arg(library).args(["-lmpi", "-ldl"]));
    program
}

fn trial(program: &Path, library: &Path, listing: &str) -> Trial {
    let [name, ranks, code, text] = listing.split('\t').collect::<Vec<_>>()[..] else {
        panic!("{listing:?} does not describe a case")
    };
    let (code, text) = (code.parse::<u8>().expect("an exit code"), text.to_owned());
    let plan = Plan::new(ranks.parse().expect("a number of ranks"), program)
        .args([name])
        .env("LD_LIBRARY_PATH", library)
        .pin(Some(false))
        .timeout(Duration::from_secs(240));
    Trial::test(name, move || match plan.output()? {
        (outcome, output) if outcome.code == code && output.contains(&text) => Ok(()),
        (outcome, output) => {
            Err(Failed::from(format!("wanted code {code} and {text:?}: {outcome:?}\n{output}")))
        }
    })
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
