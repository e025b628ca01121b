//! Starting `weft run`, and watching what it starts.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

pub const WEFT: &str = env!("CARGO_BIN_EXE_weft");
/// Stands in for ssh. Every host is this one, and starts from a bare environment in another folder.
pub const REMOTE_SHELL: &str =
    r#"sh -c 'cd /; printf "a banner"; exec env -i PATH=/bin:/usr/bin HOST=$0 sh -c "$1"'"#;

pub fn weft(args: &[&str]) -> Command {
    let mut command = Command::new(WEFT);
    command.args(["run", "--timeout", "120", "--launcher-exec", REMOTE_SHELL]).args(args);
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    command.env_remove("SLURM_JOB_NODELIST").env_remove("OMP_NUM_THREADS");
    command
}

pub fn shell(ranks: u32, script: &str) -> Command {
    shell_on("localhost", ranks, script)
}

pub fn shell_on(hosts: &str, ranks: u32, script: &str) -> Command {
    weft(&["-hosts", hosts, "-n", &ranks.to_string(), "sh", "-c", script])
}

/// Whether a line is the notice that comes first unless the MPI library happens to have been built.
pub fn is_notice(line: &str) -> bool {
    line.starts_with("weft: the MPI libraries are neither")
}

pub fn complaints(stderr: &[u8]) -> String {
    String::from_utf8_lossy(stderr).split_inclusive('\n').filter(|line| !is_notice(line)).collect()
}

/// The lines that a job which must succeed prints, sorted and joined by commas.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let mut lines: Vec<_> = str::from_utf8(&output.stdout).unwrap().lines().collect();
    lines.sort();
    lines.join(",")
}

/// Runs a job that must fail with `code`, and say `words`.
#[track_caller]
pub fn assert_fails(command: &mut Command, code: i32, words: &str) {
    let output = command.output().unwrap();
    assert!(output.status.code() == Some(code) && complaints(&output.stderr).contains(words), "{output:?}");
}

pub fn lines(launcher: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(launcher.stdout.take().unwrap()).lines().map(Result::unwrap)
}

pub fn send(launcher: &Child, signal: Signal) {
    kill_process(Pid::from_child(launcher), signal).unwrap();
}

/// The state letter of a process; a process that is gone counts as a zombie.
pub fn state(pid: &str) -> char {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").and_then(|(_, fields)| fields.chars().next()).unwrap_or('Z')
}

#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(5));
    }
}
