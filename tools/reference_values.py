#!/usr/bin/env python3
"""Writes tests/data/f64_reference.tsv: exact values of the maths functions, from mpmath.

The columns are the op (`name:d0` is its derivative), the bits of an input, the bits of the
correctly rounded result, and the residual, exact minus rounded, in ULPs of the rounded result.
So the error of a computed y, in ULPs, is |(y - rounded) / ulp(rounded) - residual|.

Inputs are finite and not zero, and results are finite. The output is the same on every run.
Needs Python 3.11 and mpmath.
"""

import math
import random
import struct
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import mpmath as mp
from mpmath import mpf

mp.mp.prec = 256

DATA = Path(__file__).resolve().parent.parent / "tests" / "data"
# Random inputs for each op and for its derivative. Both get every hard case.
VALUE_SAMPLES = 560
DERIVATIVE_SAMPLES = 160

LN_2 = float(mp.ln2)
LARGEST = sys.float_info.max
TINY = [5e-324, 1.5e-323, 1e-310, sys.float_info.min, 1e-160, 2.0**-54, 2.0**-27]

# The inputs with the largest errors that a search of the implementations has found.
WORST = {
    "exp": "c086265496ba2500",
    "ln": "3fe67df125dbe9dd",
    "sin": "4002d9c2fde529e9",
    "cos": "bfe9274677b3271b",
    "tanh": "bfc010a43c364811",
    "erf": "c0179206c77122c6",
    "erfc": "3fe7c9681c5b2dc0",
    "sigmoid": "c0425e5c909a3061",
    "silu": "c042707dd9f40143",
    "tanh:d0": "40762b1ffe416898",
    "erf:d0": "402a595da846427b",
    "sigmoid:d0": "c018f016204f328c",
    "silu:d0": "bfe1258ab3ffa3f3",
}


def to_hex(x):
    return struct.pack(">d", x).hex()


def from_hex(text):
    return struct.unpack(">d", bytes.fromhex(text))[0]


def round_to_f64(exact):
    """The nearest f64, rounded once even if subnormal, and the residual in its ULPs."""
    if abs(exact) < mp.ldexp(1, -1022):
        nearest = math.copysign(int(mp.nint(mp.ldexp(exact, 1074))) * 5e-324, mp.sign(exact))
    else:
        nearest = float(exact)
    return nearest, float((exact - nearest) / math.ulp(nearest))


def around(*points):
    """Each point and the floats on either side of it."""
    points = map(float, points)
    return [
        y for x in points for y in (math.nextafter(x, -math.inf), x, math.nextafter(x, math.inf))
    ]


def both_signs(points):
    return [y for x in points for y in (x, -x)]


def uniform(start, end):
    return lambda rng: rng.uniform(start, end)


def binades(first, last, signs=(1, -1), centre=0.0):
    """Draws a distance from `centre` evenly from the binades 2^first to 2^last."""
    return lambda rng: (
        centre + rng.choice(signs) * math.ldexp(1 + rng.random(), rng.randint(first, last))
    )


def nearest_to_quarter_turn(exponent):
    """An f64 `m 2^exponent` very near a multiple of pi/2, with `m` from a continued fraction."""
    with mp.workprec(1500):
        rest = mp.frac(mp.ldexp(2 / mp.pi, exponent))
        previous, m = 0, 1
        while (following := int(1 / rest) * m + previous) < 2**53:
            previous, m, rest = m, following, mp.frac(1 / rest)
    return math.ldexp(m, exponent)


def hard_angles():
    """The angles that cancel most in the reduction, and those where it changes course."""
    moderate = [nearest_to_quarter_turn(exponent) for exponent in range(-52, -16)]
    large = sorted({nearest_to_quarter_turn(exponent) for exponent in range(-16, 972)})
    large.sort(key=lambda x: abs(mp.sin(2 * mpf(x))))
    edges = around(*(k * mp.pi / 4 for k in range(1, 9)), 2.0**32)
    return moderate + large[:30] + edges + both_signs([1e22, LARGEST] + TINY)


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def erf_slope(x):
    return 2 / mp.sqrt(mp.pi) * mp.exp(-x * x)


@dataclass
class Op:
    name: str
    value: Callable
    # One for each input. A function returns None where it has no value.
    derivatives: list
    # These give a float, or a tuple where the op has two arguments.
    samplers: list
    hard_cases: list


