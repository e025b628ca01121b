/* Making windows, and synchronising on them. */
#include "windows.h"

#include <pthread.h>
#include <unistd.h>

static bool is_from_malloc(Kind kind) {
    return kind == CREATED || kind == DYNAMIC || (kind == MIXED && rank % 2);
}

static bool is_on_one_host(void) {
    MPI_Comm host;
    int neighbours;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    return neighbours == ranks;
}

Window open_window(Kind kind, MPI_Aint bytes) {
    if (kind == SHARED && !is_on_one_host()) kind = ALLOCATED;
    Window window = {.kind = kind, .starts = calloc(ranks, sizeof(MPI_Aint))};
    if (is_from_malloc(kind)) window.base = malloc(bytes);
    else if (kind == MIXED) MPI_Alloc_mem(bytes + 4096, MPI_INFO_NULL, &window.base);

    if (kind == ALLOCATED) MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &window.base, &window.win);
    else if (kind == SHARED) MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &window.base, &window.win);
    else if (kind != DYNAMIC) MPI_Win_create(window.base, bytes, 1, MPI_INFO_NULL, WORLD, &window.win);
    else {
        MPI_Aint start;
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window.win);
        MPI_Win_attach(window.win, window.base, bytes);
        MPI_Get_address(window.base, &start);
        MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, WORLD);
    }
    memset(window.base, 0, bytes);
    MPI_Barrier(WORLD);
    return window;
}

void close_window(Window window) {
    CHECK(MPI_Win_free(&window.win) == MPI_SUCCESS && window.win == MPI_WIN_NULL);
    if (is_from_malloc(window.kind)) free(window.base);
    else if (window.kind == MIXED) MPI_Free_mem(window.base);
    free(window.starts);
}

MPI_Group group_of(int count, const int *members) {
    MPI_Group world, group;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, count, members, &group);
    MPI_Group_free(&world);
    return group;
}

CASE(window_fences_separate_rounds_of_puts, .ranks = 3) {
    EACH_KIND(kind) {
        Window w = open_window(kind, sizeof(int));
        for (int round = 0; round < 20; round++) {
            int sent = round * ranks + rank;
            MPI_Win_fence(MPI_MODE_NOPRECEDE, w.win);
            MPI_Put(&sent, 1, MPI_INT, NEXT, w.starts[NEXT], 1, MPI_INT, w.win);
            MPI_Put(&sent, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w.win);
            MPI_Win_fence(MPI_MODE_NOSUCCEED, w.win);
            CHECK(*(int *)w.base == round * ranks + PREVIOUS);
        }
        close_window(w);
    }
}

CASE(window_is_accessed_only_between_post_and_wait, .ranks = 3) {
    EACH_KIND(kind) {
        Window w = open_window(kind, sizeof(int));
        MPI_Group origin = group_of(1, &(int){PREVIOUS}), target = group_of(1, &(int){NEXT});
        for (int round = 1, done; round <= 12; round++) {
            if (round % ranks == rank) usleep(1000);
            CHECK(*(int *)w.base == round - 1);
            MPI_Win_post(origin, 0, w.win);
            MPI_Win_start(target, 0, w.win);
            MPI_Put(&round, 1, MPI_INT, NEXT, w.starts[NEXT], 1, MPI_INT, w.win);
            MPI_Win_complete(w.win);
            if (round % 2) MPI_Win_wait(w.win);
            else do MPI_Win_test(w.win, &done); while (!done);
            CHECK(*(int *)w.base == round);
        }
        close_window(w);
    }
}

CASE(window_locks_keep_writers_from_each_other_and_from_readers, .ranks = 4) {
    EACH_KIND(kind) {
        enum { ROUNDS = 40 };
        Window w = open_window(kind, 2 * sizeof(int));
        int pair[2];
        for (int round = 0; round < ROUNDS; round++) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, w.win);
            MPI_Get(pair, 2, MPI_INT, 1, w.starts[1], 2, MPI_INT, w.win);
            MPI_Win_flush_local(1, w.win);
            for (int i = 0; i < 2; i++) {
                pair[i]++;
                MPI_Put(&pair[i], 1, MPI_INT, 1, w.starts[1] + i * sizeof(int), 1, MPI_INT, w.win);
                MPI_Win_flush(1, w.win);
            }
            MPI_Win_unlock(1, w.win);

            round % 2 ? MPI_Win_lock_all(0, w.win) : MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, w.win);
            MPI_Get(pair, 2, MPI_INT, 1, w.starts[1], 2, MPI_INT, w.win);
            round % 2 ? MPI_Win_unlock_all(w.win) : MPI_Win_unlock(1, w.win);
            CHECK(pair[0] == pair[1]);
        }
        /* Sharers hold the lock together, or this would never end. */
        MPI_Barrier(WORLD);
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, w.win);
        MPI_Barrier(WORLD);
        CHECK(rank != 1 || *(int *)w.base == ROUNDS * ranks);
        MPI_Win_unlock(1, w.win);
        close_window(w);
    }
}

