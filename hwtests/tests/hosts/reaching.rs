//! Hosts find each other with no settings, whatever their interfaces, names and firewalls.

use weft_hwtests::rig::{Family, Job, Network, together};

use crate::ranks::{Ranks, assert_mentions, converse, direct, error_of, pause, swap, two_hosts};

#[test]
#[ignore = "needs root"]
fn interfaces_that_lead_nowhere_are_passed_over() {
    let ranks = Ranks::running(converse);
    for (names, same_addresses) in
        [(["docker0", "virbr0"], true), (["net1", "net2"], true), (["net1", "net2"], false)]
    {
        let network = Network::new();
        let hosts = [(1, "a"), (2, "b")].map(|(number, name)| {
            // An address that differs is on the dialler's own dead network, where nothing answers.
            let (host, number) = (network.unplugged_host(name), if same_addresses { 1 } else { number });
            host.add_decoy(names[0], &format!("172.17.0.{number}/16"));
            host.add_decoy(names[1], &format!("192.168.122.{number}/24"));
            network.plug(&host, Family::V4);
            host
        });
        ranks.on(&hosts).succeed();
        // With one port, a dialler that takes a decoy for its peer reaches itself.
        ranks.on(&hosts).env("WEFT_PORTS", "5000-5000").succeed();
    }
}

#[test]
#[ignore = "needs root"]
fn another_job_at_a_decoy_address_is_not_taken_for_the_peer() {
    let ranks = Ranks::running(|world| pause(world).and_then(|()| converse(world)));
    let network = Network::new();
    let [a, b] = ["a", "b"].map(|name| network.unplugged_host(name));
    let [impostor, partner] = ["impostor", "partner"].map(|name| network.host(name));
    a.cable("docker0", &impostor, "veth0");
    a.add_address("docker0", "172.17.0.1/16");
    impostor.add_address("veth0", "172.17.0.2/16");
    b.add_decoy("docker0", "172.17.0.2/16");
    [&a, &b].into_iter().for_each(|host| network.plug(host, Family::V4));
    a.block_inbound(None);
    direct(ranks.on([&partner, &impostor]).env("WEFT_PORTS", "5000-5000"), Job::succeed, |cues| {
        cues.wait("ready");
        direct(ranks.on([&a, &b]).env("WEFT_PORTS", "5000-5000"), Job::succeed, |cues| cues.give("go"));
        cues.give("go");
    });
    assert_ne!(impostor.shell("cat /sys/class/net/veth0/statistics/rx_packets"), "0\n");
}

#[test]
#[ignore = "needs root"]
fn a_job_on_one_host_needs_no_network_and_opens_no_port() {
    let ranks = Ranks::running(|world| converse(world).and_then(|()| pause(world)));
    let dead_vpn = "ip tuntap add tun0 mode tun; ip address add 10.8.0.2/24 dev tun0; ip link set tun0 up
                    ip route add default dev tun0";
    for set_up in [dead_vpn, "true", "ip link set lo down"] {
        let host = Network::new().unplugged_host("a");
        host.shell(set_up);
        direct(ranks.on([&host, &host]), Job::succeed, |cues| {
            cues.wait("ready");
            let ports = host.listening_ports();
            cues.give("go");
            assert_eq!(ports, []);
        });
    }
}

#[test]
#[ignore = "needs root and Hydra"]
fn hostnames_need_not_resolve_to_anything_useful() {
    let ranks = Ranks::running(converse);
    let (network, a, b) = two_hosts();
    ranks.on([&a, &b]).under_hydra(&network).succeed();
    let head = network.head();
    for (host, name) in [(&a, "a"), (&b, "b"), (head, "head")] {
        host.set_hosts_file(&format!("127.0.0.1 localhost\n127.0.1.1 {name}\n"));
    }
    ranks.on([&a, &b]).under_hydra(&network).succeed();
    ranks.on([&b, head]).under_hydra_as(&network, [&b.ipv4().to_string(), "localhost"]).succeed();
}

#[test]
#[ignore = "needs root"]
fn one_setting_keeps_every_listener_within_the_ports_that_a_firewall_admits() {
    let ranks = Ranks::running(|world| {
        converse(world)?;
        converse(&world.duplicate()?)?;
        pause(world)
    });
    let (_network, a, b) = two_hosts();
    [&a, &b].into_iter().for_each(|host| host.block_inbound(Some(5000..=5004)));
    let job = ranks.on([&a, &b].into_iter().flat_map(|host| [host; 5])).env("WEFT_PORTS", "5000-5004");
    direct(job, Job::succeed, |cues| {
        cues.wait("ready");
        let mut ports = b.listening_ports();
        cues.give("go");
        ports.sort();
        assert_eq!(ports, [5000, 5001, 5002, 5003, 5004]);
    });
    let crowded = ranks.on([&a, &a, &b]).env("WEFT_PORTS", "5000-5000");
    assert_mentions(&error_of(&crowded), &["WEFT_PORTS=5000-5000", "taken"]);
}

