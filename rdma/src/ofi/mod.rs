//! EFA, Slingshot, Omni-Path and whatever else libfabric drives.
//!
//! An endpoint has a [`station`] on each of the [`provider`]'s interfaces that it uses: one reliable datagram
//! endpoint, shared by many links. A [`link`] packs its frames into numbered [`packet`]s, which bound what a
//! provider has to buffer, and show when one has quietly lost something.

mod access;
mod addresses;
mod connector;
mod endpoint;
mod fi;
mod link;
mod packet;
mod provider;
mod shield;
mod slots;
mod station;
mod sysfs;
mod timer;

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use weft_fabric::{Alarm, Connector, Endpoint, Fabric, Span};

use self::connector::OfiConnector;
use self::endpoint::OfiEndpoint;
use self::provider::{Provider, Wish};
use crate::registration::Promise;

/// The fabric for libfabric's providers.
pub struct Ofi {
    wish: Wish,
    provider: OnceLock<Result<Arc<Provider>, String>>,
}

impl Ofi {
    /// A fabric on the libfabric at `library`, or else the system's, and on `provider`, or else the best.
    ///
    /// Nothing is loaded before the first [`Fabric::open`]. A process loads one libfabric, for good.
    pub fn new(library: Option<PathBuf>, provider: Option<String>) -> Self {
        let wish = Wish { library, provider, needs_adapter: false, node: crate::thread::current_node() };
        Self { wish, provider: OnceLock::new() }
    }

    /// Refuses to fall back on a provider that only wraps the kernel's sockets or shared memory.
    #[must_use]
    pub fn on_adapters_only(mut self) -> Self {
        self.wish.needs_adapter = true;
        self
    }

    /// Whether this host has an adapter that is best reached through libfabric. It loads nothing.
    pub fn is_present() -> bool {
        sysfs::has_adapter(Path::new(sysfs::ROOT))
    }

    /// Loads libfabric, and says which version and provider would be used.
    pub fn describe(&self) -> io::Result<String> {
        Ok(self.provider()?.to_string())
    }

    fn provider(&self) -> io::Result<Arc<Provider>> {
        let find = || Provider::find(&self.wish).map(Arc::new).map_err(|error| error.to_string());
        self.provider.get_or_init(find).clone().map_err(io::Error::other)
    }
}

impl Fabric for Ofi {
    fn name(&self) -> &str {
        "ofi"
    }

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        Ok((Box::new(OfiConnector::new(self.provider()?)), Box::new(OfiEndpoint::new(alarm.clone())?)))
    }

    unsafe fn register(&self, span: Span) -> Option<Box<dyn Any + Send + Sync>> {
        // SAFETY: the caller makes the same promise.
        Some(Box::new(unsafe { Promise::new(span) }))
    }
}
