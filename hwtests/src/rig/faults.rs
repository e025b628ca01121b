//! Losing, blocking and resetting traffic.

use std::net::SocketAddr;
use std::ops::RangeInclusive;

use super::{Host, Network};

impl Host {
    /// Adds an nftables rule. A host has one chain in each family.
    pub(super) fn add_rule(&self, family: &str, hook: &str, rule: &str) {
        self.shell(&format!("nft 'table {family} rig {{ chain rules {{ {hook}; {rule}; }}; }}'"));
    }

    /// Silently drops attempts to connect to this host from others, except on the `admitted` ports.
    pub fn block_inbound(&self, admitted: Option<RangeInclusive<u16>>) {
        let except = admitted.map(|ports| format!("tcp dport != {}-{}", ports.start(), ports.end()));
        let rule =
            format!("iifname != lo tcp flags & (syn | ack) == syn {} drop", except.unwrap_or_default());
        self.add_rule("inet", "type filter hook input priority filter", &rule);
    }

    /// The TCP ports that it listens on.
    pub fn listening_ports(&self) -> Vec<u16> {
        let port = |line: &str| line.split_whitespace().nth(3)?.rsplit(':').next()?.parse().ok();
        self.shell("ss -Htln").lines().filter_map(port).collect()
    }
}

impl Network {
    /// Silently drops the forwarded packets that match an nftables expression.
    pub fn drop_packets(&self, matching: &str) {
        self.head().add_rule(
            "bridge",
            "type filter hook forward priority filter",
            &format!("{matching} drop"),
        );
    }

    /// Drops this share of TCP packets, at random.
    pub fn lose_packets(&self, percent: u8) {
        self.drop_packets(&format!("meta l4proto tcp numgen random mod 100 < {percent}"));
    }

    /// Gives `hosts` jumbo frames and no offload, across a hop that carries 1,500 bytes and tells no one.
    pub fn make_mtu_black_hole(&self, hosts: [&Host; 2]) {
        for host in hosts {
            self.set_mtu(host, 9000);
            host.disable_offload();
        }
        // A short MTU on a port would not do: a veth tells the sender that it dropped the packet.
        self.drop_packets("meta length > 1500");
    }

    /// Drops everything between `host` and the other hosts.
    pub fn isolate(&self, host: &Host) {
        self.drop_packets(&format!("ether saddr {}", host.mac()));
        self.drop_packets(&format!("ether daddr {}", host.mac()));
    }

    /// Drops the present connections of `host` for good, but admits new ones. Says how many there were.
    pub fn forget_flows(&self, host: &Host) -> usize {
        let flows = self.connections(host, "");
        for (near, far) in &flows {
            self.drop_packets(&format!("tcp sport {} tcp dport {}", near.port(), far.port()));
            self.drop_packets(&format!("tcp sport {} tcp dport {}", far.port(), near.port()));
        }
        flows.len()
    }

    /// Resets the connections of `host`, and says how many there were.
    pub fn reset_connections(&self, host: &Host) -> usize {
        self.reset_ports(host, 0..=u16::MAX)
    }

    /// The same, for only those whose port on `host` is among `ports`.
    pub fn reset_ports(&self, host: &Host, ports: RangeInclusive<u16>) -> usize {
        self.connections(host, &format!("--kill sport ge {} and sport le {} and", ports.start(), ports.end()))
            .len()
    }

    /// The port that each connection of `host` has there.
    pub fn connected_ports(&self, host: &Host) -> Vec<u16> {
        self.connections(host, "").iter().map(|(near, _)| near.port()).collect()
    }

    /// Stops dropping packets.
    pub fn heal(&self) {
        self.head().shell("nft flush ruleset");
    }

    /// Both ends of each connection of `host`, other than to the head.
    fn connections(&self, host: &Host, options: &str) -> Vec<(SocketAddr, SocketAddr)> {
        let (v4, v6) = (self.head().ipv4(), self.head().ipv6());
        let listing =
            host.shell(&format!("ss -Htn state established {options} 'not dst {v4} and not dst [{v6}]'"));
        let ends = |line: &str| {
            let mut ends = line.split_whitespace().filter_map(|word| word.parse().ok());
            ends.next().zip(ends.next())
        };
        listing.lines().filter_map(ends).collect()
    }
}
