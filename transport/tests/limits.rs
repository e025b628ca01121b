//! Floods, deep queues, huge messages and crowded processors.

mod common;

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::Duration;

use common::{cpu_time, job, jobs, noise, other, own_status};
use weft_transport::raw::{self, Buffer, Mode, Span};
use weft_transport::{Any, Group, Layout, Op, Rank, Result, Tag, wait_all, wait_any};

#[test]
fn fast_senders_slow_down_rather_than_fill_the_receiver() {
    const EACH: u64 = 1_000_000;
    job(4, |world| {
        if world.rank() != 0 {
            return thread::scope(|scope| {
                let timer = scope.spawn(|| {
                    sleep(Duration::from_secs(2));
                    world.send(&0_u8, 0, 1)
                });
                (0..EACH).try_for_each(|number| world.send(&number, 0, 0)).and(timer.join().unwrap())
            });
        }
        let before = own_status("VmRSS");
        (1..4).try_for_each(|rank| world.recv(&mut 0_u8, rank, 1).map(drop))?;
        for (number, rank) in (0..EACH).flat_map(|number| (1..4).map(move |rank| (number, rank))) {
            let mut received = 0_u64;
            world.recv(&mut received, rank, 0)?;
            assert_eq!(received, number);
        }
        let grown = own_status("VmHWM") - before;
        assert!(grown < 64 << 10, "the receiver grew by {grown} KiB");
        Ok(())
    });
}

#[test]
fn a_hundred_thousand_tags_can_be_matched_in_reverse() {
    const DEPTH: u32 = 100_000;
    job(2, |world| {
        for receives_first in [false, true] {
            let receive = |tag: u32| {
                if tag.is_multiple_of(100) {
                    world.irecv(vec![0_u32], Any, tag)
                } else {
                    world.irecv(vec![0_u32], 0, tag)
                }
            };
            if world.rank() == 0 {
                world.barrier()?;
                wait_all((0..DEPTH).map(|tag| world.isend(vec![tag], 1, tag)))?;
            } else if receives_first {
                let requests: Vec<_> = (0..DEPTH).rev().map(receive).collect();
                world.barrier()?;
                assert!(wait_all(requests)?.iter().all(|(data, status)| status.tag == data[0]));
            } else {
                world.barrier()?;
                (0..DEPTH)
                    .rev()
                    .try_for_each(|tag| receive(tag).wait().map(|(data, _)| assert_eq!(data, [tag])))?;
            }
        }
        Ok(())
    });
}

/// `len` bytes of address space, all but the end of which is one small file over and over.
struct Mirage {
    span: Span,
}

impl Mirage {
    const PERIOD: usize = 4 << 20;

    fn new(len: usize) -> Self {
        use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous};
        let (file, access) = (tempfile::tempfile().unwrap(), ProtFlags::READ | ProtFlags::WRITE);
        file.set_len(Self::PERIOD as u64).unwrap();
        // SAFETY: the fixed mappings replace only parts of the first.
        unsafe {
            let start =
                mmap_anonymous(std::ptr::null_mut(), len, access, MapFlags::PRIVATE | MapFlags::NORESERVE)
                    .unwrap();
            for index in 0..len / Self::PERIOD - 1 {
                mmap(
                    start.byte_add(index * Self::PERIOD),
                    Self::PERIOD,
                    access,
                    MapFlags::SHARED | MapFlags::FIXED,
                    &file,
                    0,
                )
                .unwrap();
            }
            Self { span: Span::new(start.cast(), len) }
        }
    }

    /// The repeated part and the end.
    fn samples(&mut self) -> [&mut [u8]; 2] {
        // SAFETY: both lie within the mapping, and share no page.
        [0, self.span.len - Self::PERIOD]
            .map(|at| unsafe { std::slice::from_raw_parts_mut(self.span.pointer().add(at), Self::PERIOD) })
    }
}

#[test]
fn messages_beyond_four_gibibytes_arrive_whole() {
    job(2, |world| {
        for (len, in_pieces) in [(2_147_479_553, false), ((1 << 31) + 100, true), ((1 << 32) + 1, false)] {
            let (mut memory, expected) = (Mirage::new(len), [1, 2].map(|seed| noise(seed, Mirage::PERIOD)));
            // Two halves in the wrong order cannot be merged into one run.
            let half = 1 << 30;
            let layout =
                Layout::sequence([(half as isize, Layout::bytes(len - half)), (0, Layout::bytes(half))]);
            let start = memory.span.pointer();
            let buffer =
                if in_pieces { Buffer::laid_out(start, &layout, 1) } else { Buffer::contiguous(start, len) };
            if world.rank() == 0 {
                memory
                    .samples()
                    .into_iter()
                    .zip(&expected)
                    .for_each(|(sample, bytes)| sample.copy_from_slice(bytes));
                // SAFETY: the memory and layout outlive the request.
                unsafe { raw::send(world, buffer, Rank(1), Tag(0), Mode::Standard)?.unwrap().complete() }?;
            } else {
                // SAFETY: as above.
                assert_eq!(unsafe { raw::recv(world, buffer, None, None)?.complete() }?.bytes, len);
                assert!(memory.samples() == expected, "{len} bytes came wrong");
            }
        }
        Ok(())
    });
}

