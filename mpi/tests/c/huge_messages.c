/* Messages whose length does not fit in 31 or 32 bits. */
#define _GNU_SOURCE
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

enum { TILE = 4 << 20, UNTOUCHED = 0xff };

/* Memory that is mostly one tile mapped again and again. The first and last tiles are separate, so
 * that a length or an offset that wraps is noticed. */
static unsigned char *tiled(size_t tiles) {
    int access = PROT_READ | PROT_WRITE, tile = memfd_create("tile", 0);
    int own = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, repeated = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
    unsigned char *start = mmap(NULL, tiles * TILE, access, own, -1, 0);
    CHECK(start != MAP_FAILED && ftruncate(tile, TILE) == 0);
    for (size_t i = 1; i < tiles - 1; i++)
        CHECK(mmap(start + i * TILE, TILE, access, repeated, tile, 0) != MAP_FAILED);
    return start;
}

static unsigned char pattern(size_t at) { return at % 251; }

/* Moves `bytes` from rank 0 to rank 1, as `count` elements of `type`. */
static void transfer(size_t bytes, MPI_Count count, MPI_Datatype type) {
    size_t last = bytes / TILE, distinct[] = {0, TILE, last * TILE};
    unsigned char *buffer = tiled(last + 1);
    for (int i = 0; i < LENGTH(distinct); i++)
        for (size_t at = distinct[i]; at < distinct[i] + TILE; at++)
            buffer[at] = rank ? UNTOUCHED : pattern(at);
    if (rank == 0) {
        MPI_Send_c(buffer, count, type, 1, 0, WORLD);
        return;
    }
    MPI_Status status;
    MPI_Count received;
    MPI_Recv_c(buffer, count, type, 0, 0, WORLD, &status);
    for (int i = 0; i < LENGTH(distinct); i++)
        for (size_t at = distinct[i]; at < distinct[i] + TILE; at++)
            CHECK(buffer[at] == (at < bytes ? pattern(at) : UNTOUCHED));
    MPI_Get_count_c(&status, MPI_BYTE, &received);
    CHECK(received == (MPI_Count)bytes && count_of(&status, MPI_BYTE) == MPI_UNDEFINED);
    MPI_Get_count_c(&status, type, &received);
    CHECK(received == count);
}

static void transfer_as_one_element(int blocks, int length) {
    MPI_Datatype type = committed_vector(blocks, length, length, MPI_BYTE);
    MPI_Count size;
    int int_size;
    MPI_Type_size(type, &int_size);
    MPI_Type_size_c(type, &size);
    CHECK(int_size == MPI_UNDEFINED && size == (MPI_Count)blocks * length);
    transfer(size, 1, type);
}

static const size_t OVER_31_BITS = (1ul << 31) + 100, OVER_32_BITS = (1ul << 32) + 1;

CASE(a_large_count_moves_over_2_gib, .ranks = 2) { transfer(OVER_31_BITS, OVER_31_BITS, MPI_BYTE); }
CASE(a_large_count_moves_over_4_gib, .ranks = 2) { transfer(OVER_32_BITS, OVER_32_BITS, MPI_BYTE); }
CASE(a_derived_type_moves_over_2_gib, .ranks = 2) { transfer_as_one_element(4, OVER_31_BITS / 4); }
CASE(a_derived_type_moves_over_4_gib, .ranks = 2) { transfer_as_one_element(641, OVER_32_BITS / 641); }

/* Both sides walk their tiles backwards, which takes the copy plan rather than one run of bytes. */
CASE(a_scattered_type_moves_over_4_gib, .ranks = 2) {
    enum { TILES = 1025 };
    unsigned char *buffer = tiled(TILES), *last = buffer + (size_t)(TILES - 1) * TILE;
    MPI_Datatype backwards = committed_vector(TILES, TILE, -TILE, MPI_BYTE);
    if (rank == 0) {
        buffer[TILE - 1] = 1, buffer[TILE] = 2, last[TILE - 1] = 3;
        MPI_Send(last, 1, backwards, 1, 0, WORLD);
    } else {
        MPI_Recv(last, 1, backwards, 0, 0, WORLD, IGNORE);
        CHECK(buffer[TILE - 1] == 1 && buffer[TILE] == 2 && last[TILE - 1] == 3);
    }
}
