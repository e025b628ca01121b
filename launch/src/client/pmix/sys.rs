//! The part of libpmix's binary interface that the client uses. It is the same from version 3 on.

use std::ffi::{CStr, c_char, c_int, c_void};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

pub(super) const LIBRARY: &str = "libpmix.so.2";

pub(super) type Status = c_int;
pub(super) const SUCCESS: Status = 0;
pub(super) const NOT_FOUND: Status = -46;
/// As version 4 and version 3 number it.
pub(super) const LOST_CONNECTION: [Status; 2] = [-61, -101];

pub(super) const BOOL: u16 = 1;
pub(super) const STRING: u16 = 3;
pub(super) const UINT32: u16 = 14;
pub(super) const GLOBAL_SCOPE: u8 = 3;
pub(super) const WHOLE_JOB: u32 = u32::MAX - 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Proc {
    pub(super) namespace: [u8; 256],
    pub(super) rank: u32,
}

#[repr(C)]
pub(super) union Data {
    pub(super) flag: bool,
    pub(super) string: *const c_char,
    pub(super) uint32: u32,
    widest: [usize; 3],
}

#[repr(C)]
pub(super) struct Value {
    pub(super) kind: u16,
    pub(super) data: Data,
}

#[repr(C)]
pub(super) struct Info {
    key: [u8; 512],
    directives: u32,
    value: Value,
}

impl Info {
    /// An option that is switched on.
    pub(super) fn flag(name: &CStr) -> Self {
        let mut key = [0; 512];
        key[..name.count_bytes()].copy_from_slice(name.to_bytes());
        Self { key, directives: 0, value: Value { kind: BOOL, data: Data { flag: true } } }
    }
}

type Opaque = *mut c_void;
pub(super) type Handled = unsafe extern "C" fn(Status, Opaque, usize, Opaque, Opaque, Opaque);
type Handler =
    unsafe extern "C" fn(usize, Status, Opaque, Opaque, usize, Opaque, usize, Option<Handled>, Opaque);

macro_rules! functions {
    ($($field:ident = $symbol:ident($($parameter:ty),*) -> $result:ty;)*) => {
        pub(super) struct Functions {
            $(pub(super) $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Functions {
            pub(super) fn load() -> Result<Self, libloading::Error> {
                // SAFETY: loading runs only libpmix's own initialisers. Its plug-ins look its symbols up globally.
                let library = unsafe { Library::open(Some(LIBRARY), RTLD_NOW | RTLD_GLOBAL) }?;
                // SAFETY: each type is the one that `pmix.h` declares, and the library is never unloaded.
                let functions = unsafe { Self { $($field: *library.get(stringify!($symbol).as_bytes())?,)* } };
                std::mem::forget(library);
                Ok(functions)
            }
        }
    };
}

functions! {
    init = PMIx_Init(*mut Proc, *const Info, usize) -> Status;
    put = PMIx_Put(u8, *const c_char, *const Value) -> Status;
    commit = PMIx_Commit() -> Status;
    fence = PMIx_Fence(*const Proc, usize, *const Info, usize) -> Status;
    get = PMIx_Get(*const Proc, *const c_char, *const Info, usize, *mut *mut Value) -> Status;
    finalize = PMIx_Finalize(*const Info, usize) -> Status;
    abort = PMIx_Abort(Status, *const c_char, *const Proc, usize) -> Status;
    explain = PMIx_Error_string(Status) -> *const c_char;
    on_event = PMIx_Register_event_handler(*const Status, usize, *const Info, usize, Handler, Opaque, Opaque) -> Status;
}
