#!/usr/bin/env python3
"""Writes tests/data/f64_exponential.tsv: exact exponentials, logarithms, powers and their kin.

The format is that of reference_values.py. Two inputs are joined by a comma, and `name:d1` is the
derivative by the second. The output is the same on every run. Needs Python 3.11 and mpmath.
"""

import math
import sys

import mpmath as mp
from mpmath import mpf
from reference_values import (
    LARGEST,
    LN_2,
    TINY,
    Op,
    around,
    binades,
    both_signs,
    uniform,
    write_table,
)

# Random inputs for each op and for each derivative. All get every hard case.
VALUE_SAMPLES = 280
DERIVATIVE_SAMPLES = 60

SMALLEST_NORMAL = sys.float_info.min
# Where the reduction by ln 2 moves from one multiple to the next.
STEPS = [(k + 0.5) * LN_2 for k in range(3)]
POSITIVE = binades(-1074, 1023, [1])
SUBNORMAL = binades(-1030, -1023, [1])

# The inputs with the largest errors that a search of the implementations has found.
WORST = {
    "exp_m1": "3fd678f71a58ca8c",
    "ln_1p": "bfd2cabcaf8e0d32",
    "exp2": "c08ff3d6afd131bc",
    "exp10": "c0733d108f8edc47",
    "log2": "3ff696f0bb26529f",
    "log10": "3ff5554868880599",
    "cbrt": "0000bf61e0b78362",
    "rsqrt": "403fb93bf8f8aacb",
    "sinh": "3fd687dc8d02931d",
    "cosh": "4040cf712200f31a",
    "asinh": "bfd675b657f19341",
    "acosh": "3ff0f7b89f55d4c6",
    "atanh": "bfc5e248ee32a18f",
    "powf": "3ff4af8285eaa1fb,c0a58c14b3d73dd8",
    "hypot": "bfe6b90a031e5627,be92720ebc413c61",
    "exp2:d0": "c058a00b855066a6",
    "exp10:d0": "3ff23b012987d9a6",
    "ln_1p:d0": "3ff000013e78afe3",
    "cbrt:d0": "3ff8a826a8ff0ff8",
    "rsqrt:d0": "3fe482b0cf9349eb",
    "asinh:d0": "4040002dad524e22",
    "acosh:d0": "40900705e4d102bd",
    "powf:d0": "3fefff16021a2f2d,bfff2a1862ddff6a",
    "powf:d1": "3ff59ab676e5446d,c0a1f7632d1a4205",
    "hypot:d0": "3ff00003acafe9dc,3f6c615c2faf507c",
    "hypot:d1": "bfb938fb8c34a423,3fefe1d55f608cd9",
    "exp_m1:d0": "bff00041f79d4923",
    "sinh:d0": "4037ed036803774d",
    "cosh:d0": "3fd666f51b8e2d92",
}


def exponentials():
    return [
        Op(
            "exp2",
            lambda x: 2**x,
            [lambda x: 2**x * mp.ln2],
            [uniform(-2, 2), uniform(-1022, 1024), uniform(-1076, -1021), binades(-60, 5)],
            both_signs(around(0.5, 708 / LN_2) + TINY + [1.0, 10.0, 1023.0])
            + around(1024, -1022, -1074, -1075)
            + [1024.5],
        ),
        Op(
            "exp10",
            lambda x: 10**x,
            [lambda x: 10**x * mp.ln10],
            [uniform(-1, 1), uniform(-308, 308.25), uniform(-324, -307), binades(-60, 4)],
            both_signs(around(708 / mp.ln10) + TINY)
            + around(mp.log10(LARGEST), mp.log10(SMALLEST_NORMAL), mp.log10(5e-324))
            + [float(n) for n in range(1, 23)],
        ),
        Op(
            "exp_m1",
            mp.expm1,
            [mp.exp],
            [uniform(-1.1, 1.1), uniform(-40, 40), uniform(40, 709.7), binades(-60, 0)],
            both_signs(around(40, *STEPS) + TINY + [k * LN_2 for k in (53, 54, 55)])
            + around(708, mp.log(LARGEST))
            + [-745.0, -LARGEST],
        ),
    ]


def logarithms():
    samplers = [uniform(0.5, 2), uniform(0, 100), POSITIVE, binades(-52, -2, centre=1)]
    cases = around(0.5, 1, 2, mp.sqrt(0.5), mp.sqrt(2), SMALLEST_NORMAL) + TINY + [LARGEST]
    return [
        Op(
            "log2",
            lambda x: mp.log(x) / mp.ln2,
            [lambda x: 1 / (x * mp.ln2)],
            samplers,
            cases + [2.0**k for k in (-1073, -1023, 3, 29, 1023)],
        ),
        Op(
            "log10",
            mp.log10,
            [lambda x: 1 / (x * mp.ln10)],
            samplers,
            cases + [float(10**n) for n in range(1, 23)],
        ),
        Op(
            "ln_1p",
            mp.log1p,
            [lambda x: 1 / (1 + x)],
            [uniform(-0.5, 1), binades(-60, -1), binades(-53, -1, [1], -1), binades(0, 130, [1])],
            both_signs(around(2.0**-53) + TINY)
            + around(mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, 0.5, 2.0**53, 1e37)
            + [2.0**-53 - 1, LARGEST],
        ),
    ]


