//! MPI-IO and the tool interface. Programs that only mention them must build and load, so each call exists, and fails.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::Once;

use super::entry::functions;
use super::fortran::Passed;
use super::parameter::{Array, Count, Location, Opaque, Parameter, parameters};
use super::text::{Text, TextBuffer};
use crate::error::{Class, Owner, Result, error};
use crate::handle::{CommHandle, DatatypeHandle, ErrhandlerHandle, GroupHandle, InfoHandle, RequestHandle};
use crate::status::Status;

/// An `MPI_File`, which is a pointer in C and an integer in Fortran. None is ever valid.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct File(*mut c_void);

/// An `MPI_Offset`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Offset(i64);

/// One of the program's functions, whose C type is number `KIND` of [`CALLBACKS`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Callback<const KIND: usize>(*const c_char);

#[cfg_attr(not(test), allow(dead_code, reason = "only the header needs them"))]
pub const CALLBACKS: [&str; 3] =
    ["MPI_File_errhandler_function", "MPI_Datarep_conversion_function", "MPI_Datarep_extent_function"];

/// Implements what a type needs if it is passed as one word and never looked at.
macro_rules! ignored {
    ($($type:ty = $nothing:expr;)*) => {$(
        parameters! {
            (raw: $type, _) -> $type { Ok(raw) }
        }

        impl Passed for $type {
            type Reference = *const c_void;
            type Length = ();

            unsafe fn receive(_: *const c_void, _: ()) -> Self {
                Self($nothing)
            }
        }
    )*};
}

ignored! {
    File = ptr::null_mut();
    Offset = 0;
    Callback<0> = ptr::null();
    Callback<1> = ptr::null();
    Callback<2> = ptr::null();
}

/// As for any file error, the code is returned. Many programs do not look at it, so the first is also printed.
fn refuse() -> Result<()> {
    static TOLD: Once = Once::new();
    TOLD.call_once(|| {
        eprintln!("weft: this program calls MPI-IO, which Weft does not support; those calls fail")
    });
    Err(error!(UnsupportedOperation, "Weft does not support MPI-IO").on(Owner::FILE))
}

