#!/usr/bin/env python3
"""Prints the coefficients of `opsmith::fast`, as Rust.

Usage: tools/fit_fast.py [PREFIX...]    for example, tools/fit_fast.py EXP2 ERF

Needs mpmath. tools/fit.py describes the method.
"""

from collections.abc import Iterator

import mpmath as mp
from fit import (
    EXP_INTERVAL,
    Polynomial,
    exp_remainder,
    of_square,
    print_selected,
    scalar,
    words,
)
from mpmath import mpf


def gelu_weight(a: mpf) -> mpf:
    """The error is relative up to 1, and absolute from there on."""
    return a * mp.ln2 * (1 if a < 1 else 2 * a * mp.ncdf(-a))


POLYNOMIALS = [
    Polynomial(
        "EXP2",
        lambda f: 2 * mp.expm1(f * mp.ln2) / f,
        lambda f: f / 2 ** (f + 1),
        {"f32": ((-0.5, 0.5), 5), "f64": ((-0.5, 0.5), 11)},
    ),
    Polynomial(
        "EXP_M1",
        exp_remainder,
        lambda r: r**2 / mp.expm1(r),
        {"f32": (EXP_INTERVAL, 5), "f64": (EXP_INTERVAL, 10)},
    ),
    Polynomial(
        "LN",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        {"f32": ((mp.sqrt(0.5) - 1, mp.sqrt(2) - 1), 8)},
    ),
    Polynomial(
        "SINE",
        of_square(lambda r: (mp.sin(r) - r) / r**3),
        of_square(lambda r: r**3 / mp.sin(r)),
        {"f64": ((0, 1.571**2), 8)},
    ),
    Polynomial(
        "ERF",
        lambda a: mp.log(mp.erfc(a)) / a + 1,
        lambda a: a * mp.erfc(a) / mp.erf(a),
        {"f32": ((0, 4), 8), "f64": ((0, 6), 22)},
    ),
    Polynomial(
        "GELU",
        lambda a: (mp.log(mp.ncdf(-a), 2) + 1) / a,
        gelu_weight,
        {"f32": ((0, 5.5), 8), "f64": ((0, 8.5), 24)},
    ),
    Polynomial(
        "LN_1P",
        lambda e: (mp.log1p(e) - e) / e**2,
        lambda e: e**2 / mp.log1p(e),
        {"f32": ((0, 1), 8), "f64": ((0, 1), 20)},
    ),
]


def constants() -> Iterator[str]:
    yield scalar("LOG2_E_LOW_F32", words(1 / mp.ln2, ["f32"] * 2)[1], "f32")


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
