//! Finds a job's processes, and looks at each twice, since only a second look tells stuck from busy.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::ErrorKind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use weft_transport::inspect::{Contact, Door, Id, Link, Roster, Silence, Snapshot, Wait, Who};

use super::processes::{Process, Service, Table};

/// Long enough for a message to cross any network, and for a wait to be noted.
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
const MOST_AT_ONCE: usize = 256;
/// So many of a job's ranks are asked for its roster before doing without.
const INFORMANTS: usize = 3;

pub struct Survey {
    pub seen: BTreeMap<Who, Seen>,
    pub absent: BTreeMap<Who, Absent>,
}

/// Every process's first look was over before any one's second began.
pub struct Seen {
    pub before: Snapshot,
    pub now: Snapshot,
}

#[derive(Serialize)]
pub struct Absent {
    pub who: Who,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub reason: Reason,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Stopped,
    Debugged,
    Silent(Silence),
    /// It has not begun to join the job, or has left it.
    Outside,
    /// It waits for the others to join.
    Starting,
    /// It is on another host, and its job opens no TCP port or has a key that no process here knows.
    Elsewhere,
    /// No process that answered could say where it is.
    Unlocated,
}

impl Seen {
    /// The waits that lasted from one look to the next.
    pub fn lasting_waits(&self) -> impl Iterator<Item = &Wait> {
        self.now.waits().filter(|wait| self.before.waits().any(|earlier| earlier.serial == wait.serial))
    }

    /// Whether no message began, ended or advanced.
    pub fn is_still(&self) -> bool {
        let moved = |snapshot: &Snapshot| {
            let counts = |link: &Link| (link.counters, link.bytes_moved, link.unanswered, link.withheld);
            snapshot
                .links
                .iter()
                .map(counts)
                .filter(|counts| *counts != Default::default())
                .collect::<Vec<_>>()
        };
        moved(&self.before) == moved(&self.now)
    }

    /// Whether some thread tests or probes again and again, and nothing comes of it.
    pub fn is_polling(&self) -> bool {
        // A thread that waits polls too, whenever something stirs it.
        let may_test = self.now.threads.iter().any(|thread| thread.wait.is_none())
            && (self.now.waits().next().is_none() || self.before.idle_tests != self.now.idle_tests);
        may_test && !self.now.finished && self.before.polls != self.now.polls && self.is_still()
    }
}

/// A process to be asked.
#[derive(Default)]
struct Target {
    /// With a process whose network namespace it opens from.
    door: Option<(Door, Process)>,
    /// The process itself, if it was found on this host.
    local: Option<Process>,
    contact: Option<Contact>,
    answer: Option<Result<Snapshot, Reason>>,
}

impl Target {
    fn ask<T: Send>(&self, question: impl FnOnce(&Door) -> Result<T, Silence> + Send) -> Result<T, Reason> {
        let (door, vantage) = self.door.as_ref().ok_or(Reason::Elsewhere)?;
        match self.local.map(Process::service) {
            Some(Service::Unstarted) if vantage.check().is_ok() => return Err(Reason::Starting),
            Some(Service::Stopped) => return Err(Reason::Stopped),
            Some(Service::Debugged) => return Err(Reason::Debugged),
            _ => {}
        }
        let answer = vantage.within_network(|| question(door)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Silence::Ended,
            _ => Silence::Failed(format!(
                "cannot enter its network namespace ({error}); inspect it from there"
            )),
        });
        answer.flatten().map_err(Reason::Silent)
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        self.answer.as_ref()?.as_ref().ok()
    }
}

struct Search {
    table: Table,
    limit: Duration,
    /// By the bytes of each one's id.
    targets: BTreeMap<[u8; 16], Target>,
    /// Processes with a rank and no door.
    outsiders: BTreeMap<u32, Process>,
    /// The jobs whose rosters have been asked for, and whether one came.
    jobs: HashMap<Id, bool>,
}

