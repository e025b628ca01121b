/* Starting further jobs. */
#include "programs.h"

#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

static MPI_Comm parent(void) {
    MPI_Comm comm;
    MPI_Comm_get_parent(&comm);
    return comm;
}

static MPI_Comm spawn(char *role, int count, MPI_Comm comm) {
    MPI_Comm children;
    CHECK(!MPI_Comm_spawn(program, WORDS(role), count, MPI_INFO_NULL, 0, comm, &children, MPI_ERRCODES_IGNORE));
    return children;
}

static bool has_no_children(void) {
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == -1 && errno == ECHILD;
}

ROLE(talkative_child) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm inter = parent();
    MPI_Comm_get_name(inter, name, &length);
    CHECK(!strcmp(name, "MPI_COMM_PARENT"));
    for (char **variable = environ; *variable; variable++) CHECK(!strstr(*variable, "weft1."));
    converse(inter, 10);
    MPI_Comm_disconnect(&inter);
    CHECK(parent() == MPI_COMM_NULL);
}

CASE(every_parent_reaches_every_child, .ranks = 2) {
    int codes[] = {-1, -1, -1, -1};
    MPI_Comm children;
    CHECK(parent() == MPI_COMM_NULL);
    if (rank == 1) MPI_Comm_spawn(program, WORDS("talkative_child"), 3, MPI_INFO_NULL, 1, WORLD, &children, codes);
    else MPI_Comm_spawn(NULL, NULL, -1, 0, 1, WORLD, &children, codes);
    CHECK(codes[0] == MPI_SUCCESS && codes[2] == MPI_SUCCESS && codes[3] == -1);
    converse(children, 10);
    MPI_Comm_disconnect(&children);
}

ROLE(child_that_describes_itself) {
    int *number, flag;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &number, &flag);
    char *words = text("%d of %d, program %d, in %s, given [%s]", rank, ranks, *number, getcwd(NULL, 0), argument);
    MPI_Send(words, strlen(words) + 1, MPI_CHAR, 0, 0, parent());
}

CASE(several_programs_are_spawned_as_one_job) {
    char *commands[] = {program, basename(program)}, heard[PATH_MAX];
    char **arguments[] = {WORDS("child_that_describes_itself", ":"), WORDS("child_that_describes_itself", "-n \xff")};
    MPI_Info infos[] = {hint("wdir", "/"), hint("wdir", "/usr")};
    MPI_Comm children;
    MPI_Info_set(infos[1], "path", strndup(program, commands[1] - program));
    MPI_Comm_spawn_multiple(2, commands, arguments, (int[]){1, 2}, infos, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Recv(heard, sizeof heard, MPI_CHAR, 0, 0, children, IGNORE);
    CHECK(!strcmp(heard, "0 of 3, program 0, in /, given [:]"));
    for (int child = 1; child < 3; child++) {
        MPI_Recv(heard, sizeof heard, MPI_CHAR, child, 0, children, IGNORE);
        CHECK(!strcmp(heard, text("%d of 3, program 1, in /usr, given [-n \xff]", child)));
    }
}

static void cannot_spawn(char *command, char **arguments, MPI_Info info, const char *why) {
    MPI_Comm children = WORLD;
    int codes[2] = {0};
    FAILS(MPI_Comm_spawn(command, arguments, 2, info, 0, WORLD, &children, codes), MPI_ERR_SPAWN, why);
    CHECK(children == MPI_COMM_NULL && (rank > 0 || codes[1] == MPI_ERR_SPAWN));
}

CASE(children_that_cannot_start_or_never_connect_are_a_spawn_error, .ranks = 2) {
    MPI_Comm children;
    return_errors();
    cannot_spawn("/no/such/program", MPI_ARGV_NULL, MPI_INFO_NULL, "cannot start /no/such/program");
    cannot_spawn("true", MPI_ARGV_NULL, MPI_INFO_NULL, "exited without joining");
    cannot_spawn("true", MPI_ARGV_NULL, hint("wdir", "/no/such"), "cannot work in /no/such");
    char *one_dies = "[ $PMI_RANK = 1 ] && kill -9 $$; exec $0 talkative_child";
    cannot_spawn("sh", WORDS("-c", one_dies, program), MPI_INFO_NULL, "killed by signal 9");
    cannot_spawn("sleep", WORDS("1000"), hint("timeout", "0.2"), "did not connect");
    FAILS(MPI_Comm_spawn(program, NULL, 1, hint("host", "far.invalid"), 0, WORLD, &children, NULL), MPI_ERR_SPAWN, "");
    FAILS(MPI_Comm_spawn(program, NULL, 0, MPI_INFO_NULL, 0, WORLD, &children, NULL), rank ? MPI_ERR_SPAWN : MPI_ERR_ARG, "");
    EVENTUALLY(has_no_children());
    children = spawn("brief_child", 1, WORLD);
    CHECK(!MPI_Barrier(children) && !MPI_Comm_disconnect(&children));
}

ROLE(parent_with_no_command) {
    return_errors();
    setenv("PATH", scratch(""), true);
    cannot_spawn(program, MPI_ARGV_NULL, MPI_INFO_NULL, "needs the `weft` command");
}

CASE(spawning_says_when_the_command_is_not_installed, .bare = true) {
    CHECK(!system("cp \"$LD_LIBRARY_PATH/libmpi.so.12\" \"$WEFT_NAMES\""));
    setenv("LD_LIBRARY_PATH", scratch(""), true);
    unsetenv("LD_PRELOAD");
    CHECK(succeeds(start(0, ALONE, "parent_with_no_command", "")));
}

ROLE(brief_child) {
    MPI_Comm inter = parent();
    MPI_Barrier(inter);
    MPI_Comm_disconnect(&inter);
}

static void spawn_often(int times) {
    for (int round = 0; round < times; round++) {
        MPI_Comm child = spawn("brief_child", 1, SELF);
        MPI_Barrier(child);
        MPI_Comm_disconnect(&child);
    }
    EVENTUALLY(has_no_children());
}

static void check_that_spawning_wears_nothing_out(int times) {
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}));
    int threads = THREADS;
    spawn_often(5);
    int descriptors = DESCRIPTORS;
    long memory = resident_kilobytes();
    spawn_often(times);
    EVENTUALLY(DESCRIPTORS <= descriptors && THREADS <= threads);
    CHECK(resident_kilobytes() < memory + 2048);
}

