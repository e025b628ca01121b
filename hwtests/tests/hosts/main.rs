//! Real jobs across the rig's hosts.

mod barrier;
mod inspection;
mod locality;
mod ofi;
mod progress;
mod ranks;
mod reaching;
mod selection;
mod soak;
mod strangers;
mod survival;
