//! Shared memory keeps the fabric contract.

#[test]
fn it_conforms_and_reaches_remote_memory() {
    let report = weft_fabric::conformance::run(&weft_shm::Shm);
    assert!(report.reads_succeeded > 0 && report.reads_failed == 0, "{report:?}");
    assert!(report.writes_succeeded > 0 && report.atomics_succeeded > 0, "{report:?}");
}
