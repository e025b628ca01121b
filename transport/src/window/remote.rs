//! Accesses to a part that only the engine reaches.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use smallvec::SmallVec;
use weft_fabric::{Action, Buffer, Span};

use super::call::{self, MANY_STRIPES, MOST_BYTES, Stripe};
use super::{Change, Transfer, Window};
use crate::raw::Request;
use crate::{Rank, Result};

/// A run this long is worth a put or get of its own, which costs a system call or a work request.
const LONG_RUN: usize = 4096;
/// An origin waits for a target each time that it has spent this much memory on accesses to it.
const MOST_UNANSWERED: u64 = 1 << 20;
/// About what the engine spends on one.
const COST_OF_ACCESS: usize = 256;

/// Running totals of the cost of the accesses to one member.
#[derive(Default)]
pub(super) struct Backlog {
    started: AtomicU64,
    /// Up to the last that went on using the caller's buffers.
    borrowing: AtomicU64,
    flushed: AtomicU64,
}

impl Backlog {
    pub fn is_unflushed(&self) -> bool {
        self.started.load(Acquire) > self.flushed.load(Acquire)
    }

    pub fn holds_buffers(&self) -> bool {
        self.borrowing.load(Acquire) > self.flushed.load(Acquire)
    }
}

impl Window {
    /// Flushes those of the members whose backlogs are `due`.
    #[inline(always)]
    pub(super) fn settle(&self, ranks: impl Iterator<Item = Rank>, due: fn(&Backlog) -> bool) -> Result<()> {
        let Some(engine) = &self.engine else { return Ok(()) };
        let backlog = |rank: Rank| &self.members[rank.index()].backlog;
        let due: SmallVec<_, 8> = ranks
            .filter(|&rank| due(backlog(rank)))
            .map(|rank| (rank, backlog(rank).started.load(Acquire)))
            .collect();
        let flushed = engine.flush_each(due.iter().map(|&(rank, _)| rank));
        for (rank, started) in due {
            // Release: pairs with the loads above, in a thread that then has no need to flush.
            backlog(rank).flushed.fetch_max(started, Release);
        }
        flushed
    }

    /// # Safety
    /// As for [`Self::start`].
    #[inline(never)]
    pub(super) unsafe fn start_remotely(&self, transfer: Transfer<'_>) -> Result<Option<Request>> {
        let plain = if transfer.operand.is_some() {
            Change::Replace { element: 1 }
        } else {
            Change::Keep { element: 1 }
        };
        let mut sender = Sender {
            engine: self.engine.as_ref().expect("a part that is not mapped is open in the engine"),
            backlog: &self.members[transfer.rank.index()].backlog,
            // Attached memory is known only to its owner.
            copies: transfer.change.is_none() && self.size(transfer.rank) > 0,
            change: transfer.change.unwrap_or(plain),
            transfer,
            stripes: SmallVec::new(),
            sent: 0,
            listed: 0,
            borrowers: 0,
            last_borrower: None,
        };
        // SAFETY: the caller's promise.
        unsafe { sender.send() }
    }
}

/// Turns one transfer into the engine's accesses. Its `unsafe` methods rely on the promise of `Window::start`.
struct Sender<'a> {
    engine: &'a crate::Window,
    backlog: &'a Backlog,
    transfer: Transfer<'a>,
    change: Change,
    /// Whether the engine's puts and gets will do.
    copies: bool,
    /// The runs of the next call, which follow `sent` packed bytes and hold `listed`.
    stripes: SmallVec<Stripe, 2>,
    sent: usize,
    listed: usize,
    /// The accesses that go on using the caller's buffers.
    borrowers: usize,
    last_borrower: Option<Request>,
}

