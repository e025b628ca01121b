//! The registered slots through which an endpoint's links on one port send.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ibv::{Buffers, Device, sys};

/// Slots come back within microseconds, unless the peers that they went to have stopped receiving.
const STALLED: Duration = Duration::from_millis(5);
/// It doubles as the most that each further stalled peer can then hold.
const GROWTH: usize = 4;

pub(super) struct Outbox {
    /// The warmest last.
    free: Vec<sys::ibv_sge>,
    buffers: Vec<Buffers>,
    supply: Supply,
}

#[derive(Clone, Copy)]
enum Supply {
    Flowing,
    /// A link that holds no slot has been refused one.
    Starved {
        since: Instant,
    },
    /// And the locked-memory limit allows no more.
    Exhausted,
}

impl Outbox {
    pub fn new(buffers: Buffers) -> Self {
        let mut outbox = Self { free: Vec::new(), buffers: Vec::new(), supply: Supply::Flowing };
        outbox.add(buffers);
        outbox
    }

    fn add(&mut self, buffers: Buffers) {
        (0..buffers.count()).for_each(|index| self.give_back(buffers.slot(index)));
        self.buffers.push(buffers);
    }

    /// A slot for a link that holds `held`. None may hold more than it leaves, so a stalled peer takes at
    /// most half of what was free.
    #[inline]
    pub fn take(&mut self, held: usize) -> Option<sys::ibv_sge> {
        if held < self.free.len() {
            return self.free.pop();
        }
        if held == 0 && matches!(self.supply, Supply::Flowing) {
            self.supply = Supply::Starved { since: Instant::now() };
        }
        None
    }

    #[inline]
    pub fn give_back(&mut self, slot: sys::ibv_sge) {
        self.free.push(slot);
        self.supply = Supply::Flowing;
    }

    /// Whether [`Self::relieve`] will soon have something to do, which no completion will announce.
    #[inline]
    pub fn is_starved(&self) -> bool {
        matches!(self.supply, Supply::Starved { .. })
    }

    /// Adds slots if stalled peers hold them all, and says whether it did.
    #[cold]
    pub fn relieve(&mut self, device: &Arc<Device>) -> bool {
        if matches!(self.supply, Supply::Starved { since } if since.elapsed() > STALLED) {
            match Buffers::new(device, GROWTH, self.buffers[0].slot(0).length as usize) {
                Ok(buffers) => self.add(buffers),
                Err(_) => self.supply = Supply::Exhausted,
            }
        }
        !self.free.is_empty()
    }
}
