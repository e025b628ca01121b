/* Peers that disconnect, finalize or die. */
#include "programs.h"

ROLE(sender_that_hangs_up_at_once) {
    for (int round = 0; round < atoi(argument); round++) {
        MPI_Comm server = visit("listener", WORLD);
        MPI_Send(&round, 1, MPI_INT, 0, 0, server);
        MPI_Comm_disconnect(&server);
    }
}

CASE(a_message_sent_just_before_a_disconnect_arrives) {
    char port[MPI_MAX_PORT_NAME];
    int times = rounds(1000, 10000), threads = 0, descriptors = 0;
    long memory = 0;
    pid_t sender = start(1, ALONE, "sender_that_hangs_up_at_once", text("%d", times));
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("listener", MPI_INFO_NULL, port);
    for (int round = 0, heard; round < times; round++) {
        MPI_Comm client;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &client);
        MPI_Recv(&heard, 1, MPI_INT, 0, 0, client, IGNORE);
        CHECK(heard == round);
        if (round == 100) threads = THREADS, descriptors = DESCRIPTORS, memory = resident_kilobytes();
        MPI_Comm_disconnect(&client);
    }
    CHECK(succeeds(sender));
    EVENTUALLY(DESCRIPTORS <= descriptors && THREADS <= threads);
    CHECK(resident_kilobytes() < memory + 2048);
}

ROLE(sender_that_only_finalizes) { MPI_Send(&rank, 1, MPI_INT, 0, 0, visit("listener", WORLD)); }

CASE(programs_may_finalize_without_disconnecting) {
    pid_t senders = start(1, 2, "sender_that_only_finalizes", "");
    MPI_Comm clients = serve("listener", WORLD);
    usleep(200000);
    for (int sender = 0, heard; sender < 2; sender++) {
        MPI_Recv(&heard, 1, MPI_INT, sender, 0, clients, IGNORE);
        CHECK(heard == sender);
    }
    CHECK(succeeds(senders));
}

ROLE(barrier_and_no_more) { MPI_Barrier(WORLD); }

CASE(a_barrier_just_before_finalize_always_ends, .bare = true) {
    for (int round = 0; round < rounds(50, 2000); round++) CHECK(succeeds(start(0, 3, "barrier_and_no_more", "")));
}

ROLE(silent_server) {
    serve("silent", WORLD);
    pause();
}

CASE(a_client_can_disconnect_and_finalize_after_its_server_is_killed) {
    pid_t server = start(1, ALONE, "silent_server", "");
    return_errors();
    MPI_Comm inter = visit("silent", WORLD);
    kill_and_reap(server);
    FAILS(MPI_Comm_disconnect(&inter), MPI_ERR_PROC_ABORTED, text("pid %d", server));
    CHECK(inter == MPI_COMM_NULL);
}

CASE(a_lost_peer_is_named_before_the_default_handler_ends_the_job, .status = MPI_ERR_PROC_ABORTED,
     .output = "has lost rank 0 of another job") {
    pid_t server = start(1, ALONE, "silent_server", "");
    MPI_Comm inter = visit("silent", WORLD);
    kill_and_reap(server);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, IGNORE);
}

ROLE(client_that_dies_when_told) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, visit("survivor", WORLD), IGNORE);
    usleep(20000);
    raise(SIGKILL);
}

ROLE(steady_client) {
    MPI_Comm server = visit("steady", WORLD);
    converse(server, 10);
    MPI_Comm_disconnect(&server);
}

static int need(MPI_Comm comm, int how) {
    static int values[1 << 20];
    MPI_Comm copy;
    switch (how) {
    case 0: return MPI_Recv(values, 1, MPI_INT, 0, 0, comm, IGNORE);
    case 1: return MPI_Recv(values, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, IGNORE);
    case 2: return MPI_Probe(0, 0, comm, IGNORE);
    case 3: return MPI_Ssend(values, LENGTH(values), MPI_INT, 0, 1, comm);
    case 4: return MPI_Barrier(comm);
    case 5: return MPI_Allreduce(&how, values, 1, MPI_INT, MPI_SUM, comm);
    default: return MPI_Intercomm_merge(comm, false, &copy);
    }
}

CASE(a_server_outlives_its_killed_clients) {
    return_errors();
    pid_t survivor = start(1, ALONE, "steady_client", "");
    MPI_Comm steady = serve("steady", WORLD);
    for (int how = 0; how <= 6; how++) {
        pid_t victim = start(how, ALONE, "client_that_dies_when_told", "");
        MPI_Comm client = serve("survivor", WORLD);
        CHECK(!MPI_Send(NULL, 0, MPI_INT, 0, 0, client));
        FAILS(need(client, how), MPI_ERR_PROC_ABORTED, text("pid %d", victim));
        CHECK(!MPI_Comm_free(&client) && !succeeds(victim));
    }
    converse(steady, 10);
    CHECK(!MPI_Comm_disconnect(&steady) && succeeds(survivor));
}

CASE(a_receive_from_a_rank_that_has_finalized_names_both, .ranks = 2, .status = MPI_ERR_PROC_ABORTED,
     .output = "waits for rank 1") {
    if (rank == 1) return (void)MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    for (int heard;;) MPI_Recv(&heard, 1, MPI_INT, 1, 0, WORLD, IGNORE);
}

CASE(a_barrier_with_a_rank_that_has_finalized_fails, .ranks = 3) {
    return_errors();
    MPI_Bcast(&(int){0}, 1, MPI_INT, 1, WORLD);
    if (rank != 1) FAILS(MPI_Barrier(WORLD), MPI_ERR_PROC_ABORTED, "rank 1");
}

CASE(a_rank_that_is_only_slow_is_waited_for, .ranks = 2) {
    if (rank == 1) MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 1) return;
    int heard;
    sleep(2);
    MPI_Recv(&heard, 1, MPI_INT, 1, 0, WORLD, IGNORE);
    CHECK(heard == 1);
}

ROLE(client_that_aborts) {
    MPI_Comm server = visit("doomed", SELF);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, server, IGNORE);
    MPI_Abort(strcmp(argument, "alone") ? server : WORLD, 7);
}

CASE(an_abort_ends_every_job_in_its_communicator, .ranks = 1, .status = 7, .output = "has aborted with code 7") {
    start(1, ALONE, "client_that_aborts", "together");
    MPI_Send(NULL, 0, MPI_INT, 0, 0, serve("doomed", SELF));
    for (;;) pause();
}

CASE(an_abort_spares_a_connected_job_outside_its_communicator, .ranks = 1) {
    pid_t client = start(1, ALONE, "client_that_aborts", "alone");
    MPI_Comm link = serve("doomed", SELF);
    MPI_Comm_set_errhandler(link, MPI_ERRORS_RETURN);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, link);
    FAILS(MPI_Recv(NULL, 0, MPI_INT, 0, 0, link, IGNORE), MPI_ERR_PROC_ABORTED, "another job");
    CHECK(!succeeds(client));
}
