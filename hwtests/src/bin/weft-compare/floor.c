/* floor ring|attach|socket latency|stream|barrier BYTES: the same work by two bare processes that spin, with no
 * matching, requests or error handling. It shows how much of a library's time is the machine's. */
#include "sampling.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { CELLS = 64, LARGEST_CELL = 16 << 10, LINE = 64, MARK = sizeof(long) };

/* Each cell begins with the mark that says that it is full, so a short message is one line. */
static struct ring {
    _Alignas(128) _Atomic long taken;
    _Alignas(128) _Atomic long arrivals;
    _Alignas(128) unsigned char cells[CELLS * LARGEST_CELL];
} *rings;

static enum { RING, ATTACH, SOCKET } route;
static long cell_size;
static int connection;
static pid_t other;

static inline _Atomic long *mark_of(struct ring *ring, long position) {
    return (_Atomic long *)(ring->cells + position % CELLS * cell_size);
}

static inline void copy(void *to, const void *from, long length) {
    if (length == 8) memcpy(to, from, 8);
    else memcpy(to, from, length);
}

static inline void ring_put(const unsigned char *data, long left) {
    static long position, limit;
    do {
        long length = left < cell_size - MARK ? left : cell_size - MARK;
        while (position == limit) limit = atomic_load_explicit(&rings[rank].taken, memory_order_acquire) + CELLS;
        _Atomic long *mark = mark_of(&rings[rank], position);
        copy(mark + 1, data, length);
        atomic_store_explicit(mark, ++position, memory_order_release);
        data += length, left -= length;
    } while (left);
}

static inline void ring_get(unsigned char *data, long left) {
    static long position;
    do {
        long length = left < cell_size - MARK ? left : cell_size - MARK;
        _Atomic long *mark = mark_of(&rings[!rank], position++);
        while (atomic_load_explicit(mark, memory_order_acquire) != position) {}
        copy(data, mark + 1, length);
        if (position % (CELLS / 4) == 0) atomic_store_explicit(&rings[!rank].taken, position, memory_order_release);
        data += length, left -= length;
    } while (left);
}

/* Both count in one line. */
static inline void meet(void) {
    static long goal;
    goal += 2;
    if (atomic_fetch_add(&rings->arrivals, 1) + 1 < goal)
        while (atomic_load(&rings->arrivals) < goal) {}
}

/* Each side copies half, from the sender's `out` to the receiver's `in`. The fork left both at the same addresses. */
static void attach(int sending, long length) {
    long start = sending ? length / 2 : 0, share = sending ? length - start : length / 2;
    struct iovec from = {out + start, share}, to = {in + start, share};
    meet();
    long done = sending ? process_vm_writev(other, &from, 1, &to, 1, 0) : process_vm_readv(other, &to, 1, &from, 1, 0);
    require(done == share, "cross-memory attach failed");
    meet();
}

static void transfer(int sending, unsigned char *data, long left) {
    while (left) {
        long done = sending ? send(connection, data, left, MSG_DONTWAIT) : recv(connection, data, left, MSG_DONTWAIT);
        require(done != 0, "the other process has gone");
        if (done > 0) data += done, left -= done;
    }
}

/* A few bytes that are not the payload. */
static inline void tell(double value) {
    if (route == SOCKET) transfer(1, (unsigned char *)&value, sizeof value);
    else ring_put((unsigned char *)&value, sizeof value);
}

static inline double hear(void) {
    double value = 0;
    if (route == SOCKET) transfer(0, (unsigned char *)&value, sizeof value);
    else ring_get((unsigned char *)&value, sizeof value);
    return value;
}

static double largest(double value) {
    tell(value);
    double theirs = hear();
    return theirs > value ? theirs : value;
}

/* Moves the whole window. A system call takes it all at once. */
static inline void move(int sending, long serial) {
    for (long slot = 0; sending && slot < window; slot++) stamped(slot, serial + slot);
    if (route == ATTACH) attach(sending, window * bytes);
    else if (route == SOCKET) transfer(sending, sending ? out : in, window * bytes);
    else for (long slot = 0; slot < window; slot++)
        if (sending) ring_put(out + slot * bytes, bytes);
        else ring_get(in + slot * bytes, bytes);
    for (long slot = 0; !sending && slot < window; slot++) check_stamps(slot, serial + slot);
}

static void latency(long first, long rounds) { EACH_ROUND move(rank == 0, serial), move(rank == 1, serial); }

static void stream(long first, long rounds) {
    EACH_ROUND {
        move(rank == 0, serial);
        if (rank == 0) hear();
        else tell(0);
    }
}

static void barrier(long first, long rounds) {
    EACH_ROUND {
        if (route == SOCKET) largest(0);
        else meet();
    }
}

static void connect_pair(int ends[2]) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    require(!bind(listener, name, length) && !listen(listener, 1) && !getsockname(listener, name, &length) &&
                !connect(ends[0], name, length), "cannot connect over loopback");
    ends[1] = accept(listener, NULL, NULL);
    for (int end = 0; end < 2; end++) setsockopt(ends[end], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/* To the first or the second of the processors that it may use. */
static void pin(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    require(CPU_COUNT(&set) >= 2, "this needs two processors");
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set) && seen++ != rank) CPU_CLR(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

int main(int argc, char **argv) {
    require(argc == 4, "usage: floor ROUTE CASE BYTES");
    route = !strcmp(argv[1], "ring") ? RING : !strcmp(argv[1], "attach") ? ATTACH : SOCKET;
    int streaming = !strcmp(argv[2], "stream"), ends[2] = {0}, status = 0;
    long each = atol(argv[3]) ? atol(argv[3]) : 1;
    if (streaming) make_window(each);
    else make_buffers(each, 1);
    cell_size = bytes + MARK > LARGEST_CELL ? LARGEST_CELL : (bytes + MARK + LINE - 1) / LINE * LINE;
    rings = mmap(NULL, 2 * sizeof *rings, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(rings != MAP_FAILED, "there is no memory for the rings");
    if (route == SOCKET) connect_pair(ends);

    other = fork();
    require(other >= 0, "cannot fork");
    if (other == 0) rank = 1, other = getppid(), prctl(PR_SET_PDEATHSIG, SIGKILL);
    connection = ends[rank];
    pin();
    /* Each needs pages of its own, which the fork has not yet given it. */
    for (long at = 0; at < window * bytes; at++) out[at] = pattern(at), in[at] = 0;
    if (streaming) sample(stream, window, check_bodies_at_1);
    else if (!strcmp(argv[2], "barrier")) sample(barrier, 1, NULL);
    else sample(latency, 2, check_bodies);
    if (rank == 0) wait(&status);
    return status != 0;
}