macro_rules! unsupported {
    (
        large { $($counted:tt => $($large:ident)+;)* }
        plain { $($parameters:tt => $($name:ident)+;)* }
    ) => {
        functions! {
            $($(#[anytime] #[large] fn $large $counted { refuse()?; })+)*
            $($(#[anytime] fn $name $parameters { refuse()?; })+)*

            #[c_only]
            fn File_c2f(_file: File) -> c_int {
                0
            }

            #[c_only]
            fn File_f2c(_file: c_int) -> File {
                File(ptr::null_mut())
            }
        }
    };
}

type From = Location;
type Into = Opaque<c_void>;
type Type = DatatypeHandle;
type Started = Opaque<RequestHandle>;

unsupported! {
    large {
        (_fh: File, _buf: Into, _count: Count, _datatype: Type, _status: Array<Status>) =>
            File_read File_read_all File_read_shared File_read_ordered;
        (_fh: File, _buf: From, _count: Count, _datatype: Type, _status: Array<Status>) =>
            File_write File_write_all File_write_shared File_write_ordered;
        (_fh: File, _offset: Offset, _buf: Into, _count: Count, _datatype: Type, _status: Array<Status>) =>
            File_read_at File_read_at_all;
        (_fh: File, _offset: Offset, _buf: From, _count: Count, _datatype: Type, _status: Array<Status>) =>
            File_write_at File_write_at_all;
        (_fh: File, _buf: Into, _count: Count, _datatype: Type, _request: Started) =>
            File_iread File_iread_all File_iread_shared;
        (_fh: File, _buf: From, _count: Count, _datatype: Type, _request: Started) =>
            File_iwrite File_iwrite_all File_iwrite_shared;
        (_fh: File, _offset: Offset, _buf: Into, _count: Count, _datatype: Type, _request: Started) =>
            File_iread_at File_iread_at_all;
        (_fh: File, _offset: Offset, _buf: From, _count: Count, _datatype: Type, _request: Started) =>
            File_iwrite_at File_iwrite_at_all;
        (_fh: File, _buf: Into, _count: Count, _datatype: Type) => File_read_all_begin File_read_ordered_begin;
        (_fh: File, _buf: From, _count: Count, _datatype: Type) => File_write_all_begin File_write_ordered_begin;
        (_fh: File, _offset: Offset, _buf: Into, _count: Count, _datatype: Type) => File_read_at_all_begin;
        (_fh: File, _offset: Offset, _buf: From, _count: Count, _datatype: Type) => File_write_at_all_begin;
        (_fh: File, _datatype: Type, _extent: Opaque<isize>) => File_get_type_extent;
        (
            _datarep: Text, _read_conversion_fn: Callback<1>, _write_conversion_fn: Callback<1>,
            _dtype_file_extent_fn: Callback<2>, _extra_state: Into
        ) => Register_datarep;
    }
    plain {
        (_fh: File, _buf: Into, _status: Array<Status>) =>
            File_read_all_end File_read_at_all_end File_read_ordered_end;
        (_fh: File, _buf: From, _status: Array<Status>) =>
            File_write_all_end File_write_at_all_end File_write_ordered_end;
        (_comm: CommHandle, _filename: Text, _amode: c_int, _info: InfoHandle, _fh: Opaque<File>) => File_open;
        (_fh: Opaque<File>) => File_close;
        (_filename: Text, _info: InfoHandle) => File_delete;
        (_fh: File) => File_sync;
        (_fh: File, _size: Offset) => File_set_size File_preallocate;
        (_fh: File, _size: Opaque<Offset>) => File_get_size;
        (_fh: File, _offset: Opaque<Offset>) => File_get_position File_get_position_shared;
        (_fh: File, _offset: Offset, _whence: c_int) => File_seek File_seek_shared;
        (_fh: File, _offset: Offset, _disp: Opaque<Offset>) => File_get_byte_offset;
        (_fh: File, _group: Opaque<GroupHandle>) => File_get_group;
        (_fh: File, _amode: Opaque<c_int>) => File_get_amode;
        (_fh: File, _info: InfoHandle) => File_set_info;
        (_fh: File, _info_used: Opaque<InfoHandle>) => File_get_info;
        (_fh: File, _flag: c_int) => File_set_atomicity;
        (_fh: File, _flag: Opaque<c_int>) => File_get_atomicity;
        (_fh: File, _disp: Offset, _etype: Type, _filetype: Type, _datarep: Text, _info: InfoHandle) =>
            File_set_view;
        (_fh: File, _disp: Opaque<Offset>, _etype: Opaque<Type>, _filetype: Opaque<Type>, _datarep: TextBuffer) =>
            File_get_view;
        (_file_errhandler_fn: Callback<0>, _errhandler: Opaque<ErrhandlerHandle>) => File_create_errhandler;
        (_file: File, _errhandler: ErrhandlerHandle) => File_set_errhandler;
        (_file: File, _errhandler: Opaque<ErrhandlerHandle>) => File_get_errhandler;
        (_fh: File, _errorcode: c_int) => File_call_errhandler;
    }
}

/// The tool interface is for C alone and has no error handlers. It is left out of `mpi.h`, so that programs which
/// look for it there do without.
macro_rules! tools {
    ($($name:ident)*) => {$(
        functions!(@export ["MPI_T_" "PMPI_T_"] (stringify!($name), "") () -> c_int {
            Class::UnsupportedOperation as c_int
        });
    )*};
}

tools! {
    init_thread finalize enum_get_info enum_get_item
    category_changed category_get_categories category_get_cvars category_get_index category_get_info
    category_get_num category_get_pvars
    cvar_get_index cvar_get_info cvar_get_num cvar_handle_alloc cvar_handle_free cvar_read cvar_write
    pvar_get_index pvar_get_info pvar_get_num pvar_handle_alloc pvar_handle_free pvar_read pvar_readreset
    pvar_reset pvar_session_create pvar_session_free pvar_start pvar_stop pvar_write
}

#[unsafe(no_mangle)]
static MPI_T_PVAR_ALL_HANDLES: usize = usize::MAX;
