/* Separately started programs working together. */
#include "programs.h"

static bool accepts(int me, int other) { return ((me * other + me + other) % 3 == 0) == (me < other); }

/* Every node takes its links in the order of the other's number, so some connect long before the accept. */
ROLE(mesh_node) {
    int me, nodes;
    CHECK(sscanf(argument, "%d of %d", &me, &nodes) == 2);
    char ports[nodes][MPI_MAX_PORT_NAME];
    MPI_Comm links[nodes];
    for (int other = 0; other < nodes; other++) {
        if (other == me || !accepts(me, other)) continue;
        MPI_Open_port(MPI_INFO_NULL, ports[other]);
        MPI_Publish_name(text("%d awaits %d", me, other), MPI_INFO_NULL, ports[other]);
    }
    for (int other = 0; other < nodes; other++) {
        if (other == me) continue;
        if (accepts(me, other)) MPI_Comm_accept(ports[other], MPI_INFO_NULL, 0, SELF, &links[other]);
        else links[other] = visit(text("%d awaits %d", other, me), SELF);
    }
    for (int other = 0, heard; other < nodes; other++) {
        if (other == me) continue;
        MPI_Sendrecv(&me, 1, MPI_INT, 0, 0, &heard, 1, MPI_INT, 0, 0, links[other], IGNORE);
        CHECK(heard == other);
        MPI_Comm_disconnect(&links[other]);
    }
}

static void mesh(int nodes) {
    pid_t all[nodes];
    for (int i = 0; i < nodes; i++) all[i] = start(i, ALONE, "mesh_node", text("%d of %d", i, nodes));
    for (int i = 0; i < nodes; i++) CHECK(succeeds(all[i]));
}

CASE(programs_started_by_hand_link_pair_by_pair, .bare = true) {
    mesh(8);
    mesh(30);
}

ROLE(client_with_a_token) {
    int token = atoi(argument), answer;
    MPI_Comm server = visit("crowded", SELF);
    MPI_Send(&token, 1, MPI_INT, 0, 0, server);
    MPI_Recv(&answer, 1, MPI_INT, 0, 0, server, IGNORE);
    CHECK(answer == token);
    MPI_Comm_disconnect(&server);
}

static void *return_token(void *client) {
    MPI_Comm comm = (intptr_t)client;
    MPI_Status status;
    int token;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    MPI_Recv(&token, 1, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, comm, IGNORE);
    MPI_Send(&token, 1, MPI_INT, 0, 0, comm);
    MPI_Comm_disconnect(&comm);
    return NULL;
}

static void serve_crowd(const char *port, int size) {
    pid_t clients[size];
    pthread_t threads[size];
    for (int i = 0; i < size; i++) clients[i] = start(i, ALONE, "client_with_a_token", text("%ld", random()));
    for (int i = 0; i < size; i++) {
        MPI_Comm client;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &client);
        pthread_create(&threads[i], NULL, return_token, (void *)(intptr_t)client);
    }
    for (int i = 0; i < size; i++) CHECK(!pthread_join(threads[i], NULL) && succeeds(clients[i]));
}

CASE(a_hundred_clients_at_once_each_get_their_own_token, .threaded = true) {
    /* What the library opens once, on first use, is far less than one for each client. */
    enum { OPENED_ONCE = 30 };
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("crowded", MPI_INFO_NULL, port);
    int before = DESCRIPTORS;
    serve_crowd(port, 100);
    EVENTUALLY(DESCRIPTORS <= before + OPENED_ONCE);
}

static void couple(MPI_Comm inter, bool high) {
    int size, total, one = 1;
    MPI_Comm merged;
    converse(inter, 10);
    MPI_Intercomm_merge(inter, high, &merged);
    MPI_Comm_size(merged, &size);
    MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, merged);
    CHECK(total == size && size > ranks);
    MPI_Comm_free(&merged);
}

ROLE(solver) {
    MPI_Comm coupler = visit(argument, WORLD);
    couple(coupler, true);
    MPI_Comm_disconnect(&coupler);
}

ROLE(coupler) {
    MPI_Comm fluid = serve("fluid", WORLD), structure = serve("structure", WORLD);
    couple(fluid, false);
    couple(structure, false);
    MPI_Comm_disconnect(&fluid);
    MPI_Comm_disconnect(&structure);
}

CASE(a_coupler_and_two_solvers_connect_merge_and_disconnect, .bare = true) {
    pid_t jobs[] = {start(0, 2, "coupler", ""), start(1, 3, "solver", "fluid"), start(0, 2, "solver", "structure")};
    for (int i = 0; i < LENGTH(jobs); i++) CHECK(succeeds(jobs[i]));
}

