//! The MPI cases about separately started programs: across hosts, and at full length.

#[path = "../../mpi/tests/cases/mod.rs"]
mod cases;

use std::sync::LazyLock;

use weft_hwtests::libfabric::Setup;
use weft_hwtests::rig::{Family, Host, Network};

use crate::cases::Case;

const COUPLER: &str = "a_coupler_and_two_solvers_connect_merge_and_disconnect";
const PORT_NAME: &str = "a_port_name_fits_its_buffer_and_needs_no_quoting";

/// `wrapper` must put every process on one of the rig's hosts, where it may listen on any interface.
fn run(name: &str, wrapper: &[&str], variables: &[(&str, &str)]) -> String {
    static CASES: LazyLock<Vec<Case>> = LazyLock::new(Case::all);
    let case =
        CASES.iter().find(|case| case.name == name).unwrap_or_else(|| panic!("there is no case {name}"));
    let variables = [&[("WEFT_INTERFACES", "")], variables].concat();
    case.run(wrapper, &variables).unwrap_or_else(|failure| panic!("{name}: {failure}"))
}

/// Runs a case with its ranks dealt round `hosts`, and checks that they used tcp.
fn spread(name: &str, hosts: &[&Host]) {
    let arm = |(index, host): (usize, &&Host)| format!(r#"{index}) exec {} "$@";;"#, host.entrance());
    let arms: String = hosts.iter().enumerate().map(arm).collect();
    let place = format!("case $((PMI_RANK % {})) in {arms} esac", hosts.len());
    assert_used("tcp", name, &run(name, &["sh", "-c", &place, "sh"], &[("WEFT_DEBUG", "1")]));
}

fn run_on(name: &str, host: &Host, variables: &[(&str, &str)]) -> String {
    run(name, &host.entrance().split(' ').collect::<Vec<_>>(), variables)
}

fn assert_used(fabric: &str, name: &str, text: &str) {
    assert!(text.contains(&format!("using {fabric}")), "{name} did not use {fabric}:\n{text}");
}

/// Runs a case on `a`, with every other program that it starts on `b`.
fn across(name: &str, [a, b]: [&Host; 2], fabric: &str, variables: &[(&str, &str)]) {
    let far = b.entrance();
    let variables = [variables, &[("WEFT_TEST_HOST1", &far), ("WEFT_DEBUG", "1")]].concat();
    assert_used(fabric, name, &run_on(name, a, &variables));
}

fn each_across_two_hosts(names: &[&str]) {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    names.iter().for_each(|name| across(name, [&a, &b], "tcp", &[]));
}

#[test]
#[ignore = "needs root"]
fn programs_on_two_hosts_connect() {
    each_across_two_hosts(&[
        "programs_started_by_hand_link_pair_by_pair",
        COUPLER,
        "launched_and_bare_programs_connect_whichever_starts_first",
        "three_programs_grow_into_one_communicator",
        "threads_accept_and_connect_at_once",
        "two_programs_join_over_their_own_socket_and_leave_it_usable",
        "the_name_of_a_killed_publisher_is_gone_and_can_be_published_again",
    ]);
}

#[test]
#[ignore = "needs root"]
fn programs_on_two_hosts_part_and_die() {
    each_across_two_hosts(&[
        "a_message_sent_just_before_a_disconnect_arrives",
        "programs_may_finalize_without_disconnecting",
        "a_client_can_disconnect_and_finalize_after_its_server_is_killed",
        "a_server_outlives_its_killed_clients",
        "an_abort_ends_every_job_in_its_communicator",
    ]);
}

#[test]
#[ignore = "needs root"]
fn a_stale_port_on_another_host_is_a_port_error() {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    let name = "a_connect_times_out_while_a_server_idles_and_fails_once_it_is_dead";
    run_on(name, &a, &[("WEFT_TEST_HOST1", &b.entrance())]);
}

#[test]
#[ignore = "needs root"]
fn the_ranks_of_one_job_on_two_hosts_spawn_bridge_finalize_and_run_threads() {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    for name in [
        "every_parent_reaches_every_child",
        "children_that_cannot_start_or_never_connect_are_a_spawn_error",
        "collectives_cross_an_intercommunicator",
        "an_accept_sleeps_until_its_timeout",
        "a_receive_from_a_rank_that_has_finalized_names_both",
        "a_barrier_with_a_rank_that_has_finalized_fails",
        "a_rank_that_is_only_slow_is_waited_for",
        "a_communicator_can_be_made_however_fragmented_the_others_are",
        "test_isend_and_irecv_return_wherever_another_thread_is_frozen",
        "every_thread_advances_while_one_blocks_and_one_polls",
    ] {
        spread(name, &[&a, &b, &a]);
    }
}

#[test]
#[ignore = "needs root"]
fn windows_span_two_hosts() {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    for name in [
        "window_fences_separate_rounds_of_puts",
        "window_is_accessed_only_between_post_and_wait",
        "window_locks_keep_writers_from_each_other_and_from_readers",
        "window_of_a_target_that_makes_no_call_is_locked_and_changed",
        "window_counter_loses_no_addition_of_any_thread",
        "window_is_shared_only_within_a_host",
        "window_moves_data_between_any_two_layouts",
        "window_accumulates_from_all_ranks_exclude_each_other",
        "window_atomics_of_one_origin_take_effect_in_order",
        "window_requests_end_once_their_buffers_are_free",
    ] {
        spread(name, &[&a, &b]);
    }
}

#[test]
#[ignore = "needs root"]
fn a_window_loses_a_member_on_another_host() {
    each_across_two_hosts(&[
        "window_lock_that_a_lost_member_had_fails_naming_it",
        "window_lock_that_a_living_member_has_is_waited_for_after_a_loss",
        "window_lock_is_not_waited_for_behind_a_lost_member",
    ]);
}

#[test]
#[ignore = "needs root"]
fn a_shared_window_is_filled_whatever_the_state_of_dev_shm() {
    let host = Network::new().unplugged_host("a");
    let entrance = host.entrance();
    for mount in
        ["-o size=64m tmpfs /dev/shm", "-o size=1m tmpfs /dev/shm", "-o ro tmpfs /dev/shm", "tmpfs /dev"]
    {
        let script = format!(r#"mount -t tmpfs {mount} && exec "$@""#);
        let wrapper: Vec<_> =
            entrance.split(' ').chain(["unshare", "--mount", "sh", "-c", &script, "sh"]).collect();
        run("window_of_256_mib_is_shared_and_filled", &wrapper, &[]);
    }
}

#[test]
#[ignore = "needs root"]
fn a_job_outlasts_the_disk_that_its_trace_is_on() {
    let host = Network::new().unplugged_host("a");
    let (entrance, script) = (host.entrance(), r#"mount -t tmpfs -o size=400k tmpfs /dev/shm && exec "$@""#);
    let wrapper: Vec<_> =
        entrance.split(' ').chain(["unshare", "--mount", "sh", "-c", script, "sh"]).collect();
    let text = run("a_job_outlasts_the_room_for_its_trace", &wrapper, &[("WEFT_TRACE", "/dev/shm")]);
    assert!(text.contains("its trace ends here: No space left on device"), "{text}");
}

#[test]
#[ignore = "needs root"]
fn ranks_on_three_hosts_that_disagree_on_sizes_get_an_error() {
    let network = Network::new();
    let hosts = ["a", "b", "c"].map(|name| network.host(name));
    spread("ranks_whose_sizes_lead_to_different_algorithms_get_an_error", &hosts.each_ref());
}

#[test]
#[ignore = "needs root"]
fn a_split_by_shared_memory_pays_no_heed_to_host_names() {
    const NAME: &str = "ranks_that_can_share_memory_are_split_together";
    for names in [["twin", "twin"], ["w.1.test", "w.2.test"]] {
        let network = Network::new();
        let [a, b] = names.map(|name| network.host(name));
        let (near, far) = (a.entrance(), b.entrance());
        let place = format!(r#"[ $((PMI_RANK % 2)) = 1 ] && exec {far} "$@"; exec {near} "$@""#);
        run(NAME, &["sh", "-c", &place, "sh"], &[("WEFT_TEST_HOST1", &far)]);
    }
    let host = Network::new().unplugged_host("a");
    let rename = r#"echo box$PMI_RANK >/proc/sys/kernel/hostname; exec "$@""#;
    let entrance = host.entrance();
    run(
        NAME,
        &entrance.split(' ').chain(["unshare", "--uts", "sh", "-c", rename, "sh"]).collect::<Vec<_>>(),
        &[],
    );
}

#[test]
#[ignore = "needs root"]
fn messages_of_gibibytes_cross_tcp() {
    let host = Network::new().unplugged_host("a");
    for name in ["a_large_count_moves_over_2_gib", "a_scattered_type_moves_over_4_gib"] {
        assert_used("tcp", name, &run_on(name, &host, &[("WEFT_FABRICS", "tcp"), ("WEFT_DEBUG", "1")]));
    }
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_coupler_and_its_solvers_work_over_libfabric() {
    let (network, setup) = (Network::new(), Setup::debian("tcp"));
    let library = setup.library.to_str().unwrap();
    let variables =
        [("I_MPI_FABRICS", "shm:ofi"), ("I_MPI_OFI_PROVIDER", setup.provider), ("WEFT_OFI_LIBRARY", library)];
    across(COUPLER, [&network.host("a"), &network.host("b")], "ofi", &variables);
}

#[test]
#[ignore = "needs root and libfabric"]
fn checking_reports_nothing_of_a_coupler_on_two_hosts() {
    let (network, setup) = (Network::new(), Setup::debian("tcp"));
    let (a, b) = (network.host("a"), network.host("b"));
    let (far, library) = (b.entrance(), setup.library.to_str().unwrap());
    let variables = [("WEFT_CHECK", "1"), ("WEFT_DEBUG", "1"), ("WEFT_TEST_HOST1", &far)];
    let libfabric = [("FI_PROVIDER", setup.provider), ("WEFT_OFI_LIBRARY", library)];
    for fabric in ["tcp", "ofi"] {
        let fabrics = format!("shm:{fabric}");
        let text = run_on(COUPLER, &a, &[&variables[..], &libfabric, &[("WEFT_FABRICS", &fabrics)]].concat());
        assert_used(fabric, COUPLER, &text);
        assert!(!text.contains("WEFT_CHECK"), "{text}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_hundred_clients_with_one_pid_and_host_name_each_get_their_own_token() {
    let network = Network::new();
    let twins = ["twin"; 2].map(|name| network.host(name));
    let [even, odd] = twins.each_ref().map(|host| format!("{} unshare --pid --kill-child", host.entrance()));
    let name = "a_hundred_clients_at_once_each_get_their_own_token";
    let text = run_on(
        name,
        &twins[0],
        &[("WEFT_TEST_HOST0", &even), ("WEFT_TEST_HOST1", &odd), ("WEFT_DEBUG", "1")],
    );
    for fabric in ["shm", "tcp"] {
        assert_used(&format!("{fabric} to rank 0 of another job (pid 1 on twin)"), name, &text);
    }
}

#[test]
#[ignore = "needs root"]
fn a_port_name_fits_and_works_on_a_host_with_many_addresses_and_a_long_name() {
    // A name has room for only a few IPv6 addresses, so among this many the setting has to pick.
    for (family, interfaces) in [(Family::Dual, ""), (Family::V6, "fd77::/64")] {
        let network = Network::new();
        let (a, b) = (network.unplugged_host(&"n".repeat(64)), network.unplugged_host("b"));
        network.plug(&a, Family::Dual);
        network.plug(&b, family);
        for number in 1..15 {
            a.add_address("eth0", &format!("10.78.{number}.1/24"));
            a.add_address("eth0", &format!("fd78:{number}::1/64"));
        }
        across(PORT_NAME, [&a, &b], "tcp", &[("WEFT_INTERFACES", interfaces)]);
    }
}

#[test]
#[ignore = "needs root"]
fn a_port_works_although_its_hosts_name_resolves_to_loopback() {
    let network = Network::new();
    let (a, b) = (network.host("a"), network.host("b"));
    a.set_hosts_file("127.0.0.1 localhost\n127.0.1.1 a\n");
    b.set_hosts_file("127.0.0.1 localhost\n127.0.1.1 b\n");
    across(PORT_NAME, [&a, &b], "tcp", &[]);
}

#[test]
#[ignore = "needs root, and takes minutes"]
fn thousands_of_rounds_wear_nothing_out() {
    let host = Network::new().unplugged_host("a");
    for name in [
        "spawning_with_no_launcher_wears_nothing_out",
        "spawning_from_ten_ranks_at_once_wears_nothing_out",
        "a_message_sent_just_before_a_disconnect_arrives",
        "a_barrier_just_before_finalize_always_ends",
        "test_isend_and_irecv_return_wherever_another_thread_is_frozen",
        "every_thread_advances_while_one_blocks_and_one_polls",
        "an_accept_sleeps_until_its_timeout",
    ] {
        run_on(name, &host, &[("WEFT_TEST_FULL", "1")]);
    }
}
