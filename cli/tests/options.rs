//! What job scripts write after `mpiexec`, and in the files that they give it.

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use common::{WEFT, assert_fails, lines, printed, weft};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use tempfile::TempDir;

const WHERE: [&str; 3] = ["sh", "-c", "echo $PMI_RANK$HOST"];
const CPUS: &str = "awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status";

fn run(options: &str) -> Command {
    let mut command = weft(&options.split(' ').collect::<Vec<_>>());
    command.env_remove("HOST");
    command
}

/// Runs in a folder that has `text` in a file called `file`.
fn with_file(text: &[u8], options: &str) -> (Command, TempDir) {
    let (mut command, folder) = (run(options), TempDir::new().unwrap());
    fs::write(folder.path().join("file"), text).unwrap();
    command.current_dir(&folder);
    (command, folder)
}

/// Confines this thread, and so what it starts, to at most `count` CPUs, and says how many that is.
fn confine(count: usize) -> usize {
    let (allowed, mut fewer) = (sched_getaffinity(None).unwrap(), CpuSet::new());
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).take(count).for_each(|cpu| fewer.set(cpu));
    sched_setaffinity(None, &fewer).unwrap();
    fewer.count() as usize
}

#[test]
fn it_answers_to_mpiexec_and_mpirun() {
    for name in ["mpiexec", "/any/where/mpirun"] {
        let args = ["--oversubscribe", "--allow-run-as-root", "-np", "2", "echo", "run"];
        assert_eq!(printed(Command::new(WEFT).arg0(name).args(args)), "run,run");
    }
}

#[test]
fn ranks_are_dealt_to_the_hosts_slots() {
    for (options, places) in [
        ("-hosts a,b -n 3", "0a,1b,2a"),
        ("-hosts a:2,localhost,b", "0a,1a,2,3b"),
        ("--host a,a,b", "0a,1a,2b"),
        ("-H a,a,b -ppn 2", "0a,1a,2b,3b"),
        ("-hosts=a:9,b:9 -N 1 -n2", "0a,1b"),
        ("-hosts [2001:db8::1]:2,2001:db8::2,127.0.0.1", "02001:db8::1,12001:db8::1,22001:db8::2,3"),
        ("-ppn 2", "0,1"),
    ] {
        assert_eq!(printed(run(options).args(WHERE)), places, "{options}");
    }
    let parts = [&WHERE[..], &[":", "-host", "c:2"], &WHERE, &[":", "-n", "1"], &WHERE].concat();
    assert_eq!(printed(run("-hosts a,b -n 1").args(parts)), "0a,1c,2c,3b");
    let script = "echo $PMI_RANK $MPI_LOCALRANKID/$MPI_LOCALNRANKS";
    assert_eq!(printed(run("-hosts a,b -n 3 sh -c").arg(script)), "0 0/2,1 0/1,2 1/2");
}

#[test]
fn with_no_count_there_is_a_rank_for_each_usable_cpu() {
    confine(1);
    assert_eq!(printed(&mut run("echo x")), "x");
}

#[test]
fn a_host_file_reads_the_same_however_it_was_saved() {
    let wide: Vec<u8> = "\u{feff}a:2\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let untidy = b"\xef\xbb\xbf# caf\xe9\r\n\r\n\ta\tslots=2 max_slots=4 # big\r\n  \r\nb  ";
    for text in [&b"a:2\nb\n"[..], b"a\na\nb\n", b"a:2\rb\r", untidy, &wide] {
        for option in ["-f file", "-hostfile file", "--machinefile file"] {
            assert_eq!(printed(with_file(text, option).0.args(WHERE)), "0a,1a,2b", "{text:?}");
        }
    }
}

#[test]
fn a_config_file_has_a_program_a_line() {
    let text = "\u{feff}# the job\r\n-genv A 'x y' -l\r\n\r\n-n 1\t-host a printenv A # first\r\n-n 2 \\\r\n echo '#b'";
    assert_eq!(printed(&mut with_file(text.as_bytes(), "-configfile file").0), "[0] x y,[1] #b,[2] #b");
}

#[test]
fn a_bad_line_is_named() {
    for (text, options, words) in [
        (&b"a\r\n\r\nb slots=many\r\n"[..], "-f file true", "file:3: \"many\" is not a number of slots"),
        (b"a 4\n", "-f file true", "file:1: \"4\" is unexpected"),
        (b"# none\n", "-f file true", "file lists no hosts"),
        (b"", "-f absent true", "cannot read absent"),
        (b"", "-f /dev/zero true", "/dev/zero is over 16 MiB"),
        (b"-n 1 true\n-n 1 -fast true\n", "-configfile file", "file:2: unexpected argument '--fast'"),
        (b"-n 1 echo 'a\n", "-configfile file", "file:1: a quote is not closed"),
        (b"-n 1 echo caf\xe9\n", "-configfile file", "file:1: it is not in UTF-8"),
        (b"-n 4\ntrue\n", "-configfile file", "file:1: a program is missing"),
        (b"-configfile file\n", "-configfile file", "file:1: a config file cannot name another"),
    ] {
        assert_fails(&mut with_file(text, options).0, 1, words);
    }
}

