//! A barrier across hosts completes, or fails naming the pair that cannot talk.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use weft_hwtests::rig::{Host, Job, Network, together};
use weft_transport::{Group, Op};

use crate::ranks::{ENDED, Ranks, assert_mentions, direct, others, pause, two_hosts};

/// How many times the first barrier is tried. `WEFT_HWTESTS_LAUNCHES=1000` is the long run.
fn launches() -> usize {
    env::var("WEFT_HWTESTS_LAUNCHES").map_or(100, |count| count.parse().expect("not a number"))
}

fn nine<'a>(a: &'a Host, b: &'a Host) -> [&'a Host; 9] {
    [a, a, a, a, a, b, b, b, b]
}

#[test]
#[ignore = "needs root"]
fn the_first_barrier_completes_in_every_launch() {
    let ranks = Ranks::running(Group::barrier);
    let (_network, a, b) = two_hosts();
    let jobs = [ranks.on(nine(&a, &b)), ranks.on([&a, &b].into_iter().cycle().take(9))];
    jobs.iter().cycle().take(launches()).for_each(|job| drop(job.succeed()));
}

#[test]
#[ignore = "needs root and Hydra"]
fn the_first_barrier_completes_in_every_launch_by_hydra() {
    let ranks = Ranks::running(Group::barrier);
    let (network, a, b) = two_hosts();
    let job = ranks.on(nine(&a, &b)).under_hydra(&network);
    (0..launches() / 4).for_each(|_| drop(job.succeed()));
}

#[test]
#[ignore = "needs root"]
fn the_first_barrier_completes_over_a_slow_and_lossy_link() {
    let ranks = Ranks::running(Group::barrier);
    let (network, a, b) = two_hosts();
    let _delay = network.delay(&b, Duration::from_millis(3));
    network.lose_packets(10);
    (0..launches() / 10).for_each(|_| drop(ranks.on(nine(&a, &b)).succeed()));
}

#[test]
#[ignore = "needs root"]
fn the_first_barrier_completes_while_connections_are_reset() {
    let ranks = Ranks::running(Group::barrier);
    let (network, a, b) = two_hosts();
    // This stretches the handshakes, so that resets land at every stage of them.
    let _delay = network.delay(&b, Duration::from_millis(1));
    let mut resets = 0;
    for _ in 0..launches() / 4 {
        direct(ranks.on(nine(&a, &b)), Job::succeed, |cues| {
            while !cues.is_given(ENDED) {
                resets += network.reset_connections([&a, &b][fastrand::usize(..2)]);
                thread::sleep(Duration::from_millis(fastrand::u64(..40)));
            }
        });
    }
    assert!(resets > 0);
}

#[test]
#[ignore = "needs root"]
fn first_contact_survives_the_reset_of_one_connection_at_any_stage() {
    const HOP: Duration = Duration::from_millis(100);
    let ranks = Ranks::running(Group::barrier);
    // The control connection is made first and the link's second. Each takes a few hops to set up.
    together([1, 2].into_iter().flat_map(|nth| (0..7).map(move |hops| (nth, hops))), |(nth, hops)| {
        let (network, a, b) = two_hosts();
        let _delay = network.delay(&b, HOP);
        a.block_inbound(None);
        direct(ranks.on([&a, &b]), Job::succeed, |cues| {
            let mut ports = Vec::new();
            while ports.len() < nth && !cues.is_given(ENDED) {
                thread::sleep(HOP / 4);
                let known = ports.clone();
                ports.extend(network.connected_ports(&a).into_iter().filter(|port| !known.contains(port)));
            }
            thread::sleep(HOP * hops);
            ports.pop().into_iter().for_each(|port| _ = network.reset_ports(&a, port..=port));
        });
    });
}

#[test]
#[ignore = "needs root"]
fn a_barrier_completes_after_a_firewall_forgets_its_flows() {
    let ranks = Ranks::running(|world| pause(world).and_then(|()| world.barrier()));
    let (network, a, b) = two_hosts();
    direct(ranks.on(nine(&a, &b)), Job::succeed, |cues| {
        cues.wait("ready");
        assert!(network.forget_flows(&a) > 0);
        cues.give("go");
    });
}

#[test]
#[ignore = "needs root"]
fn a_barrier_across_a_partition_fails_naming_both_hosts() {
    let ranks = Ranks::running(Group::barrier);
    let (network, a, b) = two_hosts();
    network.isolate(&b);
    let (outcome, text) = ranks.on(nine(&a, &b)).output();
    assert_eq!(outcome.code, 1, "{text}");
    // Only a leader finds the cause, and the ranks that it tells pass it on.
    let first_hand = text.lines().find(|line| line.starts_with("error: ") && line.contains("cannot reach"));
    assert_mentions(
        first_hand.unwrap_or_else(|| panic!("no cause in:\n{text}")),
        &["(a)", "(b)", "10.77.0."],
    );
}

