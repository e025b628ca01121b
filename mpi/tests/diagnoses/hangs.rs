//! `weft inspect`, and what `weft run` and a fatal error say.

use rustix::process::Signal;
use serde_json::json;

use crate::jobs::{Job, PROGRAM, assert_mentions, bare, eventually, run, scratch, shows, signal, text, weft};

#[test]
fn a_receive_cycle_is_named_and_its_ranks_are_folded() {
    let job = Job::start(5, "receive_cycle");
    let report = job.shows(&[
        "Deadlock: ranks 0-4 can never go on.",
        "Wait cycle: rank 0 -> rank 1 -> rank 2 -> rank 3 -> rank 4 -> rank 0.",
        "rank 4 is in MPI_Recv: a receive from rank 0 with tag 7 on MPI_COMM_WORLD",
        "\nranks 0-4: in MPI_Recv for ",
    ]);
    assert_mentions(&report, &["from rank+1 with tag 7 on MPI_COMM_WORLD, called from take at planted.c:"]);
    shows(job.pid_of_rank(3), &["Deadlock: ranks 0-4 can never go on."]);
}

#[test]
fn large_sends_that_face_each_other_are_a_cycle() {
    Job::start(2, "send_cycle").shows(&[
        "Deadlock: ranks 0-1",
        "rank 0 is in MPI_Send: a send of 1.0 MiB to rank 1 with tag 3",
        "unmatched: a message of 1.0 MiB from rank 1 with tag 3",
    ]);
}

#[test]
fn a_wrong_tag_is_a_near_miss_in_text_and_in_json() {
    let job = Job::start(2, "wrong_tag");
    job.shows(&[
        "Deadlock",
        "Near miss: rank 0 waits for tag 7 from rank 1, which sent tag 8.",
        "link: rank 0, shm, sent 1 (4 bytes), got 0",
        "recent: sent 4 bytes to rank 0 with tag 8 on MPI_COMM_WORLD",
    ]);
    // A look that cannot have a lane in time proves nothing.
    let is_proved = |report: &serde_json::Value| report["diagnosis"]["verdict"] == "deadlock";
    let report = eventually(|| Some(job.json()).filter(is_proved).ok_or("the verdict is no deadlock".into()));
    let (diagnosis, rank_0) = (&report["diagnosis"], &report["ranks"][0]["state"]);
    assert_eq!(diagnosis["findings"][0]["kind"], "wrong_tag");
    assert_eq!(rank_0["threads"][0]["wait"]["call"], "MPI_Recv");
    let unmatched = &rank_0["pending"][1];
    assert_eq!(
        json!([unmatched["standing"], unmatched["tag"], unmatched["peer"]["rank"]]),
        json!(["unmatched", 8, 1])
    );
}

#[test]
fn a_wrong_communicator_is_named() {
    Job::start(2, "wrong_communicator")
        .shows(&["Deadlock", "rank 0 waits for tag 7 from rank 1 on MPI_COMM_WORLD, which sent it on halo."]);
}

#[test]
fn a_wrong_source_is_named() {
    Job::start(3, "wrong_source")
        .shows(&["Deadlock", "rank 0 waits for tag 7 from rank 1, but it came from rank 2."]);
}

#[test]
fn a_wrong_destination_is_named() {
    Job::start(3, "wrong_destination")
        .shows(&["Deadlock", "rank 0 waits for tag 7 from rank 1, which sent it to rank 2."]);
}

#[test]
fn the_rank_that_skipped_a_barrier_is_named() {
    for program in ["skipped_barrier", "skipped_late_barrier"] {
        Job::start(6, program).shows(&[
            "Deadlock: ranks 0-5",
            "On MPI_COMM_WORLD, ranks 0-1, 3-5 are in MPI_Barrier, but rank 2 is missing.",
            "rank 2 is in MPI_Recv: a receive from rank 0 with tag 1",
            "Wait cycle: rank 0 -> rank 2 -> rank 0.",
        ]);
    }
}

#[test]
fn mismatched_roots_are_suspected() {
    Job::start(2, "mismatched_roots").shows(&[
        "Deadlock",
        "ranks 0-1 are in MPI_Bcast, yet",
        "different roots",
    ]);
}

#[test]
fn different_collectives_are_named() {
    Job::start(2, "different_collectives").shows(&[
        "Deadlock",
        "Different collectives: on MPI_COMM_WORLD, rank 0 is in MPI_Bcast, rank 1 is in MPI_Comm_dup.",
    ]);
}

#[test]
fn a_stopped_rank_is_named_whichever_process_is_asked_about() {
    let job = Job::start(3, "stopped_rank");
    let stopped = "No answer: rank 1 is stopped by a signal.";
    job.is_alive_and_shows(&["Waiting: ranks 0, 2 wait", stopped, "but rank 1 is missing"]);
    shows(job.pid_of_rank(1), &["Waiting: ranks 0, 2 wait", stopped]);
    // Seen only from its peer, it is a process that accepts and says nothing.
    let output = weft().args(["inspect", &job.pid_of_rank(0).to_string()]).output().unwrap();
    assert_mentions(&text(&output), &["No answer: ", "stopped"]);
    signal(job.pid_of_rank(1), Signal::CONT);
    job.go_on();
}

