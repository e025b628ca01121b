//! `WEFT_CHECK=1`.

use crate::jobs::{Job, assert_mentions, run, scratch, text};

/// Whether the job succeeded, and what it printed.
fn checked(ranks: u32, program: &str) -> (bool, String) {
    let output = run(&format!("--timeout 120 -n {ranks}"), program).env("WEFT_CHECK", "1").output().unwrap();
    (output.status.success(), text(&output))
}

/// Either of two neighbours may be the first to say so.
#[track_caller]
fn assert_stopped(ranks: u32, program: &str, phrases: &[&str]) {
    let (succeeded, text) = checked(ranks, program);
    let line = text.lines().find(|line| line.contains("WEFT_CHECK: ")).filter(|_| !succeeded);
    assert_mentions(line.unwrap_or_else(|| panic!("{text}")), phrases);
}

#[test]
fn mismatched_roots_are_named() {
    let phrases = [
        "in collective call 1 on MPI_COMM_WORLD",
        "rank 0 gave MPI_Bcast root 1",
        "rank 1 gave MPI_Bcast root 0",
    ];
    assert_stopped(2, "mismatched_roots", &phrases);
}

#[test]
fn different_calls_are_named() {
    assert_stopped(2, "different_collectives", &["rank 0 called MPI_Bcast", "rank 1 called MPI_Comm_dup"]);
}

#[test]
fn a_mismatched_operation_is_found_by_a_rank_that_comes_late() {
    assert_stopped(
        5,
        "mismatched_operations",
        &["call 21 on", "rank 3 gave MPI_Iallreduce MPI_MAX", "MPI_SUM"],
    );
}

#[test]
fn mismatched_counts_are_named() {
    assert_stopped(
        2,
        "mismatched_counts",
        &["rank 0 gave MPI_Gather 4 bytes", "rank 1 gave MPI_Gather 8 bytes"],
    );
}

#[test]
fn overlapping_receives_are_named() {
    assert_stopped(
        1,
        "overlapping_receives",
        &["MPI_Recv: its buffer at 0x", "overlaps that of MPI_Irecv from rank 0 with tag 1"],
    );
}

#[test]
fn a_send_buffer_that_is_changed_early_is_named_even_if_the_message_has_gone() {
    assert_stopped(
        2,
        "modified_send",
        &["MPI_Wait: the buffer of MPI_Isend to rank 1 with tag 6 on MPI_COMM_WORLD was changed"],
    );
}

#[test]
fn what_is_left_at_finalize_is_listed_and_the_job_succeeds() {
    let (succeeded, text) = checked(1, "leftovers");
    assert!(succeeded, "{text}");
    let request = "1 request was never completed: MPI_Irecv from any rank with tag 2 on MPI_COMM_WORLD";
    assert_mentions(&text, &[request, "a message never received: halo, from rank 0 with tag 3"]);
    assert!(!text.contains("idle"), "{text}");
    let strict = run("-n 1", "leftovers").env("WEFT_CHECK", "2").output().unwrap();
    assert_mentions(
        &crate::jobs::text(&strict),
        &["2 communicators were never freed: idle from MPI_Comm_dup; halo"],
    );
}

#[test]
fn correct_programs_get_no_report() {
    for program in ["bursts", "near_the_rules"] {
        assert_eq!(checked(3, program), (true, String::new()));
    }
}

#[test]
fn a_hang_under_checking_is_explained_as_without() {
    Job::of(run("-n 4", "skipped_barrier").env("WEFT_CHECK", "1"), scratch().into())
        .shows(&["Deadlock", "ranks 0-1, 3 are in MPI_Barrier, but rank 2 is missing"]);
}
