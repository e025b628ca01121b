//! Room for payloads that passes back and forth between two peers that answer each other.
//!
//! Whoever has just read a tray has its lines to itself, so writing the answer there takes them from no one. That
//! saves a tenth of an exchange between neighbouring cores, and up to three quarters between distant ones.
//! A tray belongs to whoever received it last. A sender that has none uses the pool.

use weft_fabric::Span;

use crate::segment::Segment;
use crate::shared::Inbox;

/// A long message fills adjacent trays. With gaps between its fragments, it would take a third longer.
const TRAY: usize = 8 << 10;
/// Each side can bring so many into use.
const PER_SIDE: u32 = 64;
/// They follow the ring, on pages of their own.
const START: usize = 64 << 10;
pub const INBOX_SIZE: usize = START + PER_SIDE as usize * TRAY;
/// The most that an endpoint brings into use over all its links: 4 MiB.
pub const PER_ENDPOINT: u32 = 512;
/// A pair that has answered each other less often than this is not worth the memory.
const LEAST_TURNS: u32 = 32;

const _: () = assert!(size_of::<Inbox>() <= START);

/// A payload's place in adjacent trays. Each side numbers those in its outbox first, then those in its inbox.
#[derive(Clone, Copy)]
pub struct Load {
    first: u32,
    len: usize,
}

impl Load {
    /// What a frame gives in place of an offset in the pool. Those are even.
    #[inline(always)]
    pub fn place(self) -> u64 {
        u64::from(self.first ^ PER_SIDE) << 1 | 1
    }

    /// The trays that a peer's frame names, if it names any.
    #[inline(always)]
    pub fn at(place: u64, len: usize) -> Option<Self> {
        (place & 1 == 1).then_some(Self { first: (place >> 1) as u32 % (2 * PER_SIDE), len })
    }

    #[inline(always)]
    pub fn span(self, [outbox, inbox]: [&Segment<Inbox>; 2]) -> Option<Span> {
        let segment = if self.first < PER_SIDE { outbox } else { inbox };
        segment.span(START + (self.first % PER_SIDE) as usize * TRAY, self.len)
    }

    /// Its side, and its bits among that side's. It has a span, which is not empty.
    #[inline(always)]
    fn bits(self) -> (usize, u64) {
        let count = self.len.div_ceil(TRAY) as u32;
        ((self.first / PER_SIDE) as usize % 2, u64::MAX >> (PER_SIDE - count) << (self.first % PER_SIDE))
    }
}

/// One side's account of a link's trays.
#[derive(Default)]
pub struct Trays {
    /// A bit for each that is ours to write.
    held: [u64; 2],
    /// How many this side has brought into use.
    pub made: u32,
    /// Twice the number of times that we have answered a payload with one, plus one if an answer is due.
    turns: u32,
}

impl Trays {
    /// A payload has been copied out, of trays or of the pool.
    #[inline(always)]
    pub fn received(&mut self, load: Option<Load>) {
        if let Some((side, bits)) = load.map(Load::bits) {
            self.held[side] |= bits;
        }
        self.turns |= 1;
    }

    #[inline(always)]
    pub fn holds_any(&self) -> bool {
        self.held != [0; 2]
    }

    /// Trays for some or all of `len` bytes. `spare` is how many more the endpoint may bring into use.
    #[inline(always)]
    pub fn take(&mut self, len: usize, outbox: &Segment<Inbox>, spare: &mut u32) -> Option<Load> {
        if !self.holds_any() {
            if self.turns < 2 * LEAST_TURNS {
                self.turns += self.turns & 1;
                return None;
            }
            let count = (len.div_ceil(TRAY) as u32).min(PER_SIDE - self.made).min(*spare);
            (count > 0 && self.make(count, outbox, spare)).then_some(())?;
        }
        let side = usize::from(self.held[0] == 0);
        let lowest = self.held[side].trailing_zeros();
        let adjacent = (self.held[side] >> lowest).trailing_ones() as usize;
        let load = Load { first: side as u32 * PER_SIDE + lowest, len: len.min(adjacent * TRAY) };
        self.held[side] &= !load.bits().1;
        Some(load)
    }

    #[cold]
    fn make(&mut self, count: u32, outbox: &Segment<Inbox>, spare: &mut u32) -> bool {
        let fresh = Load { first: self.made, len: count as usize * TRAY };
        let made = outbox.populate(START + fresh.first as usize * TRAY, fresh.len).is_ok();
        if made {
            (self.held[0], self.made) = (fresh.bits().1, self.made + count);
        }
        *spare = if made { *spare - count } else { 0 };
        made
    }
}
