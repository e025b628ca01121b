//! Turns a function's one declaration into its entry points.

use std::any::Any;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, Owner, Result, error};
use crate::{errhandler, runtime, watch};

/// Declares MPI functions.
///
/// ```text
/// #[large]
/// fn Bcast(buffer: Output, count: Count, datatype: DatatypeHandle, root: c_int, comm: Communicator) {
///     collective::broadcast(comm, buffer.holding(count, datatype)?, root)?;
/// }
/// ```
///
/// exports `MPI_Bcast`, Fortran's `mpi_bcast_`, and their profiling twins, and declares them in `mpi.h` and the
/// `mpi` module.
///
/// | Mark | Effect |
/// |---|---|
/// | `#[large]` | Also exports `MPI_Bcast_c` |
/// | `#[hot]` | Inlines the whole call into its entry points. That saves 2 ns, and is slow to compile |
/// | `#[anytime]` | Lets it run before init and after finalize |
/// | `#[cptr]` | Also exports the name that MPICH's module calls when an address is a `C_PTR` |
/// | `#[c_only]` | Leaves Fortran out |
///
/// A hot body is compiled a second time, for when calls are watched. `APART` is true there, so what it guards costs
/// the first nothing.
///
/// A function with a return type cannot fail, takes its arguments unchecked and runs at any time.
///
/// The body sees checked values and nothing of the calling convention, which is the business of each
/// type's [`Parameter`](super::parameter::Parameter) implementation for a binding.
macro_rules! functions {
    ($($(#[$mark:ident])* fn $name:ident $parameters:tt $(-> $value:ty)? $body:block)*) => {
        $(functions!(@function [$($mark)*] $name $parameters $(-> $value)? $body);)*

        #[cfg(test)]
        pub fn prototypes() -> Vec<$crate::c::header::Function> {
            vec![$(functions!(@describe [$($mark)*] $name $parameters $(-> $value)?)),*]
        }
    };

    (@function $marks:tt $name:ident ($($parameter:ident: $type:ty),*) -> $value:ty $body:block) => {
        functions!(@export ["MPI_" "PMPI_"] (stringify!($name), "") ($($parameter: $type),*) -> $value $body);
        functions!(@if c_only $marks {} {
            functions!(@export ["mpi_" "pmpi_"] (pastey::paste!(stringify!([<$name:lower>])), "_")
                ($($parameter: &$type),*) -> $value {
                    $(let $parameter = *$parameter;)*
                    $body
                }
            );
        });
    };
    (@function $marks:tt $name:ident $parameters:tt $body:block) => {
        functions!(@if hot $marks
            { functions!(@bindings always guard $marks $name $parameters $body); }
            { functions!(@bindings never guard_apart $marks $name $parameters $body); }
        );
    };
    (@bindings $inline:ident $guard:ident $marks:tt $name:ident $parameters:tt $body:block) => {
        const _: () = {
            functions!(@body $inline body $parameters $body);
            functions!(@if hot $marks { functions!(@body never body_apart $parameters $body); } {});
            functions!(@c $inline { $guard body $marks $name $parameters } $marks $name $parameters C "");
            functions!(@if large $marks {
                functions!(@c never { $guard body $marks $name $parameters } [] $name $parameters LargeC "_c");
            } {});
            functions!(@if c_only $marks {} {
                functions!(@call never $guard body $marks $name $parameters Fortran "");
                functions!(@fortran $name "_" [] $parameters);
                functions!(@if cptr $marks { functions!(@fortran $name "_cptr_" [] $parameters); } {});
            });
        };
    };
    (@body $inline:ident $function:ident ($($parameter:ident: $type:ty),* $(,)?) $body:block) => {
        #[inline($inline)]
        #[allow(clippy::too_many_arguments, reason = "the standard fixes them")]
        #[allow(unreachable_code, reason = "MPI_Abort does not return")]
        fn $function($($parameter: $type),*) -> $crate::error::Result<()> {
            #[allow(dead_code, reason = "few bodies ask")]
            const APART: bool = matches!(stringify!($inline).as_bytes(), b"never");
            $body;
            Ok(())
        }
    };

    // Defines `call`, which takes a binding's raw arguments and gives a code.
    (@call $inline:ident $guard:ident $function:ident $marks:tt $name:ident
     ($($parameter:ident: $type:ty),* $(,)?) $binding:ident $suffix:literal) => {
        #[inline($inline)]
        #[allow(clippy::too_many_arguments, reason = "the standard fixes them")]
        unsafe fn call($($parameter: $crate::c::parameter::Raw<$crate::c::parameter::$binding, $type>),*)
        -> std::ffi::c_int {
            #[allow(unused_imports, reason = "some functions have no parameters")]
            use $crate::c::parameter::{$binding as Binding, Parameter};

            functions!(@if hot $marks {
                if !$crate::runtime::is_plainly_running() {
                    functions!(@call never guard_apart body_apart [] $name ($($parameter: $type),*) $binding $suffix);
                    std::hint::cold_path();
                    // SAFETY: the caller's promise is passed on.
                    let code = unsafe { call($($parameter),*) };
                    $crate::c::entry::stay_on_stack();
                    return code;
                }
            } {});
            let name = functions! { @if anytime $marks { None } { Some(concat!("MPI_", stringify!($name))) } };
            let outcome = $crate::c::entry::$guard(name, #[inline(always)] move || {
                $function($(
                    // SAFETY: the program passes what the standard requires of this argument.
                    unsafe { <$type as Parameter<Binding>>::accept($parameter, stringify!($parameter)) }?
                ),*)
            });
            let Err(error) = outcome else { return $crate::abi::SUCCESS };
            let owner = None$(.or(<$type as Parameter<Binding>>::owner($parameter)))*;
            $crate::c::entry::failed(concat!("MPI_", stringify!($name), $suffix), owner, error)
        }
    };

    (@c $inline:ident { $($call:tt)* } $marks:tt $name:ident ($($parameter:ident: $type:ty),* $(,)?)
     $binding:ident $suffix:literal) => {
        const _: () = {
            functions!(@if hot $marks {} { functions!(@call $inline $($call)* $binding $suffix); });
            functions!(@export ["MPI_" "PMPI_"] (stringify!($name), $suffix)
                ($($parameter: $crate::c::parameter::Raw<$crate::c::parameter::$binding, $type>),*)
                -> std::ffi::c_int {
                    // A hot function's twins each get a copy, since `catch_unwind` inlines only what is used once.
                    // The optimiser then merges them into one function with two names.
                    functions!(@if hot $marks { functions!(@call $inline $($call)* $binding $suffix); } {});
                    // SAFETY: the caller's promise is passed on.
                    let code = unsafe { call($($parameter),*) };
                    functions!(@if hot $marks {} { $crate::c::entry::stay_on_stack(); });
                    code
                }
            );
        };
    };

    // Each string's length follows the error code. Every step here makes a distinct `length` to hold one, which
    // for any other argument has no size, and so is not passed.
    (@fortran $name:ident $suffix:literal [$($named:tt)*] ($parameter:ident: $type:ty $(, $($rest:tt)*)?)) => {
        functions!(@fortran $name $suffix [$($named)* ($parameter length $type)] ($($($rest)*)?));
    };
    (@fortran $name:ident $suffix:literal [$(($parameter:ident $length:ident $type:ty))*] ()) => {
        functions!(@export ["mpi_" "pmpi_"] (pastey::paste!(stringify!([<$name:lower>])), $suffix)
            (
                $($parameter: $crate::c::fortran::Reference<$type>,)*
                code: Option<&mut std::ffi::c_int>,
                $($length: $crate::c::fortran::Length<$type>),*
            ) -> () {
                // SAFETY: the caller's promise is passed on.
                let outcome = unsafe { call($($crate::c::fortran::Passed::receive($parameter, $length)),*) };
                if let Some(code) = code {
                    *code = outcome;
                }
            }
        );
    };

    (@export [$($prefix:literal)*] ($name:expr, $suffix:literal) $signature:tt -> $value:ty $body:block) => {
        $(const _: () = {
            // Unit tests call no entry point, and build faster for not having them.
            #[cfg_attr(not(test), unsafe(export_name = concat!($prefix, $name, $suffix)))]
            #[allow(dead_code, improper_ctypes_definitions, clippy::too_many_arguments, clippy::unused_unit)]
            unsafe extern "C" fn entry $signature -> $value $body
        };)*
    };

    (@if hot [hot $($_:ident)*] { $($yes:tt)* } $no:tt) => { $($yes)* };
    (@if large [large $($_:ident)*] { $($yes:tt)* } $no:tt) => { $($yes)* };
    (@if anytime [anytime $($_:ident)*] { $($yes:tt)* } $no:tt) => { $($yes)* };
    (@if cptr [cptr $($_:ident)*] { $($yes:tt)* } $no:tt) => { $($yes)* };
    (@if c_only [c_only $($_:ident)*] { $($yes:tt)* } $no:tt) => { $($yes)* };
    (@if $mark:ident [$other:ident $($rest:ident)*] $yes:tt $no:tt) => {
        functions! { @if $mark [$($rest)*] $yes $no }
    };
    (@if $mark:ident [] $yes:tt { $($no:tt)* }) => { $($no)* };

    (@describe $marks:tt $name:ident ($($parameter:ident: $type:ty),*) -> $value:ty) => {
        $crate::c::header::Function::returning::<$value>(
            stringify!($name),
            vec![$($crate::c::header::Argument::plain::<$type>(stringify!($parameter))),*],
            functions! { @if c_only $marks { false } { true } },
        )
    };
    (@describe $marks:tt $name:ident $parameters:tt) => {
        $crate::c::header::Function::new(
            stringify!($name),
            functions!(@arguments C $parameters),
            functions! { @if large $marks { Some(functions!(@arguments LargeC $parameters)) } { None } },
            functions! { @if c_only $marks { None } { Some(functions!(@arguments Fortran $parameters)) } },
        )
    };
    (@arguments $binding:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        vec![$($crate::c::header::Argument::of::<$crate::c::parameter::$binding, $type>(stringify!($parameter))),*]
    };
}
pub(super) use functions;

/// Runs a call, and makes an error of any panic.
#[inline(always)]
pub fn guard(_name: Option<&str>, call: impl FnOnce() -> Result<()>) -> Result<()> {
    // MPI promises nothing about its state after an internal error, so unwinding breaks no promise.
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(outcome) => outcome,
        Err(panic) => Err(panicked(panic)),
    }
}

