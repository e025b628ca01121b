//! Turns a function's one declaration into its entry points.

use std::any::Any;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::communicator::Communicator;
use crate::error::{Error, Result, error};
use crate::handle::CommHandle;
use crate::{abi, errhandler};

/// Declares MPI functions.
///
/// ```text
/// #[large]
/// fn Bcast(buffer: Output, count: Count, datatype: DatatypeHandle, root: c_int, comm: Communicator) {
///     collective::broadcast(comm, buffer.holding(count, datatype)?, root)?;
/// }
/// ```
///
/// exports `MPI_Bcast` and `PMPI_Bcast`, and because of `#[large]` also `MPI_Bcast_c` and `PMPI_Bcast_c`.
/// A function refuses to run outside init and finalize unless it is marked `#[anytime]`. One with a
/// return type cannot fail, takes no arguments and runs at any time.
///
/// The body sees checked values and nothing of the calling convention, which is the business of each
/// type's [`Parameter`](super::parameter::Parameter) implementation for a binding. Another language is
/// therefore one more binding, and one more `@export` line here.
macro_rules! functions {
    ($($(#[$mark:ident])? fn $name:ident $parameters:tt $(-> $value:ty)? $body:block)*) => {
        $(functions!(@function [$($mark)?] $name $parameters $(-> $value)? $body);)*

        #[cfg(test)]
        pub fn prototypes() -> Vec<String> {
            let mut lines = Vec::new();
            $(functions!(@prototypes lines [$($mark)?] $name $parameters $(-> $value)?);)*
            lines
        }
    };

    (@function [] $name:ident () -> $value:ty $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("MPI_", stringify!($name)))]
            extern "C" fn entry() -> $value $body
            #[unsafe(export_name = concat!("PMPI_", stringify!($name)))]
            extern "C" fn twin() -> $value $body
        };
    };
    (@function $mark:tt $name:ident $parameters:tt $body:block) => {
        const _: () = {
            functions!(@body body $parameters $body);
            functions!(@bindings $mark { @export body $mark $name $parameters });
        };
    };
    (@body $function:ident ($($parameter:ident: $type:ty),* $(,)?) $body:block) => {
        #[inline(always)]
        #[allow(clippy::too_many_arguments, reason = "the standard fixes them")]
        #[allow(unreachable_code, reason = "MPI_Abort does not return")]
        fn $function($($parameter: $type),*) -> $crate::error::Result<()> {
            $body;
            Ok(())
        }
    };

    // Applies a rule to each binding that a function has, with the suffix of its name there.
    (@bindings [large] { $($rule:tt)* }) => {
        functions!($($rule)* $crate::c::parameter::C, "");
        functions!($($rule)* $crate::c::parameter::LargeC, "_c");
    };
    (@bindings $mark:tt { $($rule:tt)* }) => {
        functions!($($rule)* $crate::c::parameter::C, "");
    };

    (@export $function:ident $mark:tt $name:ident ($($parameter:ident: $type:ty),* $(,)?)
     $binding:ty, $suffix:literal) => {
        const _: () = {
            #[allow(unused_imports, reason = "some functions have no parameters")]
            use {std::ffi::c_int, $crate::c::parameter::Parameter};

            #[inline(always)]
            #[allow(clippy::too_many_arguments, reason = "the standard fixes them")]
            unsafe fn call($($parameter: <$type as Parameter<$binding>>::Raw),*) -> c_int {
                let name = concat!("MPI_", stringify!($name), $suffix);
                let communicator = None$(.or(<$type as Parameter<$binding>>::communicator($parameter)))*;
                $crate::c::entry::run(name, communicator, #[inline(always)] move || {
                    functions!(@phase $mark);
                    $function($(
                        // SAFETY: the program passes what the standard requires of this argument.
                        unsafe { <$type as Parameter<$binding>>::accept($parameter, stringify!($parameter)) }?
                    ),*)
                })
            }

            // Each has the whole call inlined, rather than one jumping to the other; the optimiser then
            // merges them into one function with two names.
            #[unsafe(export_name = concat!("MPI_", stringify!($name), $suffix))]
            unsafe extern "C" fn entry($($parameter: <$type as Parameter<$binding>>::Raw),*) -> c_int {
                // SAFETY: the caller's promise is passed on.
                unsafe { call($($parameter),*) }
            }
            #[unsafe(export_name = concat!("PMPI_", stringify!($name), $suffix))]
            unsafe extern "C" fn twin($($parameter: <$type as Parameter<$binding>>::Raw),*) -> c_int {
                // SAFETY: the caller's promise is passed on.
                unsafe { call($($parameter),*) }
            }
        };
    };
    (@phase [anytime]) => {};
    (@phase [$(large)?]) => {
        $crate::runtime::require_running()?
    };

    (@prototypes $lines:ident [] $name:ident () -> $value:ty) => {
        $lines.extend($crate::c::header::prototypes::<$value>(stringify!($name), &[]));
    };
    (@prototypes $lines:ident $mark:tt $name:ident $parameters:tt) => {
        functions!(@bindings $mark { @prototype $lines $name $parameters });
    };
    (@prototype $lines:ident $name:ident ($($parameter:ident: $type:ty),* $(,)?)
     $binding:ty, $suffix:literal) => {
        $lines.extend($crate::c::header::prototypes::<std::ffi::c_int>(
            concat!(stringify!($name), $suffix),
            &[$($crate::c::header::parameter::<$binding, $type>(stringify!($parameter))),*],
        ));
    };
}
pub(super) use functions;

/// Runs a call, and gives any error or panic to the proper error handler.
#[inline(always)]
pub fn run(name: &str, communicator: Option<CommHandle>, call: impl FnOnce() -> Result<()>) -> c_int {
    // MPI promises nothing about its state after an internal error, so unwinding breaks no promise.
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => abi::SUCCESS,
        Ok(Err(error)) => failed(name, communicator, error),
        Err(panic) => failed(name, communicator, panicked(panic)),
    }
}

#[cold]
#[inline(never)]
fn failed(name: &str, communicator: Option<CommHandle>, error: Error) -> c_int {
    let error = match communicator {
        Some(handle) if Communicator::resolve(handle).is_ok() => error.on(handle),
        _ => error,
    };
    errhandler::handle(name, &error)
}

#[cold]
#[inline(never)]
fn panicked(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    error!(Intern, "a bug in Weft: {}", text.unwrap_or("it panicked"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errhandler::Errhandler;
    use crate::error_code;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        Errhandler::resolve(abi::ERRORS_RETURN).unwrap().attach(abi::COMM_SELF);
        let code = run("MPI_Barrier", None, || panic!("out of step"));
        let text = error_code::describe(code).unwrap();
        assert_eq!(text, b"MPI_ERR_INTERN: MPI_Barrier: a bug in Weft: out of step");
    }
}
