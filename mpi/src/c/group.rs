//! Groups.

use std::ffi::c_int;

use super::entry::functions;
use super::parameter::{Array, ArrayIn, Count, Out, length};
use crate::abi;
use crate::communicator::Communicator;
use crate::group::{self, Roster};
use crate::handle::GroupHandle;

type Group = Roster<'static>;

functions! {
    fn Comm_group(comm: Communicator, group: Out<GroupHandle>) {
        group.set(Roster::create(comm.group.members())?);
    }

    fn Comm_remote_group(comm: Communicator, group: Out<GroupHandle>) {
        group.set(Roster::create(comm.require_inter()?.group.remote_members())?);
    }

    fn Group_size(group: Group, size: Out<c_int>) {
        size.set(group.0.len() as c_int);
    }

    fn Group_rank(group: Group, rank: Out<c_int>) {
        rank.set(group.rank()?);
    }

    fn Group_translate_ranks(
        group1: Group, n: Count, ranks1: ArrayIn<c_int>, group2: Group, ranks2: Array<c_int>,
    ) {
        let (length, translate) = (n.get()?, group1.translator(group2));
        for (from, to) in ranks1.0.cells(length)?.iter().zip(ranks2.cells(length)?) {
            to.set(translate(from.get())?);
        }
    }

    fn Group_compare(group1: Group, group2: Group, result: Out<c_int>) {
        result.set(group::compare(group1.0, group2.0));
    }

    fn Group_union(group1: Group, group2: Group, newgroup: Out<GroupHandle>) {
        newgroup.set(Roster::create([group1.0, &group2.sifted(group1, false)].concat())?);
    }

    fn Group_intersection(group1: Group, group2: Group, newgroup: Out<GroupHandle>) {
        newgroup.set(Roster::create(group1.sifted(group2, true))?);
    }

    fn Group_difference(group1: Group, group2: Group, newgroup: Out<GroupHandle>) {
        newgroup.set(Roster::create(group1.sifted(group2, false))?);
    }

    fn Group_incl(group: Group, n: c_int, ranks: ArrayIn<c_int>, newgroup: Out<GroupHandle>) {
        newgroup.set(Roster::create(group.picked(ranks.read(length("n", n)?)?)?)?);
    }

    fn Group_excl(group: Group, n: c_int, ranks: ArrayIn<c_int>, newgroup: Out<GroupHandle>) {
        let excluded = group.picked(ranks.read(length("n", n)?)?)?;
        newgroup.set(Roster::create(group.sifted(Roster(&excluded), false))?);
    }

    fn Group_range_incl(group: Group, n: c_int, ranges: Array<[c_int; 3]>, newgroup: Out<GroupHandle>) {
        newgroup.set(Roster::create(group.picked_ranges(&ArrayIn(ranges).read(length("n", n)?)?)?)?);
    }

    fn Group_range_excl(group: Group, n: c_int, ranges: Array<[c_int; 3]>, newgroup: Out<GroupHandle>) {
        let excluded = group.picked_ranges(&ArrayIn(ranges).read(length("n", n)?)?)?;
        newgroup.set(Roster::create(group.sifted(Roster(&excluded), false))?);
    }

    fn Group_free(group: Out<GroupHandle>) {
        Roster::free(group.get())?;
        group.set(abi::GROUP_NULL);
    }
}
