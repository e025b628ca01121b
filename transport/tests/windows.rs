//! One-sided access between real processes, over whichever fabric `WEFT_FABRICS` names.

mod common;

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use common::{alone, job, jobs, noise, other, variant};
use weft_transport::{ErrorKind, Group, Op, Result, Scattered, Window, wait_all};

const PATIENCE: Duration = Duration::from_secs(120);

/// Waits without calling into the library.
fn await_word(window: &Window, index: usize, value: u64) {
    let start = Instant::now();
    while window.words()[index].load() != value {
        assert!(start.elapsed() < PATIENCE, "word {index} never became {value}");
        sleep(Duration::from_millis(1));
    }
}

/// Repeats an access until it fails.
fn first_failure(mut access: impl FnMut() -> Result<()>) -> weft_transport::Error {
    let start = Instant::now();
    loop {
        match access() {
            Ok(()) => assert!(start.elapsed() < PATIENCE, "the accesses never failed"),
            Err(error) => return error,
        }
    }
}

#[test]
fn puts_and_gets_of_every_size_move_just_their_bytes() {
    const LONGEST: usize = (5 << 20) + 3;
    job(2, |world| {
        let (me, window) = (world.rank().0, world.window(LONGEST + 2)?);
        for len in [0, 1, 8, 33, 4096, 70_001, 1 << 20, LONGEST] {
            window.put(&noise(me.into(), len), other(world), 1)?;
            window.flush(other(world))?;
            world.barrier()?;
            for (part, writer) in [(me, other(world)), (other(world), me)] {
                let mut found = vec![0xAB_u8; len + 2];
                window.get(&mut found, part, 0)?;
                assert!(found[1..=len] == noise(writer.into(), len), "{len} bytes came wrong");
                assert_eq!([found[0], found[len + 1]], [0; 2], "a put of {len} bytes overran");
            }
            world.barrier()?;
        }
        window.close()
    });
}

#[test]
fn a_flush_covers_requests_that_were_dropped() {
    const COUNT: usize = 2000;
    job(2, |world| {
        let window = world.window(8 * COUNT)?;
        (0..COUNT).for_each(|index| drop(window.iput(vec![index as u64 + 1], other(world), 8 * index)));
        window.flush_all()?;
        world.barrier()?;
        assert!(window.words().iter().map(|word| word.load()).eq(1..=COUNT as u64));
        let gets = (0..COUNT).map(|index| window.iget(vec![0_u64], other(world), 8 * index));
        assert!(wait_all(gets)?.iter().map(|(value, _)| value[0]).eq(1..=COUNT as u64));
        window.close()
    });
}

#[test]
fn a_put_that_has_returned_precedes_later_accesses_whichever_way_each_goes() {
    job(2, |world| {
        let window = world.window(16)?;
        for round in 1..200_u64 {
            let mut found = [0_u64; 2];
            window.put(&Scattered::new(vec![vec![round], vec![!round]]), other(world), 0)?;
            assert_eq!(window.fetch_add(1, other(world), 0)?, round);
            window.put(&(round * 3), other(world), 8)?;
            window.get(&mut found, other(world), 0)?;
            assert_eq!(found, [round + 1, round * 3]);
        }
        window.close()
    });
}

#[test]
fn a_target_that_never_calls_in_is_served() {
    const LEN: usize = 3 << 20;
    job(2, |world| {
        let window = world.window(if world.rank() == 0 { 16 + LEN } else { 0 })?;
        if world.rank() == 0 {
            await_word(&window, 0, 1);
            assert_eq!(window.words()[1].load(), 100);
        } else {
            // Long enough for the target's threads to have gone to sleep.
            sleep(Duration::from_millis(300));
            window.put(&noise(7, LEN), 0, 16)?;
            assert!(window.iget(vec![0_u8; LEN], 0, 16).wait()?.0 == noise(7, LEN));
            (0..100).try_for_each(|count| window.fetch_add(1, 0, 8).map(|old| assert_eq!(old, count)))?;
            assert_eq!(window.compare_swap(0, 1, 0, 0)?, 0);
        }
        window.close()
    });
}

