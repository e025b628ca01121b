//! What surrounds each call under `WEFT_TRACE` or `WEFT_CHECK`. Otherwise only calls outside init and finalize
//! come here, so neither setting costs anything while it is off.

use std::cell::Cell;

use crate::error::Result;
use crate::runtime;

thread_local! {
    static CALL: Cell<&'static str> = const { Cell::new("") };
}

#[cold]
pub fn around(name: &'static str, call: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let (job, outer) = (&runtime::running()?.job, CALL.replace(name));
    let is_poll = name.starts_with("MPI_Test")
        || matches!(name, "MPI_Iprobe" | "MPI_Improbe" | "MPI_Request_get_status" | "MPI_Win_test");
    let outcome = if is_poll && job.is_traced() {
        job.trace_poll(name);
        call()
    } else {
        job.trace_call(name, call)
    };
    CALL.set(outer);
    outcome
}

/// The innermost call that this thread is in.
pub fn call() -> &'static str {
    CALL.get()
}
