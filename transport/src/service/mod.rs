//! The service thread: it makes links, notices deaths, and moves transfers that the application has left.
//!
//! It sleeps until a socket, a timer or another thread needs it. Slow work, such as asking the launcher or
//! loading a library, happens here and holds no lane.

mod accepting;
mod audits;
mod bonds;
mod dialling;
mod forks;
mod inquirer;
mod inquiries;
mod linking;
mod mailbox;
mod message;
mod minder;
mod ports;
mod sessions;
mod sockets;
mod startup;
mod stream;
mod wildcards;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{PollFd, PollFlags, Timespec};
use slab::Slab;
use weft_fabric::LinkId;
use weft_protocol::handshake::{Hello, Proof, Secret, Target};

use self::audits::Audits;
pub use self::bonds::Bond;
use self::bonds::Bonds;
use self::dialling::{Dial, DialKey};
pub use self::forks::NotInherited;
pub use self::inquirer::{Contact, Door, Roster, Silence};
use self::inquiries::inquiry_target;
use self::linking::OpenFabric;
pub use self::mailbox::{Errand, Mailbox};
use self::message::Control;
pub use self::message::{Identity, TcpAddresses};
use self::minder::Minder;
use self::ports::Ports;
pub use self::ports::{Meeting, PortRequest, Side};
use self::sessions::Peer;
pub use self::sockets::listen_tcp;
pub use self::startup::{Running, in_background, start};
use self::stream::{HANDSHAKE_LIMIT, Received, Stream};
use self::wildcards::Wildcards;
use crate::bootstrap::Directory;
use crate::engine::{Command, Engine};
use crate::inspect::{Listing, LongWait, Roll};
use crate::selection::Selection;
use crate::{Settings, log};

/// How long a receive waits before its sender is dialled, in case that has died or cannot dial us.
const EXPECTATION: Duration = Duration::from_millis(100);

// What an epoll event is about. Smaller numbers are connections.
const BELL: u64 = u64::MAX;
const FLUSH_TIMER: u64 = BELL - 1;
const LAUNCHER: u64 = BELL - 2;
const LISTENERS: u64 = BELL - 3;

struct Connection {
    stream: Stream,
    role: Role,
    /// Tells this connection from others that have had its key.
    serial: u64,
    /// When its handshake must be over, if we accepted it.
    due: Option<Instant>,
}

/// What a connection waits for next.
#[derive(Clone)]
enum Role {
    AwaitingHello,
    /// With what the dialler wants, if that is a port or an inquiry rather than the process.
    AwaitingProof(Proof, Option<Target>),
    AwaitingIntroduction(Option<Target>),
    /// An accept at its port.
    Knocking,
    AwaitingChallenge {
        dial: DialKey,
        hello: Hello,
        address: String,
    },
    AwaitingWelcome {
        dial: DialKey,
        address: String,
    },
    Session(LinkId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Dial(DialKey),
    Expect(LinkId),
    Relink(LinkId),
    Handshake(usize),
    Accept,
    Survey,
    Audit,
    Meeting(u64),
    /// The client with this seed has had its time to follow its knock up.
    Formation(u64),
    Retire {
        link: LinkId,
        seed: u64,
        retry: Duration,
    },
}

struct Service {
    engine: &'static Engine,
    directory: Arc<Directory>,
    settings: Settings,
    selection: Selection,
    me: Identity,
    /// What lets the job's owner inspect it from another host.
    key: Secret,
    /// The job's cards have TCP addresses.
    spread: bool,
    finished: bool,

    epoll: OwnedFd,
    listeners: Vec<NotInherited>,
    /// When to try the listeners again, if some connection is still waiting at one.
    accept_due: Option<Instant>,
    connections: Slab<Connection>,
    connections_made: u64,
    timers: BTreeSet<(Instant, Timer)>,

    peers: HashMap<LinkId, Peer>,
    bonds: Bonds,
    ports: Ports,
    dials: HashMap<DialKey, Dial>,
    fabrics: Vec<OpenFabric>,
    told_of_fallback: bool,
    faults_told: HashSet<String>,
    wildcards: Wildcards,
    audits: Audits,
    minder: Minder,
    groups: Roll<Listing>,
    waits: Roll<LongWait>,
}

impl Service {
    fn new(
        engine: &'static Engine,
        directory: Arc<Directory>,
        settings: Settings,
        selection: Selection,
        me: Identity,
        listener: NotInherited,
    ) -> io::Result<Self> {
        let service = Self {
            engine,
            directory,
            settings,
            selection,
            me,
            key: weft_fabric::random(),
            spread: false,
            finished: false,
            epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?,
            listeners: vec![listener],
            accept_due: None,
            connections: Slab::new(),
            connections_made: 0,
            timers: BTreeSet::new(),
            peers: HashMap::new(),
            bonds: Bonds::default(),
            ports: Ports::default(),
            dials: HashMap::new(),
            fabrics: Vec::new(),
            told_of_fallback: false,
            faults_told: Default::default(),
            wildcards: Wildcards::default(),
            audits: Audits::default(),
            minder: Minder::new(engine),
            groups: Roll::default(),
            waits: Roll::default(),
        };
        let wires = engine.mailbox.wires.get().expect("the engine is new");
        service.register(&wires.bell, BELL, EventFlags::IN)?;
        service.register(&wires.flush_timer, FLUSH_TIMER, EventFlags::IN)?;
        service.register(&*service.listeners[0], LISTENERS, EventFlags::IN)?;
        if let Some(launcher) = service.directory.launcher() {
            service.register(launcher, LAUNCHER, EventFlags::RDHUP)?;
        }
        Ok(service)
    }

