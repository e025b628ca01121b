/* Attributes and their callbacks. */
#include "check.h"

/* The values that have been deleted, one character each. */
static char deleted[9];

static int note(int object, int key, void *value, void *code) {
    (void)object, (void)key;
    strcat(deleted, value);
    return code ? *(int *)code : MPI_SUCCESS;
}

static const char *attribute(MPI_Comm comm, int key) {
    char *value;
    int found;
    MPI_Comm_get_attr(comm, key, &value, &found);
    return found ? value : "none";
}

CASE(attributes_are_copied_as_their_keys_say_and_deleted_latest_first, .ranks = 1) {
    MPI_Comm first, second;
    int copied, kept;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note, &copied, NULL);
    MPI_Keyval_create(MPI_NULL_COPY_FN, note, &kept, NULL);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_set_attr(first, copied, "a");
    MPI_Comm_set_attr(first, copied, "b");
    MPI_Attr_put(first, kept, "c");
    MPI_Comm_dup(first, &second);
    CHECK(!strcmp(attribute(second, copied), "b") && !strcmp(attribute(second, kept), "none"));
    MPI_Comm_free_keyval(&copied);
    MPI_Comm_free(&first);
    MPI_Comm_free(&second);
    CHECK(!strcmp(deleted, "acbb") && copied == MPI_KEYVAL_INVALID);
}

CASE(a_failing_callback_or_a_wrong_key_is_an_error, .ranks = 1) {
    MPI_Datatype type = committed_vector(1, 1, 1, MPI_INT);
    int key, code = MPI_ERR_OTHER;
    return_errors();
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note, &key, &code);
    FAILS(MPI_Comm_set_attr(WORLD, key, ""), MPI_ERR_KEYVAL, "for a datatype, not a communicator");
    FAILS(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, ""), MPI_ERR_KEYVAL, "predefined");
    MPI_Type_set_attr(type, key, "a");
    CHECK(MPI_Type_free(&type) == MPI_ERR_OTHER && type != MPI_DATATYPE_NULL);
    code = MPI_SUCCESS;
    CHECK(!MPI_Type_free(&type) && !strcmp(deleted, "aa"));
}

static int meet_once_more(MPI_Comm comm, int key, void *value, void *state) {
    int finalized;
    CHECK(!MPI_Finalized(&finalized) && !finalized && !MPI_Barrier(WORLD));
    return note(comm, key, value, state);
}

CASE(finalize_first_deletes_the_attributes_of_self, .ranks = 2, .bare = true) {
    int key;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_once_more, &key, NULL);
    MPI_Comm_set_attr(SELF, key, "a");
    MPI_Finalize();
    CHECK(!strcmp(deleted, "a"));
}
