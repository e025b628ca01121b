//! One-sided traffic over links that differ in what they can do, and that fail.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;

use fastrand::Rng;
use weft_fabric::memory::Faults;
use weft_fabric::{Action, Buffer, Endpoint, Header, LinkId, Span, heap};
use weft_protocol::{Counters, Ending, Mode, OneSided, Operation, Outcome, Rank, Served, Service, WindowId};
use zerocopy::IntoBytes;

use crate::{NODES, Network, Started, breaking, explore, noise};

const WINDOW: WindowId = WindowId(77);
/// A part is a counter and then, for each origin, a few stretches that it alone uses.
const WORD: usize = 8;
const STRETCH: usize = 400;
const STRETCHES: usize = 3;
const PART: usize = WORD + NODES * STRETCHES * STRETCH;
const POISON: u8 = 0xDD;

/// A node's part, with a word on each side that nothing may touch.
struct Part(Vec<Cell<u64>>);

impl Part {
    fn span(&self) -> Span {
        Span::new(self.0[1..].as_ptr().cast(), PART)
    }

    fn counter(&self) -> u64 {
        self.0[1].get()
    }

    fn bytes(&self) -> Vec<u8> {
        let words: Vec<u64> = self.0.iter().map(Cell::get).collect();
        assert_eq!([words[0], words[words.len() - 1]], [0; 2], "an access left its window");
        words.as_bytes()[WORD..][..PART].to_vec()
    }

    fn poison(&self) {
        self.0[1..=PART / WORD].iter().for_each(|word| word.set(u64::from_ne_bytes([POISON; WORD])));
    }
}

/// Takes calls that begin with their origin, their number and the length of reply that they want. It refuses
/// a reply of 255, and puts every third call off.
#[derive(Default)]
struct Ledger(Mutex<([u8; NODES], usize)>);

impl Service for Ledger {
    fn serve(&self, call: &[u8], reply: &mut heap::Vec<u8>) -> Served {
        let (next, tries) = &mut *self.0.lock().unwrap();
        *tries += 1;
        if tries.is_multiple_of(3) {
            return Served::Later;
        }
        assert_eq!(call[1], next[usize::from(call[0])], "a call was lost, repeated or overtaken");
        next[usize::from(call[0])] += 1;
        reply.extend(reply_to(call));
        if call[2] == u8::MAX { Served::Refused(weft_protocol::Tag(0)) } else { Served::Done }
    }
}

fn reply_to(call: &[u8]) -> impl Iterator<Item = u8> {
    call.iter().rev().copied().cycle().take(usize::from(call[2]) * 4)
}

impl Started {
    fn outcome(&self) -> Option<Outcome> {
        self.operation.is_done().then(|| self.operation.report().outcome)
    }
}

impl Network {
    fn open_windows(&mut self) -> [Part; NODES] {
        std::array::from_fn(|at| {
            let part = Part(vec![Cell::new(0); PART / WORD + 2]);
            // SAFETY: every test keeps the parts for as long as it makes progress.
            unsafe {
                self.nodes[at].messenger.open_window(
                    WINDOW,
                    part.span(),
                    Some(Box::leak(Box::<Ledger>::default())),
                )
            };
            part
        })
    }

    fn access(
        &mut self,
        pair: (usize, usize),
        action: Option<Action>,
        offset: usize,
        bytes: Vec<u8>,
    ) -> Started {
        self.access_or_call(pair, action, None, offset, bytes)
    }

