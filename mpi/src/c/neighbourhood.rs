//! The collectives among neighbours in a topology.

use weft_transport::Rank;
use weft_transport::raw::{Buffer, Collective};

use super::blocks::Division::{self, Even, Typed, Varied};
use super::blocks::Offsets;
use super::buffer::{Input, Output};
use super::forms::collectives;
use super::numbers::Lengths;
use super::parameter::{ArrayIn, Count};
use crate::error::Result;
use crate::handle::DatatypeHandle;
use crate::topology::Shape;

collectives! {
    [large] []
    fn Neighbor_allgather Ineighbor_allgather Neighbor_allgather_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle,
    ) {
        exchange(call, sendbuf, Sent::Same(sendcount, sendtype), recvbuf, Even(recvcount, recvtype))
    }

    [large] []
    fn Neighbor_allgatherv Ineighbor_allgatherv Neighbor_allgatherv_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcounts: Lengths, displs: Offsets, recvtype: DatatypeHandle,
    ) {
        exchange(call, sendbuf, Sent::Same(sendcount, sendtype), recvbuf, Varied(recvcounts, displs, recvtype))
    }

    [large] []
    fn Neighbor_alltoall Ineighbor_alltoall Neighbor_alltoall_init(
        call, sendbuf: Input, sendcount: Count, sendtype: DatatypeHandle,
        recvbuf: Output, recvcount: Count, recvtype: DatatypeHandle,
    ) {
        exchange(call, sendbuf, Sent::Each(Even(sendcount, sendtype)), recvbuf, Even(recvcount, recvtype))
    }

    [large] []
    fn Neighbor_alltoallv Ineighbor_alltoallv Neighbor_alltoallv_init(
        call, sendbuf: Input, sendcounts: Lengths, sdispls: Offsets, sendtype: DatatypeHandle,
        recvbuf: Output, recvcounts: Lengths, rdispls: Offsets, recvtype: DatatypeHandle,
    ) {
        let sent = Sent::Each(Varied(sendcounts, sdispls, sendtype));
        exchange(call, sendbuf, sent, recvbuf, Varied(recvcounts, rdispls, recvtype))
    }

    [large] []
    fn Neighbor_alltoallw Ineighbor_alltoallw Neighbor_alltoallw_init(
        call, sendbuf: Input, sendcounts: Lengths, sdispls: ArrayIn<isize>, sendtypes: ArrayIn<DatatypeHandle>,
        recvbuf: Output, recvcounts: Lengths, rdispls: ArrayIn<isize>, recvtypes: ArrayIn<DatatypeHandle>,
    ) {
        let sent = Sent::Each(Typed(sendcounts, Offsets::Wide(sdispls), sendtypes));
        exchange(call, sendbuf, sent, recvbuf, Typed(recvcounts, Offsets::Wide(rdispls), recvtypes))
    }
}

/// What the destinations get.
enum Sent {
    Same(Count, DatatypeHandle),
    Each(Division),
}

fn exchange(mut call: Call, sendbuf: Input, sent: Sent, recvbuf: Output, received: Division) -> Result<()> {
    let topology = call.comm.topology()?;
    let (to, from) = (&topology.destinations, &topology.sources);
    let input = match sent {
        Sent::Same(..) if to.is_empty() => Vec::new(),
        Sent::Same(count, datatype) => vec![call.borrow(sendbuf.holding(count, datatype)?); to.len()],
        Sent::Each(division) => division.list(&mut call, sendbuf, to.len())?,
    };
    let output = received.list(&mut call, recvbuf, from.len())?;
    // Along a short periodic axis one rank is on both sides, and what it sends backwards comes to us from ahead.
    let swap = usize::from(matches!(topology.shape, Shape::Grid(_)));
    let pair = |ranks: &[Option<Rank>], blocks: &[Buffer], swap: usize| -> Vec<(Rank, Buffer)> {
        (0..ranks.len()).filter_map(|index| Some((ranks[index ^ swap]?, blocks[index ^ swap]))).collect()
    };
    call.run(Collective::Exchange { sends: &pair(to, &input, 0), receives: &pair(from, &output, swap) })
}
