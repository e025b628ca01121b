//! What loading libfabric does to a process, and what is said when it cannot be loaded.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, fs, mem, ptr, thread};

use weft_fabric::conformance::noise;
use weft_hwtests::libfabric::Setup;
use weft_rdma::Ofi;
use weft_transport::Job;

use crate::{connected, on_each, on_each_as};

static FAULTS: AtomicUsize = AtomicUsize::new(0);
static TICKS: AtomicUsize = AtomicUsize::new(0);
const PAGE: usize = 64 << 10;

/// Recovers as a garbage collector's write barrier does.
extern "C" fn on_fault(_: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    FAULTS.fetch_add(1, Relaxed);
    // SAFETY: the only fault is at the start of the test's own page.
    unsafe { libc::mprotect((*info).si_addr(), PAGE, libc::PROT_READ | libc::PROT_WRITE) };
}

extern "C" fn on_tick(_: i32, _: *mut libc::siginfo_t, _: *mut libc::c_void) {
    TICKS.fetch_add(1, Relaxed);
}

/// The handler and flags of every signal.
fn dispositions() -> Vec<(usize, i32)> {
    // The C library adds a flag of its own whenever it sets an action.
    const RESTORER: i32 = 0x0400_0000;
    // SAFETY: this only reads.
    let read = |signal| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        (action.sa_sigaction, action.sa_flags & !RESTORER)
    };
    (1..=libc::SIGRTMAX()).map(read).collect()
}

fn threads() -> BTreeSet<std::path::PathBuf> {
    fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path()).collect()
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_runtime_keeps_its_signals_and_its_environment() {
    let setups = || Setup::each(&["tcp", "shm", "sockets"]);
    on_each_as(2, setups, || {
        // SAFETY: the handlers are safe in a signal, and the mapping is new.
        let page = unsafe {
            for (signal, handler) in [(libc::SIGSEGV, on_fault as *const ()), (libc::SIGALRM, on_tick as _)] {
                let action = libc::sigaction {
                    sa_sigaction: handler as usize,
                    sa_flags: libc::SA_SIGINFO,
                    ..mem::zeroed()
                };
                libc::sigaction(signal, &raw const action, ptr::null_mut());
            }
            let period = libc::timeval { tv_sec: 0, tv_usec: 1000 };
            libc::setitimer(
                libc::ITIMER_REAL,
                &libc::itimerval { it_interval: period, it_value: period },
                ptr::null_mut(),
            );
            libc::mmap(ptr::null_mut(), PAGE, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
        };
        let (before, own_threads) = ((dispositions(), Vec::from_iter(env::vars_os())), threads());

        let job = Job::join().unwrap();
        let (world, other) = (job.world(), job.world().rank().0 ^ 1);
        let mut rounds = 0;
        for len in [8, 5000, 60_000, 3 << 20].repeat(10) {
            let sending = world.isend(noise(len), other, 0);
            // SAFETY: the page is ours, and the handler makes it writable.
            unsafe {
                libc::mprotect(page, PAGE, libc::PROT_NONE);
                page.cast::<u8>().write_volatile(1);
            }
            assert!(world.recv_vec::<u8>(other, 0).unwrap().0 == noise(len));
            sending.wait().unwrap();
            rounds += 1;
        }
        assert_eq!(world.fabric(other).unwrap().as_deref(), Some("ofi"));
        assert_eq!((dispositions(), Vec::from_iter(env::vars_os())), before);
        assert!(FAULTS.load(Relaxed) == rounds && TICKS.load(Relaxed) > 0);
        for thread in threads().difference(&own_threads) {
            let Ok(status) = fs::read_to_string(thread.join("status")) else { continue };
            let blocked = status.split_whitespace().skip_while(|&word| word != "SigBlk:").nth(1).unwrap();
            let blocked = u64::from_str_radix(blocked, 16).unwrap();
            for signal in [libc::SIGALRM, libc::SIGINT, libc::SIGTERM, libc::SIGPROF, libc::SIGUSR1] {
                assert!(blocked >> (signal - 1) & 1 == 1, "signal {signal} can go to this thread:\n{status}");
            }
        }
        world.barrier().unwrap();
        job.finish().unwrap();
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn no_handler_is_replaced_even_while_the_library_loads() {
    on_each(&["tcp", "shm"], |ofi| {
        // The C library sets a handler of its own for the first thread.
        thread::spawn(|| ()).join().unwrap();
        let before = dispositions();
        thread::scope(|scope| {
            let loading = scope.spawn(|| drop(connected(ofi)));
            while !loading.is_finished() {
                assert_eq!(dispositions(), before);
            }
        });
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_waiting_rank_sleeps() {
    let setups = || Setup::each(&["tcp", "shm"]);
    on_each_as(2, setups, || {
        let used = || {
            Duration::try_from(rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime)).unwrap()
        };
        let job = Job::join().unwrap();
        job.world().barrier().unwrap();
        let (start, before) = (Instant::now(), used());
        if job.world().rank() == 0 {
            thread::sleep(Duration::from_secs(2));
        }
        job.world().barrier().unwrap();
        assert!(used() - before < start.elapsed() / 10, "it used {:?}", used() - before);
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_missing_library_or_provider_names_those_that_there_are() {
    let setups = || Setup::each(&["warp"]);
    on_each_as(1, setups, || {
        let error = Ofi::new(Some("/absent/libfabric.so.1".into()), None).describe().unwrap_err().to_string();
        let system = Setup::debian("").library;
        assert!(error.contains("/absent/") && error.contains(system.to_str().unwrap()), "{error}");
        let error = Job::threads(1, |_| Ok(())).unwrap_err().to_string();
        for phrase in ["WEFT_FABRICS=ofi", "no provider \"warp\"", "tcp", "shm", "FI_PROVIDER"] {
            assert!(error.contains(phrase), "{error}");
        }
    });
}
