//! Weft's fabrics for RDMA adapters. Their C libraries are loaded only when a link needs them.

mod registration;
mod verbs;

pub use verbs::{MalformedDevices, Verbs};
