//! The queues that an endpoint's links share on one port. Its connector makes them, and it uses them.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use weft_fabric::Alarm;

use super::budget::Budget;
use super::ibv::{Buffers, Channel, CompletionQueue, SharedReceiveQueue, copies_on_fork};
use super::port::Port;
use super::rail::Stock;
use crate::registration::Cache;

/// The first completion queue for sends serves so many paths, and each further one twice as many.
const FIRST_SEATS: usize = 4;
/// A few megabytes.
const LARGEST_COMPLETION_QUEUE: usize = (1 << 16) - 1;

pub(super) struct Station {
    pub port: Arc<Port>,
    pub channel: Arc<Channel>,
    pub receives: Arc<SharedReceiveQueue>,
    pub arrivals: Arc<CompletionQueue>,
    /// For binds and invalidations, of which there is one at a time.
    pub bindings: Arc<CompletionQueue>,
    pub inbox: Buffers,
    pub depth: usize,
    departures: Mutex<Vec<Bench>>,
    /// Made here so that attaching a link cannot fail.
    stock: Mutex<Option<Stock>>,
}

/// A completion queue for sends. When a path fails every request on it completes, signalled or not, so the
/// queue serves only as many paths as could all do that at once.
struct Bench {
    queue: Arc<CompletionQueue>,
    seats: usize,
    taken: Arc<()>,
}

/// One path's share of a completion queue.
pub(super) struct Seat {
    pub queue: Arc<CompletionQueue>,
    _taken: Arc<()>,
}

impl Station {
    pub fn new(port: &Arc<Port>, alarm: &Alarm) -> io::Result<Self> {
        let (device, budget) = (&port.device, Budget::of_process());
        let limits = &device.limits;
        let slots = budget.receives.min(limits.max_srq_wr.min(limits.max_cqe) as usize);
        let inbox = Buffers::new(device, slots, budget.frame)?;
        let outbox = Buffers::new(device, budget.sends, budget.frame)?;
        let receives = SharedReceiveQueue::new(device, slots)?;
        receives.post(&inbox, &Vec::from_iter(0..slots))?;
        let channel = Channel::new(device)?;
        alarm.watch(&*channel)?;
        Ok(Self {
            port: port.clone(),
            arrivals: CompletionQueue::new(device, slots, Some(&channel))?,
            bindings: CompletionQueue::new(device, 15, None)?,
            channel,
            receives,
            inbox,
            depth: budget.depth.min(limits.max_qp_wr.min(limits.max_cqe) as usize),
            departures: Mutex::default(),
            stock: Mutex::new(Some(Stock { outbox, cache: Cache::new(copies_on_fork()) })),
        })
    }

    /// For the endpoint, when it first sees this station.
    pub fn take_stock(&self) -> Stock {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner).take().expect("a station has one endpoint")
    }

    pub fn seat(&self) -> io::Result<Seat> {
        let mut benches = self.departures.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room = |bench: &Bench| Arc::strong_count(&bench.taken) <= bench.seats;
        if !benches.iter().any(has_room) {
            let most = LARGEST_COMPLETION_QUEUE.min(self.port.device.limits.max_cqe as usize) / self.depth;
            // One short of a power of two, because providers add an entry and round up to one.
            let seats = ((FIRST_SEATS << benches.len().min(16)) - 1).min(most);
            let queue = CompletionQueue::new(&self.port.device, seats * self.depth, Some(&self.channel))?;
            benches.push(Bench { queue, seats, taken: Arc::default() });
        }
        let bench = benches.iter().find(|bench| has_room(bench)).expect("just made");
        Ok(Seat { queue: bench.queue.clone(), _taken: bench.taken.clone() })
    }
}
