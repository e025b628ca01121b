//! Checks that a communicator's members make the same collective calls.
//!
//! Each member describes every call to its two neighbours, and compares theirs with its own. If all neighbours
//! agree, everyone does. No one waits long for a description, so checking adds no deadlock: of two neighbours, the
//! later finds the other's already there.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use weft_transport::raw::{Blocks, Collective};
use weft_transport::{Across, Group, Tag};

use super::{fail, is_on, name_of};
use crate::communicator::Communicator;
use crate::datatype::{Datatype, predefined};
use crate::error::Class;
use crate::handle::DatatypeHandle;
use crate::op::Operation;
use crate::{lock, watch};

/// Longer than a description takes to cross any link that is up.
const PATIENCE: Duration = Duration::from_millis(200);
const SPIN: Duration = Duration::from_micros(200);
/// A member that is this far ahead of a neighbour stops describing, which keeps its sends within their credit.
const MOST_AHEAD: usize = 512;
/// The number of the duplicate that descriptions travel in. `MPI_Comm_idup` counts from 0.
const CHANNEL: u64 = u64::MAX;
/// Not one that programs favour, or `weft inspect` would take a description for a stray message of theirs.
const TAG: Tag = Tag::MAX;

/// What must agree, each with the class of the error if it does not.
const ASPECTS: [Class; 5] = [Class::Other, Class::Root, Class::Op, Class::Type, Class::Count];

thread_local! {
    /// The operation and element of the call that is being put together.
    static REDUCTION: Cell<(Option<&'static str>, Option<&'static str>)> = const { Cell::new((None, None)) };
}

/// One member's call: its number in the communicator, and a phrase for each aspect. An empty one agrees with any.
#[derive(Clone)]
struct Description(u64, Vec<String>);

impl Description {
    fn encode(&self) -> Vec<u8> {
        [&self.0.to_le_bytes(), self.1.join("\n").as_bytes()].concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (number, text) = bytes.split_first_chunk()?;
        Some(Self(
            u64::from_le_bytes(*number),
            str::from_utf8(text).ok()?.split('\n').map(str::to_owned).collect(),
        ))
    }
}

struct Neighbour {
    rank: u32,
    /// Our calls that have not been compared with its own, oldest first.
    ours: VecDeque<Description>,
    /// One that it has got to and we have not.
    early: Option<Description>,
}

struct Circle {
    channel: Group,
    calls: u64,
    neighbours: Vec<Neighbour>,
}

/// A communicator's part in this.
pub struct Agreement(Mutex<Option<Box<Circle>>>);

impl Agreement {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }
}

impl Circle {
    fn of(comm: Communicator) -> Self {
        let (me, size, peers) = (comm.group.rank().0, comm.group.size(), comm.group.peers());
        let mut ranks: Vec<u32> = match comm.is_inter() {
            true => (0..peers).filter(|&peer| peer % size == me || me % peers == peer).collect(),
            false => {
                [(me + size - 1) % size, (me + 1) % size].into_iter().filter(|&rank| rank != me).collect()
            }
        };
        ranks.dedup();
        let neighbours =
            ranks.into_iter().map(|rank| Neighbour { rank, ours: VecDeque::new(), early: None }).collect();
        let channel = comm.group.numbered_duplicate(CHANNEL);
        channel.set_name("WEFT_CHECK's own communicator");
        Self { channel, calls: 0, neighbours }
    }

    fn agree(&mut self, comm: Communicator, phrases: Vec<String>) {
        self.calls += 1;
        let (channel, neighbours, ours) =
            (&self.channel, &mut self.neighbours, Description(self.calls, phrases));
        for neighbour in neighbours.iter_mut() {
            neighbour.compare(comm, channel);
            // A neighbour that has gone is for the call itself to report.
            if neighbour.ours.len() < MOST_AHEAD
                && channel.send(&ours.encode()[..], neighbour.rank, TAG).is_ok()
            {
                neighbour.ours.push_back(ours.clone());
            }
        }
        let start = Instant::now();
        for neighbour in neighbours {
            neighbour.compare(comm, channel);
            // One that is behind by more than this call has been waited for already.
            while neighbour.ours.front().is_some_and(|oldest| oldest.0 == ours.0)
                && start.elapsed() < PATIENCE
            {
                thread::sleep(start.elapsed().saturating_sub(SPIN) / 8);
                neighbour.compare(comm, channel);
            }
        }
    }
}

impl Neighbour {
    fn next(&mut self, channel: &Group) -> Option<Description> {
        self.early.take().or_else(|| {
            channel.try_probe(self.rank, TAG).ok()??;
            Description::decode(&channel.recv_vec(self.rank, TAG).ok()?.0)
        })
    }