#[test]
fn a_counter_gives_each_value_once_to_all_ranks_and_threads() {
    const EACH: usize = 250;
    jobs(&[1, 4], |world| {
        let window = world.window(8)?;
        let take = || (0..EACH).map(|_| window.fetch_add(1, 0, 0).unwrap()).collect::<Vec<_>>();
        let mine = std::thread::scope(|scope| {
            [scope.spawn(take), scope.spawn(take)].map(|thread| thread.join().unwrap())
        });
        let mut all = vec![0; 2 * EACH * world.size() as usize];
        world.allgather(&mine.concat(), &mut all)?;
        all.sort_unstable();
        assert!(all.iter().copied().eq(0..all.len() as u64));
        window.close()
    });
}

#[test]
fn a_lock_made_of_compare_and_swap_guards_plain_puts() {
    job(3, |world| {
        let (me, window) = (u64::from(world.rank().0) + 1, world.window(16)?);
        let mut count = 0_u64;
        for _ in 0..50 {
            while window.compare_swap(0, me, 1, 0)? != 0 {
                std::thread::yield_now();
            }
            window.get(&mut count, 2, 8)?;
            window.put(&(count + 1), 2, 8)?;
            window.flush(2)?;
            assert_eq!(window.compare_swap(me, 0, 1, 0)?, me);
        }
        world.barrier()?;
        window.get(&mut count, 2, 8)?;
        assert_eq!(count, 150);
        window.close()
    });
}

#[test]
fn shared_memory_and_verbs_need_no_frames_and_tcp_does() {
    job(2, |world| {
        let (peer, window) = (other(world), world.window(1 << 20)?);
        window.put(&noise(0, 1 << 19), peer, 8)?;
        window.get(&mut [0_u8; 100], peer, 8)?;
        window.fetch_add(1, peer, 0)?;
        window.compare_swap(1, 2, peer, 0)?;
        let counters = world.counters(peer)?;
        let found = (counters.direct_accesses, counters.framed_accesses);
        match world.fabric(peer)?.as_deref() {
            Some("shm" | "verbs") => assert_eq!(found, (4, 0)),
            Some("tcp") => assert_eq!(found, (1, 3)),
            _ => assert_eq!(found.0 + found.1, 4),
        }
        window.close()
    });
}

#[test]
fn bad_accesses_name_their_values_and_change_nothing() {
    job(2, |world| {
        let window = world.window(if world.rank() == 0 { 20 } else { 64 })?;
        assert_eq!((window.size(0)?, window.size(1)?), (20, 64));
        let error = window.put(&[1_u8; 8], 0, 13).unwrap_err();
        assert_eq!(
            error.to_string(),
            "8 bytes at offset 13 do not fit in rank 0's part of the window, which has 20"
        );
        let error = window.iget(vec![0_u8; 2], 1, usize::MAX).wait().unwrap_err().error;
        assert!(matches!(error.kind(), ErrorKind::OutOfRange { offset: usize::MAX, len: 2, size: 64, .. }));
        assert!(matches!(window.fetch_add(1, 0, 16).unwrap_err().kind(), ErrorKind::OutOfRange { .. }));
        assert!(matches!(
            window.fetch_add(1, 1, 4).unwrap_err().kind(),
            ErrorKind::Misaligned { offset: 4, .. }
        ));
        assert!(matches!(window.flush(2).unwrap_err().kind(), ErrorKind::Rank { size: 2, .. }));
        world.barrier()?;
        assert!(window.words().iter().all(|word| word.load() == 0));
        window.close()
    });
}

#[test]
fn a_part_that_cannot_be_allocated_fails_every_member() {
    job(3, |world| {
        let error = world.window(if world.rank() == 1 { usize::MAX / 2 } else { 8 }).unwrap_err();
        let expected = if world.rank() == 1 { "cannot allocate" } else { "rank 1 could not allocate" };
        assert!(error.to_string().starts_with(expected), "{error}");
        world.window(8)?.close()
    });
}

#[test]
fn a_dropped_part_is_refused_and_its_memory_is_never_touched_again() {
    const LEN: usize = 1 << 16;
    job(3, |world| {
        let window = world.window(LEN)?;
        let is_closed = |error: weft_transport::Error| {
            assert!(matches!(error.kind(), ErrorKind::WindowClosed { rank } if *rank == 0), "{error}");
        };
        if world.rank() == 0 {
            await_word(&window, 0, u64::MAX);
            drop(window);
            // One of these takes the window's place as soon as that is free.
            let mut successors = Vec::new();
            for _ in 0..50 {
                successors.push(world.allocate::<u8>(LEN)?);
                sleep(Duration::from_millis(1));
            }
            world.barrier()?;
            assert!(successors.iter().all(|memory| memory.iter().all(|&byte| byte == 0)));
            return world.barrier();
        }
        // Rank 1 holds a key when the part is dropped, and rank 2 has never asked for one.
        if world.rank() == 1 {
            is_closed(first_failure(|| window.put(&vec![0xFF_u8; LEN], 0, 0)));
        }
        world.barrier()?;
        is_closed(window.get(&mut 0_u8, 0, 0).unwrap_err());
        is_closed(window.fetch_add(1, 0, 0).unwrap_err());
        window.fetch_add(1, 2, 0)?;
        world.barrier()
    });
}

