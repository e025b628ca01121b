/* Each mistake gives its error class, with a string that names the value. */
#include "check.h"

static int value, flag;
static MPI_Request request;

CASE(bad_ranks_tags_and_counts_are_refused, .ranks = 2) {
    return_errors();
    FAILS(MPI_Send(&value, 1, MPI_INT, 2, 0, WORLD), MPI_ERR_RANK, "MPI_Send: destination 2");
    FAILS(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK, "destination -2");
    FAILS(MPI_Irecv(&value, 1, MPI_INT, -7, 0, WORLD, &request), MPI_ERR_RANK, "source -7");
    FAILS(MPI_Probe(2, 0, WORLD, IGNORE), MPI_ERR_RANK, "source 2");
    FAILS(MPI_Bcast(&value, 1, MPI_INT, 2, WORLD), MPI_ERR_ROOT, "root 2");
    FAILS(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "tag -1");
    FAILS(MPI_Recv(&value, 1, MPI_INT, 0, -5, WORLD, IGNORE), MPI_ERR_TAG, "tag -5");
    FAILS(MPI_Send(&value, -3, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "count is -3");
    FAILS(MPI_Send_c(&value, 1ll << 62, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "4611686018427387904 elements");
    FAILS(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "count is -1");
    FAILS(MPI_Comm_split(WORLD, -4, 0, &value), MPI_ERR_ARG, "color -4");
}

CASE(a_refused_sendrecv_starts_neither_half, .ranks = 1) {
    return_errors();
    FAILS(MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &value, 1, MPI_INT, 5, 0, WORLD, IGNORE), MPI_ERR_RANK, "5");
    MPI_Iprobe(0, 0, WORLD, &flag, IGNORE);
    CHECK(!flag);
    FAILS(MPI_Sendrecv(&rank, 1, MPI_INT, 5, 0, &value, 1, MPI_INT, 0, 0, WORLD, IGNORE), MPI_ERR_RANK, "5");
    MPI_Isend(&rank, 1, MPI_INT, 0, 0, WORLD, &request);
    CHECK(MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE) == MPI_SUCCESS);
    MPI_Wait(&request, IGNORE);
}

