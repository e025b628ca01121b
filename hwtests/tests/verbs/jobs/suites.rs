//! The engine's own tests and the MPI test programs, with verbs as their only fabric.

use std::process::Command;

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

/// Like [`over_verbs`], with `$cases` built from these files of C cases, and the command in `$WEFT_TEST_COMMAND`.
#[track_caller]
fn c_cases(files: &[&str], script: &str, mebibytes: u64) {
    cargo("build --workspace --lib --bins --test verbs");
    let ([_, folder], scratch) =
        (build_folders(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let (mut cc, program) = (Command::new("cc"), scratch.path().join("cases"));
    cc.args(["-pthread", "-Impi/include", "mpi/tests/c/main.c"]);
    cc.args(files.iter().map(|name| format!("mpi/tests/c/{name}.c")));
    stderr_of(cc.arg("-o").arg(&program).arg("-L").arg(&folder).args(["-lmpi", "-ldl"]));
    let (cases, folder) = (quote(&program), quote(folder));
    over_verbs(
        &format!("export LD_LIBRARY_PATH={folder} WEFT_TEST_COMMAND={folder}/weft; cases={cases}; {script}"),
        mebibytes,
    );
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn mpi_programs_pass() {
    let script = r#""$cases" | while read -r name ranks status _; do
        ((status != 0)) || { echo $name; "$WEFT_TEST_COMMAND" run -n $ranks "$cases" $name </dev/null; }
    done"#;
    c_cases(&["point_to_point", "collectives"], script, 1);
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_coupler_and_its_solvers_work_and_checking_reports_nothing() {
    let script = r#"export WEFT_NAMES=$(mktemp -d)
    for check in 0 1; do
        said=$(WEFT_CHECK=$check "$cases" a_coupler_and_two_solvers_connect_merge_and_disconnect 2>&1) &&
            [[ $said != *WEFT_CHECK* ]] || { echo "$said"; exit 1; }
    done"#;
    c_cases(&["programs", "coupling"], script, 4);
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn the_engines_window_tests_pass() {
    engine_tests("windows", "", 20);
}
