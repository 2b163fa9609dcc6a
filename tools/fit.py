#!/usr/bin/env python3
"""Prints the coefficients, tables and split constants of the maths functions, as Rust.

Usage: tools/fit.py [PREFIX...]    for example, tools/fit.py EXP SINE

Needs mpmath. Each polynomial is a weighted minimax fit, found by the Remez exchange on a grid.
Its weight turns the polynomial's error into the error of the function that uses it, and the
comment above each array gives the largest such error once the coefficients are rounded.
"""

import sys
from dataclasses import dataclass
from typing import Callable

import mpmath as mp
from mpmath import mpf

mp.mp.prec = 400

PRECISION = {"f32": 24, "f64": 53}
GRID_POINTS = 1000


def rounded(value, dtype):
    with mp.workprec(PRECISION[dtype]):
        return +value


def literal(value, dtype):
    """The shortest decimal that reads back as `value`."""
    for digits in range(1, 18):
        text = f"{float(value):.{digits}g}"
        if rounded(mpf(text), dtype) == value:
            return repr(float(text)).replace("e-0", "e-")
    raise ValueError(f"{value} is not an {dtype}")


def horner(coefficients, x):
    return mp.polyval(coefficients[::-1], x)


def alternating_peaks(errors, count):
    """The indices of `count` extrema of alternating sign, the largest among them."""
    peaks = []
    for i, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def fit(function, weight, interval, terms, dtype):
    """The coefficients, lowest first and rounded to `dtype`, and their largest weighted error."""
    start, end = map(mpf, interval)
    xs = [
        start + (end - start) * mp.sin(mp.pi / 2 * (i + 0.5) / GRID_POINTS) ** 2
        for i in range(GRID_POINTS)
    ]
    grid = [(x, function(x), abs(weight(x))) for x in xs]
    moments = [mp.fsum(w * w * x**n for x, _, w in grid) for n in range(2 * terms)]

    def errors_of(coefficients):
        return [w * (y - horner(coefficients, x)) for x, y, w in grid]

    def gram(powers):
        return mp.matrix([[moments[i + j] for j in powers] for i in powers])

    # The least-squares error already alternates often enough to start the exchange.
    projections = [mp.fsum(w * w * y * x**n for x, y, w in grid) for n in range(terms)]
    coefficients = list(mp.lu_solve(gram(range(terms)), projections))
    peaks = None
    while (found := alternating_peaks(errors_of(coefficients), terms + 1)) != peaks:
        peaks = found
        nodes = [grid[i] for i in peaks]
        rows = [[x**n for n in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(nodes)]
        coefficients = list(mp.lu_solve(mp.matrix(rows), [y for _, y, _ in nodes]))[:-1]

    # Round one coefficient at a time, and let the higher ones make up for it by least squares.
    for n in range(terms):
        lost = coefficients[n] - rounded(coefficients[n], dtype)
        coefficients[n] = rounded(coefficients[n], dtype)
        if higher := range(n + 1, terms):
            changes = mp.lu_solve(gram(higher), [lost * moments[n + i] for i in higher])
            for i, change in zip(higher, changes):
                coefficients[i] += change
    return coefficients, max(map(abs, errors_of(coefficients)))


@dataclass
class Polynomial:
    name: str
    function: Callable
    weight: Callable
    # For each dtype, the interval and the number of coefficients.
    shapes: dict


def of_square(function):
    """`function(x)` as a function of x^2."""
    return lambda z: function(mp.sqrt(z))


def exp_remainder(r):
    return (mp.expm1(r) - r) / r**2


def erfc_variable(x):
    return (mpf(x) - 3) / (mpf(x) + 3)


def erfc_correction(t):
    x = 3 * (1 + t) / (1 - t)
    return 1.625 * (x + 0.5) * mp.exp(x * x) * mp.erfc(x) - 1


# A little beyond ln(2)/2 and pi/4: the reductions find their quotients from a rounded product.
EXP_INTERVAL = (-0.3466, 0.3466)
SINE_INTERVALS = {"f32": (0, 0.8**2), "f64": (0, 0.7855**2)}
ERF_SPLIT = 0.75

POLYNOMIALS = [
    Polynomial(
        "EXP",
        exp_remainder,
        lambda r: r**2 / mp.exp(r),
        {"f32": (EXP_INTERVAL, 5), "f64": (EXP_INTERVAL, 10)},
    ),
    Polynomial(
        "EXP_M1",
        exp_remainder,
        lambda r: r**2 / mp.expm1(r),
        {"f32": (EXP_INTERVAL, 6), "f64": (EXP_INTERVAL, 11)},
    ),
    Polynomial(
        "LN",
        of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        of_square(lambda s: s**3 / (2 * mp.atanh(s))),
        {"f64": ((0, (3 - mp.sqrt(8)) ** 2), 7)},
    ),
    Polynomial(
        "SINE",
        of_square(lambda r: (mp.sin(r) - r) / r**3),
        of_square(lambda r: r**3 / mp.sin(r)),
        {"f32": (SINE_INTERVALS["f32"], 3), "f64": (SINE_INTERVALS["f64"], 6)},
    ),
    Polynomial(
        "COSINE",
        of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
        of_square(lambda r: r**4 / mp.cos(r)),
        {"f32": (SINE_INTERVALS["f32"], 3), "f64": (SINE_INTERVALS["f64"], 6)},
    ),
    Polynomial(
        "SHORT_EXP2",
        lambda f: mp.expm1(f * mp.ln2) / f,
        lambda f: f / mp.expm1(f * mp.ln2),
        {"f32": ((-0.5, 0.5), 5)},
    ),
    Polynomial(
        "SHORT_SINE",
        of_square(lambda r: (mp.sin(r) - r) / r**3),
        of_square(lambda r: r**3 / mp.sin(r)),
        {"f32": ((0, 1.58**2), 4)},
    ),
    Polynomial(
        "ERF_NEAR",
        of_square(lambda x: mp.erf(x) / x - 1),
        of_square(lambda x: x / mp.erf(x)),
        {"f32": ((0, ERF_SPLIT**2), 6), "f64": ((0, ERF_SPLIT**2), 11)},
    ),
    Polynomial(
        "ERF_FAR",
        lambda t: mp.log(4 * mp.erfc(ERF_SPLIT + t)),
        lambda t: mp.erfc(ERF_SPLIT + t),
        {"f32": ((0, 4 - ERF_SPLIT), 8), "f64": ((0, 6 - ERF_SPLIT), 20)},
    ),
    Polynomial(
        "ERFC",
        erfc_correction,
        lambda t: 1 / (1 + erfc_correction(t)),
        {
            "f32": ((erfc_variable(ERF_SPLIT), erfc_variable(10.125)), 9),
            "f64": ((erfc_variable(ERF_SPLIT), erfc_variable(27.25)), 21),
        },
    ),
]


def array(name, element, items):
    return f"const {name}: [{element}; {len(items)}] = [{', '.join(items)}];"


def scalar(name, value, dtype):
    return f"const {name}: {dtype} = {literal(value, dtype)};"


def words(value, dtypes):
    """`value` as a sum of floats, each the rounding of what the ones before it leave."""
    result = []
    for dtype in dtypes:
        result.append(rounded(value - mp.fsum(result), dtype))
    return result


def two_over_pi(width, count):
    """The bits of 2/pi in words of `width` bits, starting with its integer part, zero."""
    with mp.workprec(width * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, width * (count - 1)))
    parts = [(bits >> (width * i)) % 2**width for i in reversed(range(count))]
    return [f"0x{part:0{width // 4 + width // 16 - 1}_x}" for part in parts]


