//! The three functions of each collective, from one declaration.

/// Declares collectives, each with the names of its blocking, nonblocking and persistent functions. They take
/// the parameters listed and then the communicator. The body is given a `Call`, under the name before them.
///
/// The marks are those of `functions!`, for all three and then for the blocking one alone.
macro_rules! collectives {
    ($(
        [$($mark:ident)*] [$($blocking_mark:ident)*] $(#[$attribute:meta])*
        fn $blocking:ident $immediate:ident $persistent:ident($call:pat $(, $parameter:ident: $type:ty)* $(,)?) $body:block
    )*) => {
        $(
            $(#[$attribute])*
            #[allow(non_snake_case, clippy::too_many_arguments, reason = "the standard fixes them")]
            fn $blocking($call: $crate::collective::Call, $($parameter: $type),*) -> $crate::error::Result<()> $body
        )*

        use $crate::c::entry::functions;
        use $crate::collective::{Call, Form};
        use $crate::communicator::Communicator;
        use $crate::handle::{InfoHandle, RequestHandle};

        functions! {$(
            $(#[$mark])* $(#[$blocking_mark])*
            fn $blocking($($parameter: $type,)* comm: Communicator) {
                $blocking(Call::new(comm, Form::Blocking), $($parameter),*)?;
            }

            $(#[$mark])*
            fn $immediate($($parameter: $type,)* comm: Communicator, request: $crate::c::parameter::Out<RequestHandle>) {
                $blocking(Call::new(comm, Form::Immediate(request)), $($parameter),*)?;
            }

            $(#[$mark])*
            fn $persistent(
                $($parameter: $type,)* comm: Communicator, info: InfoHandle,
                request: $crate::c::parameter::Out<RequestHandle>,
            ) {
                $crate::info::Info::hints(info)?;
                $blocking(Call::new(comm, Form::Persistent(request)), $($parameter),*)?;
            }
        )*}
    };
}
pub(super) use collectives;