#[test]
#[ignore = "needs root and Hydra"]
fn only_one_rank_of_each_host_touches_the_network_in_a_barrier() {
    const ROUNDS: u64 = 200;
    let ranks = Ranks::running(|world| {
        (0..ROUNDS).try_for_each(|_| world.barrier())?;
        let mut sent = 0;
        for peer in others(world).filter(|peer| peer / 3 != world.rank().0 / 3) {
            let counters = world.counters(peer)?;
            let leaders = peer.is_multiple_of(3) && world.rank().0.is_multiple_of(3);
            assert!(leaders || world.fabric(peer)?.is_none() && counters == Default::default());
            sent += counters.messages_sent;
        }
        assert!(!world.rank().0.is_multiple_of(3) || sent > 0 && sent <= 3 * ROUNDS, "{sent} messages");
        Ok(())
    });
    let network = Network::new();
    let hosts = ["a", "b", "c", "d"].map(|name| network.host(name));
    let job = ranks.on(hosts.iter().flat_map(|host| [host; 3]));
    job.succeed();
    job.under_hydra(&network).succeed();
}

#[test]
#[ignore = "needs root"]
fn every_later_barrier_fails_on_every_host_once_a_rank_has_left() {
    let ranks = Ranks::running(|world| {
        // Enough for the ranks on one host to share flags.
        (0..20).try_for_each(|_| world.barrier())?;
        if world.rank() != 1 {
            assert!((0..3).all(|_| world.barrier().is_err()));
            // Neither may be let out of a barrier by the other's finishing.
            let other = 2 - world.rank().0;
            world.send(&[0_u8], other, 0)?;
            world.recv(&mut [0_u8], other, 0)?;
        }
        Ok(())
    });
    let (_network, a, b) = two_hosts();
    ranks.on([&a, &a, &b]).succeed();
}

/// The eighth barrier is the first in which the leaders agree on how to run the next. One dies halfway through it,
/// so that two of the others learn that they are crowded and the third does not.
#[test]
#[ignore = "needs root"]
fn later_barriers_fail_everywhere_once_a_leader_has_died_in_a_review() {
    const PORT: &str = "WEFT_TEST_PORT";
    let crowd_together = |bridge: Group, high| {
        let (allowed, mut first) = (sched_getaffinity(None).unwrap(), CpuSet::new());
        first.set((0..).find(|&cpu| allowed.is_set(cpu)).unwrap());
        sched_setaffinity(None, &first).unwrap();
        let leaders = bridge.merge(high)?;
        (0..50).try_for_each(|_| leaders.allreduce_in_place(&mut [0], Op::Sum))?;
        (0..7).try_for_each(|_| leaders.barrier()).map(|()| leaders)
    };
    if let Ok(port) = env::var(PORT) {
        let job = weft_transport::Job::join().unwrap();
        let leaders = crowd_together(job.world().connect(&port, 0, None).unwrap(), true).unwrap();
        eprintln!("reviewing");
        unreachable!("{:?}", leaders.barrier());
    }
    let ranks = Ranks::running_job(|job| {
        let world = job.world();
        if let Some(survivors) = world.split((world.rank() != 3).then_some(0), 0)? {
            let port = job.open_port()?;
            (world.rank() == 0).then(|| world.send(port.name().as_bytes(), 3, 0)).transpose()?;
            let leaders = crowd_together(survivors.accept(port.name(), 0, None)?, false)?;
            (world.rank() == 2).then(|| world.recv(&mut 0_u8, 3, 0)).transpose()?;
            assert!(leaders.barrier().is_err() || world.rank() != 1);
            for _ in 0..3 {
                assert_mentions(&leaders.barrier().unwrap_err().to_string(), &["has lost", "on d)"]);
            }
        } else {
            let port = String::from_utf8(world.recv_vec(0, 0)?.0).unwrap();
            let mut command = Command::new(env::current_exe().unwrap());
            command.args(env::args().skip(1)).env(PORT, port).env_remove("PMI_FD").stderr(Stdio::piped());
            let mut victim = command.spawn().unwrap();
            let mut lines = BufReader::new(victim.stderr.take().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap() == "reviewing"));
            thread::sleep(Duration::from_millis(200));
            victim.kill().and_then(|()| victim.wait()).unwrap();
            world.send(&0_u8, 2, 0)?;
        }
        // No one may be let out of a barrier by another's finishing.
        world.barrier()
    });
    let network = Network::new();
    ranks.on(&["a", "b", "c", "d"].map(|name| network.host(name))).succeed();
}
