//! `weft inspect` and `weft doctor` across hosts.

use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;
use std::process::{self, Command};
use std::sync::LazyLock;
use std::time::Instant;
use std::{fs, thread};

use rustix::process::Uid;
use weft_fabric::ProcessId;
use weft_hwtests::rig::{Host, Job};
use weft_hwtests::workspace::{build_folders, cargo};
use weft_protocol::handshake::Hello;
use weft_transport::{Group, Result};
use zerocopy::IntoBytes;

use crate::ranks::{Cues, PATIENCE, Ranks, assert_mentions, converse, direct, pause, two_hosts};

static WEFT: LazyLock<PathBuf> = LazyLock::new(|| {
    // Naming a test gives the features that this one was built with, so that nothing is built twice.
    cargo("build --workspace --bins --test hosts");
    build_folders()[1].join("weft")
});

/// In the ranks: leaves its pid for the test, and pauses.
fn check_in(world: &Group) -> Result<()> {
    fs::write(Cues::get().folder().join(format!("pid-{}", world.rank())), process::id().to_string()).unwrap();
    pause(world)
}

/// What `weft inspect` on `host` says about these ranks, once that is `wanted`.
fn inspect(host: &Host, cues: &Cues, ranks: &[u32], wanted: impl Fn(&str) -> bool) -> String {
    let pids =
        || ranks.iter().map(|rank| fs::read_to_string(cues.folder().join(format!("pid-{rank}"))).unwrap());
    let start = Instant::now();
    loop {
        let output = host.within(|| Command::new(&*WEFT).arg("inspect").args(pids()).output().unwrap());
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        if wanted(&text) {
            return text;
        }
        assert!(output.status.success() && start.elapsed() < PATIENCE, "{text}{output:?}");
    }
}

#[test]
#[ignore = "needs root"]
fn one_rank_leads_to_those_on_other_hosts() {
    let ranks = Ranks::running(|world| {
        check_in(world)?;
        (world.rank() == 3).then(|| Cues::get().wait("catch up"));
        world.barrier()
    });
    LazyLock::force(&WEFT);
    let (_network, a, b) = two_hosts();
    direct(ranks.on([&a, &a, &b, &b]), Job::succeed, |cues| {
        cues.wait("ready");
        cues.give("go");
        let phrases = ["ranks 0-2 are in a collective, but rank 3 is missing", "rank 3 is asleep", " on b)"];
        inspect(&a, cues, &[0], |text| phrases.iter().all(|phrase| text.contains(phrase)));
        cues.give("catch up");
    });
}

#[test]
#[ignore = "needs root"]
fn a_black_holed_link_is_named_and_is_no_deadlock() {
    let ranks = Ranks::running(|world| {
        converse(world)?;
        check_in(world)?;
        (world.rank() == 0).then(|| world.send(&[1_u8], 1, 5)).transpose()?;
        world.recv(&mut [0_u8], world.rank().0 ^ 1, 5)?;
        (world.rank() == 1).then(|| world.send(&[2_u8], 0, 5)).transpose().map(drop)
    });
    LazyLock::force(&WEFT);
    let (network, a, b) = two_hosts();
    // On a slow machine the outage may outlast the job's patience, so how the job ends is not judged.
    let _ = direct(ranks.on([&a, &b]), Job::output, |cues| {
        cues.wait("ready");
        network.isolate(&b);
        cues.give("go");
        // After some seconds the ranks find out for themselves, and dial again.
        let names_the_link =
            |text: &str, loss| text.contains(loss) || text.contains("No link: rank 0 is dialling rank 1");
        let lost = "Not delivered: rank 0 sent a message to rank 1 over tcp that rank 1 has neither seen nor acknowledged";
        let from_both_ends = inspect(&a, cues, &[0, 1], |text| names_the_link(text, lost));
        let from_one_end = inspect(&a, cues, &[0], |text| {
            names_the_link(text, "rank 1 has not acknowledged what rank 0 sent")
        });
        network.heal();
        println!("{from_both_ends}\n{from_one_end}");
        assert!(
            !from_both_ends.contains("Deadlock") && !from_both_ends.contains("Wait cycle"),
            "{from_both_ends}"
        );
        assert_mentions(&from_one_end, &["No answer: rank 1 is silent: its host cannot be reached."]);
    });
}

/// Whether the process that listens as `id` would let this thread's user ask it questions.
fn is_let_in(id: ProcessId) -> bool {
    let mut socket =
        UnixStream::connect_addr(&SocketAddr::from_abstract_name(format!("weft-{id}")).unwrap()).unwrap();
    let hello = Hello::new(id.to_bytes().map(|byte| !byte), [1; 16]);
    socket.write_all(&[&(size_of::<Hello>() as u32).to_le_bytes(), hello.as_bytes()].concat()).unwrap();
    let mut answer = [0; 4 + size_of::<weft_protocol::handshake::Challenge>()];
    socket.read_exact(&mut answer).unwrap();
    hello.prove(&[0; 16], &answer[4..]).is_ok()
}

#[test]
#[ignore = "needs root"]
fn only_the_owner_may_ask() {
    let ranks = Ranks::running(check_in);
    let (_network, a, _b) = two_hosts();
    direct(ranks.on([&a]), Job::succeed, |cues| {
        cues.wait("ready");
        let sockets = a.shell("cat /proc/net/unix");
        let id = sockets.lines().find_map(|line| line.split_once("@weft-")).unwrap().1.parse().unwrap();
        let as_nobody = || {
            let nobody = Uid::from_raw(65534);
            rustix::thread::set_thread_res_uid(nobody, nobody, nobody).unwrap();
            is_let_in(id)
        };
        let answers =
            a.within(|| [is_let_in(id), thread::scope(|scope| scope.spawn(as_nobody).join().unwrap())]);
        cues.give("go");
        assert_eq!(answers, [true, false]);
    });
}

#[test]
#[ignore = "needs root"]
fn the_doctor_tests_every_pair_of_hosts() {
    let (network, a, b) = two_hosts();
    let c = network.host("c");
    let text = Job::new([&a, &a, &b, &c], &*WEFT).args(["doctor"]).env("WEFT_FABRICS", "shm:tcp").succeed();
    println!("{text}");
    assert_mentions(
        &text,
        &["on a, b, c\n", "a to b: tcp, ", "a to c: tcp, ", "b to c: tcp, ", "No problems."],
    );
}
