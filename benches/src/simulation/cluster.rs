//! Running members' programs against each other in virtual time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::mem;

use super::Model;
use super::program::{Action, Program};

/// Whole numbers, so that the order of additions changes no result.
type Picoseconds = u64;

fn picoseconds(nanoseconds: f64) -> Picoseconds {
    (nanoseconds * 1e3).round() as u64
}

struct Message {
    from: usize,
    arrival: Picoseconds,
    /// The receiver's time to take it.
    cost: Picoseconds,
}

#[derive(Default)]
struct Member {
    clock: Picoseconds,
    next: usize,
    inbox: Vec<Message>,
    /// The senders of receives that are not matched yet, and the messages of those that are.
    expected: Vec<usize>,
    matched: Vec<Message>,
    /// When its last send will have left the adapter.
    drained: Picoseconds,
    /// Those who cannot go on until it sends or posts.
    waiters: Vec<usize>,
}

struct Cluster<'a> {
    model: &'a Model,
    per_node: usize,
    members: Vec<Member>,
    /// When each node's adapter is next free.
    adapters: Vec<Picoseconds>,
    /// When a member posted for a round.
    posts: HashMap<(usize, u32), Picoseconds>,
    /// Earliest first, so that an adapter takes its node's sends in the order of time.
    ready: BinaryHeap<Reverse<(Picoseconds, usize)>>,
}

/// The nanoseconds from when all begin together until the last is done. Each run of `per_node` ranks is a node.
///
/// Where every node does the same, the first one's programs are enough: what it sends to a seat on any node then
/// stands for what that seat gets from another.
pub fn run(model: &Model, per_node: u32, programs: &[Program]) -> f64 {
    let mut cluster = Cluster {
        model,
        per_node: per_node as usize,
        members: programs.iter().map(|_| Member::default()).collect(),
        adapters: vec![0; programs.len() / per_node as usize],
        posts: HashMap::new(),
        ready: (0..programs.len()).map(|me| Reverse((0, me))).collect(),
    };
    while let Some(Reverse((_, me))) = cluster.ready.pop() {
        cluster.advance(me, &programs[me].actions);
    }
    let mut members = cluster.members.iter().zip(programs);
    let clean = |(member, program): (&Member, &Program)| {
        member.next == program.actions.len() && member.inbox.is_empty()
    };
    assert!(members.all(clean), "a schedule hangs, or leaves a message behind");
    cluster.members.iter().map(|member| member.clock).max().unwrap_or(0) as f64 / 1e3
}

impl Cluster<'_> {
    /// Takes actions until one has to wait, or is a send that another member's might come before.
    fn advance(&mut self, me: usize, actions: &[Action]) {
        let start = self.members[me].clock;
        while let Some(&action) = actions.get(self.members[me].next) {
            let clock = self.members[me].clock;
            if matches!(action, Action::Send { .. }) && self.per_node > 1 && clock > start {
                return self.ready.push(Reverse((clock, me)));
            }
            if let Err(awaited) = self.take(me, action) {
                return self.members[awaited].waiters.push(me);
            }
            self.members[me].next += 1;
        }
    }

    /// Fails with the member that has to act first.
    fn take(&mut self, me: usize, action: Action) -> Result<(), usize> {
        let count = self.members.len();
        match action {
            Action::Send { to, bytes } => self.send(me, to as usize, bytes),
            Action::Receive { from } => self.members[me].expected.push(from as usize % count),
            Action::Wait => self.members[me].wait()?,
            Action::Work { bytes } => self.members[me].clock += self.copying(bytes),
            Action::Post { round } => {
                self.posts.insert((me, round), self.members[me].clock);
                self.wake_waiters_of(me);
            }
            Action::Read { seat, round } => {
                let author = me - me % self.per_node + seat as usize;
                let posted = *self.posts.get(&(author, round)).ok_or(author)?;
                let clock = &mut self.members[me].clock;
                *clock = posted.max(*clock) + picoseconds(self.model.hop_ns);
            }
        }
        Ok(())
    }

    fn copying(&self, bytes: usize) -> Picoseconds {
        picoseconds(bytes as f64 / self.model.copy_gb_per_s)
    }

    fn send(&mut self, me: usize, to: usize, bytes: usize) {
        let (model, node, copying) = (self.model, me / self.per_node, self.copying(bytes));
        let (receiver, sender) = (to % self.members.len(), &mut self.members[me]);
        let (arrival, cost) = if to / self.per_node == node {
            (sender.clock, picoseconds(model.hop_ns) + copying)
        } else {
            let (overhead, on_wire) =
                (picoseconds(model.overhead_ns), picoseconds(bytes as f64 / model.bandwidth_gb_per_s));
            sender.clock += overhead;
            let departure = sender.clock.max(self.adapters[node]);
            self.adapters[node] = departure + on_wire.max(picoseconds(model.gap_ns));
            sender.drained = departure + on_wire;
            (sender.drained + picoseconds(model.latency_ns), overhead)
        };
        self.members[receiver].inbox.push(Message { from: me, arrival, cost });
        self.wake_waiters_of(me);
    }

    fn wake_waiters_of(&mut self, me: usize) {
        let now = self.members[me].clock;
        self.ready.extend(
            mem::take(&mut self.members[me].waiters).into_iter().map(|waiter| Reverse((now, waiter))),
        );
    }
}

impl Member {
    /// Takes the expected messages as they arrive, once all have been sent.
    fn wait(&mut self) -> Result<(), usize> {
        while let Some(&from) = self.expected.last() {
            let index = self.inbox.iter().position(|message| message.from == from).ok_or(from)?;
            self.matched.push(self.inbox.remove(index));
            self.expected.pop();
        }
        self.matched.sort_by_key(|message| message.arrival);
        let taken = self
            .matched
            .drain(..)
            .fold(self.clock, |clock, message| clock.max(message.arrival) + message.cost);
        self.clock = taken.max(self.drained);
        Ok(())
    }
}
