/* measure CASE NUMBER [multiple]: one row of the comparison, on whichever MPI library this is linked with. */
#include "sampling.h"

#include <mpi.h>
#include <pthread.h>

#define WORLD MPI_COMM_WORLD
enum { MOST_THREADS = 64, ABSENCE_NS = 200000000, IDLE_US = 500000 };

static int size, peer;
static long number;
static MPI_Request *requests;

static double largest(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return value;
}

/* Messages between a pair. */

static void latency(long first, long rounds) {
    EACH_ROUND {
        if (rank == 0) MPI_Send(stamped(0, serial), bytes, MPI_BYTE, peer, 0, WORLD);
        MPI_Recv(in, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(stamped(0, serial), bytes, MPI_BYTE, peer, 0, WORLD);
        check_stamps(0, serial);
    }
}

static void test_until_done(MPI_Request *request) {
    for (int done = 0; !done;) MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

static void latency_by_test(long first, long rounds) {
    EACH_ROUND {
        MPI_Irecv(in, bytes, MPI_BYTE, peer, 0, WORLD, &requests[0]);
        if (rank == 1) test_until_done(&requests[0]);
        MPI_Isend(stamped(0, serial), bytes, MPI_BYTE, peer, 0, WORLD, &requests[1]);
        test_until_done(&requests[1]);
        if (rank == 0) test_until_done(&requests[0]);
        check_stamps(0, serial);
    }
}

static void test_unfinished(long first, long rounds) {
    int done = 0;
    MPI_Irecv(in, bytes, MPI_BYTE, peer, 0, WORLD, requests);
    EACH_ROUND MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    require(!done, "a receive ended with no message");
    MPI_Barrier(WORLD);
    MPI_Send(stamped(0, first), bytes, MPI_BYTE, peer, 0, WORLD);
    test_until_done(requests);
    check_stamps(0, first);
}

static void stream(long first, long rounds) {
    EACH_ROUND {
        for (long slot = 0; slot < window; slot++)
            if (rank == 0) MPI_Isend(stamped(slot, serial + slot), bytes, MPI_BYTE, 1, 0, WORLD, &requests[slot]);
            else MPI_Irecv(in + slot * bytes, bytes, MPI_BYTE, 0, 0, WORLD, &requests[slot]);
        MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
        if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
        else MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
        for (long slot = 0; rank == 1 && slot < window; slot++) check_stamps(slot, serial + slot);
    }
}

static MPI_Datatype every_other_word;

static void strided(long first, long rounds) {
    EACH_ROUND {
        *(long *)out = serial;
        if (rank == 0) MPI_Send(out, 1, every_other_word, peer, 0, WORLD);
        MPI_Recv(in, 1, every_other_word, peer, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(out, 1, every_other_word, peer, 0, WORLD);
        require(*(long *)in == serial, "a message is not the one expected");
    }
}

static void check_strided(void) {
    for (long at = 8; at < bytes; at++) require(in[at] == (at & 8 ? 0 : pattern(at)), "a word is misplaced");
    memset(in, 0, bytes);
}

/* One rank fills the queue with a tag for each entry, and the other then goes through them backwards. */
static void match(long first, long rounds, int filler) {
    EACH_ROUND {
        if (rank != filler) MPI_Recv(NULL, 0, MPI_BYTE, peer, window, WORLD, MPI_STATUS_IGNORE);
        for (long step = 0; step < window; step++) {
            long tag = rank == filler ? step : window - 1 - step;
            if (rank == 0) MPI_Isend(stamped(tag, serial + tag), bytes, MPI_BYTE, 1, tag, WORLD, &requests[step]);
            else MPI_Irecv(in + tag * bytes, bytes, MPI_BYTE, 0, tag, WORLD, &requests[step]);
        }
        if (rank == filler) MPI_Send(NULL, 0, MPI_BYTE, peer, window, WORLD);
        MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
        for (long tag = 0; rank == 1 && tag < window; tag++) check_stamps(tag, serial + tag);
        MPI_Barrier(WORLD);
    }
}

static void posted(long first, long rounds) { match(first, rounds, 1); }
static void unexpected(long first, long rounds) { match(first, rounds, 0); }

static struct worker {
    pthread_t thread;
    MPI_Comm comm;
    long first, rounds;
} workers[MOST_THREADS];

static void *bounce(void *argument) {
    const struct worker *me = argument;
    long first = me->first, rounds = me->rounds, heard = 0;
    EACH_ROUND {
        if (rank == 0) MPI_Send(&serial, 1, MPI_LONG, peer, 0, me->comm);
        MPI_Recv(&heard, 1, MPI_LONG, peer, 0, me->comm, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(&serial, 1, MPI_LONG, peer, 0, me->comm);
        require(heard == serial, "a message is not the one expected");
    }
    return NULL;
}

static void threads(long first, long rounds) {
    for (struct worker *each = workers; each < workers + number; each++) {
        each->first = first + (each - workers), each->rounds = rounds;
        require(!pthread_create(&each->thread, NULL, bounce, each), "cannot start a thread");
    }
    for (int index = 0; index < number; index++) pthread_join(workers[index].thread, NULL);
}

static void absent_sender(void) {
    for (long serial = 0; serial < 4; serial++) {
        MPI_Barrier(WORLD);
        double start = now();
        if (rank == 1) {
            MPI_Isend(stamped(0, serial), bytes, MPI_BYTE, 0, 0, WORLD, requests);
            while (now() < start + ABSENCE_NS) {}
            MPI_Wait(requests, MPI_STATUS_IGNORE);
            continue;
        }
        MPI_Recv(in, bytes, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
        if (serial > 0) report(now() - start, 0, 0);
        check_stamps(0, serial);
        check_bodies();
    }
}

static void waiting_cpu(void) {
    MPI_Barrier(WORLD);
    double start = now(), used = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    if (rank == 1) usleep(IDLE_US), MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    else MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    report(100 * (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - used) / (now() - start), 0, 0);
}

/* Work for all ranks. */

/* Around a ring. Every word is written before it goes and read when it comes, as an application would. */
static void exchange(long first, long rounds) {
    const long words = bytes / 8, from = (rank + size - 1) % size, me = rank;
    long *mine = (long *)out, *theirs = (long *)in, wrong = 0;
    EACH_ROUND {
        for (long at = 0; at < words; at++) mine[at] = serial + at + (me << 40);
        MPI_Sendrecv(mine, words, MPI_LONG, (rank + 1) % size, 0, theirs, words, MPI_LONG, from, 0, WORLD,
                     MPI_STATUS_IGNORE);
        for (long at = 0; at < words; at++) wrong |= theirs[at] ^ (serial + at + (from << 40));
    }
    require(!wrong, "a message has the wrong words");
}

static void barrier(long first, long rounds) { EACH_ROUND MPI_Barrier(WORLD); }

static void duplicate(long first, long rounds) {
    MPI_Comm copy;
    EACH_ROUND MPI_Comm_dup(WORLD, &copy), MPI_Comm_free(&copy);
}

static void allreduce(long first, long rounds) {
    double *mine = (void *)out, *sums = (void *)in;
    EACH_ROUND {
        mine[0] = serial;
        MPI_Allreduce(mine, sums, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
        require(sums[0] == (double)serial * size, "a sum is wrong");
    }
}

static void check_sums(void) {
    const double *sums = (void *)in;
    for (long at = 1; at < bytes / 8; at++) require(sums[at] == at * size + size * (size - 1) / 2, "a sum is wrong");
    memset(in, 0, bytes);
}

/* With one root, calls would overlap and the time would be that of a stream. */
static void broadcast(long first, long rounds) {
    EACH_ROUND for (int root = 0; root < size; root++) {
        MPI_Bcast(rank == root ? stamped(0, serial * size + root) : in, bytes, MPI_BYTE, root, WORLD);
        if (rank != root) check_stamps(0, serial * size + root);
    }
}

static void alltoall(long first, long rounds) {
    EACH_ROUND {
        for (int to = 0; to < size; to++) stamped(to, serial + rank * size + to);
        MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
        for (int from = 0; from < size; from++) check_stamps(from, serial + from * size + rank);
    }
}

/* Each block is still as its sender made it for this rank's place. */
static void check_blocks(void) {
    for (long from = 0; from < size; from++)
        for (long at = 8; at < bytes - 8; at++)
            require(in[from * bytes + at] == pattern(rank * bytes + at), "a block has the wrong bytes");
    memset(in, 0, size * bytes);
}

/* The mean of what is private and each rank's share of what is shared, without mapped files. */
static void memory(void) {
    alltoall(1, 32);
    MPI_Barrier(WORLD);
    FILE *usage = fopen("/proc/self/smaps_rollup", "r");
    if (!usage) exit(1);
    double total = 0, kibibytes;
    for (char line[256]; fgets(line, sizeof line, usage);)
        if (sscanf(line, "Pss_Anon: %lf", &kibibytes) == 1 || sscanf(line, "Pss_Shmem: %lf", &kibibytes) == 1)
            total += 1024 * kibibytes;
    fclose(usage);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    report(total / size, 0, 0);
}

#define IS(case) (strcmp(name, case) == 0)

static int run_among_all(const char *name) {
    if (IS("start")) MPI_Barrier(WORLD);
    else if (IS("barrier")) sample(barrier, 1, NULL);
    else if (IS("duplicate")) sample(duplicate, 1, NULL);
    else if (IS("exchange")) make_buffers(number, 1), sample(exchange, 1, NULL);
    else if (IS("broadcast")) make_buffers(number, 1), sample(broadcast, size, check_bodies);
    else if (IS("alltoall")) make_buffers(number, size), sample(alltoall, 1, check_blocks);
    else if (IS("memory")) make_buffers(number, size), memory();
    else if (IS("allreduce")) {
        make_buffers(number < 8 ? 8 : number, 1);
        double *mine = (void *)out;
        for (long at = 0; at < bytes / 8; at++) mine[at] = at + rank;
        sample(allreduce, 1, check_sums);
    } else return 0;
    return 1;
}

static void run_in_pair(const char *name, int level) {
    require(size == 2, "this case is for two ranks");
    if (IS("latency")) make_buffers(number, 1), sample(latency, 2, check_bodies);
    else if (IS("latency-test")) make_buffers(number, 1), sample(latency_by_test, 2, check_bodies);
    else if (IS("test-unfinished")) make_buffers(8, 1), sample(test_unfinished, 1, NULL);
    else if (IS("stream")) make_window(number), sample(stream, window, check_bodies_at_1);
    else if (IS("posted")) make_buffers(8, number), sample(posted, number, NULL);
    else if (IS("unexpected")) make_buffers(8, number), sample(unexpected, number, NULL);
    else if (IS("absent-sender")) make_buffers(number, 1), absent_sender();
    else if (IS("waiting-cpu")) waiting_cpu();
    else if (IS("strided")) {
        make_buffers(number < 8 ? 16 : number / 8 * 16, 1);
        MPI_Type_vector(bytes / 16, 1, 2, MPI_LONG, &every_other_word);
        MPI_Type_commit(&every_other_word);
        sample(strided, 2, check_strided);
        MPI_Type_free(&every_other_word);
    } else {
        require(IS("threads"), "there is no such case");
        require(level == MPI_THREAD_MULTIPLE && number <= MOST_THREADS, "this takes up to 64, and `multiple`");
        for (int index = 0; index < number; index++) MPI_Comm_dup(WORLD, &workers[index].comm);
        sample(threads, 2 * number, NULL);
    }
}

int main(int argc, char **argv) {
    require(argc >= 3, "usage: measure CASE NUMBER [multiple]");
    int level, length, wanted = argc > 3 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, wanted, &level);
    require(level >= wanted, "the library lacks this thread level");
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    peer = rank ^ 1, number = atol(argv[2]);
    requests = calloc(number + WINDOW, sizeof *requests);
    require(requests != NULL, "there is no memory for the requests");

    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &length);
    if (rank == 0) printf("library %.*s\n", (int)strcspn(version, ",\n"), version);
    if (!run_among_all(argv[1])) run_in_pair(argv[1], level);
    return MPI_Finalize();
}
