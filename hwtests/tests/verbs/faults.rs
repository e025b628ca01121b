//! Networks that carry less than they seem to, or stop.

use std::thread;
use std::time::{Duration, Instant};

use weft_fabric::conformance::{LINK, Side, noise};
use weft_fabric::{Header, Peer, Rights, Token};
use weft_hwtests::guest::{counter, inside, inside_after};

use crate::{Cabled, assert_mentions, losing, on, read, rendezvous, shell, span};

/// Moves a megabyte each way across the cable, and gives the MTU that it must have used.
fn mtu_in_use() -> u64 {
    let (mut a, mut b) = Side::pair(&Cabled::new());
    a.transfer_bytes(LINK, &mut b, LINK, &noise(8));
    b.transfer_bytes(LINK, &mut a, LINK, &noise(1 << 20));
    let (mut source, mut copy, before) = (noise(1 << 20), vec![0; 1 << 20], counter("rxe0", "sent_pkts"));
    rendezvous(&mut a, span(&mut source), &mut b, span(&mut copy));
    assert!(copy == source);
    ((1 << 20) / (counter("rxe0", "sent_pkts") - before)).next_power_of_two()
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn unequal_ports_use_the_lower_mtu() {
    inside_after("ip link set rail1 mtu 1500;", || assert_eq!(mtu_in_use(), 1024));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_hop_that_silently_drops_long_packets_lowers_the_mtu() {
    inside_after(&losing("meta length gt 2300"), || assert_eq!(mtu_in_use(), 2048));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_gid_that_looks_best_but_carries_nothing_is_passed_over() {
    let decoy = losing("ip daddr 198.18.0.0/24")
        + "ip address add 198.19.1.1/24 dev rail0
           ip address add 198.19.7.2/24 dev rail1; ip address add 198.19.1.2/24 dev rail1;";
    inside_after(&decoy, || assert_eq!(mtu_in_use(), 4096));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_blocked_udp_port_fails_naming_both_ends() {
    inside_after(&losing(""), || {
        let mut sides = ["rxe0", "rxe1"].map(|device| Side::open(&on(device)));
        let [a, b] = sides.each_mut().map(|side| side.connector.propose(LINK, Peer::default()).unwrap());
        let other = thread::spawn(|| (b.complete)(a.offer));
        for outcome in [(a.complete)(b.offer), other.join().unwrap()] {
            let error = outcome.err().expect("a link was made").to_string();
            assert_mentions(
                &error,
                &[
                    "peer is alive",
                    "rxe0:1 (GID",
                    "rxe1:1 (GID",
                    "198.18.0.1, MTU 4096",
                    "198.18.0.2",
                    "4791",
                ],
            );
        }
    });
}

/// Polls until the link breaks, and gives the cause.
fn breakage(side: &mut Side) -> String {
    let start = Instant::now();
    while side.inbox.broken.is_none() {
        assert!(start.elapsed() < Duration::from_secs(60), "the link never broke");
        side.endpoint.poll(&mut side.inbox);
    }
    side.inbox.broken.take().unwrap().to_string()
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_path_that_goes_silent_breaks_its_link_even_under_one_unsignalled_frame() {
    inside(|| {
        let fabric = Cabled::new();
        let (mut a, mut b) = Side::pair(&fabric);
        shell(&losing(""));
        a.endpoint.send(LINK, Header::default(), [][..].into()).unwrap();
        let cause = breakage(&mut a);
        assert!(cause.contains("rxe0:1") && cause.contains("retry counter exceeded"), "{cause}");

        shell("nft flush ruleset");
        [&mut a, &mut b].into_iter().for_each(|side| side.endpoint.detach(LINK, &mut side.inbox));
        a.join(&fabric, LINK, &mut b, LINK);
        a.transfer_bytes(LINK, &mut b, LINK, &noise(1 << 20));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_port_that_goes_down_fails_the_accesses_on_it() {
    inside(|| {
        let (mut owner, mut reader) = Side::pair(&Cabled::new());
        let (mut source, mut copy) = (noise(1 << 20), vec![0; 1 << 20]);
        shell(&losing(""));
        // SAFETY: both buffers outlive the link.
        unsafe {
            let key = owner.expose(span(&mut source), Rights::Read).unwrap();
            reader.memory().start(LINK, read(key, span(&mut copy)), Token(5));
        }
        reader.poll();
        shell("ip link set rail1 down");
        reader.endpoint.arm();
        let cause = breakage(&mut reader);
        assert!(cause.contains("rxe1:1"), "{cause}");
        assert_eq!(reader.inbox.accesses, [(Token(5), false)]);
    });
}
