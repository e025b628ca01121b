//! Takes a snapshot. Nothing here waits for long for any other thread, since that may be the one that is stuck.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak, mpsc};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use weft_fabric::LinkId;
use weft_fabric::heap::{self, Heap};
use weft_protocol::{Counters, Event, Operation, Phase, Unfinished};

use super::listing::GroupIndex;
use super::{
    Cause, Contact, GroupOutline, Id, Link, LinkState, Listing, LongWait, Pending, Recent, Snapshot,
    Standing, Thread, Wait, Who, threads,
};
use crate::engine::{Command, Engine, Lane, LaneState};
use crate::group::is_collective;
use crate::service::Errand;

/// Longer than a thread that holds a lane is likely to be kept from a crowded processor.
const LANE_PATIENCE: Duration = Duration::from_millis(300);
const SERVICE_PATIENCE: Duration = Duration::from_secs(2);
/// Enough to empty the rings of a process that is computing, so that what it was sent shows.
const SWEEPS: usize = 64;
/// At most this many kinds of pending thing are listed of each standing, and for each wait.
const MOST_LISTED: usize = 256;

/// The service thread's part of a snapshot.
pub struct Briefing {
    pub finished: bool,
    pub job_size: u32,
    /// With the seed of each one's bridge.
    pub links: HashMap<LinkId, (Option<u64>, LinkState)>,
    /// The peers in other jobs.
    pub strangers: Vec<Contact>,
    pub groups: Vec<Weak<Listing>>,
    pub waits: Vec<Weak<LongWait>>,
}

/// What is copied out under a lane's claim.
struct Reading {
    unfinished: heap::Vec<Unfinished>,
    links: heap::Vec<(LinkId, Counters, bool)>,
    unacknowledged: heap::Vec<LinkId>,
    events: heap::Vec<(Event, usize)>,
}

fn collect<T>(items: impl Iterator<Item = T>) -> heap::Vec<T> {
    let mut list = heap::Vec::new_in(Heap);
    list.extend(items);
    list
}

impl Reading {
    fn of(lane: &Lane, deadline: Instant) -> Option<Self> {
        let read = |LaneState { messenger, routes, last_probe, .. }: &mut LaneState| {
            let probe = last_probe.take().map(|probe| Unfinished {
                standing: Standing::Probing,
                link: probe.link,
                envelope: probe.pattern,
                length: 0,
                moved: 0,
                operation: None,
            });
            Self {
                unfinished: collect(messenger.unfinished().chain(probe)),
                links: collect(messenger.links()),
                unacknowledged: collect(routes.unacknowledged()),
                events: collect(messenger.runs_of_events()),
            }
        };
        loop {
            match lane.try_with(read) {
                None if Instant::now() < deadline => thread::sleep(Duration::from_micros(200)),
                reading => return reading,
            }
        }
    }
}

/// This process now, and its peers in other jobs. `None` if the service thread has gone or does not answer.
pub fn snapshot(engine: &Engine) -> Option<(Snapshot, Vec<Contact>)> {
    let (reply, answer) = mpsc::channel();
    engine.mailbox.post(Errand::Brief(reply));
    let briefing = answer.recv_timeout(SERVICE_PATIENCE).ok()?;
    (0..SWEEPS).take_while(|_| engine.sweep()).for_each(drop);

    let deadline = Instant::now() + LANE_PATIENCE;
    let readings: Vec<_> = engine.lanes.iter().map(|lane| Reading::of(lane, deadline)).collect();
    // Acknowledgements are lazy. After this, one that is still missing at the next look is overdue.
    engine.open_lanes().for_each(|lane| lane.submit(Command::Drain { declining: false }));
    let gathering = Gathering {
        engine,
        briefing: &briefing,
        readings: &readings,
        groups: GroupIndex::of(&briefing.groups),
    };
    let (threads, has_all_threads) = gathering.threads();
    let (pending, unlisted) = gathering.fold(gathering.unfinished());
    let identity = engine.identity();
    let mut snapshot = Snapshot {
        who: Who { job: identity.job.into(), rank: identity.rank },
        job_size: briefing.job_size,
        host: identity.card.host.clone(),
        pid: identity.card.pid,
        threaded: engine.threaded,
        finished: briefing.finished,
        threads,
        has_all_threads,
        polls: engine.polls(),
        idle_tests: engine.lanes.iter().fold(0, |sum, lane| sum.wrapping_add(lane.idle_tests.last())),
        unread_lanes: readings.iter().filter(|reading| reading.is_none()).count() as u32,
        pending,
        unlisted,
        groups: Vec::new(),
        links: gathering.links(),
        recent: gathering.recent(),
    };
    snapshot.groups = gathering.groups(&snapshot);
    Some((snapshot, briefing.strangers))
}

