//! The collectives that combine data.

use std::ffi::c_int;

use weft_transport::raw::{Buffer, Collective};

use super::blocks::counts;
use super::buffer::{Input, Output};
use super::collective::require_apart;
use super::forms::collectives;
use super::numbers::Lengths;
use super::parameter::Count;
use crate::datatype::predefined;
use crate::error::Result;
use crate::handle::DatatypeHandle;
use crate::op::{Op, Operation};

collectives! {
    [large] []
    fn Reduce Ireduce Reduce_init(
        mut call, sendbuf: Input, recvbuf: Output, count: Count, datatype: DatatypeHandle, op: Operation, root: c_int,
    ) {
        let role = call.role(root)?;
        let output = if role.is_root { call.borrow(recvbuf.holding(count, datatype)?) } else { Buffer::EMPTY };
        let input = match (role.takes_part, role.is_root) {
            (true, true) => input(&mut call, sendbuf, count, datatype, output)?,
            (true, false) => call.borrow(sendbuf.holding(count, datatype)?),
            (false, _) => Buffer::EMPTY,
        };
        match role.is_root || role.takes_part {
            true => call.reduce_with(op, datatype)?,
            // A bystander's arguments mean nothing, so they cannot be wrong.
            false => call.reduce_with(Operation::Predefined(Op::BitOr), predefined::BYTE)?,
        }
        call.run(Collective::Reduce { input, output, root: Some(role.root) })
    }

    [large] [] #[inline(always)]
    fn Allreduce Iallreduce Allreduce_init(
        mut call, sendbuf: Input, recvbuf: Output, count: Count, datatype: DatatypeHandle, op: Operation,
    ) {
        let output = call.borrow(recvbuf.holding(count, datatype)?);
        let input = input(&mut call, sendbuf, count, datatype, output)?;
        call.reduce_with(op, datatype)?;
        call.run_inline(Collective::Reduce { input, output, root: None })
    }

    [large] []
    fn Reduce_scatter Ireduce_scatter Reduce_scatter_init(
        call, sendbuf: Input, recvbuf: Output, recvcounts: Lengths, datatype: DatatypeHandle, op: Operation,
    ) {
        let counts = counts(recvcounts, call.comm.size())?;
        reduce_scatter(call, sendbuf, recvbuf, &counts, datatype, op)
    }

    [large] []
    fn Reduce_scatter_block Ireduce_scatter_block Reduce_scatter_block_init(
        call, sendbuf: Input, recvbuf: Output, recvcount: Count, datatype: DatatypeHandle, op: Operation,
    ) {
        let counts = vec![recvcount.get()?; call.comm.size()];
        reduce_scatter(call, sendbuf, recvbuf, &counts, datatype, op)
    }

    [large] []
    fn Scan Iscan Scan_init(call, sendbuf: Input, recvbuf: Output, count: Count, datatype: DatatypeHandle, op: Operation) {
        scan(call, (sendbuf, recvbuf), count, datatype, op, false)
    }

    [large] []
    fn Exscan Iexscan Exscan_init(call, sendbuf: Input, recvbuf: Output, count: Count, datatype: DatatypeHandle, op: Operation) {
        scan(call, (sendbuf, recvbuf), count, datatype, op, true)
    }
}

/// The input, which in place is the `output`.
#[inline(always)]
fn input(
    call: &mut Call,
    sendbuf: Input,
    count: Count,
    datatype: DatatypeHandle,
    output: Buffer,
) -> Result<Buffer> {
    let Some(sendbuf) = sendbuf.unless_in_place() else { return call.allow_in_place().map(|()| output) };
    let input = call.borrow(sendbuf.holding(count, datatype)?);
    require_apart(input, output).map(|()| input)
}

fn reduce_scatter(
    mut call: Call,
    sendbuf: Input,
    recvbuf: Output,
    counts: &[usize],
    datatype: DatatypeHandle,
    op: Operation,
) -> Result<()> {
    let total = counts.iter().fold(0_usize, |total, &count| total.saturating_add(count));
    let output = call.borrow(recvbuf.holding_at(0, counts[call.comm.rank()], datatype)?);
    let input = match sendbuf.unless_in_place() {
        Some(sendbuf) => call.borrow(sendbuf.holding_at(0, total, datatype)?),
        None => {
            call.allow_in_place().and_then(|()| Ok(call.borrow(recvbuf.holding_at(0, total, datatype)?)))?
        }
    };
    sendbuf.unless_in_place().map_or(Ok(()), |_| require_apart(input, output))?;
    let (size, mut end) = (input.len().checked_div(total).unwrap_or(0), 0);
    let ends = counts.iter().map(|count| {
        end += count * size;
        end
    });
    let edges: Vec<usize> = [0].into_iter().chain(ends).collect();
    call.reduce_with(op, datatype)?;
    call.run(Collective::ReduceScatter { input, output, edges: &edges })
}

fn scan(
    mut call: Call,
    (sendbuf, recvbuf): (Input, Output),
    count: Count,
    datatype: DatatypeHandle,
    op: Operation,
    exclusive: bool,
) -> Result<()> {
    let unused = exclusive && call.comm.require_intra()?.rank() == 0 && sendbuf.unless_in_place().is_some();
    let output = if unused { Buffer::EMPTY } else { call.borrow(recvbuf.holding(count, datatype)?) };
    let input = input(&mut call, sendbuf, count, datatype, output)?;
    call.comm.require_intra()?;
    call.reduce_with(op, datatype)?;
    call.run(Collective::Scan { input, output, exclusive })
}
