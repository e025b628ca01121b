/* Communicators with two sides. Here the sides are ranks 0 and 1, and ranks 2 to 4. */
#include "programs.h"

static bool high;
static int me, size, others;

static MPI_Comm bridge(void) {
    MPI_Comm side, inter;
    high = rank >= 2;
    MPI_Comm_split(WORLD, high, 0, &side);
    MPI_Comm_rank(side, &me);
    MPI_Intercomm_create(side, 1, me == 1 ? WORLD : MPI_COMM_NULL, high ? 1 : 3, 5, &inter);
    MPI_Comm_size(inter, &size);
    MPI_Comm_remote_size(inter, &others);
    CHECK(size == (high ? 3 : 2) && others == 5 - size);
    return inter;
}

CASE(an_intercommunicator_describes_both_its_sides, .ranks = 5) {
    MPI_Comm inter = bridge(), copy;
    MPI_Group world, local, remote;
    int result, first = 0;
    CHECK(!MPI_Comm_test_inter(inter, &result) && result);
    CHECK(!MPI_Comm_test_inter(WORLD, &result) && !result);
    MPI_Comm_group(WORLD, &world);
    MPI_Comm_group(inter, &local);
    MPI_Comm_remote_group(inter, &remote);
    CHECK(!MPI_Group_rank(local, &result) && result == me);
    CHECK(!MPI_Group_size(remote, &result) && result == others);
    CHECK(!MPI_Group_translate_ranks(remote, 1, &first, world, &result) && result == (high ? 0 : 2));
    MPI_Comm_dup(inter, &copy);
    CHECK(!MPI_Comm_compare(inter, copy, &result) && result == MPI_CONGRUENT);
    CHECK(!MPI_Comm_compare(inter, WORLD, &result) && result == MPI_UNEQUAL);
    converse(copy, 10);
}

CASE(making_an_intercommunicator_leaves_the_leaders_own_messages_alone, .ranks = 5) {
    MPI_Request pending;
    int heard = -1;
    if (rank == 1) MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &pending);
    if (rank == 1) MPI_Send(NULL, 0, MPI_DATATYPE_NULL, 3, 5, WORLD);
    bridge();
    if (rank == 3) MPI_Recv(NULL, 0, MPI_DATATYPE_NULL, 1, 5, WORLD, IGNORE);
    if (rank == 3) MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1) CHECK(!MPI_Wait(&pending, IGNORE) && heard == 3);
}

CASE(a_disconnect_waits_for_transfers_whose_requests_were_freed, .ranks = 5) {
    enum { COUNT = 8 << 20 };
    MPI_Comm inter = bridge();
    MPI_Request request;
    int *values = counting(COUNT, rank);
    if (rank == 1) MPI_Isend(values, COUNT, MPI_INT, 2, 0, inter, &request);
    if (rank == 4) MPI_Irecv(values, COUNT, MPI_INT, 1, 0, inter, &request);
    if (rank == 1 || rank == 4) MPI_Request_free(&request);
    MPI_Comm_disconnect(&inter);
    if (rank == 1) values[COUNT - 1] = -1;
    if (rank == 4) CHECK(values[COUNT - 1] == COUNT && counts_from(values, COUNT, 1));
}

CASE(collectives_cross_an_intercommunicator, .ranks = 5) {
    MPI_Comm inter = bridge();
    int sum, *values = counting(50000, rank);
    MPI_Barrier(inter);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK(sum == (high ? 0 + 1 : 2 + 3 + 4));
    if (high && me != 2) MPI_Bcast(NULL, -1, MPI_DATATYPE_NULL, MPI_PROC_NULL, inter);
    else MPI_Bcast(values, 50000, MPI_INT, high ? MPI_ROOT : 2, inter);
    CHECK(counts_from(values, 50000, high ? rank : 4));
}

CASE(an_intercommunicator_merges_and_splits, .ranks = 5) {
    MPI_Comm inter = bridge(), merged, pair;
    int place, partner;
    MPI_Intercomm_merge(inter, !high, &merged);
    MPI_Comm_rank(merged, &place);
    CHECK(place == (high ? me : 3 + me));
    MPI_Comm_split(inter, me, 0, &pair);
    CHECK((pair == MPI_COMM_NULL) == (me == 2));
    if (me == 2) return;
    MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &partner, 1, MPI_INT, 0, 0, pair, IGNORE);
    CHECK(partner == (rank ^ 2));
}

CASE(calls_on_the_wrong_kind_of_communicator_say_so, .ranks = 5) {
    return_errors();
    MPI_Comm inter = bridge(), made;
    int values[5];
    FAILS(MPI_Scan(&me, values, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_COMM, "MPI_Intercomm_merge");
    FAILS(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, values, 1, MPI_INT, inter), MPI_ERR_BUFFER, "intercommunicator");
    FAILS(MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    FAILS(MPI_Comm_accept("", MPI_INFO_NULL, 0, inter, &made), MPI_ERR_COMM, "intercommunicator");
    FAILS(MPI_Send(NULL, 0, MPI_INT, others, 0, inter), MPI_ERR_RANK, "remote ranks");
    FAILS(MPI_Comm_remote_size(WORLD, values), MPI_ERR_COMM, "not an intercommunicator");
    FAILS(MPI_Intercomm_merge(WORLD, 0, &made), MPI_ERR_COMM, "not an intercommunicator");
    FAILS(MPI_Intercomm_create(WORLD, 0, WORLD, 9, 0, &made), rank ? MPI_ERR_COMM : MPI_ERR_RANK, "");
    FAILS(MPI_Comm_disconnect(&(MPI_Comm){WORLD}), MPI_ERR_COMM, "predefined");
}
