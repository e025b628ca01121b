//! `weft doctor`.

use std::process::Command;

const WEFT: &str = env!("CARGO_BIN_EXE_weft");

/// Whether it found all well, and its words with single spaces between them.
fn doctor(launcher: &[&str], variables: &[(&str, &str)]) -> (bool, String) {
    let mut command = Command::new(WEFT);
    command
        .args(launcher)
        .arg("doctor")
        .env_clear()
        .env("WEFT_INTERFACES", "127.0.0.1")
        .envs(variables.iter().copied());
    let output = command.output().unwrap();
    (
        output.status.success(),
        String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" "),
    )
}

#[track_caller]
fn assert_says((succeeded, text): (bool, String), success: bool, phrases: &[&str]) {
    assert!(succeeded == success && phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
}

#[test]
fn a_healthy_host_is_described() {
    let topics = [
        "shm usable",
        "tcp usable: 127.0.0.1",
        "verbs ",
        "locked memory",
        "cross-memory attach",
        "topology CPUs",
    ];
    let settings =
        ["WEFT_FABRICS shm:tcp I_MPI_FABRICS ofi, but WEFT_FABRICS overrides it", "WEFT_PORTS default: any"];
    let report = doctor(&[], &[("WEFT_FABRICS", "shm:tcp"), ("I_MPI_FABRICS", "ofi")]);
    assert_says(report, true, &[&topics[..], &settings, &["No problems."]].concat());
}

#[test]
fn each_mistake_in_the_settings_is_marked() {
    for (name, value, words) in [
        ("WEFT_FABRIC", "tcp", "! WEFT_FABRIC is not a setting; did you mean WEFT_FABRICS?"),
        ("weft_debug", "1", "did you mean WEFT_DEBUG?"),
        ("WEFT_PORTS", "9-1", "! WEFT_PORTS WEFT_PORTS=\"9-1\" is not valid"),
        ("WEFT_FABRICS", "smh", "there is no fabric \"smh\""),
        ("WEFT_INTERFACES", "nosuch0", "! tcp not usable: WEFT_INTERFACES matches none"),
        ("WEFT_DEVICES", "nosuch_0", "! verbs not usable: "),
    ] {
        assert_says(doctor(&[], &[(name, value)]), false, &[words]);
    }
}

#[test]
fn under_a_launcher_on_one_host_two_ranks_are_timed() {
    let report = doctor(&["run", "-n", "3", WEFT], &[("WEFT_FABRICS", "tcp")]);
    assert_eq!(report.1.matches("topology").count(), 1, "{}", report.1);
    assert_says(report, true, &["ranks 0 and 1 ", ": tcp, ", " µs"]);
}
