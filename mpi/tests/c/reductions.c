/* The program's own operations, and reductions that do not block. */
#include "check.h"

#include <pthread.h>
#include <unistd.h>

/* A range of ranks, with a gap that is no part of the datatype. Joining two does not commute. */
typedef struct { int first; double gap; int last; } Range;

static pthread_t main_thread;

static void join(void *in, void *inout, int *count, MPI_Datatype *type) {
    Range *left = in, *right = inout;
    CHECK(pthread_equal(pthread_self(), main_thread) && *type != MPI_DATATYPE_NULL);
    for (int i = 0; i < *count; i++) right[i].first = left[i].last + 1 == right[i].first ? left[i].first : -99;
}

static MPI_Datatype range_type(MPI_Op *op) {
    MPI_Datatype ends = committed_vector(2, 1, 4, MPI_INT), type;
    MPI_Type_create_resized(ends, 0, sizeof(Range), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(join, false, op);
    main_thread = pthread_self();
    return type;
}

static Range *own_ranges(int count) {
    Range *ranges = malloc(count * sizeof *ranges);
    for (int i = 0; i < count; i++) ranges[i] = (Range){rank, 0.5, rank};
    return ranges;
}

static void check_ranges(Range *ranges, int count, int last) {
    for (int i = 0; i < count; i++) CHECK(ranges[i].first == 0 && ranges[i].gap == 0.5 && ranges[i].last == last);
    free(ranges);
}

CASE(an_operation_that_does_not_commute_is_applied_in_rank_order, .ranks = 5) {
    MPI_Op op;
    MPI_Datatype type = range_type(&op);
    for (int count = 1; count < 40000; count *= 8) {
        Range *all = own_ranges(count), *prefix = own_ranges(count), *share = own_ranges(count * ranks);
        MPI_Allreduce(MPI_IN_PLACE, all, count, type, op, WORLD);
        MPI_Scan(MPI_IN_PLACE, prefix, count, type, op, WORLD);
        MPI_Reduce_scatter_block(MPI_IN_PLACE, share, count, type, op, WORLD);
        check_ranges(all, count, 4), check_ranges(prefix, count, rank), check_ranges(share, count, 4);
    }
}

CASE(the_programs_operation_runs_on_its_own_thread_and_outlives_its_handle, .ranks = 3) {
    MPI_Op op;
    MPI_Request request;
    MPI_Datatype type = range_type(&op);
    Range *all = own_ranges(10);
    usleep(30000 * rank);
    MPI_Iallreduce(MPI_IN_PLACE, all, 10, type, op, WORLD, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    usleep(rank == 1 ? 0 : 100000);
    MPI_Wait(&request, IGNORE);
    check_ranges(all, 10, 2);
}

CASE(a_reduction_ends_while_the_other_ranks_are_away, .ranks = 3) {
    enum { COUNT = 1 << 20 };
    char path[4096];
    snprintf(path, sizeof path, "%s/ended", getenv("WEFT_NAMES"));
    int *values = counting(COUNT, rank - 2);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_MAX, WORLD, &request);
    while (rank > 0 && access(path, F_OK)) usleep(5000);
    MPI_Wait(&request, IGNORE);
    CHECK(counts_from(values, COUNT, 0) && (rank > 0 || !fclose(fopen(path, "w"))));
    free(values);
}

CASE(persistent_collectives_start_in_any_order, .ranks = 3) {
    int mine = 0, sum, all[3];
    MPI_Request requests[2];
    MPI_Allreduce_init(&mine, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Allgather_init_c(&mine, 1, MPI_INT, all, 1, MPI_INT, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 20; round++) {
        mine = round + rank;
        MPI_Start(&requests[rank % 2]), MPI_Start(&requests[1 - rank % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(sum == 3 * round + 3 && counts_from(all, 3, round));
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

CASE(fortrans_types_and_types_of_one_element_can_be_reduced, .ranks = 1) {
    float pair[2] = {3, 7}, best[2] = {3, 9};
    MPI_Reduce_local(pair, best, 1, MPI_2REAL, MPI_MAXLOC);
    CHECK(best[0] == 3 && best[1] == 7);
    uint16_t one = 0x3c00, two = 0x4000;
    MPI_Reduce_local(&one, &two, 1, MPI_REAL2, MPI_SUM);
    CHECK(two == 0x4200);
    _Float128 third = (_Float128)1 / 3, product = 7;
    MPI_Reduce_local(&third, &product, 1, MPI_REAL16, MPI_PROD);
    CHECK(product == third * 7);
    int in[3] = {1, 2, 3}, sums[3] = {10, 20, 30};
    MPI_Reduce_local(in, sums, 1, committed_vector(2, 1, 2, MPI_INT), MPI_SUM);
    CHECK(sums[0] == 11 && sums[1] == 20 && sums[2] == 33);
}

static void add_all(void *in, void *inout, int *count, MPI_Datatype *type) {
    int size;
    CHECK(!MPI_Type_size(*type, &size));
    for (size_t i = 0; i < *count * size / sizeof(int); i++) ((int *)inout)[i] += ((int *)in)[i];
}

CASE(an_operation_can_ask_about_a_datatype_that_has_been_freed, .ranks = 2) {
    int sums[] = {1, 2};
    MPI_Datatype pair = committed_vector(1, 2, 2, MPI_INT);
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(add_all, true, &op);
    MPI_Allreduce_init(MPI_IN_PLACE, sums, 1, pair, op, WORLD, MPI_INFO_NULL, &request);
    MPI_Type_free(&pair);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
    CHECK(sums[0] == 2 && sums[1] == 4 && !MPI_Request_free(&request));
}

CASE(bad_operations_are_refused, .ranks = 1) {
    MPI_Op op = MPI_SUM, freed;
    int in = 1, out = 2;
    return_errors();
    FAILS(MPI_Op_free(&op), MPI_ERR_OP, "MPI_SUM is predefined");
    FAILS(MPI_Op_create(NULL, true, &op), MPI_ERR_ARG, "user_fn");
    FAILS(MPI_Reduce(&in, &out, 1, MPI_INT, MPI_REPLACE, 0, WORLD), MPI_ERR_OP, "MPI_REPLACE");
    MPI_Op_create(join, true, &op);
    freed = op;
    MPI_Op_free(&op);
    FAILS(MPI_Reduce_local(&in, &out, 1, MPI_INT, freed), MPI_ERR_OP, "operation");
}

CASE(both_kinds_of_16_bit_real_are_summed, .ranks = 3) {
    unsigned short half = 0x3c00, brain = 0x3f80; /* 1.0 */
    MPI_Allreduce(MPI_IN_PLACE, &half, 1, MPIX_C_FLOAT16, MPI_SUM, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &brain, 1, MPIX_BFLOAT16, MPI_SUM, WORLD);
    CHECK(half == 0x4200 && brain == 0x4040);
}
