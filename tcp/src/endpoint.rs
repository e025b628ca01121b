//! The links of one lane, polled at a cost that does not grow with their number.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::Timespec;
use rustix::event::epoll::{self, EventFlags};
use weft_fabric::heap::{self, Heap};
use weft_fabric::{
    Access, Endpoint, Header, Link, LinkId, LinkTable, Outgoing, RemoteKey, RemoteMemory, Rights, Sink, Span,
    Token,
};

use crate::closing::{CLOSING, Closing};
use crate::health::CHECK_INTERVAL;
use crate::inbox::SHORTEST_PLACED;
use crate::link::{Needs, TcpLink};
use crate::wire::exposure_of;

/// After finding nothing, polls make no system call for as long as that one took, within these bounds. That cuts
/// the mean cost of an idle poll from 430 ns to 70 ns.
const SHORTEST_REST: Duration = Duration::from_nanos(400);
const LONGEST_REST: Duration = Duration::from_micros(2);
/// There is no rest for this long after any traffic, so that a prompt reply is seen without delay.
const ALERT: Duration = Duration::from_micros(50);
/// While one link is hot or frames are waiting, the others are looked at this often.
const SWEEP_INTERVAL: Duration = Duration::from_micros(2);
/// A link turns hot after this many arrivals with none on another link and no sleep, which repays the two
/// system calls that it takes to leave the epoll and come back.
const HOT_STREAK: u32 = 16;
/// A poll serves at most this many sockets.
const BATCH: usize = 32;

pub struct TcpEndpoint {
    links: LinkTable<TcpLink>,
    epoll: Arc<OwnedFd>,
    /// How many links there are. One that has broken is gone at once.
    count: usize,
    /// The links with each of the [`Needs`].
    undelivered: heap::Vec<LinkId>,
    unwritten: heap::Vec<LinkId>,
    blocked: usize,
    closing: heap::Vec<Closing>,
    /// The link of the latest arrival, and how many in a row it has had.
    streak: (LinkId, u32),
    /// Whether there has been traffic since `alert_until` was set.
    stirred: bool,
    alert_until: Instant,
    rest_until: Instant,
    next_sweep: Instant,
    next_check: Instant,
}

impl TcpEndpoint {
    pub fn new(epoll: Arc<OwnedFd>) -> Self {
        let now = Instant::now();
        Self {
            links: LinkTable::default(),
            epoll,
            count: 0,
            undelivered: heap::Vec::new_in(Heap),
            unwritten: heap::Vec::new_in(Heap),
            blocked: 0,
            closing: heap::Vec::new_in(Heap),
            streak: (LinkId(0), 0),
            stirred: false,
            alert_until: now,
            rest_until: now,
            next_sweep: now,
            next_check: now,
        }
    }

    /// Does something with a link if it is still there, and lists it for whatever it then needs.
    #[inline(always)]
    fn with<T>(&mut self, id: LinkId, action: impl FnOnce(&mut TcpLink) -> T) -> Option<T> {
        let link = self.links.get_mut(id)?;
        let result = action(link);
        let (listed, needs) = (link.listed, link.needs());
        if needs != listed {
            link.listed = needs;
            self.relist(id, listed, needs);
        }
        Some(result)
    }

    fn relist(&mut self, id: LinkId, old: Needs, new: Needs) {
        for (list, was, is) in
            [(&mut self.undelivered, old.delivery, new.delivery), (&mut self.unwritten, old.write, new.write)]
        {
            if is && !was {
                list.push(id);
            } else if was && !is {
                list.iter().rposition(|&other| other == id).map(|index| list.swap_remove(index));
            }
        }
        self.blocked = self.blocked + usize::from(new.room) - usize::from(old.room);
    }

    fn remove(&mut self, id: LinkId) -> Option<TcpLink> {
        let link = self.links.remove(id)?;
        self.relist(id, link.listed, Needs::default());
        self.count -= 1;
        if self.streak.0 == id {
            self.streak.1 = 0;
        }
        Some(link)
    }

    fn hot(&self) -> Option<LinkId> {
        (self.streak.1 >= HOT_STREAK).then_some(self.streak.0)
    }

    /// Ends the streak, and with it the direct polling of its link.
    fn cool(&mut self) {
        if let Some(id) = self.hot() {
            self.with(id, |link| link.hot = false);
        }
        self.streak.1 = 0;
    }

    fn count_arrival(&mut self, id: LinkId) {
        if self.streak.0 != id {
            self.cool();
            self.streak.0 = id;
        }
        if self.hot().is_none() {
            self.streak.1 += 1;
            if self.hot().is_some() {
                self.with(id, |link| link.hot = true);
            }
        }
    }

    /// Delivers from one link, and says whether there was anything.
    fn receive(&mut self, id: LinkId, sink: &mut dyn Sink) -> bool {
        match self.with(id, |link| link.receive(sink)) {
            None | Some(Ok(false)) => return false,
            Some(Ok(true)) => self.count_arrival(id),
            Some(Err(cause)) => {
                self.remove(id).into_iter().for_each(TcpLink::abort);
                sink.broken(id, cause);
            }
        }
        true
    }

