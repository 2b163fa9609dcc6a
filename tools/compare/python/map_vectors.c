// Calls a function of whole machine vectors over arrays, which ctypes can't do. BYTES is a vector's size.

#include <stddef.h>

// Floats and doubles are passed in the same registers.
typedef float Vector __attribute__((vector_size(BYTES), aligned(4), may_alias));

void map_1(Vector (*function)(Vector), const Vector *x, Vector *out, size_t bytes) {
    for (size_t at = 0; at < bytes / BYTES; at++) out[at] = function(x[at]);
}

void map_2(Vector (*function)(Vector, Vector), const Vector *x, const Vector *y, Vector *out, size_t bytes) {
    for (size_t at = 0; at < bytes / BYTES; at++) out[at] = function(x[at], y[at]);
}