CASE(window_of_a_target_that_makes_no_call_is_locked_and_changed, .ranks = 2) {
    EACH_KIND(kind) {
        Window w = open_window(kind, sizeof(double));
        double half = 0.5;
        for (int round = 0; rank == 0 && round < 4; round++) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, w.win);
            MPI_Accumulate(&half, 1, MPI_DOUBLE, 1, w.starts[1], 1, MPI_DOUBLE, MPI_SUM, w.win);
            MPI_Win_unlock(1, w.win);
        }
        while (rank == 1 && *(volatile double *)w.base != 2.0) usleep(200);
        close_window(w);
    }
}

enum { THREADS = 3, DRAWS = 100 };

static void *draw_tickets(void *window) {
    const Window *w = window;
    for (short draw = 0, one = 1, last = -1, ticket; draw < DRAWS; draw++, last = ticket) {
        MPI_Fetch_and_op(&one, &ticket, MPI_SHORT, 0, w->starts[0], MPI_SUM, w->win);
        MPI_Win_flush(0, w->win);
        CHECK(ticket > last);
    }
    return NULL;
}

CASE(window_counter_loses_no_addition_of_any_thread, .ranks = 3, .threaded = true) {
    EACH_KIND(kind) {
        Window w = open_window(kind, sizeof(short));
        pthread_t threads[THREADS];
        MPI_Win_lock_all(0, w.win);
        for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, draw_tickets, &w);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        MPI_Win_unlock_all(w.win);
        MPI_Barrier(WORLD);
        CHECK(rank != 0 || *(short *)w.base == ranks * THREADS * DRAWS);
        close_window(w);
    }
}

CASE(window_that_is_shared_has_its_parts_in_rank_order, .ranks = 3) {
    MPI_Win win;
    MPI_Aint size;
    int *mine, *all, unit;
    MPI_Win_allocate_shared(rank * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &mine, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &all);
    CHECK(size == sizeof(int) && unit == sizeof(int));
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    for (int i = 0; i < rank; i++) mine[i] = rank + i;
    MPI_Win_sync(win);
    MPI_Barrier(WORLD);
    MPI_Win_sync(win);
    CHECK(counts_from(all, 3, 1));
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

CASE(window_of_256_mib_is_shared_and_filled, .ranks = 2) {
    const MPI_Aint half = 128 << 20;
    MPI_Win win;
    char *mine;
    MPI_Win_allocate_shared(half, 1, MPI_INFO_NULL, WORLD, &mine, &win);
    memset(mine, rank + 1, half);
    MPI_Win_fence(0, win);
    const char *theirs = rank ? mine - half : mine + half;
    CHECK(theirs[0] == 2 - rank && theirs[half - 1] == 2 - rank);
    MPI_Win_free(&win);
}

CASE(window_that_is_too_large_fails_in_every_rank, .ranks = 2) {
    const MPI_Aint huge = rank == 1 ? (MPI_Aint)1 << 50 : 8;
    MPI_Win win;
    void *base;
    return_errors();
    FAILS(MPI_Win_allocate_shared(huge, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_NO_MEM, "shared memory");
    FAILS(MPI_Win_allocate(huge, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_NO_MEM, "cannot allocate");
    CHECK(win == MPI_WIN_NULL);
}

static int deletions;

static int count_deletion(MPI_Win win, int key, void *value, void *state) {
    (void)win, (void)key, (void)state;
    deletions += *(int *)value;
    return MPI_SUCCESS;
}

CASE(window_keeps_its_attributes_hints_and_name, .ranks = 0) {
    MPI_Win win;
    MPI_Info info;
    MPI_Aint *size;
    double memory[4], *base;
    int *number, flag, key, seven = 7;
    char text[MPI_MAX_OBJECT_NAME];
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", "true");
    MPI_Info_set(info, "accumulate_ordering", "sideways");
    MPI_Win_create(memory, sizeof memory, sizeof *memory, info, WORLD, &win);

    CHECK(!MPI_Win_get_attr(win, MPI_WIN_BASE, &base, &flag) && flag && base == memory);
    CHECK(!MPI_Win_get_attr(win, MPI_WIN_SIZE, &size, &flag) && *size == sizeof memory);
    CHECK(!MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, &number, &flag) && *number == sizeof *memory);
    CHECK(!MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &number, &flag) && *number == MPI_WIN_FLAVOR_CREATE);
    CHECK(!MPI_Win_get_attr(win, MPI_WIN_MODEL, &number, &flag) && *number == MPI_WIN_UNIFIED);
    MPI_Win_get_info(win, &info);
    CHECK(!MPI_Info_get(info, "no_locks", 99, text, &flag) && !strcmp(text, "true"));
    CHECK(!MPI_Info_get(info, "accumulate_ordering", 99, text, &flag) && !strcmp(text, "rar,raw,war,waw"));
    MPI_Win_set_name(win, "halo");
    CHECK(!MPI_Win_get_name(win, text, &flag) && !strcmp(text, "halo"));

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(win, key, &seven);
    CHECK(!MPI_Win_get_attr(win, key, &number, &flag) && number == &seven);
    MPI_Win_free(&win);
    CHECK(deletions == 7);
}

CASE(window_is_shared_only_within_a_host, .ranks = 3) {
    MPI_Comm host;
    MPI_Win win;
    void *base;
    return_errors();
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    if (!is_on_one_host())
        FAILS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_RMA_SHARED, "cannot map");
    CHECK(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, host, &base, &win) == MPI_SUCCESS);
    MPI_Win_free(&win);
}
