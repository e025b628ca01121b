/* The constructors of derived datatypes, decoding them, and packing. */
#include "check.h"

#include <stddef.h>

#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
/* One element of `type`, laid over ints that count from 0, holds these. */
#define PICKS(type, ...) CHECK(picks(type, INTS(__VA_ARGS__), LENGTH(INTS(__VA_ARGS__))))

static bool picks(MPI_Datatype type, const int *expected, int count) {
    int *all = counting(100, 0), got[100];
    MPI_Status status;
    MPI_Type_commit(&type);
    MPI_Sendrecv(all, 1, type, 0, 0, got, 100, MPI_INT, 0, 0, SELF, &status);
    free(all);
    return count_of(&status, MPI_INT) == count && !memcmp(got, expected, count * sizeof *got);
}

static bool spans(MPI_Datatype type, MPI_Aint lb, MPI_Aint extent, MPI_Aint true_lb, MPI_Aint true_extent) {
    MPI_Aint got[4];
    MPI_Type_get_extent(type, &got[0], &got[1]);
    MPI_Type_get_true_extent(type, &got[2], &got[3]);
    return !memcmp(got, AINTS(lb, extent, true_lb, true_extent), sizeof got);
}

typedef struct {
    double weight;
    char mark;
} Record;

static MPI_Datatype record_type(void) {
    MPI_Datatype type, fields[] = {MPI_DOUBLE, MPI_CHAR};
    MPI_Type_create_struct(2, INTS(1, 1), AINTS(offsetof(Record, weight), offsetof(Record, mark)), fields, &type);
    MPI_Type_commit(&type);
    return type;
}

