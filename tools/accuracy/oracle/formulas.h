// The value of each op at x, y and z, in a form that neither cancels nor overflows on the way.
// oracle.c includes this once for each precision: REAL is the type, and M names its functions.

// Exponential
FORMULA(exp, M(exp)(x))
FORMULA(exp2, M(exp2)(x))
FORMULA(exp10, M(pow)(10, x))
FORMULA(exp_m1, M(expm1)(x))
FORMULA(ln, M(log)(x))
FORMULA(log2, M(log2)(x))
FORMULA(log10, M(log10)(x))
FORMULA(ln_1p, M(log1p)(x))
FORMULA(powf, M(pow)(x, y))
FORMULA(cbrt, M(cbrt)(x))
FORMULA(rsqrt, 1 / M(sqrt)(x))
FORMULA(hypot, M(hypot)(x, y))

// Trigonometric
FORMULA(sin, M(sin)(x))
FORMULA(cos, M(cos)(x))
FORMULA(tan, M(tan)(x))
FORMULA(asin, M(asin)(x))
FORMULA(acos, M(acos)(x))
FORMULA(atan, M(atan)(x))
FORMULA(atan2, M(atan2)(x, y))

// Hyperbolic and special
FORMULA(sinh, M(sinh)(x))
FORMULA(cosh, M(cosh)(x))
FORMULA(tanh, M(tanh)(x))
FORMULA(asinh, M(asinh)(x))
FORMULA(acosh, M(acosh)(x))
FORMULA(atanh, M(atanh)(x))
FORMULA(erf, M(erf)(x))
FORMULA(erfc, M(erfc)(x))
FORMULA(erfinv, M(copysign)(OP(inverse_erf)(M(fabs)(x)), x))
FORMULA(lgamma, M(lgamma)(x))
FORMULA(digamma, OP(psi)(x))
FORMULA(i0, OP(bessel)(0, M(fabs)(x)))
FORMULA(i1, M(copysign)(OP(bessel)(1, M(fabs)(x)), x))
FORMULA(sinc, ({
            REAL k = M(nearbyint)(x), half = k / 2, sign = half == M(floor)(half) ? 1 : -1;
            x == 0 ? 1 : x - k == 0 ? 0 : sign * M(sin)(PI * (x - k)) / (PI * x);
        }))

// Activations. A product that would be a NaN at minus infinity is replaced by its limit.
FORMULA(relu, x <= 0 ? 0 : x)
FORMULA(leaky_relu, x > 0 ? x : isinf(x) && y == 0 ? -y : y * x)
FORMULA(elu, x > 0 ? x : y * M(expm1)(x))
FORMULA(celu, x > 0 ? x : y * M(expm1)(x / y))
FORMULA(selu, (REAL)SELU_SCALE * (x > 0 ? x : (REAL)SELU_ALPHA * M(expm1)(x)))
FORMULA(sigmoid, 1 / (1 + M(exp)(-x)))
FORMULA(softplus, M(fmax)(x, 0) + M(log1p)(M(exp)(-M(fabs)(x))))
FORMULA(log_sigmoid, -OP(softplus)(-x, 0, 0))
FORMULA(silu, x == -INFINITY ? -0.0 : x * OP(sigmoid)(x, 0, 0))
FORMULA(gelu, x == -INFINITY ? -0.0 : x * M(erfc)(-x * (REAL)M_SQRT1_2q) / 2)
FORMULA(gelu_tanh,
        x == -INFINITY
            ? -0.0
            : x * OP(sigmoid)((REAL)SQRT_8_OVER_PI * x * (1 + (REAL)0.044715Q * x * x), 0, 0))
FORMULA(hard_sigmoid, x < -3 ? 0 : x > 3 ? 1 : (x + 3) / 6)
FORMULA(hard_swish, x < -3 ? -0.0 : x * OP(hard_sigmoid)(x, 0, 0))
FORMULA(softsign, isinf(x) ? M(copysign)(1, x) : x / (1 + M(fabs)(x)))
FORMULA(mish, x == -INFINITY ? -0.0 : x * M(tanh)(OP(softplus)(x, 0, 0)))
FORMULA(logaddexp, M(fmax)(x, y) + OP(softplus)(x == y ? 0 : -M(fabs)(x - y), 0, 0))

// Probabilities
FORMULA(logit, x < 0 || x > 1 ? NAN : x < 0.25 ? M(log)(x / (1 - x)) : 2 * M(atanh)(2 * x - 1))
FORMULA(xlogy, x == 0 && !isnan(y) ? 0 : x * M(log)(y))
FORMULA(bce_with_logits, ({
            REAL wrong = x > 0 ? 1 - y : y;
            (wrong == 0 ? 0 : M(fabs)(x) * wrong) + OP(softplus)(-M(fabs)(x), 0, 0);
        }))

// Arithmetic. REAL has over twice the digits of the inputs, so rounding these a second time still
// gives the correctly rounded result.
FORMULA(add, x + y)
FORMULA(sub, x - y)
FORMULA(mul, x * y)
FORMULA(div, x / y)
FORMULA(recip, 1 / x)
FORMULA(sqrt, M(sqrt)(x))
FORMULA(rem, M(fmod)(x, y))
FORMULA(remainder, ({
            REAL left = M(fmod)(x, y);
            left == 0 ? M(copysign)(0, y) : (left < 0) != (y < 0) ? left + y : left;
        }))
// In a huge quotient, the fraction is too small to change how it rounds.
FORMULA(floor_divide, ({
            REAL left = M(fmod)(x, y), quotient = x / y;
            REAL whole = M(round)((x - left) / y) - (left != 0 && (left < 0) != (y < 0));
            int huge = isfinite(x) && M(fabs)(quotient) * EPSILON > 0.25;
            y == 0 || huge ? quotient : M(copysign)(whole, quotient);
        }))
// The product is exact. The sum is rounded to odd, so that a second rounding meets no false tie.
FORMULA(mul_add, ({
            REAL product = x * y, sum = product + z, z_part = sum - product;
            REAL lost = (product - (sum - z_part)) + (z - z_part);
            int exponent;
            int even = M(fmod)(M(frexp)(sum, &exponent) * 2 / EPSILON, 2) == 0;
            even && lost != 0 ? M(nextafter)(sum, lost * INFINITY) : sum;
        }))

// Rounding
FORMULA(floor, M(floor)(x))
FORMULA(ceil, M(ceil)(x))
FORMULA(trunc, M(trunc)(x))
FORMULA(round, M(round)(x))
FORMULA(round_ties_even, M(nearbyint)(x))
