//! The numbers that the MPICH ABI fixes. Datatypes, operations and error classes are numbered in their
//! own modules.

use std::ffi::c_int;

use crate::handle::{
    CommHandle, DatatypeHandle, ErrhandlerHandle, GroupHandle, InfoHandle, MessageHandle, OpHandle,
    RequestHandle,
};

/// Declares constants, and their `MPI_` lines in the header.
macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        pub fn definitions() -> Vec<String> {
            vec![$($crate::c::header::define(stringify!($name), $name)),*]
        }
    };
}

constants! {
    // The standard whose rules the exported functions follow. Not all of its functions are here, which
    // the library's version string says.
    VERSION: c_int = 3;
    SUBVERSION: c_int = 1;

    SUCCESS: c_int = 0;
    ERR_LASTCODE: c_int = 0x3fff_ffff;

    PROC_NULL: c_int = -1;
    ANY_SOURCE: c_int = -2;
    ANY_TAG: c_int = -1;
    ROOT: c_int = -3;
    UNDEFINED: c_int = -32766;

    THREAD_SINGLE: c_int = 0;
    THREAD_FUNNELED: c_int = 1;
    THREAD_SERIALIZED: c_int = 2;
    THREAD_MULTIPLE: c_int = 3;

    IDENT: c_int = 0;
    CONGRUENT: c_int = 1;
    SIMILAR: c_int = 2;
    UNEQUAL: c_int = 3;

    TAG_UB: c_int = 0x6440_0001;
    HOST: c_int = 0x6440_0003;
    IO: c_int = 0x6440_0005;
    WTIME_IS_GLOBAL: c_int = 0x6440_0007;
    UNIVERSE_SIZE: c_int = 0x6440_0009;
    LASTUSEDCODE: c_int = 0x6440_000b;
    APPNUM: c_int = 0x6440_000d;

    MAX_INFO_KEY: c_int = 255;
    MAX_INFO_VAL: c_int = 1024;
    MAX_OBJECT_NAME: c_int = 128;
    MAX_PORT_NAME: c_int = 256;
    MAX_PROCESSOR_NAME: c_int = 128;
    MAX_ERROR_STRING: c_int = 512;
    MAX_LIBRARY_VERSION_STRING: c_int = 8192;

    COMM_NULL: CommHandle = CommHandle(0x0400_0000);
    COMM_WORLD: CommHandle = CommHandle(0x4400_0000);
    COMM_SELF: CommHandle = CommHandle(0x4400_0001);
    GROUP_NULL: GroupHandle = GroupHandle(0x0800_0000);
    GROUP_EMPTY: GroupHandle = GroupHandle(0x4800_0000);
    DATATYPE_NULL: DatatypeHandle = DatatypeHandle(0x0c00_0000);
    ERRHANDLER_NULL: ErrhandlerHandle = ErrhandlerHandle(0x1400_0000);
    ERRORS_ARE_FATAL: ErrhandlerHandle = ErrhandlerHandle(0x5400_0000);
    ERRORS_RETURN: ErrhandlerHandle = ErrhandlerHandle(0x5400_0001);
    ERRORS_ABORT: ErrhandlerHandle = ErrhandlerHandle(0x5400_0003);
    OP_NULL: OpHandle = OpHandle(0x1800_0000);
    INFO_NULL: InfoHandle = InfoHandle(0x1c00_0000);
    INFO_ENV: InfoHandle = InfoHandle(0x5c00_0001);
    REQUEST_NULL: RequestHandle = RequestHandle(0x2c00_0000);
    MESSAGE_NULL: MessageHandle = MessageHandle(0x2c00_0000);
    MESSAGE_NO_PROC: MessageHandle = MessageHandle(0x6c00_0000);
}

/// The address that `MPI_IN_PLACE` stands for.
pub const IN_PLACE: usize = usize::MAX;
/// The address that `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE` stand for.
pub const STATUS_IGNORE: usize = 1;