CASE(each_constructor_picks_its_elements_in_order, .ranks = 1) {
    MPI_Datatype type, spaced;
    MPI_Type_indexed(3, INTS(2, 0, 1), INTS(5, 50, 1), MPI_INT, &type);
    PICKS(type, 5, 6, 1);
    CHECK(spans(type, 4, 24, 4, 24));
    MPI_Type_create_hindexed_block(3, 2, AINTS(0, 16, 32), MPI_INT, &type);
    PICKS(type, 0, 1, 4, 5, 8, 9);
    MPI_Type_create_resized(MPI_INT, -4, 12, &spaced);
    MPI_Type_create_indexed_block(2, 2, INTS(3, 0), spaced, &type);
    PICKS(type, 9, 12, 0, 3);
    CHECK(spans(type, -4, 60, 0, 52));
    MPI_Type_create_subarray(2, INTS(4, 5), INTS(2, 2), INTS(1, 3), MPI_ORDER_C, MPI_INT, &type);
    PICKS(type, 8, 9, 13, 14);
    CHECK(spans(type, 0, 80, 32, 28));
    MPI_Type_create_subarray(2, INTS(4, 5), INTS(2, 2), INTS(1, 3), MPI_ORDER_FORTRAN, MPI_INT, &type);
    PICKS(type, 13, 14, 17, 18);
    MPI_Type_create_darray(4, 3, 2, INTS(3, 7), INTS(MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC),
                           INTS(MPI_DISTRIBUTE_DFLT_DARG, 2), INTS(2, 2), MPI_ORDER_C, MPI_INT, &type);
    PICKS(type, 16, 17, 20);
    CHECK(spans(record_type(), 0, sizeof(Record), 0, 9));
    MPI_Type_struct(3, INTS(1, 1, 1), AINTS(-3, 0, 6), (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &type);
    CHECK(spans(type, -3, 9, 0, 4));
}

CASE(absolute_addresses_are_sent_from_the_bottom, .ranks = 1) {
    static int far = 7;
    int near = 8, got[2];
    MPI_Aint places[2];
    MPI_Datatype type;
    MPI_Get_address(&far, &places[0]);
    MPI_Get_address(&near, &places[1]);
    MPI_Type_create_hindexed(2, INTS(1, 1), places, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(MPI_BOTTOM, 1, type, 0, 0, got, 2, MPI_INT, 0, 0, SELF, IGNORE);
    CHECK(got[0] == 7 && got[1] == 8);
}

CASE(a_datatype_gives_back_the_call_that_made_it, .ranks = 1) {
    MPI_Datatype inner = committed_vector(2, 1, 3, MPI_INT), outer, old;
    MPI_Count sizes[4], counts[3];
    MPI_Aint stride;
    int integers, addresses, types, combiner, numbers[2];
    MPI_Type_create_hvector(2, 1, 40, inner, &outer);
    MPI_Type_free(&inner);
    MPI_Type_get_envelope(outer, &integers, &addresses, &types, &combiner);
    CHECK(integers == 2 && addresses == 1 && types == 1 && combiner == MPI_COMBINER_HVECTOR);
    MPI_Type_get_contents(outer, 2, 1, 1, numbers, &stride, &old);
    CHECK(numbers[0] == 2 && numbers[1] == 1 && stride == 40);
    PICKS(old, 0, 3);

    MPI_Type_vector_c(1LL << 32, 1, 2, MPI_CHAR, &outer);
    MPI_Type_get_envelope_c(outer, &sizes[0], &sizes[1], &sizes[2], &sizes[3], &combiner);
    MPI_Type_get_contents_c(outer, 0, 0, 3, 1, NULL, NULL, counts, &old);
    CHECK(sizes[0] == 0 && sizes[2] == 3 && counts[0] == 1LL << 32 && old == MPI_CHAR);
    return_errors();
    FAILS(MPI_Type_get_envelope(outer, &integers, &addresses, &types, &combiner), MPI_ERR_TYPE, "large-count");
}

CASE(a_partly_filled_datatype_counts_its_elements, .ranks = 1) {
    Record in[2];
    MPI_Status status;
    int elements;
    MPI_Sendrecv((char[17]){0}, 17, MPI_PACKED, 0, 0, in, 2, record_type(), 0, 0, SELF, &status);
    CHECK(!MPI_Get_elements(&status, record_type(), &elements) && elements == 3);
    CHECK(count_of(&status, record_type()) == MPI_UNDEFINED);
    CHECK(!MPI_Get_elements(&status, MPI_INT, &elements) && elements == MPI_UNDEFINED);
    MPI_Status_set_elements(&status, record_type(), 4);
    CHECK(count_of(&status, record_type()) == 2);
}

CASE(packing_round_trips_natively_and_in_external32, .ranks = 1) {
    Record out[2] = {{1.0, 'a'}, {-2.0, 'b'}}, in[2] = {0};
    unsigned char packed[64];
    int position = 3;
    MPI_Pack(out, 2, record_type(), packed, sizeof packed, &position, SELF);
    CHECK(position == 21);
    MPI_Unpack(packed, position, &(int){3}, in, 2, record_type(), SELF);
    CHECK(in[1].weight == -2.0 && in[1].mark == 'b');

    long whole = -2;
    long double precise = 1.5L;
    MPI_Aint end = 0;
    MPI_Pack_external("external32", out, 1, record_type(), packed, sizeof packed, &end);
    MPI_Pack_external("external32", &whole, 1, MPI_LONG, packed, sizeof packed, &end);
    MPI_Pack_external("external32", &precise, 1, MPI_LONG_DOUBLE, packed, sizeof packed, &end);
    CHECK(end == 29 && !memcmp(packed, "\x3f\xf0\0\0\0\0\0\0a\xff\xff\xff\xfe\x3f\xff\x80\0", 17));
    whole = precise = 0, end = 9;
    MPI_Unpack_external("external32", packed, 29, &end, &whole, 1, MPI_LONG);
    MPI_Unpack_external("external32", packed, 29, &end, &precise, 1, MPI_LONG_DOUBLE);
    CHECK(whole == -2 && precise == 1.5L);
}

CASE(bad_constructor_and_packing_arguments_are_refused, .ranks = 1) {
    MPI_Datatype type, kind;
    char room[4];
    return_errors();
    FAILS(MPI_Type_indexed(-1, NULL, NULL, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
    FAILS(MPI_Type_indexed(1, INTS(-2), INTS(0), MPI_INT, &type), MPI_ERR_ARG, "array_of_blocklengths[0] is -2");
    FAILS(MPI_Type_create_struct(1, INTS(1), AINTS(0), &(MPI_Datatype){WORLD}, &type), MPI_ERR_TYPE, "communicator");
    FAILS(MPI_Type_create_hvector(3, 1, 1L << 62, MPI_INT, &type), MPI_ERR_COUNT, "overflow");
    FAILS(MPI_Type_create_subarray(1, INTS(4), INTS(3), INTS(2), MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG, "fit");
    FAILS(MPI_Pack(INTS(1, 2), 2, MPI_INT, room, 4, &(int){0}, SELF), MPI_ERR_TRUNCATE, "past the end");
    FAILS(MPI_Pack_external_size("native", 1, MPI_INT, AINTS(0)), MPI_ERR_UNSUPPORTED_DATAREP, "native");
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &kind);
    CHECK(spans(kind, 0, 8, 0, 8));
    FAILS(MPI_Type_free(&kind), MPI_ERR_TYPE, "predefined");
}
