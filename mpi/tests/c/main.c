/* Runs the case that the argument names. With no argument, lists the cases for the harness. */
#include "check.h"

#include <unistd.h>

enum { CHECK_FAILED = 99 };

Case *cases;
int rank, ranks;
char *program, *argument;

void fail(const char *file, int line, const char *what, const char *detail) {
    fprintf(stderr, "%s:%d: rank %d: expected %s %s\n", file, line, rank, what, detail);
    _exit(CHECK_FAILED);
}

void check_error(const char *file, int line, int code, int class, const char *text) {
    char got[MPI_MAX_ERROR_STRING], wanted[2 * MPI_MAX_ERROR_STRING];
    int got_class, length;
    MPI_Error_class(code, &got_class);
    MPI_Error_string(code, got, &length);
    snprintf(wanted, sizeof wanted, "class %d with \"%s\", but got", class, text);
    if (got_class != class || !strstr(got, text) || length != (int)strlen(got)) fail(file, line, wanted, got);
}

void return_errors(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
}

int count_of(const MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

int *counting(int count, int first) {
    int *values = malloc(count * sizeof *values + 1);
    for (int i = 0; i < count; i++) values[i] = first + i;
    return values;
}

bool counts_from(const int *values, int count, int first) {
    for (int i = 0; i < count; i++)
        if (values[i] != first + i) return false;
    return true;
}

MPI_Datatype committed_vector(int count, int length, int stride, MPI_Datatype element) {
    MPI_Datatype type;
    MPI_Type_vector(count, length, stride, element, &type);
    MPI_Type_commit(&type);
    return type;
}

static void run(const Case *chosen) {
    if (!chosen->bare) {
        int level;
        MPI_Init_thread(NULL, NULL, chosen->threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &ranks);
        CHECK(chosen->role || ranks == (chosen->ranks ?: 1));
    }
    chosen->run();
    if (!chosen->bare) MPI_Finalize();
}

int main(int argc, char **argv) {
    program = argv[0];
    argument = argc > 2 ? argv[2] : "";
    for (const Case *each = cases; each; each = each->next) {
        if (argc < 2 && each->role) continue;
        if (argc < 2) printf("%s\t%d\t%d\t%s\n", each->name, each->ranks, each->status, each->output ?: "");
        else if (!strcmp(argv[1], each->name)) return run(each), 0;
    }
    return argc < 2 ? 0 : CHECK_FAILED;
}