/// [`guard`], compiled once for all the calls that use it. One that has a `name` needs MPI to be running, and is
/// watched if that has been asked for. A hot call comes here too, unless neither is in question.
#[inline(always)]
pub fn guard_apart(name: Option<&'static str>, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    #[inline(never)]
    fn shared(name: Option<&'static str>, call: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        guard(name, || match name {
            Some(name) if !runtime::is_plainly_running() => watch::around(name, call),
            _ => call(),
        })
    }
    shared(name, &mut call)
}

/// Keeps an entry point from jumping to its call, since `weft inspect` finds it by its frame. It is no instruction.
#[inline(always)]
pub fn stay_on_stack() {
    // SAFETY: it does nothing.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
}

/// Gives an error to the proper handler.
#[cold]
#[inline(never)]
pub fn failed(name: &str, owner: Option<Owner>, error: Error) -> c_int {
    errhandler::handle(name, &owner.into_iter().fold(error, Error::on))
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
    use crate::error_code;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let code =
            failed("MPI_Barrier", Some(Owner::FILE), guard(None, || panic!("out of step")).unwrap_err());
        let text = error_code::describe(code).unwrap();
        assert_eq!(text, b"MPI_ERR_INTERN: MPI_Barrier: a bug in Weft: out of step");
    }
}
