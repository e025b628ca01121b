//! `weft run` across hosts, through a real sshd.

use rustix::process::Signal;
use weft_hwtests::rig::{Cluster, Family, together};

use crate::session::{Ran, assert_nothing_is_left, job_processes, run, signal, start_ranks};

#[test]
#[ignore = "needs root and sshd"]
fn a_job_spans_hosts_with_its_arguments_variables_and_folder_intact() {
    let cluster = Cluster::with_sshd(Family::V4);
    let ran = run(&cluster, "WEFT_DEBUG=1 mpirun -np 4 -hosts a:2,root@b:2 probe");
    assert_eq!(ran.lines(), "0/4@a 1/4@a 2/4@b 3/4@b");
    assert!(ran.stderr.contains("using shm") && ran.stderr.contains("using tcp"), "{ran:?}");

    let script = r#"odd=$(printf 'a b\n"$x`\\\047\377*'); mkdir "$odd"; cd "$odd"; export A="$odd"
        show='printf %s\\0 "$PWD" "$A" "$B" "$@"'
        B=$odd sh -c "$show" sh "$odd" '' >../wanted
        weft run -host b -genv B "$odd" sh -c "$show" sh "$odd" '' | cmp - ../wanted"#;
    assert_eq!(run(&cluster, script).lines(), "");
}

#[test]
#[ignore = "needs root and sshd"]
fn hosts_need_no_useful_names_and_no_way_back_to_the_launcher() {
    let cluster = Cluster::with_sshd(Family::V4);
    let [a, b] = &cluster.hosts;
    for (host, name) in [(a, "a"), (b, "b"), (cluster.head(), "head")] {
        host.set_hosts_file(&format!("127.0.0.1 localhost\n127.0.1.1 {name}\n"));
    }
    let (a, b, head) = (a.ipv4(), b.ipv4(), cluster.head().ipv4());
    assert_eq!(run(&cluster, &format!("weft run -hosts {b},localhost probe")).lines(), "0/2@b 1/2@head");
    assert_eq!(
        run(&cluster, &format!("weft run -hosts head,{b},{head} probe")).lines(),
        "0/3@head 1/3@b 2/3@head"
    );
    cluster.head().block_inbound(None);
    assert_eq!(run(&cluster, &format!("weft run -hosts {a},{b} probe")).lines(), "0/2@a 1/2@b");
}

#[test]
#[ignore = "needs root and sshd"]
fn ipv6_addresses_can_be_listed() {
    together([Family::V6, Family::Dual], |family| {
        let cluster = Cluster::with_sshd(family);
        let [a, b] = cluster.hosts.each_ref().map(|host| host.ipv6());
        if family == Family::Dual {
            cluster.network.drop_packets("ether type ip6");
        }
        let script = format!(
            "echo '{a} slots=2\n{b}' >hosts; weft run -f hosts probe; weft run -hosts '[{b}]:1,::1' probe"
        );
        assert_eq!(run(&cluster, &script).lines(), "0/2@b 0/3@a 1/2@head 1/3@a 2/3@b");
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_failure_on_another_host_is_named_and_leaves_nothing() {
    let cluster = Cluster::with_sshd(Family::V4);
    for (command, code, words) in [
        ("a,b probe crash", 139, "rank 1 (b) was killed by signal 11"),
        ("b:2 probe abort 7", 7, "rank 1 (b) aborted the job with code 7"),
        ("b probe abort 256", 1, "rank 0 (b) aborted the job with code 256"),
        ("b probe leave", 1, "rank 0 (b) exited without finalizing"),
        ("a -n 1 sleep 600 : -host b absent", 127, "on b: cannot start absent"),
        (
            "a,nowhere.invalid sleep 600",
            1,
            "cannot start ranks on nowhere.invalid: ssh exited with code 255 (",
        ),
        ("a,10.77.0.99 sleep 600", 1, "No route to host"),
        ("a,stranger@b sleep 600", 1, "Permission denied"),
    ] {
        let ran = run(&cluster, &format!("weft run -hosts {command}"));
        ran.assert_failed(code, words);
        assert!(!command.contains("abort") || ran.stdout == "last words", "{ran:?}");
        assert_nothing_is_left(&cluster);
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn no_process_on_any_host_outlives_the_launcher_or_an_agent() {
    let stubborn = r#"sh -c 'trap "" INT TERM HUP; "$@"; :' sh"#;
    let before_init =
        format!("-n 3 {stubborn} sh -c 'echo ready; sleep 600' : -n 3 sh -c 'echo ready; exec probe'");
    let in_a_barrier_or_asleep = format!("-n 3 probe hang : -n 3 {stubborn} probe hang");
    together([Some(Signal::INT), Some(Signal::TERM), Some(Signal::HUP), Some(Signal::KILL), None], |sent| {
        let cluster = Cluster::with_sshd(Family::V4);
        for programs in [&before_init, &in_a_barrier_or_asleep] {
            let script = format!("exec env --default-signal weft run -hosts localhost,a,b {programs}");
            let launcher = start_ranks(&cluster, &script, 6);
            let agent =
                job_processes(&cluster.hosts[1]).into_iter().find(|(_, name)| name == "weft").unwrap().0;
            signal(sent.map_or(agent, |_| launcher.id() as i32), sent.unwrap_or(Signal::KILL));
            let ran = Ran::of(launcher);
            match sent {
                Some(Signal::KILL) => assert_eq!(ran.code, None),
                Some(signal) => ran.assert_failed(128 + signal.as_raw(), "the job was ended by"),
                None => ran.assert_failed(1, "weft: lost the ranks on b"),
            }
            assert_nothing_is_left(&cluster);
        }
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_hundred_mebibytes_reach_a_slow_rank_0_exactly() {
    let cluster = Cluster::with_sshd(Family::V4);
    let script = "head -c 100M /dev/urandom >input; cksum <input
        for host in localhost b; do weft run -host $host sh -c 'sleep 0.5; cksum' <input || exit; done";
    let ran = run(&cluster, script);
    assert_eq!(ran.lines(), [ran.stdout.lines().next().unwrap(); 3].join(" "));
}

#[test]
#[ignore = "needs root and sshd"]
fn a_rank_on_any_host_can_start_a_launcher_or_a_bare_program() {
    let cluster = Cluster::with_sshd(Family::V4);
    let ran = run(&cluster, "weft run -hosts a,b probe start 'probe && mpiexec -hosts a:3 probe'");
    assert_eq!(ran.lines(), "0/1@b 0/2@a 0/3@a 1/2@b 1/3@a 2/3@a");
}
