//! What can go wrong between `weft run` and its agents. A stand-in for ssh starts them on this host.

mod common;

use std::io::Read;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use common::{assert_fails, complaints, eventually, lines, send, shell_on, state, weft};
use rustix::process::{Pid, Signal, kill_process};

fn signal(pid: &str, signal: Signal) {
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), signal).unwrap();
}

#[test]
fn a_failure_names_its_rank_and_host() {
    let script = "ulimit -c 0; [ $PMI_RANK = 1 ] && kill -SEGV $$; sleep 600";
    assert_fails(&mut shell_on("a,b", 3, script), 139, "weft: rank 1 (b) was killed by signal 11");
    assert_fails(&mut shell_on("b", 2, "exit 3"), 3, "(b) exited with code 3");
    assert_fails(&mut weft(&["-hosts", "b", "absent"]), 127, "weft: on b: cannot start absent");
}

#[test]
fn a_host_that_cannot_be_used_is_named_with_the_reason() {
    for (shell, words) in [
        (
            "sh -c 'echo no route >&2; exit 255'",
            "cannot start ranks on b: sh exited with code 255 (no route)",
        ),
        ("sh -c 'echo weft-channel 0.0.0; sleep 600'", "cannot start ranks on b: it has Weft 0.0.0"),
        ("true", "cannot start ranks on b: true hung up"),
    ] {
        assert_fails(
            &mut weft(&["--launcher-exec", shell, "-hosts", "localhost,b", "sleep", "600"]),
            1,
            words,
        );
    }
}

#[test]
fn a_login_that_hangs_does_not_outlast_the_job() {
    let args = ["--launcher-exec", "sh -c 'sleep 600'", "-hosts", "localhost,b", "false"];
    assert_fails(&mut weft(&args), 1, "weft: rank 0 (");
}

#[test]
fn a_killed_agent_takes_its_ranks_and_the_job_with_it() {
    let script = "trap '' TERM; sleep 600 & echo $HOST $PPID $$ $!; wait";
    let mut launcher = shell_on("a,b", 2, script).stderr(Stdio::piped()).spawn().unwrap();
    let mut ranks: Vec<_> = lines(&mut launcher).take(2).collect();
    ranks.sort();
    signal(ranks[1].split(' ').nth(1).unwrap(), Signal::KILL);
    let output = launcher.wait_with_output().unwrap();
    assert!(complaints(&output.stderr).starts_with("weft: lost the ranks on b: "), "{output:?}");
    assert_eq!(output.status.code(), Some(1));
    eventually(|| ranks.iter().flat_map(|rank| rank.split(' ').skip(1)).all(|pid| state(pid) == 'Z'));
}

#[test]
fn an_agent_that_does_not_answer_is_given_up() {
    let mut launcher = shell_on("b", 1, "echo $PPID $$; sleep 600").stderr(Stdio::null()).spawn().unwrap();
    let pids = lines(&mut launcher).next().unwrap();
    signal(pids.split(' ').next().unwrap(), Signal::STOP);
    send(&launcher, Signal::TERM);
    assert_eq!(launcher.wait().unwrap().code(), Some(143));
    eventually(|| pids.split(' ').all(|pid| state(pid) == 'Z'));
}

#[test]
fn output_waits_for_a_reader_that_comes_after_the_ranks_have_gone() {
    // It fits in the pipes and the tunnel, but not in those of the launcher's host alone.
    let mut launcher = shell_on("b", 1, "yes | head -c 300000; sleep 5 &").spawn().unwrap();
    thread::sleep(Duration::from_secs(2));
    let mut text = String::new();
    launcher.stdout.take().unwrap().read_to_string(&mut text).unwrap();
    assert!(launcher.wait().unwrap().success() && text.len() == 300_000, "{} bytes", text.len());
}

#[test]
fn input_that_cannot_be_read_fails_the_job() {
    let output =
        common::weft(&["-hosts", "far", "cat"]).stdin(std::fs::File::open("/").unwrap()).output().unwrap();
    assert!(
        !output.status.success() && common::complaints(&output.stderr).contains("cannot read standard input")
    );
}

#[test]
fn a_host_name_cannot_carry_an_option_or_a_command() {
    for name in ["[-oProxyCommand=x@::1]", "[::1%$(x)]"] {
        let output = common::weft(&["-hosts", name, "true"]).output().unwrap();
        assert!(common::complaints(&output.stderr).contains("is not a host's name"), "{output:?}");
    }
}
