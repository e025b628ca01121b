/* Reductions on long double, which Rust has no type for. Each folds `left` into `right`. */
#include <stddef.h>

/* Packed, because the transport's buffers have no alignment. */
typedef struct __attribute__((packed)) { long double value; } Real;
typedef struct __attribute__((packed)) { long double _Complex value; } Complex;
typedef struct __attribute__((packed)) { long double value; int index; } Located;

_Static_assert(sizeof(Real) == 16, "the datatype handles say that a long double is 16 bytes");

#define REDUCTION(name, Element, fold)                                          \
    void weft_long_double_##name(const void *left, void *right, size_t bytes) { \
        const Element *a = left;                                                \
        Element *b = right;                                                     \
        for (size_t n = bytes / sizeof *b; n--; a++, b++) { fold; }             \
    }

#define TIE_WON (a->value == b->value && a->index < b->index)

REDUCTION(sum, Real, b->value += a->value)
REDUCTION(product, Real, b->value *= a->value)
REDUCTION(min, Real, if (a->value < b->value) *b = *a)
REDUCTION(max, Real, if (a->value > b->value) *b = *a)
REDUCTION(complex_sum, Complex, b->value += a->value)
REDUCTION(complex_product, Complex, b->value *= a->value)
REDUCTION(min_located, Located, if (a->value < b->value || TIE_WON) *b = *a)
REDUCTION(max_located, Located, if (a->value > b->value || TIE_WON) *b = *a)
