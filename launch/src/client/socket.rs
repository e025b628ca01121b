//! The socket between a rank and its launcher.

use std::net::TcpStream;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{SocketType, getpeername, sockopt};

/// Takes ownership of `fd` if it is still the socket that a launcher passed down.
///
/// A rank's children inherit its variables but not its socket, so the number may be free or reused.
/// The real one came through `exec`, and is one end of a pair that another process made.
pub(super) fn adopt(fd: RawFd) -> Option<OwnedFd> {
    // SAFETY: F_GETFD touches no memory and accepts any number.
    if unsafe { libc::fcntl(fd, libc::F_GETFD) } != 0 {
        return None;
    }
    // SAFETY: the descriptor was just seen to be open.
    let socket = unsafe { BorrowedFd::borrow_raw(fd) };
    // Only an unnamed Unix socket has an address that is a family and nothing more.
    let unnamed = getpeername(socket).ok()??.addr_len() as usize == size_of::<libc::sa_family_t>();
    let is_pair = unnamed && sockopt::socket_type(socket) == Ok(SocketType::STREAM);
    if !is_pair || peer_pid(socket) == Some(process::id()) {
        return None;
    }
    fcntl_setfd(socket, FdFlags::CLOEXEC).ok()?;
    // SAFETY: the launcher passed it for this use alone, and with CLOEXEC set it is never adopted again.
    Some(unsafe { OwnedFd::from_raw_fd(fd) })
}

pub(super) fn dial(host: &str, port: u16) -> io::Result<OwnedFd> {
    let stream = TcpStream::connect((host, port))
        .map_err(|error| io::Error::new(error.kind(), format!("PMI_PORT={host}:{port}: {error}")))?;
    stream.set_nodelay(true)?;
    Ok(stream.into())
}

pub(super) fn peer_pid(socket: BorrowedFd<'_>) -> Option<u32> {
    peer(socket).map(|peer| peer.pid as u32).filter(|&pid| pid > 0)
}

/// Goes through libc because rustix cannot represent the pid 0 that stands for "not visible".
pub(super) fn peer(socket: BorrowedFd<'_>) -> Option<libc::ucred> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    let (fd, value) = (socket.as_raw_fd(), (&raw mut peer).cast());
    // SAFETY: `value` points at `length` writable bytes.
    let status = unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut length) };
    (status == 0).then_some(peer)
}

/// Waits a little while for the launcher to take everything sent to it.
///
/// If a rank died before the launcher read its abort, peers failing in its wake could get the blame.
pub(super) fn wait_until_read(socket: BorrowedFd<'_>) {
    let deadline = Instant::now() + Duration::from_millis(200);
    let mut unread: libc::c_int = 0;
    // SAFETY: TIOCOUTQ writes one int.
    while unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut unread) } == 0
        && unread > 0
        && Instant::now() < deadline
    {
        thread::sleep(Duration::from_millis(1));
    }
}
