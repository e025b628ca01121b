//! `weft run` as a user meets it: arguments, input, output and signals.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, ioctl_tiocsctty, kill_process, setsid};
use rustix::pty::{self, OpenptFlags};

const WEFT: &str = env!("CARGO_BIN_EXE_weft");

fn weft(args: &[&str]) -> Command {
    let mut command = Command::new(WEFT);
    command.args(["run", "--timeout", "120"]).args(args).stdin(Stdio::null()).stdout(Stdio::piped());
    command
}

fn shell(ranks: u32, script: &str) -> Command {
    weft(&["-n", &ranks.to_string(), "sh", "-c", script])
}

fn lines(launcher: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(launcher.stdout.take().unwrap()).lines().map(Result::unwrap)
}

fn send(launcher: &Child, signal: Signal) {
    kill_process(Pid::from_child(launcher), signal).unwrap();
}

/// The state letter of a process; a process that is gone counts as a zombie.
fn state(pid: &str) -> char {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").and_then(|(_, fields)| fields.chars().next()).unwrap_or('Z')
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn arguments_pass_byte_for_byte() {
    let args = [&b"--"[..], b"-np", b"-n", b"--help", b"", b"a b", b"\xff'$x"];
    let output = weft(&["-np", "1", "printf", "%s|"]).args(args.map(OsStr::from_bytes)).output().unwrap();
    assert_eq!(output.stdout, b"--|-np|-n|--help||a b|\xff'$x|");
    assert_eq!(weft(&["-n1", "echo", "--", "-np"]).output().unwrap().stdout, b"-- -np\n");
}

#[test]
fn a_failure_is_one_line_and_an_exit_code() {
    for (args, code, words) in [
        (&["-n", "2", "sh", "-c", "exit $((PMI_RANK * 3))"][..], 3, "weft: rank 1 ("),
        (&["-n", "2", "no-such-program"], 127, "weft: cannot start no-such-program"),
        (&["-n", "2", "/"], 126, "weft: cannot start /"),
    ] {
        let output = weft(args).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.starts_with(words) && message.lines().count() == 1, "{message}");
        assert_eq!(output.status.code(), Some(code));
    }
}

#[test]
fn bad_options_are_named() {
    for (args, words) in
        [("-n 0 true", "'0'"), ("-n 1 --timeout soon true", "'soon'"), ("-n 1 --x true", "'--x'")]
    {
        let output = Command::new(WEFT).arg("run").args(args.split(' ')).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words),
            "{output:?}"
        );
    }
}

#[test]
fn a_large_job_raises_the_limit_on_open_files() {
    let script = r#"ulimit -Sn 64; exec "$0" run -n 64 true"#;
    assert!(Command::new("sh").args(["-c", script, WEFT]).status().unwrap().success());
}

#[test]
fn lines_written_in_fragments_reach_a_slow_reader_whole() {
    let script = r#"i=0; while [ $i -lt 5000 ]; do
        printf '%s ' $PMI_RANK; printf '%s ' $i; echo end; i=$((i + 1)); done >&$((PMI_RANK % 2 + 1))"#;
    let (reader, writer) = io::pipe().unwrap();
    let mut launcher = shell(8, script).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    thread::sleep(Duration::from_millis(500));
    let mut next = [0; 8];
    for line in BufReader::new(reader).lines().map(Result::unwrap) {
        let rank: usize = line[..1].parse().unwrap();
        assert_eq!(line, format!("{rank} {} end", next[rank]));
        next[rank] += 1;
    }
    assert_eq!(next, [5000; 8]);
    assert!(launcher.wait().unwrap().success());
}

#[test]
fn stdout_and_stderr_stay_apart() {
    let output = shell(1, "printf out; printf err >&2").output().unwrap();
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"out"[..], &b"err"[..]));
}

#[test]
fn rank_0_prompts_and_reads_on_a_terminal() {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut keyboard = File::from(pty::openpt(flags).unwrap());
    pty::unlockpt(&keyboard).unwrap();
    let mut command =
        shell(2, r#"[ $PMI_RANK = 0 ] && printf 'name? ' && read name && echo "$name"; sleep 600"#);
    command.stdin(pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap()).stderr(Stdio::piped());
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(|| Ok(setsid().and_then(|_| ioctl_tiocsctty(rustix::stdio::stdin()))?)) };
    let mut launcher = command.spawn().unwrap();
    let mut prompt = [0; 6];
    launcher.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"name? ");
    keyboard.write_all(b"weft\n").unwrap();
    assert_eq!(lines(&mut launcher).next().unwrap(), "weft");
    keyboard.write_all(b"\x03").unwrap();
    assert_eq!(launcher.wait_with_output().unwrap().stderr, b"weft: the job was ended by SIGINT\n");
}

