//! Delaying a link in user space, because not every kernel has netem.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Host, Network};

/// How many packets one direction holds. The tap drops what it then cannot queue, as a switch would.
const QUEUE: usize = 4096;

/// A relay in a host's link, which is dead once this is dropped.
#[must_use]
pub struct Delay {
    _taps: [Arc<File>; 2],
}

impl Network {
    /// Holds every packet to or from `host` for `delay`.
    pub fn delay(&self, host: &Host, delay: Duration) -> Delay {
        let port = host.port();
        let taps = ["near", "far"].map(|side| {
            Arc::new(self.head().within(|| open_tap(&format!("{port}-{side}"))).expect("cannot make a tap"))
        });
        self.head().shell(&format!(
            "ip link add {port}-spur up type bridge mcast_snooping 0
             ip link set {port} master {port}-spur
             ip link set {port}-near up master {port}-spur
             ip link set {port}-far up master switch"
        ));
        relay(Arc::downgrade(&taps[0]), Arc::downgrade(&taps[1]), delay);
        relay(Arc::downgrade(&taps[1]), Arc::downgrade(&taps[0]), delay);
        Delay { _taps: taps }
    }
}

fn open_tap(name: &str) -> io::Result<File> {
    let tap = File::options().read(true).write(true).open("/dev/net/tun")?;
    // SAFETY: all zeroes are a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name.iter_mut().zip(name.bytes()).for_each(|(slot, byte)| *slot = byte as _);
    request.ifr_ifru.ifru_flags = (libc::IFF_TAP | libc::IFF_NO_PI) as _;
    // SAFETY: this request takes an `ifreq`.
    let status = unsafe { libc::ioctl(tap.as_raw_fd(), libc::TUNSETIFF, &mut request) };
    if status == 0 { Ok(tap) } else { Err(io::Error::last_os_error()) }
}

/// Copies packets for as long as both taps exist.
fn relay(from: Weak<File>, to: Weak<File>, delay: Duration) {
    let (held, due) = mpsc::sync_channel(QUEUE);
    thread::spawn(move || {
        let (mut packet, limit) = (vec![0; 1 << 16], Timespec { tv_sec: 0, tv_nsec: 100_000_000 });
        while let Some(tap) = from.upgrade() {
            if poll(&mut [PollFd::new(&tap, PollFlags::IN)], Some(&limit)) == Ok(1)
                && let Ok(len) = (&*tap).read(&mut packet)
            {
                let _ = held.send((Instant::now() + delay, packet[..len].to_vec()));
            }
        }
    });
    thread::spawn(move || {
        for (time, packet) in due {
            thread::sleep(time.saturating_duration_since(Instant::now()));
            // A packet that cannot be written is lost, which a network may do.
            let _ = to.upgrade().map(|tap| (&*tap).write(&packet));
        }
    });
}
