/* Starting, stopping, asking about the library, and ending a job early. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static void check_phase(int initialized, int finalized) {
    int flag;
    MPI_Initialized(&flag);
    CHECK(flag == initialized);
    MPI_Finalized(&flag);
    CHECK(flag == finalized);
}

CASE(initialized_and_finalized_follow_the_life_cycle, .ranks = 2, .bare = true) {
    check_phase(0, 0);
    MPI_Init(NULL, NULL);
    check_phase(1, 0);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    FAILS(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "only once");
    CHECK(MPI_Finalize() == MPI_SUCCESS);
    check_phase(1, 1);
    FAILS(MPI_Barrier(WORLD), MPI_ERR_OTHER, "after MPI_Finalize");
}

static void *ask_if_main(void *flag) {
    MPI_Is_thread_main(flag);
    return NULL;
}

CASE(the_thread_level_and_main_thread_are_remembered, .ranks = 1, .bare = true) {
    int level, is_main;
    pthread_t other;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    CHECK(level == MPI_THREAD_SERIALIZED);
    MPI_Query_thread(&level);
    CHECK(level == MPI_THREAD_SERIALIZED);
    ask_if_main(&is_main);
    CHECK(is_main);
    pthread_create(&other, NULL, ask_if_main, &is_main);
    pthread_join(other, NULL);
    CHECK(!is_main);
    MPI_Finalize();
}

CASE(versions_are_known_before_init, .ranks = 1, .bare = true) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int version, subversion, length;
    MPI_Get_version(&version, &subversion);
    CHECK(version == MPI_VERSION && subversion == MPI_SUBVERSION);
    MPI_Get_library_version(text, &length);
    CHECK(!strncmp(text, "Weft ", 5) && length == (int)strlen(text));
}

CASE(the_processor_name_is_the_host_name, .ranks = 1) {
    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
    CHECK(!strcmp(name, host) && length == (int)strlen(host));
}

CASE(the_clock_advances, .ranks = 1) {
    double before = MPI_Wtime();
    usleep(1000);
    CHECK(MPI_Wtime() > before);
    CHECK(MPI_Wtick() > 0);
}

CASE(allocated_memory_carries_messages, .ranks = 2) {
    for (int count = 0; count < 1 << 22; count = count * 31 + 1) {
        int *values;
        MPI_Alloc_mem(count * sizeof *values, MPI_INFO_NULL, &values);
        for (int i = 0; i < count; i++) values[i] = rank + i;
        if (rank == 1) MPI_Send(values, count, MPI_INT, 0, 0, WORLD);
        else MPI_Recv(values, count, MPI_INT, 1, 0, WORLD, IGNORE);
        CHECK(counts_from(values, count, 1));
        MPI_Free_mem(values);
    }
}

CASE(debians_name_for_the_library_loads_the_same_one, .ranks = 1) {
    void *library = dlopen("libmpich.so.12", RTLD_NOW);
    CHECK(library && dlsym(library, "MPI_Send") == (void *)MPI_Send);
}

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
    barriers++;
    return PMPI_Barrier(comm);
}

CASE(a_profiler_sees_only_the_programs_own_calls, .ranks = 2) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Barrier(copy);
    PMPI_Barrier(copy);
    CHECK(barriers == 1);
}

static void wait_for_ever(void) { MPI_Recv(NULL, 0, MPI_INT, rank, 0, WORLD, IGNORE); }

CASE(abort_ends_every_rank_with_its_code, .ranks = 3, .status = 7, .output = "rank 1: MPI_Abort") {
    if (rank == 1) MPI_Abort(WORLD, 7);
    wait_for_ever();
}

static void *hold_stdin(void *unused) {
    flockfile(stdin);
    return unused;
}

CASE(abort_flushes_output_even_if_stdin_is_busy, .ranks = 1, .status = 3, .output = "last words") {
    pthread_t reader;
    pthread_create(&reader, NULL, hold_stdin, NULL);
    pthread_join(reader, NULL);
    printf("last words");
    MPI_Abort(WORLD, 3);
}

CASE(an_error_is_fatal_by_default, .ranks = 2, .status = MPI_ERR_RANK,
     .output = "rank 1: MPI_Send: destination 9 is not among the communicator's ranks, 0 to 1") {
    if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 9, 0, WORLD);
    wait_for_ever();
}

CASE(a_call_before_init_is_fatal, .ranks = 1, .bare = true, .status = MPI_ERR_OTHER,
     .output = "MPI_Comm_rank: called before MPI_Init") {
    MPI_Comm_rank(WORLD, &rank);
}

CASE(a_fatal_failure_in_waitall_does_not_wait_for_the_rest, .ranks = 1, .status = MPI_ERR_TRUNCATE,
     .output = "rank 0: MPI_Waitall: ") {
    MPI_Request requests[2];
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, WORLD, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 1, WORLD, &requests[1]);
    MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}
