/* Making and freeing communicators, from one thread and from many. */
#include "check.h"

#include <pthread.h>

CASE(a_duplicate_has_its_own_messages, .ranks = 2) {
    MPI_Comm comms[2] = {WORLD};
    MPI_Request requests[2];
    int out[2] = {0, 1}, in;
    MPI_Comm_dup(WORLD, &comms[1]);
    for (int i = 0; i < 2; i++) MPI_Isend(&out[i], 1, MPI_INT, !rank, 0, comms[i], &requests[i]);
    for (int i = 1; i >= 0; i--) {
        MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], IGNORE);
        CHECK(in == i);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comms[1]);
    CHECK(comms[1] == MPI_COMM_NULL);
}

CASE(split_groups_by_color_and_orders_by_key, .ranks = 5) {
    MPI_Comm part;
    int size, place, members[2], other;
    MPI_Status status;
    MPI_Comm_split(WORLD, rank == 4 ? MPI_UNDEFINED : rank % 2, -rank, &part);
    CHECK((part == MPI_COMM_NULL) == (rank == 4));
    if (rank == 4) return;
    MPI_Comm_size(part, &size);
    MPI_Comm_rank(part, &place);
    CHECK(size == 2 && place == (rank < 2));
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, part);
    CHECK(members[0] == rank % 2 + 2 && members[1] == rank % 2);
    MPI_Sendrecv(&rank, 1, MPI_INT, !place, 0, &other, 1, MPI_INT, MPI_ANY_SOURCE, 0, part, &status);
    CHECK(other == (rank ^ 2) && status.MPI_SOURCE == !place);
    MPI_Comm_free(&part);
}

CASE(a_hundred_thousand_communicators_can_be_held, .ranks = 2) {
    enum { HELD = 100000 };
    static MPI_Comm comms[HELD];
    for (int i = 0; i < HELD; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < HELD; i += 997) {
        int value = i + rank;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, comms[i], IGNORE);
        CHECK(value == i + !rank);
    }
    for (int i = 0; i < HELD; i++) MPI_Comm_free(&comms[i]);
}

CASE(a_communicator_can_be_made_however_fragmented_the_others_are, .ranks = 3) {
    enum { HELD = 6000 };
    static MPI_Comm comms[HELD];
    MPI_Comm copy;
    for (int i = 0; i < HELD; i++) MPI_Comm_dup(SELF, &comms[i]);
    for (int i = rank; i < HELD; i += ranks) MPI_Comm_free(&comms[i]);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Barrier(copy);
}

CASE(communicators_have_names, .ranks = 1) {
    char name[MPI_MAX_OBJECT_NAME], wordy[300] = "";
    int length;
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_name(WORLD, name, &length);
    CHECK(!strcmp(name, "MPI_COMM_WORLD") && length == 14);
    MPI_Comm_get_name(copy, name, &length);
    CHECK(!*name && length == 0);
    MPI_Comm_set_name(copy, memset(wordy, 'n', sizeof wordy - 1));
    MPI_Comm_get_name(copy, name, &length);
    CHECK(length == MPI_MAX_OBJECT_NAME - 1 && !strncmp(name, wordy, length) && !name[length]);
}

CASE(the_predefined_attributes_can_be_read, .ranks = 1) {
    int *value, flag;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &flag);
    CHECK(flag && *value >= 32767);
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, *value, NULL, 0, MPI_INT, 0, *value, WORLD, IGNORE);
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &value, &flag);
    CHECK(flag && *value == 0);
    MPI_Comm_get_attr(WORLD, MPI_UNIVERSE_SIZE, &value, &flag);
    CHECK(!flag);
    return_errors();
    FAILS(MPI_Comm_get_attr(WORLD, 7, &value, &flag), MPI_ERR_KEYVAL, "0x7");
}

CASE(groups_and_communicators_compare_by_members_and_order, .ranks = 3) {
    MPI_Comm copy, reversed;
    MPI_Group world, backwards, self;
    int result, from[] = {0, 1, 2, MPI_PROC_NULL}, to[4];
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm others[] = {[MPI_IDENT] = WORLD, [MPI_CONGRUENT] = copy, [MPI_SIMILAR] = reversed, [MPI_UNEQUAL] = SELF};
    for (int i = 0; i < LENGTH(others); i++) CHECK(!MPI_Comm_compare(WORLD, others[i], &result) && result == i);
    MPI_Comm_group(WORLD, &world);
    MPI_Comm_group(reversed, &backwards);
    MPI_Comm_group(SELF, &self);
    CHECK(!MPI_Group_compare(world, backwards, &result) && result == MPI_SIMILAR);
    CHECK(!MPI_Group_rank(backwards, &result) && result == 2 - rank);
    CHECK(!MPI_Group_rank(MPI_GROUP_EMPTY, &result) && result == MPI_UNDEFINED);
    MPI_Group_translate_ranks(world, 4, from, self, to);
    CHECK(to[rank] == 0 && to[(rank + 1) % 3] == MPI_UNDEFINED && to[3] == MPI_PROC_NULL);
    return_errors();
    FAILS(MPI_Group_translate_ranks(self, 2, from, world, to), MPI_ERR_RANK, "no rank 1");
    MPI_Group_free(&world);
    FAILS(MPI_Group_size(world, &result), MPI_ERR_GROUP, "null handle");
}

CASE(a_request_keeps_the_handler_of_its_freed_communicator, .ranks = 2) {
    MPI_Comm parent, child;
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    MPI_Comm_dup(parent, &child);
    MPI_Comm_get_errhandler(child, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
    if (rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, child, &request);
        MPI_Comm_free(&child);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) FAILS(MPI_Wait(&request, IGNORE), MPI_ERR_TRUNCATE, "MPI_Wait");
    else MPI_Send(&rank, 1, MPI_INT, 0, 0, child);
}

static void *churn(void *parent) {
    for (int round = 0; round < 200; round++) {
        MPI_Comm comm;
        MPI_Datatype ends = committed_vector(2, 1, 2, MPI_INT);
        int values[3] = {rank, -1, round}, sum = 1;
        MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
        MPI_Sendrecv_replace(values, 1, ends, !rank, 0, !rank, 0, comm, IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK(values[0] == !rank && values[2] == round && sum == 2);
        MPI_Type_free(&ends);
        MPI_Comm_free(&comm);
    }
    return NULL;
}

CASE(threads_make_use_and_free_objects_at_once, .ranks = 2, .bare = true) {
    enum { THREADS = 4 };
    MPI_Comm parents[THREADS];
    pthread_t threads[THREADS];
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    CHECK(level == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(WORLD, &parents[i]);
        pthread_create(&threads[i], NULL, churn, &parents[i]);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Finalize();
}
