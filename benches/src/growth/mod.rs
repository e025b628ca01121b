//! How start-up, memory and an idle poll grow with the number of ranks on a host.

mod footprint;
mod report;

pub use self::footprint::Footprint;
pub use self::report::{Growth, Size};
