//! Tells a rank from the programs that it starts, where variables alone would let either join as that rank.
//!
//! The first to come listens on an abstract socket named for the rank, for as long as it lives.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;
use std::os::fd::AsFd;

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::geteuid;

use super::socket;

/// Whether this process may join as `rank`: it may unless another of this user's has.
pub(super) fn take(rank: impl Hash) -> bool {
    let mut hasher = DefaultHasher::new();
    rank.hash(&mut hasher);
    is_taken(&format!("weft-seat-{:x}", hasher.finish())) != Ok(true)
}

fn is_taken(name: &str) -> Result<bool, Errno> {
    let address = SocketAddrUnix::new_abstract_name(name.as_bytes())?;
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let seat = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    if net::bind(&seat, &address).is_ok() {
        net::listen(&seat, 1)?;
        mem::forget(seat);
        return Ok(false);
    }
    match net::connect(&seat, &address) {
        // No one accepts, so earlier children have filled the queue.
        Err(Errno::AGAIN) => Ok(true),
        other => {
            other.map(|()| socket::peer(seat.as_fd()).is_some_and(|peer| peer.uid == geteuid().as_raw()))
        }
    }
}
