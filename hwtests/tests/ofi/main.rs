//! The libfabric fabric, on the providers that need no adapter and on Soft-RoCE.

mod contract;
mod faults;
mod process;
mod suites;
mod testkit;

use std::{env, thread};

use weft_fabric::conformance::{LINK, Side};
use weft_fabric::{Access, Action, RemoteKey, Span};
use weft_hwtests::libfabric::Setup;
use weft_hwtests::rig::{Host, Job, Network};
use weft_rdma::Ofi;

const INSIDE: &str = "WEFT_TEST_INSIDE_HOST";

/// The fabric that the environment asks for.
fn ofi() -> Ofi {
    Ofi::new(env::var_os("WEFT_OFI_LIBRARY").map(Into::into), env::var("FI_PROVIDER").ok())
}

/// A host with only loopback, since libfabric listens wherever it can.
fn lone_host() -> Host {
    Network::new().unplugged_host("a")
}

fn with<'a>(setup: &Setup, job: Job<'a>) -> Job<'a> {
    setup.variables().into_iter().fold(job, |job, (name, value)| job.env(name, value))
}

/// Makes `body` the calling test, run for each setup by so many new processes on a lone host.
fn on_each_as(ranks: usize, setups: impl FnOnce() -> Vec<Setup>, body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return body();
    }
    let (host, test) = (lone_host(), thread::current());
    for setup in setups() {
        let job = Job::new(vec![&host; ranks], env::current_exe().unwrap())
            .args(["--exact", test.name().unwrap(), "--ignored", "--nocapture"])
            .env(INSIDE, "1")
            .env("WEFT_FABRICS", "ofi");
        let (outcome, text) = with(&setup, job).output();
        assert!(outcome.success() && text.contains("1 passed"), "on {setup:?}: {outcome:?}\n{text}");
    }
}

/// The same, by one process for each of `providers` in both libraries.
fn on_each(providers: &[&'static str], body: impl FnOnce(&Ofi)) {
    on_each_as(1, || Setup::each(providers), || body(&ofi()));
}

/// The same, on the one provider that has remote memory across a connection and needs no adapter.
fn on_newer_tcp(body: impl FnOnce(&Ofi)) {
    on_each_as(1, || vec![Setup::newer("tcp")], || body(&ofi()));
}

/// Two endpoints whose provider has connected them.
fn connected(ofi: &Ofi) -> (Side, Side) {
    let (mut a, mut b) = Side::pair(ofi);
    a.transfer_bytes(LINK, &mut b, LINK, b"there");
    b.transfer_bytes(LINK, &mut a, LINK, b"back");
    (a, b)
}

fn span(bytes: &mut [u8]) -> Span {
    Span::new(bytes.as_mut_ptr(), bytes.len())
}

fn read(key: RemoteKey, local: Span) -> Access {
    Access { key, offset: 0, local, action: Action::Read }
}
