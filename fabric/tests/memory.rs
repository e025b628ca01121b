//! The in-memory fabric keeps the contract that it is used to test against.

use weft_fabric::conformance;
use weft_fabric::memory::{Faults, MemoryFabric};

#[test]
fn it_conforms_despite_its_faults() {
    let report = conformance::run(&MemoryFabric::new(Faults { differ: 0.0, ..Faults::lossless(1) }, 4096));
    assert!(report.reads_succeeded > 0 && report.reads_failed > 0, "{report:?}");
    assert!(report.writes_succeeded > 0 && report.atomics_succeeded > 0, "{report:?}");
}
