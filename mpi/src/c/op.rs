//! Reduction operations.

use std::ffi::c_int;

use super::buffer::{Input, Output};
use super::collective::require_apart;
use super::entry::functions;
use super::parameter::{C, Caller, Count, Fortran, LargeC, Out, Parameter, parameters, parameters_in};
use crate::abi;
use crate::data::Access;
use crate::error::{Result, bail};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::op::{Operation, UserFunction, UserOp};

/// An `MPI_User_function`, or in a `_c` function an `MPI_User_function_c`.
pub struct Function(Option<UserFunction>);

parameters_in! {
    [C Fortran] (raw: Option<UserFunction>, _) -> Function { Ok(Self(raw)) }
    [LargeC] (raw: Option<UserFunction<i64>>, _) -> Function {
        // SAFETY: it is changed back before it is called.
        Ok(Self(unsafe { std::mem::transmute::<Option<UserFunction<i64>>, Option<UserFunction>>(raw) }))
    }
}

parameters! {
    (raw: OpHandle, _) -> Operation { Operation::resolve(raw) }
}

functions! {
    #[large]
    fn Op_create(caller: Caller, user_fn: Function, commute: c_int, op: Out<OpHandle>) {
        op.set(UserOp::create(user_fn.0, caller == Caller::LargeC, commute != 0)?);
    }

    fn Op_free(op: Out<OpHandle>) {
        let name = match Operation::resolve(op.get())? {
            Operation::User(_) => return UserOp::free(op.replace(abi::OP_NULL)),
            Operation::Predefined(predefined) => predefined.name(),
            Operation::OneSided(name) => name,
        };
        bail!(Op, "MPI_{name} is predefined and cannot be freed");
    }

    fn Op_commutative(op: Operation, commute: Out<c_int>) {
        commute.set(c_int::from(match op {
            Operation::Predefined(_) => true,
            Operation::OneSided(_) => false,
            Operation::User(op) => op.commutes,
        }));
    }

    #[large]
    fn Reduce_local(inbuf: Input, inoutbuf: Output, count: Count, datatype: DatatypeHandle, op: Operation) {
        let (input, output) = (inbuf.holding(count, datatype)?, inoutbuf.holding(count, datatype)?);
        require_apart(input.buffer(), output.buffer())?;
        let reduce = op.bind(datatype)?;
        input.with_bytes(|input| {
            output.with_bytes(Access::Update, |output| {
                reduce.get().combine(input, output);
                Ok(())
            })
        })?;
    }
}
