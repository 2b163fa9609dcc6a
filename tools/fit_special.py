#!/usr/bin/env python3
"""Prints the coefficients and split constants of the special functions, as Rust.

Usage: tools/fit_special.py [PREFIX...]    for example, tools/fit_special.py LGAMMA I0

Needs mpmath. tools/fit.py describes the method.
"""

from collections.abc import Callable, Iterator

import mpmath as mp
from mpmath import mpf

# isort: split
from fit import Polynomial, of_square, print_selected, rounded, scalar, words

Function = Callable[[mpf], mpf]
Interval = tuple[mpf, mpf]

STIRLING_SPLIT = mpf(2.5)
BESSEL_SPLIT = mpf(3)
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


def shapes(interval: Interval, f32: int, f64: int) -> dict[str, tuple[Interval, int]]:
    """One interval for both dtypes, and the number of coefficients in each."""
    return {"f32": (interval, f32), "f64": (interval, f64)}


def of_ratio(zero: mpf, pole: mpf, function: Function) -> Function:
    """`function(x)` as a function of `(x - zero) / (x - pole)`."""
    return lambda t: function((zero - pole * t) / (1 - t))


def ratio_polynomial(
    name: str,
    zero: mpf,
    pole: mpf,
    function: Function,
    weight: Function,
    spans: dict[str, tuple[Interval, int]],
) -> Polynomial:
    """A fit in `(x - zero) / (x - pole)`. The functions and the intervals are in `x`."""

    def ratio(x: mpf) -> mpf:
        return 1 - (zero - pole) / (mpf(x) - pole)

    mapped = {
        dtype: ((ratio(start), ratio(end)), terms) for dtype, ((start, end), terms) in spans.items()
    }
    return Polynomial(name, of_ratio(zero, pole, function), of_ratio(zero, pole, weight), mapped)


def stirling_remainder(x: mpf) -> mpf:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def digamma_remainder(x: mpf) -> mpf:
    d = x - DIGAMMA_ROOT
    return mp.digamma(x) - mp.log1p(d / 2) - d / (x * DIGAMMA_ROOT)


def erfinv_ratio_squared(w: mpf) -> mpf:
    """`(erfinv(x) / x)^2` for `w = -ln(1 - x^2)`."""
    x = mp.sqrt(-mp.expm1(-w))
    return (mp.erfinv(x) / x) ** 2


def bessel_polynomials(order: int) -> list[Polynomial]:
    def series(x: mpf) -> mpf:
        return mp.besseli(order, x) / (x / 2) ** order

    def divisor_squared(x: mpf) -> mpf:
        return (mp.exp(x) / mp.besseli(order, x)) ** 2

    near = Polynomial(
        f"I{order}_NEAR",
        of_square(lambda x: (series(x) - 1) / x**2),
        of_square(lambda x: x**2 / series(x)),
        shapes((0, BESSEL_SPLIT**2), 6, 10),
    )
    # Up to where the functions overflow.
    far = ratio_polynomial(
        f"I{order}_FAR",
        11,
        -5,
        lambda x: divisor_squared(x) - 2 * mp.pi * x,
        lambda x: 0.5 / divisor_squared(x),
        {"f32": ((BESSEL_SPLIT, 92), 12), "f64": ((BESSEL_SPLIT, 714), 35)},
    )
    return [near, far]


POLYNOMIALS = [
    Polynomial(
        "LGAMMA_NEAR",
        lambda t: mp.loggamma(2 + t) / t - 0.5,
        # The same error goes into lgamma(1 + t), which may be the smaller.
        lambda t: t / min(abs(mp.loggamma(1 + t)), abs(mp.loggamma(2 + t))),
        shapes((-0.5, 0.5), 9, 19),
    ),
    Polynomial(
        "LGAMMA_FAR",
        of_square(lambda v: stirling_remainder(1 / v) / v),
        of_square(lambda v: v / min(mp.loggamma(1 / v), 1)),
        shapes((0, STIRLING_SPLIT**-2), 4, 13),
    ),
    ratio_polynomial(
        "DIGAMMA",
        DIGAMMA_ROOT,
        -1,
        lambda x: digamma_remainder(x) * (x + 1) / (x - DIGAMMA_ROOT),
        lambda x: (x - DIGAMMA_ROOT) / (x + 1) / min(abs(mp.digamma(x)), 1 + 1 / x),
        shapes((0, mp.inf), 8, 21),
    ),
    ratio_polynomial(
        "TRIGAMMA",
        1.5,
        -1.5,
        lambda x: (x + 1.5) * mp.psi(1, x + 1),
        lambda x: 1 / ((x + 1.5) * mp.psi(1, x)),
        shapes((0, mp.inf), 8, 20),
    ),
    Polynomial(
        "COT_PI",
        of_square(lambda r: (1 / r - mp.pi * mp.cot(mp.pi * r)) / r),
        mp.sqrt,
        shapes((0, 0.25), 7, 15),
    ),
    # These have a term to spare, because the gradient differentiates them.
    Polynomial(
        "SINC",
        of_square(lambda r: (mp.sincpi(r) - 1) / r**2),
        of_square(lambda r: r / mp.sincpi(r)),
        shapes((0, 0.25), 5, 9),
    ),
    # Up to the float below 1.
    ratio_polynomial(
        "ERFINV",
        6,
        -8,
        lambda w: (erfinv_ratio_squared(w) - mp.pi / 4) / w,
        lambda w: 0.5 * w / erfinv_ratio_squared(w),
        {"f32": ((0, 16), 15), "f64": ((0, 36.1), 36)},
    ),
    *bessel_polynomials(0),
    *bessel_polynomials(1),
]


def constants() -> Iterator[str]:
    yield scalar("STIRLING_OFFSET", rounded(mp.log(2 * mp.pi) / 2 - 0.5, "f64"), "f64")
    yield scalar("DIGAMMA_ROOT", rounded(DIGAMMA_ROOT, "f64"), "f64")
    yield scalar("DIGAMMA_ROOT_INVERSE", rounded(1 / DIGAMMA_ROOT, "f64"), "f64")
    for dtype in ["f32", "f64"]:
        low = words(DIGAMMA_ROOT, [dtype] * 2)[1]
        yield scalar(f"DIGAMMA_ROOT_LOW_{dtype.upper()}", low, dtype)


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
