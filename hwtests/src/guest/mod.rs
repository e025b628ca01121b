//! Emulated machines with Soft-RoCE, the kernel's RDMA over Ethernet. They show correctness, not speed.
//!
//! A guest sees this machine's files, and its changes to them stay in its memory. It has no network but the
//! cables to another guest, and ends with this process. A boot takes seconds, so tests share guests.
//!
//! ```no_run
//! use weft_hwtests::guest::Guest;
//!
//! let [a, _b] = &*Guest::pair();
//! assert!(a.shell("rdma link").contains("rxe1"));
//! ```

mod kernel;
mod machine;

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, thread};

pub use kernel::{Calls, counter};
pub use machine::{Guest, quote};

const HYDRA: &str = "/usr/bin/mpiexec.hydra";
const INSIDE: &str = "WEFT_HWTESTS_INSIDE_GUEST";

impl Guest {
    /// Undoes what a test did to the rails, with few programs because each takes long to start.
    fn reset(&self, addresses: [String; 2]) {
        let rail = |(rail, address)| {
            format!(
                "address flush dev rail{rail} scope global
                 link set rail{rail} mtu 4200 up
                 address add {address}/24 dev rail{rail}\n"
            )
        };
        let commands: String = addresses.iter().enumerate().map(rail).collect();
        self.shell(&format!(
            "nft flush ruleset; ip -batch - <<<'{commands}'
             for rail in 0 1; do
                 device=/sys/class/infiniband/rxe$rail
                 [[ -e $device ]] || rdma link add rxe$rail type rxe netdev rail$rail
                 until [[ $(<$device/ports/1/state) == *ACTIVE ]]; do sleep 0.1; done
             done"
        ));
    }

    /// The guest that stands alone, for this thread's use until the guard is dropped.
    ///
    /// Its devices `rxe0` (198.18.0.1 on `rail0`) and `rxe1` (198.18.0.2 on `rail1`) are cabled to each other.
    pub fn single() -> MutexGuard<'static, Guest> {
        static GUEST: LazyLock<Mutex<Guest>> = LazyLock::new(|| {
            let guest = Guest::boot("single", 2, Vec::new());
            guest.shell(
                "cd /proc/sys/net/ipv4/conf/all; echo 1 >accept_local; echo 1 >arp_ignore
                 ip link add rail0 type veth peer name rail1",
            );
            Mutex::new(guest)
        });
        let guest = GUEST.lock().unwrap_or_else(PoisonError::into_inner);
        guest.reset([1, 2].map(|host| format!("198.18.0.{host}")));
        guest
    }

    /// The guests `a` and `b`, for this thread's use until the guard is dropped.
    ///
    /// Three cables join them. The last byte of each address is 1 for `a` and 2 for `b`.
    ///
    /// | interface | network | RDMA device |
    /// |---|---|---|
    /// | `rail0` | 198.18.0.0/24 | `rxe0` |
    /// | `rail1` | 198.18.1.0/24 | `rxe1` |
    /// | `plain` | 198.18.2.0/24 | none |
    pub fn pair() -> MutexGuard<'static, [Guest; 2]> {
        static GUESTS: LazyLock<Mutex<[Guest; 2]>> = LazyLock::new(|| {
            let guests = Guest::boot_cabled(["a", "b"], 3);
            for (guest, host) in guests.iter().zip(1..) {
                guest.shell(&format!(
                    "ip link set eth0 name rail0; ip link set eth1 name rail1; ip link set eth2 name plain up
                     ip address add 198.18.2.{host}/24 dev plain
                     echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
                     busybox setsid busybox nc -ll -p 514 -e /bin/sh &"
                ));
            }
            Mutex::new(guests)
        });
        let guests = GUESTS.lock().unwrap_or_else(PoisonError::into_inner);
        for (guest, host) in guests.iter().zip(1..) {
            guest.reset([0, 1].map(|rail| format!("198.18.{rail}.{host}")));
        }
        guests
    }
}

/// A shell command that has Hydra, on guest `a`, start `ranks` copies of what follows on each of the pair.
pub fn mpiexec(ranks: u32) -> String {
    let shell = quote(concat!(env!("CARGO_MANIFEST_DIR"), "/src/guest/remote-shell"));
    assert!(Path::new(HYDRA).exists(), "there is no {HYDRA}: install Debian's `mpich` package");
    format!(
        "{HYDRA} -launcher ssh -launcher-exec {shell} -localhost 198.18.2.1 \
         -hosts 198.18.2.1:{ranks},198.18.2.2:{ranks} -n {}",
        2 * ranks
    )
}

/// Whether this process was started by a [`this_test`] command.
pub fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// A shell command that runs the calling test again, with [`is_inside`] true. Call it on the test's own thread.
pub fn this_test() -> String {
    let program = env::current_exe().expect("cannot find this program");
    let test = thread::current().name().expect("a test's thread is named after it").to_owned();
    format!("env {INSIDE}=1 {} --exact {test} --include-ignored --nocapture", quote(program))
}

/// Makes `body` the calling test, run in a process of its own in [`Guest::single`].
#[track_caller]
pub fn inside(body: impl FnOnce()) {
    inside_after("", body);
}

/// The same, with `prefix` before the test's command: lines of shell, or a command that runs another.
#[track_caller]
pub fn inside_after(prefix: &str, body: impl FnOnce()) {
    if is_inside() {
        return body();
    }
    let output = Guest::single().shell(&format!("{prefix} {}", this_test()));
    assert!(output.contains("ok. 1 passed"), "the test did not run:\n{output}");
    print!("{output}");
}
