//! Groups.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::{Array, ArrayIn, Count, Out};
use crate::abi;
use crate::communicator::Communicator;
use crate::group::{self, Roster};
use crate::handle::GroupHandle;

functions! {
    fn Comm_group(comm: Communicator, group: Out<GroupHandle>) {
        group.set(Roster::create(comm.group.members())?);
    }

    fn Comm_remote_group(comm: Communicator, group: Out<GroupHandle>) {
        group.set(Roster::create(comm.require_inter()?.group.remote_members())?);
    }

    fn Group_size(group: Roster, size: Out<c_int>) {
        size.set(group.0.len() as c_int);
    }

    fn Group_rank(group: Roster, rank: Out<c_int>) {
        rank.set(group.rank()?);
    }

    fn Group_translate_ranks(
        group1: Roster, n: Count, ranks1: ArrayIn<c_int>, group2: Roster, ranks2: Array<c_int>,
    ) {
        let (length, translate) = (n.get()?, group1.translator(group2));
        for (from, to) in ranks1.0.cells(length)?.iter().zip(ranks2.cells(length)?) {
            to.set(translate(from.get())?);
        }
    }

    fn Group_compare(group1: Roster, group2: Roster, result: Out<c_int>) {
        result.set(group::compare(group1.0, group2.0));
    }

    fn Group_free(group: Out<GroupHandle>) {
        Roster::free(group.get())?;
        group.set(abi::GROUP_NULL);
    }
}
