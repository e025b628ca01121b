//! Getting through a path that silently drops long packets.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::net::IpAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// With its headers, a segment this long fits the 1,280 bytes that every IPv6 path must carry.
pub const SEGMENT: usize = 1200;

/// The paths found to be narrow. One that is pushed out by another is merely found again.
static NARROW: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

/// The way to one address.
#[derive(Clone, Copy)]
pub struct Path(u64);

impl Path {
    pub fn to(address: IpAddr) -> Self {
        let mut hasher = DefaultHasher::new();
        address.to_canonical().hash(&mut hasher);
        Self(hasher.finish())
    }

    fn slot(self) -> &'static AtomicU64 {
        &NARROW[self.0 as usize % NARROW.len()]
    }

    pub fn is_narrow(self) -> bool {
        self.slot().load(Relaxed) == self.0
    }

    /// Makes later links on this path use short segments.
    pub fn mark_narrow(self) {
        self.slot().store(self.0, Relaxed);
    }
}

/// Gives `parts` to `write` a segment at a time until it takes less, and says how much it took.
#[cold]
pub fn write_in_segments<const N: usize>(
    mut parts: [&[u8]; N],
    mut write: impl FnMut([&[u8]; N]) -> io::Result<usize>,
) -> io::Result<usize> {
    let mut total = 0;
    while parts.iter().any(|part| !part.is_empty()) {
        let mut len = 0;
        let segment = parts.each_mut().map(|part| {
            let taken;
            (taken, *part) = part.split_at(part.len().min(SEGMENT - len));
            len += taken.len();
            taken
        });
        let written = write(segment)?;
        total += written;
        if written < len {
            break;
        }
    }
    Ok(total)
}
