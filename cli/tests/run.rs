//! `weft run` as a user meets it: arguments, input, output and signals.

mod common;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use common::{WEFT, complaints, eventually, is_notice, lines, send, shell, shell_on, state, weft};
use rustix::process::{Signal, ioctl_tiocsctty, setsid};
use rustix::pty::{self, OpenptFlags};

/// This host, and one that has an agent.
const HOSTS: [&str; 2] = ["localhost", "far"];

/// Starts `command` in a session of its own, and gives the keyboard of that session's terminal.
fn on_a_terminal(command: &mut Command) -> (Child, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = File::from(pty::openpt(flags).unwrap());
    pty::unlockpt(&keyboard).unwrap();
    command
        .stdin(pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(|| Ok(setsid().and_then(|_| ioctl_tiocsctty(rustix::stdio::stdin()))?)) };
    (command.spawn().unwrap(), keyboard)
}

#[test]
fn arguments_and_variables_pass_byte_for_byte() {
    let args = [&b"--"[..], b"-np", b"-n", b"--help", b"", b"a b", b"\xff'$x\n"].map(OsStr::from_bytes);
    for host in HOSTS {
        let output = weft(&["-host", host, "printf", "%s|"]).args(args).output().unwrap();
        assert_eq!(output.stdout, b"--|-np|-n|--help||a b|\xff'$x\n|");
        let mut command = weft(&["-host", host, "-env", "A"]);
        let output = command.arg(args[6]).args(["printenv", "A", "B"]).env("B", args[6]).output().unwrap();
        assert_eq!(output.stdout, b"\xff'$x\n\n".repeat(2));
    }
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
        let message = complaints(&output.stderr);
        assert!(message.starts_with(words) && message.lines().count() == 1, "{message}");
        assert_eq!(output.status.code(), Some(code));
    }
}

#[test]
fn a_large_job_raises_the_limit_on_open_files() {
    let script = r#"ulimit -Sn 64; exec "$0" run -n 64 true"#;
    assert!(Command::new("sh").args(["-c", script, WEFT]).status().unwrap().success());
}

#[test]
fn a_job_that_the_limit_on_open_files_has_no_room_for_says_so() {
    for (ranks, words) in [("64", "64 ranks need 384 open files"), ("10", "Too many open files")] {
        let script = r#"ulimit -n 61; exec "$0" run -n "$1" true"#;
        let output = Command::new("sh").args(["-c", script, WEFT, ranks]).output().unwrap();
        assert!(!output.status.success() && complaints(&output.stderr).contains(words), "{output:?}");
    }
}

#[test]
fn lines_written_in_fragments_reach_a_slow_reader_whole() {
    let script = r#"i=0; while [ $i -lt 10000 ]; do
        printf '%s ' $PMI_RANK; printf '%s ' $i; echo end; i=$((i + 1)); done >&$((PMI_RANK % 2 + 1))"#;
    let (reader, writer) = io::pipe().unwrap();
    let mut launcher = shell_on("localhost:4,far:4", 8, script)
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    thread::sleep(Duration::from_millis(500));
    let mut next = [0; 8];
    for line in BufReader::new(reader).lines().map(Result::unwrap).filter(|line| !is_notice(line)) {
        let rank: usize = line[..1].parse().unwrap();
        assert_eq!(line, format!("{rank} {} end", next[rank]));
        next[rank] += 1;
    }
    assert_eq!(next, [10_000; 8]);
    assert!(launcher.wait().unwrap().success());
}

#[test]
fn stdout_and_stderr_stay_apart() {
    for host in HOSTS {
        let output = shell_on(host, 1, "printf out; printf err >&2").output().unwrap();
        assert_eq!((&output.stdout[..], &*complaints(&output.stderr)), (&b"out"[..], "err"));
    }
}

#[test]
fn rank_0_prompts_and_reads_on_a_terminal() {
    let script = r#"[ $PMI_RANK = 0 ] && printf 'name? ' && read name && echo "$name"; sleep 600"#;
    for host in HOSTS {
        let (mut launcher, mut keyboard) = on_a_terminal(&mut shell_on(host, 2, script));
        let mut prompt = [0; 6];
        launcher.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
        assert_eq!(&prompt, b"name? ");
        keyboard.write_all(b"weft\n").unwrap();
        assert_eq!(lines(&mut launcher).next().unwrap(), "weft");
        keyboard.write_all(b"\x03").unwrap();
        assert_eq!(
            complaints(&launcher.wait_with_output().unwrap().stderr),
            "weft: the job was ended by SIGINT\n"
        );
    }
}

