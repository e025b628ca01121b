/* What the MPI program and the floor share: checked payloads, and timing in slices.
 *
 * Rank 0 prints `sample FIGURE BEFORE AFTER` for each slice. The last two are the nanoseconds that a cache line took
 * between ranks 0 and 1 on either side of it, or 0 unless COMPARE_HOP names a file of zeros for them to share. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SLICES = 7, WARM_SLICES = 4, SLICE_NS = 10000000, HOPS = 100, WINDOW = 64, WINDOW_BYTES = 8 << 20 };

static int rank;
/* `out` and `in` each hold `window` messages of `bytes`. */
static long bytes, window;
static unsigned char *out, *in;

/* The largest of every rank's value. Each program has its own. */
static double largest(double value);

static inline void require(int condition, const char *complaint) {
    if (condition) return;
    fprintf(stderr, "rank %d: %s\n", rank, complaint);
    exit(1);
}

static inline double nanoseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static inline double now(void) { return nanoseconds(CLOCK_MONOTONIC); }

static inline unsigned char pattern(long at) { return (at ^ at >> 8 ^ at >> 16) % 128 + 1; }

static inline void make_buffers(long each, long count) {
    bytes = each, window = count;
    size_t room = (each * count / 4096 + 1) * 4096;
    out = aligned_alloc(4096, room), in = aligned_alloc(4096, room);
    require(out && in, "there is no memory for the buffers");
    for (long at = 0; at < each * count; at++) out[at] = pattern(at), in[at] = 0;
}

static inline void make_window(long each) {
    long fitting = WINDOW_BYTES / (each ? each : 1);
    make_buffers(each, fitting > WINDOW ? WINDOW : fitting < 2 ? 2 : fitting);
}

/* Both ends of every message carry its serial number. `check_bodies` sees to what lies between. */
static inline void *stamped(long slot, uint64_t serial) {
    unsigned char *message = out + slot * bytes;
    if (bytes >= 16) memcpy(message + bytes - 8, &serial, 8);
    if (bytes >= 8) memcpy(message, &serial, 8);
    else if (bytes) *message = serial;
    return message;
}

static inline void check_stamps(long slot, uint64_t serial) {
    const unsigned char *message = in + slot * bytes;
    int first = bytes >= 8 ? !memcmp(message, &serial, 8) : !bytes || *message == (unsigned char)serial;
    require(first && (bytes < 16 || !memcmp(message + bytes - 8, &serial, 8)), "a message is not the one expected");
}

/* Wipes them too, so that the next slice cannot pass on this one's bytes. */
static inline void check_bodies(void) {
    int wrong = 0;
    for (long start = 0; start < window * bytes; start += bytes)
        for (long at = start + (bytes >= 8 ? 8 : 1); at < start + bytes - (bytes >= 16 ? 8 : 0); at++)
            wrong |= in[at] ^ pattern(at);
    require(!wrong, "a message has the wrong bytes");
    memset(in, 0, window * bytes);
}

static inline void check_bodies_at_1(void) {
    if (rank == 1) check_bodies();
}

static inline double hop(void) {
    static _Atomic long *line;
    static long turn;
    const char *path = getenv("COMPARE_HOP");
    if (!path || rank > 1) return 0;
    if (!line) line = mmap(NULL, sizeof *line, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    require(line != MAP_FAILED, "cannot map COMPARE_HOP");
    /* The best of three, because the first includes waiting for the other rank. */
    double best = 1e9;
    for (int attempt = 0; attempt < 3; attempt++) {
        double start = now();
        for (long end = turn + HOPS; turn < end; turn += 2) {
            for (long spins = 1; atomic_load_explicit(line, memory_order_acquire) != turn + rank; spins++)
                if (spins % 65536 == 0) sched_yield();
            atomic_store_explicit(line, turn + rank + 1, memory_order_release);
        }
        double each = (now() - start) / HOPS;
        if (each < best) best = each;
    }
    return best;
}

static inline void report(double figure, double before, double after) {
    if (rank == 0) printf("sample %g %g %g\n", figure, before, after);
}

/* Times `work`, which does so many rounds of `operations` each, numbered on from `first`. `check` may be null. */
static inline void sample(void (*work)(long first, long rounds), double operations, void (*check)(void)) {
    long first = 1, rounds = 1;
    for (int slice = -WARM_SLICES; slice < SLICES; slice++) {
        double before = hop();
        largest(0);
        double start = now();
        work(first, rounds);
        double took = largest(now() - start), after = hop();
        if (check) check();
        first += rounds;
        if (slice >= 0) report(took / rounds / operations, before, after);
        else if (took < SLICE_NS) rounds *= 2, slice = -WARM_SLICES - 1;
    }
}

#define EACH_ROUND for (long serial = first; serial < first + rounds; serial++)
