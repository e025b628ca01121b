//! The collectives that move data without combining it.

use std::ffi::c_int;

use weft_transport::raw::{Blocks, Buffer, Collective};

use super::blocks::Division::{self, Even, Typed, Varied};
use super::blocks::Offsets;
use super::buffer::{Address, Input, Output};
use super::forms::collectives;
use super::numbers::Lengths;
use super::parameter::{ArrayIn, Count};
use crate::error::{Result, bail};
use crate::handle::DatatypeHandle;

collectives! {
    [] [hot] #[inline(always)]
    fn Barrier Ibarrier Barrier_init(call) {
        call.run_inline(Collective::Barrier)
    }

    [large] [] #[inline(always)]
    fn Bcast Ibcast Bcast_init(mut call, buffer: Output, count: Count, datatype: DatatypeHandle, root: c_int) {
        let role = call.role(root)?;
        // A bystander's buffer means nothing, so it cannot be wrong.
        let data = if role.is_root || role.takes_part { call.borrow(buffer.holding(count, datatype)?) } else { Buffer::EMPTY };
        call.run_inline(Collective::Broadcast { data, root: role.root })
    }

    [large] []
    fn Gather Igather Gather_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle, root: c_int,
    ) {
        gather(call, (sendbuf, sendcount, sendtype), (recvbuf, Even(recvcount, recvtype)), root)
    }

    [large] []
    fn Gatherv Igatherv Gatherv_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcounts: Lengths, displs: Offsets, recvtype: DatatypeHandle, root: c_int,
    ) {
        gather(call, (sendbuf, sendcount, sendtype), (recvbuf, Varied(recvcounts, displs, recvtype)), root)
    }

    [large] []
    fn Scatter Iscatter Scatter_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle, root: c_int,
    ) {
        scatter(call, (sendbuf, Even(sendcount, sendtype)), (recvbuf, recvcount, recvtype), root)
    }

    [large] []
    fn Scatterv Iscatterv Scatterv_init(
        call, sendbuf: Input, sendcounts: Lengths, displs: Offsets, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle, root: c_int,
    ) {
        scatter(call, (sendbuf, Varied(sendcounts, displs, sendtype)), (recvbuf, recvcount, recvtype), root)
    }

    [large] []
    fn Allgather Iallgather Allgather_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle,
    ) {
        allgather(call, (sendbuf, sendcount, sendtype), (recvbuf, Even(recvcount, recvtype)))
    }

    [large] []
    fn Allgatherv Iallgatherv Allgatherv_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcounts: Lengths, displs: Offsets, recvtype: DatatypeHandle,
    ) {
        allgather(call, (sendbuf, sendcount, sendtype), (recvbuf, Varied(recvcounts, displs, recvtype)))
    }

    [large] []
    fn Alltoall Ialltoall Alltoall_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle,
    ) {
        alltoall(call, (sendbuf, Even(sendcount, sendtype)), (recvbuf, Even(recvcount, recvtype)))
    }

    [large] []
    fn Alltoallv Ialltoallv Alltoallv_init(
        call, sendbuf: Input, sendcounts: Lengths, sdispls: Offsets, sendtype: DatatypeHandle,
        recvbuf: Output, recvcounts: Lengths, rdispls: Offsets, recvtype: DatatypeHandle,
    ) {
        alltoall(call, (sendbuf, Varied(sendcounts, sdispls, sendtype)), (recvbuf, Varied(recvcounts, rdispls, recvtype)))
    }

    [large] []
    fn Alltoallw Ialltoallw Alltoallw_init(
        call, sendbuf: Input, sendcounts: Lengths, sdispls: Offsets, sendtypes: ArrayIn<DatatypeHandle>,
        recvbuf: Output, recvcounts: Lengths, rdispls: Offsets, recvtypes: ArrayIn<DatatypeHandle>,
    ) {
        alltoall(call, (sendbuf, Typed(sendcounts, sdispls, sendtypes)), (recvbuf, Typed(recvcounts, rdispls, recvtypes)))
    }
}

/// The arguments for one member's block, and those for a block for each.
type One<const WRITABLE: bool> = (Address<WRITABLE>, Count, DatatypeHandle);
type Many<const WRITABLE: bool> = (Address<WRITABLE>, Division);