#[test]
fn a_job_in_the_background_runs_and_leaves_what_is_typed_to_the_shell() {
    for host in HOSTS {
        let job = shell_on(host, 1, "sleep 0.3; echo done");
        let mut shell = Command::new("sh");
        shell.args(["-mc", r#""$0" "$@" & wait $! && head -n 1"#]).arg(WEFT).args(job.get_args());
        let (mut shell, mut keyboard) = on_a_terminal(&mut shell);
        keyboard.write_all(b"typed\n").unwrap();
        assert_eq!(lines(&mut shell).collect::<Vec<_>>(), ["done", "typed"]);
        assert!(shell.wait().unwrap().success());
    }
}

#[test]
fn what_a_wrapper_on_a_terminal_starts_does_not_outlive_the_launcher() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut command = shell(1, "trap '' TERM HUP; sleep 600 & echo $!; wait");
        let (mut launcher, _keyboard) = on_a_terminal(&mut command);
        let pid = lines(&mut launcher).next().unwrap();
        send(&launcher, signal);
        launcher.wait().unwrap();
        eventually(|| state(&pid) == 'Z');
    }
}

#[test]
fn only_rank_0_gets_stdin_and_gets_it_exactly() {
    let input: Vec<u8> =
        (0..5_000_000u32).map(|i| if i < 3_000_000 { b'x' } else { (i % 251) as u8 }).collect();
    for host in HOSTS {
        let mut launcher = shell_on(host, 3, "cat").stdin(Stdio::piped()).spawn().unwrap();
        let (mut pipe, copy) = (launcher.stdin.take().unwrap(), input.clone());
        thread::spawn(move || pipe.write_all(&copy));
        assert!(launcher.wait_with_output().unwrap().stdout == input);
    }
}

#[test]
fn input_that_no_rank_reads_is_held_back() {
    for host in HOSTS {
        let mut launcher = shell_on(host, 1, "sleep 0.5").stdin(Stdio::piped()).spawn().unwrap();
        let error = launcher.stdin.take().unwrap().write_all(&vec![0; 2 << 20]).unwrap_err();
        assert!(error.kind() == io::ErrorKind::BrokenPipe && launcher.wait().unwrap().success());
    }
}

#[test]
fn a_reader_that_leaves_ends_the_job() {
    for host in HOSTS {
        let mut launcher = shell_on(host, 2, "exec yes").stderr(Stdio::null()).spawn().unwrap();
        assert_eq!(lines(&mut launcher).next().unwrap(), "y");
        assert_eq!(launcher.wait().unwrap().code(), Some(141));
    }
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
    let mut launcher = weft(&["-hosts", "localhost,far", "yes"]).stderr(Stdio::null()).spawn().unwrap();
    launcher.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    thread::sleep(Duration::from_millis(100));
    send(&launcher, Signal::TERM);
    assert_eq!(launcher.wait().unwrap().code(), Some(143));
}

#[test]
fn no_process_outlives_the_launcher() {
    let script = "trap '' INT TERM HUP; sleep 600 & echo $!; echo $$; wait";
    let started = [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL].map(|signal| {
        let mut command = shell_on("localhost,far", 2, script);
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
    let mut launcher = shell_on("localhost,far", 2, script).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = lines(&mut launcher);
    let mut expect = |line| assert_eq!(lines.by_ref().take(2).collect::<Vec<_>>(), [line; 2]);
    expect("ready");
    for (signal, reaction) in [(Signal::USR1, "saved"), (Signal::TERM, "bye")] {
        send(&launcher, signal);
        expect(reaction);
    }
    assert_eq!(launcher.wait().unwrap().code(), Some(143));
}

#[test]
fn suspending_the_launcher_suspends_the_ranks() {
    let mut launcher = shell_on("localhost,far", 2, "echo $$; exec sleep 600").spawn().unwrap();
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
