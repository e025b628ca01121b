//! Ranks share memory exactly when they can, whatever their hostnames and their launcher say.

use weft_hwtests::rig::Network;
use weft_transport::{Group, Result};

use crate::ranks::{NODES, Ranks, converse, swap, two_hosts};

/// Enough barriers to set up and use the shared flags, which need every rank to agree on who is where.
fn converse_and_meet(world: &Group) -> Result<()> {
    converse(world)?;
    (0..20).try_for_each(|_| world.barrier())
}

#[test]
#[ignore = "needs root and Hydra"]
fn hosts_with_like_names_are_told_apart() {
    let ranks = Ranks::running(converse_and_meet);
    for names in [["twin", "twin"], ["w.1.test", "w.2.test"]] {
        let network = Network::new();
        let [a, b] = names.map(|name| network.host(name));
        let job = ranks.on([&a, &a, &b, &b]);
        job.succeed();
        job.under_hydra(&network).succeed();
    }
}

#[test]
#[ignore = "needs root and Hydra"]
fn ranks_with_different_hostnames_share_memory_if_they_can() {
    let ranks = Ranks::running(converse_and_meet);
    let (network, a, b) = two_hosts();
    let rename =
        r#"exec unshare --uts sh -c 'echo box$PMI_RANK >/proc/sys/kernel/hostname; exec "$@"' sh "$@""#;
    ranks.on([&a, &a, &b, &b]).wrap(rename).succeed();
    // Hydra takes two names for two hosts.
    let job = ranks.on([&a, &b]).env(NODES, "0,0");
    job.wrap(&format!("exec {} \"$@\"", a.entrance())).under_hydra(&network).succeed();
}

#[test]
#[ignore = "needs root and Hydra"]
fn ranks_that_the_launcher_puts_together_use_tcp_if_they_cannot_share_memory() {
    let ranks = Ranks::running(converse_and_meet);
    let (network, a, b) = two_hosts();
    let container = network.host("container");
    let wrapper = format!("[ $PMI_RANK = 1 ] && exec {} \"$@\"; exec \"$@\"", container.entrance());
    ranks.on([&a, &a, &a, &b]).env(NODES, "0,1,0,2").wrap(&wrapper).under_hydra(&network).succeed();
}

#[test]
#[ignore = "needs root"]
fn a_container_with_its_own_network_for_each_rank_gets_tcp_and_one_notice() {
    let ranks = Ranks::running(|world| swap(world, &[8, 70_000, 64 << 20]));
    let network = Network::new();
    let containers = ["machine"; 2].map(|name| network.host(name));
    let isolate = r#"exec unshare --user --map-root-user --pid --ipc --kill-child setarch -R "$@""#;
    let text = ranks.on(&containers).wrap(isolate).succeed();
    assert_eq!(text.matches("using tcp").count(), 1, "{text}");
}
