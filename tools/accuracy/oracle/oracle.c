// The formulas in two precisions: the C library's double, and libquadmath's 113 bits.

#include <float.h>
#include <math.h>
#include <quadmath.h>
#include <string.h>

#define SELU_SCALE 1.0507009873554804934193349852946Q
#define SELU_ALPHA 1.6732632423543772848170429916717Q
#define PI ((REAL)M_PIq)
#define SQRT_8_OVER_PI (M_2_SQRTPIq * M_SQRT2q)

#define FORMULA(name, value) \
    static REAL OP(name)(REAL x, REAL y, REAL z) { return value; }

#define REAL double
#define EPSILON DBL_EPSILON
#define M(function) function
#define OP(name) double_##name
#include "special.h"
#include "formulas.h"
#undef REAL
#undef EPSILON
#undef M
#undef OP

#define REAL __float128
#define EPSILON FLT128_EPSILON
#define M(function) function##q
#define OP(name) quad_##name
#include "special.h"
#include "formulas.h"
#undef FORMULA

struct formula {
    const char *name;
    double (*in_double)(double, double, double);
    __float128 (*in_quad)(__float128, __float128, __float128);
};

#define FORMULA(name, value) {#name, double_##name, quad_##name},
static const struct formula FORMULAS[] = {
#include "formulas.h"
};

const struct formula *oracle_find(const char *name) {
    for (size_t i = 0; i < sizeof FORMULAS / sizeof *FORMULAS; i++) {
        if (strcmp(FORMULAS[i].name, name) == 0) return &FORMULAS[i];
    }
    return NULL;
}

double oracle_double(const struct formula *formula, double x, double y, double z) {
    return formula->in_double(x, y, z);
}

// Returns the nearest double, and stores what that leaves, in its ULPs.
double oracle_quad(const struct formula *formula, double x, double y, double z, double *residual) {
    __float128 exact = formula->in_quad(x, y, z);
    double rounded = (double)exact;
    int exponent = ilogb(fmax(fabs(rounded), DBL_MIN));
    *residual = isfinite(rounded) ? (double)scalbnq(exact - rounded, 52 - exponent) : 0;
    return rounded;
}
