//! The rig's hosts and faults are what they claim to be, as plain sockets see them.

use std::io::{ErrorKind, Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use weft_hwtests::rig::{Family, Host, Job, Network};

const PATIENCE: Duration = Duration::from_secs(60);
/// How long to wait for something that must not happen.
const SILENCE: Duration = Duration::from_millis(500);

fn dial(from: &Host, to: &Host, address: IpAddr, port: u16, limit: Duration) -> Option<[TcpStream; 2]> {
    let listener = to.within(|| TcpListener::bind((address, port))).unwrap();
    let near = from.within(|| TcpStream::connect_timeout(&listener.local_addr().unwrap(), limit)).ok()?;
    Some([near, listener.accept().unwrap().0])
}

fn connect(from: &Host, to: &Host) -> [TcpStream; 2] {
    dial(from, to, to.ipv4().into(), 0, PATIENCE).expect("cannot connect")
}

fn carries([near, far]: &mut [TcpStream; 2], len: usize, limit: Duration) -> bool {
    near.write_all(&vec![7; len]).unwrap();
    far.set_read_timeout(Some(limit)).unwrap();
    far.read_exact(&mut vec![0; len]).is_ok()
}

fn two_hosts() -> (Network, Host, Host) {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    (network, a, b)
}

#[test]
#[ignore = "needs root"]
fn hosts_have_their_own_names_and_addresses_and_no_way_out() {
    let network = Network::new();
    let [a, b] = ["a", "b"].map(|name| network.unplugged_host(name));
    a.add_decoy("docker0", "172.17.0.1/16");
    network.plug(&a, Family::Dual);
    network.plug(&b, Family::V6);
    a.set_hosts_file("127.0.1.1 a\n");
    assert_eq!(a.shell("uname -n; cat /etc/hosts; ip route show default"), "a\n127.0.1.1 a\n");
    assert_eq!(b.shell("uname -n; ls /sys/class/net; ip -4 address show eth0"), "b\neth0\nlo\n");
    assert!(dial(&a, &b, b.ipv6().into(), 0, PATIENCE).is_some());
}

#[test]
#[ignore = "needs root"]
fn a_partition_holds_traffic_until_it_heals_and_spares_the_head() {
    let (network, a, b) = two_hosts();
    let mut pair = connect(&a, &b);
    network.isolate(&b);
    assert!(!carries(&mut pair, 1, SILENCE));
    connect(network.head(), &b);
    network.heal();
    assert!(carries(&mut pair, 1, PATIENCE));
}

#[test]
#[ignore = "needs root"]
fn loss_causes_retransmission() {
    let (network, a, b) = two_hosts();
    a.disable_offload();
    let mut pair = connect(&a, &b);
    network.lose_packets(3);
    assert!((0..100).all(|_| carries(&mut pair, 16 << 10, PATIENCE)));
    assert!(a.shell("ss -Hti").contains("retrans:"));
}

#[test]
#[ignore = "needs root"]
fn a_reset_reaches_the_other_end() {
    let (network, a, b) = two_hosts();
    let ([_near, mut far], _launcher) = (connect(&a, &b), connect(&a, network.head()));
    assert_eq!(network.reset_connections(&a), 1, "does the kernel have CONFIG_INET_DIAG_DESTROY?");
    assert_eq!(far.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
#[ignore = "needs root"]
fn a_forgotten_flow_is_silent_while_new_ones_work() {
    let (network, a, b) = two_hosts();
    let mut old = connect(&a, &b);
    assert_eq!(network.forget_flows(&b), 1);
    assert!(!carries(&mut old, 1, SILENCE));
    assert!(carries(&mut connect(&a, &b), 1, PATIENCE));
}

#[test]
#[ignore = "needs root"]
fn a_firewall_admits_only_its_ports_and_lets_replies_in() {
    let (_network, a, b) = two_hosts();
    b.block_inbound(Some(5000..=5004));
    assert!(dial(&a, &b, b.ipv4().into(), 5004, PATIENCE).is_some());
    assert!(dial(&a, &b, b.ipv4().into(), 5005, SILENCE).is_none());
    connect(&b, &a);
}

#[test]
#[ignore = "needs root"]
fn nat_rewrites_the_source() {
    let (network, a, router) = two_hosts();
    let [_, far] = connect(&network.host_behind_nat("hidden", &router), &a);
    assert_eq!(far.peer_addr().unwrap().ip(), router.ipv4());
}

#[test]
#[ignore = "needs root"]
fn a_narrow_hop_swallows_long_packets() {
    let (network, a, b) = two_hosts();
    network.make_mtu_black_hole([&a, &b]);
    let mut pair = connect(&a, &b);
    assert!(carries(&mut pair, 1000, PATIENCE));
    assert!(!carries(&mut pair, 4000, SILENCE));
}

#[test]
#[ignore = "needs root"]
fn a_delay_applies_in_both_directions() {
    let (network, a, b) = two_hosts();
    let _delay = network.delay(&b, Duration::from_millis(50));
    let mut pair = connect(&a, &b);
    for _ in 0..2 {
        let start = Instant::now();
        assert!(carries(&mut pair, 1, PATIENCE) && start.elapsed() >= Duration::from_millis(50));
        pair.reverse();
    }
}

#[test]
#[ignore = "needs root and Hydra"]
fn both_launchers_put_each_rank_on_its_host() {
    let (network, a, b) = two_hosts();
    let job = Job::new([&a, &a, &b], "sh").args(["-c", "echo $PMI_RANK $(uname -n)"]);
    for text in [job.succeed(), job.under_hydra(&network).succeed()] {
        let mut lines: Vec<&str> = text.lines().collect();
        lines.sort();
        assert_eq!(lines, ["0 a", "1 a", "2 b"]);
    }
}
