//! The cells behind requests. They are never unmapped, so a stale handle reads nonsense but cannot crash.

use std::any::Any;
use std::cell::UnsafeCell;
use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use weft_fabric::LinkId;
use weft_fabric::heap::{self, FreeList, Heap};
use weft_protocol::Operation;

use super::Lane;

const CHUNK: usize = 256;
/// At most this many requests can exist at once in a process.
pub const CAPACITY: usize = 1 << 26;
const NO_FOCUS: u32 = u32::MAX;

static CHUNKS: [AtomicPtr<Slot>; CAPACITY / CHUNK] =
    [const { AtomicPtr::new(ptr::null_mut()) }; CAPACITY / CHUNK];
static CHUNKS_MADE: AtomicUsize = AtomicUsize::new(0);
static FREE: FreeList = FreeList::new();

/// Something that an operation's memory depends on.
pub type Keepsake = Arc<dyn Any + Send + Sync>;

#[repr(C, align(64))]
#[derive(Default)]
pub struct Slot {
    /// Null while it is free.
    lane: AtomicPtr<Lane>,
    /// The link that it waits on, if only one.
    focus: AtomicU32,
    /// Counts its uses, so that a command about one use is not applied to the next.
    life: AtomicU32,
    pub label: AtomicU32,
    index: u32,
    next: AtomicUsize,
    pub operation: Operation,
    /// Only the request's owner touches it.
    keepsake: UnsafeCell<Option<Keepsake>>,
}

// SAFETY: everything but the keepsake is atomic, and that has one user at a time.
unsafe impl Sync for Slot {}

impl Slot {
    /// A free slot from the list that all threads share.
    #[cold]
    pub fn take_shared() -> &'static Self {
        // SAFETY: only slots' `next` fields are put on this list.
        FREE.pop()
            .map_or_else(Self::grow, |next| unsafe { next.byte_sub(offset_of!(Self, next)).cast().as_ref() })
    }

    #[cold]
    fn grow() -> &'static Self {
        let number = CHUNKS_MADE.fetch_add(1, Relaxed);
        assert!(number < CHUNKS.len(), "more than {CAPACITY} requests exist at once");
        let mut chunk = heap::Vec::with_capacity_in(CHUNK, Heap);
        chunk.extend(
            (0..CHUNK).map(|index| Self { index: (number * CHUNK + index) as u32, ..Self::default() }),
        );
        let chunk: &'static [Self] = chunk.leak();
        // Release: pairs with `from_index`.
        CHUNKS[number].store(chunk.as_ptr().cast_mut(), Release);
        chunk[1..].iter().rev().for_each(Self::give_shared);
        &chunk[0]
    }

    #[cold]
    pub fn give_shared(&'static self) {
        // SAFETY: the slot is free and static. The pointer is made from the whole slot, as `take_shared` needs.
        unsafe { FREE.push(NonNull::from(self).byte_add(offset_of!(Self, next)).cast()) }
    }

    /// The slot with this index, if it is in use.
    #[inline(always)]
    pub fn from_index(index: u32) -> Option<&'static Self> {
        let chunk = NonNull::new(CHUNKS.get(index as usize / CHUNK)?.load(Acquire))?;
        // SAFETY: a published chunk is that long, and is never freed.
        let slot = unsafe { chunk.add(index as usize % CHUNK).as_ref() };
        slot.lane().map(|_| slot)
    }

    #[inline(always)]
    pub fn index(&self) -> u32 {
        self.index
    }

    #[inline(always)]
    pub fn begin(&'static self, lane: &'static Lane, focus: Option<LinkId>) -> &'static Self {
        self.lane.store(ptr::from_ref(lane).cast_mut(), Relaxed);
        self.focus.store(focus.map_or(NO_FOCUS, |link| link.0), Relaxed);
        self.operation.reset();
        self
    }

    /// Ends a use.
    ///
    /// # Safety
    /// The caller owns the request, and its operation is done.
    #[inline(always)]
    pub unsafe fn end(&self) {
        // SAFETY: the caller owns the request.
        drop(unsafe { &mut *self.keepsake.get() }.take_if(|_| true));
        self.life.store(self.life().wrapping_add(1), Relaxed);
        self.lane.store(ptr::null_mut(), Relaxed);
    }

    /// # Safety
    /// The caller owns the request.
    pub unsafe fn keep(&self, keepsake: Keepsake) {
        // SAFETY: the caller's promise.
        unsafe { *self.keepsake.get() = Some(keepsake) };
    }

    #[inline(always)]
    pub fn lane(&self) -> Option<&'static Lane> {
        // SAFETY: only static lanes are stored.
        unsafe { self.lane.load(Relaxed).as_ref() }
    }

    #[inline(always)]
    pub fn focus(&self) -> LinkId {
        LinkId(self.focus.load(Relaxed))
    }

    #[inline(always)]
    pub fn life(&self) -> u32 {
        self.life.load(Relaxed)
    }

    /// Whether the use numbered `life` is still unfinished. Under its lane's claim, that then stays so.
    pub fn is_unfinished(&self, life: u32) -> bool {
        // In this order: a later use was reset, with release, after the count had moved on.
        !self.operation.is_done() && self.life() == life
    }
}

/// Free slots that one lane keeps to itself, so that taking one needs no atomic exchange.
#[derive(Default)]
pub struct Spares(Option<&'static Slot>);

/// Slots on their way back to a lane, already linked together.
#[derive(Clone, Copy)]
pub struct Spent {
    first: &'static Slot,
    last: &'static Slot,
}

impl Slot {
    #[inline(always)]
    fn link_to(&self, next: Option<&'static Slot>) {
        self.next.store(next.map_or(0, |next| ptr::from_ref(next).expose_provenance()), Relaxed);
    }
}

impl Spent {
    #[inline(always)]
    pub fn new(slot: &'static Slot) -> Self {
        Self { first: slot, last: slot }
    }

    /// Slots are reused in the order that they are added, which keeps a window's slots in address order.
    #[inline(always)]
    pub fn add(&mut self, slot: &'static Slot) {
        std::mem::replace(&mut self.last, slot).link_to(Some(slot));
    }

    #[cold]
    pub fn give_shared(self) {
        let mut spares = Spares::default();
        spares.give(self);
        spares.give_back_all();
    }
}

impl Spares {
    #[inline(always)]
    pub fn take(&mut self) -> &'static Slot {
        let Some(slot) = self.0 else { return Slot::take_shared() };
        // SAFETY: `link_to` stored the address of a static slot, or 0.
        self.0 = unsafe { ptr::with_exposed_provenance::<Slot>(slot.next.load(Relaxed)).as_ref() };
        slot
    }

    #[inline(always)]
    pub fn give(&mut self, Spent { first, last }: Spent) {
        last.link_to(self.0.replace(first));
    }

    pub fn give_back_all(&mut self) {
        while self.0.is_some() {
            self.take().give_shared();
        }
    }
}