CASE(spawning_with_no_launcher_wears_nothing_out) { check_that_spawning_wears_nothing_out(rounds(50, 1000)); }

CASE(spawning_from_ten_ranks_at_once_wears_nothing_out, .ranks = 10) {
    check_that_spawning_wears_nothing_out(rounds(5, 100));
}

ROLE(child_that_lives_on) {
    MPI_Comm inter = parent();
    MPI_Comm_disconnect(&inter);
    /* Longer than a launcher waits for a rank's other background processes. */
    sleep(2);
    MPI_Barrier(WORLD);
    puts("still here");
}

CASE(children_outlive_a_parent_that_has_disconnected, .ranks = 1, .output = "still here") {
    MPI_Comm children = spawn("child_that_lives_on", 2, WORLD);
    MPI_Comm_disconnect(&children);
}

ROLE(child_that_fails_later) {
    MPI_Comm inter = parent();
    MPI_Comm_disconnect(&inter);
    usleep(100000);
    exit(5);
}

CASE(a_childs_failure_that_no_parent_hears_of_fails_the_job, .ranks = 1, .status = 5) {
    MPI_Comm children = spawn("child_that_fails_later", 2, WORLD);
    MPI_Comm_disconnect(&children);
}

ROLE(child_that_fails_when_told) {
    MPI_Recv(NULL, 0, MPI_CHAR, 1, 0, parent(), IGNORE);
    exit(5);
}

CASE(a_childs_failure_that_a_parent_handles_does_not_fail_the_job, .ranks = 2) {
    MPI_Comm children = spawn("child_that_fails_when_told", 1, WORLD);
    MPI_Comm_set_errhandler(children, MPI_ERRORS_RETURN);
    MPI_Barrier(WORLD);
    if (rank == 0) return;
    MPI_Send(NULL, 0, MPI_CHAR, 0, 0, children);
    CHECK(MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, children, IGNORE) != MPI_SUCCESS);
}

ROLE(child_that_spawns) {
    MPI_Comm family, grandchildren;
    MPI_Intercomm_merge(parent(), true, &family);
    grandchildren = spawn("talkative_child", 2, WORLD);
    converse(grandchildren, 10);
    MPI_Comm_disconnect(&grandchildren);
    MPI_Barrier(family);
}

CASE(children_can_spawn_too) {
    MPI_Comm family;
    MPI_Intercomm_merge(spawn("child_that_spawns", 2, WORLD), false, &family);
    MPI_Barrier(family);
}
