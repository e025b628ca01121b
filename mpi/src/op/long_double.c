/* Reductions on long double and REAL*16, which Rust has no types for. `into` may be `left` or `right`. */
#include <stddef.h>
#include <string.h>

/* Packed, because the transport's buffers have no alignment. */
typedef struct __attribute__((packed)) { long double value; } Real;
typedef struct __attribute__((packed)) { long double _Complex value; } Complex;
typedef struct __attribute__((packed)) { long double value; int index; } Located;

#ifdef __x86_64__
typedef __float128 Binary128;
#else
typedef long double Binary128;
#endif
typedef struct __attribute__((packed)) { Binary128 value; } Quad;
typedef struct __attribute__((packed)) { Binary128 re, im; } QuadComplex;

static QuadComplex times(QuadComplex a, QuadComplex b) {
    QuadComplex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

_Static_assert(sizeof(Real) == 16, "the datatype handles say that a long double is 16 bytes");

/* A result begins as a copy of its right operand, so that its padding is the same on every rank. */
#define REDUCTION(name, Element, fold)                                                            \
    void weft_long_double_##name(const void *left, const void *right, void *into, size_t bytes) { \
        for (size_t n = 0; n < bytes / sizeof(Element); n++) {                                    \
            Element a, *b = (Element *)into + n;                                                  \
            memcpy(&a, (const Element *)left + n, sizeof a);                                      \
            memmove(b, (const Element *)right + n, sizeof a);                                     \
            fold;                                                                                 \
        }                                                                                         \
    }

#define TIE_WON (a.value == b->value && a.index < b->index)

REDUCTION(sum, Real, b->value += a.value)
REDUCTION(product, Real, b->value *= a.value)
REDUCTION(min, Real, if (a.value < b->value) *b = a)
REDUCTION(max, Real, if (a.value > b->value) *b = a)
REDUCTION(complex_sum, Complex, b->value += a.value)
REDUCTION(complex_product, Complex, b->value *= a.value)
REDUCTION(min_located, Located, if (a.value < b->value || TIE_WON) *b = a)
REDUCTION(max_located, Located, if (a.value > b->value || TIE_WON) *b = a)
REDUCTION(quad_sum, Quad, b->value += a.value)
REDUCTION(quad_product, Quad, b->value *= a.value)
REDUCTION(quad_min, Quad, if (a.value < b->value) *b = a)
REDUCTION(quad_max, Quad, if (a.value > b->value) *b = a)
REDUCTION(quad_complex_sum, QuadComplex, b->re += a.re; b->im += a.im)
REDUCTION(quad_complex_product, QuadComplex, *b = times(a, *b))
