//! TCP keeps the fabric contract.

#[test]
fn it_conforms_and_reads_remote_memory() {
    let report = weft_fabric::conformance::run(&weft_tcp::Tcp);
    assert!(report.reads_succeeded > 0 && report.reads_failed == 0, "{report:?}");
}
