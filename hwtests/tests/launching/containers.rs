//! `weft run` within a container's limits.

use std::fs;
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use weft_hwtests::rig::Network;

use crate::session::{Ran, prepare};

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    prepare(command.args(["-ec", script]));
    command
}

/// A cgroup with one controller's limits.
struct Limits(PathBuf);

impl Limits {
    /// `old` is the files to write under version 1 of cgroups, and `new` under version 2.
    fn new(controller: &str, old: &[(&str, &str)], new: &[(&str, &str)]) -> Self {
        let root = Path::new("/sys/fs/cgroup");
        let (parent, files) =
            if root.join(controller).is_dir() { (root.join(controller), old) } else { (root.into(), new) };
        let limits = Self(parent.join(format!("weft-test-{controller}-{}", process::id())));
        fs::create_dir(&limits.0).expect("cannot make a cgroup");
        files.iter().for_each(|(name, value)| fs::write(limits.0.join(name), value).expect(name));
        limits
    }

    fn run(&self, script: &str) -> Ran {
        Ran::of(shell(&format!("echo $$ >{}/cgroup.procs; {script}", self.0.display())).spawn().unwrap())
    }
}

impl Drop for Limits {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

#[test]
#[ignore = "needs root"]
fn a_cpuset_bounds_the_slots_and_the_pinning() {
    let one = Limits::new("cpuset", &[("cpuset.cpus", "0"), ("cpuset.mems", "0")], &[("cpuset.cpus", "0")]);
    let cpus = "awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status";
    assert_eq!(one.run(&format!("weft run {cpus}")).lines(), "0");
    assert_eq!(one.run(&format!("weft run -n 2 --bind-to core {cpus}")).lines(), "0 0");
}

#[test]
#[ignore = "needs root"]
fn a_quota_bounds_the_slots_and_waiting_ranks_leave_it_to_the_busy_one() {
    let half = Limits::new("cpu", &[("cpu.cfs_quota_us", "50000")], &[("cpu.max", "50000")]);
    assert_eq!(half.run("weft run echo slot").lines(), "slot");
    let shares = half.run("weft run -n 4 probe compute").lines();
    let waiting: f64 = shares.split(' ').map(|share| share.parse::<f64>().unwrap()).sum();
    let counters = fs::read_to_string(half.0.join("cpu.stat")).unwrap();
    println!("The waiters used {:.2}% of the quota\n{counters}", waiting / 0.5 * 100.0);
    assert!(waiting < 0.05 * 0.5, "{shares}");
}

#[test]
#[ignore = "needs root"]
fn root_in_a_user_namespace_starts_jobs_without_asking_a_name_server() {
    let host = Network::new().unplugged_host("unlisted");
    host.shell(
        "echo nameserver 127.0.0.1 >/dev/shm/resolv.conf; mount --bind /dev/shm/resolv.conf /etc/resolv.conf",
    );
    let silent_server = host.within(|| UdpSocket::bind("127.0.0.1:53")).unwrap();
    silent_server.set_nonblocking(true).unwrap();
    let mut jobs =
        shell("weft run -n 4 probe; unshare --map-root-user weft run -hosts unlisted:2,localhost:2 probe");
    assert_eq!(Ran::of(host.within(|| jobs.spawn()).unwrap()).lines().split(' ').count(), 8);
    assert!(silent_server.recv(&mut [0]).is_err(), "a name was looked up");
}

#[test]
#[ignore = "needs root"]
fn a_thousand_failed_jobs_all_say_so_and_a_large_one_succeeds() {
    let script =
        "for _ in $(seq 1000); do weft run -n 2 sh -c 'exit 3' 2>/dev/null || echo $?; done | uniq -c";
    assert_eq!(Ran::of(shell(script).spawn().unwrap()).lines().trim(), "1000 3");
    assert_eq!(Ran::of(shell("weft run -n 256 probe").spawn().unwrap()).lines().split(' ').count(), 256);
}
