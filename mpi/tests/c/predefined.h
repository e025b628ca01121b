/* The predefined datatypes with their C types, by the groups that reductions are defined on. */
#include <complex.h>
#include <wchar.h>

#define INTEGERS(X)                                                                                     \
    X(MPI_CHAR, char) X(MPI_SIGNED_CHAR, signed char) X(MPI_UNSIGNED_CHAR, unsigned char)               \
    X(MPI_SHORT, short) X(MPI_UNSIGNED_SHORT, unsigned short) X(MPI_INT, int) X(MPI_UNSIGNED, unsigned) \
    X(MPI_LONG, long) X(MPI_UNSIGNED_LONG, unsigned long) X(MPI_LONG_LONG, long long)                   \
    X(MPI_UNSIGNED_LONG_LONG, unsigned long long) X(MPI_INT8_T, int8_t) X(MPI_INT16_T, int16_t)         \
    X(MPI_INT32_T, int32_t) X(MPI_INT64_T, int64_t) X(MPI_UINT8_T, uint8_t) X(MPI_UINT16_T, uint16_t)   \
    X(MPI_UINT32_T, uint32_t) X(MPI_UINT64_T, uint64_t) X(MPI_AINT, MPI_Aint) X(MPI_OFFSET, MPI_Offset) \
    X(MPI_COUNT, MPI_Count)
#define REALS(X) X(MPI_FLOAT, float) X(MPI_DOUBLE, double) X(MPI_LONG_DOUBLE, long double)
#define COMPLEXES(X)                                                                          \
    X(MPI_C_FLOAT_COMPLEX, float complex) X(MPI_C_DOUBLE_COMPLEX, double complex)             \
    X(MPI_C_LONG_DOUBLE_COMPLEX, long double complex) X(MPI_CXX_FLOAT_COMPLEX, float complex) \
    X(MPI_CXX_DOUBLE_COMPLEX, double complex) X(MPI_CXX_LONG_DOUBLE_COMPLEX, long double complex)
#define BOOLEANS(X) X(MPI_C_BOOL, bool) X(MPI_CXX_BOOL, bool)
#define OTHERS(X) X(MPI_BYTE, char) X(MPI_PACKED, char) X(MPI_WCHAR, wchar_t)

/* With the type of the value. */
#define PAIRS(X)                                                                                    \
    X(MPI_FLOAT_INT, float) X(MPI_DOUBLE_INT, double) X(MPI_LONG_INT, long) X(MPI_SHORT_INT, short) \
    X(MPI_2INT, int) X(MPI_LONG_DOUBLE_INT, long double)
#define PAIR(T) struct { T value; int index; }
