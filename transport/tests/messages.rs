//! Point-to-point messages between real processes.

mod common;

use std::sync::Arc;
use std::thread::{self, sleep};
use std::time::Duration;

use common::{job, jobs, noise, other, rounds, swap_noise};
use weft_transport::{Any, ErrorKind, EventKind, Job, Scattered, Strides, Tag, View};
use weft_transport::{test_all, test_any, test_some, wait_all, wait_any, wait_some};

/// Each side of every size at which a message takes a different path.
fn sizes() -> impl Iterator<Item = usize> {
    [0, 1, 7, 8].into_iter().chain(
        [32, 8 << 10, 16 << 10, 64 << 10, 1 << 20, 9 << 20]
            .into_iter()
            .flat_map(|edge| [edge - 1, edge, edge + 1]),
    )
}

/// A size for each way that a message can travel.
const KINDS: [usize; 4] = [8, 1000, 50_000, 2 << 20];

#[test]
fn every_size_arrives_whole() {
    // Enough rounds for every way of copying to be tried.
    job(2, |world| (0..rounds(6)).try_for_each(|_| sizes().try_for_each(|len| swap_noise(world, len))));
}

#[test]
fn every_size_reaches_the_sender_itself() {
    let job = Job::join().unwrap();
    for (group, len) in sizes().flat_map(|len| [(job.world(), len), (job.solo(), len)]) {
        let sending = group.isend(noise(1, len), 0, 3);
        assert!(group.recv_vec::<u8>(0, 3).unwrap().0 == noise(1, len));
        sending.wait().unwrap();
    }
}

#[test]
fn messages_of_mixed_sizes_keep_their_order_whoever_is_first() {
    job(2, |world| {
        let lengths = || (0..rounds(400)).map(|index| KINDS[index % 7 % 4] + index);
        for receiver_is_late in [false, true] {
            if (world.rank() == 1) == receiver_is_late {
                sleep(Duration::from_millis(50));
            }
            if world.rank() == 0 {
                wait_all(lengths().map(|len| world.isend(noise(0, len), 1, len as u32 % 3)))?;
            } else {
                let received = wait_all(lengths().map(|len| world.irecv(vec![0_u8; len], Any, Any)))?;
                assert!(
                    received
                        .into_iter()
                        .zip(lengths())
                        .all(|((bytes, status), len)| status.bytes == len && bytes == noise(0, len))
                );
            }
        }
        Ok(())
    });
}

#[test]
fn wildcards_take_each_senders_messages_in_order() {
    job(5, |world| {
        if world.rank() != 0 {
            return (0..3000_u32).try_for_each(|number| world.send(&number, 0, number % 5));
        }
        let mut next = [0_u32; 5];
        for _ in 0..4 * 3000 {
            let mut number = 0_u32;
            let status = world.recv(&mut number, Any, Any)?;
            assert_eq!((number, status.tag.0), (next[status.source.index()], number % 5));
            next[status.source.index()] += 1;
        }
        Ok(())
    });
}

#[test]
fn a_synchronous_send_waits_for_its_receive() {
    job(2, |world| {
        for len in [0].into_iter().chain(KINDS) {
            if world.rank() == 0 {
                let sending = world.issend(noise(0, len), 1, 1);
                world.recv(&mut 0_u8, 1, 2)?;
                assert!(!sending.test(), "a probe completed a synchronous send");
                world.ssend(&0_u8, 1, 3)?;
                sending.wait()?;
            } else {
                assert_eq!(world.probe(0, 1)?.bytes, len);
                world.send(&0_u8, 0, 2)?;
                world.recv(&mut 0_u8, 0, 3)?;
                assert!(world.recv_vec::<u8>(0, 1)?.0 == noise(0, len));
            }
        }
        Ok(())
    });
}

#[test]
fn a_matched_probe_hides_its_message_from_other_receives() {
    job(2, |world| {
        if world.rank() == 0 {
            return wait_all(
                KINDS.iter().flat_map(|&len| [1, 2, 3].map(|seed| world.issend(noise(seed, len), 1, 4))),
            )
            .map(drop);
        }
        for len in KINDS {
            let first = world.matched_probe(Any, 4)?;
            let second = std::iter::repeat_with(|| world.try_matched_probe(0, Any))
                .find_map(Result::transpose)
                .unwrap()?;
            assert!(world.recv_vec::<u8>(0, 4)?.0 == noise(3, len));
            assert!(second.irecv(vec![0_u8; len]).wait()?.0 == noise(2, len));
            assert_eq!(first.status().bytes, len);
        }
        assert_eq!(world.try_probe(Any, Any)?, None);
        Ok(())
    });
}