struct Gathering<'a> {
    engine: &'a Engine,
    briefing: &'a Briefing,
    readings: &'a [Option<Reading>],
    groups: GroupIndex,
}

impl Gathering<'_> {
    fn unfinished(&self) -> impl Iterator<Item = &Unfinished> {
        self.readings.iter().flatten().flat_map(|reading| &reading.unfinished)
    }

    fn who(&self, link: LinkId) -> Who {
        let member = self.engine.peers.member_id(link);
        Who { job: member.job.unwrap_or(self.engine.identity().job).into(), rank: member.rank }
    }

    /// Puts like things together. Also says how many were left out.
    fn fold<'a>(&self, items: impl Iterator<Item = &'a Unfinished>) -> (Vec<Pending>, u64) {
        let mut totals = BTreeMap::<_, (u64, u64)>::new();
        for item in items {
            let key =
                (item.standing, item.link, self.groups.place(item.envelope.context), item.envelope.tag());
            let (count, bytes) = totals.entry(key).or_default();
            (*count, *bytes) = (*count + 1, bytes.saturating_add(item.length as u64));
        }
        let (mut listed, mut unlisted) = (Vec::<Pending>::new(), 0);
        for ((standing, link, (group, collective), tag), (count, bytes)) in totals {
            if listed.iter().rev().nth(MOST_LISTED - 1).is_some_and(|earlier| earlier.standing == standing) {
                unlisted += count;
            } else {
                let (peer, tag) = (link.map(|link| self.who(link)), tag.map(|tag| tag.0));
                listed.push(Pending { standing, peer, group, collective, tag, count, bytes });
            }
        }
        (listed, unlisted)
    }

    fn threads(&self) -> (Vec<Thread>, bool) {
        let listed = threads::of_the_application();
        let is_complete = listed.is_some();
        let mut threads: BTreeMap<u32, Thread> =
            listed.into_iter().flatten().map(|thread| (thread.id, thread)).collect();
        let by_operation: HashMap<*const Operation, &Unfinished> =
            self.unfinished().filter_map(|item| Some((ptr::from_ref(item.operation?), item))).collect();
        for wait in self.briefing.waits.iter().filter_map(Weak::upgrade) {
            let thread = threads.entry(wait.thread).or_insert_with(|| Thread::new(wait.thread, "", false));
            let described = self.wait(&wait, &by_operation);
            // It may have ended while we looked. A call from a signal handler or a callback hides an outer one.
            if Arc::strong_count(&wait) > 1 {
                thread.wait = Some(described);
            }
        }
        for (id, lasted) in self.engine.lanes.iter().filter_map(|lane| lane.idle_tests.tester(lane.moves())) {
            threads.entry(id).and_modify(|thread| thread.tested_for = Some(lasted.as_secs_f64()));
        }
        (threads.into_values().collect(), is_complete)
    }

    fn wait(&self, wait: &LongWait, by_operation: &HashMap<*const Operation, &Unfinished>) -> Wait {
        let is_send = |item: &&Unfinished| matches!(item.standing, Standing::Leaving | Standing::Unanswered);
        let waiting = || {
            let unfinished = wait.slots.iter().filter(|(slot, life)| slot.is_unfinished(*life));
            unfinished.map(|(slot, _)| &slot.operation)
        };
        let mut items: Vec<_> = match wait.cause {
            Cause::Delivery => self.unfinished().filter(is_send).collect(),
            _ => waiting()
                .filter_map(|operation| by_operation.get(&ptr::from_ref(operation)).copied())
                .collect(),
        };
        let mut is_fully_known = !items.is_empty()
            && items.len() >= wait.slots.len()
            && waiting().all(|operation| operation.phase() == Phase::Pending);
        if wait.cause == Cause::Requests && items.len() < waiting().count() {
            // A request that is no send or receive may be a collective, which is made of them.
            items.extend(
                self.unfinished()
                    .filter(|item| item.operation.is_some() && is_collective(item.envelope.context)),
            );
        }
        let (operations, unlisted) = self.fold(items.into_iter());
        is_fully_known &= unlisted == 0;
        let (call, caller) = wait.stack.call();
        let seconds = wait.since.elapsed().as_secs_f64();
        Wait { serial: wait.serial, seconds, call, caller, cause: wait.cause, operations, is_fully_known }
    }

    fn links(&self) -> Vec<Link> {
        let blank = |link: LinkId| {
            let (bridge, state) =
                self.briefing.links.get(&link).cloned().unwrap_or((None, LinkState::Unconnected));
            Link {
                peer: self.who(link),
                bridge: bridge.map(Id),
                fabric: self.engine.peers.note(link).fabric,
                state,
                counters: Counters::default(),
                unanswered: 0,
                withheld: 0,
                in_transit: false,
                bytes_moved: 0,
                unacknowledged: false,
            }
        };
        let mut links: BTreeMap<LinkId, Link> =
            self.briefing.links.keys().map(|&id| (id, blank(id))).collect();
        for reading in self.readings.iter().flatten() {
            for &(id, counters, has_output) in &reading.links {
                let link = links.entry(id).or_insert_with(|| blank(id));
                link.counters += counters;
                link.in_transit |= has_output;
            }
            for id in &reading.unacknowledged {
                links.entry(*id).and_modify(|link| link.unacknowledged = true);
            }
            for item in &reading.unfinished {
                let Some(link) = item.link.and_then(|id| links.get_mut(&id)) else { continue };
                link.unanswered += u64::from(item.standing == Standing::Unanswered);
                link.withheld += u64::from(item.standing == Standing::Withheld);
                link.in_transit |= matches!(item.standing, Standing::Leaving | Standing::Arriving);
                link.bytes_moved += item.moved as u64;
            }
        }
        links.into_values().collect()
    }

    fn recent(&self) -> Vec<Recent> {
        let mut recent: Vec<Recent> = Vec::new();
        for (lane, reading) in (0..).zip(self.readings) {
            for (event, count) in reading.iter().flat_map(|reading| &reading.events) {
                let ((group, collective), peer) =
                    (self.groups.place(event.envelope.context), self.who(event.link));
                let (tag, bytes) = (event.envelope.tag().map_or(0, |tag| tag.0), event.length as u64);
                let count = *count as u64;
                let next = Recent { lane, kind: event.kind, peer, group, collective, tag, bytes, count };
                match recent.last_mut() {
                    Some(last) if *last == (Recent { count: last.count, ..next }) => last.count += count,
                    _ => recent.push(next),
                }
            }
        }
        recent
    }

    fn groups(&self, snapshot: &Snapshot) -> Vec<GroupOutline> {
        let pending = snapshot.pending.iter().chain(snapshot.waits().flat_map(|wait| &wait.operations));
        let recent = snapshot.recent.iter().map(|event| event.group);
        let mentioned: BTreeSet<Id> = pending.map(|pending| pending.group).chain(recent).collect();
        let outline = |listing: Arc<Listing>| {
            let id = Some(Id::of_group(listing.context)).filter(|id| mentioned.contains(id))?;
            let mut runs: Vec<(Who, u32)> = Vec::new();
            for who in listing.members.upgrade()?.iter().map(|member| self.who(member.link)) {
                match runs.last_mut() {
                    Some((first, count)) if first.job == who.job && first.rank + *count == who.rank => {
                        *count += 1
                    }
                    _ => runs.push((who, 1)),
                }
            }
            Some(GroupOutline { id, name: listing.name(), runs })
        };
        self.briefing.groups.iter().filter_map(Weak::upgrade).filter_map(outline).collect()
    }
}
