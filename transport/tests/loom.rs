//! The real lane claim and sleep/wake code, under every interleaving that the memory model allows.

#![allow(dead_code, reason = "the modules have parts that only the engine uses")]

#[path = "../src/engine/claim.rs"]
mod claim;
#[path = "../src/engine/sleepers.rs"]
mod sleepers;
#[path = "../src/engine/stack.rs"]
mod stack;

mod sync {
    use std::cell::Cell;
    use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

    pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, fence};
    use loom::sync::{Condvar, Mutex};
    pub use std::cell::UnsafeCell;

    /// Low, so that the bias comes and goes within a model.
    pub const STREAK_FOR_BIAS: u32 = 1;

    pub fn thread_id() -> usize {
        static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        loom::thread_local!(static ID: usize = 8 + NEXT.fetch_add(8, Relaxed));
        ID.with(|id| *id)
    }

    thread_local! {
        /// Whether the latest bias has been taken away. A model has one real thread.
        static INTERRUPTED: Cell<bool> = const { Cell::new(false) };
    }

    /// This is asked just before each bias is given.
    pub fn can_interrupt_threads() -> bool {
        INTERRUPTED.set(false);
        true
    }

    pub fn interrupt_threads() {
        fence(SeqCst);
        INTERRUPTIONS.fetch_add(1, Release);
        INTERRUPTED.set(true);
    }

    /// An interruption that is still to come makes this a full fence. One that is over only shows what preceded it.
    pub fn light_barrier() {
        if INTERRUPTED.get() {
            INTERRUPTIONS.fetch_add(0, Acquire);
        } else {
            fence(SeqCst);
        }
    }

    loom::lazy_static! {
        static ref INTERRUPTIONS: AtomicU32 = AtomicU32::new(0);
        static ref FUTEX: (Mutex<()>, Condvar) = Default::default();
    }

    /// Has no time limit, so a lost wake-up is a deadlock.
    pub fn sleep_on(word: &AtomicU32, seen: u32, _: std::time::Duration) {
        let guard = FUTEX.0.lock().unwrap();
        if word.load(Relaxed) == seen {
            drop(FUTEX.1.wait(guard));
        }
    }

    pub fn wake_all(_: &AtomicU32) {
        let _guard = FUTEX.0.lock().unwrap();
        FUTEX.1.notify_all();
    }
}

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use claim::{Claim, Claimable, Obeys};
use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use loom::thread;
use sleepers::Sleepers;
use stack::Stack;

/// A list whose cell makes loom fail the test if two threads are ever in it at once.
struct Journal(Arc<loom::cell::UnsafeCell<Vec<u32>>>);

// SAFETY: loom checks every access.
unsafe impl Send for Journal {}

impl Obeys for Journal {
    type Command = u32;

    fn obey(&mut self, number: u32) {
        // SAFETY: loom checks every access.
        self.0.with_mut(|list| unsafe { (*list).push(number) });
    }
}

/// What a lane does with a send.
fn perform(lane: &Claimable<Journal>, number: u32) {
    let mut claim = lane.try_claim();
    match &mut claim {
        Some(claim) => claim.obey(number),
        None => {
            lane.leave(number);
            claim = lane.try_claim();
        }
    }
    release(lane, claim);
}

fn release<'a>(lane: &'a Claimable<Journal>, mut claim: Option<Claim<'a, Journal>>) {
    while claim.take().is_some_and(Claim::release) {
        claim = lane.try_claim();
    }
}

fn model(preemptions: usize, test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(test);
}

/// Runs each list of numbers on its own thread, the first on one that has the bias, and returns the journal.
fn race(lists: &'static [&'static [u32]]) -> Vec<u32> {
    let journal = Arc::new(loom::cell::UnsafeCell::new(Vec::new()));
    let lane = Arc::new(Claimable::new(Journal(journal.clone())));
    perform(&lane, 0);
    let spawn = |list: &&'static [u32]| {
        let (lane, list) = (lane.clone(), *list);
        thread::spawn(move || list.iter().for_each(|&number| perform(&lane, number)))
    };
    let others: Vec<_> = lists[1..].iter().map(spawn).collect();
    lists[0].iter().for_each(|&number| perform(&lane, number));
    others.into_iter().for_each(|other| other.join().unwrap());
    // SAFETY: loom checks every access.
    journal.with(|list| unsafe { (*list).clone() })
}

#[test]
fn claims_exclude_each_other_and_commands_keep_their_order() {
    model(3, || {
        let (low, high): (Vec<u32>, Vec<u32>) =
            race(&[&[1, 2], &[11, 12]]).into_iter().partition(|&number| number < 10);
        assert_eq!((low, high), (vec![0, 1, 2], vec![11, 12]));
    });
}

#[test]
fn no_command_is_stranded_among_three_threads() {
    model(2, || {
        let mut journal = race(&[&[1], &[2], &[3]]);
        journal.sort();
        assert_eq!(journal, [0, 1, 2, 3]);
    });
}

#[test]
fn a_poll_that_loses_its_bias_strands_no_command() {
    model(4, || {
        let journal = Arc::new(loom::cell::UnsafeCell::new(Vec::new()));
        let lane = Arc::new(Claimable::new(Journal(journal.clone())));
        perform(&lane, 0);
        let theirs = lane.clone();
        let sender = thread::spawn(move || perform(&theirs, 1));
        release(&lane, lane.try_claim());
        sender.join().unwrap();
        // SAFETY: loom checks every access.
        journal.with(|list| assert_eq!(unsafe { &*list }, &[0, 1]));
    });
}

#[test]
fn whoever_takes_a_command_sees_what_was_written_before_it_was_left() {
    model(3, || {
        let stack = Arc::new(Stack::default());
        let theirs = stack.clone();
        let leaver = thread::spawn(move || {
            let mut journal = Journal(Arc::default());
            journal.obey(1);
            theirs.push(journal);
        });
        stack.take().for_each(|mut journal| journal.obey(2));
        leaver.join().unwrap();
    });
}

#[test]
fn a_waiter_whose_request_finishes_is_woken_wherever_it_sleeps() {
    for on_watch in [false, true] {
        model(4, move || {
            let shared = Arc::new((Sleepers::default(), AtomicBool::new(false)));
            let (theirs, me) = (shared.clone(), sync::thread_id());
            let finisher = thread::spawn(move || {
                theirs.1.store(true, Release);
                theirs.0.wake(me)
            });
            let (sleepers, done) = (&shared.0, || shared.1.load(Acquire));
            if on_watch {
                assert!(sleepers.take_watch());
                let seen = done();
                assert!(finisher.join().unwrap() || seen, "the alarm was not rung");
            } else {
                while !done() {
                    sleepers.park(Duration::MAX, done);
                }
                finisher.join().unwrap();
            }
        });
    }
}

#[test]
fn a_dependant_is_never_left_with_no_one_on_watch_or_called() {
    model(4, || {
        let shared = Arc::new((Sleepers::default(), AtomicBool::new(false)));
        assert!(shared.0.take_watch());
        let theirs = shared.clone();
        let dependant = thread::spawn(move || theirs.1.store(theirs.0.depend(), Relaxed));
        let called = shared.0.leave_watch();
        dependant.join().unwrap();
        assert!(called || shared.1.load(Relaxed));
    });
}
