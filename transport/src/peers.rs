//! What the service thread has learnt about other processes, for error messages and queries.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock};

use weft_fabric::{LinkId, ProcessId};
use weft_protocol::Ending;

use crate::MemberId;

/// Names a process to a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its rank in the job that it was started in.
    pub rank: u32,
    /// Its host's name, if it has been in touch or looked up.
    pub host: Option<String>,
    /// Its pid, if it is part of another job.
    pub foreign_pid: Option<u32>,
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {}", self.rank)?;
        match (&self.host, self.foreign_pid) {
            (Some(host), Some(pid)) => write!(f, " of another job (pid {pid} on {host})"),
            (Some(host), None) => write!(f, " ({host})"),
            (None, _) => Ok(()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Note {
    pub process: Process,
    /// Its job, unless that is ours.
    job: Option<ProcessId>,
    /// The fabric of its latest link.
    pub fabric: Option<String>,
    /// Why it is lost, if it is.
    pub loss: Option<String>,
    /// Why it is lost, as a member of a collective has passed that on.
    pub hearsay: Option<String>,
    /// It has said goodbye.
    pub finished: bool,
}

pub struct Peers {
    pub me: Process,
    notes: RwLock<HashMap<LinkId, Note>>,
    last_gone: AtomicU32,
    /// The other jobs whose loss of a process has been an error to the application.
    reported: RwLock<HashSet<ProcessId>>,
}

impl Peers {
    pub fn new(me: Process) -> Self {
        Self { me, notes: RwLock::default(), last_gone: AtomicU32::new(0), reported: RwLock::default() }
    }

    /// A job's members have their ranks as link ids.
    fn blank(link: LinkId) -> Note {
        Note {
            process: Process { rank: link.0, host: None, foreign_pid: None },
            job: None,
            fabric: None,
            loss: None,
            hearsay: None,
            finished: false,
        }
    }

    pub fn note(&self, link: LinkId) -> Note {
        self.notes
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&link)
            .cloned()
            .unwrap_or_else(|| Self::blank(link))
    }

    /// How a process is known to have gone. It says `None` rather than wait for another thread.
    pub fn ending(&self, link: LinkId) -> Option<Ending> {
        let notes = self.notes.try_read().ok()?;
        let note = notes.get(&link)?;
        note.finished.then_some(Ending::Finished).or(note.loss.as_ref().map(|_| Ending::Lost))
    }

    pub fn member_id(&self, link: LinkId) -> MemberId {
        let Note { job, process, .. } = self.note(link);
        MemberId { job, rank: process.rank }
    }

    /// Starts afresh, for a process of another job.
    pub fn reset(&self, link: LinkId, job: ProcessId) {
        self.update(link, |note| *note = Note { job: Some(job), ..Self::blank(link) });
    }

    /// The process to blame when a receive from any source has no one left.
    pub fn last_gone(&self) -> Note {
        self.note(LinkId(self.last_gone.load(Relaxed)))
    }

    /// Names a process in an error that the application is about to get.
    pub fn report(&self, note: Note) -> Process {
        if let Some(job) = note.job.filter(|_| !note.finished) {
            self.reported.write().unwrap_or_else(PoisonError::into_inner).insert(job);
        }
        note.process
    }

    pub fn reported_jobs(&self) -> HashSet<ProcessId> {
        self.reported.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_last_gone(&self, link: LinkId) {
        self.last_gone.store(link.0, Relaxed);
    }

    pub fn update(&self, link: LinkId, change: impl FnOnce(&mut Note)) {
        change(
            self.notes
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(link)
                .or_insert_with(|| Self::blank(link)),
        );
    }
}
