//! Groups and collectives among real processes.

mod common;

use std::thread::sleep;
use std::time::Duration;

use common::{job, jobs, noise};
use rustix::time::{ClockId, clock_gettime};
use weft_transport::{Any, ErrorKind, Group, InPlace, Op, Rank, Result};

const SIZES: &[u32] = &[1, 2, 3, 5, 8, 13];

fn now() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// Checks that no one leaves a barrier before everyone has entered it.
fn check_barriers(group: &Group, rounds: u32) -> Result<()> {
    let (mut entered, mut left) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        // Some waits are long enough to sleep through.
        if round < 40 && round % group.size() == group.rank().0 {
            sleep(Duration::from_millis(u64::from(round % 4) * 3));
        }
        entered.push(now());
        group.barrier()?;
        left.push(now());
    }
    group.allreduce_in_place(&mut entered, Op::Max)?;
    assert!(entered.iter().zip(left).all(|(last_in, out)| *last_in <= out));
    Ok(())
}

#[test]
fn no_one_leaves_a_barrier_early() {
    jobs(SIZES, |world| check_barriers(world, 2000));
}

#[test]
fn a_settled_barrier_on_one_host_sends_no_messages_unless_someone_sleeps() {
    job(2, |world| {
        let sent = || world.counters(1 - world.rank().0).map(|counters| counters.messages_sent);
        (0..20).try_for_each(|_| world.barrier())?;
        let before = sent()?;
        (0..20_000).try_for_each(|_| world.barrier())?;
        assert!(sent()? - before < 15_000 || world.fabric(1 - world.rank().0)?.unwrap() != "shm");
        Ok(())
    });
}

#[test]
fn broadcasts_gathers_and_exchanges_deliver_every_byte() {
    jobs(SIZES, |world| {
        let (me, size) = (u64::from(world.rank().0), u64::from(world.size()));
        for len in [0, 3, 5000, 100_000] {
            for root in 0..size {
                let mut data = if me == root { noise(root, len) } else { vec![0; len] };
                world.broadcast(&mut data, root as u32)?;
                assert!(data == noise(root, len));
            }
            let blocks = |seed: &dyn Fn(u64) -> u64| {
                (0..size).flat_map(|rank| noise(seed(rank), len)).collect::<Vec<u8>>()
            };
            let mut all = vec![0; len * size as usize];
            world.allgather(&noise(me, len), &mut all)?;
            assert!(all == blocks(&|rank| rank));
            world.alltoall(&blocks(&|to| me * 100 + to), &mut all)?;
            assert!(all == blocks(&|from| from * 100 + me));
        }
        Ok(())
    });
}

#[test]
fn reductions_are_right_and_the_same_everywhere() {
    jobs(SIZES, |world| {
        let (me, size) = (i64::from(world.rank().0), i64::from(world.size()));
        for count in [0, 1, 7, 2049, 70_001] {
            let mut mine: Vec<i64> = (0..count).map(|index| index * me - 5).collect();
            let mut sum = vec![0; mine.len()];
            world.allreduce(&mine, &mut sum, Op::Sum)?;
            assert!((0..).zip(sum).all(|(index, sum)| sum == index * size * (size - 1) / 2 - 5 * size));
            world.allreduce_in_place(&mut mine, Op::Max)?;
            assert!((0..).zip(mine).all(|(index, max)| max == index * (size - 1) - 5));

            let mut rounded: Vec<f32> = (0..count).map(|index| 1.0 / (index + me * me + 1) as f32).collect();
            world.allreduce_in_place(&mut rounded, Op::Sum)?;
            let mut first = rounded.clone();
            world.broadcast(&mut first, 0)?;
            assert!(first == rounded);
        }
        Ok(())
    });
}

#[test]
fn splits_and_duplicates_have_their_own_ranks_and_messages() {
    job(7, |world| {
        let me = world.rank().0;
        let copy = world.duplicate()?;
        world.send(&1_u8, (me + 1) % 7, 0)?;
        copy.send(&2_u8, (me + 1) % 7, 0)?;
        assert_eq!([copy.recv_vec::<u8>(Any, Any)?.0, world.recv_vec(Any, Any)?.0], [[2], [1]]);

        let Some(half) = world.split((me != 6).then_some(me % 2), -(me as i32))? else {
            assert_eq!(me, 6);
            return Ok(());
        };
        let mut members = [0; 3];
        half.allgather(&[me], &mut members)?;
        assert_eq!(members, [4, 2, 0].map(|rank| rank + me % 2));
        check_barriers(&half, 50)
    });
}

#[test]
fn a_hundred_thousand_groups_can_be_held() {
    job(2, |world| {
        let groups = (0..100_000).map(|_| world.duplicate()).collect::<Result<Vec<_>>>()?;
        groups.iter().step_by(9999).try_for_each(Group::barrier)
    });
}

#[test]
fn members_that_disagree_on_a_size_are_told_so() {
    job(5, |world| {
        let mut data = vec![0_u32; if world.rank() == 3 { 2 } else { 1 }];
        let error = world.allreduce_in_place(&mut data, Op::Sum).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Buffer(_)), "{error}");
        world.barrier()
    });
}

