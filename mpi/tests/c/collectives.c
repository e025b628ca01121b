/* Collectives and reductions. */
#include "check.h"
#include "predefined.h"

CASE(no_rank_leaves_a_barrier_before_all_enter, .ranks = 5) {
    for (int late = 0; late < ranks; late++) {
        int token = 0, done;
        MPI_Request request;
        /* The late rank enters only after its synchronous sends have matched everyone's receives. */
        MPI_Irecv(&token, 1, MPI_INT, late, 0, WORLD, &request);
        for (int to = 0; rank == late && to < ranks; to++) MPI_Ssend(&ranks, 1, MPI_INT, to, 0, WORLD);
        MPI_Barrier(WORLD);
        MPI_Test(&request, &done, IGNORE);
        CHECK(done && token == ranks);
    }
}

CASE(broadcast_reaches_everyone_from_every_root, .ranks = 5) {
    for (int count = 0, root = 0; count < 1 << 20; count = count * 7 + 1, root = (root + 1) % ranks) {
        int *values = counting(count, rank);
        MPI_Bcast(values, count, MPI_INT, root, WORLD);
        CHECK(counts_from(values, count, root));
        free(values);
    }
}

CASE(broadcast_fills_only_the_types_own_bytes, .ranks = 3) {
    static const int read_only[3] = {7, 8, 9};
    int values[3] = {0};
    MPI_Bcast(rank == 1 ? (int *)read_only : values, 1, committed_vector(2, 1, 2, MPI_INT), 1, WORLD);
    CHECK(rank == 1 || (values[0] == 7 && values[1] == 0 && values[2] == 9));
}

CASE(alltoall_transposes_blocks, .ranks = 3) {
    for (int block = 0; block < 1 << 18; block = block * 11 + 1) {
        int *out = counting(ranks * block, 1000 * rank), *in = counting(ranks * block, -1);
        MPI_Alltoall(out, block, MPI_INT, in, block, MPI_INT, WORLD);
        for (int r = 0; r < ranks; r++) CHECK(counts_from(in + r * block, block, 1000 * r + rank * block));
        MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, block, MPI_INT, WORLD);
        CHECK(counts_from(in, ranks * block, 1000 * rank));
        free(out), free(in);
    }
}

CASE(allgather_puts_blocks_in_rank_order, .ranks = 3) {
    for (int block = 0; block < 1 << 18; block = block * 11 + 1) {
        int *mine = counting(block, rank * block), *all = counting(ranks * block, -1);
        MPI_Allgather(mine, block, MPI_INT, all, block, MPI_INT, WORLD);
        CHECK(counts_from(all, ranks * block, 0));
        for (int i = 0; i < ranks * block; i++) all[i] = i / block == rank ? i + 1 : -1;
        MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, block, MPI_INT, WORLD);
        CHECK(counts_from(all, ranks * block, 1));
        free(mine), free(all);
    }
}

CASE(collectives_convert_between_layouts, .ranks = 3) {
    MPI_Datatype ends = committed_vector(2, 1, 2, MPI_INT);
    int *spread = counting(9, 10 * rank), dense[6];
    MPI_Alltoall(spread, 1, ends, dense, 2, MPI_INT, WORLD);
    for (int i = 0; i < 6; i++) CHECK(dense[i] == 10 * (i / 2) + 3 * rank + 2 * (i % 2));
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, spread, 1, ends, WORLD);
    for (int i = 0; i < 9; i++) CHECK(spread[i] == i + 10 * (i % 3 == 1 ? rank : i / 3));
}

CASE(allreduce_sums_any_length_in_place_or_not, .ranks = 5) {
    for (int count = 0; count < 1 << 20; count = count * 7 + 1) {
        int *mine = counting(count, rank), *sums = counting(count, 0);
        MPI_Allreduce(mine, sums, count, MPI_INT, MPI_SUM, WORLD);
        CHECK(counts_from(mine, count, rank));
        MPI_Allreduce_c(MPI_IN_PLACE, mine, count, MPI_INT, MPI_SUM, WORLD);
        for (int i = 0; i < count; i++) CHECK(sums[i] == 5 * i + 10 && mine[i] == sums[i]);
        free(mine), free(sums);
    }
}

enum { ELEMENTS = 37 };

/* From -3 to 3, so that signedness, zeroes and ties all matter, and arithmetic is exact. */
static int sample(int from, int element) { return (element * (from + 2) + from * element / 7) % 7 - 3; }
static double complex complex_sample(int from, int element) {
    return sample(from, element) + I * sample(from + 1, element);
}

