//! What a process says about itself.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use weft_fabric::ProcessId;

use super::Standing;
use crate::{Counters, EventKind};

/// Names a job, a group or a bridge. In text it is hexadecimal, since JSON's numbers are too short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Id(pub u64);

impl Id {
    /// What to call a group that has no name.
    pub fn group_name(self) -> String {
        format!("communicator {:06x}", (self.0 >> 40) ^ (self.0 & 0xff))
    }
}

impl From<ProcessId> for Id {
    fn from(id: ProcessId) -> Self {
        Self(u128::from_le_bytes(id.to_bytes()) as u64)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

/// A process, by its place in the job that it was started in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Who {
    /// That job.
    pub job: Id,
    /// Its rank there.
    pub rank: u32,
}

/// One process at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// Which.
    pub who: Who,
    /// The number of ranks in its job.
    pub job_size: u32,
    /// Its host's name.
    pub host: String,
    /// Its pid there.
    pub pid: u32,
    /// Whether it said that several threads may communicate at once.
    pub threaded: bool,
    /// It has sent everything, and waits for the rest of its job to finish.
    pub finished: bool,
    /// The application's threads.
    pub threads: Vec<Thread>,
    /// Whether those are known to be all of them.
    pub has_all_threads: bool,
    /// Changes whenever the application polls.
    pub polls: u32,
    /// Changes with some of the polls that are tests and find nothing, and never with those of a wait.
    pub idle_tests: u32,
    /// How many lanes could not be read, because a thread did not let go of them.
    pub unread_lanes: u32,
    /// Unfinished sends and receives and unmatched messages, like ones together.
    pub pending: Vec<Pending>,
    /// How many more there are than are listed.
    pub unlisted: u64,
    /// The groups that anything here mentions, unless they have been dropped.
    pub groups: Vec<GroupOutline>,
    /// The peers that it has been in touch with, or has tried to be.
    pub links: Vec<Link>,
    /// The flight recorder: each lane's last messages, oldest first.
    pub recent: Vec<Recent>,
}

/// One of the application's threads.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Thread {
    /// Its id, as a debugger shows it.
    pub id: u32,
    /// Its name.
    pub name: String,
    /// Whether the kernel has it running, rather than asleep.
    pub running: bool,
    /// The wait that it is in, once that has lasted some 40 ms.
    pub wait: Option<Wait>,
    /// If it was the last to be seen testing in vain: for how long nothing has moved since, in seconds.
    pub tested_for: Option<f64>,
}

/// A blocking call that has not returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// Tells it from the process's other waits, past and present.
    pub serial: u64,
    /// How long it has lasted.
    pub seconds: f64,
    /// The MPI function, if it is in one.
    pub call: Option<String>,
    /// Where that was called from.
    pub caller: Option<Site>,
    /// What kind of thing would end it.
    pub cause: Cause,
    /// The operations that it is for.
    pub operations: Vec<Pending>,
    /// Whether nothing but the end of one of those can end it.
    pub is_fully_known: bool,
}

/// What a wait is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// One of its operations to end.
    Requests,
    /// Another program to come to a port.
    Port,
    /// What it has sent to be received, so that it can finish or disconnect.
    Delivery,
}

/// A place in a program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    /// The executable or library.
    pub file: String,
    /// The address there, as `addr2line` takes it.
    pub address: u64,
}

/// Sends, receives or unmatched messages that differ only in length.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// What they are.
    pub standing: Standing,
    /// The other process, unless any will do.
    pub peer: Option<Who>,
    /// Their group.
    pub group: Id,
    /// They belong to one of its collectives.
    pub collective: bool,
    /// Their tag, unless any will do.
    pub tag: Option<u32>,
    /// How many there are.
    pub count: u64,
    /// Their total length, or capacity.
    pub bytes: u64,
}

/// A group's name and members.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GroupOutline {
    /// Together with the first member, this tells it from every other.
    pub id: Id,
    /// Empty if it has none.
    pub name: String,
    /// Those whom its ranks name, as runs: the first of each, and how many.
    pub runs: Vec<(Who, u32)>,
}

impl GroupOutline {
    /// Those whom its ranks name, in order.
    pub fn members(&self) -> impl Iterator<Item = Who> {
        self.runs.iter().flat_map(|&(first, count)| {
            (first.rank..).take(count as usize).map(move |rank| Who { rank, ..first })
        })
    }
}

/// The traffic with one peer, over all lanes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// The peer.
    pub peer: Who,
    /// For a peer in another job, the bridge that this link serves.
    pub bridge: Option<Id>,
    /// The fabric, once one has been agreed.
    pub fabric: Option<String>,
    /// How the connection stands.
    pub state: LinkState,
    /// Totals.
    pub counters: Counters,
    /// Sends that wait for the peer to take them.
    pub unanswered: u64,
    /// The peer's sends that wait for this process to take them.
    pub withheld: u64,
    /// Whether something is on its way in or out, which needs nothing from either application.
    pub in_transit: bool,
    /// How far the transfers under way have got.
    pub bytes_moved: u64,
    /// Whether frames are being kept in case they have to be sent again.
    pub unacknowledged: bool,
}

/// How the connection to a peer stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    /// There is none yet.
    Unconnected,
    /// One is being made. This is what has come of it so far.
    Dialling(String),
    /// It is up, as far as this end knows.
    Connected,
    /// The peer has finished.
    Finished,
    /// The peer has been given up, for this reason.
    Lost(String),
}

/// Like messages that began to leave or arrive one after another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recent {
    /// Only events of one lane are in order.
    pub lane: u8,
    /// Whether they left or arrived.
    pub kind: EventKind,
    /// The other process.
    pub peer: Who,
    /// Their group.
    pub group: Id,
    /// They belong to one of its collectives.
    pub collective: bool,
    /// Their tag.
    pub tag: u32,
    /// The length of each.
    pub bytes: u64,
    /// How many there were.
    pub count: u64,
}

impl Snapshot {
    /// The group with this id, unless it has been dropped.
    pub fn group(&self, id: Id) -> Option<&GroupOutline> {
        self.groups.iter().find(|group| group.id == id)
    }

    /// What to call a group.
    pub fn group_name(&self, id: Id) -> String {
        let named = self.group(id).map(|group| group.name.clone()).filter(|name| !name.is_empty());
        named.unwrap_or_else(|| id.group_name())
    }

    /// Its threads' waits.
    pub fn waits(&self) -> impl Iterator<Item = &Wait> {
        self.threads.iter().filter_map(|thread| thread.wait.as_ref())
    }
}
