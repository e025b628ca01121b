//! The safe interface to point-to-point messages.

mod buffers;
mod messaging;
mod request;
mod scope;
mod views;

pub use self::buffers::{Element, Readable, Stable, Writable};
pub use self::messaging::{Any, Message, Select, Status};
pub use self::request::{Failed, Request, test_all, test_any, test_some, wait_all, wait_any, wait_some};
pub use self::scope::{Pending, Scope};
pub use self::views::{Scattered, Strides, View};
