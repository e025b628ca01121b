//! Opening application memory to one peer, and closing it again.
//!
//! A cached registration gives peers nothing. An exposure binds a memory window over just its bytes, on just
//! that peer's queue pair, and the key is dead when the withdrawal returns. Where there are no windows, or the
//! span is read-only or too long for one, it is a registration of its own: that too covers just its bytes and
//! dies with the exposure, but any linked peer that learnt the key could use it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use weft_fabric::{RemoteKey, Rights, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes, transmute};

use super::access::SHORTEST_STRIPE;
use super::ibv::{Region, Window, sys};
use super::path::Path;
use super::rail::Rail;
use super::route::MOST_PATHS;
use crate::registration::Pinned;

/// How many unbound windows a rail keeps.
const SPARE_WINDOWS: usize = 256;

/// What a [`RemoteKey`] means here.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Key {
    pub address: u64,
    /// One for each of the link's first few paths.
    pub keys: [u32; MOST_PATHS],
    /// The engine may still hold keys from a link that broke. Using one would break its successor too.
    pub epoch: Epoch,
    pub paths: u8,
}

/// Tells a link from earlier ones between the same two processes.
pub(super) type Epoch = [u8; 3];

impl From<RemoteKey> for Key {
    fn from(key: RemoteKey) -> Self {
        transmute!(key)
    }
}

/// An exposure on one path.
enum Grant {
    Window(Window, Arc<Pinned<Region>>),
    Region(Pinned<Region>),
}

impl Grant {
    fn key(&self) -> u32 {
        match self {
            Self::Window(window, _) => window.key(),
            Self::Region(region) => region.remote_key,
        }
    }
}

/// What is exposed on one link. Dropping it ends every exposure.
#[derive(Default)]
pub(super) struct Exposures {
    grants: HashMap<[u64; 3], [Option<Grant>; MOST_PATHS]>,
    /// The path that the adapter failed on, and how. The link must be closed.
    pub fault: Option<(usize, io::Error)>,
}

impl Exposures {
    pub fn add(
        &mut self,
        paths: &[Path],
        rails: &mut [Rail],
        epoch: Epoch,
        span: Span,
        rights: Rights,
    ) -> Option<RemoteKey> {
        let useful = paths.iter().take((span.len / SHORTEST_STRIPE).max(1)).enumerate();
        let mut key = Key { address: span.address as u64, keys: [0; _], epoch, paths: 0 };
        let mut grants = [const { None }; MOST_PATHS];
        for (index, path) in useful.filter(|_| span.len > 0) {
            let Some(grant) = self.grant(index, path, &mut rails[path.rail], span, rights) else { break };
            (key.keys[index], key.paths) = (grant.key(), key.paths + 1);
            grants[index] = Some(grant);
        }
        (key.paths > 0).then(|| {
            self.grants.insert(transmute!(key), grants);
            transmute!(key)
        })
    }

    fn grant(
        &mut self,
        index: usize,
        path: &Path,
        rail: &mut Rail,
        span: Span,
        rights: Rights,
    ) -> Option<Grant> {
        let (port, writable) = (&path.station.port, rights == Rights::All);
        let access = if writable { port.device.remote_access() } else { sys::IBV_ACCESS_REMOTE_READ };
        let bindable = port.has_windows.load(Relaxed) && span.len <= Window::LONGEST;
        let Some(region) = bindable.then(|| rail.cover(span, true).ok()).flatten() else {
            let access = access | if writable { sys::IBV_ACCESS_LOCAL_WRITE } else { 0 };
            return rail.cache.pin(span, || Region::new(&port.device, span, access)).ok().map(Grant::Region);
        };
        let mut window = rail.windows.pop_front().or_else(|| Window::new(&port.device).ok())?;
        window.bind(&region, span, access, |request| self.perform(index, path, request)).ok()?;
        Some(Grant::Window(window, region))
    }

    pub fn remove(&mut self, paths: &[Path], rails: &mut [Rail], key: RemoteKey) {
        for (index, grant) in self.grants.remove(&key.0).into_iter().flatten().enumerate() {
            let Some(Grant::Window(window, region)) = grant else { continue };
            let spares = &mut rails[paths[index].rail].windows;
            // Destroying a window closes it too, but takes a call into the kernel.
            if spares.len() < SPARE_WINDOWS
                && self.perform(index, &paths[index], window.invalidation()).is_ok()
            {
                spares.push_back(window);
            } else {
                drop(window);
            }
            // Not before: a region cannot be deregistered while a window is bound to it.
            drop(region);
        }
    }

    fn perform(&mut self, index: usize, path: &Path, request: sys::ibv_send_wr) -> io::Result<()> {
        if self.fault.is_none() {
            // SAFETY: both callers hold the window and its region, and after an error the path is halted.
            let Err(cause) = (unsafe { path.perform(request) }) else { return Ok(()) };
            path.halt();
            // Unless the path or the adapter was dead, windows are to blame, and the next link does without.
            if !matches!(cause.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::TimedOut) {
                path.station.port.has_windows.store(false, Relaxed);
            }
            self.fault = Some((index, cause));
        }
        Err(io::ErrorKind::NotConnected.into())
    }
}
