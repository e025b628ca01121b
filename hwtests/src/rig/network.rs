//! The switch, and plugging hosts into it.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::{Host, tools};

const HEAD: u8 = 254;

/// Which addresses a host gets on the switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// IPv4 only, with IPv6 turned off altogether.
    V4,
    /// IPv6 only.
    V6,
    /// Both.
    Dual,
}

/// A switch. It is a bridge on a host of its own, the head, where launchers run.
///
/// Faults on the switch hit only what it forwards, so a launcher keeps in touch with every host.
pub struct Network {
    head: Host,
    hosts: AtomicU8,
}

impl Default for Network {
    fn default() -> Self {
        Self::new()
    }
}

impl Network {
    /// A switch with nothing plugged in.
    pub fn new() -> Self {
        tools::require_all();
        let head = Host::new("head", HEAD);
        // A bridge otherwise takes the address of one of its ports, and passes its traffic to the IP firewall.
        head.shell(&format!(
            "ip link add switch address {} up type bridge mcast_snooping 0
             ip address add {}/24 dev switch
             ip address add {}/64 dev switch
             for call in /proc/sys/net/bridge/bridge-nf-call-*; do [ ! -e $call ] || echo 0 >$call; done",
            head.mac(),
            head.ipv4(),
            head.ipv6()
        ));
        Self { head, hosts: AtomicU8::new(0) }
    }

    /// The host that the switch is on.
    pub fn head(&self) -> &Host {
        &self.head
    }

    /// A new host with only loopback.
    pub fn unplugged_host(&self, name: &str) -> Host {
        let number = self.hosts.fetch_add(1, Relaxed) + 1;
        assert!(number < HEAD, "the switch is full");
        Host::new(name, number)
    }

    /// Gives `host` its `eth0`.
    pub fn plug(&self, host: &Host, family: Family) {
        self.head.cable(&host.port(), host, "eth0");
        self.head.shell(&format!("ip link set {} master switch", host.port()));
        host.shell(&format!("ip link set eth0 address {}", host.mac()));
        if family != Family::V6 {
            host.add_address("eth0", &format!("{}/24", host.ipv4()));
        }
        if family == Family::V4 {
            host.shell("echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6");
        } else {
            host.add_address("eth0", &format!("{}/64", host.ipv6()));
        }
    }

    /// A new host on the switch, with IPv4.
    pub fn host(&self, name: &str) -> Host {
        let host = self.unplugged_host(name);
        self.plug(&host, Family::V4);
        host
    }

    /// A new host that reaches the switch through `router`, under that one's address, and cannot be dialled.
    pub fn host_behind_nat(&self, name: &str, router: &Host) -> Host {
        let host = self.unplugged_host(name);
        router.cable("inside", &host, "eth0");
        router.add_address("inside", "192.168.77.1/24");
        router.shell("echo 1 >/proc/sys/net/ipv4/ip_forward");
        router.add_rule("ip", "type nat hook postrouting priority srcnat", "oifname eth0 masquerade");
        host.add_address("eth0", "192.168.77.2/24");
        host.shell("ip route add default via 192.168.77.1");
        host
    }

    /// Sets the MTU at both ends of the link of `host`.
    pub fn set_mtu(&self, host: &Host, mtu: u32) {
        host.shell(&format!("ip link set eth0 mtu {mtu}"));
        self.head.shell(&format!("ip link set {} mtu {mtu}", host.port()));
    }
}
