//! A host that cannot use RDMA says why and what to do, and one with little locked memory makes do.

use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use weft_fabric::conformance::{LINK, Side, noise};
use weft_fabric::{Alarm, Fabric, Rights};
use weft_hwtests::guest::{inside, inside_after};
use weft_rdma::Verbs;

use crate::{Cabled, assert_mentions, limited, on, pinned, rendezvous, span};

#[track_caller]
fn assert_cannot_open(devices: &str, parts: &[&str]) {
    let error = on(devices).open(&Arc::new(Alarm::new().unwrap())).err().expect("it opened").to_string();
    assert_mentions(&error, parts);
    assert_eq!(error.lines().count(), 1, "{error}");
}

/// A prefix that runs a test with something mounted over a path.
fn hiding(mount: &str) -> String {
    format!("unshare --mount sh -c 'mount {mount} && exec \"$@\"' sh")
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_missing_library_is_named_with_its_package() {
    inside_after(&hiding("--bind /dev/null /usr/lib/x86_64-linux-gnu/libibverbs.so.1"), || {
        assert_cannot_open("", &["cannot load libibverbs", "Install rdma-core"]);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_host_with_no_device_never_loads_the_library() {
    inside_after(&hiding("-t tmpfs none /sys/class/infiniband"), || {
        assert!(!Verbs::is_present());
        assert_cannot_open("", &["no InfiniBand or RoCE device", "driver"]);
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("libibverbs"));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_container_without_the_device_files_is_told_to_pass_them_in() {
    inside_after(&hiding("-t tmpfs none /dev/infiniband"), || {
        assert_cannot_open("", &["cannot open RDMA device rxe0", "--device=/dev/infiniband"]);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn ports_that_are_down_are_listed() {
    inside_after("ip link set rail0 down; ip link set rail1 down;", || {
        assert_cannot_open("", &["rxe0:1 is down, rxe1:1 is down", "cable"]);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_setting_that_fits_no_port_says_what_there_is() {
    inside(|| {
        assert_cannot_open("mlx5_0", &["no RDMA port mlx5_0", "rxe0:1,rxe1:1"]);
        assert_cannot_open("rxe0:pkey=0x8001", &["rxe0:1 is not in partition 0x8001"]);
        assert_cannot_open("rxe0:gid=99", &["rxe0:1 has no usable GID"]);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn too_little_locked_memory_names_the_host_the_limit_and_the_remedy() {
    inside_after(&limited(8, 8), || assert_cannot_open("", &["on single is 8 KiB", "limits.conf"]));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_low_soft_limit_is_raised() {
    inside_after(&limited(64, 1 << 20), || {
        let (mut owner, mut reader) = Side::pair(&Cabled::new());
        assert_eq!(getrlimit(Resource::Memlock).current, Some(1 << 30));
        rendezvous(&mut owner, span(&mut noise(4 << 20)), &mut reader, span(&mut vec![0; 4 << 20]));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn frames_flow_within_64_kib_and_nothing_large_is_exposed() {
    inside_after(&limited(64, 64), || {
        let ((mut a, mut b), mut bytes) = (Side::pair(&Cabled::new()), noise(1 << 20));
        // SAFETY: `bytes` outlives the link.
        assert_eq!(unsafe { a.expose(span(&mut bytes), Rights::Read) }, None);
        a.transfer_bytes(LINK, &mut b, LINK, &bytes);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn kept_registrations_make_way_within_8_mib() {
    inside_after(&limited(8 << 10, 8 << 10), || {
        let (mut owner, mut reader) = Side::pair(&Cabled::new());
        let (mut source, mut copy) = (noise(12 << 20), vec![0; 12 << 20]);
        for (from, into) in source.chunks_mut(1 << 20).zip(copy.chunks_mut(1 << 20)) {
            rendezvous(&mut owner, span(from), &mut reader, span(into));
        }
        assert!(copy == source && pinned() < 6 << 20);
    });
}