#[test]
fn ranks_that_poll_are_seen_to_wait_but_could_stop() {
    Job::start(2, "polling_cycle").is_alive_and_shows(&[
        "Stalled: ranks 0-1 wait only for each other. That may pass, since rank 0 polls",
        "rank 0 is polling: a receive from rank 1 with tag 7",
        "rank 1 is polling: a probe from rank 0 with tag 9",
    ]);
}

#[test]
fn a_send_that_holds_up_finalize_is_named() {
    Job::start(2, "unreceived_at_finalize").shows(&[
        "Deadlock",
        "which sent tag 8",
        "rank 1 is in MPI_Finalize: a send of 1.0 MiB to rank 0",
    ]);
}

#[test]
fn a_rank_that_has_not_called_init_is_named() {
    let script = r#"[ $PMI_RANK != 1 ] || until [ -e go ]; do sleep 0.05; done; "$0" slow_rank"#;
    let job = Job::of(weft().args(["run", "-n", "3", "sh", "-c", script]).arg(&*PROGRAM), scratch().into());
    job.is_alive_and_shows(&["rank 1 is yet to call MPI_Init", "ranks 0, 2 are in MPI_Init"]);
    job.go_on();
}

#[test]
fn every_thread_is_shown_and_a_deadlock_of_them_all_is_proved() {
    let report = Job::start(2, "threaded_cycle").shows(&["Deadlock: ranks 0-1"]);
    assert_mentions(
        &report,
        &["a receive from any rank with any tag on MPI_COMM_WORLD", "with tag 5 on solver"],
    );
}

#[test]
fn a_thread_frozen_inside_a_send_stops_neither_a_polling_manager_nor_the_inspection() {
    // If the service thread happens to have the lane, it makes the send, and its fault ends the job.
    let job = eventually(|| {
        let mut job = Job::start(2, "threaded_frozen");
        job.gets_to("frozen").then_some(job).ok_or("no thread froze".into())
    });
    job.is_alive_and_shows(&[
        "Frozen: rank 0 has a thread that has stopped inside Weft",
        "other threads: 1, not waiting in Weft",
    ]);
}

#[test]
fn a_slow_rank_among_64_is_no_deadlock_and_the_job_carries_on() {
    let job = Job::start(64, "slow_rank");
    let report = job.is_alive_and_shows(&[
        "but rank 1 is missing",
        "rank 1 is computing",
        "\nranks 0, 2-63: in MPI_Barrier",
    ]);
    assert!(report.lines().count() < 40, "{report}");
    job.go_on();
}

#[test]
fn a_cycle_that_another_thread_will_break_is_no_deadlock() {
    let job = Job::start(2, "threaded_computing");
    job.is_alive_and_shows(&["Waiting: ranks 0-1", "other threads: 1, computing"]);
    job.go_on();
    let job = Job::start(2, "threaded_sleeping");
    job.is_alive_and_shows(&["Stalled: ranks 0-1", "outside Weft, which could yet send"]);
    job.go_on();
}

#[test]
fn a_server_in_accept_is_no_deadlock_until_it_and_a_bare_client_wait_for_each_other() {
    let server = Job::start(2, "server");
    let report =
        server.is_alive_and_shows(&["Waiting: ranks 0-1", "At a port: rank 0 waits", "in MPI_Comm_accept"]);
    assert!(!report.contains("missing"), "{report}");
    let client = Job::of(&mut bare("client"), server.folder.clone());
    for job in [&server, &client] {
        job.shows(&["Deadlock: ", "ranks 0-1 of job", "rank 0 of job 2", "which sent tag 2", "on clients"]);
    }
}

#[test]
fn a_timeout_comes_with_the_diagnosis() {
    // The limit must outlast the start, however slow that is.
    let mut limits = (0..).map(|doublings| 0.5 * f64::from(1 << doublings));
    eventually(|| {
        let output =
            run(&format!("--timeout {} -n 2", limits.next().unwrap()), "wrong_tag").output().unwrap();
        assert_eq!(output.status.code(), Some(124));
        let text = text(&output);
        let is_explained = text.contains("weft: Deadlock: ranks 0-1") && text.contains("which sent tag 8");
        is_explained.then_some(()).ok_or(text)
    });
}

#[test]
fn a_fatal_error_comes_with_the_last_messages() {
    assert_mentions(
        &text(&run("-n 2", "truncation").output().unwrap()),
        &[
            "MPI_ERR_TRUNCATE",
            "got 3 x 4 bytes from rank 1 with tag 4 on MPI_COMM_WORLD\n    got 100 bytes from rank 1",
        ],
    );
}

#[test]
fn a_process_that_is_absent_or_not_weft_is_an_error() {
    let sleeper = Job::of(std::process::Command::new("sleep").arg("600"), scratch().into());
    for (pid, words) in [(sleeper.pid(), "is in a Weft job"), (u32::MAX, "there is no process")] {
        let output = weft().args(["inspect", &pid.to_string()]).output().unwrap();
        assert!(!output.status.success() && text(&output).contains(words), "{output:?}");
    }
}
