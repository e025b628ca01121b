//! The in-memory fabric keeps the contract that it is used to test against.

use weft_fabric::conformance;
use weft_fabric::memory::{Faults, MemoryFabric};

#[test]
fn it_conforms_despite_its_faults() {
    // How often the dice are rolled depends on timing, so any one run may miss a fault.
    let shows_everything = |seed| {
        let report =
            conformance::run(&MemoryFabric::new(Faults { differ: 0.0, ..Faults::lossless(seed) }, 4096));
        [report.reads_succeeded, report.reads_failed, report.writes_succeeded, report.atomics_succeeded]
            .iter()
            .all(|&count| count > 0)
    };
    assert!((0..20).any(shows_everything));
}