#[test]
fn a_truncated_receive_keeps_the_start_and_names_both_lengths() {
    job(2, |world| {
        for (len, room) in KINDS.into_iter().flat_map(|len| [(len, len / 2), (len, 0)]) {
            let sending = world.isend(noise(0, len), other(world), 5);
            let failed = world.irecv(vec![0_u8; room], other(world), 5).wait().unwrap_err();
            assert!(
                matches!(*failed.error.kind(), ErrorKind::Truncated { sent, capacity, .. } if (sent, capacity) == (len, room))
            );
            assert!(
                failed.to_string().contains(&format!("has {len} bytes"))
                    && failed.buffer == noise(0, len)[..room]
            );
            sending.wait()?;
        }
        swap_noise(world, 100)
    });
}

#[test]
fn bad_ranks_and_tags_are_named_and_lose_no_buffer() {
    Job::threads(2, |world| {
        let failed = world.isend(vec![1_u8, 2], 2, 0).wait().unwrap_err();
        assert_eq!((&*failed.to_string(), failed.buffer), ("there is no rank 2 in a group of 2", vec![1, 2]));
        let error = world.recv(&mut 0_u8, 0, Tag::MAX.0 + 1).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Tag { .. }) && error.to_string().contains("2147483648"));
        assert!(world.probe(u32::MAX, 0).is_err() && world.broadcast(&mut [0_u8], 9).is_err());
        assert!(View::strided(&[0_u8; 9][..], Strides { start: 1, count: 3, block: 3, stride: 3 }).is_err());
        world.send(&0_u8, other(world), Tag::MAX)?;
        world.recv(&mut 0_u8, other(world), Tag::MAX)
    })
    .unwrap();
}

#[test]
fn cancelling_takes_back_what_nothing_has_matched() {
    job(2, |world| {
        let receiving = world.irecv(vec![0_u8], other(world), 6);
        receiving.cancel();
        assert!(receiving.wait()?.1.cancelled);
        world.barrier()?;
        for len in KINDS {
            let sending = world.issend(noise(0, len), other(world), 6);
            sending.cancel();
            assert!(sending.wait()?.1.cancelled);
        }
        world.barrier()?;
        assert_eq!(world.try_probe(Any, 6)?, None);
        swap_noise(world, 70_000)
    });
}

#[test]
fn another_thread_can_end_a_sleeping_wait() {
    job(2, |world| {
        let requests = [world.irecv(vec![0_u8], Any, 1), world.irecv(vec![0_u8], Any, 2)];
        thread::scope(|scope| {
            let waiters = [0, 1].map(|index| {
                let request = &requests[index..=index];
                scope.spawn(move || wait_any(request))
            });
            sleep(Duration::from_millis(200));
            requests[0].cancel();
            world.send(&9_u8, world.rank(), 2).unwrap();
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [Some(0); 2]);
        });
        let [cancelled, received] = requests.map(|request| request.wait().unwrap());
        assert!(cancelled.1.cancelled && received.0 == [9]);
        Ok(())
    });
}

#[test]
fn strided_and_scattered_buffers_meet_plain_ones() {
    job(2, |world| {
        for count in [1, 5, 3000, 200_000] {
            let matrix: Vec<u64> = (0..count as u64 * 3).collect();
            let column = Strides { start: 1, count, block: 1, stride: 3 };
            let sending = world.isend(View::strided(matrix, column)?, other(world), 1);
            let halves = Scattered::new(vec![vec![0_u64; count / 2], vec![], vec![0; count - count / 2]]);
            let packed = world.irecv(halves, other(world), 1).wait()?.0;
            sending.wait()?;

            let sending = world.isend(packed, other(world), 2);
            let mut spread = vec![7_u64; count * 3];
            world.recv(&mut View::strided(&mut spread[..], column)?, other(world), 2)?;
            assert!((0..).zip(spread).all(|(index, value)| value == if index % 3 == 1 { index } else { 7 }));
            sending.wait()?;
        }
        world.send(&View::ranges(&b"weft and warp"[..], [9..13, 4..9, 0..4])?, other(world), 3)?;
        assert_eq!(world.recv_vec::<u8>(other(world), 3)?.0, b"warp and weft");
        Ok(())
    });
}

