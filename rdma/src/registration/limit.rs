//! Staying within `ulimit -l`.

use std::ops::Deref;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities};
use weft_fabric::Span;

/// How many bytes this process may pin, if there is a limit. The first call raises it as far as is allowed.
pub(crate) fn locked_memory() -> Option<usize> {
    static LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| {
        let maximum = getrlimit(Resource::Memlock).maximum;
        let _ = setrlimit(Resource::Memlock, Rlimit { current: maximum, maximum });
        getrlimit(Resource::Memlock).current.filter(|_| !is_exempt()).map(|limit| limit as usize)
    });
    *LIMIT
}

/// The capability counts only in the first user namespace, which maps every id.
fn is_exempt() -> bool {
    capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::IPC_LOCK))
        && fs::read_to_string("/proc/self/uid_map").map_or(true, |map| map.contains("4294967295"))
}

/// Says that we cannot do `what`, and how to raise the limit if that may be why.
pub(crate) fn explain(what: &str, cause: io::Error) -> io::Error {
    let limit = locked_memory().filter(|_| matches!(cause.raw_os_error(), Some(libc::ENOMEM | libc::EPERM)));
    let remedy = limit.map(|limit| {
        format!(
            ". The locked-memory limit (ulimit -l) on {} is {} KiB. Raise it: \"memlock unlimited\" in \
             /etc/security/limits.conf, LimitMEMLOCK=infinity for a service such as slurmd, or \
             --ulimit memlock=-1 for a container",
            rustix::system::uname().nodename().to_string_lossy(),
            limit >> 10
        )
    });
    io::Error::new(cause.kind(), format!("cannot {what}: {cause}{}", remedy.unwrap_or_default()))
}

/// Bytes of application memory that are pinned now.
static CHARGED: AtomicUsize = AtomicUsize::new(0);

struct Charge(usize);

impl Drop for Charge {
    fn drop(&mut self) {
        CHARGED.fetch_sub(self.0, Relaxed);
    }
}

/// A registration `R` of application memory.
pub(crate) struct Pinned<R> {
    registration: R,
    _charge: Charge,
}

impl<R> Pinned<R> {
    /// Calls `register`, unless application memory would then take over half of the limit. The rest is kept
    /// for queues and buffers, so that a large transfer never stops a link from being made.
    pub fn new(span: Span, register: impl FnOnce() -> io::Result<R>) -> io::Result<Self> {
        let charge = Charge(super::pages(span).len);
        let total = CHARGED.fetch_add(charge.0, Relaxed) + charge.0;
        if locked_memory().is_some_and(|limit| total > limit / 2) {
            return Err(io::Error::from_raw_os_error(libc::ENOMEM));
        }
        Ok(Self { registration: register()?, _charge: charge })
    }
}

impl<R> Deref for Pinned<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.registration
    }
}