#[test]
fn bad_options_are_named() {
    for (options, code, words) in [
        ("-n 0 true", 2, "'0'"),
        ("-n 1 --timeout soon true", 2, "'soon'"),
        ("-n 1 -nolocal true", 2, "-nolocal'"),
        ("-hosts a,,b true", 2, "a host's name is missing"),
        ("--bind-to board true", 2, "'board'"),
        ("-env A", 2, "expected a name and a value"),
        ("-n 1 true : -mca a b true", 1, "-mca'"),
        ("-n 1 true : -n 1", 1, "a program is missing"),
        ("-n 1 true : false", 1, "the number of ranks for false"),
        ("-n 1 -wdir /no/such true", 1, "cannot work in /no/such"),
        ("-n 4000000000 true", 1, "at most 16777216 ranks, not 4000000000"),
    ] {
        assert_fails(&mut run(options), code, words);
    }
}

#[test]
fn variables_are_set_for_one_program_or_for_all() {
    let show = ["sh", "-c", "echo $PMI_RANK $A $B $C $DISPLAY."];
    let mut command = run("-hosts a -n 1 -genv A -1 -env B=x=y -x C=3 -x DISPLAY");
    command.args(show).args(": -n 1 -env A 2 -x C=4".split(' ')).args(show).args([":", "-n", "1"]).args(show);
    assert_eq!(printed(command.env("DISPLAY", "d").env("B", "b")), "0 -1 x=y 3 d.,1 2 b 4 d.,2 -1 b 3 d.");
    assert_eq!(printed(run("-hosts a").args(show).env("DISPLAY", "d")), "0 .");
}

#[test]
fn labels_start_lines_and_are_never_inside_one() {
    let script = "printf a; sleep 0.1; echo b; echo c";
    assert_eq!(printed(run("-l -n 1 sh -c").arg(script)), "[0] ab,[0] c");
    assert_eq!(printed(&mut run("--tag-output -hosts localhost,a echo x")), "[0] x,[1] x");
}

#[test]
fn a_program_in_the_working_directory_needs_no_dot() {
    let (mut command, folder) = with_file(b"", "-hosts localhost,a greet hello");
    std::os::unix::fs::symlink("/bin/echo", folder.path().join("greet")).unwrap();
    assert_eq!(printed(&mut command), "hello,hello");
    fs::set_permissions(folder.path().join("file"), fs::Permissions::from_mode(0o644)).unwrap();
    assert_fails(run("-n 1 file").current_dir(&folder).env("PATH", "/no/such"), 126, "Permission denied");
}

#[test]
fn a_timeout_says_which_ranks_were_still_running() {
    let script = "[ $PMI_RANK = 0 ] || exec sleep 600";
    assert_fails(run("--timeout 1 -n 2 sh -c").arg(script), 124, "rank 1 (pid ");
    let mut bare = Command::new(WEFT);
    assert_fails(
        bare.args("run -n 1 sleep 600".split(' ')).env("MPIEXEC_TIMEOUT", "0.1"),
        124,
        "after 0.1 s",
    );
}

#[test]
fn pinning_leaves_room_for_other_jobs_and_for_threads() {
    if confine(2) < 2 || std::thread::available_parallelism().unwrap().get() < 2 {
        return eprintln!("not run: it needs two CPUs");
    }
    let cpus = |options: &str| printed(run(options).args(["sh", "-c", CPUS])).replace(',', " ");
    let both = cpus("-n 1 --bind-to none");
    assert_eq!(cpus("-n 1"), both);
    assert_eq!(cpus("-n 1 --bind-to hwthread -genv OMP_NUM_THREADS 2"), both);
    assert_eq!(cpus("-n 2 -genv OMP_NUM_THREADS 2"), format!("{both} {both}"));
    assert_eq!(cpus("-n 2 -genv I_MPI_PIN off"), format!("{both} {both}"));
    let full = cpus("-n 2");
    assert!(full.split_once(' ').is_some_and(|(first, second)| first != second), "{full}");
}

#[test]
#[ignore = "needs root, for a network namespace in which no other job claims CPUs"]
fn two_pinned_jobs_take_different_cpus() {
    // SAFETY: the descriptor table stays shared.
    unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWNET) }.unwrap();
    assert_eq!(confine(2), 2, "it needs two CPUs");
    let script = format!("{CPUS}; exec sleep 600");
    let start = || run("-n 1 --bind-to hwthread sh -c").arg(&script).spawn().unwrap();
    let mut jobs = [start(), start()];
    let cpus = jobs.each_mut().map(|job| lines(job).next().unwrap());
    jobs.iter_mut().for_each(|job| _ = job.kill().and_then(|()| job.wait()));
    assert_ne!(cpus[0], cpus[1]);
}
