//! The safe interface to point-to-point messages and one-sided access.

mod buffers;
mod collectives;
mod messaging;
mod planned;
mod registered;
mod request;
mod scope;
mod views;
mod window;

pub use self::buffers::{Element, Readable, Stable, Writable};
pub use self::messaging::{Any, Message, Select, Status};
pub use self::planned::{InPlace, Planned};
pub use self::registered::Registered;
pub use self::request::{Failed, Request, test_all, test_any, test_some, wait_all, wait_any, wait_some};
pub use self::scope::{Pending, Scope};
pub use self::views::{Scattered, Strides, View};
pub(crate) use self::window::Opening;
pub use self::window::{Window, Word};
