/* Running out of descriptors, memory and room for a trace. */
#include "programs.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define NO_DESCRIPTOR "Too many open files"

enum { MIB = 1 << 20, MOST_DESCRIPTORS = 256 };

static int hoard[MOST_DESCRIPTORS], hoarded;

static void limit(int resource, rlim_t amount) {
    struct rlimit limits;
    CHECK(!getrlimit(resource, &limits));
    limits.rlim_cur = amount < limits.rlim_max ? amount : limits.rlim_max;
    CHECK(!setrlimit(resource, &limits));
}

static void free_descriptors(int count) {
    while (count--) close(hoard[--hoarded]);
}

static void leave_descriptors(int count) {
    limit(RLIMIT_NOFILE, MOST_DESCRIPTORS);
    for (int fd; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;) hoard[hoarded++] = fd;
    free_descriptors(count);
}

/* Caps a resource at `room` more than is in use, which is that field of the process's status. */
static void leave_memory(int resource, const char *field, long room) {
    char line[256];
    long kilobytes = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, field, strlen(field))) kilobytes = atol(line + strlen(field));
    fclose(file);
    limit(resource, kilobytes * 1024 + room);
}

ROLE(starter_with_few_descriptors, .bare = true) {
    leave_descriptors(atoi(argument));
    MPI_Init(NULL, NULL);
    MPI_Finalize();
}

CASE(a_start_with_too_few_descriptors_says_so, .bare = true) {
    for (int left = 0;; left++) {
        char said[4096] = "";
        FILE *job = popen(text("\"$WEFT_TEST_COMMAND\" run -n 2 '%s' starter_with_few_descriptors %d 2>&1", program, left), "r");
        size_t length = fread(said, 1, sizeof said - 1, job);
        if (!pclose(job)) return;
        if (!length || !strstr(said, NO_DESCRIPTOR)) fail(__FILE__, __LINE__, "the cause in", said);
    }
}

/* The argument's lowest bit is the rank that is short, and the rest is how many it has left. */
ROLE(pair_with_few_descriptors) {
    int value = rank ? 0 : 7, left = atoi(argument) / 2;
    char *cue = scratch(argument);
    return_errors();
    if (rank == atoi(argument) % 2) {
        leave_descriptors(left);
        CHECK(!mkdir(cue, 0700));
    } else {
        EVENTUALLY(!rmdir(cue));
    }
    int code = rank ? MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE) : MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD);
    if (code || left == 0) FAILS(code, MPI_ERR_PROC_ABORTED, NO_DESCRIPTOR);
    CHECK(code ? left < 10 : value == 7);
}

static void meet_with_few_descriptors(void) {
    for (int way = 0; way < 2 * 11; way++) CHECK(succeeds(start(0, 2, "pair_with_few_descriptors", text("%d", way))));
}

CASE(a_first_contact_with_too_few_descriptors_fails_on_both_sides, .bare = true) { meet_with_few_descriptors(); }

CASE(a_first_contact_over_tcp_with_too_few_descriptors_fails_on_both_sides, .bare = true) {
    setenv("WEFT_FABRICS", "tcp", true);
    meet_with_few_descriptors();
}

ROLE(patient_client) {
    MPI_Comm server;
    MPI_Comm_connect(argument, MPI_INFO_NULL, 0, SELF, &server);
    converse(server, 10);
    MPI_Comm_disconnect(&server);
}

CASE(ports_and_spawns_fail_with_no_descriptor_and_the_client_is_kept) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm other;
    return_errors();
    leave_descriptors(0);
    FAILS(MPI_Open_port(MPI_INFO_NULL, port), MPI_ERR_OTHER, NO_DESCRIPTOR);
    FAILS(MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, SELF, &other, NULL), MPI_ERR_SPAWN, NO_DESCRIPTOR);
    free_descriptors(hoarded);
    CHECK(!MPI_Open_port(MPI_INFO_NULL, port));
    pid_t client = start(0, ALONE, "patient_client", port);
    leave_descriptors(0);
    FAILS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &other), MPI_ERR_PORT, NO_DESCRIPTOR);
    FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, SELF, &other), MPI_ERR_PORT, NO_DESCRIPTOR);
    free_descriptors(hoarded);
    CHECK(!MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &other));
    converse(other, 10);
    CHECK(!MPI_Comm_disconnect(&other) && succeeds(client));
}

/* Reduces and puts often enough to want shared memory, and must do as well without. */
static void carry_on(void) {
    int *part;
    MPI_Win win;
    for (int round = 0, sum; round < 20; round++) CHECK(!MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, WORLD) && sum == 2 * round);
    CHECK(!MPI_Win_allocate(sizeof *part, 1, MPI_INFO_NULL, WORLD, &part, &win));
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, !rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK(*part == !rank);
    MPI_Win_free(&win);
}

CASE(linked_ranks_need_descriptors_only_for_a_shared_window, .ranks = 2) {
    void *base;
    MPI_Win win;
    return_errors();
    MPI_Barrier(WORLD);
    if (rank == 1) leave_descriptors(0);
    FAILS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_RMA_SHARED, "out of descriptors");
    if (rank == 0) leave_descriptors(0);
    carry_on();
}

