/* Requests that the program carries out itself. */
#include "check.h"

typedef struct {
    int queries, frees, cancels, error;
} Calls;

static int query(void *state, MPI_Status *status) {
    Calls *calls = state;
    calls->queries++;
    MPI_Status_set_cancelled(status, calls->cancels);
    MPI_Status_set_elements(status, committed_vector(2, 1, 2, MPI_INT), 6);
    return calls->error;
}

static int release(void *state) { return ((Calls *)state)->frees++; }

static int cancel(void *state, int complete) {
    ((Calls *)state)->cancels++;
    return complete;
}

CASE(a_generalized_request_ends_only_when_completed, .ranks = 1) {
    Calls calls = {0};
    MPI_Request requests[2];
    MPI_Status status;
    int flag, index;
    MPI_Irecv(NULL, 0, MPI_INT, 0, MPI_ANY_TAG, SELF, &requests[0]);
    MPI_Grequest_start(query, release, cancel, &calls, &requests[1]);
    MPI_Cancel(&requests[1]);
    CHECK(!MPI_Testany(2, requests, &index, &flag, IGNORE) && !flag && calls.cancels == 1);
    MPI_Grequest_complete(requests[1]);
    CHECK(!MPI_Testany(2, requests, &index, &flag, &status) && index == 1 && requests[1] == MPI_REQUEST_NULL);
    CHECK(calls.queries == 1 && calls.frees == 1 && count_of(&status, MPI_INT) == 6);
    CHECK(!MPI_Test_cancelled(&status, &flag) && flag);
    return_errors();
    FAILS(MPI_Grequest_complete(requests[0]), MPI_ERR_REQUEST, "not a generalized request");
}

CASE(a_generalized_request_is_released_once_both_freed_and_completed, .ranks = 1) {
    for (int freed_first = 0; freed_first < 2; freed_first++) {
        Calls calls = {0};
        MPI_Request request;
        MPI_Grequest_start(query, release, cancel, &calls, &request);
        MPI_Request copy = request;
        if (freed_first) MPI_Request_free(&request);
        CHECK(calls.frees == 0);
        MPI_Grequest_complete(copy);
        if (!freed_first) MPI_Request_free(&request);
        CHECK(calls.frees == 1 && calls.queries == 0);
    }
}

CASE(a_generalized_requests_callbacks_run_even_if_its_status_is_ignored, .ranks = 1) {
    Calls calls = {0};
    MPI_Request request;
    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Grequest_complete(request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    CHECK(calls.queries == 1 && calls.frees == 1);
}

CASE(a_callbacks_error_code_is_passed_on, .ranks = 1) {
    Calls calls[2] = {{.error = MPI_ERR_IO}, {.error = MPI_ERR_QUOTA}};
    MPI_Request requests[2];
    MPI_Status status;
    return_errors();
    for (int i = 0; i < 2; i++) {
        MPI_Grequest_start(query, release, cancel, &calls[i], &requests[i]);
        MPI_Grequest_complete(requests[i]);
    }
    FAILS(MPI_Grequest_complete(requests[0]), MPI_ERR_REQUEST, "already");
    CHECK(MPI_Wait(&requests[0], IGNORE) == MPI_ERR_IO && calls[0].frees == 1);
    FAILS(MPI_Waitall(1, &requests[1], &status), MPI_ERR_IN_STATUS, "");
    CHECK(status.MPI_ERROR == MPI_ERR_QUOTA);
}
