//! Finds Weft's processes on this host, through /proc.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{io, thread};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use weft_transport::inspect::Door;

/// In the flags of a line of /proc/net/unix.
const LISTENING: &str = "00010000";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Process(pub u32);

/// How a process's service thread stands.
pub enum Service {
    Unstarted,
    Running,
    Stopped,
    Debugged,
}

/// The name, state and parent in a `stat` file.
fn stat(folder: PathBuf) -> Option<(String, char, u32)> {
    let text = String::from_utf8_lossy(&fs::read(folder.join("stat")).ok()?).into_owned();
    let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.into(), rest.chars().next()?, rest.split(' ').nth(1)?.parse().ok()?))
}

fn numbered(folder: impl Into<PathBuf>) -> impl Iterator<Item = (u32, PathBuf)> {
    let entries = fs::read_dir(folder.into()).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
}

impl Process {
    fn path(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// Fails if it does not exist, or is not ours to look into.
    pub fn check(self) -> io::Result<()> {
        fs::read_dir(self.path("fd")).map(drop)
    }

    /// The rank that a launcher gave it, or a process that it descends from.
    pub fn rank(self) -> Option<u32> {
        let environment = fs::read(self.path("environ")).ok()?;
        let mut entries = environment.split(|&byte| byte == 0);
        let rank =
            entries.find_map(|entry| entry.strip_prefix(b"PMI_RANK=").or(entry.strip_prefix(b"PMIX_RANK=")));
        str::from_utf8(rank?).ok()?.parse().ok()
    }

    /// Its launcher, above any wrapper scripts. A process that has none stands for itself, and so does this one.
    pub fn launcher(self) -> Self {
        let parent = self
            .rank()
            .filter(|_| self.0 != std::process::id())
            .and_then(|_| stat(self.path("")))
            .map(|(_, _, parent)| parent);
        // An orphan is adopted by a process that has nothing to do with it.
        parent.filter(|&parent| parent > 1).map_or(self, |parent| Self(parent).launcher())
    }

    pub fn service(self) -> Service {
        let others = numbered(self.path("task")).filter(|&(thread, _)| thread != self.0);
        match others.filter_map(|(_, folder)| stat(folder)).find(|(name, ..)| name == "weft") {
            None => Service::Unstarted,
            Some((_, 'T', _)) => Service::Stopped,
            Some((_, 't', _)) => Service::Debugged,
            Some(_) => Service::Running,
        }
    }

    fn network(self) -> io::Result<u64> {
        Ok(fs::metadata(self.path("ns/net"))?.ino())
    }

    /// Runs `work` in this process's network namespace, where its socket and its peers' addresses mean something.
    pub fn within_network<T: Send>(self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        if self.network()? == fs::metadata("/proc/thread-self/ns/net")?.ino() {
            return Ok(work());
        }
        let enter = || {
            let namespace = File::open(self.path("ns/net"))?;
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            Ok(work())
        };
        thread::scope(|scope| scope.spawn(enter).join().expect("the work does not panic"))
    }
}

/// The host's processes at one moment.
pub struct Table {
    children: HashMap<Process, Vec<Process>>,
    /// For each network namespace, Weft's listeners by inode.
    listeners: HashMap<u64, HashMap<u64, Door>>,
}

impl Table {
    pub fn read() -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (pid, (_, _, parent)) in numbered("/proc").filter_map(|(pid, folder)| Some((pid, stat(folder)?)))
        {
            children.entry(Process(parent)).or_default().push(Process(pid));
        }
        Self { children, listeners: HashMap::new() }
    }

    /// These processes and all their descendants, parents first.
    pub fn families(&self, heads: impl IntoIterator<Item = Process>) -> Vec<Process> {
        let mut met = HashSet::new();
        let mut family: Vec<Process> = heads.into_iter().filter(|&head| met.insert(head)).collect();
        let mut next = 0;
        while let Some(parent) = family.get(next) {
            family
                .extend(self.children.get(parent).into_iter().flatten().filter(|&&child| met.insert(child)));
            next += 1;
        }
        family
    }

    /// One for each job that the process is in, which is more than one only if its threads are ranks.
    pub fn doors(&mut self, process: Process) -> Vec<Door> {
        let Ok(network) = process.network() else { return Vec::new() };
        let listeners = self.listeners.entry(network).or_insert_with(|| {
            let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, _, _, LISTENING, _, _, inode, name] => {
                    Some((inode.parse().ok()?, Door::of_socket(name.strip_prefix('@')?)?))
                }
                _ => None,
            };
            let sockets = fs::read(process.path("net/unix")).unwrap_or_default();
            String::from_utf8_lossy(&sockets).lines().filter_map(listener).collect()
        });
        let door = |(_, descriptor): (u32, PathBuf)| {
            let target = fs::read_link(descriptor).ok()?;
            let inode = target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()?;
            listeners.get(&inode).cloned()
        };
        numbered(process.path("fd")).filter_map(door).collect()
    }
}