CASE(a_coupler_and_two_solvers_work_over_tcp, .bare = true) {
    setenv("WEFT_FABRICS", "tcp", true);
    a_coupler_and_two_solvers_connect_merge_and_disconnect();
}

ROLE(server_that_writes_its_port_to_a_file) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm client;
    if (rank == 0) {
        FILE *file = fopen(scratch("draft"), "w");
        MPI_Open_port(MPI_INFO_NULL, port);
        CHECK(fprintf(file, "%s\n", port) > 0 && !fclose(file) && !rename(scratch("draft"), argument));
    }
    MPI_Comm_accept(rank == 0 ? port : NULL, MPI_INFO_NULL, 0, WORLD, &client);
    converse(client, 100);
    MPI_Comm_disconnect(&client);
}

ROLE(client_that_reads_the_port_from_a_file) {
    char port[MPI_MAX_PORT_NAME + 1];
    MPI_Comm server;
    EVENTUALLY(!access(argument, R_OK));
    FILE *file = fopen(argument, "r");
    CHECK(file && fgets(port, sizeof port, file) && !fclose(file));
    MPI_Comm_connect(rank == 0 ? port : NULL, MPI_INFO_NULL, 0, WORLD, &server);
    converse(server, 100);
    MPI_Comm_disconnect(&server);
}

CASE(launched_and_bare_programs_connect_whichever_starts_first, .bare = true) {
    for (int mix = 0; mix < 8; mix++) {
        char *file = scratch(text("port%d", mix));
        int clients = mix & 1 ? 3 : ALONE, servers = mix & 2 ? 2 : ALONE;
        pid_t client = mix & 4 ? start(1, clients, "client_that_reads_the_port_from_a_file", file) : 0;
        pid_t server = start(0, servers, "server_that_writes_its_port_to_a_file", file);
        EVENTUALLY(!access(file, R_OK));
        CHECK(succeeds(client ?: start(1, clients, "client_that_reads_the_port_from_a_file", file)));
        CHECK(succeeds(server));
    }
}

/* Takes in the next program, if there is one, so that those who never met at a port share a communicator. */
ROLE(link_of_a_chain) {
    int place = atoi(argument), size, others[5];
    MPI_Comm all = WORLD;
    if (place > 0) MPI_Intercomm_merge(visit(argument, WORLD), true, &all);
    while (++place < 3) MPI_Intercomm_merge(serve(text("%d", place), all), false, &all);
    MPI_Comm_size(all, &size);
    MPI_Comm_rank(all, &place);
    CHECK(size == LENGTH(others));
    MPI_Allgather(&place, 1, MPI_INT, others, 1, MPI_INT, all);
    CHECK(counts_from(others, size, 0));
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, others, 1, MPI_INT, all);
    for (int i = 0; i < size; i++) CHECK(others[i] == place);
}

CASE(three_programs_grow_into_one_communicator, .bare = true) {
    pid_t jobs[] = {start(0, 2, "link_of_a_chain", "0"), start(0, ALONE, "link_of_a_chain", "1"),
                    start(1, 2, "link_of_a_chain", "2")};
    for (int i = 0; i < LENGTH(jobs); i++) CHECK(succeeds(jobs[i]));
}

static char other_port[MPI_MAX_PORT_NAME], own_port[MPI_MAX_PORT_NAME];

static void *meet_often(void *number) {
    MPI_Comm self, inter;
    MPI_Comm_dup(SELF, &self);
    for (int round = 0; round < 20; round++) {
        if ((intptr_t)number % 2) MPI_Comm_accept(own_port, MPI_INFO_NULL, 0, self, &inter);
        else MPI_Comm_connect(other_port, MPI_INFO_NULL, 0, self, &inter);
        converse(inter, 2);
        MPI_Comm_disconnect(&inter);
    }
    return NULL;
}

ROLE(both_server_and_client, .threaded = true) {
    pthread_t threads[4];
    MPI_Open_port(MPI_INFO_NULL, own_port);
    MPI_Publish_name(argument, MPI_INFO_NULL, own_port);
    look_up(text("%d", !atoi(argument)), other_port);
    for (intptr_t i = 0; i < LENGTH(threads); i++) pthread_create(&threads[i], NULL, meet_often, (void *)i);
    for (int i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
}

CASE(threads_accept_and_connect_at_once, .bare = true) {
    pid_t first = start(0, ALONE, "both_server_and_client", "0"), second = start(1, ALONE, "both_server_and_client", "1");
    CHECK(succeeds(first) && succeeds(second));
}
