//! The conformance suite.

use weft_fabric::conformance;
use weft_hwtests::guest;
use weft_hwtests::libfabric::Setup;
use weft_rdma::Ofi;

use crate::{ofi, on_each, on_each_as, on_newer_tcp};

fn conforms(ofi: &Ofi, has_atomics: bool) {
    let report = conformance::run(ofi);
    assert!(
        report.reads_succeeded > 0 && report.reads_failed == 0 && report.writes_succeeded > 1000,
        "{report:?}"
    );
    assert_eq!(report.atomics_succeeded > 0, has_atomics);
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_tcp_provider_conforms() {
    on_newer_tcp(|ofi| conforms(ofi, false));
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_old_tcp_provider_conforms_with_frames_alone() {
    on_each_as(1, || vec![Setup::debian("tcp")], || assert_eq!(conformance::run(&ofi()).reads_succeeded, 0));
}

#[test]
#[ignore = "needs root and libfabric"]
fn the_shm_provider_conforms() {
    on_each(&["shm"], |ofi| conforms(ofi, true));
}

#[test]
#[ignore = "needs a Soft-RoCE guest and libfabric"]
fn verbs_under_rxm_is_chosen_and_conforms_with_nothing_set() {
    guest::inside(|| {
        let ofi = Ofi::new(None, None);
        assert!(ofi.describe().unwrap().ends_with("verbs;ofi_rxm"), "{:?}", ofi.describe());
        conforms(&ofi, false);
    });
}
