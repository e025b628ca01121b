//! The timeline that `WEFT_TRACE` keeps: one file for each process, which `weft trace` merges.

mod format;
mod writer;

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use weft_fabric::LinkId;
use weft_protocol::Messenger;

pub use self::format::{EXTENSION, Entry, Record, Unreadable, entries};
pub(crate) use self::writer::Writer;
use crate::closable::Closable;
use crate::engine::Engine;
use crate::group::is_collective;
use crate::inspect::{Id, Who};
use crate::{Job, log};

/// A lane's record is copied to the file at each release, and has to hold what one claim can add.
const RUNS_PER_CLAIM: usize = 1 << 15;
/// A thread's polls are written this often, with their number.
const BETWEEN_POLLS: u64 = 1_000_000;

thread_local! {
    /// When this thread's last poll was written, and how many it has made since.
    static POLLS: Cell<(u64, u32)> = const { Cell::new((0, 0)) };
}

impl Engine {
    /// Begins a trace, before any message.
    pub(crate) fn begin_trace(&self, folder: &Path, job_size: u32) -> io::Result<()> {
        let (identity, card) = (self.identity(), &self.identity().card);
        let who = Who { job: identity.job.into(), rank: identity.rank };
        fs::create_dir_all(folder)?;
        let writer = Writer::create(&folder.join(format!("{}-{}.{EXTENSION}", who.job, who.rank)))?;
        self.trace.get_or_init(|| Closable::new(Arc::new(writer)));
        let boot =
            fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| card.host.clone());
        let (host, pid, epoch) = (&*card.host, card.pid, writer::epoch());
        self.trace(Record::Process { who, job_size, host, pid, clock: boot.trim(), epoch });
        for lane in &self.lanes {
            lane.with(|state| {
                state.messenger.lengthen_record(RUNS_PER_CLAIM);
                (state.traced, state.commanded) = (Some(0), true);
            });
        }
        Ok(())
    }

    pub(crate) fn end_trace(&self) {
        self.trace(Record::Finished);
        self.trace.get().into_iter().for_each(Closable::close);
    }

    /// Writes a record, if there is a trace. It waits for no other thread.
    #[inline]
    pub(crate) fn trace(&self, record: Record) {
        if let Some(trace) = self.trace.get() {
            self.write_trace(trace, record);
        }
    }

    #[cold]
    fn write_trace(&self, trace: &Closable<Writer>, record: Record) {
        if let Some(Err(error)) = trace.with(|writer| writer.write(record)) {
            log::say(&self.peers.me, format_args!("its trace ends here: {error}"));
        }
    }

    /// Writes the events that a lane has recorded since it had `seen` so many.
    #[cold]
    pub(crate) fn trace_messages(&self, lane: usize, messenger: &Messenger, seen: &mut usize) {
        let ((runs, lost), lane) = (messenger.new_runs(seen), lane as u8);
        if lost > 0 {
            self.trace(Record::Lost { lane, runs: lost as u64 });
        }
        for (event, count) in runs {
            let (context, LinkId(link)) = (event.envelope.context, event.link);
            let point_to_point = event.envelope.tag().filter(|_| !is_collective(context));
            let address = point_to_point.map(|tag| (Id::of_group(context), tag.0));
            let (kind, bytes, count) = (event.kind, event.length as u64, count as u16);
            self.trace(Record::Messages { kind, lane, link, address, bytes, count });
        }
    }
}

impl Job {
    /// Whether `WEFT_TRACE` is set.
    pub fn is_traced(&self) -> bool {
        self.world().lane.engine().trace.get().is_some()
    }

    /// Runs `work` as a named stretch of this thread's timeline.
    pub fn trace_call<R>(&self, name: &str, work: impl FnOnce() -> R) -> R {
        let engine = self.world().lane.engine();
        engine.trace(Record::Enter(name));
        let result = work();
        engine.trace(Record::Leave);
        result
    }

    /// Notes a call that programs make in a tight loop. At most one a millisecond is written, with a count.
    pub fn trace_poll(&self, name: &str) {
        let ((written, count), now) = (POLLS.get(), writer::now());
        if now - written < BETWEEN_POLLS {
            return POLLS.set((written, count + 1));
        }
        POLLS.set((now, 0));
        self.world().lane.engine().trace(Record::Polls { name, count: count + 1 });
    }
}
