//! Weft's fabrics for RDMA adapters. Their C libraries are loaded only when a link needs them.

mod ofi;
mod registration;
mod thread;
mod verbs;

pub use ofi::Ofi;
pub use verbs::{MalformedDevices, Verbs};
