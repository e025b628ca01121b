/* Wrong uses of windows. */
#include "windows.h"

static Window returning_errors(Kind kind, MPI_Aint bytes) {
    Window window = open_window(kind, bytes);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    return_errors();
    return window;
}

CASE(window_with_bad_arguments_is_not_made, .ranks = 0) {
    MPI_Win win;
    int memory;
    return_errors();
    FAILS(MPI_Win_create(&memory, -4, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_SIZE, "-4");
    FAILS(MPI_Win_create(&memory, 4, 0, MPI_INFO_NULL, WORLD, &win), MPI_ERR_DISP, "disp_unit");
    FAILS(MPI_Win_create(NULL, 4, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_BASE, "null");
    FAILS(MPI_Win_create(&memory, 4, 1, MPI_INFO_NULL, MPI_COMM_NULL, &win), MPI_ERR_COMM, "null");
    FAILS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN, "null");
    FAILS(MPI_Win_fence(0, WORLD), MPI_ERR_WIN, "communicator");
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win freed = win;
    MPI_Win_free(&win);
    FAILS(MPI_Win_free(&freed), MPI_ERR_WIN, "freed");
}

CASE(window_refuses_bad_accesses_and_stays_unchanged, .ranks = 2) {
    for (Kind kind = 0; kind < DYNAMIC; kind++) {
        Window w = returning_errors(kind, 4 * sizeof(int));
        MPI_Win win = w.win;
        MPI_Datatype loose, backwards = committed_vector(2, 1, -1, MPI_INT);
        int ours[8] = {1, 1, 1, 1, 1, 1, 1, 1}, old;
        MPI_Type_contiguous(2, MPI_INT, &loose);
        MPI_Win_fence(0, win);
        FAILS(MPI_Put(ours, 1, MPI_INT, ranks, 0, 1, MPI_INT, win), MPI_ERR_RANK, "target 2");
        FAILS(MPI_Put(ours, -1, MPI_INT, NEXT, 0, 1, MPI_INT, win), MPI_ERR_COUNT, "origin_count");
        FAILS(MPI_Put(NULL, 1, MPI_INT, NEXT, 0, 1, MPI_INT, win), MPI_ERR_BUFFER, "origin_addr");
        FAILS(MPI_Put(ours, 2, MPI_INT, NEXT, 0, 1, loose, win), MPI_ERR_TYPE, "committed");
        FAILS(MPI_Put(ours, 1, MPI_INT, NEXT, -4, 1, MPI_INT, win), MPI_ERR_DISP, "-4");
        FAILS(MPI_Put(ours, 1, MPI_INT, NEXT, 13, 1, MPI_INT, win), MPI_ERR_RMA_RANGE, "13 to 17");
        FAILS(MPI_Put(ours, 1, MPI_INT, NEXT, INT64_MAX, 1, MPI_INT, win), MPI_ERR_RMA_RANGE, "has 16");
        FAILS(MPI_Put(ours, 2, MPI_INT, NEXT, 0, 1, backwards, win), MPI_ERR_RMA_RANGE, "-4 to 4");
        FAILS(MPI_Put(ours, 2, MPI_INT, NEXT, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE, "8 bytes");
        FAILS(MPI_Get(ours, 1, MPI_INT, NEXT, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE, "8 bytes");
        FAILS(MPI_Accumulate(ours, 1, MPI_INT, NEXT, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP, "MPI_NO_OP");
        FAILS(MPI_Accumulate(ours, 1, MPI_INT, NEXT, 0, 1, MPI_INT, MPI_OP_NULL, win), MPI_ERR_OP, "predefined");
        FAILS(MPI_Accumulate(ours, 1, MPI_FLOAT, NEXT, 0, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP, "MPI_FLOAT");
        FAILS(MPI_Accumulate(ours, 1, MPI_INT, NEXT, 0, 1, MPI_DOUBLE, MPI_SUM, win), MPI_ERR_TYPE, "same type");
        FAILS(MPI_Fetch_and_op(ours, &old, backwards, NEXT, 4, MPI_SUM, win), MPI_ERR_TYPE, "predefined");
        FAILS(MPI_Compare_and_swap(ours, ours, &old, MPI_FLOAT, NEXT, 0, win), MPI_ERR_TYPE, "integer");
        FAILS(MPI_Win_attach(win, ours, 4), MPI_ERR_RMA_FLAVOR, "dynamic");
        MPI_Win_fence(0, win);
        CHECK(!memcmp(w.base, (int[4]){0}, 4 * sizeof(int)));
        close_window(w);
    }
}

CASE(window_refuses_calls_outside_their_epochs, .ranks = 0) {
    Window w = returning_errors(ALLOCATED, sizeof(int));
    MPI_Win win = w.win;
    MPI_Group self = group_of(1, &rank);
    int value = 1;
    FAILS(MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "no epoch");
    FAILS(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC, "no MPI_Win_lock");
    FAILS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC, "no MPI_Win_lock_all");
    FAILS(MPI_Win_flush(0, win), MPI_ERR_RMA_SYNC, "not locked");
    FAILS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC, "no MPI_Win_start");
    FAILS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC, "no MPI_Win_post");
    FAILS(MPI_Win_lock(7, 0, 0, win), MPI_ERR_LOCKTYPE, "is 7");
    FAILS(MPI_Win_fence(1, win), MPI_ERR_ASSERT, "is 1");

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC, "already locked");
    FAILS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_unlock");
    FAILS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_unlock");
    FAILS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC, "MPI_Win_unlock");
    MPI_Win_unlock(0, win);

    MPI_Win_post(self, 0, win);
    FAILS(MPI_Win_post(self, 0, win), MPI_ERR_RMA_SYNC, "MPI_Win_wait");
    MPI_Win_start(self, 0, win);
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC, "MPI_Win_complete");
    MPI_Win_complete(win);
    FAILS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC, "MPI_Win_wait");
    MPI_Win_wait(win);

    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    FAILS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_fence");
    MPI_Win_fence(0, win);
    close_window(w);
}

