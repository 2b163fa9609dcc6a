#!/usr/bin/env python3
"""Prints the constants of the exponentials, logarithms, powers and hyperbolic functions, as Rust.

Usage: tools/fit_exponential.py [PREFIX...]    for example, tools/fit_exponential.py EXP2 CBRT

Needs mpmath. fit.py describes the method, and prints the constants of exp and ln themselves.
"""

import mpmath as mp
from fit import EXP_INTERVAL, Polynomial, of_square, print_selected, rounded, scalar, words
from mpmath import mpf

MANTISSAS = (mp.sqrt(0.5), mp.sqrt(2))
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
        "LN_TAIL",
        lambda f: (mp.log1p(f) - f + f**2 / 2) / f**3,
        lambda f: f**3 / mp.log1p(f),
        {"f32": ([m - 1 for m in MANTISSAS], 9)},
    ),
    Polynomial(
        "LN_PRECISE",
        of_square(lambda u: (2 * mp.atanh(u / 2) - u - u**3 / 12) / u**5),
        of_square(lambda u: u**5 / (2 * mp.atanh(u / 2))),
        {"f32": (QUOTIENT_SQUARES, 3), "f64": (QUOTIENT_SQUARES, 8)},
    ),
    Polynomial(
        "CBRT",
        lambda m: 1 / mp.cbrt(m),
        mp.cbrt,
        {"f32": (MANTISSAS, 6), "f64": (MANTISSAS, 6)},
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
        for dtype in ["f32", "f64"]:
            yield scalar(f"{name}_LOW_{dtype.upper()}", words(value, [dtype] * 2)[1], dtype)
    yield scalar("CBRT_2", rounded(mp.cbrt(2), "f64"), "f64")
    yield scalar("CBRT_HALF", rounded(mp.cbrt(0.5), "f64"), "f64")


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
