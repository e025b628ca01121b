//! The engine's own tests, with libfabric as their only fabric.

use weft_hwtests::guest::{Guest, quote};
use weft_hwtests::libfabric::Setup;
use weft_hwtests::rig::Job;
use weft_hwtests::workspace::engine_test_program;

use crate::{lone_host, with};

/// One is about Weft's own shared memory, and the other involves no fabric for most of its time.
const SKIPPED: [&str; 4] = ["--skip", "on_one_host", "--skip", "a_hundred_thousand_groups"];

fn engine_tests_pass(setup: &Setup) {
    let host = lone_host();
    for program in ["messages", "collectives", "windows", "failures"].map(engine_test_program) {
        let job = Job::new([&host], program).args(SKIPPED).args(["--test-threads", "1"]);
        // Its ranks are threads, and the shm provider can crash when an endpoint closes under one in its process.
        let job = job.args(["--skip", "a_rank_that_panics"].into_iter().filter(|_| setup.provider == "shm"));
        // The tests start jobs of their own.
        let job = job.wrap(r#"unset PMI_FD PMI_RANK PMI_SIZE; exec "$@""#).env("WEFT_FABRICS", "ofi");
        print!("{}", with(setup, job.env("WEFT_TEST_BRIEF", "1")).succeed());
    }
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_engines_tests_pass_on_debians_tcp() {
    engine_tests_pass(&Setup::debian("tcp"));
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_engines_tests_pass_on_debians_shm() {
    engine_tests_pass(&Setup::debian("shm"));
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_engines_tests_pass_on_the_newer_tcp() {
    engine_tests_pass(&Setup::newer("tcp"));
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_engines_tests_pass_on_the_newer_shm() {
    engine_tests_pass(&Setup::newer("shm"));
}

#[test]
#[ignore = "needs a Soft-RoCE guest and libfabric"]
fn the_engines_tests_pass_on_verbs_under_rxm() {
    let programs = ["messages", "collectives", "windows"].map(engine_test_program);
    let guest = Guest::single();
    let packets = || guest.shell("cat /sys/class/infiniband/*/ports/1/hw_counters/rcvd_pkts");
    let before = packets();
    for program in programs {
        print!(
            "{}",
            guest.shell(&format!(
                "WEFT_FABRICS=ofi WEFT_TEST_BRIEF=1 {} --test-threads 1 {}",
                quote(program),
                SKIPPED.join(" ")
            ))
        );
    }
    assert_ne!(packets(), before);
}