#[test]
fn windows_that_come_and_go_stay_apart_and_give_their_memory_back() {
    const LEN: usize = 4 << 20;
    job(2, |world| {
        let (lasting, before) = (world.window(8)?, common::own_status("RssShmem"));
        for round in 0..40 {
            let window = world.window(LEN)?;
            assert_eq!(window.fetch_add(5, other(world), 0)?, 0);
            window.put(&vec![1_u8; LEN - 8], other(world), 8)?;
            assert_eq!(lasting.fetch_add(1, other(world), 0)?, round);
            window.close()?;
        }
        let grown = common::own_status("RssShmem").saturating_sub(before) as usize * 1024;
        assert!(grown < 10 * LEN, "{grown} bytes were kept");
        lasting.close()
    });
}

#[test]
fn a_window_that_outlives_its_job_fails_its_accesses() {
    let job = alone();
    let window = job.world().window(8).unwrap();
    window.fetch_add(3, 0, 0).unwrap();
    job.finish().unwrap();
    assert!(matches!(window.fetch_add(1, 0, 0).unwrap_err().kind(), ErrorKind::Finished));
    assert_eq!(window.words()[0].load(), 3);
}

#[test]
fn a_killed_member_fails_accesses_to_it_and_does_not_hold_up_closing() {
    let open = |bridge: &Group, high| bridge.merge(high).unwrap().window(1 << 20).unwrap();
    let job = alone();
    if let Some(name) = variant() {
        let window = open(&job.world().connect(&name, 0, None).unwrap(), true);
        window.fetch_add(1, 0, 0).unwrap();
        return sleep(PATIENCE);
    }
    let port = job.open_port().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env("WEFT_TEST_VARIANT", port.name());
    let mut child = command.spawn().unwrap();
    let bridge = job.world().accept(port.name(), 0, None).unwrap();
    assert!(matches!(bridge.window(8).unwrap_err().kind(), ErrorKind::Bridge(_)));
    let window = open(&bridge, false);
    await_word(&window, 0, 1);
    window.put(&1_u8, 1, 0).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();

    let is_lost =
        |error: weft_transport::Error| assert!(matches!(error.kind(), ErrorKind::PeerLost { .. }), "{error}");
    is_lost(first_failure(|| window.get(&mut vec![0_u8; 1 << 20], 1, 0)));
    is_lost(window.fetch_add(1, 1, 0).unwrap_err());
    is_lost(window.flush(1).unwrap_err());
    assert_eq!(window.fetch_add(1, 0, 0).unwrap(), 1);
    is_lost(window.close().unwrap_err());
    job.finish().unwrap();
}

#[test]
fn registered_memory_is_zeroed_and_carries_messages_and_accesses() {
    const LEN: usize = 300_000;
    job(2, |world| {
        assert!(world.allocate::<u64>(usize::MAX / 4).is_err() && world.allocate::<u64>(0)?.is_empty());
        let (mut mine, mut theirs) = (world.allocate::<u32>(LEN)?, world.allocate::<u32>(LEN)?);
        assert!(mine.iter().all(|&element| element == 0));
        for round in 1..5 {
            mine.fill(round + world.rank().0);
            let sending = world.isend(mine, other(world), 0);
            world.recv(&mut theirs, other(world), 0)?;
            assert!(theirs.iter().all(|&element| element == round + other(world)));
            mine = sending.wait()?.0;
        }
        let window = world.window(4 * LEN)?;
        window.put(&mine, other(world), 0)?;
        assert!(window.iget(theirs, other(world), 0).wait()?.0[..] == mine[..]);
        world.allreduce_in_place(&mut mine, Op::Sum)?;
        assert_eq!(mine[LEN - 1], 9);
        window.close()
    });
}
