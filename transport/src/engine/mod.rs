//! The state that all of a process's threads share, none of it behind a lock that a send or a test takes.

mod claim;
mod command;
mod lane;
mod pace;
mod routes;
mod sleepers;
mod slot;
mod stack;
mod sync;
mod waiting;

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use weft_fabric::{Alarm, Fabric};
use weft_protocol::ContextId;

pub use self::command::{Command, LaneState, Watcher};
pub use self::lane::Lane;
pub use self::pace::Capacity;
use self::pace::Pace;
pub use self::routes::{EVERYWHERE, Opened, Route};
use self::sleepers::Sleepers;
pub use self::slot::{Keepsake, Slot, Spent};
pub use self::stack::Stack;
pub use self::sync::{adopt_thread, is_own_thread};
pub use self::waiting::Patience;
use crate::closable::Closable;
use crate::inspect::{Cause, Vigil};
use crate::peers::Peers;
use crate::service::{Errand, Identity, Mailbox};

/// Every process has the same number, since a context's lane is part of its id.
pub const LANES: usize = 4;
/// Most questions are answered sooner, and then need no one to keep watch.
const PROMPT_ANSWER: Duration = Duration::from_millis(1);

/// It is never freed, so that requests need no reference count; [`Engine::shut_down`] empties it.
pub struct Engine {
    pub lanes: [Lane; LANES],
    pub pace: CachePadded<Pace>,
    pub sleepers: Sleepers,
    pub alarm: Closable<Alarm>,
    /// Those that this process may use, for registering memory.
    pub fabrics: Closable<Vec<Arc<dyn Fabric>>>,
    pub mailbox: Mailbox,
    pub peers: Peers,
    pub identity: OnceLock<Identity>,
    pub trace: OnceLock<Closable<crate::trace::Writer>>,
    /// Each lane's poll count when a waiter on another lane last looked.
    polls_seen: [AtomicU32; LANES],
    /// Whether new groups are spread over the lanes.
    pub threaded: bool,
    /// Whether the settings choose shared memory within a host, and so allow a barrier to use it.
    pub prefers_shm: AtomicBool,
    /// How many collectives wait for one of the application's threads to poll.
    deferred: AtomicUsize,
    groups_made: AtomicUsize,
    finished: AtomicBool,
}

impl Engine {
    pub fn new(
        threaded: bool,
        capacity: Capacity,
        peers: Peers,
        fabrics: Vec<Arc<dyn Fabric>>,
    ) -> io::Result<&'static Self> {
        sync::can_interrupt_threads();
        let engine: &'static Self = Box::leak(Box::new(Self {
            lanes: std::array::from_fn(Lane::new),
            pace: Pace::new(capacity).into(),
            sleepers: Sleepers::default(),
            alarm: Closable::new(Arc::new(Alarm::new()?)),
            fabrics: Closable::new(Arc::new(fabrics)),
            mailbox: Mailbox::new()?,
            peers,
            identity: OnceLock::new(),
            trace: OnceLock::new(),
            polls_seen: Default::default(),
            threaded,
            prefers_shm: AtomicBool::new(false),
            deferred: AtomicUsize::new(0),
            groups_made: AtomicUsize::new(0),
            finished: AtomicBool::new(false),
        }));
        engine.lanes.iter().for_each(|lane| lane.belong_to(engine));
        Ok(engine)
    }

    pub fn lane_of(&'static self, context: ContextId) -> &'static Lane {
        &self.lanes[context.0 as usize % LANES]
    }

    /// The lane for a new group. A lane has its own links, so one thread is best served by one lane.
    pub fn next_lane(&self) -> usize {
        if self.threaded { (self.groups_made.fetch_add(1, Relaxed) + 1) % LANES } else { 0 }
    }

    pub fn open_lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| lane.open.load(Acquire))
    }

    /// Changes whenever the application polls.
    pub fn polls(&self) -> u32 {
        self.lanes.iter().fold(0, |sum, lane| sum.wrapping_add(lane.polls()))
    }

    /// One pass over everything. Says whether anything moved.
    pub fn sweep(&self) -> bool {
        self.open_lanes().fold(false, |moved, lane| moved | lane.sweep().unwrap_or(false))
    }

    /// Prepares to sleep in the alarm. Returns `None` if there turned out to be work, else whether all is armed.
    pub fn arm(&self) -> Option<bool> {
        let armed = self.open_lanes().fold(true, |armed, lane| armed & lane.arm());
        weft_fabric::barrier::heavy();
        self.open_lanes().try_fold(armed, |armed, lane| match lane.sweep() {
            Some(true) => None,
            Some(false) => Some(armed),
            None => Some(false),
        })
    }

    /// Makes whoever is on watch look again.
    pub fn ring_alarm(&self) {
        self.alarm.with(|alarm| alarm.bell().ring());
    }

    pub fn wake(&self, thread: usize) {
        if self.sleepers.wake(thread) {
            self.ring_alarm();
        }
    }

    /// Who this process is. It has TCP addresses only if its job spans hosts.
    pub fn identity(&self) -> &Identity {
        self.identity.get().expect("set before the job is handed out")
    }

    /// Puts a question to the service thread, which keeps messages moving until it has answered.
    pub fn ask<T>(&self, errand: impl FnOnce(mpsc::Sender<T>) -> Errand) -> crate::Result<T> {
        let (reply, answer) = mpsc::channel();
        self.mailbox.post(errand(reply));
        let mut answered = answer.recv_timeout(PROMPT_ANSWER);
        if answered.as_ref().is_err_and(|error| *error == RecvTimeoutError::Timeout) {
            if self.sleepers.depend() {
                self.mailbox.call();
            }
            // Only a meeting at a port takes long enough to be noted.
            let (mut vigil, mut nap) = (Vigil::begin(self, Cause::Port), PROMPT_ANSWER * 40);
            // An errand that is posted after the service thread has gone is never dropped.
            while answered.as_ref().is_err_and(|error| *error == RecvTimeoutError::Timeout)
                && !self.is_finished()
            {
                vigil.keep([]);
                answered = answer.recv_timeout(std::mem::replace(&mut nap, Duration::from_secs(1)));
            }
            self.sleepers.stop_depending();
        }
        answered.map_err(|_| crate::ErrorKind::Finished.into())
    }

    pub fn is_finished(&self) -> bool {
        self.finished.load(Acquire)
    }

    /// Ends every operation and gives back descriptors and shared memory.
    pub fn shut_down(&self) {
        self.finished.store(true, Release);
        for lane in &self.lanes {
            drop(lane.with(|state| {
                state.messenger.shut_down(&mut state.routes);
                state.spares.give_back_all();
                std::mem::take(&mut state.routes)
            }));
        }
        self.end_trace();
        self.alarm.close();
        self.fabrics.close();
        self.mailbox.close();
    }
}
