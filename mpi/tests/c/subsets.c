/* Making groups, communicators and topologies from some or all of a communicator's members. */
#include "check.h"

#define INTS(...) ((int[]){__VA_ARGS__})
#define HOLDS(array, ...) CHECK(!memcmp(array, INTS(__VA_ARGS__), sizeof(INTS(__VA_ARGS__))))
/* The group's members have these ranks in the world. */
#define MEMBERS(group, ...) HOLDS(world_ranks(group, LENGTH(INTS(__VA_ARGS__))), __VA_ARGS__)

static MPI_Group group_of(MPI_Comm comm) {
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    return group;
}

static const int *world_ranks(MPI_Group group, int count) {
    static int found[9];
    int size;
    CHECK(!MPI_Group_size(group, &size) && size == count);
    MPI_Group_translate_ranks(group, size, INTS(0, 1, 2, 3, 4, 5, 6, 7, 8), group_of(WORLD), found);
    return found;
}

static int sum_of_ranks(MPI_Comm comm) {
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

CASE(group_operations_keep_the_standards_order, .ranks = 4) {
    MPI_Group world = group_of(WORLD), odd, low, made;
    MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, -2}}, &odd);
    MEMBERS(odd, 3, 1);
    MPI_Group_excl(world, 2, INTS(3, 2), &low);
    MPI_Group_union(odd, low, &made);
    MEMBERS(made, 3, 1, 0);
    MPI_Group_intersection(world, odd, &made);
    MEMBERS(made, 1, 3);
    CHECK(!MPI_Group_difference(low, world, &made) && made == MPI_GROUP_EMPTY);
    return_errors();
    FAILS(MPI_Group_incl(world, 2, INTS(1, 1), &made), MPI_ERR_RANK, "twice");
    FAILS(MPI_Group_range_excl(world, 1, (int[][3]){{0, 2, 0}}, &made), MPI_ERR_ARG, "stride of 0");
    FAILS(MPI_Comm_create(SELF, world, &(MPI_Comm){0}), MPI_ERR_GROUP, "not a member");
}

CASE(a_group_becomes_a_communicator_with_or_without_the_others, .ranks = 4) {
    MPI_Group half;
    MPI_Comm comm;
    MPI_Group_incl(group_of(WORLD), 2, INTS(2 + rank % 2, rank % 2), &half);
    MPI_Comm_create(WORLD, half, &comm);
    MEMBERS(group_of(comm), 2 + rank % 2, rank % 2);
    for (int again = 0; again < 3 && rank % 2; again++) {
        MPI_Comm_create_group(WORLD, half, 7, &comm);
        MEMBERS(group_of(comm), 3, 1);
        CHECK(sum_of_ranks(comm) == 4);
    }
}

CASE(a_nonblocking_duplicate_waits_for_no_one_and_has_its_own_messages, .ranks = 2) {
    MPI_Comm copies[2];
    MPI_Request requests[2];
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    for (int i = 0; i < 2; i++) MPI_Comm_idup(WORLD, &copies[i], &requests[i]);
    if (rank == 0) MPI_Ssend(NULL, 0, MPI_INT, 1, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++) MPI_Send(&i, 1, MPI_INT, !rank, 0, copies[i]);
    for (int i = 1, got; i >= 0; i--) CHECK(!MPI_Recv(&got, 1, MPI_INT, !rank, 0, copies[i], IGNORE) && got == i);
}

/* A harness that spreads the ranks over two hosts puts the odd ones on the second. */
CASE(ranks_that_can_share_memory_are_split_together, .ranks = 4) {
    MPI_Comm host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &host);
    if (getenv("WEFT_TEST_HOST1")) MEMBERS(group_of(host), 2 + rank % 2, rank % 2);
    else MEMBERS(group_of(host), 3, 2, 1, 0);
    MPI_Comm_split_type(WORLD, rank ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    CHECK((host == MPI_COMM_NULL) == (rank > 0));
}

CASE(a_grid_shifts_wraps_and_slices, .ranks = 7) {
    int dims[2] = {0}, at[2], before, after, kind;
    MPI_Comm grid, copy, column;
    MPI_Dims_create(6, 2, dims);
    HOLDS(dims, 3, 2);
    MPI_Cart_create(WORLD, 2, dims, INTS(1, 0), 1, &grid);
    CHECK((grid == MPI_COMM_NULL) == (rank == 6));
    if (rank == 6) return;
    MPI_Comm_dup(grid, &copy);
    CHECK(!MPI_Topo_test(copy, &kind) && kind == MPI_CART);
    MPI_Cart_coords(copy, rank, 2, at);
    HOLDS(at, rank / 2, rank % 2);
    CHECK(!MPI_Cart_shift(grid, 0, 1, &before, &after) && before == (rank + 4) % 6 && after == (rank + 2) % 6);
    CHECK(!MPI_Cart_shift(grid, 1, 1, &before, &after) && after == (rank % 2 ? MPI_PROC_NULL : rank + 1));
    MPI_Cart_sub(grid, INTS(1, 0), &column);
    CHECK(sum_of_ranks(column) == 6 + 3 * (rank % 2));
    MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
    FAILS(MPI_Cart_rank(grid, INTS(0, 2), &kind), MPI_ERR_ARG, "not periodic");
    FAILS(MPI_Graphdims_get(grid, &before, &after), MPI_ERR_TOPOLOGY, "graph");
}

CASE(graphs_give_each_rank_its_neighbours, .ranks = 3) {
    int from[2], to[2], heavy[2], light[2], ins, outs, weighted;
    MPI_Comm comm;
    MPI_Graph_create(WORLD, 3, INTS(2, 3, 4), INTS(2, 1, 0, 0), 0, &comm);
    MPI_Graph_neighbors(comm, 0, 2, to);
    HOLDS(to, 2, 1);

    /* Rank 0 describes the whole ring. */
    MPI_Dist_graph_create(WORLD, rank ? 0 : 3, INTS(0, 1, 2), INTS(1, 1, 1), INTS(1, 2, 0),
                          rank ? MPI_WEIGHTS_EMPTY : INTS(10, 11, 12), MPI_INFO_NULL, 0, &comm);
    CHECK(!MPI_Dist_graph_neighbors_count(comm, &ins, &outs, &weighted) && ins == 1 && outs == 1 && weighted);
    MPI_Dist_graph_neighbors(comm, 2, from, heavy, 2, to, light);
    CHECK(from[0] == (rank + 2) % 3 && to[0] == (rank + 1) % 3 && heavy[0] == 10 + from[0] && light[0] == 10 + rank);

    MPI_Dist_graph_create_adjacent(WORLD, 1, from, MPI_UNWEIGHTED, 1, to, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    CHECK(!MPI_Dist_graph_neighbors_count(comm, &ins, &outs, &weighted) && ins == 1 && outs == 1 && !weighted);
}
