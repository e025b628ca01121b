//! What a guest's kernel has seen, for a test that runs inside it. Weft has no say in these figures.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::thread;
use std::time::Duration;

const TRACING: &str = "/sys/kernel/tracing";

/// One of a Soft-RoCE device's counters, such as `sent_pkts` or `rdma_recvs`.
pub fn counter(device: &str, name: &str) -> u64 {
    // The kernel gives the same answer for 10 ms.
    thread::sleep(Duration::from_millis(30));
    let text = fs::read_to_string(format!("/sys/class/infiniband/{device}/ports/1/hw_counters/{name}"));
    text.expect("no such counter").trim().parse().expect("a counter is a number")
}

/// Counts calls to a kernel function, until it is dropped.
pub struct Calls(&'static str);

fn append(file: &str, line: &str) {
    let file = OpenOptions::new().append(true).open(format!("{TRACING}/{file}"));
    file.and_then(|mut file| file.write_all(line.as_bytes())).expect("cannot set a kernel probe");
}

impl Calls {
    /// Starts counting from 0.
    pub fn to(function: &'static str) -> Self {
        // A test that was killed has left its probe behind.
        if fs::exists(format!("{TRACING}/events/kprobes/{function}")).unwrap_or(false) {
            drop(Self(function));
        }
        append("kprobe_events", &format!("p:{function} {function}"));
        append(&format!("events/kprobes/{function}/enable"), "1");
        Self(function)
    }

    /// How many there have been.
    pub fn count(&self) -> u64 {
        let profile =
            fs::read_to_string(format!("{TRACING}/kprobe_profile")).expect("cannot read the probes");
        let count = profile.split_whitespace().skip_while(|&word| word != self.0).nth(1);
        count.and_then(|count| count.parse().ok()).expect("the probe is listed")
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        append(&format!("events/kprobes/{}/enable", self.0), "0");
        append("kprobe_events", &format!("-:{}", self.0));
    }
}
