// The special functions that the C library lacks, by series and iteration, with no fitted constants.
// oracle.c includes this once for each precision, as it does formulas.h.

// For x >= 0, by Newton's method. Near 1 it works on ln erfc, which keeps the digits of 1 - x.
static REAL OP(inverse_erf)(REAL x) {
    if (!(x < 1)) return x == 1 ? INFINITY : NAN;
    REAL y = x < 0.5 ? x / (REAL)M_2_SQRTPIq : M(sqrt)(-M(log)(1 - x * x)), step;
    do {
        REAL slope = (REAL)M_2_SQRTPIq * M(exp)(-y * y);
        if (x < 0.5) {
            step = (x - M(erf)(y)) / slope;
        } else {
            REAL tail = M(erfc)(y);
            step = M(log)(tail / (1 - x)) * tail / slope;
        }
        y += step;
    } while (step * step > y * y * EPSILON);
    return y;
}

// The digamma function, to 21 digits where REAL has them.
static REAL OP(psi)(REAL x) {
    // Its Taylor coefficients at its positive root, and B(2n) / 2n for the Bernoulli numbers B.
    static const REAL TAYLOR[] = {0.96767224544762117042744476Q, -0.44276316898359210609286528Q,
                                  0.25849976095565101062440139Q, -0.16394270544240652750425129Q,
                                  0.10782405069126236575718295Q};
    static const REAL ASYMPTOTIC[] = {1.Q / 12, -1.Q / 120, 1.Q / 252, -1.Q / 240, 1.Q / 132,
                                      -691.Q / 32760, 1.Q / 12, -3617.Q / 8160, 43867.Q / 14364,
                                      -174611.Q / 6600};
    if (M(fabs)(x) < 1e-12) return -1 / x - (REAL)0.57721566490153286060651209Q;
    if (x < 0) {
        REAL r = x - M(nearbyint)(x);
        return r == 0 ? NAN : OP(psi)(1 - x) - PI / M(tan)(PI * r);
    }
    REAL sum = 0, d = x - 0x1.762d86356be3fp+0 - (REAL)9.54999542996569771518419907597e-17Q;
    if (M(fabs)(d) < 1e-5) {
        for (int n = 4; n >= 0; n--) sum = (sum + TAYLOR[n]) * d;
        return sum;
    }
    REAL steps = 0;
    for (; x < 20; x++) steps += 1 / x;
    REAL z = 1 / (x * x);
    for (int n = 9; n >= 0; n--) sum = (sum + ASYMPTOTIC[n]) * z;
    return M(log)(x) - 0.5 / x - sum - steps;
}

// The modified Bessel function of order 0 or 1, for x >= 0. Above 50, the terms of the asymptotic
// series fall below EPSILON before they grow again.
static REAL OP(bessel)(int order, REAL x) {
    if (!isfinite(x)) return x;
    REAL sum = 1, term = 1;
    for (int n = 1; M(fabs)(term) > sum * EPSILON; n++) {
        term *= x > 50 ? ((2 * n - 1) * (2 * n - 1) - 4 * order) / (8 * n * x)
                       : x * x / (4 * n * (n + order));
        sum += term;
    }
    if (x > 50) return x > 1000 ? INFINITY : sum * M(exp)(x) / M(sqrt)(2 * PI * x);
    return order == 0 ? sum : sum * x / 2;
}
