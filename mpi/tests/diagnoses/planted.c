/* Programs with a bug planted in each, and some that only look stuck. The argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { LARGE = 1 << 20 };

static int rank, ranks, value;
static char large[LARGE];

static int next(void) { return (rank + 1) % ranks; }
static void give(int to, int tag, MPI_Comm comm) { MPI_Send(&value, 1, MPI_INT, to, tag, comm); }
static void take(int from, int tag, MPI_Comm comm) { MPI_Recv(&value, 1, MPI_INT, from, tag, comm, IGNORE); }

/* Until the test makes a file of this name. */
static void await_cue(const char *name) {
    while (access(name, F_OK) != 0) usleep(2000);
}

static void compute_until_cue(void) {
    while (access("go", F_OK) != 0) continue;
}

static MPI_Comm named_copy(const char *name) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, name);
    return copy;
}

static void receive_cycle(void) { take(next(), 7, WORLD); }

static void send_cycle(void) { MPI_Send(large, LARGE, MPI_CHAR, next(), 3, WORLD); }

static void wrong_tag(void) {
    if (rank == 1) give(0, 8, WORLD);
    take(next(), 7, WORLD);
}

static void wrong_communicator(void) {
    MPI_Comm halo = named_copy("halo");
    if (rank == 1) give(0, 7, halo);
    take(next(), 7, WORLD);
}

static void wrong_source(void) {
    if (rank == 2) give(0, 7, WORLD);
    take(rank == 0, 7, WORLD);
}

static void wrong_destination(void) {
    if (rank == 1) give(2, 7, WORLD);
    take(rank == 0, rank == 0 ? 7 : 9, WORLD);
}

static void skipped_barrier(void) {
    if (rank != 2) MPI_Barrier(WORLD);
    take(0, 1, WORLD);
}

/* By then the barrier goes through shared flags. */
static void skipped_late_barrier(void) {
    for (int round = 0; round < 50; round++) MPI_Barrier(WORLD);
    skipped_barrier();
}

static void mismatched_roots(void) { MPI_Bcast(&value, 1, MPI_INT, next(), WORLD); }

static void different_collectives(void) {
    if (rank == 0) MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
    else MPI_Comm_dup(WORLD, &(MPI_Comm){0});
}

static void stopped_rank(void) {
    MPI_Barrier(WORLD);
    if (rank == 1) raise(SIGSTOP);
    MPI_Barrier(WORLD);
}

static void polling_cycle(void) {
    MPI_Request request;
    int done = 0;
    if (rank == 0) MPI_Irecv(&value, 1, MPI_INT, 1, 7, WORLD, &request);
    for (; !done; usleep(100)) {
        if (rank == 0) MPI_Test(&request, &done, IGNORE);
        else MPI_Iprobe(0, 9, WORLD, &done, IGNORE);
    }
}

static void unreceived_at_finalize(void) {
    MPI_Request request;
    if (rank == 0) take(1, 7, WORLD);
    else MPI_Isend(large, LARGE, MPI_CHAR, 0, 8, WORLD, &request);
}

static void slow_rank(void) {
    MPI_Barrier(WORLD);
    if (rank == 1) compute_until_cue();
    MPI_Barrier(WORLD);
}

static void *compute_and_send(void *unused) {
    compute_until_cue();
    give(next(), 7, WORLD);
    return unused;
}

static void *sleep_and_send(void *unused) {
    await_cue("go");
    give(next(), 7, WORLD);
    return unused;
}

static void cycle_broken_by_a_thread(void *(*thread)(void *)) {
    pthread_t sender;
    if (rank == 0) pthread_create(&sender, NULL, thread, NULL);
    take(next(), 7, WORLD);
    if (rank == 0) pthread_join(sender, NULL);
    else give(next(), 7, WORLD);
}

static void threaded_computing(void) { cycle_broken_by_a_thread(compute_and_send); }
static void threaded_sleeping(void) { cycle_broken_by_a_thread(sleep_and_send); }

static void *take_on(void *comm) {
    take(next(), 5, *(MPI_Comm *)comm);
    return NULL;
}

static void threaded_cycle(void) {
    pthread_t other;
    MPI_Comm solver = named_copy("solver");
    pthread_create(&other, NULL, take_on, &solver);
    take(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD);
}

static MPI_Comm serve(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm clients;
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        if (symlink(port, "port") != 0) abort();
    }
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &clients);
    MPI_Comm_set_name(clients, "clients");
    return clients;
}

static void server(void) { take(0, 1, serve()); }

static void client(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm to_server;
    while (readlink("port", port, sizeof port - 1) < 0) usleep(2000);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &to_server);
    give(0, 2, to_server);
    take(0, 3, to_server);
}

static void truncation(void) {
    if (rank == 1) {
        for (int count = 0; count < 3; count++) give(0, 4, WORLD);
        MPI_Send(large, 100, MPI_CHAR, 0, 5, WORLD);
    }
    for (int count = 0; count < 4; count++) take(next(), MPI_ANY_TAG, WORLD);
}

static void bursts(void) {
    enum { COUNT = 1000 };
    static MPI_Request requests[2 * COUNT];
    static char in[COUNT][100];
    MPI_Comm ring = named_copy("ring");
    for (int index = 0; index < COUNT; index++) {
        MPI_Irecv(in[index], 100, MPI_CHAR, (rank + ranks - 1) % ranks, index / 7, ring, &requests[2 * index]);
        MPI_Isend(large, index / 10, MPI_CHAR, next(), index / 7, ring, &requests[2 * index + 1]);
    }
    for (int done = 0; !done;) MPI_Testall(2 * COUNT, requests, &done, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&ring);
}

