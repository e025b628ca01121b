/* Declaring cases, and what they share. Each case runs as a job of its own. */
#ifndef CHECK_H
#define CHECK_H

#define _GNU_SOURCE
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct Case {
    const char *name;
    void (*run)(void);
    int ranks;          /* 0 for one process with no launcher */
    bool role;          /* it is no test, but a program that tests start */
    bool threaded;      /* it asks for MPI_THREAD_MULTIPLE */
    bool bare;          /* it calls MPI_Init and MPI_Finalize itself */
    int status;         /* the job's exit status */
    const char *output; /* text that the job must print */
    struct Case *next;
} Case;

extern Case *cases;
extern int rank, ranks;
/* This executable, and what a role was given after its name. */
extern char *program, *argument;

#define CASE(function, ...)                                                   \
    static void function(void);                                               \
    __attribute__((constructor)) static void declare_##function(void) {       \
        static Case this = {.name = #function, .run = function, __VA_ARGS__}; \
        this.next = cases;                                                    \
        cases = &this;                                                        \
    }                                                                         \
    static void function(void)

#define ROLE(function, ...) CASE(function, .role = true, __VA_ARGS__)

_Noreturn void fail(const char *file, int line, const char *what, const char *detail);
void check_error(const char *file, int line, int code, int class, const char *text);

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition, ""))
/* The call returns an error of this class, whose string contains this text. */
#define FAILS(call, class, text) check_error(__FILE__, __LINE__, call, class, text)

void return_errors(void);
int count_of(const MPI_Status *status, MPI_Datatype type);
/* Allocates `count` ints that count up from `first`. */
int *counting(int count, int first);
bool counts_from(const int *values, int count, int first);
MPI_Datatype committed_vector(int count, int length, int stride, MPI_Datatype element);

#endif
