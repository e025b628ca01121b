//! `WEFT_TRACE` and `weft trace`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;

use crate::jobs::{Job, assert_mentions, bare, run, scratch, signal, text, weft};

/// What `weft trace` said, and the events that it wrote.
fn merge(folder: &Path) -> (String, Vec<Value>) {
    let output = weft().arg("trace").arg(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let timeline: Value = serde_json::from_slice(&fs::read(folder.join("trace.json")).unwrap()).unwrap();
    (text(&output), timeline["traceEvents"].as_array().unwrap().clone())
}

/// Each arrow's two ends, which must be of one message and in order.
fn arrows(events: &[Value]) -> Vec<(&Value, &Value)> {
    let heads = events.iter().filter(|event| event["flow_in"] == true);
    let mut heads: HashMap<_, _> = heads.map(|event| (&event["bind_id"], event)).collect();
    let tails = events.iter().filter(|event| event["flow_out"] == true);
    let arrows: Vec<_> = tails.map(|tail| (tail, heads.remove(&tail["bind_id"]).unwrap())).collect();
    for (tail, head) in &arrows {
        let [sent, got] = [tail, head].map(|end| (&end["args"]["tag"], &end["args"]["bytes"]));
        assert!(sent == got && tail["ts"].as_f64() < head["ts"].as_f64(), "{tail} {head}");
    }
    assert!(heads.is_empty());
    arrows
}

fn count(events: &[Value], phase: &str) -> usize {
    events.iter().filter(|event| event["ph"] == phase).count()
}

#[test]
fn every_message_of_a_burst_has_its_arrow() {
    for fabric in ["shm", "tcp"] {
        let folder = scratch();
        let output = run("-n 3", "bursts")
            .env("WEFT_TRACE", folder.path())
            .env("WEFT_FABRICS", fabric)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let (summary, events) = merge(folder.path());
        let on_ring = |(tail, _): &(&Value, &Value)| tail["args"]["communicator"] == "ring";
        assert_eq!(arrows(&events).into_iter().filter(on_ring).count(), 3 * 1000, "{summary}");
        assert_eq!(events.iter().filter(|event| event["name"] == "MPI_Isend").count(), 3 * 1000);
        assert_eq!(count(&events, "B"), count(&events, "E"));
        assert!(
            events.iter().any(|event| event["name"] == "MPI_Testall") && !summary.contains("not finished")
        );
    }
}

#[test]
fn two_killed_jobs_show_the_calls_that_never_returned() {
    let folder = std::sync::Arc::new(scratch());
    let server = Job::of(run("-n 1", "server").env("WEFT_TRACE", "traces"), folder.clone());
    let client = Job::of(bare("client").env("WEFT_TRACE", "traces"), folder.clone());
    server.shows(&["Deadlock", "in MPI_Recv"]);
    [server.pid_of_rank(0), client.pid()].into_iter().for_each(|pid| signal(pid, Signal::STOP));
    drop((server, client));

    let (summary, events) = merge(&folder.path().join("traces"));
    assert_mentions(&summary, &["jobs: 2, ranks: 2", "ranks not finished: 2"]);
    let across = |(tail, head): &(&Value, &Value)| {
        head["args"]["communicator"] == "clients" && tail["pid"] != head["pid"]
    };
    assert_eq!(arrows(&events).into_iter().filter(across).count(), 1);
    for process in [1, 2] {
        let mut open = Vec::new();
        for event in events.iter().filter(|event| event["pid"] == process) {
            (event["ph"] == "B").then(|| open.push(&event["name"]));
            (event["ph"] == "E").then(|| open.pop());
        }
        assert_eq!(open, ["MPI_Recv", "asleep"]);
    }
}

#[test]
fn a_folder_that_cannot_be_written_or_read_is_an_error() {
    let folder = scratch();
    let refusal = |words| {
        let output = weft().arg("trace").arg(folder.path()).output().unwrap();
        assert!(!output.status.success() && text(&output).contains(words), "{output:?}");
    };
    refusal("there is no trace in");
    let file = folder.path().join("0.weft-trace");
    fs::write(&file, b"weft trace\x63\0").unwrap();
    refusal("0.weft-trace: it is in version 99 of the format");
    let output = bare("bursts").env("WEFT_TRACE", &file).output().unwrap();
    assert!(!output.status.success() && text(&output).contains("WEFT_TRACE="), "{output:?}");
}
