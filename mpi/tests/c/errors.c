/* A program's own error handlers, classes and codes. */
#include "check.h"

static MPI_Comm blamed;
static int reported;

static void take_note(MPI_Comm *comm, int *code, ...) {
    blamed = *comm;
    reported = *code;
}

CASE(a_programs_handler_is_inherited_and_outlives_its_handle, .ranks = 1) {
    MPI_Errhandler handler;
    MPI_Comm copy;
    MPI_Comm_create_errhandler(take_note, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(WORLD, &copy);
    int code = MPI_Send(NULL, 0, MPI_INT, 5, 0, copy);
    CHECK(blamed == copy && reported == code);
    FAILS(code, MPI_ERR_RANK, "destination 5");
    FAILS(MPI_Close_port("none"), MPI_ERR_PORT, "");
    CHECK(blamed == WORLD);
    CHECK(!MPI_Comm_call_errhandler(copy, MPI_ERR_IO) && blamed == copy && reported == MPI_ERR_IO);
}

CASE(a_program_adds_classes_codes_and_strings, .ranks = 1, .status = MPI_ERR_OTHER, .output = "the mesh is tangled") {
    int class, code, other, *last, flag;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_IO, &other);
    MPI_Add_error_string(code, "the mesh is tangled");
    FAILS(code, class, "the mesh is tangled");
    FAILS(class, class, "");
    FAILS(other, MPI_ERR_IO, "");
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &flag);
    CHECK(class > MPI_ERR_LASTCODE && *last >= class);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    FAILS(MPI_Add_error_code(code, &other), MPI_ERR_ARG, "not an error class");
    FAILS(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG, "the program added");
    MPI_Comm_call_errhandler(WORLD, code);
}