impl Survey {
    /// Of the jobs that these processes are in or have started. Each process has `limit` to answer.
    pub fn of(pids: &[u32], limit: Duration) -> Result<Self> {
        let given = || pids.iter().copied().map(Process);
        let (targets, outsiders, jobs) = Default::default();
        let mut search = Search { table: Table::read(), limit, targets, outsiders, jobs };
        for process in given() {
            match (process.check().map_err(|error| error.kind()), search.add_families([process]) > 0) {
                (_, true) => {}
                (Err(ErrorKind::NotFound), _) => bail!("there is no process {}", process.0),
                (Err(_), _) => {
                    bail!("process {} is another user's; only a job's owner may inspect it", process.0)
                }
                (Ok(()), _) if search.add_families([process.launcher()]) > 0 => {}
                (Ok(()), _) => bail!(
                    "neither process {} nor any that it started on this host is in a Weft job. It may use another \
                     MPI library, or not have called MPI_Init; if its ranks are on other hosts, inspect one there",
                    process.0
                ),
            }
        }
        search.explore();
        if search.jobs.is_empty() || search.jobs.values().any(|has_roster| !has_roster) {
            // A rank that is stopped, starting or finishing cannot say who the others are.
            search.jobs.retain(|_, has_roster| *has_roster);
            search.add_families(given().map(Process::launcher));
            search.explore();
        }
        thread::sleep(BETWEEN_LOOKS);
        Ok(search.look_again())
    }
}

impl Search {
    /// Says how many ranks they are, or have launched.
    fn add_families(&mut self, heads: impl IntoIterator<Item = Process>) -> usize {
        let mut found = 0;
        for process in self.table.families(heads) {
            let doors = self.table.doors(process);
            if let Some(rank) = doors.is_empty().then(|| process.rank()).flatten() {
                self.outsiders.entry(rank).or_insert(process);
            }
            if let Some(roster) = doors.is_empty().then(|| Roster::of_launcher(process.0)).flatten() {
                self.add_contacts(&roster.contacts, Some(&roster), process);
                found += roster.contacts.len();
            }
            found += doors.len();
            for door in doors {
                let target = self.targets.entry(door.id().to_bytes()).or_default();
                (target.door, target.local) = (Some((door, process)), Some(process));
            }
        }
        found
    }

    fn add_contacts(&mut self, contacts: &[Contact], roster: Option<&Roster>, vantage: Process) {
        let doors = vantage.within_network(|| contacts.iter().map(|contact| contact.door(roster)).collect());
        for (contact, door) in contacts.iter().zip::<Vec<_>>(doors.unwrap_or_default()) {
            let target = self.targets.entry(contact.id().to_bytes()).or_default();
            target.contact = Some(contact.clone());
            if target.door.is_none() {
                (target.door, target.answer) = (door.map(|door| (door, vantage)), None);
            }
        }
    }

    /// Asks everyone known, and everyone that they know of.
    fn explore(&mut self) {
        loop {
            let unasked: Vec<_> = self.targets.iter().filter(|(_, target)| target.answer.is_none()).collect();
            let limit = self.limit;
            let answers =
                in_parallel(&unasked, |&(id, target)| (*id, target.ask(|door| door.snapshot(limit))));
            if answers.is_empty() {
                return;
            }
            let mut strangers = Vec::new();
            for (id, answer) in answers {
                let target = self.targets.get_mut(&id).expect("it was just asked");
                target.answer = Some(answer.map(|(snapshot, contacts)| {
                    strangers.extend(target.door.as_ref().map(|(_, vantage)| (contacts, *vantage)));
                    snapshot
                }));
            }
            for (contacts, vantage) in strangers.into_iter().filter(|(contacts, _)| !contacts.is_empty()) {
                self.add_contacts(&contacts, None, vantage);
            }
            self.fetch_rosters();
        }
    }

