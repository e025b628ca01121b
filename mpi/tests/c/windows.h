/* What the cases about windows share. */
#ifndef WINDOWS_H
#define WINDOWS_H

#include "check.h"

/* Each is reached in another way. In a mixed window only the even ranks' parts can be mapped. */
typedef enum { CREATED, ALLOCATED, MIXED, SHARED, DYNAMIC, KINDS } Kind;

/* A window whose parts are zeroed and equally long, and whose displacements are in bytes. */
typedef struct {
    Kind kind;
    MPI_Win win;
    void *base;
    MPI_Aint *starts; /* the displacement of each rank's part */
} Window;

Window open_window(Kind kind, MPI_Aint bytes);
void close_window(Window window);
MPI_Group group_of(int count, const int *members);

#define EACH_KIND(kind) for (Kind kind = 0; kind < KINDS; kind++)
#define NEXT ((rank + 1) % ranks)
#define PREVIOUS ((rank + ranks - 1) % ranks)

#endif
