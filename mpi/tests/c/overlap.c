/* Transfers go on while a rank makes no MPI call. Each idle rank waits for a file that the other makes once done. */
#include "programs.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { LARGE = 16 << 20, ROWS = 1 << 20 };

static void finish(MPI_Request *request, int idler) {
    static int step;
    const char *done = scratch(text("step %d", step++));
    if (rank == idler) EVENTUALLY(!access(done, F_OK));
    MPI_Wait(request, IGNORE);
    if (rank != idler) fclose(fopen(done, "w"));
}

/* The send is synchronous when the receiver idles, so that its end shows that the receiver has acted. */
static void transfer(int *values, int count, MPI_Datatype type, int idler) {
    MPI_Request request = MPI_REQUEST_NULL;
    values[0] = rank ? -1 : count;
    if (rank == 1) MPI_Irecv(values, count, type, 0, 0, WORLD, &request);
    else (idler == 0 ? MPI_Isend : MPI_Issend)(values, count, type, 1, 0, WORLD, &request);
    finish(&request, idler);
    CHECK(values[0] == count);
}

static void overlap_on(const char *fabrics) {
    setenv("WEFT_FABRICS", fabrics, 1);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    int *values = rank ? calloc(LARGE, sizeof *values) : counting(LARGE, 0);
    for (int idler = 0; idler < 2; idler++) {
        transfer(values, 2, MPI_INT, idler);
        transfer(values, 1, committed_vector(ROWS, 1, 3, MPI_INT), idler);
        CHECK(values[3 * (ROWS - 1)] == 3 * (ROWS - 1));
        transfer(values, LARGE, MPI_INT, idler);
        CHECK(counts_from(values + 1, LARGE - 1, 1));

        MPI_Request request;
        values[0] = -rank;
        MPI_Iallreduce(MPI_IN_PLACE, values, ROWS, MPI_INT, MPI_MAX, WORLD, &request);
        finish(&request, idler);
        CHECK(counts_from(values, ROWS, 0));
    }
    free(values);
    MPI_Finalize();
}

CASE(transfers_over_tcp_finish_while_one_end_computes, .ranks = 2, .bare = true) { overlap_on("tcp"); }

CASE(transfers_without_cross_memory_attach_finish_while_one_end_computes, .ranks = 2, .bare = true) {
    struct sock_filter deny[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(deny), deny}));
    overlap_on("shm");
}
