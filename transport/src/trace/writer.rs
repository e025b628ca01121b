//! Appends entries to a mapped file, from any thread and with no lock. What is stored there outlives `kill -9`.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use memmap2::{MmapOptions, MmapRaw};
use rustix::process::{Resource, getrlimit};
use rustix::time::{ClockId, clock_gettime};

use super::format::{self, Entry, Record, WHOLE, WORD};
use crate::inspect::thread_id;

const LONGEST_FILE: usize = 4 << 30;
/// The file grows by being written to, so that a full disk is an error and not a `SIGBUS`.
static GROWTH: [u8; 256 << 10] = [0; _];
/// Room for any entry whose texts are names.
const LONGEST_ENTRY: usize = 512;

thread_local! {
    static THREAD: Cell<u32> = const { Cell::new(0) };
}

fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub(super) fn now() -> u64 {
    read(ClockId::Monotonic) as u64
}

pub(super) fn epoch() -> i64 {
    read(ClockId::Realtime) - read(ClockId::Monotonic)
}

pub struct Writer {
    file: File,
    mapping: MmapRaw,
    /// Where the next entry goes.
    used: AtomicUsize,
    /// The file is at least this long.
    length: AtomicUsize,
    /// It is at most this long.
    claimed: AtomicUsize,
    failed: AtomicBool,
}

impl Writer {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let (mut file, header) =
            (File::options().read(true).append(true).create_new(true).open(path)?, format::header());
        file.write_all(&header)?;
        let mapping = MmapOptions::new().len(LONGEST_FILE).map_raw(&file).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot map the file to 4 GiB of address space: {error}"))
        })?;
        Ok(Self {
            file,
            mapping,
            used: header.len().into(),
            length: header.len().into(),
            claimed: header.len().into(),
            failed: false.into(),
        })
    }

    /// Only the first failure is an error. After it, nothing is written.
    pub(super) fn write(&self, record: Record) -> io::Result<()> {
        if THREAD.get() == 0 {
            THREAD.set(thread_id());
        }
        let (entry, mut space) =
            (Entry { nanoseconds: now(), thread: THREAD.get(), record }, [0; LONGEST_ENTRY]);
        match postcard::to_slice(&entry, &mut space) {
            Ok(bytes) if !self.failed.load(Relaxed) => self
                .append(bytes)
                .or_else(|error| if self.failed.swap(true, Relaxed) { Ok(()) } else { Err(error) }),
            _ => Ok(()),
        }
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let room = WORD + bytes.len().next_multiple_of(WORD);
        let start = self.used.fetch_add(room, Relaxed);
        if start + room > LONGEST_FILE {
            return Err(io::Error::other("a process's trace can have at most 4 GiB"));
        }
        // Acquire: pairs with the addition below. Threads that meet here each add some, which does no harm.
        while self.length.load(Acquire) < start + room {
            // Going over this limit is a signal rather than an error.
            let claimed = self.claimed.fetch_add(GROWTH.len(), Relaxed) + GROWTH.len();
            if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < claimed as u64) {
                return Err(io::Error::other("the file is as long as `ulimit -f` allows"));
            }
            (&self.file).write_all(&GROWTH)?;
            self.length.fetch_add(GROWTH.len(), Release);
        }
        // SAFETY: this room is ours alone, is aligned, and lies within both the mapping and the file.
        unsafe {
            let place = self.mapping.as_mut_ptr().add(start);
            let word = AtomicU32::from_ptr(place.cast());
            // Acquire keeps the bytes from being stored before their length, which a reader needs to pass them.
            word.swap((bytes.len() as u32).to_le(), Acquire);
            place.add(WORD).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            word.store((bytes.len() as u32 | WHOLE).to_le(), Release);
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.file.set_len(*self.used.get_mut().min(self.length.get_mut()) as u64);
    }
}
