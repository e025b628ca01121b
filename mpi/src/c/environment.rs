//! Starting and stopping, questions about the library and the host, and memory.

use std::ffi::{c_char, c_int, c_void};
use std::thread;

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::entry::functions;
use super::parameter::{AddressOut, Opaque, Out, TextOut};
use crate::handle::{CommHandle, InfoHandle};
use crate::{abi, memory, runtime};

const LIBRARY_VERSION: &str = concat!(
    "Weft ",
    env!("CARGO_PKG_VERSION"),
    ", with the MPICH ABI. It implements part of MPI 3.1: the functions that its mpi.h declares."
);

functions! {
    #[anytime]
    fn Init(_argc: Opaque<c_int>, _argv: Opaque<*mut *mut c_char>) {
        runtime::init(abi::THREAD_SINGLE)?;
    }

    #[anytime]
    fn Init_thread(
        _argc: Opaque<c_int>, _argv: Opaque<*mut *mut c_char>, required: c_int, provided: Out<c_int>,
    ) {
        runtime::init(required)?;
        provided.set(required);
    }

    fn Finalize() {
        runtime::finalize()?;
    }

    #[anytime]
    fn Abort(_comm: CommHandle, errorcode: c_int) {
        runtime::abort(errorcode, format_args!("MPI_Abort was called with code {errorcode}"));
    }

    #[anytime]
    fn Initialized(flag: Out<c_int>) {
        flag.set(runtime::is_initialized().into());
    }

    #[anytime]
    fn Finalized(flag: Out<c_int>) {
        flag.set(runtime::is_finalized().into());
    }

    fn Query_thread(provided: Out<c_int>) {
        provided.set(runtime::get()?.thread_level);
    }

    fn Is_thread_main(flag: Out<c_int>) {
        flag.set((runtime::get()?.main_thread == thread::current().id()).into());
    }

    #[anytime]
    fn Get_version(version: Out<c_int>, subversion: Out<c_int>) {
        version.set(abi::VERSION);
        subversion.set(abi::SUBVERSION);
    }

    #[anytime]
    fn Get_library_version(version: TextOut<{ abi::MAX_LIBRARY_VERSION_STRING }>, resultlen: Out<c_int>) {
        resultlen.set(version.set(LIBRARY_VERSION.as_bytes()));
    }

    #[anytime]
    fn Get_processor_name(name: TextOut<{ abi::MAX_PROCESSOR_NAME }>, resultlen: Out<c_int>) {
        resultlen.set(name.set(rustix::system::uname().nodename().to_bytes()));
    }

    fn Wtime() -> f64 {
        seconds(clock_gettime(ClockId::Monotonic))
    }

    fn Wtick() -> f64 {
        seconds(clock_getres(ClockId::Monotonic))
    }

    fn Alloc_mem(size: isize, info: InfoHandle, baseptr: AddressOut) {
        baseptr.0.set(memory::allocate(size, info)?.cast());
    }

    fn Free_mem(base: Opaque<c_void>) {
        memory::release(base.0.cast())?;
    }
}

fn seconds(time: Timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
