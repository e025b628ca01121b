/* Collectives in which one rank gives a size so unlike the others' that it chooses another algorithm. */
#include "programs.h"

enum { BCAST, REDUCE, ALLREDUCE, REDUCE_SCATTER, ALLGATHER, GATHER, SCATTER, ALLTOALL, CALLS };
enum { BY_MESSAGE, IN_SHARED_MEMORY, NONBLOCKING, WAYS };
static const int LONG_COUNTS[CALLS] = {300000, 40000, 40000, 10000, 48000, 10000, 10000, 10000};

typedef struct {
    int call, way, count;
    MPI_Comm comm, witness;
    pthread_t thread;
} Trial;

static int attempt(const Trial *trial, const int *in, int *out) {
    MPI_Request request;
    int count = trial->count;
#define CALL(blocking, nonblocking, ...)                             \
    trial->way != NONBLOCKING ? blocking(__VA_ARGS__, trial->comm) \
                              : nonblocking(__VA_ARGS__, trial->comm, &request) ?: MPI_Wait(&request, IGNORE)
    switch (trial->call) {
    case BCAST: return CALL(MPI_Bcast, MPI_Ibcast, out, count, MPI_INT, 0);
    case REDUCE: return CALL(MPI_Reduce, MPI_Ireduce, in, out, count, MPI_INT, MPI_SUM, 0);
    case ALLREDUCE: return CALL(MPI_Allreduce, MPI_Iallreduce, in, out, count, MPI_INT, MPI_SUM);
    case REDUCE_SCATTER:
        return CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, out, count, MPI_INT, MPI_SUM);
    case ALLGATHER: return CALL(MPI_Allgather, MPI_Iallgather, in, count, MPI_INT, out, count, MPI_INT);
    case GATHER: return CALL(MPI_Gather, MPI_Igather, in, count, MPI_INT, out, count, MPI_INT, 0);
    case SCATTER: return CALL(MPI_Scatter, MPI_Iscatter, in, count, MPI_INT, out, count, MPI_INT, 0);
    default: return CALL(MPI_Alltoall, MPI_Ialltoall, in, count, MPI_INT, out, count, MPI_INT);
    }
}

static void check_sum(MPI_Comm comm, int each) {
    int sum;
    CHECK(!MPI_Allreduce(&each, &sum, 1, MPI_INT, MPI_SUM, comm) && sum == each * ranks);
}

/* A rank that is done may go on in the communicator, or free it, while others are still stuck. */
static void *disagree(void *argument) {
    Trial *trial = argument;
    int *in = calloc(ranks * trial->count, sizeof *in), *out = calloc(ranks * trial->count, sizeof *out);
    for (int round = 0; trial->way == IN_SHARED_MEMORY && round < 10; round++) check_sum(trial->comm, round);
    int code = attempt(trial, in, out);
    if (code) FAILS(code, MPI_ERR_NOT_SAME, "different sizes");
    for (int round = 0; trial->way != BY_MESSAGE && round < 3; round++) check_sum(trial->comm, round);
    MPI_Comm_free(&trial->comm);
    MPI_Allreduce(MPI_IN_PLACE, &code, 1, MPI_INT, MPI_BOR, trial->witness);
    CHECK(code);
    free(in);
    free(out);
    return NULL;
}

/* Finding out takes a second, so the trials run side by side. */
static void disagree_in_calls_from(int first) {
    Trial trials[CALLS * WAYS * 2];
    int count = (CALLS - first) * WAYS * 2;
    return_errors();
    for (int i = 0; i < count; i++) {
        int call = first + i / (WAYS * 2), odd_one = (call + i / 2) % 3;
        bool is_long = (rank == odd_one) == i % 2;
        trials[i] = (Trial){.call = call, .way = i / 2 % WAYS, .count = is_long ? LONG_COUNTS[call] : 1};
        MPI_Comm_dup(WORLD, &trials[i].comm);
        MPI_Comm_dup(WORLD, &trials[i].witness);
    }
    for (int i = 0; i < count; i++) pthread_create(&trials[i].thread, NULL, disagree, &trials[i]);
    for (int i = 0; i < count; i++) pthread_join(trials[i].thread, NULL);
}

CASE(ranks_whose_sizes_lead_to_different_algorithms_get_an_error, .ranks = 5, .threaded = true) {
    disagree_in_calls_from(BCAST);
}

CASE(ranks_that_disagree_on_whether_blocks_are_forwarded_get_an_error, .ranks = 17, .threaded = true) {
    disagree_in_calls_from(GATHER);
}

/* Their peers are asked whether they disagree: before a call, in it, and long after it. */
CASE(ranks_that_agree_on_sizes_wait_for_a_late_one, .ranks = 4) {
    enum { LONG = 40000 };
    int *values = counting(LONG, 0), *all = counting(ranks * LONG, 0);
    if (rank == 1) usleep(1500000);
    for (int count = LONG, round = 0; round < 6; count = count == 1 ? LONG / ++round : 1)
        MPI_Gather(values, count, MPI_INT, all, count, MPI_INT, 0, WORLD);
    if (rank == 2) usleep(1500000);
    MPI_Allreduce(MPI_IN_PLACE, values, LONG, MPI_INT, MPI_MIN, WORLD);
    CHECK(counts_from(values, LONG, 0));
    free(values);
    free(all);
}
