//! Two ranks in one guest, with shared memory ruled out.

use std::process::Command;
use std::time::Duration;
use std::{process, thread};

use weft_fabric::conformance::noise;
use weft_hwtests::guest::{Calls, counter, inside, inside_after, this_test};
use weft_hwtests::soak;
use weft_launch::{Outcome, Plan};

use super::{as_part_of_job, as_rank, assert_fabric, converse};
use crate::{assert_mentions, limited};

/// Runs the calling test as two ranks, each on its own device.
fn launch(fabrics: &str) -> (Outcome, String) {
    let script = format!("WEFT_DEVICES=rxe$PMI_RANK exec {}", this_test());
    Plan::new(2, "sh")
        .args(["-c", &script])
        .env("WEFT_FABRICS", fabrics)
        .timeout(Duration::from_secs(800) + soak::duration())
        .output()
        .unwrap()
}

#[track_caller]
fn succeed(fabrics: &str) -> String {
    let (outcome, text) = launch(fabrics);
    assert!(outcome.success(), "{outcome:?}\n{text}");
    text
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn the_engine_adds_next_to_nothing_to_a_small_messages_one_request() {
    const ROUNDS: u64 = 2000;
    as_rank(|world| {
        let (peer, mut word) = (world.rank().0 ^ 1, [0_u64]);
        for _ in 0..ROUNDS {
            world.send(&word, peer, 0)?;
            world.recv(&mut word, peer, 0)?;
        }
        Ok(())
    });
    inside(|| {
        let requests = || counter("rxe0", "rdma_sends") + counter("rxe1", "rdma_sends");
        let (before, completions) = (requests(), Calls::to("rxe_cq_post"));
        succeed("verbs");
        // Credits, acknowledgements, and making and closing the link.
        let (requests, completions, slack) = (requests() - before, completions.count(), 2 * ROUNDS / 20);
        assert!((2 * ROUNDS..2 * ROUNDS + slack).contains(&requests), "{requests} requests");
        assert!(completions < requests + requests / 32 + slack, "{completions} for {requests} requests");
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_repeated_large_message_is_read_in_place_and_registered_once() {
    as_rank(|world| {
        let (mut bytes, mut registrations) = (noise(1 << 20), None);
        for round in 0..20 {
            if world.rank() == 0 {
                bytes[0] = round;
                world.send(&bytes, 1, 0)?;
            } else {
                world.recv(&mut bytes, 0, 0)?;
                assert_eq!(bytes[0], round);
                registrations.get_or_insert_with(|| Calls::to("rxe_reg_user_mr"));
            }
        }
        if let Some(registrations) = registrations {
            assert_eq!((registrations.count(), world.counters(0)?.direct_reads), (0, 20));
        }
        Ok(())
    });
    inside(|| drop(succeed("verbs")));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_job_runs_within_64_kib_of_locked_memory() {
    as_rank(|world| converse(world, 0));
    inside_after(&limited(64, 64), || drop(succeed("verbs")));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_gibibyte_streams_through_8_mib_of_locked_memory() {
    as_rank(|world| {
        let words = || 0..1_u64 << 27;
        if world.rank() == 0 {
            return world.send(&Vec::from_iter(words()), 1, 0);
        }
        assert!(world.recv_vec::<u64>(0, 0)?.0.into_iter().eq(words()));
        Ok(())
    });
    inside_after(&limited(8 << 10, 8 << 10), || drop(succeed("verbs")));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn too_little_locked_memory_falls_back_only_if_the_setting_allows() {
    as_rank(|world| converse(world, 0).map(|()| assert_fabric(world, world.rank().0 ^ 1, "tcp")));
    inside_after(&limited(8, 8), || {
        let text = succeed("verbs,tcp");
        assert_eq!(text.matches("(ulimit -l) on single is 8 KiB").count(), 1, "{text}");
        let (outcome, text) = launch("verbs");
        assert!(!outcome.success());
        assert_mentions(&text, &["error: ", "(ulimit -l) on single is 8 KiB", "limits.conf"]);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_stopped_receiver_with_no_buffers_left_is_alive() {
    const MESSAGES: u64 = 1500;
    as_rank(|world| {
        let mut pids = [0; 2];
        world.allgather(&[process::id()], &mut pids)?;
        if world.rank() == 1 {
            for number in 0..MESSAGES {
                assert_eq!(world.recv_vec::<u64>(0, 0)?.0, [number]);
            }
            return Ok(());
        }
        // SAFETY: the process is this job's other rank.
        let signal = move |signal| unsafe { libc::kill(pids[1] as _, signal) };
        signal(libc::SIGSTOP);
        thread::spawn(move || {
            // Longer than it takes to give up on a silent path.
            thread::sleep(Duration::from_secs(8));
            signal(libc::SIGCONT)
        });
        (0..MESSAGES).try_for_each(|number| world.send(&[number], 1, 0))
    });
    inside(|| {
        let refusals = counter("rxe1", "send_rnr_err");
        succeed("verbs");
        assert!(counter("rxe1", "send_rnr_err") > refusals);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn forks_disturb_no_transfer_and_a_child_does_not_hide_its_parents_death() {
    as_rank(|world| {
        thread::scope(|scope| {
            scope.spawn(|| (0..5).for_each(|_| assert!(Command::new("true").status().unwrap().success())));
            (0..3).try_for_each(|round| {
                // SAFETY: the child only sleeps, and then leaves without running any of our code.
                unsafe {
                    if libc::fork() == 0 {
                        libc::close(1);
                        libc::close(2);
                        libc::sleep(if round == 0 { 3600 } else { 0 });
                        libc::_exit(0);
                    }
                }
                converse(world, round)
            })
        })?;
        if world.rank() == 1 {
            world.recv(&mut [0_u8], 0, 2)?;
            // A failure would have the launcher end the job before the other rank could notice for itself.
            // SAFETY: this replaces the process, closing its connections as a death would.
            unsafe { libc::execl(c"/bin/sleep".as_ptr(), c"sleep".as_ptr(), c"3600".as_ptr(), 0_usize) };
        }
        world.send(&[0_u8], 1, 2)?;
        world.recv(&mut [0_u8], 1, 1).map(drop)
    });
    inside(|| assert_mentions(&launch("verbs").1, &["error: ", "rank 1 ("]));
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_soak_finds_nothing() {
    soak::visit_if_asked();
    as_part_of_job(|job| soak::run(job, 256 << 10));
    let exports = format!("WEFT_SOAK_SECONDS={} WEFT_TEST_SEED={}", soak::duration().as_secs(), soak::seed());
    inside_after(&exports, || print!("{}", succeed("verbs")));
}
