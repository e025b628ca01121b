//! Getting through a path that silently drops long packets.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::net::IpAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// With its headers, a segment this long fits the 1,280 bytes that every IPv6 path must carry.
pub const SEGMENT: usize = 1200;

/// The paths found to be narrow, and those on which a link has fallen silent with long segments unacknowledged.
pub static NARROW: Paths = Paths::new();
pub static DOUBTFUL: Paths = Paths::new();

/// A set of paths. One that is pushed out by another is merely found again.
pub struct Paths([AtomicU64; 1024]);

impl Paths {
    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; _])
    }

    fn place(&self, path: Path) -> &AtomicU64 {
        &self.0[path.0 as usize % self.0.len()]
    }

    pub fn contains(&self, path: Path) -> bool {
        self.place(path).load(Relaxed) == path.0
    }

    pub fn insert(&self, path: Path) {
        self.place(path).store(path.0, Relaxed);
    }

    /// Takes `path` out, and says whether it was in.
    pub fn take(&self, path: Path) -> bool {
        self.place(path).compare_exchange(path.0, 0, Relaxed, Relaxed).is_ok()
    }
}

/// The way to one address.
#[derive(Clone, Copy)]
pub struct Path(u64);

impl Path {
    pub fn to(address: IpAddr) -> Self {
        let mut hasher = DefaultHasher::new();
        address.to_canonical().hash(&mut hasher);
        Self(hasher.finish())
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
