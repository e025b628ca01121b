//! Single-copy transfers in which both processes do a share of the copying.
//!
//! The receiver cuts a read into pieces and takes them from the front. A sender that happens to be polling
//! takes them from the back, and one that is computing holds nothing up.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Access, RemoteKey, Span, Token};

use crate::peer_memory::{Location, PeerMemory, Way};
use crate::ring::Line;

/// Bounds the time that one poll takes, while the system call stays under 5% of it.
pub const LARGEST_PIECE: usize = 512 << 10;
const PIECE_ALIGNMENT: usize = 4096;

/// The read under way on one link, where its sender can see it.
#[repr(C)]
pub struct Job {
    terms: Line<JobTerms>,
    /// Twice the number of pieces that the sender has finished with, plus one if any of them failed.
    helped: Line<AtomicU64>,
    /// The sender has closed the link, and its memory may be anything by now.
    revoked: AtomicU64,
    /// The receiver is in the middle of a piece.
    copying: AtomicU64,
}

impl Job {
    /// As the receiver: runs a copy from the sender's memory. Says whether it worked and the bytes were still lent.
    fn guard(&self, copy: impl FnOnce() -> bool) -> bool {
        self.copying.store(1, SeqCst);
        let copied = self.revoked.load(SeqCst) == 0 && copy();
        fence(SeqCst);
        let lent = self.revoked.load(Relaxed) == 0;
        self.copying.store(0, Release);
        copied && lent
    }

    /// As the sender: takes back everything exposed. Says whether the receiver is still copying a piece.
    pub fn revoke(&self) -> bool {
        self.revoked.store(1, SeqCst);
        fence(SeqCst);
        self.copying.load(Acquire) != 0
    }
}

#[repr(C)]
struct JobTerms {
    /// A [`Claims`].
    claims: AtomicU64,
    exposure: AtomicU64,
    start: AtomicU64,
    len: AtomicU64,
    destination: [AtomicU64; 2],
}

/// The pieces `front..back` are unclaimed. The serial keeps a stale claim off a later job.
#[derive(Clone, Copy)]
struct Claims {
    serial: u16,
    front: usize,
    back: usize,
}

const PIECE_BITS: u32 = 24;

impl Claims {
    fn unpack(word: u64) -> Self {
        let field = |index: u32| (word >> (index * PIECE_BITS)) as usize % (1 << PIECE_BITS);
        Self { serial: field(2) as u16, front: field(1), back: field(0) }
    }

    fn pack(self) -> u64 {
        u64::from(self.serial) << (2 * PIECE_BITS) | (self.front as u64) << PIECE_BITS | self.back as u64
    }
}

/// Longer reads, of 8 TiB, have more pieces than [`Claims`] can count.
pub const LONGEST_READ: usize = (LARGEST_PIECE << PIECE_BITS) - LARGEST_PIECE;

fn piece_size(len: usize) -> usize {
    len.div_ceil(2).next_multiple_of(PIECE_ALIGNMENT).clamp(PIECE_ALIGNMENT, LARGEST_PIECE)
}

fn piece_count(len: usize) -> usize {
    len.div_ceil(piece_size(len)).max(1)
}

/// The offset and bytes of one piece of `whole`.
fn piece(whole: Span, index: usize) -> Option<(usize, Span)> {
    let size = piece_size(whole.len);
    let offset = Some(index * size).filter(|&offset| offset < whole.len)?;
    Some((offset, whole.part(offset, size.min(whole.len - offset))))
}

/// A key is the bytes' location and the number of their exposure.
pub fn location(RemoteKey([address, arena, _]): RemoteKey) -> Location {
    Location { address, arena }
}

#[derive(Clone, Copy)]
struct Read {
    from: RemoteKey,
    /// Where in the exposure it begins.
    start: usize,
    into: Span,
    token: Token,
}

/// What one step of a read came to.
pub enum Step {
    /// There is nothing to do until the sender finishes its piece.
    Waiting,
    Copied,
    Ended(Token, bool),
}

/// The receiving side of a link's reads.
pub struct Reader {
    reads: heap::Vec<Read>,
    /// Index of the read that the job describes, if `begun`.
    current: usize,
    begun: bool,
    failed: bool,
    serial: u16,
    /// Pieces of the current read that we have taken.
    taken: usize,
}

impl Default for Reader {
    fn default() -> Self {
        Self { reads: heap::Vec::new_in(Heap), current: 0, begun: false, failed: false, serial: 0, taken: 0 }
    }
}

impl Reader {
    pub fn is_idle(&self) -> bool {
        self.reads.is_empty()
    }

    pub fn push(&mut self, access: Access, token: Token) {
        self.reads.push(Read { from: access.key, start: access.offset, into: access.local, token });
    }

    /// Shows the next read to the sender, if none is showing. Says how long it is.
    pub fn begin(&mut self, job: &Job) -> Option<usize> {
        let Read { from, start, into, .. } = *self.reads.get(self.current).filter(|_| !self.begun)?;
        (self.begun, self.failed, self.taken, self.serial) = (true, false, 0, self.serial.wrapping_add(1));
        let (terms, destination) = (&job.terms.0, Location::of(into));
        job.helped.0.store(0, Relaxed);
        terms.exposure.store(from.0[2], Relaxed);
        terms.start.store(start as u64, Relaxed);
        terms.len.store(into.len as u64, Relaxed);
        terms.destination[0].store(destination.address, Relaxed);
        terms.destination[1].store(destination.arena, Relaxed);
        // The first piece is ours from the start, which saves a trip to the line that the sender now wants.
        let claims = Claims { serial: self.serial, front: 1, back: piece_count(into.len) };
        // Release: pairs with `Exposures::help`.
        terms.claims.store(claims.pack(), Release);
        Some(into.len)
    }