#[test]
fn waiters_sleep() {
    const PAUSE: Duration = Duration::from_secs(2);
    job(6, |world| {
        (0..20).try_for_each(|_| world.barrier())?;
        let before = cpu_time();
        match world.rank().0 {
            0 => {
                sleep(PAUSE);
                (1..5).try_for_each(|rank| world.send(&0_u8, rank, 0))?;
            }
            1 => drop(world.recv(&mut 0_u8, 0, 0)?),
            2 => drop(world.probe(Any, Any)?),
            3 => drop(wait_any(&[world.irecv(vec![0_u8], 1, 0), world.irecv(vec![0_u8], 0, 0)])),
            4 => drop(futures::executor::block_on(world.irecv(vec![0_u8], 0, 0))?),
            _ => {}
        }
        world.barrier()?;
        let used = cpu_time() - before;
        assert!(used < PAUSE / 25, "rank {} used {used:?} while waiting", world.rank());
        Ok(())
    });
}

fn many_allreduces(world: &Group, rounds: u64) -> Result<()> {
    for round in 0..rounds {
        let mut sum = [round];
        world.allreduce_in_place(&mut sum, Op::Sum)?;
        assert_eq!(sum, [round * u64::from(world.size())]);
    }
    Ok(())
}

/// At a scheduler tick a round, each of these would run out of time.
#[test]
fn more_ranks_than_processors_keep_moving() {
    jobs(&[3, 8, 32], |world| many_allreduces(world, 10_000));
}

#[test]
fn ranks_keep_moving_beside_a_busy_thread() {
    job(8, |world| {
        let stop = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| while world.rank() == 0 && !black_box(&stop).load(Relaxed) {});
            many_allreduces(world, 10_000).inspect(|()| stop.store(true, Relaxed))
        })
    });
}

#[test]
fn ranks_that_only_test_keep_moving() {
    job(8, |world| {
        let (me, size) = (world.rank().0, world.size());
        for round in 0..10_000_u32 {
            let requests = [
                world.irecv(vec![0], (me + size - 1) % size, 0),
                world.isend(vec![round], (me + 1) % size, 0),
            ];
            requests.iter().for_each(|request| while !request.test() {});
            assert_eq!(wait_all(requests)?[0].0, [round]);
        }
        Ok(())
    });
}

/// One side stays out of the library until a file shows that the other is done.
#[test]
fn transfers_finish_while_either_side_computes() {
    job(2, |world| {
        let folder = tempfile::tempdir().unwrap();
        world.send(folder.path().to_str().unwrap(), other(world), 0)?;
        let theirs = String::from_utf8(world.recv_vec(other(world), 0)?.0).unwrap();
        let await_signal = |name: &str| {
            while !folder.path().join(name).exists() {
                sleep(Duration::from_millis(1));
            }
        };
        let signal = |name: &str| std::fs::write(format!("{theirs}/{name}"), "").unwrap();
        // A new group is on another lane, so its first message has to make a link too.
        let group = world.duplicate()?;
        for (count, len) in [(1, 8), (1, 64 << 20), (5000, 8), (40, 60_000)] {
            let data = || weft_transport::View::ranges(noise(0, len), [len / 2..len, 0..len / 2]).unwrap();
            let name = format!("{count}-{len}");
            if world.rank() == 0 {
                let sends: Vec<_> = (0..count).map(|_| group.isend(data(), 1, 1)).collect();
                await_signal(&name);
                wait_all(sends)?;
                wait_all((0..count).map(|_| group.issend(noise(0, len), 1, 2)))?;
                signal(&name);
            } else {
                (0..count).try_for_each(|_| {
                    group.recv_vec::<u8>(0, 1).map(|(bytes, _)| assert_eq!(bytes.len(), len))
                })?;
                let receives: Vec<_> = (0..count).map(|_| group.irecv(vec![0_u8; len], 0, 2)).collect();
                signal(&name);
                await_signal(&name);
                assert!(wait_all(receives)?.iter().all(|(bytes, _)| *bytes == noise(0, len)));
            }
        }
        world.barrier()
    });
}
