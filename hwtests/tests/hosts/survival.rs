//! Nothing is lost when connections fail, a slow peer is waited for, and a lost one is reported.

use std::time::Duration;
use std::{fs, process, thread};

use rustix::process::{Pid, Signal, kill_process};
use weft_hwtests::rig::{Job, together};
use weft_transport::{Any, Group, Op, Result, Strides, View, wait_all};

use crate::ranks::{
    Cues, ENDED, Ranks, assert_mentions, converse, direct, error_of, noise, others, pause, swap, two_hosts,
};

/// Longer than any limit on silence, and any on dialling again after it.
const VERY_LONG: Duration = Duration::from_secs(65);

/// The lengths and contents of what `from` sends in one round.
fn batch(from: u32, round: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(round << 8 | u64::from(from));
    (0..24).map(move |_| {
        let longest = 1 << random.u32(..=21);
        noise(random.u64(..), random.usize(..longest))
    })
}

/// Sends checked messages of every kind between every pair, until the cue "stop".
pub fn mixed_traffic(world: &Group) -> Result<()> {
    let cues = Cues::get();
    for round in 0.. {
        let (mut sends, mut strided) = (Vec::new(), Vec::new());
        let array = noise(round, 400_000);
        for peer in others(world) {
            for (tag, bytes) in (0..).zip(batch(world.rank().0, round)) {
                sends.push(if tag % 5 == 0 {
                    world.issend(bytes, peer, tag)
                } else {
                    world.isend(bytes, peer, tag)
                });
            }
            let halves = Strides { start: 0, count: 2000, block: 100, stride: 200 };
            strided.push(world.isend(View::strided(array.clone(), halves)?, peer, 99));
        }
        for peer in others(world) {
            for (tag, expected) in (0..).zip(batch(peer, round)) {
                // A wildcard tag, so that a message out of order or repeated cannot hide.
                let (bytes, status) = world.recv_vec::<u8>(peer, Any)?;
                assert!(status.tag.0 == tag && bytes == expected, "message {tag} of round {round} is wrong");
            }
            assert!(world.recv_vec::<u8>(peer, Any)?.0.chunks(100).eq(array.chunks(100).step_by(2)));
        }
        wait_all(sends)?;
        wait_all(strided)?;
        let mut stop = [u8::from(cues.is_given("stop"))];
        world.allreduce_in_place(&mut stop, Op::Max)?;
        if stop == [1] {
            break;
        }
        cues.give("ready");
    }
    world.barrier()?;
    assert_eq!(world.try_probe(Any, Any)?, None);
    Ok(())
}

#[test]
#[ignore = "needs root"]
fn checked_traffic_survives_every_connection_being_reset_a_hundred_times() {
    let ranks = Ranks::running(mixed_traffic);
    let (network, a, b) = two_hosts();
    direct(ranks.on([&a, &a, &b, &b]), Job::succeed, |cues| {
        cues.wait("ready");
        // Four pairs, each with a control connection and a link. Passes that catch fewer come on top.
        let mut full_passes = 0;
        while full_passes < 100 && !cues.is_given(ENDED) {
            thread::sleep(Duration::from_millis(fastrand::u64(..60)));
            full_passes += usize::from(network.reset_connections([&a, &b][fastrand::usize(..2)]) >= 8);
        }
        cues.give("stop");
    });
}

#[test]
#[ignore = "needs root"]
fn checked_traffic_survives_loss_and_delay() {
    let ranks = Ranks::running(mixed_traffic);
    let (network, a, b) = two_hosts();
    let _delay = network.delay(&b, Duration::from_millis(1));
    network.lose_packets(1);
    direct(ranks.on([&a, &b]), Job::succeed, |cues| {
        cues.wait("ready");
        cues.give("stop");
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    Idle,
    MidTransfer,
}

pub const MOMENT: &str = "WEFT_TEST_MOMENT";

/// Gives the cue "ready", and goes on until "stop". If idle, rank 0 waits in a receive all that time.
pub fn idle_or_busy(world: &Group) -> Result<()> {
    let cues = Cues::get();
    converse(world)?;
    fs::write(cues.folder().join(format!("pid-{}", world.rank())), process::id().to_string()).unwrap();
    world.barrier()?;
    if std::env::var(MOMENT).unwrap() != format!("{:?}", Moment::Idle) {
        return mixed_traffic(world);
    }
    if world.rank() == 1 {
        cues.give("ready");
        cues.wait("stop");
    }
    world.barrier().and_then(|()| converse(world))
}

pub fn signal_rank_1(cues: &Cues, signal: Signal) {
    let pid = fs::read_to_string(cues.folder().join("pid-1")).unwrap().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

#[test]
#[ignore = "needs root"]
fn a_silent_host_is_reported_by_name() {
    let ranks = Ranks::running(idle_or_busy);
    together([Moment::Idle, Moment::MidTransfer], |moment| {
        let (network, a, b) = two_hosts();
        let job = ranks.on([&a, &b]).env(MOMENT, format!("{moment:?}")).timeout(Duration::from_secs(90));
        let error = direct(job, error_of, |cues| {
            cues.wait("ready");
            network.isolate(&b);
        });
        assert_mentions(&error, &["rank 0 (a)", "rank 1 (b)", "has lost"]);
    });
}

#[test]
#[ignore = "needs root"]
fn an_outage_a_stopped_rank_and_a_long_computation_are_waited_out() {
    #[derive(Debug)]
    enum Trouble {
        Outage,
        Stop,
        StopAndReset,
        Computation,
    }
    use Moment::{Idle, MidTransfer};
    use Trouble::{Computation, Outage, Stop, StopAndReset};
    let ranks = Ranks::running(idle_or_busy);
    let cases = [
        (Outage, Idle),
        (Outage, MidTransfer),
        (Stop, Idle),
        (Stop, MidTransfer),
        (StopAndReset, MidTransfer),
        (Computation, Idle),
    ];
    together(cases, |(trouble, moment)| {
        let (network, a, b) = two_hosts();
        direct(ranks.on([&a, &b]).env(MOMENT, format!("{moment:?}")), Job::succeed, |cues| {
            cues.wait("ready");
            match trouble {
                Outage => {
                    network.isolate(&b);
                    thread::sleep(Duration::from_secs(10));
                    network.heal();
                }
                Stop | StopAndReset => {
                    signal_rank_1(cues, Signal::STOP);
                    assert!(matches!(trouble, Stop) || network.reset_connections(&a) > 0);
                    thread::sleep(VERY_LONG);
                    signal_rank_1(cues, Signal::CONT);
                }
                Computation => thread::sleep(VERY_LONG),
            }
            cues.give("stop");
        });
    });
}

#[test]
#[ignore = "needs root"]
fn a_remote_rank_that_dies_is_reported_by_name() {
    let ranks = Ranks::running(|world| {
        pause(world)?;
        if world.rank() == 1 {
            kill_process(rustix::process::getpid(), Signal::KILL).unwrap();
        }
        swap(world, &[1 << 20])
    });
    let (_network, a, b) = two_hosts();
    // The launcher must not be the one to notice.
    let job = ranks.on([&a, &b]).wrap(r#"[ $PMI_RANK = 1 ] || exec "$@"; "$@"; exec sleep 100"#);
    assert_mentions(&direct(job, error_of, |cues| cues.give("go")), &["rank 0 (a) has lost rank 1 (b)"]);
}
