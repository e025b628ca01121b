//! Passing handles and statuses between C and Fortran, which have the same bits for each.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::{Array, ArrayIn, StatusInOut};
use crate::abi;
use crate::handle::{
    CommHandle, DatatypeHandle, ErrhandlerHandle, GroupHandle, InfoHandle, MessageHandle, OpHandle,
    RequestHandle, WinHandle,
};
use crate::status::Status;

macro_rules! conversions {
    ($($to_fortran:ident $to_c:ident $handle:ident,)*) => {
        functions! {
            $(
                #[c_only]
                fn $to_fortran(handle: $handle) -> c_int {
                    handle.0 as c_int
                }

                #[c_only]
                fn $to_c(handle: c_int) -> $handle {
                    $handle(handle as u32)
                }
            )*

            #[c_only]
            #[anytime]
            fn Status_c2f(c_status: &'static Status, f_status: Array<c_int>) {
                f_status.write(&c_status.as_integers().each_ref().map(|word| word.get()))?;
            }

            #[c_only]
            #[anytime]
            fn Status_f2c(f_status: ArrayIn<c_int>, c_status: StatusInOut) {
                let words = f_status.read(abi::F_STATUS_SIZE as usize)?;
                c_status.0.as_integers().iter().zip(words).for_each(|(place, word)| place.set(word));
            }
        }
    };
}

conversions! {
    Comm_c2f Comm_f2c CommHandle,
    Errhandler_c2f Errhandler_f2c ErrhandlerHandle,
    Group_c2f Group_f2c GroupHandle,
    Info_c2f Info_f2c InfoHandle,
    Message_c2f Message_f2c MessageHandle,
    Op_c2f Op_f2c OpHandle,
    Request_c2f Request_f2c RequestHandle,
    Type_c2f Type_f2c DatatypeHandle,
    Win_c2f Win_f2c WinHandle,
}
