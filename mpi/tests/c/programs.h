/* For cases of several programs: starting them, bringing them together and watching what they use. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "check.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* As a number of ranks: one process with no launcher. */
enum { ALONE = 0 };

/* Starts a role as a job of its own. Where the harness has made two hosts, odd and even `host`s differ. */
pid_t start(int host, int ranks, const char *role, const char *argument);
bool succeeds(pid_t child);
void kill_and_reap(pid_t child);

/* Waits until the service is published. */
void look_up(const char *service, char *port);
/* Each is collective over `comm`, whose last rank is the root. */
MPI_Comm serve(const char *service, MPI_Comm comm);
MPI_Comm visit(const char *service, MPI_Comm comm);
/* Swaps messages with every rank of the other side, and checks them. */
void converse(MPI_Comm inter, int rounds);

/* `full` if the harness asks for long runs. */
int rounds(int quick, int full);
/* Formats a string, which is never freed. */
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);
/* A path in a folder that only this case uses. */
char *scratch(const char *name);
MPI_Info hint(const char *key, const char *value);

int entries_in(const char *folder);
#define DESCRIPTORS entries_in("/proc/self/fd")
#define THREADS entries_in("/proc/self/task")
long resident_kilobytes(void);

#define EVENTUALLY(condition) \
    for (int tries = 0; !(condition); usleep(2000)) \
        if (++tries > 30000) fail(__FILE__, __LINE__, #condition, "within a minute")

#endif
