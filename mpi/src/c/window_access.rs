//! One-sided accesses.

use std::ffi::c_int;

use super::buffer::{Input, Output};
use super::entry::functions;
use super::parameter::{Count, Out};
use crate::abi;
use crate::data::Writable;
use crate::datatype::Datatype;
use crate::error::{Result, bail};
use crate::handle::{DatatypeHandle, OpHandle, RequestHandle};
use crate::window::{Operation, Target, Window};

functions! {
    #[hot]
    #[large]
    fn Put(
        origin_addr: Input, origin_count: Count, origin_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, win: Window,
    ) {
        let put = Operation::Put(origin_addr.holding(origin_count, origin_datatype)?);
        win.access(put, target(target_rank, target_disp, target_count, target_datatype)?)?;
    }

    #[large]
    fn Rput(
        origin_addr: Input, origin_count: Count, origin_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, win: Window,
        request: Out<RequestHandle>,
    ) {
        let put = Operation::Put(origin_addr.holding(origin_count, origin_datatype)?);
        let target = target(target_rank, target_disp, target_count, target_datatype)?;
        request.set(win.request(put, target)?.handle());
    }

    #[hot]
    #[large]
    fn Get(
        origin_addr: Output, origin_count: Count, origin_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, win: Window,
    ) {
        let get = Operation::Get(origin_addr.holding(origin_count, origin_datatype)?);
        win.access(get, target(target_rank, target_disp, target_count, target_datatype)?)?;
    }

    #[large]
    fn Rget(
        origin_addr: Output, origin_count: Count, origin_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, win: Window,
        request: Out<RequestHandle>,
    ) {
        let get = Operation::Get(origin_addr.holding(origin_count, origin_datatype)?);
        let target = target(target_rank, target_disp, target_count, target_datatype)?;
        request.set(win.request(get, target)?.handle());
    }

    #[large]
    fn Accumulate(
        origin_addr: Input, origin_count: Count, origin_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, op: OpHandle, win: Window,
    ) {
        let accumulate = accumulate((origin_addr, origin_count, origin_datatype), op, None)?;
        win.access(accumulate, target(target_rank, target_disp, target_count, target_datatype)?)?;
    }

    #[large]
    fn Raccumulate(
        origin_addr: Input, origin_count: Count, origin_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, op: OpHandle, win: Window,
        request: Out<RequestHandle>,
    ) {
        let accumulate = accumulate((origin_addr, origin_count, origin_datatype), op, None)?;
        let target = target(target_rank, target_disp, target_count, target_datatype)?;
        request.set(win.request(accumulate, target)?.handle());
    }

    #[large]
    fn Get_accumulate(
        origin_addr: Input, origin_count: Count, origin_datatype: DatatypeHandle,
        result_addr: Output, result_count: Count, result_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, op: OpHandle, win: Window,
    ) {
        let result = result_addr.holding(result_count, result_datatype)?;
        let accumulate = accumulate((origin_addr, origin_count, origin_datatype), op, Some(result))?;
        win.access(accumulate, target(target_rank, target_disp, target_count, target_datatype)?)?;
    }

    #[large]
    fn Rget_accumulate(
        origin_addr: Input, origin_count: Count, origin_datatype: DatatypeHandle,
        result_addr: Output, result_count: Count, result_datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize,
        target_count: Count, target_datatype: DatatypeHandle, op: OpHandle, win: Window,
        request: Out<RequestHandle>,
    ) {
        let result = result_addr.holding(result_count, result_datatype)?;
        let accumulate = accumulate((origin_addr, origin_count, origin_datatype), op, Some(result))?;
        let target = target(target_rank, target_disp, target_count, target_datatype)?;
        request.set(win.request(accumulate, target)?.handle());
    }

    fn Fetch_and_op(
        origin_addr: Input, result_addr: Output, datatype: DatatypeHandle, target_rank: c_int,
        target_disp: isize, op: OpHandle, win: Window,
    ) {
        if !Datatype::resolve(datatype)?.is_predefined() {
            bail!(Type, "datatype {datatype} is not predefined: use MPI_Get_accumulate");
        }
        let result = result_addr.holding(Count::ONE, datatype)?;
        let accumulate = accumulate((origin_addr, Count::ONE, datatype), op, Some(result))?;
        win.access(accumulate, target(target_rank, target_disp, Count::ONE, datatype)?)?;
    }

    fn Compare_and_swap(
        origin_addr: Input, compare_addr: Input, result_addr: Output, datatype: DatatypeHandle,
        target_rank: c_int, target_disp: isize, win: Window,
    ) {
        let swap = Operation::CompareAndSwap {
            new: origin_addr.holding(Count::ONE, datatype)?,
            expected: compare_addr.holding(Count::ONE, datatype)?,
            result: result_addr.holding(Count::ONE, datatype)?,
        };
        win.access(swap, target(target_rank, target_disp, Count::ONE, datatype)?)?;
    }
}

#[inline(always)]
fn target(rank: c_int, displacement: isize, count: Count, datatype: DatatypeHandle) -> Result<Target> {
    Ok(Target { rank, displacement, count: count.get()?, datatype })
}

/// A fetch with `MPI_NO_OP` ignores its origin.
#[inline(always)]
fn accumulate(
    (origin, count, datatype): (Input, Count, DatatypeHandle),
    op: OpHandle,
    result: Option<Writable>,
) -> Result<Operation> {
    let ignored = op == abi::NO_OP && result.is_some();
    let operand = if ignored { None } else { Some((origin.holding(count, datatype)?, datatype)) };
    Ok(Operation::Accumulate { operand, op, result })
}
