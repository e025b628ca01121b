#include "programs.h"

#include <dirent.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>

pid_t start(int host, int ranks, const char *role, const char *argument) {
    char *launcher = ranks == ALONE ? "" : text("\"$WEFT_TEST_COMMAND\" run -n %d", ranks);
    char *script = text("unset PMI_FD; exec $WEFT_TEST_HOST%d %s \"$@\"", host % 2, launcher);
    const char *words[] = {"sh", "-c", script, "sh", program, role, argument, NULL};
    pid_t child;
    CHECK(!posix_spawnp(&child, "sh", NULL, NULL, (char **)words, environ));
    return child;
}

bool succeeds(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

void kill_and_reap(pid_t child) { CHECK(!kill(child, SIGKILL) && !succeeds(child)); }

void look_up(const char *service, char *port) {
    MPI_Errhandler before;
    MPI_Comm_get_errhandler(SELF, &before);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    EVENTUALLY(MPI_Lookup_name(service, MPI_INFO_NULL, port) == MPI_SUCCESS);
    MPI_Comm_set_errhandler(SELF, before);
}

static int last_rank(MPI_Comm comm, bool *is_me) {
    int me, size;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &size);
    *is_me = me == size - 1;
    return size - 1;
}

MPI_Comm serve(const char *service, MPI_Comm comm) {
    char port[MPI_MAX_PORT_NAME];
    bool leads;
    int root = last_rank(comm, &leads);
    MPI_Comm inter;
    if (leads) CHECK(!MPI_Open_port(MPI_INFO_NULL, port) && !MPI_Publish_name(service, MPI_INFO_NULL, port));
    CHECK(!MPI_Comm_accept(leads ? port : NULL, MPI_INFO_NULL, root, comm, &inter));
    if (leads) CHECK(!MPI_Unpublish_name(service, MPI_INFO_NULL, port) && !MPI_Close_port(port));
    return inter;
}

MPI_Comm visit(const char *service, MPI_Comm comm) {
    char port[MPI_MAX_PORT_NAME];
    bool leads;
    int root = last_rank(comm, &leads);
    MPI_Comm inter;
    if (leads) look_up(service, port);
    CHECK(!MPI_Comm_connect(leads ? port : NULL, MPI_INFO_NULL, root, comm, &inter));
    return inter;
}

void converse(MPI_Comm inter, int rounds) {
    int me, others;
    MPI_Comm_rank(inter, &me);
    MPI_Comm_remote_size(inter, &others);
    for (int round = 0; round < rounds; round++) {
        int count = round % 10 == 9 ? 50000 : round + 1, *out = counting(count, me + round), *in = counting(count, -1);
        MPI_Request sends[others];
        MPI_Status status;
        for (int to = 0; to < others; to++) CHECK(!MPI_Isend(out, count, MPI_INT, to, round, inter, &sends[to]));
        for (int i = 0; i < others; i++) {
            CHECK(!MPI_Recv(in, count, MPI_INT, MPI_ANY_SOURCE, round, inter, &status));
            CHECK(counts_from(in, count, status.MPI_SOURCE + round));
        }
        CHECK(!MPI_Waitall(others, sends, MPI_STATUSES_IGNORE));
        free(out);
        free(in);
    }
}

int rounds(int quick, int full) { return getenv("WEFT_TEST_FULL") ? full : quick; }

char *text(const char *format, ...) {
    char *result;
    va_list values;
    va_start(values, format);
    CHECK(vasprintf(&result, format, values) >= 0);
    va_end(values);
    return result;
}

char *scratch(const char *name) { return text("%s/%s", getenv("WEFT_NAMES"), name); }

MPI_Info hint(const char *key, const char *value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

int entries_in(const char *folder) {
    int count = 0;
    DIR *listing = opendir(folder);
    CHECK(listing);
    for (struct dirent *entry; (entry = readdir(listing));) count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

long resident_kilobytes(void) {
    long total = 0, kilobytes;
    char line[256];
    FILE *file = fopen("/proc/self/status", "r");
    /* Not the pages of files, which the kernel maps and takes back as it pleases. */
    while (fgets(line, sizeof line, file))
        if (sscanf(line, "RssAnon: %ld", &kilobytes) == 1 || sscanf(line, "RssShmem: %ld", &kilobytes) == 1) total += kilobytes;
    fclose(file);
    CHECK(total > 0);
    return total;
}
