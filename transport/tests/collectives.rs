//! Groups and collectives among real processes.

mod common;

use std::thread::sleep;
use std::time::Duration;

use common::{job, jobs, noise};
use rustix::time::{ClockId, clock_gettime};
use weft_transport::{Any, ErrorKind, Group, Op, Result};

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
