//! This process's part in the job, from `MPI_Init` to `MPI_Finalize` or an abort.

use std::ffi::c_int;
use std::io::Write;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{OnceLock, mpsc};
use std::thread::{self, ThreadId};
use std::time::Duration;
use std::{fmt, io, process, ptr};

use weft_transport::{Job, Options, Settings};

use crate::communicator::Communicator;
use crate::error::{Error, Result, bail, error};
use crate::{abi, check, port};

const UNSTARTED: u8 = 0;
const STARTING: u8 = 1;
const RUNNING: u8 = 2;
/// Running, under `WEFT_TRACE` or `WEFT_CHECK`.
const WATCHED: u8 = 3;
const FINALIZED: u8 = 4;

static PHASE: AtomicU8 = AtomicU8::new(UNSTARTED);
static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// What `MPI_Init` set up.
pub struct Runtime {
    pub job: Job,
    pub thread_level: c_int,
    pub main_thread: ThreadId,
}

/// Joins the job. Every thread level is granted, and is only a hint: any call is safe from any thread.
pub fn init(thread_level: c_int) -> Result<()> {
    let threaded = match thread_level {
        abi::THREAD_SINGLE | abi::THREAD_FUNNELED | abi::THREAD_SERIALIZED => false,
        abi::THREAD_MULTIPLE => true,
        _ => bail!(Arg, "{thread_level} is not a thread level"),
    };
    if PHASE.compare_exchange(UNSTARTED, STARTING, Relaxed, Relaxed).is_err() {
        bail!(Other, "MPI has been initialised before, and can be only once");
    }
    check::set_level(Settings::from_env()?.check.unwrap_or(0));
    let job = Job::join_with(Options { threaded, ..Options::default() })?;
    job.world().set_name("MPI_COMM_WORLD");
    job.solo().set_name("MPI_COMM_SELF");
    let (parent, phase) =
        (job.take_parent(), if job.is_traced() || check::is_on() { WATCHED } else { RUNNING });
    RUNTIME.get_or_init(|| Runtime { job, thread_level, main_thread: thread::current().id() });
    parent.map(Communicator::adopt_parent).transpose()?;
    PHASE.store(phase, Release);
    Ok(())
}

pub fn finalize() -> Result<()> {
    // These callbacks are how libraries tidy up, and may still use all of MPI.
    let tidied = [abi::COMM_SELF, abi::COMM_WORLD]
        .map(|handle| Communicator::resolve(handle)?.details()?.attributes.clear(handle));
    check::at_finalize(Communicator::resolve(abi::COMM_WORLD)?);
    port::withdraw_all();
    let finished = get()?.job.finish();
    PHASE.store(FINALIZED, Release);
    finished?;
    tidied.into_iter().collect()
}

pub fn is_initialized() -> bool {
    PHASE.load(Acquire) >= RUNNING
}

pub fn is_finalized() -> bool {
    PHASE.load(Acquire) == FINALIZED
}

/// Whether a call may go straight to its work.
#[inline(always)]
pub fn is_plainly_running() -> bool {
    PHASE.load(Relaxed) == RUNNING
}

pub fn running() -> Result<&'static Runtime> {
    if matches!(PHASE.load(Acquire), RUNNING | WATCHED) { get() } else { Err(not_running()) }
}

#[inline(always)]
pub fn get() -> Result<&'static Runtime> {
    RUNTIME.get().ok_or_else(not_running)
}

#[cold]
fn not_running() -> Error {
    error!(Other, "called {}", if is_finalized() { "after MPI_Finalize" } else { "before MPI_Init" })
}

/// Says why on one line, after whatever the program has printed, and ends the whole job. Other jobs that have a
/// member in `along` end too.
pub fn abort(along: Option<Communicator>, code: c_int, why: fmt::Arguments) -> ! {
    flush_c_streams();
    let job = RUNTIME.get().map(|runtime| &runtime.job);
    let who = match job {
        Some(job) => format!("rank {}", job.world().rank()),
        None => format!("process {}", process::id()),
    };
    // One write, so that the lines of ranks that fail together do not mix. A failure has nowhere to go.
    let _ = io::stderr().write_all(format!("weft: {who}: {why}\n").as_bytes());
    job.into_iter().for_each(Job::print_flight_record);
    match job {
        Some(job) if !is_finalized() => job.abort_with(along.map_or(job.solo(), |comm| comm.group), code),
        // SAFETY: ends the process, skipping exit handlers that might call MPI again.
        _ => unsafe { libc::_exit(if code as u8 == 0 { 1 } else { code }) },
    }
}

fn flush_c_streams() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps this stream valid for the life of the process.
    unsafe { libc::fflush(stdout) };

    // Flushing every stream locks each in turn, and a thread blocked reading stdin never lets go of it.
    let (flushing, flushed) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn(move || {
        // SAFETY: null means every open stream.
        unsafe { libc::fflush(ptr::null_mut()) };
        drop(flushing);
    });
    let _ = flushed.recv_timeout(Duration::from_secs(1));
}