/* Compares a reduction with the same fold, of `a` and `b`, done here. */
#define REDUCES(type, T, sample, op, fold)                            \
    {                                                                 \
        T mine[ELEMENTS], all[ELEMENTS];                              \
        for (int i = 0; i < ELEMENTS; i++) mine[i] = sample(rank, i); \
        MPI_Allreduce(mine, all, ELEMENTS, type, op, WORLD);          \
        for (int i = 0; i < ELEMENTS; i++) {                          \
            T a = sample(0, i);                                       \
            for (int r = 1; r < ranks; r++) {                         \
                T b = sample(r, i);                                   \
                a = fold;                                             \
            }                                                         \
            if (all[i] != a) fail(__FILE__, __LINE__, #op " on", #T); \
        }                                                             \
    }

#define SUMS(type, T, sample) \
    REDUCES(type, T, sample, MPI_SUM, a + b) REDUCES(type, T, sample, MPI_PROD, a * b)
#define COMPLEX_ARITHMETIC(type, T) SUMS(type, T, complex_sample)
#define ARITHMETIC(type, T) \
    SUMS(type, T, sample)   \
    REDUCES(type, T, sample, MPI_MIN, a < b ? a : b) REDUCES(type, T, sample, MPI_MAX, a > b ? a : b)
#define LOGICAL(type, T)                                                                 \
    REDUCES(type, T, sample, MPI_LAND, a && b) REDUCES(type, T, sample, MPI_LOR, a || b) \
    REDUCES(type, T, sample, MPI_LXOR, !a != !b)
#define BITWISE(type, T)                                                               \
    REDUCES(type, T, sample, MPI_BAND, a & b) REDUCES(type, T, sample, MPI_BOR, a | b) \
    REDUCES(type, T, sample, MPI_BXOR, a ^ b)

CASE(every_operation_works_on_every_type_it_is_defined_for, .ranks = 3) {
    INTEGERS(ARITHMETIC) REALS(ARITHMETIC) COMPLEXES(COMPLEX_ARITHMETIC)
    INTEGERS(LOGICAL) BOOLEANS(LOGICAL)
    INTEGERS(BITWISE) BITWISE(MPI_BYTE, unsigned char)
}

/* Indices fall as ranks rise, so a tie is not won just by coming first. */
#define LOCATES(type, T, op, better)                                                                 \
    {                                                                                                \
        PAIR(T) pairs[ELEMENTS];                                                                     \
        for (int i = 0; i < ELEMENTS; i++) pairs[i].value = sample(rank, i), pairs[i].index = -rank; \
        MPI_Allreduce(MPI_IN_PLACE, pairs, ELEMENTS, type, op, WORLD);                               \
        for (int i = 0; i < ELEMENTS; i++) {                                                         \
            int best = 0;                                                                            \
            for (int r = 1; r < ranks; r++) best = sample(r, i) better sample(best, i) ? r : best;   \
            CHECK(pairs[i].value == sample(best, i) && pairs[i].index == -best);                     \
        }                                                                                            \
    }
#define EXTREMES(type, T) LOCATES(type, T, MPI_MINLOC, <=) LOCATES(type, T, MPI_MAXLOC, >=)

CASE(minloc_and_maxloc_break_ties_by_the_lowest_index, .ranks = 3) { PAIRS(EXTREMES) }

CASE(uneven_blocks_go_where_their_displacements_say, .ranks = 3) {
    int counts[3] = {1, 2, 3}, backwards[3] = {5, 3, 0}, all[6] = {0}, *mine = counting(3, backwards[rank]);
    MPI_Gatherv(mine, counts[rank], MPI_INT, all, counts, backwards, MPI_INT, 1, WORLD);
    CHECK(rank != 1 || counts_from(all, 6, 0));
    memset(mine, 0, 3 * sizeof *mine);
    MPI_Scatterv(all, counts, backwards, MPI_INT, mine, counts[rank], MPI_INT, 1, WORLD);
    CHECK(counts_from(mine, counts[rank], backwards[rank]));

    MPI_Datatype ends = committed_vector(2, 1, 4, MPI_INT), types[3] = {ends, ends, ends};
    int ones[3] = {1, 1, 1}, bytes[3] = {0, 4, 8}, *mixed = counting(7, 10 * rank);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, mixed, ones, bytes, types, WORLD);
    for (int r = 0; r < 3; r++) CHECK(mixed[r] == 10 * r + rank && mixed[r + 4] == mixed[r] + 4);
    free(mine), free(mixed);
}

CASE(a_neighbour_on_both_sides_is_told_apart, .ranks = 2) {
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 2, (int[]){2, 1}, (int[]){true, false}, false, &grid);
    int *out = counting(4, 10 * rank), in[4] = {-1, -1, -1, -1};
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    CHECK(in[0] == 11 - 10 * rank && in[1] == 10 - 10 * rank && in[2] == -1 && in[3] == -1);
    free(out);
}

CASE(each_side_of_an_intercommunicator_gets_the_others_blocks, .ranks = 5) {
    MPI_Comm side, inter;
    int high = rank >= 2, first = high ? 0 : 2, others = high ? 2 : 3, all[3], in[3], sum = 0;
    MPI_Comm_split(WORLD, high, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, first, 0, &inter);
    MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, inter);
    MPI_Alltoall(all, 1, MPI_INT, in, 1, MPI_INT, inter);
    CHECK(counts_from(all, others, first) && in[0] == rank && in[others - 1] == rank);
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, high ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, inter);
    CHECK(sum == (rank == 1 ? 9 : 0));
}