    /// Writes for every link that is waiting to, and says whether any was.
    #[inline]
    fn write(&mut self) -> bool {
        let waiting = self.unwritten.len();
        // Backwards, because a link that is done leaves the list.
        for index in (0..waiting).rev() {
            self.with(self.unwritten[index], TcpLink::write);
        }
        waiting > 0
    }

    /// Whether the epoll can have anything to report.
    fn watches_any(&self) -> bool {
        let only_hot = self.hot().filter(|_| self.count == 1 && self.closing.is_empty());
        only_hot.and_then(|id| self.links.get(id)).is_none_or(TcpLink::is_watched)
    }

    /// Whether `id` has had its turn in this poll, and its sink has asked for a break.
    fn is_paused(&self, id: LinkId) -> bool {
        self.links.get(id).is_some_and(|link| link.listed.delivery)
    }

    /// Serves the sockets that the epoll reports, and says whether there were any.
    fn sweep(&mut self, sink: &mut dyn Sink, now: Instant) -> bool {
        self.next_sweep = now + SWEEP_INTERVAL;
        let mut events = [const { MaybeUninit::uninit() }; BATCH];
        let Ok((events, _)) = epoll::wait(&self.epoll, &mut events, Some(&Timespec::default())) else {
            return false;
        };
        for &epoll::Event { flags, data, .. } in &*events {
            if data.u64() == CLOSING {
                continue;
            }
            let id = LinkId(data.u64() as u32);
            if flags.contains(EventFlags::OUT) {
                self.with(id, |link| {
                    link.unblock();
                    link.write();
                });
            }
            if flags != EventFlags::OUT && !self.is_paused(id) {
                self.receive(id, sink);
            }
        }
        if events.iter().any(|&epoll::Event { data, .. }| data.u64() == CLOSING) {
            self.closing.retain_mut(|closing| closing.advance(now));
        }
        !events.is_empty()
    }

    #[cold]
    fn check(&mut self, now: Instant) {
        // A caller that polls once an interval must not miss every other check by a hair.
        self.next_check = now + CHECK_INTERVAL - CHECK_INTERVAL / 16;
        for id in self.links.ids() {
            self.with(id, |link| link.check(now));
        }
        self.closing.retain_mut(|closing| closing.advance(now));
    }
}

impl Endpoint for TcpEndpoint {
    fn attach(&mut self, id: LinkId, made: Link) {
        self.remove(id).into_iter().for_each(TcpLink::abort);
        self.links.insert(id, *made.state.downcast().expect("a link of another fabric"));
        self.count += 1;
        self.with(id, |_| ());
    }

    fn detach(&mut self, id: LinkId, sink: &mut dyn Sink) {
        let closing = self.remove(id).and_then(|link| link.close(sink));
        self.closing.extend(closing);
    }

    fn send(&mut self, id: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        self.stirred = true;
        self.with(id, |link| link.send(header, payload))?
    }

    fn shortest_placed(&self) -> usize {
        SHORTEST_PLACED
    }

    fn flush(&mut self) {
        self.write();
    }

    fn has_output(&self) -> bool {
        !self.unwritten.is_empty() || self.blocked > 0 || self.closing.iter().any(Closing::has_output)
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        if self.count == 0 && self.closing.is_empty() {
            return false;
        }
        let wrote = self.write();
        let now = Instant::now();
        if now < self.rest_until && self.undelivered.is_empty() {
            return wrote;
        }
        if now >= self.next_check {
            self.check(now);
        }
        let hot = self.hot().filter(|&id| !self.is_paused(id));
        let mut moved = false;
        for index in (0..self.undelivered.len()).rev() {
            moved |= self.receive(self.undelivered[index], sink);
        }
        moved |= hot.is_some_and(|id| self.receive(id, sink));
        if (now >= self.next_sweep || !moved && hot.is_none()) && self.watches_any() {
            moved |= self.sweep(sink, now);
        }
        if moved {
            // Answers to requests that have just arrived.
            self.write();
            self.stirred = true;
        } else if std::mem::take(&mut self.stirred) {
            self.alert_until = now + ALERT;
        } else if now >= self.alert_until {
            let after = Instant::now();
            self.rest_until = after + (after - now).clamp(SHORTEST_REST, LONGEST_REST);
        }
        wrote | moved
    }

    fn arm(&mut self) {
        // The epoll reports levels, so whatever is in it keeps the alarm ringing until it has been served.
        self.cool();
    }

    fn memory(&mut self, id: LinkId) -> Option<&mut dyn RemoteMemory> {
        self.links.get(id).is_some().then_some(self)
    }
}

impl RemoteMemory for TcpEndpoint {
    unsafe fn expose(&mut self, id: LinkId, span: Span, rights: Rights) -> Option<RemoteKey> {
        // SAFETY: the caller's promise.
        self.with(id, |link| RemoteKey([unsafe { link.expose(span, rights) }, 0, 0]))
    }

    fn withdraw(&mut self, id: LinkId, key: RemoteKey) {
        self.with(id, |link| link.withdraw(exposure_of(key)));
    }

    unsafe fn start(&mut self, id: LinkId, access: Access, token: Token) {
        // SAFETY: the caller's promise.
        self.with(id, |link| unsafe { link.start(access, token) });
    }
}
