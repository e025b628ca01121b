/* Testing, waiting for, cancelling and freeing requests. */
#include "programs.h"

enum { SLOTS = 4, HOLE = 1 };

static MPI_Request requests[SLOTS];
static MPI_Status statuses[SLOTS];
static int values[SLOTS];

/* Posts a receive from this rank in every slot but one, tagged with the slot's number. */
static void post_receives(void) {
    for (int i = 0; i < SLOTS; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (i != HOLE) MPI_Irecv(&values[i], 1, MPI_INT, rank, i, WORLD, &requests[i]);
    }
}

static void satisfy(int slot) { MPI_Ssend(&slot, 1, MPI_INT, rank, slot, WORLD); }

static bool completed(int slot, const MPI_Status *status) {
    return requests[slot] == MPI_REQUEST_NULL && values[slot] == slot && status->MPI_TAG == slot;
}

static bool is_empty(const MPI_Status *status) {
    return status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG &&
           !count_of(status, MPI_INT);
}

CASE(test_completes_a_request_only_once_it_is_done, .ranks = 1) {
    int done;
    post_receives();
    MPI_Test(&requests[2], &done, statuses);
    CHECK(!done && requests[2] != MPI_REQUEST_NULL);
    satisfy(2);
    while (!done) MPI_Test(&requests[2], &done, statuses);
    CHECK(completed(2, statuses));
    MPI_Test(&requests[2], &done, statuses);
    CHECK(done && is_empty(statuses));
    satisfy(0), satisfy(3);
    MPI_Waitall(SLOTS, requests, MPI_STATUSES_IGNORE);
}

CASE(any_picks_the_request_that_is_done, .ranks = 1) {
    int index, done;
    post_receives();
    MPI_Testany(SLOTS, requests, &index, &done, statuses);
    CHECK(!done && index == MPI_UNDEFINED);
    satisfy(3);
    while (!done) MPI_Testany(SLOTS, requests, &index, &done, statuses);
    CHECK(index == 3 && completed(3, statuses));
    for (int slot = 2; slot >= 0; slot -= 2) {
        satisfy(slot);
        MPI_Waitany(SLOTS, requests, &index, statuses);
        CHECK(index == slot && completed(slot, statuses));
    }
    MPI_Waitany(SLOTS, requests, &index, statuses);
    CHECK(index == MPI_UNDEFINED && is_empty(statuses));
    MPI_Testany(0, NULL, &index, &done, IGNORE);
    CHECK(done && index == MPI_UNDEFINED);
}

CASE(some_collects_every_request_that_is_done, .ranks = 1) {
    int count, indices[SLOTS];
    post_receives();
    MPI_Testsome(SLOTS, requests, &count, indices, statuses);
    CHECK(count == 0);
    satisfy(3), satisfy(2);
    MPI_Waitsome(SLOTS, requests, &count, indices, statuses);
    CHECK(count == 2 && completed(indices[0], &statuses[0]) && completed(indices[1], &statuses[1]));
    satisfy(0);
    MPI_Testsome(SLOTS, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK(count == 1 && indices[0] == 0);
    MPI_Waitsome(SLOTS, requests, &count, indices, statuses);
    CHECK(count == MPI_UNDEFINED);
}

CASE(testall_completes_all_or_none, .ranks = 1) {
    int done;
    post_receives();
    satisfy(0), satisfy(2);
    MPI_Testall(SLOTS, requests, &done, statuses);
    CHECK(!done && requests[0] != MPI_REQUEST_NULL);
    satisfy(3);
    while (!done) MPI_Testall(SLOTS, requests, &done, statuses);
    for (int i = 0; i < SLOTS; i++) CHECK(i == HOLE ? is_empty(&statuses[i]) : completed(i, &statuses[i]));
}

CASE(every_way_of_completing_makes_progress, .ranks = 2) {
    enum { COUNT = 100000 };
    for (int way = 0; way < 7; way++) {
        int *data = counting(COUNT, rank * way), done, index;
        MPI_Request request;
        if (rank == 1) MPI_Issend(data, COUNT, MPI_INT, 0, 0, WORLD, &request);
        else MPI_Irecv(data, COUNT, MPI_INT, 1, 0, WORLD, &request);
        if (way == 0) MPI_Waitany(1, &request, &index, IGNORE);
        if (way == 1) MPI_Waitsome(1, &request, &done, &index, statuses);
        if (way == 2) MPI_Waitall(1, &request, statuses);
        while (request != MPI_REQUEST_NULL) {
            CHECK(way > 2);
            if (way == 3) MPI_Test(&request, &done, IGNORE);
            if (way == 4) MPI_Testany(1, &request, &index, &done, IGNORE);
            if (way == 5) MPI_Testsome(1, &request, &done, &index, statuses);
            if (way == 6) MPI_Testall(1, &request, &done, statuses);
        }
        CHECK(counts_from(data, COUNT, way));
        free(data);
    }
}

CASE(only_an_unmatched_receive_is_cancelled, .ranks = 1) {
    int cancelled;
    post_receives();
    satisfy(2);
    for (int i = 0; i < SLOTS; i++) {
        if (i != HOLE) MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], statuses);
        MPI_Test_cancelled(statuses, &cancelled);
        CHECK(cancelled == (i == 0 || i == 3));
    }
    CHECK(values[2] == 2);
}

CASE(a_probed_send_to_oneself_can_be_cancelled, .ranks = 1) {
    int done, cancelled;
    MPI_Issend(NULL, 0, MPI_INT, 0, 0, WORLD, requests);
    MPI_Probe(0, 0, WORLD, IGNORE);
    MPI_Cancel(requests);
    /* The library's own thread may have had the lane just then. */
    EVENTUALLY(!MPI_Request_get_status(requests[0], &done, statuses) && done);
    CHECK(!MPI_Test_cancelled(statuses, &cancelled) && cancelled);
    CHECK(!MPI_Iprobe(0, 0, WORLD, &done, IGNORE) && !done);
    MPI_Request_free(requests);
}

CASE(a_freed_send_is_still_delivered, .ranks = 2) {
    enum { COUNT = 1 << 20 };
    int *data = counting(COUNT, rank);
    for (int count = 1; count <= COUNT; count *= 32) {
        if (rank == 1) {
            MPI_Isend(data, count, MPI_INT, 0, 0, WORLD, requests);
            MPI_Request_free(requests);
            CHECK(requests[0] == MPI_REQUEST_NULL);
        } else {
            MPI_Recv(data, count, MPI_INT, 1, 0, WORLD, IGNORE);
            CHECK(counts_from(data, count, 1));
        }
    }
    MPI_Barrier(WORLD);
}
