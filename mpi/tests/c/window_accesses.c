/* Puts, gets and accumulates, on each kind of window. */
#include "windows.h"

CASE(window_moves_data_between_any_two_layouts, .ranks = 2) {
    EACH_KIND(kind) {
        enum { COUNT = 24000 };
        /* The ints in a block: the whole, long runs, short ones and single ints. Blocks are as far apart as long. */
        static const int blocks[] = {COUNT, 3000, 5, 1};
        Window w = open_window(kind, 2 * COUNT * sizeof(int));
        int *part = w.base, *ours = malloc(2 * COUNT * sizeof(int));
        for (int pair = 0; pair < 16; pair++) {
            const int here = blocks[pair / 4], there = blocks[pair % 4];
            MPI_Datatype origin = committed_vector(COUNT / here, here, 2 * here, MPI_INT);
            MPI_Datatype target = committed_vector(COUNT / there, there, 2 * there, MPI_INT);
            memset(part, 0, 2 * COUNT * sizeof(int));
            for (int i = 0; i < COUNT; i++) ours[i + i / here * here] = i + 1;
            MPI_Win_fence(0, w.win);
            MPI_Put(ours, 1, origin, NEXT, w.starts[NEXT], 1, target, w.win);
            MPI_Win_fence(0, w.win);
            MPI_Accumulate(ours, 1, origin, NEXT, w.starts[NEXT], 1, target, MPI_SUM, w.win);
            MPI_Win_fence(0, w.win);
            memset(ours, 0, 2 * COUNT * sizeof(int));
            MPI_Get(ours, 1, origin, NEXT, w.starts[NEXT], 1, target, w.win);
            MPI_Type_free(&origin);
            MPI_Type_free(&target);
            MPI_Win_fence(0, w.win);
            for (int i = 0; i < COUNT; i++) {
                const int *sent = &part[i + i / there * there], *fetched = &ours[i + i / here * here];
                CHECK(*sent == 2 * (i + 1) && sent[there] == 0 && *fetched == *sent && fetched[here] == 0);
            }
        }
        free(ours);
        close_window(w);
    }
}

CASE(window_accumulates_pairs_that_have_gaps_at_irregular_places, .ranks = 3) {
    EACH_KIND(kind) {
        enum { COUNT = 5000 };
        typedef struct { short value; int index; } Pair;
        static Pair ours[COUNT];
        static int places[COUNT];
        MPI_Datatype target;
        for (int i = 0; i < COUNT; i++) {
            ours[i] = (Pair){.value = i % ranks == rank ? i + 2 : 1, .index = rank};
            places[i] = 3 * (COUNT - 1 - i) + i * i % 3;
        }
        MPI_Type_create_indexed_block(COUNT, 1, places, MPI_SHORT_INT, &target);
        MPI_Type_commit(&target);
        Window w = open_window(kind, 3 * sizeof ours);
        MPI_Win_fence(0, w.win);
        MPI_Accumulate(ours, COUNT, MPI_SHORT_INT, 0, w.starts[0], 1, target, MPI_MAXLOC, w.win);
        MPI_Win_fence(0, w.win);
        for (int i = 0; rank == 0 && i < COUNT; i++) {
            const Pair best = ((Pair *)w.base)[places[i]];
            CHECK(best.value == i + 2 && best.index == i % ranks);
        }
        close_window(w);
    }
}

CASE(window_accumulates_from_all_ranks_exclude_each_other, .ranks = 4) {
    EACH_KIND(kind) {
        enum { COUNT = 40000, ROUNDS = 8 };
        Window w = open_window(kind, COUNT * sizeof(int));
        int *ones = malloc(COUNT * sizeof(int)), *old = malloc(COUNT * sizeof(int));
        long long seen = 0, total = ranks * ROUNDS;
        for (int i = 0; i < COUNT; i++) ones[i] = 1;
        MPI_Win_lock_all(0, w.win);
        for (int round = 0; round < ROUNDS; round++) {
            MPI_Request request;
            MPI_Rget_accumulate(ones, COUNT, MPI_INT, old, COUNT, MPI_INT, 1, w.starts[1], COUNT, MPI_INT, MPI_SUM,
                                w.win, &request);
            MPI_Wait(&request, IGNORE);
            for (int i = 0; i < COUNT; i++) seen += old[i];
        }
        MPI_Win_unlock_all(w.win);
        MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_LONG_LONG, MPI_SUM, WORLD);
        CHECK(seen == COUNT * (total * (total - 1) / 2));
        for (int i = 0; rank == 1 && i < COUNT; i++) CHECK(((int *)w.base)[i] == total);
        free(ones), free(old);
        close_window(w);
    }
}

CASE(window_atomics_of_one_origin_take_effect_in_order, .ranks = 2) {
    EACH_KIND(kind) {
        Window w = open_window(kind, 16);
        /* Not aligned, and of a width that no adapter has. */
        const MPI_Aint at = w.starts[NEXT] + 3;
        const short three = 3, nine = 9, twelve = 12;
        short old[4];
        MPI_Win_lock(MPI_LOCK_SHARED, NEXT, 0, w.win);
        MPI_Accumulate(&three, 1, MPI_SHORT, NEXT, at, 1, MPI_SHORT, MPI_REPLACE, w.win);
        MPI_Fetch_and_op(&three, &old[0], MPI_SHORT, NEXT, at, MPI_PROD, w.win);
        MPI_Compare_and_swap(&twelve, &three, &old[1], MPI_SHORT, NEXT, at, w.win);
        MPI_Compare_and_swap(&twelve, &nine, &old[2], MPI_SHORT, NEXT, at, w.win);
        MPI_Fetch_and_op(NULL, &old[3], MPI_SHORT, NEXT, at, MPI_NO_OP, w.win);
        MPI_Win_unlock(NEXT, w.win);
        CHECK(old[0] == 3 && old[1] == 9 && old[2] == 9 && old[3] == 12);
        close_window(w);
    }
}

CASE(window_requests_end_once_their_buffers_are_free, .ranks = 2) {
    EACH_KIND(kind) {
        enum { COUNT = 600000 };
        Window w = open_window(kind, COUNT * sizeof(int));
        int *ours = counting(COUNT, rank);
        MPI_Request requests[2];
        MPI_Win_lock_all(0, w.win);
        MPI_Rput_c(ours, COUNT, MPI_INT, NEXT, w.starts[NEXT], COUNT, MPI_INT, w.win, &requests[0]);
        MPI_Wait(&requests[0], IGNORE);
        memset(ours, 0, COUNT * sizeof(int));
        MPI_Win_flush_all(w.win);
        MPI_Rget(ours, COUNT, MPI_INT, NEXT, w.starts[NEXT], COUNT, MPI_INT, w.win, &requests[0]);
        MPI_Raccumulate(ours, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, MPI_SUM, w.win, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(counts_from(ours, COUNT, rank));
        MPI_Win_unlock_all(w.win);
        free(ours);
        close_window(w);
    }
}
