/* Predefined and derived datatypes. */
#include "check.h"
#include "predefined.h"

static bool measures(MPI_Datatype type, int size, MPI_Aint lower_bound, MPI_Aint extent) {
    int got_size;
    MPI_Aint got_lower_bound, got_extent;
    MPI_Type_size(type, &got_size);
    MPI_Type_get_extent(type, &got_lower_bound, &got_extent);
    return got_size == size && got_lower_bound == lower_bound && got_extent == extent;
}

CASE(predefined_types_measure_as_their_c_types, .ranks = 1) {
#define PLAIN(type, T) CHECK(measures(type, sizeof(T), 0, sizeof(T)));
#define PADDED(type, T) CHECK(measures(type, sizeof(T) + sizeof(int), 0, sizeof(PAIR(T))));
    INTEGERS(PLAIN) REALS(PLAIN) COMPLEXES(PLAIN) BOOLEANS(PLAIN) OTHERS(PLAIN) PAIRS(PADDED)
}

CASE(pairs_travel_without_their_padding, .ranks = 1) {
    PAIR(short) out[2] = {{1, 2}, {3, 4}}, in[2];
    MPI_Status status;
    memset(in, 9, sizeof in);
    MPI_Sendrecv(out, 2, MPI_SHORT_INT, 0, 0, in, 2, MPI_SHORT_INT, 0, 0, WORLD, &status);
    CHECK(in[0].value == 1 && in[0].index == 2 && in[1].value == 3 && in[1].index == 4);
    CHECK(((char *)in)[sizeof(short)] == 9 && count_of(&status, MPI_BYTE) == 12);
}

CASE(derived_types_have_the_standards_bounds, .ranks = 1) {
    MPI_Datatype backwards = committed_vector(3, 2, -4, MPI_INT), type;
    CHECK(measures(committed_vector(3, 2, 4, MPI_INT), 24, 0, 40));
    CHECK(measures(backwards, 24, -32, 40));
    CHECK(measures(committed_vector(0, 2, 4, MPI_INT), 0, 0, 0));
    CHECK(measures(committed_vector(3, 0, 4, MPI_INT), 0, 0, 0));
    CHECK(measures(committed_vector(3, 1, 0, MPI_INT), 12, 0, 4));
    MPI_Type_contiguous(2, backwards, &type);
    CHECK(measures(type, 48, -32, 80));
    MPI_Type_create_hvector(2, 1, 100, MPI_DOUBLE_INT, &type);
    CHECK(measures(type, 24, 0, 116));
}

CASE(a_column_arrives_as_a_row_and_back, .ranks = 2) {
    for (int rows = 1; rows < 1 << 20; rows *= 9) {
        MPI_Datatype column = committed_vector(rows, 1, 3, MPI_INT);
        int *values = counting(3 * rows, 0);
        if (rank == 0) {
            MPI_Send(values + 1, 1, column, 1, 0, WORLD);
            MPI_Recv(values + 2, 1, column, 1, 0, WORLD, IGNORE);
            for (int i = 0; i < 3 * rows; i++) CHECK(values[i] == i - (i % 3 == 2));
        } else {
            MPI_Recv(values, rows, MPI_INT, 0, 0, WORLD, IGNORE);
            for (int i = 0; i < rows; i++) CHECK(values[i] == 3 * i + 1);
            MPI_Send(values, rows, MPI_INT, 0, 0, WORLD);
        }
        MPI_Type_free(&column);
        CHECK(column == MPI_DATATYPE_NULL);
        free(values);
    }
}

CASE(nested_and_backward_types_send_in_typemap_order, .ranks = 1) {
    MPI_Datatype reversed = committed_vector(2, 1, -1, MPI_INT), nested = committed_vector(2, 1, 2, reversed);
    int *out = counting(12, 0), in[8], expected[8] = {1, 0, 5, 4, 7, 6, 11, 10};
    MPI_Type_free(&reversed);
    MPI_Sendrecv(out + 1, 2, nested, 0, 0, in, 8, MPI_INT, 0, 0, WORLD, IGNORE);
    CHECK(!memcmp(in, expected, sizeof in));
}

CASE(a_type_may_be_freed_while_a_request_uses_it, .ranks = 2) {
    enum { ROWS = 200000 };
    MPI_Datatype column = committed_vector(ROWS, 1, 2, MPI_INT);
    int *values = counting(2 * ROWS, rank);
    MPI_Request request;
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            if (rank == 0) MPI_Issend(values, 1, column, 1, 0, WORLD, &request);
            else MPI_Irecv(values, 1, column, 0, 0, WORLD, &request);
            MPI_Type_free(&column);
            /* Likely to take over the freed memory, were it really freed. */
            for (int i = 0; i < 8; i++) committed_vector(5, 1, 7, MPI_CHAR);
        }
        MPI_Barrier(WORLD);
    }
    MPI_Wait(&request, IGNORE);
    for (int i = 0; i < 2 * ROWS; i++) CHECK(values[i] == i + (rank && i % 2));
}

CASE(structs_nest_up_to_a_limit, .ranks = 2) {
    enum { DEEPEST = 1024, COUNT = 2 * DEEPEST + 3 };
    MPI_Datatype type = committed_vector(2, 1, 2, MPI_INT), outer;
    int lengths[] = {1, 1}, *values = counting(COUNT, rank * COUNT);
    return_errors();
    for (int depth = 1; depth <= DEEPEST; depth++) {
        MPI_Aint places[] = {0, (2 * depth + 2) * sizeof(int)};
        CHECK(!MPI_Type_create_struct(2, lengths, places, (MPI_Datatype[]){type, MPI_INT}, &outer));
        MPI_Type_free(&type);
        type = outer;
    }
    FAILS(MPI_Type_create_struct(2, lengths, (MPI_Aint[]){0, -4}, (MPI_Datatype[]){type, MPI_INT}, &outer), MPI_ERR_TYPE, "1024 deep");
    MPI_Type_commit(&type);
    CHECK(!MPI_Bcast(values, 1, type, 0, WORLD) && !MPI_Type_free(&type));
    for (int i = 0; i < COUNT; i++) CHECK(values[i] == i + i % 2 * rank * COUNT);
}

CASE(a_long_chain_of_types_can_be_freed, .ranks = 1) {
    MPI_Datatype type = committed_vector(2, 1, 2, MPI_INT), next;
    for (int link = 0; link < 200000; link++) {
        MPI_Type_contiguous(1, type, &next);
        MPI_Type_free(&type);
        type = next;
    }
    CHECK(measures(type, 8, 0, 12) && !MPI_Type_free(&type));
}
