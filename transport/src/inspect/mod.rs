//! Asking a running process what it is doing. `weft inspect` is built on this.
//!
//! A process answers on a thread of its own, whatever the application is doing, and only to its own user.

mod calls;
mod fabrics;
mod gathering;
mod listing;
mod record;
mod snapshot;
mod threads;
mod vigil;

pub use weft_protocol::Standing;

pub use self::fabrics::Fabrics;
pub(crate) use self::gathering::{Briefing, snapshot};
pub(crate) use self::listing::{Listing, Roll};
pub use self::snapshot::{
    Cause, GroupOutline, Id, Link, LinkState, Pending, Recent, Site, Snapshot, Thread, Wait, Who,
};
pub(crate) use self::vigil::{IdleTests, LongWait, Vigil, thread_id};
pub use crate::service::{Contact, Door, Roster, Silence};
