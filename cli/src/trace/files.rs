//! Reads a folder's traces, and pairs each message's departure with its arrival.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use weft_transport::EventKind;
use weft_transport::inspect::{Id, Who};
use weft_transport::trace::{self, EXTENSION, Entry, Record};

/// Messages keep their order along one of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub from: Who,
    pub to: Who,
    bridge: Option<Id>,
    lane: u8,
}

/// When each of a channel's messages left and arrived, each by its own host's clock.
#[derive(Default)]
pub struct Times {
    pub sent: Vec<u64>,
    pub arrived: Vec<u64>,
}

pub struct Process {
    pub who: Who,
    pub host: String,
    pub pid: u32,
    pub clock: String,
    pub epoch: i64,
    pub start: u64,
    bytes: Vec<u8>,
}

pub struct Traces {
    /// Jobs in the order that they started, and then by rank.
    pub processes: Vec<Process>,
    pub channels: BTreeMap<Channel, Times>,
}

impl Process {
    fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = fs::read(path)?;
        // One that was killed as it began has nothing in it.
        let Some(first) =
            (!bytes.is_empty()).then(|| trace::entries(&bytes)).transpose()?.and_then(|mut all| all.next())
        else {
            return Ok(None);
        };
        let Record::Process { who, host, pid, clock, epoch, .. } = first.record else {
            bail!("it is damaged")
        };
        Ok(Some(Self {
            who,
            host: host.into(),
            pid,
            clock: clock.into(),
            epoch,
            start: first.nanoseconds,
            bytes,
        }))
    }

    /// Its entries. Those of messages come with their channel.
    pub fn entries(&self) -> impl Iterator<Item = (Entry<'_>, Option<Channel>)> {
        let mut strangers = HashMap::new();
        trace::entries(&self.bytes).into_iter().flatten().map(move |entry| match entry.record {
            Record::Peer { link, who, bridge } => {
                strangers.insert(link, (who, Some(bridge)));
                (entry, None)
            }
            Record::Messages { kind, lane, link, .. } => {
                let (peer, bridge) =
                    strangers.get(&link).copied().unwrap_or((Who { rank: link, ..self.who }, None));
                let (from, to) = if kind == EventKind::Sent { (self.who, peer) } else { (peer, self.who) };
                (entry, Some(Channel { from, to, bridge, lane }))
            }
            _ => (entry, None),
        })
    }
}

impl Traces {
    pub fn read(folder: &Path) -> Result<Self> {
        let unreadable =
            |path: &Path, error: anyhow::Error| anyhow!("cannot read {}: {error}", path.display());
        let mut processes = Vec::new();
        for file in fs::read_dir(folder).map_err(|error| unreadable(folder, error.into()))? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == EXTENSION) {
                processes.extend(Process::read(&path).map_err(|error| unreadable(&path, error))?);
            }
        }
        ensure!(
            !processes.is_empty(),
            "there is no trace in {0}; run a job with WEFT_TRACE={0}",
            folder.display()
        );
        let starts: HashMap<Id, i64> = processes
            .iter()
            .map(|process| (process.who.job, process.epoch.saturating_add_unsigned(process.start)))
            .collect();
        processes.sort_by_key(|process| (starts[&process.who.job], process.who));
        // A copy of a file would count its messages twice.
        processes.dedup_by_key(|process| process.who);

        let mut channels = BTreeMap::<Channel, Times>::new();
        for process in &processes {
            // After a gap, there is no telling which message is which.
            let mut broken_lanes = HashSet::new();
            for (Entry { nanoseconds, record, .. }, channel) in process.entries() {
                match (record, channel) {
                    (Record::Lost { lane, .. }, _) => drop(broken_lanes.insert(lane)),
                    (Record::Messages { kind, lane, count, .. }, Some(channel))
                        if !broken_lanes.contains(&lane) =>
                    {
                        let Times { sent, arrived } = channels.entry(channel).or_default();
                        let times = if kind == EventKind::Sent { sent } else { arrived };
                        times.extend(std::iter::repeat_n(nanoseconds, count.into()));
                    }
                    _ => {}
                }
            }
        }
        Ok(Self { processes, channels })
    }
}