/// A member's own block, unless it is in place.
fn own<const WRITABLE: bool>(
    call: &mut Call,
    (address, count, datatype): One<WRITABLE>,
) -> Result<Option<Buffer>> {
    match address.unless_in_place() {
        Some(address) => Ok(Some(call.borrow(address.holding(count, datatype)?))),
        None => call.allow_in_place().map(|()| None),
    }
}

/// A block for each rank. `list` is where uneven ones are kept.
fn blocks<'a, const WRITABLE: bool>(
    call: &mut Call,
    (address, division): Many<WRITABLE>,
    list: &'a mut Vec<Buffer>,
) -> Result<Blocks<'a>> {
    let ranks = call.comm.group.peers();
    if let Even(count, datatype) = division {
        return Ok(Blocks::Even(
            call.borrow(address.holding_blocks(ranks as usize, count, datatype)?),
            ranks,
        ));
    }
    *list = division.list(call, address, ranks as usize)?;
    Ok(Blocks::Listed(list))
}

/// Refuses an input that overlaps the output, as far as that is cheap to tell.
pub(super) fn require_apart(input: Buffer, output: Buffer) -> Result<()> {
    if let (Some(a), Some(b)) = (input.span(), output.span())
        && a.address.max(b.address) < (a.address + a.len).min(b.address + b.len)
    {
        let (from, to) = (a.address, b.address);
        bail!(Buffer, "sendbuf {from:#x} overlaps recvbuf {to:#x}: pass MPI_IN_PLACE instead");
    }
    Ok(())
}

/// The length of the block that is this member's own, and the whole of the memory if that is known.
fn own_part(call: &Call, blocks: Blocks) -> (usize, Buffer) {
    let len = if call.comm.is_inter() { 0 } else { blocks.len(call.comm.rank() as u32) };
    (len, if let Blocks::Even(whole, _) = blocks { whole } else { Buffer::EMPTY })
}

fn require_fit(call: &Call, input: (usize, Buffer), output: (usize, Buffer)) -> Result<()> {
    call.require_equal_blocks(input.0, output.0).and_then(|()| require_apart(input.1, output.1))
}

fn gather(mut call: Call, one: One<false>, many: Many<true>, root: c_int) -> Result<()> {
    let (role, even, mut list) = (call.role(root)?, matches!(many.1, Even(..)), Vec::new());
    let input = if role.takes_part { own(&mut call, one)? } else { None };
    let output = role.is_root.then(|| blocks(&mut call, many, &mut list)).transpose()?;
    if let Some((input, output)) = input.zip(output) {
        require_fit(&call, (input.len(), input), own_part(&call, output))?;
    }
    call.run(Collective::Gather { input, output, root: role.root, even })
}

fn scatter(mut call: Call, many: Many<false>, one: One<true>, root: c_int) -> Result<()> {
    let (role, even, mut list) = (call.role(root)?, matches!(many.1, Even(..)), Vec::new());
    let input = role.is_root.then(|| blocks(&mut call, many, &mut list)).transpose()?;
    let output = if role.takes_part { own(&mut call, one)? } else { None };
    if let Some((input, output)) = input.zip(output) {
        require_fit(&call, own_part(&call, input), (output.len(), output))?;
    }
    call.run(Collective::Scatter { input, output, root: role.root, even })
}

fn allgather(mut call: Call, one: One<false>, many: Many<true>) -> Result<()> {
    let mut list = Vec::new();
    let (input, output) = (own(&mut call, one)?, blocks(&mut call, many, &mut list)?);
    input.map_or(Ok(()), |input| require_fit(&call, (input.len(), input), own_part(&call, output)))?;
    call.run(Collective::Allgather { input, output })
}

fn alltoall(mut call: Call, sent: Many<false>, received: Many<true>) -> Result<()> {
    let (mut sent_list, mut received_list) = (Vec::new(), Vec::new());
    let input = match sent.0.unless_in_place() {
        Some(_) => Some(blocks(&mut call, sent, &mut sent_list)?),
        None => call.allow_in_place().map(|()| None)?,
    };
    let output = blocks(&mut call, received, &mut received_list)?;
    input.map_or(Ok(()), |input| require_fit(&call, own_part(&call, input), own_part(&call, output)))?;
    call.run(Collective::Alltoall { input, output })
}