    /// Compares whatever has arrived.
    fn compare(&mut self, comm: Communicator, channel: &Group) {
        while !self.ours.is_empty()
            && let Some(theirs) = self.next(channel)
        {
            // Either side may have left some out.
            while self.ours.front().is_some_and(|ours| ours.0 < theirs.0) {
                self.ours.pop_front();
            }
            match self.ours.front() {
                None => self.early = Some(theirs),
                Some(ours) if ours.0 == theirs.0 => {
                    self.require_equal(comm, ours, &theirs);
                    self.ours.pop_front();
                }
                Some(_) => {}
            }
        }
    }

    fn require_equal(
        &self,
        comm: Communicator,
        Description(number, ours): &Description,
        theirs: &Description,
    ) {
        let differ = |((ours, theirs), _): &((&String, &String), _)| {
            ours != theirs && !ours.is_empty() && !theirs.is_empty()
        };
        let Some(((our_phrase, their_phrase), class)) = ours.iter().zip(&theirs.1).zip(ASPECTS).find(differ)
        else {
            return;
        };
        let verb = if *our_phrase == ours[0] { "called".into() } else { format!("gave {}", ours[0]) };
        let (me, peer, side) = (comm.rank(), self.rank, if comm.is_inter() { "remote " } else { "" });
        fail(
            class,
            format_args!(
                "in collective call {number} on {}, rank {me} {verb} {our_phrase}, but {side}rank {peer} {verb} {their_phrase}",
                name_of(comm)
            ),
        )
    }
}

#[cold]
fn agree(comm: Communicator, root: Option<Across>, bytes: Option<usize>) {
    let (operation, element) = REDUCTION.take();
    let mut phrases = vec![watch::call().to_owned()];
    // The two sides of an intercommunicator name the root in different ways, and give different amounts.
    if !comm.is_inter() {
        let root = root
            .and_then(|root| if let Across::From(rank) = root { Some(format!("root {rank}")) } else { None });
        let [operation, element] = [operation, element].map(|name| name.map(|name| format!("MPI_{name}")));
        phrases.extend(
            [root, operation, element, bytes.map(|bytes| format!("{bytes} bytes"))]
                .map(Option::unwrap_or_default),
        );
    }
    if let Ok(details) = comm.details() {
        lock(&details.agreement.0).get_or_insert_with(|| Circle::of(comm).into()).agree(comm, phrases);
    }
}

/// For a collective call that moves none of the program's data.
#[inline(always)]
pub fn bare_collective(comm: Communicator) {
    if is_on() {
        REDUCTION.take();
        agree(comm, None, None);
    }
}

/// Comes before [`collective`], in a reduction.
#[inline(always)]
pub fn reduction(operation: Operation, datatype: DatatypeHandle) {
    #[cold]
    fn note(operation: Operation, datatype: DatatypeHandle) {
        let derived = || predefined::find(Datatype::resolve(datatype).ok()?.element()?);
        let element = predefined::find(datatype).or_else(derived).map(|element| element.name);
        REDUCTION.set((
            Some(if let Operation::Predefined(op) = operation { op.name() } else { "Op_create's operation" }),
            element,
        ));
    }
    if is_on() {
        note(operation, datatype);
    }
}

#[inline(always)]
pub fn collective(comm: Communicator, call: Collective) {
    if is_on() {
        describe(comm, call);
    }
}

#[cold]
fn describe(comm: Communicator, call: Collective) {
    let share = |blocks| if let Blocks::Even(..) = blocks { Some(blocks.len(0)) } else { None };
    let (root, bytes, reduces) = match call {
        Collective::Barrier | Collective::Exchange { .. } => (None, None, false),
        Collective::Broadcast { data, root } => (Some(root), Some(data.len()), false),
        Collective::Reduce { input, root, .. } => (root, Some(input.len()), true),
        Collective::ReduceScatter { input, .. } | Collective::Scan { input, .. } => {
            (None, Some(input.len()), true)
        }
        Collective::Gather { input: own, output: blocks, root, even }
        | Collective::Scatter { input: blocks, output: own, root, even } => {
            (Some(root), blocks.and_then(share).or(own.map(|own| own.len())).filter(|_| even), false)
        }
        Collective::Allgather { output, .. } | Collective::Alltoall { output, .. } => {
            (None, share(output), false)
        }
    };
    // An earlier call may have failed after naming its reduction.
    REDUCTION.set(if reduces { REDUCTION.get() } else { (None, None) });
    agree(comm, root, bytes);
}
