//! Tests of Weft that need a machine set up, and the rigs that set it up.
//!
//! They need root, so they are ignored unless asked for: `cargo test -p weft-hwtests -- --include-ignored`.

pub mod guest;
pub mod libfabric;
pub mod rig;
pub mod soak;
pub mod workspace;
