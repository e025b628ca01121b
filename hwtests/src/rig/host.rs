//! One host: a network, a UTS and a mount namespace.

use std::fs::{self, File};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsFd, AsRawFd};
use std::{panic, process, thread};

use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};
use tempfile::NamedTempFile;

use super::tools;

/// A host. Its link to the switch, once it has one, is `eth0`.
pub struct Host {
    number: u8,
    /// Network, UTS and mount.
    namespaces: [File; 3],
}

/// Runs `work` on a thread of its own, with the given parts of its context unshared.
fn unshared<T: Send>(parts: UnshareFlags, work: impl FnOnce() -> T + Send) -> T {
    let work = || {
        // SAFETY: the descriptor table stays shared.
        unsafe { unshare_unsafe(parts) }.expect("cannot make namespaces: these tests need root");
        work()
    };
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))
}

impl Host {
    pub(super) fn new(name: &str, number: u8) -> Self {
        let hosts_file = NamedTempFile::new().expect("cannot make a temporary file");
        let namespaces = unshared(UnshareFlags::NEWNET | UnshareFlags::NEWUTS | UnshareFlags::NEWNS, || {
            rustix::system::sethostname(name.as_bytes()).expect("cannot set the hostname");
            // Sysfs shows the interfaces of whoever mounted it.
            tools::shell(&format!(
                "mount --make-rprivate /
                 mount --bind '{}' /etc/hosts
                 mount -t sysfs sysfs /sys
                 mount -t tmpfs tmpfs /dev/shm
                 echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
                 ip link set lo up",
                hosts_file.path().display()
            ));
            ["net", "uts", "mnt"].map(|kind| {
                File::open(format!("/proc/thread-self/ns/{kind}")).expect("cannot hold a namespace")
            })
        });
        let host = Self { number, namespaces };
        host.set_hosts_file("127.0.0.1 localhost\n");
        host
    }

    /// Runs `work` on this host. Sockets and processes that it makes stay there.
    pub fn within<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        unshared(UnshareFlags::FS, || {
            for namespace in &self.namespaces {
                move_into_link_name_space(namespace.as_fd(), None).expect("cannot enter a host");
            }
            work()
        })
    }

    /// Runs a shell script on this host, and returns what it printed.
    pub fn shell(&self, script: &str) -> String {
        self.within(|| tools::shell(script))
    }

    /// Its IPv4 address on the switch.
    pub fn ipv4(&self) -> Ipv4Addr {
        Ipv4Addr::new(10, 77, 0, self.number)
    }

    /// Its IPv6 address on the switch.
    pub fn ipv6(&self) -> Ipv6Addr {
        Ipv6Addr::new(0xfd77, 0, 0, 0, 0, 0, 0, self.number.into())
    }

    pub(super) fn mac(&self) -> String {
        format!("02:77:00:00:00:{:02x}", self.number)
    }

    /// The switch's end of its link.
    pub(super) fn port(&self) -> String {
        format!("port{}", self.number)
    }

    /// Paths by which other processes can name its namespaces.
    fn paths(&self) -> [String; 3] {
        self.namespaces.each_ref().map(|file| format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()))
    }

    /// The words that, put before a command, run it on this host. None needs quoting.
    pub fn entrance(&self) -> String {
        let [network, uts, mount] = self.paths();
        format!("nsenter --net={network} --uts={uts} --mount={mount}")
    }

    /// Replaces its `/etc/hosts`, which at first knows only `localhost`.
    pub fn set_hosts_file(&self, text: &str) {
        self.within(|| fs::write("/etc/hosts", text)).expect("cannot write /etc/hosts");
    }

    /// Joins a new `interface` here to a new `far_interface` on `far`. Neither has an address yet.
    pub fn cable(&self, interface: &str, far: &Host, far_interface: &str) {
        let [network, ..] = far.paths();
        self.shell(&format!(
            "ip link add {interface} up type veth peer name {far_interface} netns {network}"
        ));
        far.shell(&format!("ip link set {far_interface} up"));
    }

    /// Gives `interface` an address, written with its prefix length.
    pub fn add_address(&self, interface: &str, address: &str) {
        self.shell(&format!("ip address add {address} dev {interface}"));
    }

    /// Adds an interface that is up and has `address`, but leads nowhere.
    pub fn add_decoy(&self, interface: &str, address: &str) {
        self.cable(interface, self, &format!("{interface}-end"));
        self.add_address(interface, address);
    }

    /// Makes TCP hand `eth0` one packet at a time, so that MTUs and losses apply to each.
    pub fn disable_offload(&self) {
        self.shell("ip link set eth0 gso_max_segs 1");
    }
}