#[test]
fn members_that_disagree_in_shared_memory_are_told_so_and_can_go_on() {
    job(3, |world| {
        (0..20).try_for_each(|_| world.barrier())?;
        for count in [2, 100] {
            let mut data = vec![1_u32; if world.rank() == 1 { count } else { 1 }];
            let error = world.allreduce_in_place(&mut data, Op::Sum).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::Buffer(_)), "{error}");
            let mut one = [1];
            world.allreduce_in_place(&mut one, Op::Sum)?;
            assert_eq!(one, [3]);
        }
        Ok(())
    });
}

#[test]
fn a_root_that_runs_ahead_of_sleepers_overwrites_nothing() {
    job(3, |world| {
        for round in 0..300 {
            if round % 50 == 10 * world.rank().0 {
                sleep(Duration::from_millis(8));
            }
            let expected = noise(round.into(), [8, 8, 3000, 70_000][round as usize / 40 % 4]);
            let mut data = if world.rank() == 0 { expected.clone() } else { vec![0; expected.len()] };
            world.broadcast(&mut data, 0)?;
            assert!(data == expected);
        }
        Ok(())
    });
}

#[test]
fn rooted_and_uneven_collectives_give_each_member_its_part() {
    job(4, |world| {
        let me = world.rank().0;
        for root in [0, 3, 1, 2] {
            let (mut all, mut mine) = ([0; 4], [0]);
            world.gather(&[me + 1], &mut all, root)?;
            assert_eq!(all, if me == root { [1, 2, 3, 4] } else { [0; 4] });
            world.scatter(&all, &mut mine, root)?;
            assert_eq!(mine, [me + 1]);
            world.reduce(&[me + 1], &mut mine, Op::Product, root)?;
            assert_eq!(mine, [if me == root { 24 } else { me + 1 }]);
            world.reduce_scatter(&[1, 2, 3, me], &mut mine, Op::Sum)?;
            assert_eq!(mine[0], [4, 8, 12, 6][me as usize]);
            world.scan(&[2], &mut mine, Op::Sum)?;
            assert_eq!(mine, [2 * me + 2]);
            world.exclusive_scan(&[3], &mut mine, Op::Sum)?;
            assert_eq!(mine, [if me == 0 { 2 } else { 3 * me }]);

            let (mut listed, count) = ([9; 6], me as usize);
            world.allgather_counted(&vec![me; count], &mut listed, &[0, 1, 2, 3])?;
            assert_eq!(listed, [1, 2, 2, 3, 3, 3]);
            world.alltoall_counted(&vec![me * 2; 4 * count], &[count; 4], &mut listed, &[0, 1, 2, 3])?;
            assert_eq!(listed, [2, 4, 4, 6, 6, 6]);
        }
        Ok(())
    });
}

#[test]
fn many_collectives_can_be_under_way_and_end_in_any_order() {
    job(3, |world| {
        let me = u64::from(world.rank().0);
        let start = |number: u64| match number % 3 {
            0 => world.start(vec![number + me; 1 << (number % 17)], InPlace::Allreduce(Op::Max.on::<u64>())),
            1 => world.start(vec![number + me; 1 << (number % 17)], InPlace::Broadcast(Rank(2))),
            _ => world.start(vec![number + me; 3], InPlace::Allgather),
        };
        let mut requests: Vec<_> = (0..200).map(|number| (number, start(number))).collect();
        let mut planned = world.plan(vec![me], InPlace::Allreduce(Op::Sum.on::<u64>()))?;
        world.barrier()?;
        fastrand::Rng::with_seed(me).shuffle(&mut requests);
        for (number, request) in requests {
            assert_eq!(request.wait()?.0.last(), Some(&(number + 2)));
        }
        for expected in [3, 9, 27] {
            planned = planned.start().wait()?.0;
            assert_eq!(*planned, [expected]);
        }
        Ok(())
    });
}

#[test]
fn a_collective_goes_on_while_its_members_stay_away() {
    job(3, |world| {
        for count in [1, 1 << 20] {
            let request = world.start(vec![1_u32; count], InPlace::Allreduce(Op::Sum.on::<u32>()));
            // This makes no progress.
            while !request.is_done() {
                sleep(Duration::from_millis(5));
            }
            assert!(request.wait()?.0 == vec![3; count]);
        }
        Ok(())
    });
}

#[test]
fn a_reduction_that_panics_in_the_background_fails_the_collective_everywhere() {
    job(2, |world| {
        let fails = const { &weft_transport::reduction(|_: u8, _| std::panic::resume_unwind(Box::new(()))) };
        let error = world.start(vec![0_u8], InPlace::Allreduce(fails)).wait().unwrap_err().error;
        assert!(matches!(error.kind(), ErrorKind::Faltered { .. }), "{error}");
        world.barrier()
    });
}

#[test]
fn a_reduction_that_panics_in_a_blocking_call_leaves_later_results_right() {
    job(3, |world| {
        let fails = const { &weft_transport::reduction(|_: u8, _| std::panic::resume_unwind(Box::new(()))) };
        for round in 0..20 {
            let (reduce, mut sum) = (if world.rank() == 0 { fails } else { Op::Sum.on::<u8>() }, [0]);
            assert!(world.allreduce_with(Some(&[1]), &mut sum, reduce).is_err() || world.rank() != 0);
            world.allreduce(&[round], &mut sum, Op::Sum)?;
            assert_eq!(sum, [3 * round]);
        }
        Ok(())
    });
}
