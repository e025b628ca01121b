/* driver solve | scheduler
 *
 * Solves convection and diffusion on a cube with MUMPS, and checks the residual. As `scheduler` it does so
 * repeatedly while a manager thread polls MPI_Test, and freezes the solver's thread at random moments and
 * inside every MPI_Comm_free. A frozen solver thaws only once the manager has made more calls.
 */
#include <dmumps_c.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { START = -1, STOP = -2, SOLVE = 6 };
enum { POLLS_TO_THAW = 20, ROUNDS = 10 };

static int rank, size, freezing_key = MPI_KEYVAL_INVALID;
static pthread_t solver;
static atomic_long polls, freezes, frozen_frees;
static atomic_bool signalled, solving = true;

static void require(bool condition, const char *complaint) {
    if (condition) return;
    dprintf(STDERR_FILENO, "rank %d: %s\n", rank, complaint);
    _exit(1);
}

static void *allocate(size_t count, size_t width) {
    void *memory = calloc(count, width);
    require(memory, "out of memory");
    return memory;
}

static void call(DMUMPS_STRUC_C *mumps, int job) {
    mumps->job = job;
    dmumps_c(mumps);
    if (mumps->infog[0] < 0) fprintf(stderr, "INFOG is %d, %d\n", mumps->infog[0], mumps->infog[1]);
    require(mumps->infog[0] >= 0, "MUMPS failed");
}

static void add_entry(DMUMPS_STRUC_C *mumps, int row, int column, double value) {
    mumps->irn[mumps->nnz] = row + 1;
    mumps->jcn[mumps->nnz] = column + 1;
    mumps->a[mumps->nnz++] = value;
}

static void describe_cube(DMUMPS_STRUC_C *mumps, int side) {
    int n = mumps->n = side * side * side;
    mumps->irn = allocate(7 * n, sizeof *mumps->irn);
    mumps->jcn = allocate(7 * n, sizeof *mumps->jcn);
    mumps->a = allocate(7 * n, sizeof *mumps->a);
    mumps->rhs = allocate(n, sizeof *mumps->rhs);
    for (int row = 0; row < n; row++) {
        mumps->rhs[row] = sin(row + 1);
        add_entry(mumps, row, row, 6);
        for (int stride = 1; stride < n; stride *= side) {
            int position = row / stride % side;
            if (position > 0) add_entry(mumps, row, row - stride, -1.25);
            if (position < side - 1) add_entry(mumps, row, row + stride, -0.75);
        }
    }
}

/* |b - Ax| / |b|, where MUMPS has left x in place of b. */
static double residual_of(const DMUMPS_STRUC_C *mumps) {
    double *product = allocate(mumps->n, sizeof *product), difference = 0, whole = 0;
    for (long entry = 0; entry < mumps->nnz; entry++)
        product[mumps->irn[entry] - 1] += mumps->a[entry] * mumps->rhs[mumps->jcn[entry] - 1];
    for (int row = 0; row < mumps->n; row++) {
        difference = hypot(difference, sin(row + 1) - product[row]);
        whole = hypot(whole, sin(row + 1));
    }
    free(product);
    return difference / whole;
}

/* Gives the residual on rank 0. */
static double solve(int side) {
    DMUMPS_STRUC_C mumps = {.par = 1, .comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD)};
    call(&mumps, START);
    mumps.icntl[2] = 0; /* No statistics. */
    mumps.icntl[13] = 100; /* Spare workspace, in percent, since who gets which work depends on timing. */
    if (rank == 0) describe_cube(&mumps, side);
    call(&mumps, SOLVE);
    require(mumps.rinfo[2] > 0, "MUMPS gave this rank no share of the factorisation");
    double residual = rank == 0 ? residual_of(&mumps) : 0;
    require(residual < 1e-12, "the solution is wrong");
    void *arrays[] = {mumps.irn, mumps.jcn, mumps.a, mumps.rhs};
    call(&mumps, STOP);
    for (int index = 0; rank == 0 && index < 4; index++) free(arrays[index]);
    return residual;
}

static void freeze(void) {
    time_t deadline = time(NULL) + 60;
    for (long goal = polls + POLLS_TO_THAW; polls < goal && solving; nanosleep(&(struct timespec){0, 100000}, NULL))
        require(time(NULL) < deadline, "MPI_Test is waiting for the frozen solver");
    freezes++;
}

static void freeze_on_signal(__attribute__((unused)) int number) {
    freeze();
    signalled = false;
}

static int freeze_on_delete(__attribute__((unused)) MPI_Comm comm, __attribute__((unused)) int key,
                            __attribute__((unused)) void *value, __attribute__((unused)) void *state) {
    freeze();
    frozen_frees++;
    return MPI_SUCCESS;
}

void pmpi_comm_free_(MPI_Fint *comm, MPI_Fint *code);

/* Intercepts MUMPS's calls. The attribute's callback runs in the middle of the real one. */
void mpi_comm_free_(MPI_Fint *comm, MPI_Fint *code) {
    if (freezing_key != MPI_KEYVAL_INVALID) MPI_Comm_set_attr(MPI_Comm_f2c(*comm), freezing_key, NULL);
    pmpi_comm_free_(comm, code);
}

/* Polls until the previous rank says that it has finished, and this one has too. */
static void *manage(void *request) {
    unsigned seed = rank;
    for (int done = 0; !done || solving; usleep(rand_r(&seed) % 100)) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        polls++;
        if (rand_r(&seed) % POLLS_TO_THAW == 0 && !atomic_exchange(&signalled, true)) pthread_kill(solver, SIGUSR1);
    }
    return NULL;
}

static double solve_under_manager(void) {
    int previous = (rank + size - 1) % size, token = -1;
    MPI_Request request;
    MPI_Irecv(&token, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &request);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, freeze_on_delete, &freezing_key, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = freeze_on_signal, .sa_flags = SA_RESTART}, NULL);
    solver = pthread_self();
    pthread_t manager;
    require(pthread_create(&manager, NULL, manage, &request) == 0, "cannot start a thread");

    double worst = 0;
    for (int round = 0; round < ROUNDS; round++) worst = fmax(worst, solve(12));
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    solving = false;
    pthread_join(manager, NULL);
    require(token == previous, "the manager's message is wrong");
    require(frozen_frees >= ROUNDS, "MUMPS freed too few communicators to test anything");
    if (rank == 0) printf("%ld polls, %ld freezes, %ld of them inside MPI_Comm_free\n", polls, freezes, frozen_frees);
    return worst;
}

int main(int argc, char **argv) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int level, length;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_library_version(library, &length);
    require(strncmp(library, "Weft", 4) == 0, "another MPI is loaded");
    require(level == MPI_THREAD_MULTIPLE, "threads are not supported");
    require(argc == 2, "say solve or scheduler");
    double residual = strcmp(argv[1], "scheduler") == 0 ? solve_under_manager() : solve(24);
    if (rank == 0) printf("relative residual %.1e on %d ranks\n", residual, size);
    return MPI_Finalize();
}
