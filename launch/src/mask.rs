//! Keeping signals away from helper threads.

use nix::sys::signal::{SigSet, SigmaskHow};

/// A thread started inside this never takes a signal that is meant for the application.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK).expect("the mask is valid");
    let result = work();
    before.thread_set_mask().expect("the mask is valid");
    result
}
