//! Choosing fabrics across hosts, and what is said when that cannot be done.

use crate::ranks::{NODES, Ranks, assert_mentions, converse, error_of, two_hosts};

#[test]
#[ignore = "needs root"]
fn named_fabrics_are_used_in_any_case_and_spacing() {
    let ranks = Ranks::running(converse);
    let (_network, a, b) = two_hosts();
    for (name, value, nodes) in [
        ("WEFT_FABRICS", " SHM : Tcp ", "0,0,1"),
        ("WEFT_FABRICS", "shm,tcp", "0,0,1"),
        ("WEFT_FABRICS", "tcp", "0,1,2"),
        ("I_MPI_FABRICS", "tcp:tcp", "0,1,2"),
        ("I_MPI_FABRICS_LIST", "ofa,tcp", "0,0,1"),
    ] {
        ranks.on([&a, &a, &b]).env(name, value).env(NODES, nodes).succeed();
    }
}

#[test]
#[ignore = "needs root and Hydra"]
fn a_setting_that_cannot_work_fails_at_the_start_and_says_why() {
    let ranks = Ranks::running(|_| panic!("the job started"));
    let (network, a, b) = two_hosts();
    let with = |fabrics| ranks.on([&a, &b]).env("WEFT_FABRICS", fabrics);
    assert_mentions(&error_of(&with("shm:tpc")), &["\"tpc\"", "shm, ", "verbs", "tcp"]);
    assert_mentions(&error_of(&with("shm")), &["WEFT_FABRICS=shm", "between hosts"]);
    assert_mentions(
        &error_of(&with("shm:verbs").env("WEFT_DEVICES", "absent0")),
        &["WEFT_FABRICS=shm:verbs"],
    );
    let (outcome, text) = with("shm").under_hydra(&network).output();
    assert!(!outcome.success() && text.contains("between hosts"), "{text}");
}

#[test]
#[ignore = "needs root"]
fn debugging_says_what_each_pair_got_and_why_and_otherwise_nothing_is_said() {
    let ranks = Ranks::running(converse);
    let (_network, a, b) = two_hosts();
    let job = ranks.on([&a, &a, &b]);
    let text = job.succeed();
    assert!(!text.contains("weft:"), "{text}");
    let lines =
        ["rank 0 (a): using shm to rank 1 (a)", "rank 1 (a): using tcp to rank 2 (b) (shm: ", "verbs: "];
    assert_mentions(&job.env("WEFT_DEBUG", "1").succeed(), &lines);
}

#[test]
#[ignore = "needs root"]
fn ranks_with_different_settings_agree_on_a_common_fabric_or_say_that_there_is_none() {
    let ranks = Ranks::running(converse);
    let (_network, a, b) = two_hosts();
    let settings = |first: &str, rest: &str| {
        format!("export WEFT_FABRICS={rest}; [ $PMI_RANK != 0 ] || WEFT_FABRICS={first}; exec \"$@\"")
    };
    ranks.on([&a, &a, &b]).env(NODES, "0,1,2").wrap(&settings("tcp", "")).succeed();
    ranks.on([&a, &b]).wrap(&settings("shm:verbs,tcp", "tcp")).succeed();
    let error = error_of(&ranks.on([&a, &a]).wrap(&settings("shm", "tcp")));
    assert_mentions(&error, &["rank 0", "rank 1", "no fabric in common", "WEFT_FABRICS"]);
}
