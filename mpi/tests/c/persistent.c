/* Persistent requests and buffered sends. */
#include "check.h"

CASE(persistent_requests_repeat_after_their_type_and_communicator_are_freed, .ranks = 2) {
    typeof(MPI_Send_init) *modes[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    MPI_Buffer_attach((char[999]){0}, 999);
    for (int mode = 0; mode < LENGTH(modes); mode++) {
        MPI_Datatype ends = committed_vector(2, 1, 2, MPI_INT);
        MPI_Request requests[2];
        MPI_Status statuses[2] = {0};
        MPI_Comm comm;
        int out[3], in[2];
        MPI_Comm_dup(WORLD, &comm);
        MPI_Recv_init(in, 2, MPI_INT, !rank, 5, comm, &requests[0]);
        modes[mode](out, 1, ends, !rank, 5, comm, &requests[1]);
        MPI_Type_free(&ends);
        MPI_Comm_free(&comm);
        for (int round = 0; round < 9; round++) {
            out[0] = round, out[2] = rank;
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, round % 2 ? statuses : MPI_STATUSES_IGNORE);
            CHECK(in[0] == round && in[1] == !rank && (round % 2 == 0 || statuses[0].MPI_TAG == 5));
        }
        for (int i = 0; i < 2; i++) CHECK(!MPI_Request_free(&requests[i]) && requests[i] == MPI_REQUEST_NULL);
    }
    MPI_Buffer_detach(&(void *){0}, &(int){0});
}

CASE(an_inactive_request_counts_as_null_and_an_active_one_cannot_restart, .ranks = 1) {
    MPI_Request request;
    MPI_Status status;
    int index, flag;
    return_errors();
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 3, SELF, &request);
    MPI_Request original = request;
    CHECK(!MPI_Waitany(1, &request, &index, &status) && index == MPI_UNDEFINED);
    CHECK(!MPI_Waitsome(1, &request, &flag, &index, &status) && flag == MPI_UNDEFINED);
    MPI_Start(&request);
    FAILS(MPI_Start(&request), MPI_ERR_REQUEST, "has been started");
    CHECK(!MPI_Request_get_status(request, &flag, &status) && !flag);
    MPI_Rsend(NULL, 0, MPI_INT, 0, 3, SELF);
    while (!flag) MPI_Request_get_status(request, &flag, &status);
    CHECK(status.MPI_TAG == 3 && !MPI_Test(&request, &flag, &status) && status.MPI_TAG == 3);
    MPI_Start(&request);
    MPI_Cancel(&request);
    CHECK(!MPI_Wait(&request, &status) && !MPI_Test_cancelled(&status, &flag) && flag && request == original);
    MPI_Request_free(&request);
    FAILS(MPI_Start(&original), MPI_ERR_REQUEST, "freed");
}

CASE(a_buffered_send_needs_room_but_no_receiver, .ranks = 2) {
    enum { COUNT = 3 << 20, ROOM = COUNT * sizeof(int) + MPI_BSEND_OVERHEAD };
    int *values = counting(COUNT, 0), size;
    void *buffer = malloc(ROOM), *detached;
    return_errors();
    if (rank == 0) {
        FAILS(MPI_Bsend(values, 1, MPI_INT, 1, 0, WORLD), MPI_ERR_BUFFER, "no buffer is attached");
        MPI_Buffer_attach(buffer, ROOM);
        CHECK(!MPI_Bsend(values, COUNT, MPI_INT, 1, 0, WORLD));
        FAILS(MPI_Bsend(values, COUNT, MPI_INT, 1, 0, WORLD), MPI_ERR_BUFFER, "do not fit");
    }
    memset(values, 0, COUNT * sizeof(int));
    MPI_Barrier(WORLD);
    if (rank == 0) CHECK(!MPI_Buffer_detach(&detached, &size) && detached == buffer && size == ROOM);
    else CHECK(!MPI_Recv(values, COUNT, MPI_INT, 0, 0, WORLD, IGNORE) && counts_from(values, COUNT, 0));
    free(buffer);
}
