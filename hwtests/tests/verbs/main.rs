//! The verbs fabric on the kernel's RDMA stack, by itself and under real jobs. One program, so guests are shared.

mod bindings;
mod budgets;
mod contract;
mod exposure;
mod faults;
mod jobs;
mod registration;
mod setup;

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use weft_fabric::conformance::Side;
use weft_fabric::{Access, Action, Alarm, Connector, Endpoint, Fabric, RemoteKey, Rights, Span};
use weft_rdma::Verbs;

/// Opens endpoints on the guest's two devices in turn, so that a pair's packets cross the cable.
struct Cabled([Verbs; 2], AtomicUsize);

impl Cabled {
    fn new() -> Self {
        Self(["rxe0", "rxe1"].map(on), AtomicUsize::new(0))
    }
}

impl Fabric for Cabled {
    fn name(&self) -> &str {
        "verbs"
    }

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        self.0[self.1.fetch_add(1, Relaxed) % 2].open(alarm)
    }
}

fn on(devices: &str) -> Verbs {
    Verbs::new(Some(devices)).unwrap()
}

#[track_caller]
fn shell(script: &str) {
    assert!(Command::new("bash").args(["-ec", script]).status().unwrap().success(), "`{script}` failed");
}

/// A script that makes the guest lose the RoCE packets that `rule` matches.
fn losing(rule: &str) -> String {
    format!(
        "nft 'add table inet t; add chain inet t c {{ type filter hook input priority 0; }}; add rule inet t c udp dport 4791 {rule} drop'\n"
    )
}

/// A prefix that runs a command with these soft and hard limits, in KiB, and no privilege to exceed them.
fn limited(soft: usize, hard: usize) -> String {
    format!("ulimit -Sl {soft}; ulimit -Hl {hard}; setpriv --bounding-set -all --inh-caps -all")
}

#[track_caller]
fn assert_mentions(text: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "not all of {phrases:?} are in:\n{text}");
}

fn span(bytes: &mut [u8]) -> Span {
    Span::new(bytes.as_mut_ptr(), bytes.len())
}

fn read(key: RemoteKey, local: Span) -> Access {
    Access { key, offset: 0, local, action: Action::Read }
}

/// Moves `from` to `into` as a large message is moved. Both must be valid.
#[track_caller]
fn rendezvous(owner: &mut Side, from: Span, reader: &mut Side, into: Span) {
    // SAFETY: neither is used after this returns.
    unsafe {
        let key = owner.expose(from, Rights::Read).expect("not exposed");
        assert!(reader.access(owner, &[read(key, into)]), "the read failed");
        owner.memory().withdraw(weft_fabric::conformance::LINK, key);
    }
}

/// How many bytes of this process the kernel has pinned.
fn pinned() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = status.split_whitespace().skip_while(|&word| word != "VmPin:").nth(1).unwrap();
    kibibytes.parse::<usize>().unwrap() << 10
}