    fn access_or_call(
        &mut self,
        (from, to): (usize, usize),
        action: Option<Action>,
        call: Option<Span>,
        offset: usize,
        mut bytes: Vec<u8>,
    ) -> Started {
        let (operation, node): (&'static Operation, _) = (Box::leak(Box::default()), &mut self.nodes[from]);
        let (link, rank) = (LinkId(to as u32), Rank(to as u32));
        let buffer = Buffer::contiguous(bytes.as_mut_ptr(), bytes.len());
        let access = OneSided { window: WINDOW, link, rank, offset, buffer, action, call };
        // SAFETY: every test stays within the part, and keeps what it has started until that is done.
        unsafe { node.messenger.access(&mut node.endpoint, access, operation) };
        Started { operation, bytes }
    }

    /// A put, get, atomic or flush that leaves no poison anywhere.
    fn any_access(&mut self, pair: (usize, usize), dice: &mut Rng) -> Started {
        let bytes = vec![1; dice.usize(1..STRETCH)];
        match dice.u8(..4) {
            0 => self.access(pair, Some(Action::Write), WORD, bytes),
            1 => self.access(pair, Some(Action::Read), WORD, bytes),
            2 => self.access(pair, Some(Action::FetchAdd(1)), 0, vec![0; WORD]),
            _ => self.access(pair, None, 0, Vec::new()),
        }
    }

    fn close_window(&mut self, at: usize) -> &'static Operation {
        let (operation, node): (&'static Operation, _) = (Box::leak(Box::default()), &mut self.nodes[at]);
        node.messenger.close_window(&mut node.endpoint, WINDOW, operation);
        operation
    }

    /// Closes the window at these nodes, after which none may have anything left to do.
    fn close_windows(&mut self, nodes: Range<usize>) {
        let closings: Vec<_> = nodes.map(|at| self.close_window(at)).collect();
        self.settle(|| closings.iter().all(|closing| closing.is_done()));
        let idle = (0..100_000).any(|round| {
            self.progress(round % NODES);
            self.nodes.iter().all(|node| !node.messenger.is_busy() && node.messenger.is_flushed())
        });
        assert!(idle, "a closed window keeps a messenger busy");
    }
}

fn any_pair(dice: &mut Rng) -> (usize, usize) {
    let from = dice.usize(..NODES);
    (from, (from + dice.usize(1..NODES)) % NODES)
}

/// What the scenarios of one test got to exercise.
#[derive(Default)]
struct Tally {
    counters: Cell<Counters>,
    unknown: Cell<usize>,
}

/// Random accesses and messages, checked against a model of each part.
fn traffic(network: &mut Network, dice: &mut Rng, tally: &Tally) {
    let (parts, mut models) = (network.open_windows(), [[0_u8; PART]; NODES]);
    // The last access to each stretch, with the bytes that it must end up holding.
    let mut copies: Vec<Option<(Started, Vec<u8>)>> = (0..NODES * NODES * STRETCHES).map(|_| None).collect();
    let (mut additions, mut messages): ([Vec<Started>; NODES], Vec<_>) = Default::default();
    let check = |(started, expected): &(Started, Vec<u8>)| {
        assert!(
            started.outcome() == Some(Outcome::Completed) && started.bytes == *expected,
            "a copy went wrong"
        );
    };
    // Until then one origin has the counters to itself, so that an adapter is in use when another turns up.
    let crowd_from = dice.usize(..200);
    for step in 0..400 {
        let (pair @ (from, to), stretch) = (any_pair(dice), dice.usize(..STRETCHES));
        let last = &mut copies[(to * NODES + from) * STRETCHES + stretch];
        match dice.u8(..24) {
            0..6 if last.as_ref().is_none_or(|(started, _)| started.operation.is_done()) => {
                last.iter().for_each(check);
                let offset = WORD + (from * STRETCHES + stretch) * STRETCH + dice.usize(..50);
                let model = &mut models[to][offset..][..dice.usize(..=STRETCH - 50)];
                let (bytes, action) =
                    (noise(dice, model.len()), [Action::Read, Action::Write][dice.usize(..2)]);
                if action == Action::Write {
                    model.copy_from_slice(&bytes);
                }
                *last = Some((network.access(pair, Some(action), offset, bytes), model.to_vec()));
            }
            6..10 if step >= crowd_from || from == (to + 1) % NODES => {
                additions[to].push(network.access(pair, Some(Action::FetchAdd(1)), 0, vec![0; WORD]));
            }
            10 if dice.u8(..4) == 0 => {
                let flush = network.access(pair, None, 0, Vec::new());
                network.settle(|| flush.operation.is_done());
                let ours = WORD + from * STRETCHES * STRETCH..WORD + (from + 1) * STRETCHES * STRETCH;
                assert_eq!(flush.outcome(), Some(Outcome::Completed));
                assert!(parts[to].bytes()[ours.clone()] == models[to][ours], "a flush ended too soon");
            }
            11 if dice.u8(..4) == 0 => {
                let len = dice.usize(..2000);
                let send = network.send(from, to, 0, Mode::Standard, noise(dice, len));
                messages.push((send, network.receive(to, from, None, len)));
            }
            _ => network.progress(from),
        }
    }
    let started = || {
        let messages = messages.iter().flat_map(|(send, receive)| [send, receive]);
        copies.iter().flatten().map(|(started, _)| started).chain(additions.iter().flatten()).chain(messages)
    };
    network.settle(|| started().all(|started| started.operation.is_done()));
    copies.iter().flatten().for_each(check);
    assert!(messages.iter().all(|(send, receive)| send.bytes == receive.bytes));

    for (part, additions) in parts.iter().zip(&additions) {
        let known = additions.iter().filter(|addition| addition.outcome() != Some(Outcome::Unknown));
        let mut olds: Vec<u64> =
            known.map(|addition| u64::from_ne_bytes(addition.bytes[..].try_into().unwrap())).collect();
        olds.sort_unstable();
        assert!(olds.is_sorted_by(|a, b| a < b), "two atomics saw the same value");
        assert!(olds.last().is_none_or(|&last| last < part.counter()), "an atomic was lost");
        assert!(part.counter() <= additions.len() as u64, "an atomic was repeated");
        tally.unknown.update(|unknown| unknown + additions.len() - olds.len());
    }
    let mut counters = tally.counters.get();
    for node in &network.nodes {
        (0..NODES as u32).for_each(|link| counters += node.messenger.counters(LinkId(link)));
    }
    tally.counters.set(counters);
    network.close_windows(0..NODES);
}

#[test]
fn accesses_survive_failures_and_atomics_of_several_domains_exclude_each_other() {
    let tally = Tally::default();
    explore(1500, Faults::lossless, |network, dice| traffic(network, dice, &tally));
    let counters = tally.counters.get();
    assert!(counters.direct_accesses > 0 && counters.framed_accesses > 0);
    assert_eq!(tally.unknown.get(), 0);
}

#[test]
fn accesses_survive_links_that_keep_breaking_and_no_atomic_is_repeated() {
    let tally = Tally::default();
    explore(2000, breaking, |network, dice| traffic(network, dice, &tally));
    assert!(tally.unknown.get() > 0);
}

#[test]
fn nothing_reaches_a_part_once_its_closing_is_done() {
    explore(3000, breaking, |network, dice| {
        let (parts, mut started, mut closing) = (network.open_windows(), Vec::new(), None::<&Operation>);
        let (close_at, mut poisoned) = (dice.usize(..150), false);
        for step in 0.. {
            if step == close_at {
                closing = Some(network.close_window(0));
            }
            if !poisoned && closing.is_some_and(Operation::is_done) {
                parts[0].poison();
                poisoned = true;
            }
            if step < 200 && dice.u8(..4) == 0 {
                started.push(network.any_access((dice.usize(1..NODES), 0), dice));
            } else if step > 200 && poisoned && started.iter().all(|started| started.operation.is_done()) {
                break;
            } else {
                network.progress(dice.usize(..NODES));
            }
            assert!(step < 200_000, "it hangs");
        }
        let interrupted = started.iter().any(|started| started.outcome() == Some(Outcome::Unknown));
        assert!(!interrupted || network.relinks > 0, "a key was withdrawn while it was in use");
        let late = network.access((1, 0), Some(Action::Write), 0, vec![1]);
        network.settle(|| late.operation.is_done());
        assert_eq!(late.outcome(), Some(Outcome::WindowClosed));
        network.close_windows(1..NODES);
        assert!(parts[0].bytes() == [POISON; PART], "a closed part was written");
        assert!(started.iter().all(|started| !started.bytes.contains(&POISON)), "a closed part was read");
    });
}

#[test]
fn losing_a_peer_at_any_moment_ends_accesses_to_it_and_holds_up_no_one_else() {
    explore(2000, Faults::lossless, |network, dice| {
        let (_parts, mut started) = (network.open_windows(), Vec::new());
        for _ in 0..dice.usize(..200) {
            let pair = any_pair(dice);
            match dice.u8(..3) {
                0 => started.push((pair, network.any_access(pair, dice))),
                _ => network.progress(pair.0),
            }
        }
        let [survivors @ .., dead] = &mut network.nodes[..] else { unreachable!() };
        dead.messenger.shut_down(&mut dead.endpoint);
        while dead.messenger.take_notice().is_some() {}
        for node in survivors {
            node.messenger.close(&mut node.endpoint, LinkId(2), Ending::Lost);
        }
        started.extend([(0, 1), (1, 0), (0, 2)].map(|pair| (pair, network.any_access(pair, dice))));
        network.settle(|| started.iter().all(|(_, started)| started.operation.is_done()));
        let mut unaffected = started.iter().filter(|((from, to), _)| *from != 2 && *to != 2);
        assert!(unaffected.all(|(_, started)| started.outcome() == Some(Outcome::Completed)));
        assert_eq!(started[started.len() - 1].1.outcome(), Some(Outcome::PeerLost));
        network.close_windows(0..2);
    });
}

#[test]
fn garbled_frames_stay_within_the_part_and_a_wrong_id_reaches_nothing() {
    explore(
        weft_fabric::fuzz::effort(3000) as u64,
        |seed| Faults { seed, ..Faults::default() },
        |network, dice| {
            let (parts, id) = (network.open_windows(), WINDOW.0 + dice.u64(..2));
            let first = network.access((1, 0), Some(Action::Read), 0, vec![0; 9]);
            network.settle(|| first.operation.is_done());
            let started = [(); 3].map(|()| network.any_access((0, 1), dice));
            for _ in 0..12 {
                let number = |dice: &mut Rng| {
                    [dice.u64(..20), PART as u64 - dice.u64(..30), u64::MAX - dice.u64(..30)][dice.usize(..3)]
                };
                let header = Header([dice.u64(32..48) | dice.u64(..3) << 32, id, number(dice)]);
                let operands = [(); 3].map(|()| number(dice));
                network.nodes[1].endpoint.send(LinkId(0), header, operands.as_bytes().into());
                let node = &mut network.nodes[0];
                node.messenger.progress(&mut node.endpoint);
            }
            let bytes = parts[0].bytes();
            assert!(id == WINDOW.0 || bytes == [0; PART]);
            network.nodes.iter_mut().for_each(|node| node.messenger.shut_down(&mut node.endpoint));
            assert!(started.iter().all(|started| started.operation.is_done()));
        },
    );
}

#[test]
fn calls_are_served_once_and_in_order_over_links_that_break() {
    const KEPT: usize = 5;
    explore(300, breaking, |network, dice| {
        let (_parts, mut counts, mut calls) = (network.open_windows(), [[0_u8; NODES]; NODES], Vec::new());
        for _ in 0..60 {
            let pair @ (from, to) = any_pair(dice);
            let (wanted, len) = ([0, u8::MAX, dice.u8(..), dice.u8(..)][dice.usize(..4)], dice.usize(..900));
            let call = [vec![from as u8, counts[from][to], wanted], noise(dice, len)].concat();
            let (span, room) =
                (Span::new(call.as_ptr(), call.len()), vec![POISON; KEPT + usize::from(wanted) * 4]);
            calls.push((
                pair,
                network.access_or_call(pair, Some(Action::Read), Some(span), KEPT, room),
                call,
            ));
            counts[from][to] += 1;
            (0..dice.usize(..8)).for_each(|_| network.progress(dice.usize(..NODES)));
        }
        let flushed = any_pair(dice);
        let flush = network.access(flushed, None, 0, Vec::new());
        network.settle(|| {
            flush.operation.is_done() && calls.iter().all(|(_, call, _)| call.operation.is_done())
        });
        let refused = calls.iter().any(|(pair, _, call)| *pair == flushed && call[2] == u8::MAX);
        assert_eq!(flush.outcome(), Some(if refused { Outcome::Refused } else { Outcome::Completed }));
        for (_, started, call) in &calls {
            if call[2] == u8::MAX {
                assert_eq!(started.outcome(), Some(Outcome::Refused));
                assert!(started.bytes.iter().all(|&byte| byte == POISON));
            } else {
                assert_eq!(started.outcome(), Some(Outcome::Completed));
                assert!([POISON; KEPT].into_iter().chain(reply_to(call)).eq(started.bytes.iter().copied()));
            }
        }
        network.close_windows(0..NODES);
    });
}