CASE(null_and_misplaced_pointers_are_refused, .ranks = 1) {
    return_errors();
    FAILS(MPI_Send(NULL, 2, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "buf is a null pointer");
    FAILS(MPI_Allreduce(&value, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER,
          "recvbuf is MPI_IN_PLACE");
    FAILS(MPI_Allreduce(&value, &value, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "overlaps");
    FAILS(MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "request is a null pointer");
    FAILS(MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "status is a null pointer");
    FAILS(MPI_Waitall(1, NULL, MPI_STATUSES_IGNORE), MPI_ERR_ARG, "array_of_requests is a null pointer");
    FAILS(MPI_Get_count(IGNORE, MPI_INT, &value), MPI_ERR_ARG, "MPI_STATUS_IGNORE");
    FAILS(MPI_Get_processor_name(NULL, &value), MPI_ERR_ARG, "name is a null pointer");
}

CASE(bad_communicators_are_refused, .ranks = 1) {
    MPI_Comm comm, freed, world = WORLD;
    return_errors();
    MPI_Comm_dup(WORLD, &comm);
    freed = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_dup(WORLD, &comm);
    FAILS(MPI_Barrier(freed), MPI_ERR_COMM, "has been freed");
    FAILS(MPI_Comm_free(&freed), MPI_ERR_COMM, "has been freed");
    FAILS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "0x04000000 is not a valid communicator: it is the null");
    FAILS(MPI_Barrier(MPI_INT), MPI_ERR_COMM, "datatype");
    FAILS(MPI_Barrier(0), MPI_ERR_COMM, "0x00000000");
    FAILS(MPI_Comm_free(&world), MPI_ERR_COMM, "MPI_COMM_WORLD is predefined");
    FAILS(MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ERRHANDLER, "null");
}

CASE(bad_datatypes_and_operations_are_refused, .ranks = 1) {
    MPI_Datatype type, freed, predefined = MPI_INT;
    return_errors();
    MPI_Type_contiguous(1, MPI_INT, &type);
    FAILS(MPI_Send(&value, 1, type, 0, 0, WORLD), MPI_ERR_TYPE, "has not been committed");
    MPI_Type_commit(&type);
    FAILS(MPI_Allreduce(&rank, &value, 1, type, MPI_MINLOC, WORLD), MPI_ERR_OP, "derived datatype");
    freed = type;
    MPI_Type_free(&type);
    FAILS(MPI_Send(&value, 1, freed, 0, 0, WORLD), MPI_ERR_TYPE, "has been freed");
    FAILS(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE, "null");
    FAILS(MPI_Send(&value, 1, WORLD, 0, 0, WORLD), MPI_ERR_TYPE, "communicator");
    FAILS(MPI_Send(&value, 1, 0, 0, 0, WORLD), MPI_ERR_TYPE, "0x00000000");
    FAILS(MPI_Type_free(&predefined), MPI_ERR_TYPE, "MPI_INT is predefined");
    FAILS(MPI_Type_vector(1, -2, 1, MPI_INT, &type), MPI_ERR_COUNT, "blocklength is -2");
    FAILS(MPI_Type_create_hvector(9, 1, INT64_MAX / 2, MPI_INT, &type), MPI_ERR_COUNT, "overflow");
    FAILS(MPI_Allreduce(&rank, &value, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP,
          "MPI_BAND is not defined for MPI_FLOAT");
    FAILS(MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP, "null");
    FAILS(MPI_Allgather(&rank, 1, MPI_INT, &value, 1, MPI_SHORT, WORLD), MPI_ERR_TRUNCATE,
          "4 bytes as sent but 2");
}

CASE(bad_requests_and_messages_are_refused, .ranks = 1) {
    MPI_Request stale, null = MPI_REQUEST_NULL, wrong = WORLD, unborn = (MPI_Request)0xafffffff;
    MPI_Message message, received;
    return_errors();
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    stale = request;
    MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    MPI_Wait(&request, IGNORE);
    FAILS(MPI_Wait(&stale, IGNORE), MPI_ERR_REQUEST, "has been freed");
    FAILS(MPI_Test(&unborn, &flag, IGNORE), MPI_ERR_REQUEST, "0xafffffff");
    FAILS(MPI_Waitall(1, &wrong, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "communicator");
    FAILS(MPI_Waitany(1, &wrong, &value, IGNORE), MPI_ERR_REQUEST, "communicator");
    FAILS(MPI_Cancel(&null), MPI_ERR_REQUEST, "null");
    FAILS(MPI_Request_free(&null), MPI_ERR_REQUEST, "null");

    MPI_Isend(&rank, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
    received = message;
    FAILS(MPI_Mrecv(&value, -1, MPI_INT, &message, IGNORE), MPI_ERR_COUNT, "-1");
    CHECK(MPI_Mrecv(&value, 1, MPI_INT, &message, IGNORE) == MPI_SUCCESS);
    FAILS(MPI_Mrecv(&value, 1, MPI_INT, &received, IGNORE), MPI_ERR_REQUEST, "has been freed");
    FAILS(MPI_Mrecv(&value, 1, MPI_INT, &message, IGNORE), MPI_ERR_REQUEST, "null");
    MPI_Wait(&request, IGNORE);
}

CASE(bad_allocations_are_refused, .ranks = 1) {
    void *memory;
    return_errors();
    FAILS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_ARG, "size is -1");
    FAILS(MPI_Alloc_mem(1l << 62, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM, "4611686018427387904");
    FAILS(MPI_Alloc_mem(1, WORLD, &memory), MPI_ERR_INFO, "communicator");
    FAILS(MPI_Free_mem(&value), MPI_ERR_BASE, "MPI_Alloc_mem");
}

CASE(truncation_fills_the_buffer_and_no_more, .ranks = 2) {
    return_errors();
    for (int count = 3; count < 1 << 21; count *= 23) {
        int *values = counting(count, rank);
        char length[32];
        MPI_Status status;
        snprintf(length, sizeof length, "%zu", count * sizeof *values);
        if (rank == 1) {
            CHECK(MPI_Send(values, count, MPI_INT, 0, 6, WORLD) == MPI_SUCCESS);
        } else {
            FAILS(MPI_Recv(values, count - 1, MPI_INT, 1, 6, WORLD, &status), MPI_ERR_TRUNCATE, length);
            CHECK(counts_from(values, count - 1, 1) && values[count - 1] == count - 1);
            CHECK(status.MPI_SOURCE == 1 && status.MPI_TAG == 6);
        }
        free(values);
    }
}

CASE(a_failure_among_several_requests_is_in_its_status, .ranks = 1) {
    return_errors();
    for (int way = 0; way < 3; way++) {
        MPI_Request requests[3];
        MPI_Status statuses[3];
        int in[3], indices[3];
        memset(statuses, 7, sizeof statuses);
        for (int i = 0; i < 3; i++) MPI_Irecv(&in[i], i != 1, MPI_INT, 0, i, WORLD, &requests[i]);
        for (int i = 0; i < 3; i++) MPI_Ssend(&i, 1, MPI_INT, 0, i, WORLD);
        FAILS(way == 0   ? MPI_Waitall(3, requests, statuses)
              : way == 1 ? MPI_Testall(3, requests, &flag, statuses)
                         : MPI_Waitsome(3, requests, &value, indices, statuses),
              MPI_ERR_IN_STATUS, "request 1");
        CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[2].MPI_ERROR == MPI_SUCCESS && in[2] == 2);
        FAILS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE, "4");
        for (int i = 0; i < 3; i++) CHECK(requests[i] == MPI_REQUEST_NULL);
    }
}

CASE(an_old_error_code_keeps_its_class, .ranks = 1) {
    return_errors();
    int first = MPI_Send(&value, 1, MPI_INT, 77, 0, WORLD);
    FAILS(MPI_Send(&value, 1, MPI_INT, 88, 0, WORLD), MPI_ERR_RANK, "88");
    FAILS(first, MPI_ERR_RANK, "77");
    for (int i = 0; i < 10000; i++) MPI_Barrier(MPI_COMM_NULL);
    FAILS(first, MPI_ERR_RANK, "a rank is not valid");
    FAILS(MPI_ERR_PORT, MPI_ERR_PORT, "port");
    FAILS(MPI_SUCCESS, MPI_SUCCESS, "no error");
    FAILS(MPI_Error_class(-9, &value), MPI_ERR_ARG, "-9");
}
