//! Checks that the buffers of unfinished requests are left alone.
//!
//! Each request keeps a guard, which is dropped when the program completes it. So no call that completes one has
//! to know of this.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::slice;
use std::sync::{Arc, Mutex};

use weft_transport::raw::{self, Buffer, Span};

use super::intervals::Intervals;
use super::{fail, is_on, name_of};
use crate::communicator::{Communicator, Destination, Pattern};
use crate::completion::Call;
use crate::data::Data;
use crate::error::Class;
use crate::request::Request;
use crate::{lock, watch};

static IN_FLIGHT: Mutex<InFlight> = Mutex::new(InFlight {
    flights: BTreeMap::new(),
    by_request: BTreeMap::new(),
    memory: [Intervals::new(), Intervals::new()],
    started: 0,
});

struct InFlight {
    /// By the order that they were started in.
    flights: BTreeMap<u64, Flight>,
    by_request: BTreeMap<u32, u64>,
    /// What is being read, and what is being written.
    memory: [Intervals; 2],
    started: u64,
}

struct Flight {
    /// Such as "MPI_Isend to rank 1 with tag 7 on MPI_COMM_WORLD".
    description: String,
    request: u32,
    buffer: Buffer,
    is_written: bool,
}

struct Guard<T> {
    number: u64,
    /// What a send's bytes came to when it was started.
    checksum: Option<u64>,
    /// It takes the place of what the request kept before.
    _layout: T,
}

fn for_each_stretch(buffer: Buffer, mut visit: impl FnMut(Range<usize>)) {
    // SAFETY: a call keeps its buffers' layouts, and so does a guard.
    unsafe { buffer.for_each_span(|Span { address, len }| visit(address..address + len)) };
}

fn checksum(buffer: Buffer) -> u64 {
    let mut hasher = DefaultHasher::new();
    // SAFETY: the program keeps a send's buffer readable until it has completed the request.
    unsafe { buffer.for_each_span(|span| hasher.write(slice::from_raw_parts(span.pointer(), span.len))) };
    hasher.finish()
}

impl InFlight {
    fn add(&mut self, flight: Flight) -> u64 {
        self.started += 1;
        for_each_stretch(flight.buffer, |stretch| {
            self.memory[usize::from(flight.is_written)].insert(stretch, self.started)
        });
        self.by_request.insert(flight.request, self.started);
        self.flights.insert(self.started, flight);
        self.started
    }

    fn remove(&mut self, number: u64) -> Option<Flight> {
        let flight = self.flights.remove(&number)?;
        for_each_stretch(flight.buffer, |stretch| {
            self.memory[usize::from(flight.is_written)].remove(stretch, number)
        });
        self.by_request.remove(&flight.request);
        Some(flight)
    }

    /// Any number of sends may share memory, but a receive may share it with nothing.
    fn conflict(&self, buffer: Buffer, is_written: bool) -> Option<(usize, String)> {
        let (rivals, mut found) = (&self.memory[usize::from(!is_written)..], None);
        for_each_stretch(buffer, |stretch| {
            found = found.or_else(|| {
                Some((stretch.start, rivals.iter().find_map(|memory| memory.overlapping(&stretch))?))
            });
        });
        found.map(|(address, number)| (address, self.flights[&number].description.clone()))
    }
}

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {
        let flight = lock(&IN_FLIGHT).remove(self.number);
        if let Some(flight) =
            flight.filter(|flight| self.checksum.is_some_and(|before| before != checksum(flight.buffer)))
        {
            fail(
                Class::Buffer,
                format_args!(
                    "the buffer of {} was changed before the request was completed",
                    flight.description
                ),
            );
        }
    }
}

/// For memory that a call is about to read, or to write.
#[inline(always)]
pub fn access(buffer: Buffer, is_written: bool) {
    #[cold]
    fn check(buffer: Buffer, is_written: bool) {
        let conflict = lock(&IN_FLIGHT).conflict(buffer, is_written);
        if let Some((address, other)) = conflict {
            fail(
                Class::Buffer,
                format_args!(
                    "its buffer at {address:#x} overlaps that of {other}, which has not been completed"
                ),
            );
        }
    }
    if is_on() {
        check(buffer, is_written);
    }
}

/// For a blocking send or receive, which with no peer leaves its data alone.
#[inline(always)]
pub fn transfer<const WRITABLE: bool>(data: Data<WRITABLE>, peer: Option<impl Sized>) {
    if peer.is_some() {
        access(data.buffer(), WRITABLE);
    }
}

/// Takes on a nonblocking send or receive that has just been started, and gives the request for the program.
pub fn started<const WRITABLE: bool>(
    comm: Communicator,
    data: Data<WRITABLE>,
    peer: Option<impl Into<Pattern>>,
    request: Request,
) -> Request {
    let Some(Pattern { source: rank, tag }) = peer.filter(|_| is_on()).map(Into::into) else {
        return request;
    };
    access(data.buffer(), WRITABLE);
    let rank = rank.map_or("any rank".into(), |rank| format!("rank {rank}"));
    let tag = tag.map_or("any tag".into(), |tag| format!("tag {tag}"));
    let what = format!("{} {rank} with {tag}", if WRITABLE { "from" } else { "to" });
    keep_guard(comm, request, &what, (data.buffer(), WRITABLE), data.hold())
}

/// [`transfer`] or [`started`], as the call requires.
pub fn begun<const WRITABLE: bool>(
    call: Call,
    comm: Communicator,
    data: Data<WRITABLE>,
    peer: Option<impl Into<Pattern>>,
    request: Request,
) -> Request {
    if matches!(call, Call::Immediate) {
        return started(comm, data, peer, request);
    }
    transfer(data, peer);
    request
}

impl From<Destination> for Pattern {
    fn from(Destination { rank, tag }: Destination) -> Self {
        Self { source: Some(rank), tag: Some(tag) }
    }
}

/// A collective's buffers are not watched, but its request must still be completed.
#[inline(always)]
pub fn started_collective(comm: Communicator, request: Request) -> Request {
    if is_on() { keep_guard(comm, request, "", (Buffer::EMPTY, true), ()) } else { request }
}

fn keep_guard(
    comm: Communicator,
    request: Request,
    what: &str,
    (buffer, is_written): (Buffer, bool),
    layout: impl Send + Sync + 'static,
) -> Request {
    // One that has finished already still needs a request of its own, to tell when the program completes it.
    let request = request.active().unwrap_or_else(|| raw::Request::done(comm.group));
    request.set_label(comm.handle.0);
    let description = format!("{} on {}", format!("{} {what}", watch::call()).trim_end(), name_of(comm));
    let number = lock(&IN_FLIGHT).add(Flight { description, request: request.index(), buffer, is_written });
    let checksum = (!is_written).then(|| checksum(buffer));
    // SAFETY: the request has just been started, so nothing else has it.
    unsafe { request.keep(Arc::new(Guard { number, checksum, _layout: layout })) };
    Request::Active(request)
}

/// The program has freed a request, or learnt that it is done, and may use its buffer from some time on.
pub fn forget(request: raw::Request) {
    if is_on() {
        let mut in_flight = lock(&IN_FLIGHT);
        in_flight.by_request.get(&request.index()).copied().and_then(|number| in_flight.remove(number));
    }
}

/// Oldest first.
pub(super) fn unfinished() -> Vec<String> {
    lock(&IN_FLIGHT).flights.values().map(|flight| flight.description.clone()).collect()
}
