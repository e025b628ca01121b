//! Starting and stopping, questions about the library and the host, and memory.

use std::ffi::{c_char, c_int, c_void};
use std::thread;

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::entry::functions;
use super::parameter::{AddressOut, C, Fortran, Opaque, Out, Parameter, parameters_in};
use super::text::TextOut;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::handle::{CommHandle, InfoHandle};
use crate::{abi, memory, runtime};

const LIBRARY_VERSION: &str = concat!(
    "Weft ",
    env!("CARGO_PKG_VERSION"),
    ", with the MPICH ABI. It implements MPI 3.1 without MPI-IO and the tool interface, and MPI 4's large counts ",
    "and persistent collectives."
);

// The command line, which only C passes.
struct Argc;
struct Argv;
// The same, by value.
pub struct ArgumentCount;
pub struct Arguments;

parameters_in! {
    [C] (_: *mut c_int, _) -> Argc { Ok(Self) }
    [C] (_: *mut *mut *mut c_char, _) -> Argv { Ok(Self) }
    [Fortran] (_: (), _) -> Argc { Ok(Self) }
    [Fortran] (_: (), _) -> Argv { Ok(Self) }
    [C] (_: c_int, _) -> ArgumentCount { Ok(Self) }
    [C] (_: *mut *mut c_char, _) -> Arguments { Ok(Self) }
    [Fortran] (_: (), _) -> ArgumentCount { Ok(Self) }
    [Fortran] (_: (), _) -> Arguments { Ok(Self) }
}

functions! {
    #[anytime]
    fn Init(_argc: Argc, _argv: Argv) {
        runtime::init(abi::THREAD_SINGLE)?;
    }

    #[anytime]
    fn Init_thread(
        _argc: Argc, _argv: Argv, required: c_int, provided: Out<c_int>,
    ) {
        runtime::init(required)?;
        provided.set(required);
    }

    fn Finalize() {
        runtime::finalize()?;
    }

    #[anytime]
    fn Abort(comm: CommHandle, errorcode: c_int) {
        let along = Communicator::resolve(comm).ok();
        runtime::abort(along, errorcode, format_args!("MPI_Abort was called with code {errorcode}"));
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

    // Only a profiler, which replaces this function, has anything to do.
    fn Pcontrol(_level: c_int) -> c_int {
        abi::SUCCESS
    }

    #[cptr]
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
