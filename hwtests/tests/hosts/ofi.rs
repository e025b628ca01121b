//! Jobs that reach other hosts through libfabric's tcp provider, set up as for Intel MPI.

use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use weft_hwtests::libfabric::Setup;
use weft_hwtests::rig::{Job, together};

use crate::ranks::{ENDED, NETWORK, Ranks, assert_mentions, converse, direct, error_of, two_hosts};
use crate::survival::{MOMENT, idle_or_busy, mixed_traffic, signal_rank_1};

fn over_ofi<'a>(setup: &Setup, job: Job<'a>) -> Job<'a> {
    job.env("I_MPI_FABRICS", "shm:ofi")
        .env("I_MPI_OFI_PROVIDER", setup.provider)
        .env("WEFT_OFI_LIBRARY", &setup.library)
        .env(NETWORK, "ofi")
}

#[test]
#[ignore = "needs root and libfabric"]
fn checked_traffic_and_barriers_cross_hosts_past_decoy_interfaces() {
    let ranks = Ranks::running(|world| {
        (0..200).try_for_each(|_| world.barrier())?;
        mixed_traffic(world)
    });
    together(Setup::each(&["tcp"]), |setup| {
        let (_network, a, b) = two_hosts();
        [&a, &b].iter().for_each(|host| host.add_decoy("docker0", "172.17.0.1/16"));
        direct(over_ofi(&setup, ranks.on([&a, &a, &b, &b])), Job::succeed, |cues| {
            cues.wait("ready");
            cues.give("stop");
        });
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn checked_traffic_survives_resets_of_all_connections_and_of_the_providers_alone() {
    let ranks = Ranks::running(mixed_traffic);
    together(Setup::each(&["tcp"]), |setup| {
        let (network, a, b) = two_hosts();
        let job = over_ofi(&setup, ranks.on([&a, &b, &b])).env("WEFT_PORTS", "2000-2009");
        direct(job, Job::succeed, |cues| {
            cues.wait("ready");
            for pass in (0..24).take_while(|_| !cues.is_given(ENDED)) {
                thread::sleep(Duration::from_millis(fastrand::u64(..300)));
                if pass % 2 == 0 {
                    network.reset_connections(&a);
                } else {
                    a.shell("ss -Kt state established '( sport > :2009 and dport > :2009 )'");
                }
            }
            cues.give("stop");
        });
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_killed_peer_is_an_error() {
    let ranks = Ranks::running(idle_or_busy);
    let cases = Setup::each(&["tcp"])
        .into_iter()
        .flat_map(|setup| ["Idle", "MidTransfer"].map(|at| (setup.clone(), at)));
    together(cases, |(setup, moment)| {
        let (_network, a, b) = two_hosts();
        // The launcher must not be the one to notice.
        let job = ranks.on([&a, &b]).wrap(r#"[ $PMI_RANK = 1 ] || exec "$@"; "$@"; exec sleep 100"#);
        let error = direct(over_ofi(&setup, job).env(MOMENT, moment), error_of, |cues| {
            cues.wait("ready");
            signal_rank_1(cues, Signal::KILL);
        });
        assert_mentions(&error, &["rank 0 (a) has lost rank 1 (b)"]);
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_firewall_that_stops_only_the_provider_is_an_error() {
    let ranks = Ranks::running(converse);
    together(Setup::each(&["tcp"]), |setup| {
        let (_network, a, b) = two_hosts();
        [&a, &b].iter().for_each(|host| host.block_inbound(Some(2000..=2009)));
        let error = error_of(&over_ofi(&setup, ranks.on([&a, &b])).env("WEFT_PORTS", "2000-2009"));
        assert_mentions(&error, &["rank 0 (a)", "rank 1 (b)"]);
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn providers_that_cannot_join_two_hosts_say_why() {
    let ranks = Ranks::running(converse);
    let (_network, a, b) = two_hosts();
    let error = error_of(&over_ofi(&Setup::debian("shm"), ranks.on([&a, &b])));
    assert_mentions(&error, &["shm does not reach other hosts"]);
    let differing = ranks.on([&a, &b]).wrap(r#"[ $PMI_RANK = 0 ] || export FI_PROVIDER=sockets; exec "$@""#);
    assert_mentions(
        &error_of(&over_ofi(&Setup::newer("tcp"), differing)),
        &["tcp on", "sockets on", "FI_PROVIDER"],
    );
}

#[test]
#[ignore = "needs root"]
fn the_provider_mlx_gets_the_nearest_fabric_and_one_line_saying_so() {
    let ranks = Ranks::running(converse);
    let (_network, a, b) = two_hosts();
    for variable in ["FI_PROVIDER", "I_MPI_OFI_PROVIDER"] {
        let text = ranks.on([&a, &a, &b]).env("I_MPI_FABRICS", "shm:ofi").env(variable, "mlx").succeed();
        let said: Vec<_> = text.lines().filter(|line| line.contains("weft:")).collect();
        assert!(matches!(said[..], [line] if line.ends_with("no mlx provider; using tcp instead")), "{text}");
    }
}