    fn register(&self, source: impl AsFd, key: u64, events: EventFlags) -> io::Result<()> {
        Ok(epoll::add(&self.epoll, source, EventData::new_u64(key), events | EventFlags::ET)?)
    }

    fn debug(&self, line: impl FnOnce() -> String) {
        if self.settings.debug.is_some_and(|level| level > 0) {
            log::say(&self.engine.peers.me, line());
        }
    }

    fn set_timer(&mut self, delay: Duration, timer: Timer) -> Instant {
        let due = Instant::now() + delay;
        self.timers.insert((due, timer));
        due
    }

    fn cancel_timer(&mut self, due: Option<Instant>, timer: Timer) {
        if let Some(due) = due {
            self.timers.remove(&(due, timer));
        }
    }

    fn run(mut self) {
        // Without this thread the job would hang, which is worse than ending it.
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| while self.turn() {})).is_err() {
            std::process::abort();
        }
    }

    /// Sleeps, then does what is due. Says whether to go on.
    fn turn(&mut self) -> bool {
        self.sleep();
        let mut space = [const { MaybeUninit::uninit() }; 64];
        let (events, _) =
            epoll::wait(&self.epoll, &mut space, Some(&Timespec::default())).unwrap_or_default();
        for key in events.iter().map(|event| event.data.u64()) {
            match key {
                BELL => {}
                FLUSH_TIMER => self.flush_held_frames(),
                LAUNCHER => self.launcher_hung_up(),
                LISTENERS => self.accept(),
                connection => self.serve(connection as usize),
            }
        }
        for errand in self.engine.mailbox.errands.take() {
            if !self.run_errand(errand) {
                return false;
            }
        }
        let now = Instant::now();
        while let Some(&(due, timer)) = self.timers.first().filter(|(due, _)| *due <= now) {
            self.timers.pop_first();
            self.time_out(due, timer);
        }
        true
    }

    fn sleep(&mut self) {
        let plan = self.minder.plan();
        let timer = self.timers.first().map(|(due, _)| due.saturating_duration_since(Instant::now()));
        let limit =
            plan.limit.into_iter().chain(timer).min().and_then(|limit| Timespec::try_from(limit).ok());
        let alarm = plan.on_watch.then(|| self.engine.alarm.get()).flatten();
        let sources = [self.epoll.as_fd()].into_iter().chain(alarm.as_deref().map(AsFd::as_fd));
        let mut sources: Vec<_> =
            sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        self.engine.mailbox.awake.store(false, SeqCst);
        let _ = rustix::event::poll(&mut sources, limit.as_ref());
        self.engine.mailbox.awake.store(true, SeqCst);
        if plan.on_watch {
            self.minder.end_watch(alarm.is_some_and(|alarm| alarm.wait(Duration::ZERO)));
        }
    }

    fn flush_held_frames(&self) {
        // A swap, to pair with `start_flush_timer`: we see the lane holding, or its sender starts the timer again.
        self.engine.mailbox.flush_timer_running.swap(false, SeqCst);
        self.engine
            .open_lanes()
            .filter(|lane| lane.is_holding())
            .for_each(|lane| lane.submit(Command::Flush));
    }

    fn launcher_hung_up(&self) {
        if !self.finished {
            log::say(&self.engine.peers.me, "the launcher has gone, so this process ends too");
            // SAFETY: this ends the process. Exit handlers are skipped, since other threads are running.
            unsafe { libc::_exit(1) }
        }
    }

    fn run_errand(&mut self, errand: Errand) -> bool {
        match errand {
            Errand::Link { link, lane } => self.want_link(link, lane),
            Errand::Expect(link) => drop(self.set_timer(EXPECTATION, Timer::Expect(link))),
            Errand::Broken { link, generation, cause } => self.link_broke(link, generation, &cause),
            Errand::Violation { link, what } => self.lose(link, format!("it sent {what}")),
            Errand::Completed { link, attempt, made } => self.link_completed(link, attempt, made),
            Errand::Nudge(link) => self.nudge(link),
            Errand::Enrol(context, members) => self.enrol(context, members),
            Errand::Withdraw { context, unused } => self.wildcards.withdraw(context, unused),
            Errand::Port(request) => self.port_request(request),
            Errand::WildcardWaits(context) => self.wildcard_waits(context),
            Errand::Ledger(ledger) => self.audits.add(ledger),
            Errand::Audit => self.audit_later(),
            Errand::Share { link, token, file } => self.share(link, token, file),
            Errand::Abort(link, code) => self.order_abort(link, code),
            Errand::Group(listing) => self.groups.add(listing),
            Errand::Wait(wait) => self.waits.add(wait),
            Errand::Brief(reply) => drop(reply.send(self.briefing())),
            Errand::Finish(_said) => self.finish(),
            Errand::Stop => return false,
        }
        true
    }

    fn time_out(&mut self, due: Instant, timer: Timer) {
        match timer {
            Timer::Dial(key) => self.dial_timer(key, due),
            Timer::Expect(link) => self.reach(link),
            Timer::Relink(link) => self.relink(link),
            Timer::Handshake(connection) => self.handshake_timer(connection),
            Timer::Accept => self.accept(),
            Timer::Survey => self.survey(),
            Timer::Audit => self.audit(),
            Timer::Meeting(ticket) => {
                self.fail_meeting(ticket, "no one came to the port before the timeout".into())
            }
            Timer::Formation(seed) => self.give_up_formation(seed),
            Timer::Retire { link, seed, retry } => self.retire(link, seed, retry),
        }
    }

    fn add_connection(&mut self, socket: NotInherited, role: Role) -> io::Result<usize> {
        self.register(&*socket, self.connections.vacant_key() as u64, EventFlags::IN | EventFlags::OUT)?;
        self.connections_made += 1;
        Ok(self.connections.insert(Connection {
            stream: Stream::new(socket),
            role,
            serial: self.connections_made,
            due: None,
        }))
    }

    fn is_open(&self, key: usize, serial: u64) -> bool {
        self.connections.get(key).is_some_and(|connection| connection.serial == serial)
    }

    fn remove_connection(&mut self, key: usize) -> Connection {
        let connection = self.connections.remove(key);
        self.cancel_timer(connection.due, Timer::Handshake(key));
        // Closing would do this, but the socket may live on in a fabric.
        let _ = epoll::delete(&self.epoll, &*connection.stream.socket);
        connection
    }

    /// Sends on a connection. A failure shows as an event on it.
    fn transmit(&mut self, key: usize, message: &Control, descriptors: Vec<OwnedFd>) {
        let stream = &mut self.connections[key].stream;
        stream.send(message, descriptors);
        let _ = stream.flush();
    }

    /// Handles everything that has arrived on a connection.
    fn serve(&mut self, key: usize) {
        let Some(serial) = self.connections.get(key).map(|connection| connection.serial) else { return };
        while let Some(connection) =
            self.connections.get_mut(key).filter(|connection| connection.serial == serial)
        {
            let role = connection.role.clone();
            let proved = !matches!(
                role,
                Role::AwaitingHello | Role::AwaitingProof(..) | Role::AwaitingChallenge { .. }
            );
            // What a peer sent before it went away still counts, so a failed write waits for the read to fail.
            let written = connection.stream.flush();
            let handled = match connection.stream.receive(if proved { usize::MAX } else { HANDSHAKE_LIMIT }) {
                Ok(Some(message)) => self.handle(key, role.clone(), message),
                Ok(None) if written.is_ok() => return,
                Ok(None) => written,
                Err(error) if connection.stream.connected => Err(error),
                Err(error) => written.and(Err(error)),
            };
            if let Err(error) = handled {
                self.remove_connection(key);
                return match role {
                    Role::AwaitingChallenge { dial, address, .. }
                    | Role::AwaitingWelcome { dial, address } => {
                        self.attempt_failed(dial, key, address, &error);
                    }
                    Role::Session(link) => self.session_ended(link, &error.to_string()),
                    _ => {}
                };
            }
        }
    }

    /// An error closes the connection, so a handler that returns one has not removed it.
    fn handle(
        &mut self,
        key: usize,
        role: Role,
        Received { bytes, descriptors }: Received,
    ) -> io::Result<()> {
        let control = || {
            postcard::from_bytes::<Control>(&bytes).map_err(|_| io::Error::other("sent a malformed message"))
        };
        match role {
            Role::AwaitingHello => self.hello_arrived(key, &bytes),
            Role::AwaitingProof(proof, port) => self.proof_arrived(key, proof, port, &bytes),
            Role::AwaitingIntroduction(None) => self.introduction_arrived(key, control()?),
            Role::AwaitingIntroduction(Some(target)) if target == inquiry_target(self.me.card.id) => {
                self.question_arrived(key, &bytes)
            }
            Role::AwaitingIntroduction(Some(port)) => self.knock_arrived(key, port, control()?),
            Role::Knocking => Err(io::ErrorKind::InvalidData.into()),
            Role::AwaitingChallenge { dial, hello, address } => {
                self.challenge_arrived(key, dial, hello, address, &bytes)
            }
            Role::AwaitingWelcome { dial, .. } => self.welcome_arrived(key, dial, control()?),
            Role::Session(link) => self.control_arrived(link, control()?, descriptors),
        }
    }
}
