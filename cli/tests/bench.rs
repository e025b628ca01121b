//! `weft bench` as a user meets it. Timings differ from run to run, so only their shape is checked.

mod common;

use std::process::{Command, Output};

use serde_json::{Value, json};
use weft_benches::BENCHMARKS;

/// Runs a shell command in which `$BENCH` is a brief `weft bench`.
fn shell(script: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", script]).env("BENCH", "./weft bench --time 0.001");
    command.current_dir(std::path::Path::new(env!("CARGO_BIN_EXE_weft")).parent().unwrap());
    command.env("WEFT_FABRICS", "shm").env("WEFT_INTERFACES", "127.0.0.1").output().unwrap()
}

fn stdout(script: &str) -> String {
    let output = shell(script);
    assert!(output.status.success() && common::complaints(&output.stderr).is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn report(script: &str) -> Value {
    serde_json::from_str(&stdout(script)).unwrap()
}

/// One field of every result.
fn column(report: &Value, field: &str) -> Value {
    report["results"].as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

/// What a run that must fail, and print no figures, says.
fn complaint(script: &str) -> String {
    let output = shell(script);
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_table_has_every_benchmark_with_its_fabric() {
    let table = stdout("$BENCH");
    assert!(table.starts_with("Weft ") && table.contains("median") && table.contains("p99"), "{table}");
    for benchmark in BENCHMARKS {
        let is_its_row =
            |line: &str| line.split(' ').next() == Some(benchmark.name) && line.ends_with(" shm");
        assert!(table.lines().any(is_its_row), "no {} in\n{table}", benchmark.name);
    }
}

#[test]
fn json_describes_the_run_and_each_result() {
    let report = report("$BENCH --json latency message-rate bandwidth bandwidth-both barrier");
    assert_eq!((&report["format_version"], &report["ranks"]), (&json!(1), &json!(2)));
    assert_eq!(report["weft_version"], env!("CARGO_PKG_VERSION"));
    assert!(["host", "cpu", "kernel"].iter().all(|field| !report[field].as_str().unwrap().is_empty()));
    for row in report["results"].as_array().unwrap() {
        let number = |field| row[field].as_f64().unwrap();
        assert!(["min_ns", "median_ns", "p99_ns", "p999_ns", "max_ns"].map(number).is_sorted(), "{row}");
        assert!(["samples", "batch", "mean_ns"].map(number).iter().all(|&value| value > 0.0), "{row}");
        assert_eq!(row["messages_per_second"].is_number(), row["benchmark"] == "message-rate");
        assert_eq!(
            row["bytes_per_second"].is_number(),
            row["benchmark"].as_str().unwrap().starts_with("bandwidth")
        );
    }
}

#[test]
fn benchmarks_and_sizes_can_be_chosen() {
    let report = report("$BENCH --json bandwidth barrier --sizes 0,13,4K");
    assert_eq!(column(&report, "benchmark"), json!(["bandwidth", "bandwidth", "bandwidth", "barrier"]));
    assert_eq!(column(&report, "bytes"), json!([0, 13, 4096, null]));
}

#[test]
fn a_sweep_can_be_written_as_csv_and_drawn() {
    let folder = tempfile::tempdir().unwrap();
    let plots = folder.path().join("plots");
    let csv = stdout(&format!("$BENCH latency barrier --sizes 0..6 --csv --plot '{}'", plots.display()));
    let lines: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert!(lines.iter().all(|line| line.len() == lines[0].len()), "{csv}");
    assert_eq!(Vec::from_iter(lines.iter().map(|line| line[2])), ["bytes", "0", "1", "2", "4", "6", ""]);
    assert!(std::fs::read_to_string(plots.join("latency.svg")).unwrap().contains("latency: 2 ranks, shm"));
    assert_eq!(plots.read_dir().unwrap().count(), 1);
}

#[test]
fn collectives_check_out_at_odd_sizes_and_rank_counts() {
    let report = report("$BENCH --json -n 3 broadcast allreduce alltoall --sizes 0,13");
    assert_eq!(column(&report, "ranks"), json!([3, 3, 3, 3, 3, 3]));
}

#[test]
fn a_pair_is_two_of_the_ranks_whoever_started_them() {
    for start in ["$BENCH -n 3", "./weft run -n 3 $BENCH", "./weft run -n 1 $BENCH -n 3"] {
        let report = report(&format!("{start} --json latency-wait barrier"));
        assert_eq!(column(&report, "ranks"), json!([2, 3]), "{start}");
    }
}

#[test]
fn the_fabric_that_was_asked_for_is_reported() {
    let report = report("WEFT_FABRICS=tcp $BENCH --json latency-wait barrier");
    assert_eq!(column(&report, "fabrics"), json!([["tcp"], ["tcp"]]));
}

#[test]
fn a_wrong_payload_fails_the_run() {
    // Rank 1 expects more than rank 0 sends.
    let message = complaint("./weft run -n 2 sh -c '$BENCH bandwidth --sizes $((8 + 8 * PMI_RANK))'");
    assert!(
        message.contains("rank 1: bandwidth: message 0, of 16 bytes, arrived with the wrong"),
        "{message}"
    );
}

#[test]
fn bad_arguments_are_named_once() {
    for (script, words) in [
        ("$BENCH latancy", "'latancy'"),
        ("$BENCH -n 1", "'1'"),
        ("$BENCH --sizes 8,big", "'big'"),
        ("$BENCH --sizes 8..4", "small to large"),
        ("$BENCH --plot /dev/null/plots", "cannot make /dev/null/plots"),
        ("$BENCH --sizes 2G", "'2G'"),
        ("./weft bench --time 0", "'0'"),
        ("./weft bench simulate --nodes 1..8", "from 2 to 65536"),
        ("./weft bench simulate --bandwidth 0", "from 0.001"),
        ("WEFT_FABRICS=string $BENCH", "no fabric \"string\""),
        ("./weft run -n 3 $BENCH -n 2", "-n 2 was given, but the launcher started 3 ranks"),
    ] {
        let message = complaint(script);
        assert_eq!(message.matches(words).count(), 1, "{message}");
    }
}

#[test]
fn the_simulation_is_labelled_and_follows_its_model() {
    let folder = tempfile::tempdir().unwrap();
    let simulate = "./weft bench simulate --nodes 3,2..256 --radices 2,16";
    let table = stdout(&format!("{simulate} --plot '{}'", folder.path().display()));
    for (plot, title) in
        [("barrier", "Simulated barrier, 64 ranks"), ("allreduce", "Simulated allreduce of 8 B")]
    {
        let svg = std::fs::read_to_string(folder.path().join(format!("simulated-{plot}.svg"))).unwrap();
        assert!(svg.contains(title) && table.contains(title), "{table}");
    }
    for (model, best) in [("--latency 1e5", 16), ("--overhead 1e5", 2)] {
        let report = report(&format!("{simulate} --json {model}"));
        assert_eq!((&report["format_version"], &report["simulated"]), (&json!(1), &json!(true)));
        assert_eq!(report["nodes"], json!([2, 3, 4, 8, 16, 32, 64, 128, 256]));
        assert_eq!(report["radices"][0]["radix"], best, "{model}");
    }
}

#[test]
fn jobs_of_each_size_are_started_and_measured() {
    let report = report("./weft bench scale -n 2,5 --json");
    assert_eq!((&report["format_version"], column(&report, "ranks")), (&json!(1), json!([2, 5])));
    for field in ["start_ns", "rank_bytes", "hub_bytes", "idle_test_ns"] {
        assert!(
            column(&report, field).as_array().unwrap().iter().all(|figure| figure.as_f64() > Some(0.0)),
            "{report}"
        );
    }
}
