/* Opening ports, and what accept and connect make of good and bad arguments. */
#include "programs.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <time.h>

ROLE(guest_at_the_port_given) {
    MPI_Comm inter;
    MPI_Comm_connect(argument, MPI_INFO_NULL, 0, WORLD, &inter);
    converse(inter, 10);
    MPI_Comm_disconnect(&inter);
}

static void entertain(const char *port, pid_t guest) {
    MPI_Comm inter;
    MPI_Comm_accept(port, hint("timeout", "40"), 0, WORLD, &inter);
    converse(inter, 10);
    MPI_Comm_disconnect(&inter);
    CHECK(inter == MPI_COMM_NULL && succeeds(guest));
}

CASE(a_port_name_fits_its_buffer_and_needs_no_quoting) {
    const char *safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    char port[MPI_MAX_PORT_NAME + 1], found[MPI_MAX_PORT_NAME + 1];
    MPI_Open_port(MPI_INFO_NULL, memset(port, '!', sizeof port));
    MPI_Publish_name("service", MPI_INFO_NULL, port);
    MPI_Lookup_name("service", MPI_INFO_NULL, memset(found, '!', sizeof found));
    CHECK(port[MPI_MAX_PORT_NAME] == '!' && !memcmp(port, found, sizeof port) && !port[strspn(port, safe)]);
    entertain(port, start(1, ALONE, "guest_at_the_port_given", found));
}

CASE(a_port_name_may_have_a_newline_or_blank_padding) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    entertain(port, start(1, ALONE, "guest_at_the_port_given", text("%s\n", port)));
    entertain(text("%-255s", port), start(1, ALONE, "guest_at_the_port_given", text("%-255s", port)));
    MPI_Close_port(text("%-255s", port));
}

ROLE(server_that_never_accepts) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name(argument, MPI_INFO_NULL, port);
    pause();
}

static void refuse(const char *port, MPI_Info info, const char *why) {
    MPI_Comm inter = WORLD;
    FAILS(MPI_Comm_connect(rank == 0 ? port : NULL, info, 0, WORLD, &inter), MPI_ERR_PORT, why);
    CHECK(inter == MPI_COMM_NULL);
}

CASE(a_bad_port_name_is_a_port_error_in_every_rank, .ranks = 2) {
    char port[MPI_MAX_PORT_NAME];
    return_errors();
    MPI_Open_port(MPI_INFO_NULL, port);
    refuse("", MPI_INFO_NULL, "port name");
    refuse("tag#0$description#\xff\xfe$", MPI_INFO_NULL, "port name");
    for (int i = 0; i < 60; i++) {
        char *garbled = strdup(port);
        garbled[i] = port[i] == 'A' ? 'B' : 'A';
        refuse(garbled, MPI_INFO_NULL, "port name");
        refuse(strndup(port, i), MPI_INFO_NULL, "port name");
    }
    CHECK(!MPI_Close_port(port));
    refuse(port, MPI_INFO_NULL, "");
    FAILS(MPI_Close_port(port), MPI_ERR_PORT, "no open port");
}

CASE(a_connect_times_out_while_a_server_idles_and_fails_once_it_is_dead) {
    char port[MPI_MAX_PORT_NAME];
    pid_t server = start(1, ALONE, "server_that_never_accepts", "idle");
    return_errors();
    look_up("idle", port);
    refuse(port, hint("timeout", "0.2"), "");
    kill_and_reap(server);
    refuse(port, MPI_INFO_NULL, "");
}

CASE(a_bad_argument_at_the_root_alone_fails_every_rank, .ranks = 2) {
    MPI_Comm inter;
    return_errors();
    FAILS(MPI_Comm_accept(NULL, MPI_INFO_NULL, 0, WORLD, &inter), rank ? MPI_ERR_PORT : MPI_ERR_ARG, "port");
    FAILS(MPI_Comm_connect("", hint("timeout", "soon"), 0, WORLD, &inter), rank ? MPI_ERR_PORT : MPI_ERR_INFO_VALUE,
          rank ? "" : "\"soon\"");
    FAILS(MPI_Comm_connect("", MPI_INFO_NULL, 2, WORLD, &inter), MPI_ERR_ROOT, "root 2");
}

CASE(an_accept_sleeps_until_its_timeout, .ranks = 2) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    int seconds = rounds(2, 10);
    return_errors();
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Barrier(WORLD);
    clock_t before = clock();
    FAILS(MPI_Comm_accept(port, hint("timeout", text("%d", seconds)), 0, WORLD, &inter), MPI_ERR_PORT, "");
    /* Under 1% of the wait, beside what it costs to fall asleep. */
    CHECK((double)(clock() - before) / CLOCKS_PER_SEC < 0.05 + seconds / 100.0);
}

static void *accept_in_vain(void *port) {
    MPI_Comm inter;
    FAILS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &inter), MPI_ERR_PORT, "");
    return NULL;
}

CASE(closing_a_port_ends_another_threads_accept, .threaded = true) {
    char port[MPI_MAX_PORT_NAME];
    pthread_t listener;
    return_errors();
    MPI_Open_port(MPI_INFO_NULL, port);
    pthread_create(&listener, NULL, accept_in_vain, port);
    usleep(100000);
    MPI_Close_port(port);
    pthread_join(listener, NULL);
}

ROLE(partner_on_the_socket_given) {
    int socket = atoi(argument);
    char byte;
    MPI_Comm inter;
    MPI_Comm_join(socket, &inter);
    CHECK(write(socket, "!", 1) == 1);
    converse(inter, 10);
    MPI_Comm_disconnect(&inter);
    EVENTUALLY(read(socket, &byte, 1) == 1);
    CHECK(byte == '!');
}

CASE(two_programs_join_over_their_own_socket_and_leave_it_usable) {
    int ends[2];
    MPI_Comm inter;
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && !fcntl(ends[0], F_SETFL, O_NONBLOCK));
    pid_t partner = start(1, ALONE, "partner_on_the_socket_given", text("%d", ends[1]));
    close(ends[1]);
    argument = text("%d", ends[0]);
    partner_on_the_socket_given();
    CHECK(succeeds(partner));
    return_errors();
    FAILS(MPI_Comm_join(ends[0], &inter), MPI_ERR_PORT, "socket");
    FAILS(MPI_Comm_join(-1, &inter), MPI_ERR_ARG, "fd is -1");
}
