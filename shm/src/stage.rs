//! Memory in which each member of a host posts bytes for all the others, for their collectives.
//!
//! Members go through the same *rounds*, numbered by a position that only grows. A post is marked with its
//! position, and its memory is used again once every member has said that it is past that round. Nothing here
//! waits: a caller is told whom to wait for.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::time::Instant;

use rustix::mm::{Advice, madvise};
use weft_fabric::Span;

use crate::chooser::Chooser;
use crate::copy;
use crate::flags::{BarrierFlags, MOST_MEMBERS, SleepBits};
use crate::ring::Line;
use crate::segment::{self, AllAtomic, Segment};

/// How many rounds a member can be ahead of the slowest, with short posts and with long ones.
const CELLS: usize = 32;
const SHELVES: usize = 4;
const SHELF: usize = 256 << 10;
/// A post begins at a multiple of this within its shelf.
const NOTCH: usize = 16 << 10;
/// The largest page of any supported machine.
const PAGE: usize = 64 << 10;
/// The low bits of a position count the rounds of an act.
const ROUND_BITS: u32 = 16;

/// Acts of this size or more are timed, in classes that each cover a factor of four.
const TIMED: u64 = 64 << 10;
const CLASSES: usize = 4;

/// A short post shares a line with its mark.
#[repr(C, align(256))]
struct Cell {
    mark: AtomicU64,
    /// The act's signature, above a byte that is 0 for a post in `bytes`, or one more than its notch among
    /// all the shelves.
    label: AtomicU64,
    bytes: [AtomicU8; 240],
}

/// What one member writes, but for the bits of those who sleep until it acts.
#[repr(C)]
struct Desk {
    cells: [Cell; CELLS],
    /// It has finished with every round before this.
    position: Line<AtomicU64>,
    sleepers: [AtomicU64; MOST_MEMBERS / 64],
    /// In the first member's: the way to write the posts of a long act.
    way: AtomicU64,
    failure: AtomicU64,
    note_len: AtomicU64,
    note: [AtomicU8; Stage::LONGEST_NOTE],
}

// SAFETY: every field is made of atomic integers.
unsafe impl AllAtomic for Desk {}

/// Why there is no room for a post.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// This member is not yet past the round at this position.
    Laggard(usize, u64),
    /// The memory cannot be had.
    NoMemory,
}

#[derive(Default)]
struct Shelf {
    /// The position of its latest post.
    used: AtomicU64,
    /// Where that ends.
    end: AtomicUsize,
    committed: AtomicUsize,
}

/// One member's view of a stage. One thread at a time uses it; more would get wrong bytes, but no worse.
pub struct Stage {
    segment: Segment<Desk>,
    desks: usize,
    shelves_at: usize,
    me: usize,
    position: AtomicU64,
    signature: AtomicU64,
    /// The least that each other member's position can be, and the least of those when last looked at.
    known: Box<[AtomicU64]>,
    slowest: AtomicU64,
    /// The position of the latest post in each of our cells.
    used: [AtomicU64; CELLS],
    shelves: [Shelf; SHELVES],
    /// Where this round's post is, as in a label.
    place: AtomicU8,
    /// Whether our processor was shared when the latest long act began.
    crowded: AtomicBool,
    trials: Mutex<Trials>,
}

/// Which way is quicker depends on where the members sit, so the first member times both and tells the rest.
#[derive(Default)]
struct Trials {
    choosers: [Chooser<{ copy::WAYS }>; CLASSES],
    /// When the act under way began, and its class.
    current: Option<(Instant, usize)>,
}

/// Most acts have two rounds at most, and so follow one another.
#[inline(always)]
fn cell_at(position: u64) -> usize {
    (2 * (position >> ROUND_BITS) + position) as usize % CELLS
}

impl Stage {
    /// The most bytes in a post.
    pub const LARGEST_POST: usize = SHELF;
    /// The most bytes in a note.
    pub const LONGEST_NOTE: usize = 1024;

    /// Where the desks begin, after a barrier's flags and the verdict, and where they end.
    fn desk_offsets(members: usize) -> (usize, usize) {
        let start = (BarrierFlags::size(members) + size_of::<u64>()).next_multiple_of(align_of::<Desk>());
        (start, start + members * size_of::<Desk>())
    }