#[test]
fn only_rank_0_gets_stdin_and_gets_it_exactly() {
    let input: Vec<u8> =
        (0..5_000_000u32).map(|i| if i < 3_000_000 { b'x' } else { (i % 251) as u8 }).collect();
    let mut launcher = weft(&["-n", "3", "cat"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut pipe, copy) = (launcher.stdin.take().unwrap(), input.clone());
    thread::spawn(move || pipe.write_all(&copy));
    assert!(launcher.wait_with_output().unwrap().stdout == input);
}

#[test]
fn a_reader_that_leaves_ends_the_job() {
    let mut launcher = weft(&["-n", "2", "yes"]).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(lines(&mut launcher).next().unwrap(), "y");
    assert_eq!(launcher.wait().unwrap().code(), Some(141));
}

#[test]
fn output_that_cannot_be_written_fails_the_job() {
    let output =
        shell(1, "echo result").stdout(File::options().write(true).open("/dev/full").unwrap()).output();
    let output = output.unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("No space left"));
}

#[test]
fn a_reader_that_stalls_does_not_shield_the_job_from_signals() {
    let mut launcher = weft(&["-n", "1", "yes"]).stderr(Stdio::null()).spawn().unwrap();
    launcher.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    thread::sleep(Duration::from_millis(100));
    send(&launcher, Signal::TERM);
    assert_eq!(launcher.wait().unwrap().code(), Some(143));
}

#[test]
fn no_process_outlives_the_launcher() {
    let script = "trap '' INT TERM HUP; sleep 600 & echo $!; echo $$; wait";
    let started = [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL].map(|signal| {
        let mut command = shell(2, script);
        // SAFETY: `signal` is async-signal-safe. This undoes a nohup that the tests may be running under.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_DFL))) };
        let mut launcher = command.stderr(Stdio::null()).spawn().unwrap();
        let pids: Vec<_> = lines(&mut launcher).take(4).collect();
        send(&launcher, signal);
        (signal, launcher, pids)
    });
    for (signal, mut launcher, pids) in started {
        let code = launcher.wait().unwrap().code();
        assert_eq!(code, (signal != Signal::KILL).then_some(128 + signal.as_raw()));
        eventually(|| pids.iter().all(|pid| state(pid) == 'Z'));
    }
}

#[test]
fn ranks_get_the_launchers_signals_and_time_to_act_on_them() {
    let script =
        "trap 'echo saved' USR1; trap 'echo bye; exit' TERM; echo ready; while :; do sleep 0.05; done";
    let mut launcher = shell(1, script).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = lines(&mut launcher);
    assert_eq!(lines.next().unwrap(), "ready");
    for (signal, reaction) in [(Signal::USR1, "saved"), (Signal::TERM, "bye")] {
        send(&launcher, signal);
        assert_eq!(lines.next().unwrap(), reaction);
    }
    assert_eq!(launcher.wait().unwrap().code(), Some(143));
}

#[test]
fn suspending_the_launcher_suspends_the_ranks() {
    let mut launcher = shell(2, "echo $$; exec sleep 600").spawn().unwrap();
    let mut pids: Vec<_> = lines(&mut launcher).take(2).collect();
    pids.push(launcher.id().to_string());
    for (signal, expected) in [(Signal::TSTP, 'T'), (Signal::CONT, 'S'), (Signal::KILL, 'Z')] {
        send(&launcher, signal);
        eventually(|| pids.iter().all(|pid| state(pid) == expected));
    }
    launcher.wait().unwrap();
}

#[test]
fn a_job_under_nohup_survives_a_hangup() {
    let script = r#"trap '' HUP; exec "$0" run -n 1 sh -c 'kill -HUP $PPID; sleep 0.1'"#;
    assert!(Command::new("sh").args(["-c", script, WEFT]).status().unwrap().success());
}

#[test]
fn several_programs_make_one_job_each_in_its_own_folder() {
    let script = "echo $PMI_RANK/$PMI_SIZE $0 $PWD";
    let first = ["-n", "1", "--wdir", "/", "sh", "-c", script, "first"];
    let second = [":", "-np", "2", "-wdir", "/usr", "sh", "-c", script, "second"];
    let mut launcher = weft(&[&first[..], &second].concat()).spawn().unwrap();
    let mut printed: Vec<_> = lines(&mut launcher).collect();
    printed.sort();
    assert_eq!(printed, ["0/3 first /", "1/3 second /usr", "2/3 second /usr"]);
    assert!(launcher.wait().unwrap().success());
}

#[test]
fn a_missing_folder_or_second_program_is_named() {
    for (args, named) in [
        (&["-n", "1", "--wdir", "/no/such", "true"][..], "cannot work in /no/such"),
        (&["-n", "1", "true", ":", "-n", "1"], "<PROGRAM>"),
    ] {
        let output = weft(args).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(named),
            "{output:?}"
        );
    }
}