def constants():
    for dtype, width, count in [("f32", 32, 8), ("f64", 64, 20)]:
        suffix = dtype.upper()
        yield scalar(f"LN_2_LOW_{suffix}", words(mp.ln2, [dtype] * 2)[1], dtype)
        _, middle, low = words(mp.pi / 2, [dtype] * 3)
        yield scalar(f"HALF_PI_MIDDLE_{suffix}", middle, dtype)
        yield scalar(f"HALF_PI_LOW_{suffix}", low, dtype)
        yield array(f"TWO_OVER_PI_{suffix}", f"u{width}", two_over_pi(width, count))

    # Where silu is least: 1 + x + e^x = 0.
    minimum = -1 - mp.lambertw(1 / mp.e)
    for part, word in zip(["HIGH", "MIDDLE", "LOW"], words(minimum, ["f32", "f64", "f64"])):
        yield scalar(f"SILU_MINIMUM_{part}", word, "f64")
    yield scalar("SILU_MINIMUM_EXP", rounded(mp.exp(minimum), "f64"), "f64")


def print_selected(polynomials, constants=()):
    """Prints the fits and constants whose names start with a prefix from the command line."""
    prefixes = tuple(sys.argv[1:]) or ("",)
    for polynomial in polynomials:
        for dtype, (interval, terms) in polynomial.shapes.items():
            name = f"{polynomial.name}_{dtype.upper()}"
            if name.startswith(prefixes):
                coefficients, error = fit(
                    polynomial.function, polynomial.weight, interval, terms, dtype
                )
                print(f"// Largest weighted error: 2^{float(mp.log(error, 2)):.1f}")
                print(array(name, dtype, [literal(c, dtype) for c in coefficients]))
    for line in constants:
        if line.removeprefix("const ").startswith(prefixes):
            print(line)


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
