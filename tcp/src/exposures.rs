//! The memory that one peer may read.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weft_fabric::Span;
use weft_fabric::heap::{self, Heap};

use crate::wire::Request;

/// An id that no exposure has.
pub const NO_EXPOSURE: u64 = u64::MAX;

/// Counts exposures over all links, because a key can be replayed on the link that replaces its own.
static SERIAL: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub struct Exposed {
    pub span: Span,
    /// It is a message, which stays unchanged until the peer says that it has all of it.
    pub constant: bool,
}

/// Spans by id. An id is a serial number above the index of a slot.
pub struct Exposures {
    slots: heap::Vec<Option<(u64, Exposed)>>,
    vacant: heap::Vec<u32>,
}

impl Default for Exposures {
    fn default() -> Self {
        Self { slots: heap::Vec::new_in(Heap), vacant: heap::Vec::new_in(Heap) }
    }
}

impl Exposures {
    pub fn add(&mut self, bytes: Exposed) -> u64 {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        let id = u64::from(SERIAL.fetch_add(1, Relaxed)) << 32 | u64::from(slot);
        self.slots[slot as usize] = Some((id, bytes));
        id
    }

    pub fn get(&self, id: u64) -> Option<Exposed> {
        let (holder, bytes) = (*self.slots.get(id as u32 as usize)?)?;
        (holder == id).then_some(bytes)
    }

    pub fn remove(&mut self, id: u64) {
        if self.get(id).is_some() {
            self.slots[id as u32 as usize] = None;
            self.vacant.push(id as u32);
        }
    }

    /// The bytes that `request` names, if all of them are exposed.
    pub fn resolve(&self, Request { exposure, offset, len }: Request) -> Option<Exposed> {
        let Exposed { span, constant } = self.get(exposure)?;
        (offset.checked_add(len)? <= span.len).then(|| Exposed { span: span.part(offset, len), constant })
    }
}
