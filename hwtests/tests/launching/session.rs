//! A user at a shell, in which `weft`, `mpiexec` and the MPI program `probe` are commands.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use weft_hwtests::rig::{Cluster, Host};
use weft_hwtests::workspace::{build_folders, cargo, stderr_of};

/// Cargo's output, with the command and the libraries in it.
pub static PRODUCTS: LazyLock<PathBuf> = LazyLock::new(|| {
    // Naming a test gives the features of `cargo test --workspace`, so that nothing is built twice.
    cargo("build --workspace --lib --bins --test launching");
    build_folders()[1].clone()
});

static PATH: LazyLock<String> = LazyLock::new(|| {
    let folder = env!("CARGO_TARGET_TMPDIR");
    let source = "-Wall -Wextra -Werror -Impi/include hwtests/tests/launching/probe.c -lmpi -L".split(' ');
    stderr_of(Command::new("cc").args(source).arg(&*PRODUCTS).arg("-o").arg(Path::new(folder).join("probe")));
    format!("{}:{folder}:/usr/bin:/bin", PRODUCTS.display())
});

/// How a script ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The lines that it printed, sorted and joined by spaces. It must have succeeded.
    #[track_caller]
    pub fn lines(&self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        let mut lines: Vec<_> = self.stdout.lines().collect();
        lines.sort();
        lines.join(" ")
    }

    #[track_caller]
    pub fn assert_failed(&self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{self:?}");
    }
}

/// Makes `command` find the programs, and bounds the jobs that it starts.
pub fn prepare(command: &mut Command) -> &mut Command {
    command.env("PATH", &*PATH).env("MPIEXEC_TIMEOUT", "120").stdout(Stdio::piped()).stderr(Stdio::piped())
}

/// Starts a script on the head.
pub fn start(cluster: &Cluster, script: &str) -> Child {
    let mut command = cluster.command(&format!("ulimit -c 0; {script}"));
    prepare(&mut command);
    cluster.head().within(|| command.spawn()).unwrap()
}

pub fn run(cluster: &Cluster, script: &str) -> Ran {
    Ran::of(start(cluster, script))
}

/// Starts a script, and waits for so many ranks to say that they are ready.
pub fn start_ranks(cluster: &Cluster, script: &str, ranks: usize) -> Child {
    let mut launcher = start(cluster, script);
    let lines = BufReader::new(launcher.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    if lines.filter(|line| line == "ready").take(ranks).count() < ranks {
        panic!("{:?}", Ran::of(launcher));
    }
    launcher
}

/// The pid and name of each live process of a job on `host`.
pub fn job_processes(host: &Host) -> Vec<(i32, String)> {
    let network_of = |process: &Path| fs::metadata(process.join("ns/net")).ok().map(|link| link.ino());
    let network = host.within(|| network_of(Path::new("/proc/thread-self")));
    let processes =
        fs::read_dir("/proc").unwrap().flatten().filter(|entry| network_of(&entry.path()) == network);
    let named = processes.filter_map(|entry| {
        let name = fs::read_to_string(entry.path().join("comm")).ok()?;
        Some((entry.file_name().to_str()?.parse().ok()?, name.trim().to_owned()))
    });
    named.filter(|(_, name)| ["weft", "probe", "sleep", "ssh", "srun"].contains(&&**name)).collect()
}

#[track_caller]
pub fn assert_nothing_is_left(cluster: &Cluster) {
    let hosts = || cluster.hosts.iter().chain([cluster.head()]);
    cluster.wait_until("every process has gone", || hosts().all(|host| job_processes(host).is_empty()));
}

pub fn signal(pid: i32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal).unwrap();
}
