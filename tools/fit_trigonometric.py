#!/usr/bin/env python3
"""Prints the coefficients of the tangent and the inverse trigonometric functions, as Rust.

Usage: tools/fit_trigonometric.py [PREFIX...]    for example, tools/fit_trigonometric.py ASIN

Needs mpmath. tools/fit.py describes the method.
"""

import mpmath as mp

from fit import SINE_INTERVALS, Polynomial, of_square, print_selected

POLYNOMIALS = [
    Polynomial(
        "COTANGENT",
        of_square(lambda r: (3 * r * mp.cot(r) - 3 + r**2) / r**4),
        of_square(lambda r: r**3 * mp.tan(r) / 3),
        {"f32": (SINE_INTERVALS["f32"], 4), "f64": (SINE_INTERVALS["f64"], 9)},
    ),
    Polynomial(
        "ASIN",
        of_square(lambda t: (mp.asin(t) - t) / t**3),
        of_square(lambda t: t**3 / mp.asin(t)),
        {"f32": ((0, 0.25), 5), "f64": ((0, 0.25), 12)},
    ),
    Polynomial(
        "ATAN",
        of_square(lambda t: (mp.atan(t) - t) / t**3),
        of_square(lambda t: t**3 / mp.atan(t)),
        {"f32": ((0, 0.25), 5), "f64": ((0, 0.25), 12)},
    ),
]


if __name__ == "__main__":
    print_selected(POLYNOMIALS)
