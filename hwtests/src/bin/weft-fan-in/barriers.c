/* Prints the microseconds that a barrier takes: the median of several slices of at least 30 ms. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLICES = 7 };

/* The slowest rank's time for so many barriers. */
static double slice(long rounds) {
    double took = -MPI_Wtime();
    while (rounds--) MPI_Barrier(MPI_COMM_WORLD);
    took += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv) {
    int rank;
    long rounds = 8;
    double slices[SLICES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    slice(4 * rounds);
    while (slice(rounds) < 0.03) rounds *= 2;
    for (int i = 0; i < SLICES; i++) slices[i] = slice(rounds);
    qsort(slices, SLICES, sizeof *slices, ascending);
    if (rank == 0) printf("microseconds %.2f\n", slices[SLICES / 2] / rounds * 1e6);
    MPI_Finalize();
    return 0;
}
