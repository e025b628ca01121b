//! The predefined attribute callbacks. Those that do nothing are null pointers in C.

use std::ffi::{c_int, c_void};

use super::entry::functions;
use crate::abi::SUCCESS;

/// `MPI_COMM_DUP_FN` and its kin, under the name that programs built for MPICH ask for.
#[unsafe(export_name = "MPIR_Dup_fn")]
extern "C" fn duplicate(
    _object: c_int,
    _key: c_int,
    _state: *mut c_void,
    old: *mut c_void,
    new: &mut *mut c_void,
    flag: &mut c_int,
) -> c_int {
    (*new, *flag) = (old, 1);
    SUCCESS
}

/// Fortran's, for each kind of object and the integer that its values are.
macro_rules! subroutines {
    ($($prefix:literal $word:ty,)*) => {$(
        functions!(@export [$prefix] ("dup_fn", "_")
            (_: &c_int, _: &c_int, _: &$word, old: &$word, new: &mut $word, flag: &mut c_int, code: &mut c_int) -> () {
                (*new, *flag, *code) = (*old, 1, SUCCESS);
            }
        );
        functions!(@export [$prefix] ("null_copy_fn", "_")
            (_: &c_int, _: &c_int, _: &$word, _: &$word, _: &$word, flag: &mut c_int, code: &mut c_int) -> () {
                (*flag, *code) = (0, SUCCESS);
            }
        );
        functions!(@export [$prefix] ("null_delete_fn", "_")
            (_: &c_int, _: &c_int, _: &$word, _: &$word, code: &mut c_int) -> () {
                *code = SUCCESS;
            }
        );
    )*};
}

subroutines! {
    "mpi_" c_int,
    "mpi_comm_" isize,
    "mpi_type_" isize,
    "mpi_win_" isize,
}

/// Only its address is ever used.
#[unsafe(no_mangle)]
extern "C" fn mpi_conversion_fn_null_() {}
