//! `weft-compare`, with Weft as the only library.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use weft_hwtests::workspace::{build_folders, cargo};

#[test]
#[ignore = "needs root and Hydra"]
fn every_case_gives_a_figure() {
    cargo("build --workspace --lib --bins --test compare");
    let rows = [
        "shm 2 latency 5000",
        "shm 2 latency-test 3",
        "shm 2 test-unfinished multiple",
        "tcp 2 stream 13",
        "shm 2 strided 1K",
        "shm 2 posted 100",
        "shm 2 unexpected 100",
        "shm 2 threads 2",
        "tcp 2 absent-sender 1M",
        "shm 2 waiting-cpu",
        "shm 3 exchange 1K",
        "shm 3 allreduce 100",
        "shm 3 broadcast 100",
        "shm 3 alltoall 100",
        "shm 3 duplicate",
        "shm 3 memory 8",
        "shm 3 start",
        "hosts 2x2 barrier",
    ];
    let (file, [_, build]) = (tempfile::NamedTempFile::new().unwrap(), build_folders());
    let mut compare = Command::new(env!("CARGO_BIN_EXE_weft-compare"));
    compare
        .args(["--alone", "--rounds", "1", "--limit", "200", "--build"])
        .arg(build)
        .arg("--json")
        .arg(file.path());
    let output = compare.args(rows.map(|row| format!("--row={row}"))).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let report: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(report["format_version"], 1);
    assert!(report["libraries"]["weft"].as_str().unwrap().starts_with("Weft"), "{report}");
    for (index, row) in rows.into_iter().enumerate() {
        let outcome = &report["results"][index];
        let entries = outcome["entries"].as_array().unwrap();
        assert_eq!((&outcome["row"], &outcome["lead"]), (&json!(row), &Value::Null));
        assert!(entries.iter().all(|entry| entry["failure"].is_null()), "{outcome}");
        // On a busy machine, no sample of a pair need be at a steady hop.
        assert!(outcome["hop_ns"].is_number() || entries[0]["median"].as_f64() > Some(0.0), "{outcome}");
    }
}
