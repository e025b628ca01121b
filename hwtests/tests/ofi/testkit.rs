//! The kit for people with a cluster, tried between two guests.

use weft_hwtests::guest::{self, Guest, quote};

#[test]
#[ignore = "needs two Soft-RoCE guests, Hydra, perftest and libfabric"]
fn the_kit_checks_and_times_every_fabric_between_two_guests() {
    for (program, package) in [("ib_send_lat", "perftest"), ("fi_pingpong", "libfabric-bin")] {
        let found = std::path::Path::new("/usr/bin").join(program).exists();
        assert!(found, "there is no {program}: install Debian's `{package}` package");
    }
    let [a, _b] = &*Guest::pair();
    let (kit, launcher) = (quote(env!("CARGO_BIN_EXE_weft-testkit")), quote(guest::mpiexec(1)));
    // The conformance suite is slow under emulation, and other tests run it in a guest on the RDMA fabrics.
    let command = format!("{kit} 198.18.0.1 198.18.0.2 --launcher {launcher} --skip-conformance verbs,ofi");
    // One at a time, so that each has the guest's whole time limit.
    let run =
        |fabric| a.shell(&format!("{command} --fabrics {fabric} --report /tmp/report || :; cat /tmp/report"));
    let report = ["verbs", "ofi", "tcp"].map(run).concat();
    print!("{report}");
    let has_line =
        |start: &str, end: &str| report.lines().any(|line| line.starts_with(start) && line.ends_with(end));
    for fabric in ["verbs", "ofi", "tcp"] {
        for check in ["traffic", "resets", "stopped-peer", "killed-peer"] {
            assert!(has_line(&format!("| {fabric} | {check} |"), "| passed |"), "{report}");
        }
        assert!(has_line(&format!("| Weft on {fabric} |"), "MB/s |"), "{report}");
    }
    assert!(has_line("| tcp | conformance |", "| passed |"), "{report}");
    assert!(has_line("| ib_send_lat |", "µs | |") && has_line("| ib_read_bw |", "MB/s |"), "{report}");
    assert!(has_line("| fi_pingpong |", "µs | |") && report.contains("verbs;ofi_rxm"), "{report}");
}