static void mismatched_operations(void) {
    MPI_Request request;
    for (int round = 0; round < 20; round++) MPI_Barrier(WORLD);
    if (rank == 3) usleep(400000);
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, rank == 3 ? MPI_MAX : MPI_SUM, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

static void mismatched_counts(void) { MPI_Gather(large, rank + 1, MPI_INT, large + 100, 1, MPI_INT, 0, WORLD); }

static void overlapping_receives(void) {
    MPI_Request request;
    MPI_Irecv(large, 100, MPI_CHAR, 0, 1, WORLD, &request);
    MPI_Recv(large + 99, 100, MPI_CHAR, 0, 2, WORLD, IGNORE);
}

static void modified_send(void) {
    MPI_Request request;
    MPI_Barrier(WORLD);
    if (rank == 1) take(0, 6, WORLD);
    if (rank == 1) return;
    MPI_Isend(&value, 1, MPI_INT, 1, 6, WORLD, &request);
    value++;
    MPI_Wait(&request, IGNORE);
}

static void leftovers(void) {
    MPI_Request request;
    MPI_Irecv(large, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &request);
    named_copy("idle");
    MPI_Comm halo = named_copy("halo");
    give(0, 3, halo);
    MPI_Probe(0, 3, halo, IGNORE);
}

/* All of this is allowed. */
static void near_the_rules(void) {
    int grid[8] = {0}, before = (rank + ranks - 1) % ranks;
    MPI_Request requests[4];
    MPI_Datatype every_other;
    MPI_Type_vector(4, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Irecv(grid, 1, every_other, before, 0, WORLD, &requests[0]);
    MPI_Irecv(grid + 1, 1, every_other, before, 1, WORLD, &requests[1]);
    MPI_Type_free(&every_other);
    for (int tag = 0; tag < 2; tag++) MPI_Isend(large, 4, MPI_INT, next(), tag, WORLD, &requests[2 + tag]);
    MPI_Recv(grid, 8, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

    MPI_Isend(&value, 1, MPI_INT, next(), 2, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Recv(grid, 1, MPI_INT, before, 2, WORLD, IGNORE);
    MPI_Barrier(WORLD);
    value++;

    /* Rank 0 starts far more collectives than the others may, until it has told them to. */
    static MPI_Request barriers[2000];
    if (rank != 0) take(0, 3, WORLD);
    for (int index = 0; index < 2000; index++) MPI_Ibarrier(WORLD, &barriers[index]);
    for (int other = 1; rank == 0 && other < ranks; other++) give(other, 3, WORLD);
    MPI_Waitall(2000, barriers, MPI_STATUSES_IGNORE);
    MPI_Bcast(grid, rank == 0 ? 1 : 2, rank == 0 ? MPI_2INT : MPI_INT, 0, WORLD);
}

static void freeze(int signal) {
    if (symlink(".", "frozen") != 0) abort();
    for (;;) sleep((unsigned)signal);
}

/* The fault comes while the message is being copied, and so while this thread has a lane. */
static void *send_from_nowhere(void *unused) {
    MPI_Send(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MPI_INT, 1, 1, WORLD);
    return unused;
}

static void threaded_frozen(void) {
    pthread_t solver;
    MPI_Request request;
    MPI_Barrier(WORLD);
    signal(SIGSEGV, freeze);
    MPI_Irecv(&value, 1, MPI_INT, next(), 1, WORLD, &request);
    if (rank == 0) pthread_create(&solver, NULL, send_from_nowhere, NULL);
    await_cue("frozen");
    for (int done = 0; !done; usleep(100)) MPI_Test(&request, &done, IGNORE);
}

#define PROGRAM(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} programs[] = {
    PROGRAM(receive_cycle),      PROGRAM(send_cycle),
    PROGRAM(wrong_tag),          PROGRAM(wrong_communicator),
    PROGRAM(wrong_source),       PROGRAM(wrong_destination),
    PROGRAM(skipped_barrier),    PROGRAM(skipped_late_barrier),
    PROGRAM(mismatched_roots),   PROGRAM(different_collectives),
    PROGRAM(stopped_rank),       PROGRAM(polling_cycle),
    PROGRAM(slow_rank),          PROGRAM(unreceived_at_finalize),
    PROGRAM(threaded_computing), PROGRAM(threaded_sleeping),
    PROGRAM(threaded_cycle),     PROGRAM(truncation),
    PROGRAM(server),             PROGRAM(client),
    PROGRAM(bursts),             PROGRAM(mismatched_operations),
    PROGRAM(mismatched_counts),  PROGRAM(overlapping_receives),
    PROGRAM(modified_send),      PROGRAM(leftovers),
    PROGRAM(near_the_rules),     PROGRAM(threaded_frozen),
};

int main(int argc, char **argv) {
    int level;
    if (argc < 2) return EXIT_FAILURE;
    MPI_Init_thread(NULL, NULL, strstr(argv[1], "threaded") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    for (size_t index = 0; index < sizeof programs / sizeof *programs; index++) {
        if (strcmp(argv[1], programs[index].name) != 0) continue;
        programs[index].run();
        return MPI_Finalize();
    }
    return EXIT_FAILURE;
}
