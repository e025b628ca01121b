//! A head and two hosts, with a real sshd or a real Slurm.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::TempDir;

use super::{Family, Host, Network, tools};

const PATIENCE: Duration = Duration::from_secs(120);

/// Its hosts are `a` and `b`. They and the head have only one user, root, whose home is a temporary folder.
pub struct Cluster {
    /// Each is the first process of a PID namespace, and takes all the others with it when its input ends.
    daemons: Vec<Child>,
    /// The switch, and the head.
    pub network: Network,
    /// `a` and `b`.
    pub hosts: [Host; 2],
    home: TempDir,
}

/// Where `ci/install` puts what it does not install.
pub fn cache() -> PathBuf {
    let usual = || env::home_dir().expect("no home folder").join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(usual, PathBuf::from).join("weft-hwtests")
}

impl Cluster {
    fn new(family: Family) -> Self {
        let (network, home, unpacked) =
            (Network::new(), TempDir::new().unwrap(), cache().join("daemons/usr"));
        assert!(unpacked.is_dir(), "{} is missing: run ci/install", unpacked.display());
        let hosts = ["a", "b"].map(|name| network.unplugged_host(name));
        hosts.iter().for_each(|host| network.plug(host, family));
        let cluster = Self { daemons: Vec::new(), network, hosts, home };
        let (home, head, [a, b]) = (cluster.home().display(), cluster.head(), &cluster.hosts);
        cluster.write("passwd", &format!("root:*:0:0::{home}:/bin/bash\nsshd:*:100:65534::/:/bin/false\n"));
        cluster.write("shadow", "root:*:::::::\n");
        for host in [head, a, b] {
            host.set_hosts_file(&format!(
                "127.0.0.1 localhost\n{} head\n{} a\n{} b\n",
                head.ipv4(),
                a.ipv4(),
                b.ipv4()
            ));
            host.shell(&format!(
                "mount -t overlay -o 'lowerdir={}:/usr' overlay /usr
                 mount --bind {home}/passwd /etc/passwd
                 mount --bind {home}/shadow /etc/shadow
                 mount -t tmpfs -o mode=755 tmpfs /run
                 mkdir /run/sshd /run/munge /run/slurmd",
                unpacked.display()
            ));
        }
        cluster
    }

    /// Root can log in to both hosts with no password. Its shell prints something first, as many do.
    pub fn with_sshd(family: Family) -> Self {
        let mut cluster = Self::new(family);
        let home = cluster.home().display().to_string();
        tools::shell(&format!("cd {home}; mkdir .ssh; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519"));
        cluster.write(
            ".ssh/config",
            "BatchMode yes\nStrictHostKeyChecking accept-new\nKexAlgorithms curve25519-sha256\n",
        );
        cluster.write(".bashrc", "echo Welcome\n");
        let settings =
            "AuthorizedKeysFile .ssh/id_ed25519.pub\nStrictModes no\nAuthenticationMethods publickey\n";
        cluster.write("sshd.conf", &format!("HostKey {home}/.ssh/id_ed25519\n{settings}"));
        for index in 0..2 {
            cluster.serve(Some(index), "/usr/sbin/sshd -f $PWD/sshd.conf -E $PWD/sshd-$(uname -n).log");
        }
        cluster.wait_until("sshd listens", || {
            cluster.hosts.iter().all(|host| host.listening_ports().contains(&22))
        });
        cluster
    }

    /// Both hosts are Slurm's nodes, and claim eight CPUs each.
    pub fn with_slurm() -> Self {
        let mut cluster = Self::new(Family::V4);
        let home = cluster.home().display().to_string();
        tools::shell(&format!("cd {home}; umask 077; head -c 128 /dev/urandom >munge.key"));
        cluster
            .write("slurm.conf", &format!("{}StateSaveLocation={home}/state\n", include_str!("slurm.conf")));
        // Nothing here uses cgroups, but slurmd would look for them unless told which kind there are.
        cluster.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n");
        let munged = "/usr/sbin/munged --force --key-file munge.key --log-file /run/munge/log --seed-file /run/munge/seed";
        let log = "-L $PWD/slurm-$(uname -n).log";
        cluster.serve(None, &format!("{munged}; /usr/sbin/slurmctld-wlm {log}"));
        cluster.wait_until("slurmctld listens", || cluster.head().listening_ports().contains(&6817));
        for index in 0..2 {
            cluster.serve(
                Some(index),
                &format!("{munged}; /usr/sbin/slurmd-wlm -d /usr/sbin/slurmstepd-wlm {log}"),
            );
        }
        let states =
            || cluster.head().within(|| cluster.command("sinfo -h -o '%D %t'").output()).unwrap().stdout;
        cluster.wait_until("both nodes are idle", || states() == b"2 idle\n");
        cluster
    }

    /// Where launchers run.
    pub fn head(&self) -> &Host {
        self.network.head()
    }

    /// Root's home, which every host sees.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// A shell script that runs in root's home with few variables. Start it [within](Host::within) a host.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(self.home()).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home())
            .env("SLURM_CONF", self.home().join("slurm.conf"));
        command
    }

    /// Waits generously, and shows the daemons' logs if that is in vain.
    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition() {
            let logs = || tools::shell(&format!("tail -n 30 {}/*.log || true", self.home().display()));
            assert!(Instant::now() < deadline, "it never came about that {what}\n{}", logs());
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.home().join(name), text).expect("cannot write to a temporary folder");
    }

    /// Starts daemons on one of the hosts, or on the head.
    fn serve(&mut self, host: Option<usize>, daemons: &str) {
        let mut command = self.command(r#"exec unshare --pid --fork --mount-proc sh -c "$0; read -r _""#);
        command.arg(daemons).stdin(Stdio::piped());
        let host = host.map_or(self.head(), |index| &self.hosts[index]);
        self.daemons.push(host.within(|| command.spawn()).expect("cannot start a daemon"));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.daemons.iter_mut().for_each(|daemon| drop(daemon.wait()));
    }
}