def power_with_logarithm(bases, logarithms):
    """Draws a base, and the exponent that gives the power a drawn natural logarithm."""
    return lambda rng: (x := bases(rng), logarithms(rng) / math.log(x))


def legs(sizes, ratios):
    return lambda rng: (x := sizes(rng), x * ratios(rng))


def powers():
    whole_range = uniform(-746, 709.7)
    return [
        Op(
            "powf",
            lambda x, y: x**y,
            [lambda x, y: y * x ** (y - 1), lambda x, y: x**y * mp.log(x) if x > 0 else None],
            [
                lambda rng: (rng.uniform(0, 16), rng.uniform(-4, 4)),
                lambda rng: (rng.uniform(-16, 0), float(rng.choice((1, -1)) * rng.randint(1, 99))),
                power_with_logarithm(uniform(0.68, 1.46), whole_range),
                power_with_logarithm(binades(-52, -2, centre=1), whole_range),
                power_with_logarithm(POSITIVE, whole_range),
                power_with_logarithm(uniform(0.1, 4), uniform(-746, -707)),
            ],
            [(2.0, y) for y in around(1024, -1022, -1074)]
            + [(x, y) for x in (5e-324, 1e-200, 1e200, LARGEST) for y in (-1.0, 0.1, 1.0, 2.0)]
            + [(x, y) for x in around(-1) for y in (2.0**53 - 1, 2.0**53)]
            + [(3.0, 33.0), (-7.0, 5.0), (10.0, 22.0), (81.0, 0.25), (1.5, 1752.0), (3.0, 5e-324)],
        ),
        Op(
            "cbrt",
            lambda x: mp.sign(x) * mp.cbrt(abs(x)),
            [lambda x: 1 / (3 * mp.cbrt(x * x))],
            [uniform(-8, 8), binades(-1074, 1023)],
            both_signs(TINY + [27.0, 0.125, 208063.0**3, LARGEST])
            + around(1, mp.sqrt(0.5), mp.sqrt(2), mp.sqrt(8), SMALLEST_NORMAL),
        ),
        Op(
            "rsqrt",
            lambda x: 1 / mp.sqrt(x),
            [lambda x: -0.5 / (x * mp.sqrt(x))],
            [uniform(1, 4), POSITIVE, SUBNORMAL, binades(1020, 1023, [1])],
            around(1, 2, 4, 2.0**-1024, 2.0**1022) + TINY + [LARGEST],
        ),
        Op(
            "hypot",
            mp.hypot,
            [lambda x, y: x / mp.hypot(x, y), lambda x, y: y / mp.hypot(x, y)],
            [
                legs(uniform(-16, 16), uniform(-2, 2)),
                legs(binades(-1000, 990), binades(-30, 30)),
                legs(SUBNORMAL, uniform(-2, 2)),
                legs(binades(1021, 1023), uniform(-1, 1)),
            ],
            [(3 * 2.0**k, -4 * 2.0**k) for k in (-1074, -540, -487, 0, 509, 510, 1021)]
            + [(x, y) for x in (5e-324, -1.0, LARGEST) for y in (5e-324, 1.0, LARGEST)],
        ),
    ]


def hyperbolics():
    samplers = [uniform(-1.1, 1.1), uniform(-40, 40), uniform(-710.4, 710.4), binades(-40, 0)]
    cases = around(708, mp.log(2 * mpf(LARGEST)), *STEPS) + both_signs(TINY + [18.5, 710.0])
    return [
        Op("sinh", mp.sinh, [mp.cosh], samplers, cases),
        Op("cosh", mp.cosh, [mp.sinh], samplers, cases),
        Op(
            "asinh",
            mp.asinh,
            [lambda x: 1 / mp.hypot(x, 1)],
            [uniform(-1, 1), uniform(-16, 16), binades(-40, 64), binades(60, 1023)],
            both_signs(TINY + [1e155, LARGEST]) + around(mp.sqrt(0.125), 2**26.5, 2.0**53, 1e18),
        ),
        Op(
            "acosh",
            mp.acosh,
            [lambda x: 1 / mp.sqrt(x * x - 1) if x > 1 else None],
            [uniform(1, 2), binades(-52, -1, [1], 1), binades(1, 64, [1]), binades(60, 1023, [1])],
            around(1 + 2.0**-52, 1 + 2.0**-26, mp.sqrt(1.125), 2**26.5, 2.0**53, 1e18)
            + [1e155, LARGEST],
        ),
        Op(
            "atanh",
            mp.atanh,
            [lambda x: 1 / (1 - x * x)],
            [uniform(-0.3, 0.3), uniform(-1, 1), binades(-60, -2), binades(-53, -2, [-1], 1)],
            both_signs(around(3 - mp.sqrt(8), 0.5, 1 - 2.0**-52) + TINY),
        ),
    ]


if __name__ == "__main__":
    ops = exponentials() + logarithms() + powers() + hyperbolics()
    write_table("exponential", ops, VALUE_SAMPLES, DERIVATIVE_SAMPLES, WORST)