    fn fetch_rosters(&mut self) {
        let jobs: BTreeSet<Id> =
            self.targets.values().filter_map(|target| Some(target.snapshot()?.who.job)).collect();
        for job in jobs {
            let members = || {
                self.targets
                    .values()
                    .filter_map(|target| Some((target, target.snapshot()?)))
                    .filter(|(_, snapshot)| snapshot.who.job == job)
            };
            if self.jobs.contains_key(&job) {
                continue;
            }
            let count = members().count();
            let is_whole = members().all(|(_, snapshot)| snapshot.job_size as usize == count);
            let mut informants =
                members().filter(|(_, snapshot)| !is_whole && !snapshot.finished).take(INFORMANTS);
            let roster = informants.find_map(|(target, _)| {
                Some((target.ask(|door| door.roster(self.limit)).ok()??, target.door.as_ref()?.1))
            });
            self.jobs.insert(job, is_whole || roster.is_some());
            if let Some((roster, vantage)) = roster {
                self.add_contacts(&roster.contacts, Some(&roster), vantage);
            }
        }
    }

    fn look_again(self) -> Survey {
        let targets: Vec<Target> = self.targets.into_values().collect();
        let second_looks = in_parallel(&targets, |target| match &target.answer {
            Some(Err(reason)) => Err(reason.clone()),
            _ => target.ask(|door| door.snapshot(self.limit)),
        });
        // A process that has said nothing is known only by the rank that its launcher gave it.
        let likely_job = self.jobs.keys().next().filter(|_| self.jobs.len() == 1).copied().unwrap_or(Id(0));
        let mut survey = Survey { seen: BTreeMap::new(), absent: BTreeMap::new() };
        for (Target { local, contact, answer, .. }, second_look) in targets.into_iter().zip(second_looks) {
            let (before, pid) = (answer.and_then(Result::ok), local.map(|process| process.0));
            match (before, second_look) {
                (Some(before), Ok((now, _))) => drop(survey.seen.insert(now.who, Seen { before, now })),
                (before, second_look) => {
                    let known = before.map(|before| (before.who, before.host, before.pid));
                    let known = known.or(contact.map(|contact| (contact.who, contact.host, contact.pid)));
                    let guess = || match local.and_then(Process::rank) {
                        Some(rank) => Who { job: likely_job, rank },
                        None => Who { job: Id(pid.unwrap_or_default().into()), rank: 0 },
                    };
                    let (who, host, pid) = known.map_or_else(
                        || (guess(), None, pid),
                        |(who, host, own)| (who, Some(host), pid.or(Some(own))),
                    );
                    let reason = second_look.err().unwrap_or(Reason::Unlocated);
                    survey.absent.insert(who, Absent { who, host, pid, reason });
                }
            }
        }
        if survey.absent.values().any(|absent| absent.reason == Reason::Starting) && self.jobs.is_empty() {
            for (rank, process) in self.outsiders {
                survey.add_absent(Who { job: likely_job, rank }, Some(process.0), Reason::Outside);
            }
        }
        let sizes: HashMap<Id, u32> =
            survey.seen.values().map(|seen| (seen.now.who.job, seen.now.job_size)).collect();
        for (job, size) in sizes {
            (0..size).for_each(|rank| survey.add_absent(Who { job, rank }, None, Reason::Unlocated));
        }
        survey
    }
}

impl Survey {
    fn add_absent(&mut self, who: Who, pid: Option<u32>, reason: Reason) {
        if !self.seen.contains_key(&who) {
            self.absent.entry(who).or_insert(Absent { who, host: None, pid, reason });
        }
    }
}

/// Maps in order, on many threads, since each item may wait out a time limit.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).and_then(|index| Some((index, work(items.get(index)?))));
    let mut results: Vec<(usize, R)> = thread::scope(|scope| {
        let start =
            |_| thread::Builder::new().spawn_scoped(scope, || std::iter::from_fn(take).collect::<Vec<_>>());
        // This thread works too, so a limit on threads only slows things down.
        let workers: Vec<_> =
            (1..items.len().min(MOST_AT_ONCE)).map_while(|number| start(number).ok()).collect();
        let own: Vec<_> = std::iter::from_fn(take).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("the work does not panic"))
            .chain(own)
            .collect()
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
