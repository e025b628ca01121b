//! The numbers that the MPICH ABI fixes. Datatypes, operations and error classes are numbered in their
//! own modules.

use std::ffi::c_int;

use crate::handle::{
    CommHandle, DatatypeHandle, ErrhandlerHandle, GroupHandle, InfoHandle, MessageHandle, OpHandle,
    RequestHandle, WinHandle,
};

/// Declares constants, and their `MPI_` lines in the header.
macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(#[allow(dead_code, reason = "some are only for programs")] pub const $name: $type = $value;)*

        #[cfg(test)]
        pub fn definitions() -> Vec<crate::c::header::Constant> {
            vec![$($crate::c::header::define(stringify!($name), $name)),*]
        }
    };
}

constants! {
    // All of that standard is here but MPI-IO and the tool interface, which the library's version string says.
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
    WIN_BASE: c_int = 0x6600_0001;
    WIN_SIZE: c_int = 0x6600_0003;
    WIN_DISP_UNIT: c_int = 0x6600_0005;
    WIN_CREATE_FLAVOR: c_int = 0x6600_0007;
    WIN_MODEL: c_int = 0x6600_0009;
    KEYVAL_INVALID: c_int = 0x2400_0000;

    COMM_TYPE_SHARED: c_int = 1;
    COMM_TYPE_HW_GUIDED: c_int = 2;
    COMM_TYPE_HW_UNGUIDED: c_int = 3;
    COMM_TYPE_RESOURCE_GUIDED: c_int = 4;

    GRAPH: c_int = 1;
    CART: c_int = 2;
    DIST_GRAPH: c_int = 3;

    BSEND_OVERHEAD: c_int = 96;

    COMBINER_NAMED: c_int = 1;
    COMBINER_DUP: c_int = 2;
    COMBINER_CONTIGUOUS: c_int = 3;
    COMBINER_VECTOR: c_int = 4;
    COMBINER_HVECTOR_INTEGER: c_int = 5;
    COMBINER_HVECTOR: c_int = 6;
    COMBINER_INDEXED: c_int = 7;
    COMBINER_HINDEXED_INTEGER: c_int = 8;
    COMBINER_HINDEXED: c_int = 9;
    COMBINER_INDEXED_BLOCK: c_int = 10;
    COMBINER_STRUCT_INTEGER: c_int = 11;
    COMBINER_STRUCT: c_int = 12;
    COMBINER_SUBARRAY: c_int = 13;
    COMBINER_DARRAY: c_int = 14;
    COMBINER_F90_REAL: c_int = 15;
    COMBINER_F90_COMPLEX: c_int = 16;
    COMBINER_F90_INTEGER: c_int = 17;
    COMBINER_RESIZED: c_int = 18;
    COMBINER_HINDEXED_BLOCK: c_int = 19;

    ORDER_C: c_int = 56;
    ORDER_FORTRAN: c_int = 57;
    DISTRIBUTE_BLOCK: c_int = 121;
    DISTRIBUTE_CYCLIC: c_int = 122;
    DISTRIBUTE_NONE: c_int = 123;
    DISTRIBUTE_DFLT_DARG: c_int = -49767;
    TYPECLASS_REAL: c_int = 1;
    TYPECLASS_INTEGER: c_int = 2;
    TYPECLASS_COMPLEX: c_int = 3;

    WIN_FLAVOR_CREATE: c_int = 1;
    WIN_FLAVOR_ALLOCATE: c_int = 2;
    WIN_FLAVOR_DYNAMIC: c_int = 3;
    WIN_FLAVOR_SHARED: c_int = 4;
    WIN_SEPARATE: c_int = 1;
    WIN_UNIFIED: c_int = 2;
    LOCK_EXCLUSIVE: c_int = 234;
    LOCK_SHARED: c_int = 235;
    MODE_NOCHECK: c_int = 1024;
    MODE_NOSTORE: c_int = 2048;
    MODE_NOPUT: c_int = 4096;
    MODE_NOPRECEDE: c_int = 8192;
    MODE_NOSUCCEED: c_int = 16384;

    MODE_CREATE: c_int = 1;
    MODE_RDONLY: c_int = 2;
    MODE_WRONLY: c_int = 4;
    MODE_RDWR: c_int = 8;
    MODE_DELETE_ON_CLOSE: c_int = 16;
    MODE_UNIQUE_OPEN: c_int = 32;
    MODE_EXCL: c_int = 64;
    MODE_APPEND: c_int = 128;
    MODE_SEQUENTIAL: c_int = 256;
    SEEK_SET: c_int = 600;
    SEEK_CUR: c_int = 602;
    SEEK_END: c_int = 604;
    DISPLACEMENT_CURRENT: c_int = -54_278_278;

    F_STATUS_SIZE: c_int = 5;
    F_SOURCE: c_int = 2;
    F_TAG: c_int = 3;
    F_ERROR: c_int = 4;

    MAX_INFO_KEY: c_int = 255;
    MAX_INFO_VAL: c_int = 1024;
    MAX_DATAREP_STRING: c_int = 128;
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
    REPLACE: OpHandle = OpHandle(0x5800_000d);
    NO_OP: OpHandle = OpHandle(0x5800_000e);
    INFO_NULL: InfoHandle = InfoHandle(0x1c00_0000);
    INFO_ENV: InfoHandle = InfoHandle(0x5c00_0001);
    REQUEST_NULL: RequestHandle = RequestHandle(0x2c00_0000);
    MESSAGE_NULL: MessageHandle = MessageHandle(0x2c00_0000);
    MESSAGE_NO_PROC: MessageHandle = MessageHandle(0x6c00_0000);
    WIN_NULL: WinHandle = WinHandle(0x2000_0000);
}

/// The address that `MPI_IN_PLACE` stands for.
pub const IN_PLACE: usize = usize::MAX;
/// The address that `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE` stand for.
pub const STATUS_IGNORE: usize = 1;
