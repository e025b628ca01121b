/* Compiled once with MPICH's header and THEIRS, and once with Weft's. Names each row on which they differ. */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

long theirs(int wanted);

#ifdef THEIRS

long theirs(int wanted) {
    int row = 0;
#define ROW(expression) \
    if (row++ == wanted) return (long)(expression);
#include "rows.h"
    return 0;
}

#else

static int differs(const char *name, long ours, long expected) {
    if (ours != expected) fprintf(stderr, "%s is %#lx, not %#lx\n", name, ours, expected);
    return ours != expected;
}

int main(void) {
    int row = 0, failed = 0;
#define ROW(expression) failed |= differs(#expression, (long)(expression), theirs(row++));
#include "rows.h"
    return failed;
}

#endif
