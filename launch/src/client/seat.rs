//! Tells a rank from the programs that it starts, where variables alone would let either join as that rank.
//!
//! The first to come listens on an abstract socket named for the rank, for as long as it lives.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::geteuid;

use super::socket;

/// So many ranks of a host can have the same variables, since Hydra's do not say which job they are of.
const MOST_ALIKE: u32 = 64;

/// Whether this process may join as `rank`: it may unless another of this user's has.
pub(super) fn take(rank: impl Hash) -> bool {
    is_taken(rank) != Ok(true)
}

/// Shows that a process has joined as `rank`, which ranks of other jobs may be called too.
pub(super) fn share(rank: impl Hash) {
    (0..MOST_ALIKE).any(|place| take((&rank, place)));
}

/// Whether it is sure that no living process has called [`share`] with this `rank`.
pub(super) fn is_empty(rank: impl Hash) -> bool {
    let knock = |place| open((&rank, place)).and_then(|(socket, address)| net::connect(socket, &address));
    (0..MOST_ALIKE).all(|place| knock(place) == Err(Errno::CONNREFUSED))
}

fn open(rank: impl Hash) -> Result<(OwnedFd, SocketAddrUnix), Errno> {
    let mut hasher = DefaultHasher::new();
    rank.hash(&mut hasher);
    let address = SocketAddrUnix::new_abstract_name(format!("weft.seat.{:x}", hasher.finish()).as_bytes())?;
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    Ok((net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?, address))
}

fn is_taken(rank: impl Hash) -> Result<bool, Errno> {
    let (seat, address) = open(rank)?;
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
