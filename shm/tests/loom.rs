//! The real ring and doorbell, under every interleaving that the memory model allows.

#![allow(dead_code, reason = "the modules have parts that only the fabric uses")]

#[path = "../src/doorbell.rs"]
mod doorbell;
#[path = "../src/ring.rs"]
mod ring;

mod sync {
    pub use loom::sync::atomic::AtomicU64;

    /// The two halves together amount to a full fence on each side.
    pub mod barrier {
        pub fn light() {
            if PAIRED.get() {
                loom::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            }
        }
        pub use light as heavy;

        thread_local! {
            /// Off in a model with no heavy half, where the light one orders nothing. A model has one real thread.
            pub static PAIRED: std::cell::Cell<bool> = const { std::cell::Cell::new(true) };
        }
    }
}

use std::sync::atomic::Ordering::Relaxed;

use doorbell::{Doorbell, Flag};
use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;
use ring::{Consumer, Producer, Ring};

fn push(producer: &mut Producer, ring: &Ring<2>, number: u32) {
    producer.push(ring, number, [number.into(); 3], |body| body[3].store(number.into(), Relaxed));
}

#[derive(Default)]
struct Link {
    ring: Ring<2>,
    /// Stands for the pool: plain memory that each slot's entry points to.
    payloads: [UnsafeCell<u32>; 2],
    doorbell: Doorbell,
    quiet: Flag,
    starved: Flag,
}

impl Link {
    /// Pushes an entry, and says whether the consumer has to be woken.
    fn send(&self, producer: &mut Producer, number: u32) -> bool {
        assert!(producer.has_room(&self.ring));
        push(producer, &self.ring, number);
        self.doorbell.announce(&self.quiet, 1)
    }
}

#[test]
fn entries_and_payloads_arrive_in_order_across_a_wrap() {
    loom::model(|| {
        let link = Arc::new(Link::default());
        let theirs = link.clone();
        let sender = thread::spawn(move || {
            let mut producer = Producer::default();
            for number in 0..3 {
                while !producer.has_room(&theirs.ring) {
                    thread::yield_now();
                }
                // SAFETY: loom fails the test if the consumer could still be reading it.
                theirs.payloads[number as usize % 2].with_mut(|payload| unsafe { *payload = number });
                push(&mut producer, &theirs.ring, number);
            }
        });
        let mut consumer = Consumer::default();
        for number in 0..3 {
            let got = loop {
                match consumer.peek(&link.ring) {
                    Some(got) => break got,
                    None => thread::yield_now(),
                }
            };
            assert_eq!(
                (got.note, got.header, got.body[3].load(Relaxed)),
                (number, [number.into(); 3], number.into())
            );
            // SAFETY: loom fails the test if the producer could be writing it.
            assert_eq!(link.payloads[number as usize % 2].with(|payload| unsafe { *payload }), number);
            consumer.catch_up(&link.ring, consumer.advanced(), false);
        }
        sender.join().unwrap();
    });
}

#[test]
fn a_consumer_that_goes_to_sleep_sees_the_entry_or_is_woken() {
    for quiet in [false, true] {
        loom::model(move || {
            let link = Arc::new(Link::default());
            link.quiet.set(quiet);
            let theirs = link.clone();
            let sender = thread::spawn(move || theirs.send(&mut Producer::default(), 7));
            link.doorbell.arm();
            sync::barrier::heavy();
            let looks = !quiet || link.doorbell.is_rung() && link.doorbell.answer() == 1;
            let seen = looks && Consumer::default().peek(&link.ring).is_some();
            assert!(sender.join().unwrap() || seen);
        });
    }
}

#[test]
fn a_ring_that_goes_quiet_is_seen_or_rung() {
    loom::model(|| {
        let link = Arc::new(Link::default());
        let theirs = link.clone();
        let sender = thread::spawn(move || theirs.send(&mut Producer::default(), 7));
        link.quiet.set(true);
        sync::barrier::heavy();
        let seen = Consumer::default().peek(&link.ring).is_some();
        sender.join().unwrap();
        assert!(seen || link.doorbell.is_rung());
    });
}

#[test]
fn whoever_answers_the_doorbell_finds_the_entry() {
    sync::barrier::PAIRED.set(false);
    loom::model(|| {
        let link = Arc::new(Link::default());
        link.quiet.set(true);
        let theirs = link.clone();
        let sender = thread::spawn(move || theirs.send(&mut Producer::default(), 7));
        while link.doorbell.answer() == 0 {
            thread::yield_now();
        }
        assert!(Consumer::default().peek(&link.ring).is_some());
        sender.join().unwrap();
    });
    sync::barrier::PAIRED.set(true);
}

#[test]
fn a_producer_that_sleeps_on_a_full_ring_sees_room_or_is_woken() {
    loom::model(|| {
        let (link, mut producer) = (Arc::new(Link::default()), Producer::default());
        (0..2).for_each(|number| assert!(!link.send(&mut producer, number)));
        let theirs = link.clone();
        let receiver = thread::spawn(move || {
            Consumer::default().catch_up(&theirs.ring, Consumer::default().advanced(), false)
                && theirs.doorbell.rouse_if(&theirs.starved)
        });
        link.starved.set(true);
        link.doorbell.arm();
        sync::barrier::heavy();
        let seen = producer.has_room(&link.ring);
        assert!(receiver.join().unwrap() || seen);
    });
}