def ops():
    angles = hard_angles()
    angle_samplers = [uniform(-7, 7), uniform(-1e3, 1e3), binades(-30, 40), binades(32, 1023)]
    # Where the reduction by ln 2 moves from one multiple to the next.
    steps = [(k + 0.5) * LN_2 for k in range(4)]
    logistic_samplers = [uniform(-3, 3), uniform(-40, 40), uniform(-760, -40), binades(-60, 0)]
    logistic_cases = both_signs(around(708) + TINY + [18.25, 37, 90, 200, 745, 751, 1e4])
    erf_cases = both_signs(around(0.75, 6) + TINY + [5.9, 26.5, 27.2, 28, 1e3])
    silu_minimum = float(-1 - mp.lambertw(1 / mp.e))
    return [
        Op(
            "exp",
            mp.exp,
            [mp.exp],
            [uniform(-2, 2), uniform(-708, 709.7), uniform(-746, -708), binades(-60, 5)],
            both_signs(around(708, *steps) + TINY)
            + around(mp.log(LARGEST), -1022 * LN_2, -1074 * LN_2, -1075 * LN_2, -746),
        ),
        Op(
            "ln",
            mp.log,
            [lambda x: 1 / x],
            [
                uniform(0.5, 2),
                uniform(0, 100),
                binades(-1074, 1023, [1]),
                binades(-52, -2, centre=1),
            ],
            around(0.5, 1, 2, mp.e, mp.sqrt(0.5), mp.sqrt(2), sys.float_info.min)
            + TINY
            + [LARGEST],
        ),
        Op("sin", mp.sin, [mp.cos], angle_samplers, angles),
        Op("cos", mp.cos, [lambda x: -mp.sin(x)], angle_samplers, angles),
        Op(
            "tanh",
            mp.tanh,
            [lambda x: mp.sech(x) ** 2],
            [uniform(-0.6, 0.6), uniform(-3, 3), uniform(-20, 20), binades(-40, 8)],
            both_signs(around(20, *(x / 2 for x in steps)) + TINY + [18.7, 19.1, 354, 372, 1e4]),
        ),
        Op(
            "erf",
            mp.erf,
            [erf_slope],
            [uniform(-0.75, 0.75), uniform(0.75, 2), uniform(-6, 6), binades(-40, 4)],
            erf_cases,
        ),
        Op(
            "erfc",
            mp.erfc,
            [lambda x: -erf_slope(x)],
            [uniform(-1, 1), uniform(-6, 6), uniform(0.75, 27.25), binades(-40, 4)],
            erf_cases + around(27.25),
        ),
        Op(
            "sigmoid",
            sigmoid,
            [lambda x: sigmoid(x) * sigmoid(-x)],
            logistic_samplers,
            logistic_cases,
        ),
        Op(
            "silu",
            lambda x: x * sigmoid(x),
            [lambda x: sigmoid(x) * (1 + x * sigmoid(-x))],
            logistic_samplers + [binades(-50, -2, centre=silu_minimum)],
            logistic_cases + around(silu_minimum, silu_minimum - 0.34, silu_minimum + 0.34),
        ),
    ]


def rows(op, name, function, samples, worst, keep_zeros):
    """The rows where `function` has a value, and that value is finite as an f64."""
    rng = random.Random(name)
    drawn = [op.samplers[i % len(op.samplers)](rng) for i in range(samples)]
    inputs = {x if isinstance(x, tuple) else (x,) for x in drawn + op.hard_cases}
    if name in worst:
        inputs.add(tuple(map(from_hex, worst[name].split(","))))
    for arguments in sorted(inputs):
        exact = function(*map(mpf, arguments))
        if exact is None or (exact == 0 and not keep_zeros):
            continue
        nearest, residual = round_to_f64(mpf(exact))
        if math.isfinite(nearest):
            yield f"{name}\t{','.join(map(to_hex, arguments))}\t{to_hex(nearest)}\t{residual:z.4f}"


def write_table(family, ops, value_samples, derivative_samples, worst, keep_zeros=True):
    """Writes tests/data/f64_FAMILY.tsv. mpmath's zero has no sign, so a family may omit those."""
    lines = ["op\tinput\tresult\tresidual"]
    for op in ops:
        lines += rows(op, op.name, op.value, value_samples, worst, keep_zeros)
        for i, derivative in enumerate(op.derivatives):
            lines += rows(op, f"{op.name}:d{i}", derivative, derivative_samples, worst, keep_zeros)
    (DATA / f"f64_{family}.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_table("reference", ops(), VALUE_SAMPLES, DERIVATIVE_SAMPLES, WORST)
