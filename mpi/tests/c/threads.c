/* No thread holds another up. A call that did wait would never return here, so no test needs a clock. */
#include "programs.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { NEVER = 99 };

static atomic_bool stop;
static atomic_int laps;
static sem_t frozen, thawed;

/* As a solver does: makes, uses and frees communicators until some rank says stop. */
static void *solve(void *parent) {
    static int block[20000];
    for (int stopping = false; !stopping; laps++) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
        MPI_Isend(block, laps % 4 ? 1 : 10000, MPI_INT, !rank, 0, comm, &request);
        MPI_Recv(block + 10000, 10000, MPI_INT, !rank, 0, comm, IGNORE);
        MPI_Wait(&request, IGNORE);
        stopping = stop;
        MPI_Allreduce(MPI_IN_PLACE, &stopping, 1, MPI_INT, MPI_MAX, comm);
        MPI_Comm_free(&comm);
    }
    return NULL;
}

static void freeze(int signal) {
    (void)signal;
    sem_post(&frozen);
    while (sem_wait(&thawed)) {}
}

static void test_in_vain(MPI_Request *request, int times) {
    for (int done; times--;) CHECK(!MPI_Test(request, &done, IGNORE) && !done);
}

static void cancel(MPI_Request *request) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    CHECK(!MPI_Test_cancelled(&status, &cancelled) && cancelled);
}

CASE(test_isend_and_irecv_return_wherever_another_thread_is_frozen, .ranks = 2, .threaded = true) {
    MPI_Comm solvers;
    pthread_t solver;
    MPI_Comm_dup(WORLD, &solvers);
    if (rank == 1) return (void)solve(&solvers);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = freeze}, NULL);
    sem_init(&frozen, 0, 0);
    sem_init(&thawed, 0, 0);
    pthread_create(&solver, NULL, solve, &solvers);
    for (int round = 0; round < rounds(500, 10000); round++) {
        MPI_Comm comm = round % 2 ? WORLD : solvers;
        MPI_Request pending, echo[2];
        int heard = -1, done;
        usleep(random() % 300);
        pthread_kill(solver, SIGUSR1);
        sem_wait(&frozen);
        MPI_Irecv(NULL, 0, MPI_INT, 1, NEVER, comm, &pending);
        MPI_Irecv(&heard, 1, MPI_INT, 0, 0, comm, &echo[0]);
        MPI_Isend(&round, 1, MPI_INT, 0, 0, comm, &echo[1]);
        test_in_vain(&pending, 300);
        MPI_Testall(2, echo, &done, MPI_STATUSES_IGNORE);
        sem_post(&thawed);
        MPI_Waitall(2, echo, MPI_STATUSES_IGNORE);
        CHECK(heard == round);
        cancel(&pending);
    }
    stop = true;
    pthread_join(solver, NULL);
}

static void *receive_one(void *status) {
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 7, WORLD, status);
    return NULL;
}

CASE(every_thread_advances_while_one_blocks_and_one_polls, .ranks = 2, .threaded = true) {
    MPI_Comm solvers;
    MPI_Request pending;
    pthread_t solver, listener;
    MPI_Comm_dup(WORLD, &solvers);
    MPI_Irecv(NULL, 0, MPI_INT, !rank, NEVER, WORLD, &pending);
    pthread_create(&listener, NULL, receive_one, IGNORE);
    pthread_create(&solver, NULL, solve, &solvers);
    while (laps < rounds(300, 5000)) test_in_vain(&pending, 1);
    cancel(&pending);
    MPI_Barrier(WORLD);
    stop = true;
    MPI_Send(NULL, 0, MPI_INT, !rank, 7, WORLD);
    pthread_join(solver, NULL);
    pthread_join(listener, NULL);
}

static MPI_Request awaited;
static MPI_Status outcome;

static void *await(void *unused) {
    MPI_Wait(&awaited, &outcome);
    return unused;
}

/* Gives a copy of the handle, once a thread has had time to fall asleep on it. */
static MPI_Request leave_to(pthread_t *waiter) {
    MPI_Request copy = awaited;
    pthread_create(waiter, NULL, await, NULL);
    usleep(100000);
    return copy;
}

static int tag_it(void *state, MPI_Status *status) {
    status->MPI_TAG = *(int *)state;
    return MPI_SUCCESS;
}

CASE(a_sleeping_wait_is_woken_by_a_cancel_a_send_or_a_completion, .threaded = true) {
    pthread_t waiter;
    int cancelled, tag = 42;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &awaited);
    MPI_Cancel(&(MPI_Request){leave_to(&waiter)});
    CHECK(!pthread_join(waiter, NULL) && !MPI_Test_cancelled(&outcome, &cancelled) && cancelled);

    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &awaited);
    leave_to(&waiter);
    MPI_Send(NULL, 0, MPI_INT, 0, 7, WORLD);
    CHECK(!pthread_join(waiter, NULL) && outcome.MPI_TAG == 7);

    MPI_Grequest_start(tag_it, NULL, NULL, &tag, &awaited);
    MPI_Grequest_complete(leave_to(&waiter));
    CHECK(!pthread_join(waiter, NULL) && outcome.MPI_TAG == 42);
}