impl Sender<'_> {
    unsafe fn send(&mut self) -> Result<Option<Request>> {
        let Transfer { rank, target, operand, result, requested, .. } = self.transfer;
        let local = result.or(operand).unwrap_or(Buffer::EMPTY);
        // SAFETY: the caller's promise.
        unsafe {
            match target.span() {
                Some(run) if self.copies => self.copy(local, run.address)?,
                _ => {
                    let mut outcome = Ok(());
                    target.for_each_run(|run| {
                        if outcome.is_ok() {
                            outcome = self.add(local, run);
                        }
                    });
                    outcome.and_then(|()| self.call())?;
                }
            }
        }
        match self.borrowers {
            // SAFETY: a flush has no buffer.
            2.. if requested => unsafe { self.engine.start(None, Buffer::EMPTY, rank, 0) }.map(Some),
            _ => Ok(self.last_borrower.take_if(|_| requested)),
        }
    }

    unsafe fn add(&mut self, local: Buffer, mut run: Span) -> Result<()> {
        if let Some(local) = local.span().filter(|_| self.copies && run.len >= LONG_RUN) {
            // SAFETY: the caller's promise.
            return unsafe {
                self.call()?;
                self.copy(Buffer::contiguous(local.part(self.sent, run.len).pointer(), run.len), run.address)
            };
        }
        let most = self.change.piece(MOST_BYTES);
        while run.len > 0 {
            // Once there are many stripes, the call ends with the element.
            let room = match self.stripes.len() < MANY_STRIPES {
                true => most - self.listed,
                false => self.listed.next_multiple_of(self.change.element()) - self.listed,
            };
            let piece = Span { len: run.len.min(room), ..run };
            if piece.len > 0 && !self.stripes.last_mut().is_some_and(|stripe| stripe.extend(piece)) {
                self.stripes.push(Stripe::of(piece));
            }
            self.listed += piece.len;
            run = Span { address: run.address.wrapping_add(piece.len), len: run.len - piece.len };
            if piece.len == room {
                // SAFETY: the caller's promise.
                unsafe { self.call() }?;
            }
        }
        Ok(())
    }

    /// Puts or gets the next bytes.
    unsafe fn copy(&mut self, local: Buffer, offset: usize) -> Result<()> {
        let action = if self.change.writes() { Action::Write } else { Action::Read };
        // SAFETY: the caller's promise.
        let request = unsafe { self.engine.start(Some(action), local, self.transfer.rank, offset) }?;
        if let Some(owner) = local.span().is_none().then(self.transfer.keepsake).flatten() {
            // SAFETY: the request is ours.
            unsafe { request.keep(owner) };
        }
        self.sent += local.len();
        self.started(request, 0, true)
    }

    /// Sends the listed runs, if there are any.
    unsafe fn call(&mut self) -> Result<()> {
        let (Transfer { rank, operand, result, keepsake, .. }, start, len) =
            (self.transfer, self.sent, self.listed);
        if len == 0 {
            return Ok(());
        }
        let operand = operand.filter(|_| self.change.writes());
        let mut bytes = call::write(self.change, result.is_some(), &self.stripes, operand.map_or(0, |_| len));
        if let Some(operand) = operand {
            // SAFETY: the operand is readable and has these bytes, and room was left for them.
            unsafe {
                operand.pack(start, Span::new(bytes.spare_capacity_mut().as_mut_ptr().cast(), len));
                bytes.set_len(bytes.len() + len);
            }
        }
        let (reply, offset) = result.map_or((Buffer::EMPTY, 0), |result| (result.prefix(start + len), start));
        let (call, owner) = (Span::new(bytes.as_ptr(), bytes.len()), reply.span().is_none().then(keepsake));
        // SAFETY: the caller vouches for the result, and the request, which is ours, keeps the rest.
        let request = unsafe {
            let request = self.engine.call(call, reply, rank, offset)?;
            request.keep(Arc::new((bytes, owner)));
            request
        };
        self.stripes.clear();
        (self.sent, self.listed) = (start + len, 0);
        self.started(request, call.len, result.is_some())
    }

    /// Takes over a request that holds `bytes` of memory.
    fn started(&mut self, request: Request, bytes: usize, borrows: bool) -> Result<()> {
        let cost = (COST_OF_ACCESS + bytes) as u64;
        let total = self.backlog.started.fetch_add(cost, AcqRel) + cost;
        if request.is_done() || total % MOST_UNANSWERED < cost {
            // SAFETY: the request is ours alone.
            return unsafe { request.complete() }.map(drop);
        }
        let unwanted = if borrows {
            self.backlog.borrowing.fetch_max(total, Release);
            self.borrowers += 1;
            self.last_borrower.replace(request)
        } else {
            Some(request)
        };
        // SAFETY: the request is ours alone. The next flush reports any failure.
        unwanted.into_iter().for_each(|request| unsafe { request.detach() });
        Ok(())
    }
}

impl Drop for Sender<'_> {
    fn drop(&mut self) {
        // SAFETY: the request is ours alone.
        self.last_borrower.into_iter().for_each(|request| unsafe { request.detach() });
    }
}
