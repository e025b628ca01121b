//! The system calls on one connection.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags, recv, send, sendmsg, sockopt};
use weft_fabric::Span;

use crate::{health, narrow};

/// A nonblocking connection, and its entry in the endpoint's epoll.
pub struct Socket {
    stream: TcpStream,
    epoll: Arc<OwnedFd>,
    token: u64,
    interest: EventFlags,
    /// Whether the path loses long packets.
    pub narrow: bool,
}

/// `None` if the call would have had to wait.
pub fn attempt(call: impl FnMut() -> Result<usize, Errno>) -> io::Result<Option<usize>> {
    match retry_on_intr(call) {
        Ok(len) => Ok(Some(len)),
        Err(Errno::AGAIN) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// BBR is made for long paths. On a short one its pacing adds 7% to the latency, so it is replaced there.
fn stop_pacing(stream: &TcpStream) {
    if sockopt::tcp_congestion(stream).is_ok_and(|name| name == "bbr")
        && health::round_trip(stream).is_some_and(|time| time < Duration::from_millis(1))
    {
        // Only Reno is always allowed.
        let _ = ["cubic", "reno"].iter().find(|name| sockopt::set_tcp_congestion(stream, name).is_ok());
    }
}

impl Socket {
    pub fn new(stream: TcpStream, epoll: Arc<OwnedFd>, token: u64) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        health::keep_alive(&stream)?;
        stop_pacing(&stream);
        Ok(Self { stream, epoll, token, interest: EventFlags::empty(), narrow: false })
    }

    /// Whether the epoll reports this socket at all.
    pub fn is_watched(&self) -> bool {
        !self.interest.is_empty()
    }

    /// Has the epoll report `interest`, and nothing else.
    #[inline]
    pub fn watch(&mut self, interest: EventFlags) -> io::Result<()> {
        let data = EventData::new_u64(self.token);
        match (self.interest, interest) {
            (old, new) if old == new => {}
            (old, _) if old.is_empty() => epoll::add(&self.epoll, &self.stream, data, interest)?,
            (_, new) if new.is_empty() => epoll::delete(&self.epoll, &self.stream)?,
            _ => epoll::modify(&self.epoll, &self.stream, data, interest)?,
        }
        self.interest = interest;
        Ok(())
    }

    /// Leaves the epoll.
    pub fn unwatch(&mut self) {
        // Removing an entry that exists cannot fail.
        let _ = self.watch(EventFlags::empty());
    }

    /// Leaves the epoll, and will be reported as `token` from now on.
    pub fn rename(&mut self, token: u64) {
        self.unwatch();
        self.token = token;
    }

    /// Writes as much of `parts` as there is room for, and says how much that was.
    #[inline]
    pub fn write<const N: usize>(&self, parts: [&[u8]; N]) -> io::Result<usize> {
        if !self.narrow {
            return self.write_once(parts, SendFlags::empty());
        }
        // The kernel fixes the segment size at the handshake, but never joins bytes across an end of record.
        narrow::write_in_segments(parts, |segment| self.write_once(segment, SendFlags::EOR))
    }

    /// Like [`Self::write`], for bytes that are to share a packet with the next.
    pub fn write_start(&self, bytes: &[u8]) -> io::Result<usize> {
        self.write_once([bytes], SendFlags::MORE)
    }

    #[inline]
    fn write_once<const N: usize>(&self, parts: [&[u8]; N], flags: SendFlags) -> io::Result<usize> {
        let flags = flags | SendFlags::NOSIGNAL;
        let written = if parts[1..].iter().all(|part| part.is_empty()) {
            attempt(|| send(&self.stream, parts[0], flags))
        } else {
            let parts = parts.map(IoSlice::new);
            attempt(|| sendmsg(&self.stream, &parts, &mut SendAncillaryBuffer::default(), flags))
        };
        Ok(written?.unwrap_or(0))
    }

    /// Fills `first` and then `second` with what has arrived, and says how much that was. The end of the
    /// stream is an error.
    ///
    /// # Safety
    /// Both are writable and otherwise unused, and `second` is not empty.
    #[inline]
    pub unsafe fn read(&self, first: Option<Span>, second: Span) -> io::Result<usize> {
        let read = if let Some(first) = first {
            // SAFETY: the caller's promise, and only the kernel touches the bytes.
            let parts =
                [first, second].map(|span| unsafe { slice::from_raw_parts_mut(span.pointer(), span.len) });
            let mut parts = parts.map(IoSliceMut::new);
            attempt(|| rustix::io::readv(&self.stream, &mut parts))
        } else {
            // SAFETY: the caller's promise.
            let room: &mut [MaybeUninit<u8>] =
                unsafe { slice::from_raw_parts_mut(second.pointer().cast(), second.len) };
            attempt(|| recv(&self.stream, &mut *room, RecvFlags::empty()).map(|(_, len)| len))
        };
        match read? {
            Some(0) => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the peer closed the connection")),
            read => Ok(read.unwrap_or(0)),
        }
    }

    /// Whether a read would get bytes or an error.
    pub fn is_readable(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
    }

    /// How many bytes have arrived and not been read.
    pub fn unread(&self) -> usize {
        rustix::io::ioctl_fionread(&self.stream).unwrap_or(0) as usize
    }

    /// Sends the end of the stream after what has been written, even if a forked child holds the socket too.
    pub fn finish(&self) {
        // This fails only if the connection is already gone.
        let _ = self.stream.shutdown(Shutdown::Write);
    }

    /// Closes with a reset, so that the kernel does not go on retransmitting into a dead path.
    pub fn abort(self) {
        let _ = sockopt::set_socket_linger(&self.stream, Some(Duration::ZERO));
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // Closing would leave the entry in place for as long as a forked child holds the socket.
        self.unwatch();
    }
}
