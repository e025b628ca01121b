//! Starting a guest, and running commands in it.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Signal, set_parent_process_death_signal};

/// How long a command may run. Emulation is slow, and slower on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(900);

/// A running guest.
pub struct Guest {
    agent: Mutex<BufReader<UnixStream>>,
}

/// `word` as a shell reads it back.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    format!("'{}'", word.as_ref().to_string_lossy().replace('\'', r"'\''"))
}

fn socket_pair() -> (UnixStream, UnixStream) {
    UnixStream::pair().expect("cannot make a socket pair")
}

impl Guest {
    /// Each cable is a socket to another guest, and appears as `eth0` and so on.
    pub(super) fn boot(name: &str, cpus: usize, cables: Vec<UnixStream>) -> Self {
        let (ours, theirs) = socket_pair();
        let mut qemu = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/guest/boot"));
        qemu.args(["-smp", &cpus.to_string()]).stdin(OwnedFd::from(theirs));
        for (index, cable) in cables.iter().enumerate() {
            let mac = format!("52:54:00:00:{:02x}:{index:02x}", name.as_bytes()[0]);
            qemu.args(["-netdev", &format!("socket,id=cable{index},fd={}", cable.as_raw_fd())]);
            qemu.args(["-device", &format!("virtio-net-pci,netdev=cable{index},mac={mac},romfile=")]);
        }
        // SAFETY: these are bare system calls.
        unsafe {
            qemu.pre_exec(move || {
                cables.iter().try_for_each(|cable| fcntl_setfd(cable, FdFlags::empty()))?;
                Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
            })
        };
        // The signal comes when the starting thread ends, so that must not be a test's.
        thread::spawn(move || qemu.status().expect("cannot run the boot script"));
        // The first boot also downloads a kernel.
        ours.set_read_timeout(Some(TIME_LIMIT + Duration::from_secs(60))).expect("cannot set a time limit");
        let guest = Self { agent: Mutex::new(BufReader::new(ours)) };
        guest.shell(&format!(
            "busybox hostname {name}; ip link set lo up
             for interface in /proc/sys/net/ipv6/conf/*; do echo 0 >$interface/accept_dad; done"
        ));
        guest
    }

    /// Two guests of one processor each, joined by so many cables.
    pub(super) fn boot_cabled([a, b]: [&str; 2], cables: usize) -> [Self; 2] {
        let (near, far) = (0..cables).map(|_| socket_pair()).unzip();
        thread::scope(|scope| {
            let other = scope.spawn(|| Self::boot(b, 1, far));
            [Self::boot(a, 1, near), other.join().expect("a guest did not boot")]
        })
    }

    /// Runs a bash script as root, stopping at its first error. Gives its status, and stdout and stderr merged.
    pub fn output(&self, script: &str) -> (i32, String) {
        let mut agent = self.agent.lock().unwrap_or_else(PoisonError::into_inner);
        let sent = write!(agent.get_mut(), "{}\0{script}\0", TIME_LIMIT.as_secs());
        let mut answer = || {
            let mut bytes = Vec::new();
            let whole = sent.is_ok() && agent.read_until(0, &mut bytes).is_ok() && bytes.pop() == Some(0);
            assert!(whole, "the guest has stopped or hung; standard error says why");
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let output = answer();
        (answer().parse().expect("the agent sends a status"), output)
    }

    /// Runs a script, and returns what it printed. Panics unless it succeeds.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let (status, output) = self.output(script);
        assert!(status == 0, "`{script}` gave status {status} in a guest:\n{output}");
        output
    }
}
