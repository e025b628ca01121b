/* Info objects. */
#include "programs.h"

CASE(an_info_object_keeps_its_keys_in_order_even_before_init, .bare = true) {
    char key[MPI_MAX_INFO_KEY + 1], value[8];
    int count, flag;
    MPI_Info first = hint("colour", "red"), info;
    MPI_Info_set(first, "shape", "round");
    MPI_Info_set(first, "colour", "ultramarine");
    MPI_Info_dup(first, &info);
    MPI_Info_free(&first);
    CHECK(first == MPI_INFO_NULL && !MPI_Info_get_nkeys(info, &count) && count == 2);
    CHECK(!MPI_Info_get_nthkey(info, 1, key) && !strcmp(key, "shape"));
    CHECK(!MPI_Info_get_valuelen(info, "colour", &count, &flag) && flag && count == 11);
    CHECK(!MPI_Info_get(info, "colour", 5, value, &flag) && !strcmp(value, "ultra"));
    count = 0;
    CHECK(!MPI_Info_get_string(info, "shape", &count, NULL, &flag) && count == 6);
    CHECK(!MPI_Info_get_string(info, "shape", &count, value, &flag) && !strcmp(value, "round"));
    MPI_Info_delete(info, "colour");
    CHECK(!MPI_Info_get(info, "colour", 5, value, &flag) && !flag);
}

CASE(bad_info_arguments_have_their_own_classes) {
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info info = hint("key", "value");
    return_errors();
    FAILS(MPI_Info_set(info, text("%256d", 1), "value"), MPI_ERR_INFO_KEY, "not 256");
    FAILS(MPI_Info_set(info, "key", text("%1025d", 1)), MPI_ERR_INFO_VALUE, "1025 bytes");
    FAILS(MPI_Info_set(info, NULL, "value"), MPI_ERR_ARG, "key is a null pointer");
    FAILS(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY, "\"absent\"");
    FAILS(MPI_Info_get_nthkey(info, -1, key), MPI_ERR_ARG, "n is -1");
    FAILS(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO, "null handle");
    FAILS(MPI_Info_free(&(MPI_Info){MPI_INFO_ENV}), MPI_ERR_INFO, "predefined");
}
