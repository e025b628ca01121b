/* An MPI program that behaves, or misbehaves, as its first argument says. It is the last rank that misbehaves. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int argc, char **argv) {
    const char *part = argc > 1 ? argv[1] : "", *argument = argc > 2 ? argv[2] : "0";
    int rank, size, sum;
    struct utsname host;
    uname(&host);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (sum != size * (size - 1) / 2) return 99;

    double start = MPI_Wtime(), spent = cpu_seconds();
    if (!strcmp(part, "hang")) {
        puts("ready");
        fflush(stdout);
    }
    if (rank == size - 1) {
        if (!strcmp(part, "abort")) {
            printf("last words");
            MPI_Abort(MPI_COMM_WORLD, atoi(argument));
        }
        if (!strcmp(part, "crash")) raise(SIGSEGV);
        if (!strcmp(part, "leave")) return 0;
        if (!strcmp(part, "hang")) sleep(600);
        if (!strcmp(part, "start") && system(argument)) return 98;
        while (!strcmp(part, "compute") && cpu_seconds() < spent + 1) continue;
    }
    MPI_Barrier(MPI_COMM_WORLD);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &sum);
    if (strncmp(library, "Weft", 4)) return 97;
    if (strcmp(part, "compute")) printf("%d/%d@%s\n", rank, size, host.nodename);
    else if (rank < size - 1) printf("%f\n", (cpu_seconds() - spent) / (MPI_Wtime() - start));
    return MPI_Finalize();
}