static void *close_later(void *fd) {
    usleep(100000);
    close(*(int *)fd);
    return NULL;
}

CASE(a_shared_window_waits_while_too_many_descriptors_are_in_transit, .ranks = 2, .bare = true) {
    enum { MOST = 64, BYTES = sizeof(int[MOST + 1]) };
    int pair[2];
    void *base;
    pthread_t closer;
    MPI_Win win;
    /* Root has no such limit. */
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct nothing[2] = {{0}};
    CHECK(!syscall(SYS_capset, &header, nothing));
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        /* Copies of descriptor 0. */
        union { struct cmsghdr head; char bytes[CMSG_SPACE(BYTES)]; } copies = {.bytes = {0}};
        copies.head = (struct cmsghdr){.cmsg_len = CMSG_LEN(BYTES), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        struct msghdr message = {.msg_iov = &(struct iovec){"", 1}, .msg_iovlen = 1, .msg_control = &copies, .msg_controllen = sizeof copies};
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && sendmsg(pair[0], &message, 0) == 1);
        limit(RLIMIT_NOFILE, MOST);
        CHECK(!pthread_create(&closer, NULL, close_later, &pair[1]));
    }
    MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_free(&win);
    if (rank == 0) pthread_join(closer, NULL);
    MPI_Finalize();
}

CASE(what_does_not_fit_in_memory_is_an_error_at_every_rank, .ranks = 2) {
    enum { LARGE = 256 * MIB };
    void *base, *data = calloc(LARGE, 1);
    MPI_Win win;
    MPI_Request request;
    return_errors();
    MPI_Barrier(WORLD);
    if (rank == 0) {
        leave_memory(RLIMIT_AS, "VmSize:", 16 * MIB);
        FAILS(MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &base), MPI_ERR_NO_MEM, "cannot allocate");
        CHECK(!MPI_Alloc_mem(MIB, MPI_INFO_NULL, &base) && !MPI_Free_mem(base));
    }
    FAILS(MPI_Win_allocate(rank ? 8 : LARGE, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_NO_MEM, "cannot allocate");
    FAILS(MPI_Win_allocate_shared(rank ? 8 : 32 * MIB, 1, MPI_INFO_NULL, WORLD, &base, &win),
          rank ? MPI_ERR_RMA_SHARED : MPI_ERR_NO_MEM, rank ? "address space" : "Cannot allocate memory");
    FAILS(MPI_Allreduce(MPI_IN_PLACE, data, LARGE, MPI_BYTE, MPI_BOR, WORLD), MPI_ERR_NO_MEM, "out of memory");
    CHECK(!MPI_Iallreduce(MPI_IN_PLACE, data, LARGE, MPI_BYTE, MPI_BOR, WORLD, &request));
    FAILS(MPI_Wait(&request, IGNORE), MPI_ERR_NO_MEM, "out of memory");
    carry_on();
    free(data);
}

/* Rank 1 sends 64 MB, and rank 0 takes the last message first, with only so much memory to spare. */
static void flood(long room) {
    enum { MESSAGES = 2000, COUNT = 8000 };
    static MPI_Request requests[MESSAGES];
    int *values = counting(COUNT + MESSAGES, 0);
    MPI_Barrier(WORLD);
    if (rank == 0) leave_memory(RLIMIT_DATA, "VmData:", room);
    MPI_Barrier(WORLD);
    for (int tag = 0; tag < MESSAGES; tag++) {
        int due = MESSAGES - 1 - tag;
        if (rank == 1) MPI_Isend(values + tag, COUNT, MPI_INT, 0, tag, WORLD, &requests[tag]);
        else CHECK(!MPI_Recv(values, COUNT, MPI_INT, 1, due, WORLD, IGNORE) && counts_from(values, COUNT, due));
    }
    if (rank == 1) MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    free(values);
}

CASE(messages_that_do_not_fit_in_memory_wait_at_their_sender, .ranks = 2) { flood(24 * MIB); }

CASE(a_rank_with_no_memory_at_all_says_so, .ranks = 2, .status = 128 + SIGABRT, .output = "memory allocation of") {
    limit(RLIMIT_CORE, 0);
    unsetenv("RUST_BACKTRACE");
    flood(0);
}

CASE(a_job_outlasts_the_room_for_its_trace, .ranks = 2, .bare = true, .output = "its trace ends here") {
    setenv("WEFT_TRACE", scratch("traces"), false);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    /* Not before the link is made, since shared memory counts too. */
    MPI_Barrier(WORLD);
    limit(RLIMIT_FSIZE, 3 * MIB / 4);
    for (int call = 0; call < 20000; call++) MPI_Barrier(SELF);
    carry_on();
    MPI_Finalize();
    CHECK(rank || !system("\"$WEFT_TEST_COMMAND\" trace \"$WEFT_TRACE\" -o /dev/null"));
}
