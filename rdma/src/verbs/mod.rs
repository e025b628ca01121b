//! InfiniBand and RoCE through libibverbs.

mod discovery;
mod selection;

use std::io;
use std::sync::Arc;

use weft_fabric::{Alarm, Connector, Endpoint, Fabric};

use self::discovery::Sysfs;
use self::selection::Choice;
pub use self::selection::MalformedDevices;

/// The fabric for InfiniBand and RoCE adapters.
pub struct Verbs {
    choices: Vec<Choice>,
    node: usize,
}

impl Verbs {
    /// A fabric on the listed devices, such as `mlx5_0:1,mlx5_1`, or else on the best for the calling thread.
    pub fn new(devices: Option<&str>) -> Result<Self, MalformedDevices> {
        Ok(Self { choices: selection::parse(devices.unwrap_or_default())?, node: discovery::current_node() })
    }

    /// Whether this host has an InfiniBand or RoCE device. It loads nothing.
    pub fn is_present() -> bool {
        !Sysfs::system().ports().is_empty()
    }
}

impl Fabric for Verbs {
    fn name(&self) -> &str {
        "verbs"
    }

    fn open(&self, _: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        Sysfs::system().active_ports(&self.choices, self.node)?;
        Err(io::ErrorKind::Unsupported.into())
    }
}
