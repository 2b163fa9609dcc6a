#!/usr/bin/env python3
"""Prints the constants of the exponentials, logarithms, powers and hyperbolic functions, as Rust.

Usage: tools/fit_exponential.py [PREFIX...]    for example, tools/fit_exponential.py EXP2 CBRT

Needs mpmath. fit.py describes the method, and prints the constants of exp and ln themselves.
"""

import mpmath as mp
from fit import EXP_INTERVAL, Polynomial, of_square, print_selected, scalar, words
from mpmath import mpf

# What `1 - a y^3` can be, for the guess `y` at the inverse cube root of `a`.
CBRT_SHORTFALLS = (-0.12, 0.105)
EXP_SQUARES = (0, EXP_INTERVAL[1] ** 2)
# The squares of u = 2 (m - 1) / (m + 1), over the mantissas m.
QUOTIENT_SQUARES = (0, (6 - 2 * mp.sqrt(8)) ** 2)

POLYNOMIALS = [
    Polynomial(
        "EXP2",
        lambda f: (2**f - 1 - f * mp.ln2) / f**2,
        lambda f: f**2 / 2**f,
        {"f32": ((-0.5, 0.5), 5), "f64": ((-0.5, 0.5), 10)},
    ),
    Polynomial(
        "LN_PRECISE",
        of_square(lambda u: (2 * mp.atanh(u / 2) - u - u**3 / 12) / u**5),
        of_square(lambda u: u**5 / (2 * mp.atanh(u / 2))),
        {"f64": (QUOTIENT_SQUARES, 8)},
    ),
    Polynomial(
        "CBRT",
        lambda h: mp.cbrt(1 - h) ** -2,
        lambda h: mp.cbrt(1 - h) ** 2,
        {"f32": (CBRT_SHORTFALLS, 4), "f64": (CBRT_SHORTFALLS, 8)},
    ),
    Polynomial(
        "TANH",
        of_square(lambda x: (mp.tanh(x) - x) / x**3),
        of_square(lambda x: x**3 / mp.tanh(x)),
        {"f32": ((0, 1), 7)},
    ),
    Polynomial(
        "SINH",
        of_square(lambda r: (mp.sinh(r) - r) / r**3),
        of_square(lambda r: r**3 / mp.sinh(r)),
        {"f32": (EXP_SQUARES, 3), "f64": (EXP_SQUARES, 5)},
    ),
    Polynomial(
        "COSH",
        of_square(lambda r: (mp.cosh(r) - 1) / r**2),
        of_square(lambda r: r**2 / mp.cosh(r)),
        {"f32": (EXP_SQUARES, 3), "f64": (EXP_SQUARES, 6)},
    ),
]

# The constants that are carried in two words, of which the first is the constant rounded.
SPLIT = {
    "LN_10": mp.ln10,
    "LOG2_E": 1 / mp.ln2,
    "LOG10_E": 1 / mp.ln10,
    "LOG10_2": mp.ln2 / mp.ln10,
    "TWELFTH": 1 / mpf(12),
}


def constants():
    for name, value in SPLIT.items():
        for dtype in ["f32", "f64"] if name == "LN_10" else ["f64"]:
            yield scalar(f"{name}_LOW_{dtype.upper()}", words(value, [dtype] * 2)[1], dtype)


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
