//! How a job starts and ends.

mod common;

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;
use std::{io, mem, process, thread};

use common::{PATIENCE, assert_succeeds, job, wrapped_job};
use rustix::process::{Signal, getpid, kill_process};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use weft_launch::{Error, Launcher, Outcome, Plan};

fn shell(ranks: u32, script: &str) -> Plan {
    Plan::new(ranks, "sh").args(["-c", script]).timeout(PATIENCE)
}

#[track_caller]
fn assert_blames((outcome, text): (Outcome, String), rank: u32, what: &str, code: u8) {
    let host = rustix::system::uname().nodename().to_str().unwrap().to_owned();
    let cause = outcome.cause.unwrap_or_default();
    assert!(cause.starts_with(&format!("rank {rank} ({host}) {what}")), "{cause}\n{text}");
    assert_eq!(outcome.code, code);
}

/// Rank 1 does `fail`. Rank 0 does `react` the moment that it sees rank 1's sockets close.
fn chain_reaction(launcher: Launcher, fail: impl FnOnce(&Launcher), react: impl FnOnce(&Launcher)) {
    let address = |name: &[u8]| SocketAddr::from_abstract_name(name).unwrap();
    if launcher.rank() == 0 {
        let name = format!("weft-test-{}", process::id());
        let listener = UnixListener::bind_addr(&address(name.as_bytes())).unwrap();
        launcher.put("name", name.as_bytes()).unwrap();
        launcher.fence().unwrap();
        io::copy(&mut listener.accept().unwrap().0, &mut io::sink()).unwrap();
        react(&launcher);
    } else {
        launcher.fence().unwrap();
        mem::forget(UnixStream::connect_addr(&address(&launcher.get(0, "name").unwrap().unwrap())).unwrap());
        fail(&launcher);
    }
}

fn die(_: &Launcher) {
    kill_process(getpid(), Signal::KILL).unwrap();
}

fn abort_with(code: i32) -> impl Fn(&Launcher) {
    move |launcher| {
        launcher.abort(code);
        process::exit(code);
    }
}

#[test]
fn ranks_that_all_fail_never_look_like_success() {
    for _ in 0..100 {
        assert_eq!(shell(2, "exit 3").output().unwrap().0.code, 3);
    }
}

#[test]
fn a_failure_ends_the_other_ranks_even_if_they_ignore_term() {
    let script = "trap '' TERM; [ $PMI_RANK = 1 ] && exit 5; sleep 600";
    assert_blames(shell(3, script).output().unwrap(), 1, "exited with code 5", 5);
}

#[test]
fn a_signal_gives_128_plus_its_number() {
    let script = "ulimit -c 0; [ $PMI_RANK = 1 ] && kill -SEGV $$; sleep 600";
    assert_blames(shell(2, script).output().unwrap(), 1, "was killed by signal 11 (SIGSEGV)", 139);
}

#[test]
fn abort_with_256_is_still_a_failure() {
    assert_blames(job(1, |launcher| abort_with(256)(&launcher)), 0, "aborted the job with code 256", 1);
}

#[test]
fn abort_passes_a_thread_that_waits_in_a_fence() {
    let result = job(2, |launcher| {
        if launcher.rank() == 1 {
            thread::sleep(Duration::MAX);
        }
        thread::scope(|scope| {
            scope.spawn(|| launcher.fence());
            thread::sleep(Duration::from_millis(50));
            println!("last words");
            abort_with(7)(&launcher);
        });
    });
    assert!(result.1.contains("last words\n"));
    assert_blames(result, 0, "aborted the job with code 7", 7);
}

#[test]
fn exit_without_finalize_is_a_failure() {
    assert_blames(job(1, drop), 0, "exited without finalizing", 1);
}

