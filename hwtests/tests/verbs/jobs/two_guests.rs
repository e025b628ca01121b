//! Jobs across two guests, whose rails can fail while their plain network carries on.

use std::thread;

use weft_hwtests::guest::{Guest, counter, mpiexec, this_test};
use weft_transport::{Group, Result};

use super::{as_rank, assert_fabric, converse, others};
use crate::{assert_mentions, losing, shell};

/// Keeps the engine's own connections off the rails.
const VERBS: &str = "WEFT_FABRICS=shm:verbs WEFT_INTERFACES=plain";

/// Runs the calling test as so many ranks on each guest.
fn launch([a, _]: &[Guest; 2], ranks: u32, settings: &str) -> (i32, String) {
    a.output(&format!("{settings} {} {}", mpiexec(ranks), this_test()))
}

#[track_caller]
fn succeed(guests: &[Guest; 2], ranks: u32, settings: &str) -> String {
    let (status, text) = launch(guests, ranks, settings);
    assert!(status == 0, "status {status}\n{text}");
    text
}

/// Converses, and checks that ranks of one guest used shared memory and the others used `between`.
fn converse_over(world: &Group, between: &str) -> Result<()> {
    (0..2).try_for_each(|round| converse(world, round))?;
    let guest = |rank| rank / (world.size() / 2);
    for peer in others(world) {
        assert_fabric(world, peer, if guest(peer) == guest(world.rank().0) { "shm" } else { between });
    }
    Ok(())
}

/// Converses while rank 0 runs `script` in its guest, and for a few rounds more.
fn converse_through(world: &Group, script: &str) -> Result<()> {
    converse(world, 0)?;
    let script = if world.rank() == 0 { script.to_owned() } else { String::new() };
    let (fault, mut finished) = (thread::spawn(move || shell(&script)), [0_u8]);
    for round in 1.. {
        converse(world, round)?;
        finished[0] += u8::from(fault.is_finished());
        world.broadcast(&mut finished, 0)?;
        if finished == [3] {
            break;
        }
    }
    fault.join().unwrap();
    Ok(())
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn two_ranks_on_each_guest_use_both_rails_whether_or_not_verbs_is_named() {
    as_rank(|world| {
        let packets = || ["rxe0", "rxe1"].map(|device| counter(device, "rcvd_pkts"));
        let before = packets();
        (0..100).try_for_each(|_| world.barrier())?;
        converse_over(world, "verbs")?;
        assert!(packets().iter().zip(before).all(|(after, before)| after - before > (1 << 20) / 4096));
        Ok(())
    });
    let guests = Guest::pair();
    for settings in ["WEFT_FABRICS=shm:verbs", ""] {
        let text = succeed(&guests, 2, settings);
        assert!(!text.contains("using"), "{text}");
    }
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn routed_subnets_with_unlike_gid_tables_and_mtus_need_no_setting() {
    as_rank(|world| converse_over(world, "verbs"));
    let guests @ [a, b] = &*Guest::pair();
    // Neither side's first address has a route to the other's.
    a.shell(
        "ip link set rail1 down; ip address flush dev rail0
         ip address add 198.19.8.1/24 dev rail0; ip address add 198.19.1.1/24 dev rail0
         ip route add 198.19.2.0/24 via 198.19.2.2 dev rail0 onlink",
    );
    b.shell(
        "ip address flush dev rail0; ip link set rail0 mtu 1500
         for net in 9 10 2; do ip address add 198.19.$net.2/24 dev rail0; done
         ip route add 198.19.1.0/24 via 198.19.1.1 dev rail0 onlink",
    );
    succeed(guests, 1, VERBS);
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn blocked_rdma_falls_back_to_tcp_with_one_line_unless_verbs_is_named() {
    as_rank(|world| converse_over(world, "tcp"));
    let guests @ [_, b] = &*Guest::pair();
    b.shell(&losing(""));
    let text = succeed(guests, 1, "");
    assert_eq!(text.matches("using tcp").count(), 1, "{text}");
    assert_mentions(&text, &["verbs: ", "UDP port 4791"]);
    let (status, text) = launch(guests, 1, VERBS);
    assert_ne!(status, 0);
    assert_mentions(
        &text,
        &["error: ", "peer is alive", "rxe0:1 (GID", "198.18.0.1, MTU 4096", "198.18.0.2"],
    );
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn nothing_is_lost_when_the_rail_that_carries_frames_goes_silent() {
    as_rank(|world| converse_through(world, &losing("iifname rail0")));
    assert_mentions(&succeed(&Guest::pair(), 1, VERBS), &["rxe0:1", "dialling again"]);
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn nothing_is_lost_when_a_second_rails_port_goes_down() {
    as_rank(|world| converse_through(world, "ip link set rail1 down"));
    assert_mentions(&succeed(&Guest::pair(), 1, VERBS), &["rxe1:1", "dialling again"]);
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn a_ten_second_outage_of_every_rail_is_survived() {
    as_rank(|world| converse_through(world, &(losing("") + "sleep 10; nft flush ruleset")));
    succeed(&Guest::pair(), 1, VERBS);
}

#[test]
#[ignore = "needs two Soft-RoCE guests"]
fn losing_the_last_rail_is_an_error_that_says_why() {
    as_rank(|world| converse_through(world, "ip link set rail0 down; ip link set rail1 down"));
    let (status, text) = launch(&Guest::pair(), 1, VERBS);
    assert_ne!(status, 0);
    assert_mentions(&text, &["error: ", "rxe0:1 is down, rxe1:1 is down"]);
}