    /// Copies one piece of the read that has begun, or ends it.
    ///
    /// # Safety
    /// Every pushed destination is still lent to us.
    pub unsafe fn step(&mut self, job: &Job, memory: &mut PeerMemory) -> Step {
        let Read { from, start, into, token } = self.reads[self.current];
        let pieces = piece_count(into.len);
        let mut copy = |index: usize| {
            let Some((offset, part)) = piece(into, index) else { return true };
            // SAFETY: the caller's promise, and the key shows that the sender has lent its bytes.
            job.guard(|| unsafe { memory.copy(Way::FromPeer, part, location(from), start + offset) })
        };
        let claim_next = |word: u64| {
            let claims = Claims::unpack(word);
            (claims.front < claims.back).then(|| Claims { front: claims.front + 1, ..claims }.pack())
        };
        if self.taken == 0 || job.terms.0.claims.try_update(Relaxed, Relaxed, claim_next).is_ok() {
            self.failed = self.failed || !copy(self.taken);
            self.taken += 1;
            if self.taken < pieces {
                return Step::Copied;
            }
        }
        // Acquire: pairs with `Exposures::help`, so the sender's bytes are here and it will write no more.
        let helped = job.helped.0.load(Acquire);
        if self.taken + ((helped / 2) as usize) < pieces {
            return Step::Waiting;
        }
        let succeeded = !self.failed && (helped.is_multiple_of(2) || (self.taken..pieces).all(copy));
        (self.current, self.begun) = (self.current + 1, false);
        if self.current * 2 >= self.reads.len() {
            self.reads.drain(..std::mem::take(&mut self.current));
        }
        Step::Ended(token, succeeded)
    }

    /// Stops the sender from taking more pieces. Says whether it is still writing one.
    pub fn abandon(&mut self, job: &Job) -> bool {
        let Some(read) = self.reads.get(self.current).filter(|_| self.begun) else { return false };
        let pieces = piece_count(read.into.len);
        let close = |word| Some(Claims { front: Claims::unpack(word).back, ..Claims::unpack(word) }.pack());
        let back = Claims::unpack(job.terms.0.claims.try_update(Relaxed, Relaxed, close).unwrap_or(0)).back;
        back + ((job.helped.0.load(Acquire) / 2) as usize) < pieces
    }
}

/// The sending side: what one link's peer may read.
pub struct Exposures {
    spans: heap::Vec<Option<Span>>,
    vacant: heap::Vec<usize>,
    /// Our writes to the peer have failed, so it does all the copying.
    cannot_help: bool,
}

impl Default for Exposures {
    fn default() -> Self {
        Self { spans: heap::Vec::new_in(Heap), vacant: heap::Vec::new_in(Heap), cannot_help: false }
    }
}

impl Exposures {
    pub fn is_empty(&self) -> bool {
        self.spans.len() == self.vacant.len()
    }

    pub fn add(&mut self, span: Span) -> RemoteKey {
        let number = self.vacant.pop().unwrap_or(self.spans.len());
        self.spans.resize(self.spans.len().max(number + 1), None);
        self.spans[number] = Some(span);
        let Location { address, arena } = Location::of(span);
        RemoteKey([address, arena, number as u64])
    }

    pub fn remove(&mut self, key: RemoteKey) {
        let number = key.0[2] as usize;
        if self.spans.get_mut(number).and_then(Option::take).is_some() {
            self.vacant.push(number);
        }
    }

    /// Copies one piece of the peer's job, if one is going. Says whether it took one.
    pub fn help(&mut self, job: &Job, memory: &mut PeerMemory) -> bool {
        let terms = &job.terms.0;
        // Acquire: pairs with `Reader::begin`. The terms hold for as long as this word does.
        let word = terms.claims.load(Acquire);
        let claims = Claims::unpack(word);
        if claims.front >= claims.back || self.cannot_help {
            return false;
        }
        let [address, arena] = terms.destination.each_ref().map(|word| word.load(Relaxed));
        let (destination, len) = (Location { address, arena }, terms.len.load(Relaxed) as usize);
        let exposed = self.spans.get(terms.exposure.load(Relaxed) as usize).copied().flatten();
        let start = terms.start.load(Relaxed) as usize;
        let wanted = exposed
            .filter(|span| start <= span.len && len <= span.len - start)
            .map(|span| span.part(start, len));
        let Some((offset, part)) = wanted.and_then(|span| piece(span, claims.back - 1)) else {
            return false;
        };
        let claimed = Claims { back: claims.back - 1, ..claims }.pack();
        if !memory.reaches(destination)
            || terms.claims.compare_exchange(word, claimed, AcqRel, Relaxed).is_err()
        {
            return false;
        }
        // SAFETY: the bytes are exposed, and the peer waits for every piece that we claim.
        self.cannot_help = !unsafe { memory.copy(Way::ToPeer, part, destination, offset) };
        // Release: pairs with `Reader::step`.
        job.helped.0.fetch_add(2 + u64::from(self.cannot_help), Release);
        true
    }
}