    fn size(members: usize) -> usize {
        Self::desk_offsets(members).1.next_multiple_of(PAGE) + members * SHELVES * SHELF
    }

    /// The memory for a stage and a barrier of so many members, to be given to each. Shelves take none yet.
    pub fn create(members: usize) -> io::Result<OwnedFd> {
        if members > MOST_MEMBERS {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let file = segment::create(Self::size(members))?;
        segment::commit(&file, 0, Self::desk_offsets(members).1)?;
        Ok(file)
    }

    /// Joins as member `me`.
    pub fn join(file: impl AsFd, members: usize, me: usize) -> io::Result<Self> {
        let (desks, end) = Self::desk_offsets(members);
        Ok(Self {
            segment: Segment::map(file, Self::size(members))?,
            desks,
            shelves_at: end.next_multiple_of(PAGE),
            me,
            position: (1 << ROUND_BITS).into(),
            signature: 0.into(),
            known: (0..members).map(|member| if member == me { u64::MAX } else { 1 }.into()).collect(),
            slowest: 1.into(),
            used: Default::default(),
            shelves: Default::default(),
            place: 0.into(),
            crowded: false.into(),
            trials: Mutex::default(),
        })
    }

    /// Agrees on whether the stage is to be used: the first member to say decides.
    pub fn settle(&self, usable: bool) -> bool {
        let span = self.span(self.desks - size_of::<u64>(), size_of::<u64>());
        // SAFETY: it is aligned, within the mapping, and only ever used as an atomic.
        let verdict = unsafe { AtomicU64::from_ptr(span.pointer().cast()) };
        verdict
            .compare_exchange(0, 1 + u64::from(usable), AcqRel, Acquire)
            .map_or_else(|first| first == 2, |_| usable)
    }

    #[inline(always)]
    fn span(&self, offset: usize, len: usize) -> Span {
        self.segment.span(offset, len).expect("there is room for each member")
    }

    #[inline(always)]
    fn desk(&self, member: usize) -> &Desk {
        // SAFETY: it is aligned and within the mapping, and tolerates any concurrent write.
        unsafe { &*self.span(self.desks + member * size_of::<Desk>(), size_of::<Desk>()).pointer().cast() }
    }

    fn shelf(&self, member: usize, notch: usize, len: usize) -> Option<Span> {
        let start = self.shelves_at + member * SHELVES * SHELF + notch * NOTCH;
        (notch * NOTCH + len <= SHELVES * SHELF).then(|| self.span(start, len))
    }

    /// The number of this round's cell.
    #[inline(always)]
    fn cell(&self) -> usize {
        cell_at(self.position.load(Relaxed))
    }

    /// Begins an act, whose size in bytes is also its signature. `crowded` says whether our processor is shared.
    #[inline(always)]
    pub fn open(&self, size: u64, crowded: impl FnOnce() -> bool) {
        self.signature.store(size << 8, Relaxed);
        if self.is_timed() {
            self.crowded.store(crowded(), Relaxed);
            if self.me == 0 {
                self.begin_trial(size);
            }
        }
    }

    #[inline(always)]
    fn is_timed(&self) -> bool {
        copy::HAS_WAYS && self.signature.load(Relaxed) >= TIMED << 8
    }

    /// A crowded member's time shows when the others ran, not how well they copied. Believing it costs up to half.
    fn begin_trial(&self, size: u64) {
        let Ok(mut trials) = self.trials.try_lock() else { return };
        let crowded = self.crowded.load(Relaxed);
        let class = ((size / TIMED).max(1).ilog(4) as usize).min(CLASSES - 1);
        let way = if crowded { copy::Way::Vectors as u64 } else { trials.choosers[class].choice() as u64 };
        if self.desk(0).way.load(Relaxed) != way {
            self.desk(0).way.store(way, Relaxed);
        }
        trials.current = (!crowded).then(|| (Instant::now(), class));
    }

    fn end_trial(&self) {
        let Ok(mut trials) = self.trials.try_lock() else { return };
        if let Some((start, class)) = trials.current.take() {
            let cost = start.elapsed().as_nanos() as f32 / self.signature.load(Relaxed) as f32;
            let chooser = &mut trials.choosers[class];
            chooser.record(chooser.choice(), cost);
        }
    }

    /// Copies to part of [`Self::room`].
    ///
    /// # Safety
    /// `from` is readable, apart from `room` and as long.
    #[inline(always)]
    pub unsafe fn put(&self, from: Span, room: Span) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_timed() {
                true => copy::Way::numbered(self.desk(0).way.load(Relaxed)).copy(from, room),
                false => weft_fabric::Buffer::from(from).pack(0, room),
            }
        }
    }

    /// Where to write this round's post.
    #[inline(always)]
    pub fn room(&self, len: usize) -> Result<Span, Obstacle> {
        self.require_past(self.used[self.cell()].load(Relaxed))?;
        let bytes = &self.desk(self.me).cells[self.cell()].bytes;
        self.place.store(0, Relaxed);
        if len <= bytes.len() { Ok(Span::new(bytes.as_ptr().cast(), len)) } else { self.room_on_shelf(len) }
    }

    /// Takes the first shelf that is known to be free, so that few are ever touched, or else the oldest.
    /// A long act goes round all the memory instead, so that each line has left its readers' caches by then,
    /// unless members share a processor, whose cache would not hold all of theirs.
    fn room_on_shelf(&self, len: usize) -> Result<Span, Obstacle> {
        let goes_round = self.is_timed() && !self.crowded.load(Relaxed);
        let slowest = if goes_round { 1 } else { self.note_slowest() };
        let age = |&(_, shelf): &(usize, &Shelf)| shelf.used.load(Relaxed).max(slowest - 1);
        let (index, shelf) = self.shelves.iter().enumerate().min_by_key(age).expect("there are shelves");
        self.require_past(shelf.used.load(Relaxed))?;
        assert!(len <= SHELF);
        let after_last = shelf.end.load(Relaxed).next_multiple_of(NOTCH);
        let start = if goes_round && after_last + len <= SHELF { after_last } else { 0 };
        let (notch, end) = ((index * SHELF + start) / NOTCH, start + len);
        let room = self.shelf(self.me, notch, len).expect("it ends within its shelf");
        if end > shelf.committed.load(Relaxed) {
            // SAFETY: this only takes the pages now, so that a shortage is an error and not a SIGBUS.
            let taken = unsafe { madvise(room.pointer().sub(start).cast(), end, Advice::LinuxPopulateWrite) };
            if taken.is_err_and(|error| [rustix::io::Errno::NOMEM, rustix::io::Errno::FAULT].contains(&error))
            {
                return Err(Obstacle::NoMemory);
            }
            shelf.committed.store(end, Relaxed);
        }
        shelf.used.store(self.position.load(Relaxed), Relaxed);
        shelf.end.store(end, Relaxed);
        self.place.store(notch as u8 + 1, Relaxed);
        Ok(room)
    }

    fn note_slowest(&self) -> u64 {
        let slowest = self.known.iter().map(|known| known.load(Relaxed)).min().unwrap_or(1);
        self.slowest.store(slowest, Relaxed);
        slowest
    }

    #[inline(always)]
    fn require_past(&self, position: u64) -> Result<(), Obstacle> {
        if self.slowest.load(Relaxed) > position { Ok(()) } else { self.find_laggard(position) }
    }

    fn find_laggard(&self, position: u64) -> Result<(), Obstacle> {
        let lags =
            |&member: &usize| self.known[member].load(Relaxed) <= position && !self.is_past(member, position);
        let laggard = (0..self.known.len()).find(lags);
        self.note_slowest();
        laggard.map_or(Ok(()), |member| Err(Obstacle::Laggard(member, position)))
    }

    /// Whether `member` has finished with the round at `position`.
    pub fn is_past(&self, member: usize, position: u64) -> bool {
        // Acquire: pairs with `move_to`, after which it reads nothing of earlier rounds.
        let theirs = self.desk(member).position.0.load(Acquire);
        self.known[member].store(theirs.max(self.known[member].load(Relaxed)), Relaxed);
        theirs > position
    }

    /// Lets the others read what was written to [`Self::room`].
    #[inline(always)]
    pub fn post(&self) {
        let (cell, position) = (&self.desk(self.me).cells[self.cell()], self.position.load(Relaxed));
        self.used[self.cell()].store(position, Relaxed);
        cell.label.store(self.signature.load(Relaxed) | u64::from(self.place.load(Relaxed)), Relaxed);
        // Release: pairs with `arrival`.
        cell.mark.store(position, Release);
    }

    /// A test of whether `member` has posted in this round.
    #[inline(always)]
    pub fn arrival(&self, member: usize) -> impl Fn() -> bool + Copy {
        let (cell, position) = (&self.desk(member).cells[self.cell()], self.position.load(Relaxed));
        move || cell.mark.load(Acquire) == position
    }

    /// Whether `member` has finished with this round, and so will not post in it if it has not.
    pub fn has_left(&self, member: usize) -> bool {
        self.is_past(member, self.position.load(Relaxed))
    }

    /// A post that has arrived, unless its act has another signature.
    #[inline(always)]
    pub fn read(&self, member: usize, len: usize) -> Option<Span> {
        if member != self.me {
            self.known[member].store(self.position.load(Relaxed), Relaxed);
        }
        self.post_in(self.cell(), member, len)
    }

    /// Keeps this round's post, which has been made, until every member is past the next round.
    pub fn prolong(&self) {
        let next = self.position.load(Relaxed) + 1;
        self.used[self.cell()].store(next, Relaxed);
        if let Some(notch) = usize::from(self.place.load(Relaxed)).checked_sub(1) {
            self.shelves[notch * NOTCH / SHELF].used.store(next, Relaxed);
        }
    }

    /// A prolonged post that had arrived in the round before.
    pub fn recall(&self, member: usize, len: usize) -> Option<Span> {
        self.post_in(cell_at(self.position.load(Relaxed) - 1), member, len)
    }

    #[inline(always)]
    fn post_in(&self, cell: usize, member: usize, len: usize) -> Option<Span> {
        let cell = &self.desk(member).cells[cell];
        match cell.label.load(Relaxed) ^ self.signature.load(Relaxed) {
            0 if len <= cell.bytes.len() => Some(Span::new(cell.bytes.as_ptr().cast(), len)),
            place @ 1..=255 => self.shelf(member, place as usize - 1, len),
            _ => None,
        }
    }

    /// Ends a round.
    #[inline(always)]
    pub fn turn(&self) {
        self.move_to(self.position.load(Relaxed) + 1);
    }

    /// Ends a round and its act, however many rounds the others think that it has.
    #[inline(always)]
    pub fn close(&self) {
        if self.is_timed() && self.me == 0 {
            self.end_trial();
        }
        self.move_to(((self.position.load(Relaxed) >> ROUND_BITS) + 1) << ROUND_BITS);
    }

    #[inline(always)]
    fn move_to(&self, position: u64) {
        self.position.store(position, Relaxed);
        self.desk(self.me).position.0.store(position, Release);
    }

    /// A bit for each member that sleeps until `member` posts or turns.
    #[inline(always)]
    pub fn sleepers(&self, member: usize) -> SleepBits<'_> {
        SleepBits(&self.desk(member).sleepers[..self.known.len().div_ceil(64)])
    }

    /// Leaves a number that says why we fail to post, and the first time a note. The next turn publishes them.
    pub fn explain(&self, failure: u32, note: &[u8]) {
        let desk = self.desk(self.me);
        if desk.note_len.load(Relaxed) == 0 {
            desk.note.iter().zip(note).for_each(|(byte, &value)| byte.store(value, Relaxed));
            // Release: pairs with `explanation`.
            desk.note_len.store(note.len() as u64, Release);
        }
        desk.failure.store(u64::from(failure) + 1, Relaxed);
    }

    /// What `member` last gave [`Self::explain`], if anything.
    pub fn explanation(&self, member: usize) -> Option<(u32, Vec<u8>)> {
        let desk = self.desk(member);
        let note = desk.note.iter().take(desk.note_len.load(Acquire) as usize).map(|byte| byte.load(Relaxed));
        Some((desk.failure.load(Relaxed).checked_sub(1)? as u32, note.collect()))
    }
}
