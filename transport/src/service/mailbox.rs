//! How other threads reach the service thread without ever waiting for it.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
};
use weft_fabric::{Bell, Link, LinkId};
use weft_protocol::{ContextId, Generation};

use super::PortRequest;
use super::message::Attempt;
use super::sockets::Spare;
use crate::closable::Closable;
use crate::collective::Ledger;
use crate::engine::Stack;
use crate::inspect::{Briefing, Listing, LongWait};
use crate::members::Members;

/// The longest that a frame is held back for others to join it.
const HOLDING_TIME: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000 };

/// A shared file that no one has taken in this time came too late to be wanted.
const UNCLAIMED: Duration = Duration::from_secs(60);

/// Something for the service thread to do.
pub enum Errand {
    /// Open a link for a lane.
    Link {
        link: LinkId,
        lane: usize,
    },
    /// A receive waits for this peer.
    Expect(LinkId),
    Broken {
        link: LinkId,
        generation: Generation,
        cause: io::Error,
    },
    Violation {
        link: LinkId,
        what: &'static str,
    },
    /// A fabric that takes its time has finished its side of a link.
    Completed {
        link: LinkId,
        attempt: Attempt,
        made: io::Result<Link>,
    },
    /// Ask this peer's service thread to take in what we have sent.
    Nudge(LinkId),
    /// These members can satisfy a wildcard in this context.
    Enrol(ContextId, Arc<Members>),
    /// The group is gone. Unless `unused`, a wildcard may still wait in it.
    Withdraw {
        context: ContextId,
        unused: bool,
    },
    Port(PortRequest),
    WildcardWaits(ContextId),
    /// Answer doubts about a group's collectives from this.
    Ledger(Arc<Ledger>),
    /// A collective waits for a message.
    Audit,
    /// Give a peer a file, or tell it that there is none.
    Share {
        link: LinkId,
        token: ContextId,
        file: Option<OwnedFd>,
    },
    /// Have a peer end its job with this exit code.
    Abort(LinkId, i32),
    /// Show this to whoever inspects the process, for as long as it lasts.
    Group(Weak<Listing>),
    Wait(Weak<LongWait>),
    Brief(Sender<Briefing>),
    /// Say goodbye to every peer, then drop the sender.
    Finish(Sender<()>),
    Stop,
}

pub struct Wires {
    pub bell: Bell,
    pub flush_timer: OwnedFd,
    pub spare: Spare,
}

pub struct Mailbox {
    pub(super) errands: Stack<Errand>,
    pub(super) wires: Closable<Wires>,
    /// The service thread is checking on busy lanes.
    pub(super) minding: AtomicBool,
    /// A sleeper or a future has begun to depend on it.
    pub(super) called: AtomicBool,
    pub(super) flush_timer_running: AtomicBool,
    /// When it was last set, in nanoseconds after `origin`.
    flush_timer_set: AtomicU64,
    origin: Instant,
    pub(super) audit_due: AtomicBool,
    pub(super) awake: AtomicBool,
    /// Counts the errands posted quietly.
    unhurried: AtomicU8,
    shared: Mutex<HashMap<ContextId, (Instant, Option<OwnedFd>)>>,
}

impl Mailbox {
    pub fn new() -> io::Result<Self> {
        let flush_timer =
            timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
        Ok(Self {
            errands: Stack::default(),
            wires: Closable::new(Arc::new(Wires { bell: Bell::new()?, flush_timer, spare: Spare::new()? })),
            minding: AtomicBool::new(false),
            called: AtomicBool::new(false),
            flush_timer_running: AtomicBool::new(false),
            flush_timer_set: AtomicU64::new(0),
            origin: Instant::now(),
            audit_due: AtomicBool::new(false),
            awake: AtomicBool::new(true),
            unhurried: AtomicU8::new(0),
            shared: Mutex::default(),
        })
    }

    fn ring(&self) {
        self.wires.with(|wires| wires.bell.ring());
    }

    pub fn post(&self, errand: Errand) {
        self.errands.push(errand);
        self.ring();
    }

    /// Posts something that can wait until the service thread next wakes. Now and then one wakes it, so that they
    /// do not pile up.
    pub fn post_quietly(&self, errand: Errand) {
        self.errands.push(errand);
        if self.unhurried.fetch_add(1, Relaxed) == u8::MAX {
            self.ring();
        }
    }

    /// A lane has transfers that must go on even if the application turns away.
    #[inline]
    pub fn ask_for_minding(&self) {
        weft_fabric::barrier::light();
        if !self.minding.load(Relaxed) && !self.minding.swap(true, Relaxed) {
            self.ring();
        }
    }

    /// A collective has begun to wait for a send or receive, which its peer may never match.
    #[inline]
    pub fn ask_for_audit(&self) {
        if !self.audit_due.load(Relaxed) && !self.audit_due.swap(true, Relaxed) {
            self.post(Errand::Audit);
        }
    }

    /// Whether the service thread is running, and so may hold a lane.
    pub fn is_attended(&self) -> bool {
        self.awake.load(Relaxed)
    }

    /// Asks the service thread to keep watch for those who depend on it.
    pub fn call(&self) {
        self.called.store(true, Relaxed);
        self.ring();
    }

    /// A lane has begun to hold frames. If it is `alone` in that, a timer that is running out is put back,
    /// which costs a fraction of what its going off does.
    pub fn start_flush_timer(&self, alone: impl FnOnce() -> bool) {
        let now = self.origin.elapsed().as_nanos() as u64;
        let running_out = now > self.flush_timer_set.load(Relaxed) + HOLDING_TIME.tv_nsec as u64 / 2;
        if !self.flush_timer_running.swap(true, std::sync::atomic::Ordering::SeqCst) || running_out && alone()
        {
            self.flush_timer_set.store(now, Relaxed);
            let once = Itimerspec { it_interval: Timespec::default(), it_value: HOLDING_TIME };
            self.wires.with(|wires| timerfd_settime(&wires.flush_timer, TimerfdTimerFlags::empty(), &once));
        }
    }

    pub(super) fn put_shared(&self, token: ContextId, file: Option<OwnedFd>) {
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        shared.retain(|_, (since, _)| since.elapsed() < UNCLAIMED);
        shared.insert(token, (Instant::now(), file));
    }

    /// What a peer shared under `token`, once that has arrived.
    pub fn take_shared(&self, token: ContextId) -> Option<Option<OwnedFd>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner).remove(&token).map(|(_, file)| file)
    }

    pub fn close(&self) {
        self.wires.close();
        self.errands.take().for_each(drop);
        self.shared.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
