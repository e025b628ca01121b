/* Publishing ports under names. */
#include "programs.h"

#include <fcntl.h>
#include <sys/stat.h>

static char *folder_of_names(void) { return scratch(text("weft-names-%d", geteuid())); }

ROLE(named_server) {
    MPI_Comm client = serve(argument, WORLD);
    MPI_Comm_disconnect(&client);
}

CASE(the_name_of_a_killed_publisher_is_gone_and_can_be_published_again) {
    char port[MPI_MAX_PORT_NAME];
    pid_t server = start(1, ALONE, "named_server", "ocean");
    return_errors();
    look_up("ocean", port);
    FAILS(MPI_Publish_name("ocean", MPI_INFO_NULL, "another"), MPI_ERR_SERVICE, "already");
    kill_and_reap(server);
    FAILS(MPI_Lookup_name("ocean", MPI_INFO_NULL, port), MPI_ERR_NAME, "\"ocean\"");
    CHECK(entries_in(folder_of_names()) == 0);
    server = start(1, 2, "named_server", "ocean");
    MPI_Comm inter = visit("ocean", WORLD);
    CHECK(!MPI_Comm_disconnect(&inter) && succeeds(server));
}

CASE(names_need_no_setting_on_one_host) {
    char *service = text("a test of Weft in %s", scratch(""));
    unsetenv("WEFT_NAMES");
    pid_t server = start(0, ALONE, "named_server", service);
    MPI_Comm inter = visit(service, WORLD);
    CHECK(!MPI_Comm_disconnect(&inter) && succeeds(server));
}

CASE(any_bytes_can_name_a_service) {
    const char *services[] = {"", ".", "../../up", "/a/b", "Case", "case", "case ", "\xff\n\t*", text("%9000d", 1)};
    char port[MPI_MAX_PORT_NAME];
    return_errors();
    for (int i = 0; i < LENGTH(services); i++) CHECK(!MPI_Publish_name(services[i], MPI_INFO_NULL, text("%d\n", i)));
    CHECK(entries_in(scratch("")) == 1 && entries_in(folder_of_names()) == LENGTH(services));
    for (int i = 0; i < LENGTH(services); i++) {
        CHECK(!MPI_Lookup_name(services[i], MPI_INFO_NULL, port) && !strcmp(port, text("%d", i)));
        CHECK(!MPI_Unpublish_name(services[i], MPI_INFO_NULL, port));
        FAILS(MPI_Lookup_name(services[i], MPI_INFO_NULL, port), MPI_ERR_NAME, "no running process");
        FAILS(MPI_Unpublish_name(services[i], MPI_INFO_NULL, port), MPI_ERR_SERVICE, "has not published");
    }
    FAILS(MPI_Publish_name("wide", MPI_INFO_NULL, text("%0256d", 1)), MPI_ERR_PORT, "255 bytes");
}

CASE(a_folder_of_names_that_others_can_enter_is_refused) {
    char port[MPI_MAX_PORT_NAME];
    struct stat status;
    return_errors();
    umask(0);
    CHECK(!MPI_Publish_name("private", MPI_INFO_NULL, "secret"));
    CHECK(!stat(folder_of_names(), &status) && (status.st_mode & 0777) == 0700);
    CHECK(!chmod(folder_of_names(), 0703));
    FAILS(MPI_Lookup_name("private", MPI_INFO_NULL, port), MPI_ERR_NAME, "open to others");
    FAILS(MPI_Publish_name("another", MPI_INFO_NULL, "secret"), MPI_ERR_SERVICE, "open to others");
    /* Only root can give a folder away. */
    if (!chmod(folder_of_names(), 0700) && !chown(folder_of_names(), geteuid() + 1, -1))
        FAILS(MPI_Lookup_name("private", MPI_INFO_NULL, port), MPI_ERR_NAME, "another user");
}

ROLE(publisher_that_forks) {
    MPI_Publish_name("parent", MPI_INFO_NULL, "port");
    if (fork() > 0) _exit(0);
    close(creat(scratch("forked"), 0600));
    EVENTUALLY(access(scratch("forked"), F_OK));
    _exit(0);
}

CASE(a_forked_child_does_not_keep_its_parents_name_alive) {
    char port[MPI_MAX_PORT_NAME];
    return_errors();
    CHECK(succeeds(start(0, ALONE, "publisher_that_forks", "")));
    EVENTUALLY(!access(scratch("forked"), F_OK));
    FAILS(MPI_Lookup_name("parent", MPI_INFO_NULL, port), MPI_ERR_NAME, "no running process");
    unlink(scratch("forked"));
}

CASE(one_of_the_ranks_that_race_for_a_name_gets_it, .ranks = 4) {
    char port[MPI_MAX_PORT_NAME];
    return_errors();
    for (int round = 0; round < 100; round++) {
        MPI_Lookup_name("prize", MPI_INFO_NULL, port);
        int won = MPI_Publish_name("prize", MPI_INFO_NULL, text("%d", rank)) == MPI_SUCCESS, winners;
        MPI_Allreduce(&won, &winners, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK(winners == 1 && !MPI_Lookup_name("prize", MPI_INFO_NULL, port) && (atoi(port) == rank) == won);
        MPI_Barrier(WORLD);
        if (won) MPI_Unpublish_name("prize", MPI_INFO_NULL, port);
        MPI_Barrier(WORLD);
    }
}