#[test]
#[ignore = "needs root"]
fn a_host_that_cannot_be_dialled_dials_out_whichever_side_speaks_first() {
    let ranks = Ranks::running(|world| {
        let status =
            if world.rank() == 0 { world.send(&1_u8, 1, 1) } else { world.recv(&mut 0_u8, 0, 1).map(drop) };
        status.and_then(|()| converse(world)).and_then(|()| converse(&world.duplicate()?))
    });
    let (network, open, walled) = two_hosts();
    walled.block_inbound(None);
    let router = network.host("router");
    for hidden in [&walled, &network.host_behind_nat("hidden", &router)] {
        ranks.on([&open, hidden]).succeed();
        ranks.on([hidden, &open]).succeed();
    }
}

#[test]
#[ignore = "needs root"]
fn a_receive_from_any_rank_dials_out_too() {
    let ranks = Ranks::running(|world| match world.rank().0 {
        0 => world.ssend(&1_u8, 1, 1),
        _ => world.recv(&mut 0_u8, weft_transport::Any, 1).map(drop),
    });
    let (_network, open, walled) = two_hosts();
    walled.block_inbound(None);
    ranks.on([&open, &walled]).succeed();
}

#[test]
#[ignore = "needs root"]
fn firewalls_on_both_sides_give_an_error_that_lists_each_attempt() {
    let ranks = Ranks::running(converse);
    let (_network, a, b) = two_hosts();
    for host in [&a, &b] {
        host.block_inbound(Some(5000..=5004));
        host.add_decoy("docker0", "172.17.0.1/16");
    }
    let error = error_of(&ranks.on([&a, &b]).env("WEFT_PORTS", "6000-6000"));
    let attempts = ["10.77.0.", ":6000 timed out", "172.17.0.1:6000 is another process"];
    assert_mentions(&error, &attempts);
    assert_mentions(&error, &["rank 0 (a)", "rank 1 (b)", "WEFT_PORTS"]);
}

#[test]
#[ignore = "needs root"]
fn any_mix_of_address_families_with_one_in_common_works() {
    use Family::{Dual, V4, V6};
    let ranks = Ranks::running(converse);
    let cases = [
        (V4, V4, None),
        (V6, V6, None),
        (V4, Dual, None),
        (V6, Dual, None),
        (Dual, Dual, Some("ether type ip6")),
        (Dual, Dual, Some("ether type ip")),
    ];
    together(cases, |(first, second, dropped)| {
        let network = Network::new();
        let hosts = [("a", first), ("b", second)].map(|(name, family)| {
            let host = network.unplugged_host(name);
            network.plug(&host, family);
            host
        });
        dropped.into_iter().for_each(|packets| network.drop_packets(packets));
        ranks.on(&hosts).succeed();
    });
}

#[test]
#[ignore = "needs root"]
fn a_setting_confines_traffic_to_the_interfaces_named() {
    let ranks = Ranks::running(|world| converse(world).and_then(|()| pause(world)));
    let (_network, a, b) = two_hosts();
    a.cable("fast", &b, "fast");
    a.add_address("fast", "10.88.0.1/24");
    b.add_address("fast", "10.88.0.2/24");
    for interfaces in ["fast", "10.88.0.0/16", " nonesuch , fast "] {
        direct(ranks.on([&a, &b]).env("WEFT_INTERFACES", interfaces), Job::succeed, |cues| {
            cues.wait("ready");
            let sockets = a.shell("ss -Htn state established state listening");
            cues.give("go");
            assert!(sockets.lines().all(|line| line.contains("10.88.0.1:")), "{sockets}");
        });
    }
    assert_mentions(
        &error_of(&ranks.on([&a, &b]).env("WEFT_INTERFACES", "ib7")),
        &["WEFT_INTERFACES", "fast"],
    );
}

#[test]
#[ignore = "needs root"]
fn long_messages_get_through_an_mtu_black_hole_with_a_warning() {
    let ranks = Ranks::running(|world| [8, 1 << 20, 40_000].iter().try_for_each(|&len| swap(world, &[len])));
    let (network, a, b) = two_hosts();
    network.make_mtu_black_hole([&a, &b]);
    assert_mentions(&ranks.on([&a, &b]).succeed(), &["suspected MTU fault"]);
}
