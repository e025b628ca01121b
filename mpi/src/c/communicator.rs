//! Communicators.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::Out;
use super::text::{Text, TextOut};
use crate::communicator::Communicator;
use crate::error::Result;
use crate::group::Roster;
use crate::handle::{CommHandle, InfoHandle, RequestHandle};
use crate::info::Info;
use crate::request::Request;
use crate::{abi, dynamic};

functions! {
    #[hot]
    fn Comm_rank(comm: Communicator, rank: Out<c_int>) {
        rank.set(comm.rank() as c_int);
    }

    #[hot]
    fn Comm_size(comm: Communicator, size: Out<c_int>) {
        size.set(comm.size() as c_int);
    }

    fn Comm_dup(comm: Communicator, newcomm: Out<CommHandle>) {
        newcomm.set(abi::COMM_NULL);
        newcomm.set(comm.duplicate()?);
    }

    fn Comm_dup_with_info(comm: Communicator, info: InfoHandle, newcomm: Out<CommHandle>) {
        newcomm.set(abi::COMM_NULL);
        newcomm.set(Info::hints(info).and_then(|_| comm.duplicate())?);
    }

    fn Comm_idup(comm: Communicator, newcomm: Out<CommHandle>, request: Out<RequestHandle>) {
        duplicate_at_once(comm, abi::INFO_NULL, newcomm, request)?;
    }

    fn Comm_idup_with_info(
        comm: Communicator, info: InfoHandle, newcomm: Out<CommHandle>, request: Out<RequestHandle>,
    ) {
        duplicate_at_once(comm, info, newcomm, request)?;
    }

    fn Comm_create(comm: Communicator, group: Roster<'static>, newcomm: Out<CommHandle>) {
        newcomm.set(comm.create(group)?);
    }

    fn Comm_create_group(comm: Communicator, group: Roster<'static>, tag: c_int, newcomm: Out<CommHandle>) {
        newcomm.set(comm.create_alone(group, tag)?);
    }

    fn Comm_split_type(
        comm: Communicator, split_type: c_int, key: c_int, info: InfoHandle, newcomm: Out<CommHandle>,
    ) {
        newcomm.set(comm.split_by_type(split_type, key, Info::hints(info)?)?);
    }

    // No hint changes what a communicator does, so none is kept.
    fn Comm_set_info(_comm: Communicator, info: InfoHandle) {
        Info::hints(info)?;
    }

    fn Comm_get_info(_comm: Communicator, info_used: Out<InfoHandle>) {
        info_used.set(Info::create()?);
    }

    fn Comm_split(comm: Communicator, color: c_int, key: c_int, newcomm: Out<CommHandle>) {
        newcomm.set(comm.split(color, key)?);
    }

    fn Comm_free(comm: Out<CommHandle>) {
        drop(Communicator::take(comm.get())?);
        comm.set(abi::COMM_NULL);
    }

    fn Comm_compare(comm1: Communicator, comm2: Communicator, result: Out<c_int>) {
        result.set(comm1.compare(comm2));
    }

    fn Comm_set_name(comm: Communicator, comm_name: Text) {
        comm.details()?.name.set(comm_name.get()?);
        comm.group.set_name(&String::from_utf8_lossy(&comm.details()?.name.get()));
    }

    fn Comm_get_name(
        comm: Communicator, comm_name: TextOut<{ abi::MAX_OBJECT_NAME }>, resultlen: Out<c_int>,
    ) {
        resultlen.set(comm_name.set(&comm.details()?.name.get()));
    }

    fn Comm_test_inter(comm: Communicator, flag: Out<c_int>) {
        flag.set(comm.is_inter().into());
    }

    fn Comm_remote_size(comm: Communicator, size: Out<c_int>) {
        size.set(comm.require_inter()?.group.peers() as c_int);
    }

    fn Intercomm_create(
        local_comm: Communicator, local_leader: c_int, peer_comm: CommHandle, remote_leader: c_int,
        tag: c_int, newintercomm: Out<CommHandle>,
    ) {
        newintercomm.set(dynamic::bridge(local_comm, local_leader, peer_comm, remote_leader, tag)?);
    }

    fn Intercomm_merge(intercomm: Communicator, high: c_int, newintracomm: Out<CommHandle>) {
        newintracomm.set(intercomm.adopt(intercomm.require_inter()?.group.merge(high != 0)?)?);
    }
}

fn duplicate_at_once(
    comm: Communicator,
    info: InfoHandle,
    newcomm: Out<CommHandle>,
    request: Out<RequestHandle>,
) -> Result<()> {
    newcomm.set(abi::COMM_NULL);
    newcomm.set(Info::hints(info).and_then(|_| comm.duplicate_at_once())?);
    request.set(Request::Sent.handle());
    Ok(())
}
