//! An endpoint's own state for one port.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use weft_fabric::Span;

use super::ibv::{Buffers, CompletionQueue, Region, SharedReceiveQueue, Window, sys};
use super::outbox::Outbox;
use super::station::Station;
use crate::registration::{Cache, Pinned};

/// The parts of a rail that its station makes for it.
pub(super) struct Stock {
    pub outbox: Buffers,
    pub cache: Cache<Region>,
}

pub(super) struct Rail {
    /// Unbound windows, the longest unused first, so that a key comes round again as late as can be.
    pub windows: VecDeque<Window>,
    pub cache: Cache<Region>,
    pub outbox: Outbox,
    /// The completion queues of its paths' sends.
    pub departures: Vec<Arc<CompletionQueue>>,
    /// How many completions are to come on them.
    pub awaited: usize,
    /// Whether frames have ever been due on it. Other rails only carry accesses.
    pub receives: bool,
    /// The port's count of troubles when we last looked into them.
    pub troubles: u32,
    /// Receive slots that wait to be posted again.
    emptied: Vec<usize>,
    repost_at: usize,
    pub station: Arc<Station>,
}

impl Rail {
    pub fn new(station: Arc<Station>) -> Self {
        let Stock { outbox, cache } = station.take_stock();
        Self {
            windows: VecDeque::new(),
            cache,
            outbox: Outbox::new(outbox),
            departures: Vec::new(),
            awaited: 0,
            receives: false,
            troubles: 0,
            emptied: Vec::with_capacity(SharedReceiveQueue::BATCH),
            repost_at: (station.inbox.count() / 4).clamp(1, SharedReceiveQueue::BATCH),
            station,
        }
    }

    /// Gives a receive slot back to the adapter, now or with the next few.
    #[inline]
    pub fn recycle(&mut self, slot: usize) {
        self.emptied.push(slot);
        if self.emptied.len() == self.repost_at {
            // There is room for every slot, so this fails only if the adapter has, which an event reports.
            let _ = self.station.receives.post(&self.station.inbox, &self.emptied);
            self.emptied.clear();
        }
    }

    /// A registration of application memory that gives peers no access by itself. If it is `writable`, windows
    /// can be bound to it: the kernel insists on writable pages for that, whatever a window allows.
    pub fn cover(&mut self, span: Span, writable: bool) -> io::Result<Arc<Pinned<Region>>> {
        let device = &self.station.port.device;
        let bindable = if device.has_windows() { sys::IBV_ACCESS_MW_BIND } else { 0 };
        self.cache.cover(span, writable, |span, writable| {
            Region::new(device, span, if writable { sys::IBV_ACCESS_LOCAL_WRITE | bindable } else { 0 })
        })
    }
}
