/* A member of a window dies. It is a program of its own, so that no launcher ends the others. */
#include "programs.h"

#include <sys/mman.h>

enum { VICTIM = 2, PART = 4096 };

static MPI_Comm all;
static MPI_Win win;

static void open_with(MPI_Comm inter, bool is_victim) {
    void *base;
    MPI_Intercomm_merge(inter, is_victim, &all);
    MPI_Win_allocate(PART, 1, MPI_INFO_NULL, all, &base, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
}

/* Opens the window with a victim in this role, and gives the text that names it. */
static char *open_with_victim(int host, const char *role, int lock) {
    int victim = rank ? 0 : start(host, ALONE, role, text("%d", lock));
    MPI_Bcast(&victim, 1, MPI_INT, 0, WORLD);
    open_with(serve("window", WORLD), false);
    return text("pid %d", victim);
}

/* A barrier that the victim leaves last, so that its end cannot spoil it. */
static void meet(void) {
    int me;
    MPI_Comm_rank(all, &me);
    MPI_Barrier(all);
    if (me != VICTIM) MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, all);
    else for (int other = 0; other < VICTIM; other++) MPI_Recv(NULL, 0, MPI_INT, other, 0, all, IGNORE);
}

ROLE(member_that_dies_with_a_lock) {
    open_with(visit("window", WORLD), true);
    MPI_Win_lock(atoi(argument), 0, 0, win);
    meet();
    raise(SIGKILL);
}

ROLE(member_that_finalizes_with_a_lock) {
    open_with(visit("window", WORLD), true);
    MPI_Win_lock(atoi(argument), 0, 0, win);
    meet();
}

ROLE(member_that_dies_waiting_for_a_lock) {
    open_with(visit("window", WORLD), true);
    meet();
    alarm(1);
    MPI_Win_lock(atoi(argument), 0, 0, win);
}

static void lose_holder(const char *role, int held, int wanted) {
    char *victim = open_with_victim(1, role, held);
    meet();
    FAILS(MPI_Win_lock(wanted, 0, 0, win), MPI_ERR_PROC_ABORTED, victim);
    CHECK(!MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win) && !MPI_Win_unlock(1, win));
    MPI_Barrier(WORLD);
}

CASE(window_lock_that_a_lost_member_had_fails_naming_it, .ranks = 2) {
    lose_holder("member_that_dies_with_a_lock", MPI_LOCK_EXCLUSIVE, MPI_LOCK_SHARED);
    lose_holder("member_that_dies_with_a_lock", MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE);
    lose_holder("member_that_finalizes_with_a_lock", MPI_LOCK_EXCLUSIVE, MPI_LOCK_EXCLUSIVE);
}

CASE(window_lock_that_a_living_member_has_is_waited_for_after_a_loss, .ranks = 2) {
    open_with_victim(1, "member_that_dies_with_a_lock", MPI_LOCK_EXCLUSIVE);
    if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    meet();
    if (rank == 0) usleep(2500000);
    else CHECK(!MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win));
    CHECK(!MPI_Win_unlock(1, win));
    MPI_Barrier(WORLD);
}

/* A victim that is slow may die before it is in the queue, and then nothing is amiss. */
CASE(window_lock_is_not_waited_for_behind_a_lost_member, .ranks = 2) {
    char *victim = open_with_victim(1, "member_that_dies_waiting_for_a_lock", MPI_LOCK_EXCLUSIVE);
    if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    meet();
    MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
    FAILS(MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, all, IGNORE), MPI_ERR_PROC_ABORTED, victim);
    int code = rank ? MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win) : MPI_Win_unlock(0, win);
    if (code) FAILS(code, MPI_ERR_PROC_ABORTED, victim);
    MPI_Barrier(WORLD);
}

static void die(int signal) { (void)signal, raise(SIGKILL); }

ROLE(member_that_dies_in_an_accumulate) {
    open_with(visit("window", WORLD), true);
    void *unreadable = mmap(NULL, PART, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, die);
    MPI_Win_lock_all(0, win);
    meet();
    MPI_Accumulate(unreadable, PART, MPI_BYTE, 0, 0, PART, MPI_BYTE, MPI_BOR, win);
}

/* Rank 0 and the victim map rank 0's part. Rank 1 has to ask its owner. */
CASE(window_part_that_a_lost_member_was_changing_fails_accumulates_naming_it, .ranks = 2, .bare = true) {
    setenv("WEFT_FABRICS", atoi(getenv("PMI_RANK")) ? "tcp" : "shm,tcp:tcp", true);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    char *victim = open_with_victim(0, "member_that_dies_in_an_accumulate", 0);
    int one = 1, code;
    MPI_Win_lock_all(0, win);
    meet();
    EVENTUALLY((code = MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win) ?: MPI_Win_flush(0, win)));
    FAILS(code, MPI_ERR_PROC_ABORTED, rank ? "rank 2 was lost in the middle of an accumulate on rank 0" : victim);
    CHECK(!MPI_Accumulate(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, win) && !MPI_Win_flush(1, win));
    MPI_Barrier(WORLD);
    MPI_Finalize();
}