#[test]
fn a_rank_that_never_joins_fails_the_fence() {
    let result = wrapped_job(3, r#"[ $PMI_RANK = 2 ] || exec "$@""#, |launcher| launcher.fence().unwrap());
    assert_blames(result, 2, "exited while other ranks were waiting", 1);
}

#[test]
fn a_killed_rank_is_the_cause_of_its_peers_abort() {
    for _ in 0..20 {
        assert_blames(job(2, |l| chain_reaction(l, die, abort_with(1))), 1, "was killed by signal 9", 137);
    }
}

#[test]
fn a_rank_killed_inside_a_wrapper_is_the_cause_of_its_peers_abort() {
    let result = wrapped_job(2, r#""$@"; exit $?"#, |l| chain_reaction(l, die, abort_with(1)));
    assert_blames(result, 1, "exited with code 137", 137);
}

#[test]
fn an_exit_is_the_cause_of_its_peers_abort() {
    for _ in 0..20 {
        let result = job(2, |l| chain_reaction(l, |_| process::exit(3), abort_with(1)));
        assert_blames(result, 1, "exited with code 3", 3);
    }
}

#[test]
fn an_abort_is_the_cause_of_its_peers_exit() {
    for _ in 0..20 {
        let result = job(2, |l| chain_reaction(l, abort_with(7), |_| process::exit(1)));
        assert_blames(result, 1, "aborted the job with code 7", 7);
    }
}

#[test]
fn junk_on_the_socket_fails_the_job() {
    let result = job(1, |launcher| {
        rustix::io::write(&launcher, b"hello\n").unwrap();
        thread::sleep(Duration::MAX);
    });
    assert_blames(result, 0, r#"sent the launcher a request that it cannot serve: "hello""#, 1);
}

#[test]
fn a_job_that_overruns_is_ended() {
    let (outcome, _) = shell(2, "sleep 600").timeout(Duration::from_millis(100)).output().unwrap();
    assert_eq!(outcome, Outcome { code: 124, cause: Some("the job timed out after 0.1 s".into()) });
}

#[test]
fn a_plan_that_cannot_start_says_why() {
    let error = Plan::new(2, "no-such-program").output().unwrap_err();
    assert!(error.to_string().starts_with("cannot start no-such-program: No such file"), "{error}");
    assert!(matches!(Plan::new(0, "true").output(), Err(Error::NoRanks)));
}

#[test]
fn a_background_child_is_heard_but_does_not_hold_the_job() {
    let (outcome, text) = shell(1, "(while echo alive; do sleep 0.1; done) &").output().unwrap();
    assert!(outcome.success() && text.starts_with("alive\n"), "{outcome:?} {text}");
}

#[test]
fn many_ranks_pass_a_fence() {
    assert_succeeds(job(64, |launcher| launcher.fence().and_then(|()| launcher.finalize()).unwrap()));
}

#[test]
fn only_a_job_that_fills_its_cpus_is_pinned() {
    let allowed = sched_getaffinity(None).unwrap();
    let mut two = CpuSet::new();
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).take(2).for_each(|cpu| two.set(cpu));
    sched_setaffinity(None, &two).unwrap();
    let distinct_masks = |ranks, pin| {
        let (_, text) = shell(ranks, "grep Cpus_allowed_list /proc/self/status").pin(pin).output().unwrap();
        text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    let unpinned = distinct_masks(1, Some(false));
    assert_eq!(distinct_masks(1, None), unpinned);
    assert_eq!(distinct_masks(3, None), unpinned);
    assert_eq!(distinct_masks(2, Some(false)), unpinned);
    assert_eq!(distinct_masks(two.count(), None).len(), two.count() as usize);
    assert_eq!(distinct_masks(3, Some(true)).len(), two.count() as usize);
}

#[test]
fn garbled_requests_end_a_job_at_worst() {
    let conversation = "cmd=init pmi_version=1 pmi_subversion=1\ncmd=get_maxes\ncmd=put kvsname=k key=a value=b\n\
                        cmd=barrier_in\ncmd=get kvsname=k key=a\ncmd=abort exitcode=3\ncmd=finalize\n";
    for bytes in weft_fabric::fuzz::mutants(&[conversation], 100) {
        let escaped: String = bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        let plan = Plan::new(2, "bash").args(["-c", r#"printf "$0" >&$PMI_FD"#, &escaped]);
        let (outcome, _) = plan.pin(Some(false)).timeout(PATIENCE).output().unwrap();
        assert!(outcome.cause.is_none_or(|cause| cause.contains("rank")), "{}", bytes.escape_ascii());
    }
}
