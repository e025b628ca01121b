//! Telling a dead path from a slow peer, by what the kernel knows.
//!
//! Keepalive covers an idle connection. One with data in flight would be retried for a quarter of an hour,
//! and `TCP_USER_TIMEOUT` would also end one whose peer merely has a full window, so that case is judged here.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use rustix::net::sockopt;
use zerocopy::{FromBytes, FromZeros};

use crate::narrow::{self, DOUBTFUL, NARROW, Path};

/// How often connections with data in flight are examined.
pub const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Retransmissions back off, so the one that follows a 10 s outage comes some 13 s after its start.
pub const LONGEST_STALL: Duration = Duration::from_secs(18);
/// Chance loss seldom takes the same segment this many times while other packets get through.
const SUSPICIOUS_RETRANSMITS: u8 = 5;

/// Has the kernel probe an idle connection from 5 s after its last packet, and give up at 19 s.
pub fn keep_alive(socket: &impl AsFd) -> io::Result<()> {
    sockopt::set_tcp_keepidle(socket, Duration::from_secs(5))?;
    sockopt::set_tcp_keepintvl(socket, Duration::from_secs(2))?;
    sockopt::set_tcp_keepcnt(socket, 7)?;
    sockopt::set_tcp_user_timeout(socket, 0)?;
    Ok(sockopt::set_socket_keepalive(socket, true)?)
}

/// The kernel's `tcp_info`, which C libraries declare only in part.
#[derive(FromBytes)]
#[repr(C)]
struct Info {
    _states: [u8; 2],
    /// Timeouts since the last new acknowledgement.
    retransmits: u8,
    /// Probes since the last acknowledgement of any kind.
    probes: u8,
    _timers: [u32; 3],
    segment_size: u32,
    _receive_segment_size: u32,
    unacknowledged_segments: u32,
    _losses: [u32; 7],
    milliseconds_since_acknowledgement: u32,
    _metrics: [u32; 15],
    bytes_acknowledged: u64,
    _received: [u32; 3],
    segments_in: u32,
    unsent_bytes: u32,
    least_round_trip_microseconds: u32,
    _statistics: [u32; 19],
    /// Left as it was by kernels before 5.4.
    peer_window: u32,
}

impl Info {
    fn of(socket: &impl AsFd) -> io::Result<Self> {
        let mut info = Self { peer_window: u32::MAX, ..Self::new_zeroed() };
        let (descriptor, mut len) = (socket.as_fd().as_raw_fd(), size_of::<Self>() as libc::socklen_t);
        // SAFETY: the kernel writes at most `len` bytes, and any bytes make an `Info`.
        let status = unsafe {
            libc::getsockopt(descriptor, libc::IPPROTO_TCP, libc::TCP_INFO, (&raw mut info).cast(), &mut len)
        };
        if status == 0 { Ok(info) } else { Err(io::Error::last_os_error()) }
    }

    fn is_settled(&self) -> bool {
        self.unacknowledged_segments == 0 && self.unsent_bytes == 0
    }
}

/// Whether the peer's kernel has everything that was written, or never will.
pub fn is_settled(socket: &impl AsFd) -> bool {
    Info::of(socket).map_or(true, |info| info.is_settled())
}

/// The shortest round trip seen so far.
pub fn round_trip(socket: &impl AsFd) -> Option<Duration> {
    Info::of(socket).ok().map(|info| Duration::from_micros(info.least_round_trip_microseconds.into()))
}

/// A run of retransmissions of one segment.
struct Stall {
    since: Instant,
    bytes_acknowledged: u64,
    segments_in: u32,
    /// How many retransmissions there had been when the peer was first heard in spite of them.
    heard_after: Option<u8>,
    /// Whether a later one has been made, and so would have got through an outage that had ended.
    retried: bool,
}

/// What is known of one connection's progress.
pub struct Health {
    path: Path,
    /// The last link on this path fell silent in the way that one with an MTU fault does.
    doubtful: bool,
    in_flight: bool,
    stall: Option<Stall>,
}

impl Health {
    pub fn new(path: Path) -> Self {
        Self { path, doubtful: DOUBTFUL.take(path), in_flight: false, stall: None }
    }

    #[inline]
    pub fn note_write(&mut self) {
        self.in_flight = true;
    }

    /// Fails if what was written has stopped getting through.
    pub fn check(&mut self, socket: &impl AsFd, is_narrow: bool, now: Instant) -> io::Result<()> {
        if !self.in_flight {
            return Ok(());
        }
        // A sandbox that hides this leaves the kernel's own limits in force.
        let Ok(info) = Info::of(socket) else { return Ok(()) };
        self.in_flight = !info.is_settled();
        if info.retransmits == 0 || info.peer_window == 0 {
            self.stall = None;
            // Probes of a full window grow minutes apart, so silence counts only once they go unanswered.
            let silence = Duration::from_millis(info.milliseconds_since_acknowledgement.into());
            let unanswered = info.probes.max(info.retransmits) > 1 && silence >= LONGEST_STALL;
            return if unanswered { Err(timed_out()) } else { Ok(()) };
        }
        let Info { bytes_acknowledged, segments_in, retransmits, segment_size, .. } = info;
        self.stall.take_if(|stall| stall.bytes_acknowledged != bytes_acknowledged);
        let stall = self.stall.get_or_insert(Stall {
            since: now,
            bytes_acknowledged,
            segments_in,
            heard_after: None,
            retried: false,
        });
        let could_narrow = !is_narrow && segment_size as usize > narrow::SEGMENT;
        // If both ends are stuck on long segments, neither is heard. Then the sign is that a new connection,
        // whose handshake has got through, sticks on its first.
        let stuck_again = self.doubtful && bytes_acknowledged < segment_size.into();
        if (stall.retried || stuck_again) && retransmits >= SUSPICIOUS_RETRANSMITS && could_narrow {
            NARROW.insert(self.path);
            return Err(mtu_fault(segment_size));
        }
        if segments_in != stall.segments_in {
            stall.retried = retransmits > *stall.heard_after.get_or_insert(retransmits);
        }
        if now - stall.since < LONGEST_STALL {
            return Ok(());
        }
        if could_narrow {
            DOUBTFUL.insert(self.path);
        }
        Err(timed_out())
    }
}

fn timed_out() -> io::Error {
    let seconds = LONGEST_STALL.as_secs();
    io::Error::new(
        io::ErrorKind::TimedOut,
        format!("nothing was acknowledged for {seconds} s: the host is gone, or a firewall drops the flow"),
    )
}

fn mtu_fault(segment_size: u32) -> io::Error {
    io::Error::new(
        io::ErrorKind::TimedOut,
        format!(
            "suspected MTU fault: the peer is heard, but segments of up to {segment_size} bytes do not reach \
             it. New links will use {} bytes, which is slow; give every hop the same MTU",
            narrow::SEGMENT
        ),
    )
}
