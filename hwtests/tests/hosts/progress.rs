//! Over TCP too, transfers move without the application, waits cost nothing, and no size is too large.

use std::time::{Duration, Instant};
use std::{iter, thread};

use rustix::time::{ClockId, clock_gettime};
use weft_hwtests::rig::Job;
use weft_transport::{Any, Result, Strides, View, wait_all, wait_any};

use crate::ranks::{Cues, Ranks, converse, direct, noise, two_hosts};

const LONG: usize = 64 << 20;
const EVERY_OTHER: Strides = Strides { start: 0, count: 1 << 17, block: 64, stride: 128 };

#[test]
#[ignore = "needs root"]
fn messages_arrive_while_their_sender_makes_no_call() {
    let ranks = Ranks::running(|world| {
        let cues = Cues::get();
        // The first is also first contact, and the burst is held back to be sent together.
        let batches = [vec![8], vec![8; 20], vec![LONG]];
        for (number, lengths) in batches.iter().enumerate() {
            if world.rank() == 0 {
                let sends: Vec<_> = lengths.iter().map(|&len| world.isend(noise(0, len), 1, 0)).collect();
                cues.wait(&number.to_string());
                wait_all(sends)?;
            } else {
                for &len in lengths {
                    assert!(world.recv_vec::<u8>(0, 0)?.0 == noise(0, len));
                }
                cues.give(&number.to_string());
            }
        }
        let array = noise(0, 16 << 20);
        if world.rank() == 0 {
            let sending = world.isend(View::strided(array, EVERY_OTHER)?, 1, 0);
            cues.wait("strided");
            return Ok(sending.wait().map(drop)?);
        }
        assert!(world.recv_vec::<u8>(0, 0)?.0.chunks(64).eq(array.chunks(64).step_by(2)));
        cues.give("strided");
        Ok(())
    });
    let (_network, a, b) = two_hosts();
    direct(ranks.on([&a, &b]), Job::succeed, |_| ());
}

#[test]
#[ignore = "needs root"]
fn sends_finish_while_their_receiver_makes_no_call() {
    let ranks = Ranks::running(|world| {
        let cues = Cues::get();
        for len in [8, LONG, 9] {
            if world.rank() == 0 {
                cues.wait(&format!("posted-{len}"));
                world.ssend(&noise(0, len), 1, 0)?;
                cues.give(&format!("sent-{len}"));
            } else {
                let receiving = world.irecv(vec![0_u8; len], 0, 0);
                cues.give(&format!("posted-{len}"));
                cues.wait(&format!("sent-{len}"));
                assert!(receiving.wait()?.0 == noise(0, len));
            }
        }
        Ok(())
    });
    let (_network, a, b) = two_hosts();
    direct(ranks.on([&a, &b]), Job::succeed, |_| ());
}

#[test]
#[ignore = "needs root"]
fn a_full_queue_to_a_sleeping_neighbour_does_not_hold_up_a_remote_exchange() {
    let ranks = Ranks::running(|world| {
        let flood = || iter::repeat_n(4000, 5000);
        let ping_pong = |peer: u32| {
            (0..2000_u32).try_for_each(|round| {
                world.send(&round, peer, 0)?;
                world.recv(&mut 0_u32, peer, 0).map(drop)
            })
        };
        match world.rank().0 {
            0 => thread::scope(|scope| {
                let sends: Vec<_> = flood().map(|len| world.isend(noise(0, len), 1, 0)).collect();
                let blocked = scope.spawn(|| world.ssend(&0_u8, 1, 1));
                ping_pong(2)?;
                Cues::get().give("wake");
                blocked.join().unwrap().and(wait_all(sends).map(drop))
            }),
            1 => {
                Cues::get().wait("wake");
                flood().try_for_each(|len| world.recv(&mut vec![0_u8; len], 0, 0).map(drop))?;
                world.recv(&mut 0_u8, 0, 1).map(drop)
            }
            _ => ping_pong(0),
        }
    });
    let (_network, a, b) = two_hosts();
    direct(ranks.on([&a, &a, &b]), Job::succeed, |_| ());
}

#[test]
#[ignore = "needs root"]
fn waiting_for_a_remote_rank_leaves_the_processor_idle() {
    let ranks = Ranks::running_job(|job| {
        let world = job.world();
        let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
        // Rank 0 sleeps before its part, and the others must not spin meanwhile.
        let idle_in = |what: &str, late: &dyn Fn() -> Result<()>, waiting: &dyn Fn() -> Result<()>| {
            if world.rank() == 0 {
                thread::sleep(Duration::from_secs(2));
                return late();
            }
            let (start, before) = (Instant::now(), cpu_time());
            waiting()?;
            let used = cpu_time() - before;
            assert!(used < Duration::from_millis(100), "{what} used {used:?} of {:?}", start.elapsed());
            Ok(())
        };
        let send = || (1..world.size()).try_for_each(|rank| world.send(&0_u8, rank, 0));
        let receive = || world.recv(&mut 0_u8, 0, 0).map(drop);
        converse(world)?;
        (0..20).try_for_each(|_| world.barrier())?;
        idle_in("a receive", &send, &receive)?;
        idle_in("a probe", &send, &|| world.probe(Any, 0).and_then(|_| receive()))?;
        idle_in("a wait for any", &send, &|| {
            wait_any(&[0, 1].map(|tag| world.irecv(vec![0_u8], 0, tag)));
            Ok(())
        })?;
        idle_in("a barrier", &|| world.barrier(), &|| world.barrier())?;
        idle_in("finishing", &|| job.finish(), &|| job.finish())
    });
    let (_network, a, b) = two_hosts();
    ranks.on([&a, &a, &b, &b]).succeed();
}

#[test]
#[ignore = "needs root and 5 GiB of memory"]
fn messages_longer_than_one_system_call_or_32_bits_allow_arrive_whole() {
    let ranks = Ranks::running(|world| {
        // The sender's pages stay unallocated, apart from those with marks.
        let mut bytes = vec![0_u8; (1 << 32) + 2];
        let cases = [(2_147_479_553, false), ((1 << 32) + 1, false), ((1 << 31) + 100, true)];
        for (mark, (len, gapped)) in (1..).zip(cases) {
            let marks = || (0..len).step_by(50_000_017).chain([len - 1]);
            if world.rank() == 1 {
                assert_eq!(world.recv(&mut bytes, 0, 0)?.bytes, len);
                assert!(marks().all(|at| bytes[at] == mark && bytes[at + 1] == 0));
                marks().for_each(|at| bytes[at] = 0);
                continue;
            }
            let place = |at: usize| at + usize::from(gapped && at > 0);
            marks().for_each(|at| bytes[place(at)] = mark);
            world.send(&View::ranges(&bytes[..], [0..1, place(1)..place(len)])?, 1, 0)?;
            marks().for_each(|at| bytes[place(at)] = 0);
        }
        Ok(())
    });
    let (_network, a, b) = two_hosts();
    ranks.on([&a, &b]).succeed();
}
