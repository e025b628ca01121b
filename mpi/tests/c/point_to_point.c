/* Sends, receives and probes. */
#include "check.h"

enum { LARGE = 1 << 20 };

CASE(every_send_mode_delivers_every_size, .ranks = 2) {
    for (int count = 0; count < 2 * LARGE; count = count * 3 + 1) {
        for (int mode = 0; mode < 4; mode++) {
            int *values = counting(count + 1, rank ? -count : mode);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Status status = {.MPI_ERROR = 1234};
            if (rank == 1) {
                MPI_Recv(values, count + 1, MPI_INT, 0, mode, WORLD, &status);
                CHECK(counts_from(values, count, mode) && values[count] == 0);
                CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == mode && status.MPI_ERROR == 1234);
                CHECK(count_of(&status, MPI_INT) == count);
            } else if (mode == 0) MPI_Send(values, count, MPI_INT, 1, mode, WORLD);
            else if (mode == 1) MPI_Ssend(values, count, MPI_INT, 1, mode, WORLD);
            else if (mode == 2) MPI_Isend(values, count, MPI_INT, 1, mode, WORLD, &request);
            else MPI_Issend_c(values, count, MPI_INT, 1, mode, WORLD, &request);
            MPI_Wait(&request, IGNORE);
            CHECK(request == MPI_REQUEST_NULL);
            free(values);
        }
    }
}

CASE(a_synchronous_send_waits_for_its_receive, .ranks = 2) {
    int value = rank, done;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Issend(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    else MPI_Probe(0, 0, WORLD, IGNORE);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &done, IGNORE);
    CHECK(done == (rank == 1));
    MPI_Barrier(WORLD);
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Wait(&request, IGNORE);
    CHECK(value == 0);
}

CASE(wildcards_report_the_sender_and_keep_its_order, .ranks = 4) {
    enum { EACH = 100 };
    int next[4] = {0};
    for (int i = 0; rank > 0 && i < EACH; i++) MPI_Send(&rank, 1, MPI_INT, 0, INT32_MAX - i, WORLD);
    for (int i = 0, sender; rank == 0 && i < 3 * EACH; i++) {
        MPI_Status status;
        MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        CHECK(status.MPI_SOURCE == sender && status.MPI_TAG == INT32_MAX - next[sender]++);
    }
}

CASE(sendrecv_shifts_a_ring_without_deadlock, .ranks = 3) {
    int right = (rank + 1) % ranks, left = (rank + 2) % ranks;
    int *out = counting(LARGE, rank), *in = counting(LARGE, -1);
    MPI_Status status;
    MPI_Sendrecv(out, LARGE, MPI_INT, right, rank, in, LARGE, MPI_INT, left, left, WORLD, &status);
    CHECK(counts_from(in, LARGE, left) && status.MPI_SOURCE == left);
    MPI_Sendrecv_replace(in, LARGE, MPI_INT, left, 0, right, 0, WORLD, &status);
    CHECK(counts_from(in, LARGE, rank) && status.MPI_SOURCE == right);
}

CASE(a_rank_can_send_to_itself, .ranks = 2) {
    int *out = counting(LARGE, 5), *in = counting(LARGE, 0);
    MPI_Sendrecv(out, LARGE, MPI_INT, 0, 0, in, LARGE, MPI_INT, 0, 0, MPI_COMM_SELF, IGNORE);
    CHECK(counts_from(in, LARGE, 5));
}

static void check_from_nobody(MPI_Status *status) {
    CHECK(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG);
    CHECK(count_of(status, MPI_INT) == 0);
    memset(status, 7, sizeof *status);
}

CASE(the_null_process_sends_and_receives_nothing, .ranks = 1) {
    int value = 3, flag = 0;
    MPI_Status status;
    MPI_Request request;
    MPI_Message message;
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    check_from_nobody(&status);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, &status);
    check_from_nobody(&status);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, WORLD, &status);
    check_from_nobody(&status);
    MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &flag, &status);
    check_from_nobody(&status);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    check_from_nobody(&status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    check_from_nobody(&status);
    CHECK(message == MPI_MESSAGE_NULL && value == 3 && flag);
}

CASE(a_probe_describes_a_message_and_leaves_it, .ranks = 2) {
    int *values = counting(LARGE, rank), found;
    MPI_Status status;
    if (rank == 1) MPI_Send(values, LARGE, MPI_INT, 0, 4, WORLD);
    if (rank == 1) return;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_SOURCE == 1 && status.MPI_TAG == 4 && count_of(&status, MPI_INT) == LARGE);
    MPI_Iprobe(1, 5, WORLD, &found, IGNORE);
    CHECK(!found);
    MPI_Iprobe(1, 4, WORLD, &found, IGNORE);
    CHECK(found);
    MPI_Recv(values, LARGE, MPI_INT, 1, 4, WORLD, IGNORE);
    CHECK(counts_from(values, LARGE, 1));
}

CASE(a_matched_probe_takes_its_message_out_of_the_queue, .ranks = 2) {
    int *large = counting(LARGE, rank), small = rank, found = 0;
    MPI_Message first, second;
    MPI_Request request;
    MPI_Status status;
    if (rank == 1) {
        MPI_Isend(large, LARGE, MPI_INT, 0, 0, WORLD, &request);
        MPI_Send(&small, 1, MPI_INT, 0, 0, WORLD);
    } else {
        MPI_Mprobe(1, 0, WORLD, &first, &status);
        CHECK(count_of(&status, MPI_INT) == LARGE);
        while (!found) MPI_Improbe(1, 0, WORLD, &found, &second, &status);
        CHECK(count_of(&status, MPI_INT) == 1);
        MPI_Iprobe(1, 0, WORLD, &found, IGNORE);
        CHECK(!found);
        MPI_Mrecv(&small, 1, MPI_INT, &second, &status);
        CHECK(status.MPI_SOURCE == 1);
        MPI_Imrecv(large, LARGE, MPI_INT, &first, &request);
        CHECK(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL);
    }
    MPI_Wait(&request, IGNORE);
    CHECK(small == 1 && counts_from(large, LARGE, 1));
}

CASE(a_count_that_is_not_whole_is_undefined, .ranks = 1) {
    char out[6] = {0}, in[8];
    MPI_Status status;
    MPI_Sendrecv(out, 6, MPI_BYTE, 0, 0, in, 8, MPI_BYTE, 0, 0, WORLD, &status);
    CHECK(count_of(&status, MPI_SHORT) == 3 && count_of(&status, MPI_INT) == MPI_UNDEFINED);
}
