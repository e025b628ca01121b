//! Collectives.

use std::ffi::c_int;

use super::buffer::{Input, Output};
use super::entry::functions;
use super::parameter::Count;
use crate::collective;
use crate::communicator::Communicator;
use crate::handle::DatatypeHandle;
use crate::op::Op;

functions! {
    fn Barrier(comm: Communicator) {
        comm.group.barrier()?;
    }

    #[large]
    fn Bcast(buffer: Output, count: Count, datatype: DatatypeHandle, root: c_int, comm: Communicator) {
        collective::broadcast(comm, buffer.holding(count, datatype), root)?;
    }

    #[large]
    fn Allreduce(
        sendbuf: Input, recvbuf: Output, count: Count, datatype: DatatypeHandle, op: Op, comm: Communicator,
    ) {
        let input = sendbuf.unless_in_place().map(|input| input.holding(count, datatype)).transpose()?;
        collective::allreduce(comm, input, recvbuf.holding(count, datatype)?, op.on(datatype)?)?;
    }

    #[large]
    fn Alltoall(
        sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle,
        comm: Communicator,
    ) {
        let ranks = comm.require_intra()?.size();
        let input = sendbuf.unless_in_place().map(|input| input.holding_blocks(ranks, sendcount, sendtype));
        let output = recvbuf.holding_blocks(ranks, recvcount, recvtype)?;
        collective::alltoall(comm, input.transpose()?, output)?;
    }

    #[large]
    fn Allgather(
        sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle,
        comm: Communicator,
    ) {
        let input = sendbuf.unless_in_place().map(|input| input.holding(sendcount, sendtype));
        let output = recvbuf.holding_blocks(comm.require_intra()?.size(), recvcount, recvtype)?;
        collective::allgather(comm, input.transpose()?, output)?;
    }
}