#[test]
fn sets_of_requests_report_just_those_that_are_done() {
    job(2, |world| {
        let requests: Vec<_> = (0..4).map(|tag| world.irecv(vec![0_u8], other(world), tag)).collect();
        assert!(test_any(&requests).is_none() && test_some(&requests).is_empty() && !test_all(&requests));
        world.barrier()?;
        world.send(&1_u8, other(world), 2)?;
        assert_eq!(
            (wait_any(&requests), wait_some(&requests), test_any(&requests)),
            (Some(2), vec![2], Some(2))
        );
        world.barrier()?;
        [0, 1, 3].into_iter().try_for_each(|tag| world.send(&1_u8, other(world), tag))?;
        while !test_all(&requests) {}
        assert_eq!((test_some(&requests), wait_any(&requests[..0])), (vec![0, 1, 2, 3], None));
        Ok(())
    });
}

#[test]
fn dropped_and_leaked_requests_stay_safe() {
    job(2, |world| {
        let data: Arc<[u8]> = noise(0, 3 << 20).into();
        if world.rank() == 0 {
            drop(world.isend(data.clone(), 1, 1));
            std::mem::forget(world.irecv(vec![0_u8; 3 << 20], 1, 2));
            drop(world.irecv(vec![0_u8], 1, 3));
            assert_eq!(world.recv_vec::<u8>(1, 3)?.0, [5]);
            assert_eq!(Arc::strong_count(&data), 1, "a dropped send kept its buffer");
            return Ok(());
        }
        assert!(world.recv_vec::<u8>(0, 1)?.0 == *data);
        world.send(&data, 0, 2)?;
        world.send(&5_u8, 0, 3)
    });
}

#[test]
fn a_scope_that_fails_gives_its_buffers_back_at_once() {
    job(2, |world| {
        let (mut never_filled, large) = ([0_u8; 4], noise(0, 1 << 20));
        let failed = world.scope(|scope| {
            scope.irecv(&mut never_filled, other(world), 1)?;
            scope.isend(&large, other(world), 2)?;
            scope.isend(&0_u8, 7, 0).map(drop)
        });
        assert!(matches!(failed.unwrap_err().kind(), ErrorKind::Rank { .. }));
        world.barrier()?;
        assert_eq!(world.try_probe(Any, Any)?, None);
        Ok(())
    });
}

#[test]
fn futures_are_woken_with_no_one_polling() {
    job(2, |world| {
        for len in KINDS {
            if world.rank() == 0 {
                sleep(Duration::from_millis(60));
            }
            let exchange = async {
                futures::try_join!(
                    world.irecv(vec![0_u8; len], other(world), 1),
                    world.issend(noise(0, len), other(world), 1)
                )
            };
            assert!(futures::executor::block_on(exchange)?.0.0 == noise(0, len));
        }
        Ok(())
    });
}

#[test]
fn threads_share_groups_and_lanes() {
    jobs(&[2, 4], |world| {
        let copies = [world.duplicate()?, world.duplicate()?];
        thread::scope(|scope| {
            for (tag, group) in (0..).zip([world, world, world, &copies[0], &copies[0], &copies[1]]) {
                scope.spawn(move || {
                    for round in 0..rounds(3000) {
                        let len = if round % 100 == 0 { 100_000 } else { round % 70 };
                        let sending = group.isend(noise(tag.into(), len), other(group), tag);
                        assert!(group.recv_vec::<u8>(other(group), tag).unwrap().0 == noise(tag.into(), len));
                        sending.wait().unwrap();
                    }
                });
            }
        });
        Ok(())
    });
}

#[test]
fn counters_and_events_describe_the_traffic() {
    job(2, |world| {
        assert_eq!(world.fabric(world.rank())?, None);
        [10, 1 << 20].into_iter().try_for_each(|len| swap_noise(world, len))?;
        let counters = world.counters(other(world))?;
        assert_eq!((counters.messages_sent, counters.messages_received, counters.rendezvous), (2, 2, 1));
        assert_eq!([counters.bytes_sent, counters.bytes_received], [10 + (1 << 20); 2]);
        let sent = world.recent_events().into_iter().filter(|event| event.kind == EventKind::Sent);
        assert_eq!(
            sent.map(|event| (event.peer.0, event.bytes)).collect::<Vec<_>>(),
            [(other(world), 10), (other(world), 1 << 20)]
        );
        assert_eq!(
            world.fabric(other(world))?.unwrap(),
            std::env::var("WEFT_FABRICS").unwrap_or("shm".into())
        );
        Ok(())
    });
}
