//! Meeting the other ranks and starting the service thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use rustix::process::{PTracer, Pid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use serde::{Deserialize, Serialize};
use weft_fabric::{ProcessId, topology};
use weft_launch::with_signals_blocked;
use weft_protocol::handshake::Secret;

use super::message::{Card, Identity};
use super::{Errand, Service, sockets};
use crate::bootstrap::Directory;
use crate::engine::{Capacity, Engine};
use crate::peers::Peers;
use crate::selection::{SHM, Selection};
use crate::{Error, ErrorKind, Process, Result, Settings, log};

/// What rank 0 tells everyone.
#[derive(Serialize, Deserialize)]
pub(super) struct Charter {
    pub job: ProcessId,
    pub key: Secret,
    /// Each rank's host, if rank 0 has found that they differ.
    nodes: Option<Vec<u32>>,
}

pub(super) const CHARTER: &str = "weft-charter";

/// A rank's card, before or after it has found that it needs TCP.
pub(super) fn card_key(rank: u32, with_tcp: bool) -> String {
    format!("weft-{}-{rank}", if with_tcp { "tcp" } else { "card" })
}

/// The service thread. Dropping this stops it and shuts the engine down.
pub struct Running {
    pub engine: &'static Engine,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    /// Tells every peer, now and in future, that this process has finished.
    pub fn say_goodbye(&self) {
        let (said, heard) = mpsc::channel();
        self.engine.mailbox.post(Errand::Finish(said));
        let _ = heard.recv();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.engine.mailbox.post(Errand::Stop);
        self.thread.take().map(JoinHandle::join);
        self.engine.shut_down();
    }
}

/// Starts the engine. Returns it with a host number for each rank.
pub fn start(
    directory: Arc<Directory>,
    settings: Settings,
    selection: Selection,
    threaded: bool,
) -> Result<(Running, Vec<u32>)> {
    let (rank, launcher) = (directory.rank(), directory.launcher_pid());
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let me = Process { rank, host: Some(host.clone()), foreign_pid: None };
    selection.remarks.iter().filter(|_| rank == 0).for_each(|remark| log::say(&me, remark));
    if let Some(launcher) = launcher {
        // Under Yama this lets the launcher's other children copy from us. Without Yama it fails, and they can.
        let _ = rustix::process::set_ptracer(PTracer::ProcessID(launcher));
    }

    let (id, locality) = (ProcessId::random(), sockets::locality());
    let card = Card { id, secret: weft_fabric::random(), locality, host, pid: std::process::id(), tcp: None };
    let listener = sockets::listen_unix(id).map_err(Error::system("listen on a Unix socket"))?;
    let mut nodes = directory.nodes()?;
    let cpus = allowed_cpus(launcher);
    let neighbours = nodes.iter().filter(|&&node| node == nodes[rank as usize]).count();
    let capacity = Capacity {
        oversubscribed: cpus.is_some_and(|cpus| neighbours > cpus.count() as usize),
        rationed: topology::cpu_quota().is_some_and(|quota| {
            quota < neighbours.min(cpus.map_or(usize::MAX, |cpus| cpus.count() as usize)) as f64
        }),
    };
    let engine = Engine::new(threaded, capacity, Peers::new(me), selection.usable())
        .map_err(Error::system("start the engine"))?;
    engine.prefers_shm.store(selection.preferences.within.first().is_some_and(|name| name == SHM), Relaxed);
    let (mut running, launcher) = (Running { engine, thread: None }, directory.launcher_pid());
    let identity = Identity { card, job: id, rank };
    let mut service = Service::new(engine, directory, settings, selection, identity, listener)
        .map_err(Error::system("start the engine"))?;
    service.meet(&mut nodes)?;
    engine.identity.get_or_init(|| service.me.clone());
    if let Some(folder) = &service.settings.trace {
        let unusable = |error| ErrorKind::Setting {
            name: "WEFT_TRACE",
            value: folder.display().to_string(),
            problem: format!("cannot write there: {error}"),
        };
        engine.begin_trace(folder, nodes.len() as u32).map_err(unusable)?;
    }

    let thread = in_background("weft", launcher, move || service.run());
    running.thread = Some(thread.map_err(Error::system("start the service thread"))?);
    Ok((running, nodes))
}

