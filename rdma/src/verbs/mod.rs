//! InfiniBand and RoCE through libibverbs.
//!
//! A process opens each [`port`] once. An endpoint has a [`station`] of shared queues, and a [`rail`] of its own
//! state, on each port that it uses. A [`link`] has a [`path`] on each port that a [`survey`] found to work.

mod access;
mod beacon;
mod budget;
mod connector;
mod discovery;
mod endpoint;
mod exposure;
mod ibv;
mod link;
mod outbox;
mod path;
mod port;
mod rail;
mod route;
mod selection;
mod sender;
mod station;
mod survey;

use std::any::Any;
use std::io;
use std::sync::Arc;

use weft_fabric::{Alarm, Connector, Endpoint, Fabric, Span};

use self::connector::VerbsConnector;
use self::discovery::Sysfs;
use self::endpoint::VerbsEndpoint;
use self::port::Ports;
pub use self::selection::MalformedDevices;
use crate::registration::Promise;

/// The fabric for InfiniBand and RoCE adapters.
pub struct Verbs {
    ports: Arc<Ports>,
}

impl Verbs {
    /// A fabric on the listed devices, such as `mlx5_0:1,mlx5_1`, or else on the best for the calling thread.
    ///
    /// Nothing is loaded or opened before the first [`Fabric::open`].
    pub fn new(devices: Option<&str>) -> Result<Self, MalformedDevices> {
        let choices = selection::parse(devices.unwrap_or_default())?;
        Ok(Self { ports: Arc::new(Ports::new(choices, crate::thread::current_node())) })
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

    fn open(&self, alarm: &Arc<Alarm>) -> io::Result<(Box<dyn Connector>, Box<dyn Endpoint>)> {
        let connector = VerbsConnector::new(self.ports.clone(), alarm.clone())?;
        Ok((Box::new(connector), Box::new(VerbsEndpoint::new(alarm.clone()))))
    }

    unsafe fn register(&self, span: Span) -> Option<Box<dyn Any + Send + Sync>> {
        // SAFETY: the caller makes the same promise.
        Some(Box::new(unsafe { Promise::new(span) }))
    }
}
