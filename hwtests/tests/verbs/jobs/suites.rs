//! The engine's own tests and the MPI test programs, with verbs as their only fabric.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use weft_hwtests::guest::{Guest, quote};
use weft_hwtests::workspace::{build_folders, cargo, engine_test_program, stderr_of};

/// Runs a script with verbs as the only fabric, and checks that at least so many mebibytes went over RDMA.
#[track_caller]
fn over_verbs(script: &str, mebibytes: u64) {
    let guest = Guest::single();
    let packets = || {
        let counts = guest.shell("cat /sys/class/infiniband/*/ports/1/hw_counters/rcvd_pkts");
        counts.lines().map(|count| count.parse::<u64>().unwrap()).sum::<u64>()
    };
    let before = packets();
    print!("{}", guest.shell(&format!("export WEFT_FABRICS=verbs WEFT_TEST_BRIEF=1; {script}")));
    assert!((packets() - before) * 4096 >= mebibytes << 20);
}

fn engine_tests(program: &str, filters: &str, mebibytes: u64) {
    over_verbs(&format!("{} --test-threads 1 {filters}", quote(engine_test_program(program))), mebibytes);
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn the_engines_message_tests_pass() {
    engine_tests("messages", "", 60);
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn the_engines_collective_tests_pass() {
    // One is about shared memory, and the other takes too long under emulation.
    engine_tests("collectives", "--skip on_one_host --skip a_hundred_thousand", 10);
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn mpi_programs_pass() {
    cargo("build --workspace --lib --bins --test verbs");
    let ([_, folder], program) =
        (build_folders(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("mpi-on-verbs"));
    let mut cc = Command::new("cc");
    cc.args(["-pthread", "-Impi/include"]);
    cc.args(["main", "point_to_point", "collectives"].map(|name| format!("mpi/tests/c/{name}.c")));
    stderr_of(cc.arg("-o").arg(&program).arg("-L").arg(&folder).args(["-lmpi", "-ldl"]));
    let (cases, folder) = (quote(&program), quote(folder));
    over_verbs(
        &format!(
            "export LD_LIBRARY_PATH={folder}
             {cases} | while read -r name ranks status _; do
                 ((status != 0)) || {{ echo $name; {folder}/weft run -n $ranks {cases} $name </dev/null; }}
             done"
        ),
        1,
    );
    fs::remove_file(program).unwrap();
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn the_engines_window_tests_pass() {
    engine_tests("windows", "", 20);
}