/* The refusal comes back from the put if it is quick, and else from the unlock. */
static int put_alone(const Window *w, MPI_Aint offset) {
    const int ones[2] = {1, 1};
    MPI_Win_lock(MPI_LOCK_SHARED, NEXT, 0, w->win);
    const int put = MPI_Put(ones, 2, MPI_INT, NEXT, w->starts[NEXT] + offset, 2, MPI_INT, w->win);
    const int unlock = MPI_Win_unlock(NEXT, w->win);
    MPI_Barrier(WORLD);
    return put ? put : unlock;
}

CASE(window_that_is_dynamic_refuses_what_is_not_attached, .ranks = 2) {
    Window w = returning_errors(DYNAMIC, 4 * sizeof(int));
    int *part = w.base;
    FAILS(MPI_Win_attach(w.win, part + 3, 8), MPI_ERR_RMA_ATTACH, "overlap");
    FAILS(MPI_Win_detach(w.win, part + 1), MPI_ERR_BASE, "no memory");
    FAILS(put_alone(&w, 3 * sizeof(int)), MPI_ERR_RMA_RANGE, "attached");
    MPI_Win_detach(w.win, part);
    MPI_Barrier(WORLD);
    FAILS(put_alone(&w, 0), MPI_ERR_RMA_RANGE, "attached");
    CHECK(!memcmp(part, (int[4]){0}, 4 * sizeof(int)));

    MPI_Win_attach(w.win, part, sizeof(int));
    MPI_Win_attach(w.win, part + 1, sizeof(int));
    MPI_Barrier(WORLD);
    CHECK(put_alone(&w, 0) == MPI_SUCCESS && part[0] == 1 && part[1] == 1);
    close_window(w);
}

CASE(window_errors_are_fatal_whatever_the_communicator_does, .ranks = 1, .status = MPI_ERR_RMA_SYNC,
     .output = "MPI_Win_unlock: there has been no MPI_Win_lock of rank 0") {
    return_errors();
    MPI_Win_unlock(0, open_window(CREATED, 8).win);
}
