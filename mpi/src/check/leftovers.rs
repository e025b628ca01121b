//! Reports the requests and communicators that are left at `MPI_Finalize`. They do not fail the job.
//!
//! The standard lets a program leave a communicator, and many do, so by default only one with a message in it counts.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;

use weft_transport::Any;

use super::{bare_collective, buffers, is_on, is_strict, name_of};
use crate::communicator::Communicator;
use crate::handle::CommHandle;
use crate::{lock, watch};

const MOST_LISTED: usize = 4;

/// The call that made each of the program's communicators.
static COMMUNICATORS: Mutex<BTreeMap<u32, &str>> = Mutex::new(BTreeMap::new());

pub fn created(comm: CommHandle) {
    // A spawned job is given its parent, and need not free what it did not make.
    if is_on() && !watch::call().is_empty() {
        lock(&COMMUNICATORS).insert(comm.0, watch::call());
    }
}

pub fn freed(comm: CommHandle) {
    if is_on() {
        lock(&COMMUNICATORS).remove(&comm.0);
    }
}

pub fn at_finalize(world: Communicator) {
    if !is_on() {
        return;
    }
    // First, so that what the neighbours sent before they got here has arrived.
    bare_collective(world);
    let made = lock(&COMMUNICATORS).clone();
    let left = || {
        made.iter()
            .filter_map(|(&handle, call)| Some((Communicator::resolve(CommHandle(handle)).ok()?, call)))
    };
    let unreceived = |comm: Communicator| {
        let message = comm.group.try_probe(Any, Any).ok()??;
        Some(format!("{}, from rank {} with tag {}", name_of(comm), message.source, message.tag))
    };
    let holding = [world].into_iter().chain(left().map(|(comm, _)| comm)).filter_map(unreceived);
    let unfreed = left().filter(|_| is_strict()).map(|(comm, call)| format!("{} from {call}", name_of(comm)));
    report(world, &buffers::unfinished(), "request", "never completed");
    report(world, &holding.collect::<Vec<_>>(), "communicator", "left with a message never received");
    report(world, &unfreed.collect::<Vec<_>>(), "communicator", "never freed");
}

fn report(world: Communicator, list: &[String], noun: &str, fault: &str) {
    let subject = match list.len() {
        0 => return,
        1 => format!("1 {noun} was"),
        count => format!("{count} {noun}s were"),
    };
    let (shown, rest) = list.split_at(list.len().min(MOST_LISTED));
    let (rank, shown, more) = (world.rank(), shown.join("; "), if rest.is_empty() { "" } else { "; ..." });
    let line = format!("weft: rank {rank}: WEFT_CHECK: MPI_Finalize: {subject} {fault}: {shown}{more}\n");
    let _ = io::stderr().write_all(line.as_bytes());
}