/// Starts a thread that takes none of the application's signals, and does not share this one's pin.
pub fn in_background(
    name: &str,
    launcher: Option<Pid>,
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<JoinHandle<()>> {
    let cpus = allowed_cpus(launcher);
    let work = move || {
        // A pinned rank's processor is busy, and background work should use whichever is not.
        cpus.into_iter().for_each(|cpus| _ = sched_setaffinity(None, &cpus));
        work();
    };
    with_signals_blocked(|| {
        thread::Builder::new().name(name.into()).spawn(|| {
            crate::engine::adopt_thread();
            work()
        })
    })
}

/// The processors of this thread and of the launcher, which has not been narrowed to one rank's share.
fn allowed_cpus(launcher: Option<Pid>) -> Option<CpuSet> {
    let mut cpus = sched_getaffinity(None).ok()?;
    if let Some(wider) = launcher.and_then(|launcher| sched_getaffinity(Some(launcher)).ok()) {
        (0..CpuSet::MAX_CPU).filter(|&cpu| wider.is_set(cpu)).for_each(|cpu| cpus.set(cpu));
    }
    Some(cpus)
}

impl Service {
    /// Publishes our card, and corrects `nodes` where ranks that the launcher put together cannot share memory.
    fn meet(&mut self, nodes: &mut Vec<u32>) -> Result<()> {
        let (directory, rank) = (self.directory.clone(), self.me.rank);
        let hinted_spread = nodes.iter().any(|&node| node != nodes[0]);
        let mut charter = Charter { job: self.me.job, key: self.key, nodes: None };
        // A job that seems to be on one host opens no TCP port unless rank 0 finds that it is not.
        if !hinted_spread {
            directory.put(&card_key(rank, false), &self.me.card)?;
            directory.fence()?;
            if rank == 0 {
                charter.nodes = self.survey_hosts()?;
            }
        } else {
            self.publish_with_tcp()?;
        }
        if rank == 0 {
            directory.put(CHARTER, &charter)?;
        }
        directory.fence()?;
        if rank != 0 {
            charter = directory.get(0, CHARTER)?;
        }
        (self.me.job, self.key) = (charter.job, charter.key);
        if let Some(found) = charter.nodes {
            *nodes = found;
            self.publish_with_tcp()?;
            directory.fence()?;
        }
        self.check_named_fabrics(nodes)
    }

    /// Each rank's host, unless all have the same.
    fn survey_hosts(&self) -> Result<Option<Vec<u32>>> {
        let (mut hosts, mut nodes) = (std::collections::HashMap::from([(self.me.card.locality, 0)]), vec![0]);
        for rank in 1..self.directory.size() {
            let (card, next): (Card, _) =
                (self.directory.get(rank, &card_key(rank, false))?, hosts.len() as u32);
            nodes.push(*hosts.entry(card.locality).or_insert(next));
        }
        Ok((hosts.len() > 1).then_some(nodes))
    }

    fn publish_with_tcp(&mut self) -> Result<()> {
        self.spread = true;
        self.listen_on_tcp().map_err(Error::system("listen on TCP"))?;
        self.directory.put(&card_key(self.me.rank, true), &self.me.card)
    }

    /// Fails now, rather than at the first message, if fabrics were named and none of them can work.
    fn check_named_fabrics(&mut self, nodes: &[u32]) -> Result<()> {
        let Some(setting) = self.selection.named_by.clone() else { return Ok(()) };
        let (preferences, node) = (self.selection.preferences.clone(), nodes[self.me.rank as usize]);
        let others = || (0..).zip(nodes).filter(|(rank, _)| *rank != self.me.rank);
        let (near, far) =
            (others().find(|(_, other)| **other == node), others().find(|(_, other)| **other != node));
        if let Some((rank, _)) = far.filter(|_| preferences.between.is_empty()) {
            let card: Card = self.directory.get(rank, &card_key(rank, true))?;
            if card.locality != self.me.card.locality {
                let problem = format!(
                    "{setting} has no fabric between hosts, but rank {rank} is on another ({}); try shm:tcp",
                    card.host
                );
                return Err(ErrorKind::Fabric(problem).into());
            }
        }
        for (names, needed) in
            [(preferences.within, near.is_some() || far.is_none()), (preferences.between, far.is_some())]
        {
            let failures = names
                .iter()
                .filter(|_| needed)
                .map_while(|name| Some(format!("{name}: {}", self.open_fabric(0, name).err()?)));
            let failures: Vec<String> = failures.collect();
            if !failures.is_empty() && failures.len() == names.len() {
                return Err(ErrorKind::Fabric(format!(
                    "{setting} names no fabric that works here: {}",
                    failures.join("; ")
                ))
                .into());
            }
        }
        Ok(())
    }
}
