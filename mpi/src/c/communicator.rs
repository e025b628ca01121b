//! Communicators.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::{AddressOut, Out, TextOut};
use super::text::Text;
use crate::communicator::Communicator;
use crate::handle::CommHandle;
use crate::{abi, attribute, dynamic};

functions! {
    fn Comm_rank(comm: Communicator, rank: Out<c_int>) {
        rank.set(comm.rank() as c_int);
    }

    fn Comm_size(comm: Communicator, size: Out<c_int>) {
        size.set(comm.size() as c_int);
    }

    fn Comm_dup(comm: Communicator, newcomm: Out<CommHandle>) {
        newcomm.set(comm.duplicate()?);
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
        comm.set_name(comm_name.get()?)?;
    }

    fn Comm_get_name(
        comm: Communicator, comm_name: TextOut<{ abi::MAX_OBJECT_NAME }>, resultlen: Out<c_int>,
    ) {
        resultlen.set(comm_name.set(&comm.name()?));
    }

    fn Comm_get_attr(_comm: Communicator, comm_keyval: c_int, attribute_val: AddressOut, flag: Out<c_int>) {
        let value = attribute::get(comm_keyval)?;
        flag.set(value.is_some().into());
        value.into_iter().for_each(|address| attribute_val.0.set(address.cast()));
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
