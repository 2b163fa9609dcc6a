#!/usr/bin/env python3
"""Writes tests/data/f64_trigonometric.tsv and f64_activation.tsv: exact values, from mpmath.

The columns are those of tools/reference_values.py. Two arguments, inputs before parameters, are
written as `hex,hex`, and `name:d1` is the derivative along the second, where that is an input.
A residual is always in ULPs of the rounded result, though logaddexp's bound is in larger ones.

Arguments are finite and not zero, and so are the exact results, which may round to zero. The
output is the same on every run. Needs Python 3.11 and mpmath.
"""

import math
import sys
from itertools import product

import mpmath as mp
from mpmath import mpf

import fit_activation as fitted
from reference_values import (
    LARGEST,
    LN_2,
    TINY,
    Op,
    around,
    binades,
    both_signs,
    hard_angles,
    sigmoid,
    uniform,
    write_table,
)

# Random arguments for each op and for each derivative. All get every hard case.
VALUE_SAMPLES = 200
DERIVATIVE_SAMPLES = 64

# The arguments with the largest errors that a search of the implementations has found.
WORST = {
    "tan": "40307b27e7f0ad35",
    "asin": "3fe0001e98b9c47a",
    "acos": "3fe1f82031d62bd6",
    "atan": "3fdfcd1a37649e13",
    "atan2": "80b71a8adf54f6be,4082579d041f1d8f",
    "tan:d0": "bff97cb202fcfa70",
    "asin:d0": "bfebb6038ebf4361",
    "atan:d0": "c196a468e72310d9",
    "atan2:d0": "41a6a74eec79c961,4000001bcd723083",
    "atan2:d1": "3fefbf06e769607d,4086adf41e733dcd",
    "elu": "bfd272610cdd4590,bfdf9863467d6e8e",
    "celu": "beefdd2827dda3ff,402f8bff537bdfbd",
    "selu": "bfd544102498cc0e",
    "log_sigmoid": "40109afb8f30d838",
    "gelu": "c04210c0b3f72e13",
    "gelu_tanh": "c01c5b9c04d4f9ef",
    "hard_sigmoid": "3ff6af1834fc99f6",
    "hard_swish": "3ff5f3fb392fe192",
    "softplus": "c005fc0cf7fe9af5",
    "softsign": "407ff06752f0cf8f",
    "mish": "c02e7ab7366dadd7",
    "logaddexp": "bfdddadd8f5896cb,bfb0ae12a36a77ce",
    "celu:d0": "bff59e50717dbca6,3fbb01c8767feee9",
    "gelu:d0": "bfe80ead5f24b10c",
    "gelu_tanh:d0": "c0311c657e320f4e",
    "hard_swish:d0": "3ff116eb18f6b699",
    "softsign:d0": "3e4bb6722c0001b7",
    "mish:d0": "3fe9693475d579d8",
    "logaddexp:d0": "c0421ea5c11986b7,3fdfd610d5b782e7",
    "elu:d0": "bfeacda37a0cc876,40027b8203c12bd0",
    "selu:d0": "c08626474ed289b2",
    "softplus:d0": "c0425e581f463dc3",
}


def pairs(first, second):
    return lambda rng: (first(rng), second(rng))


def related(first, combine, second):
    """Draws `x`, and pairs it with `combine(x, y)`."""
    return lambda rng: (x := first(rng), combine(x, second(rng)))


def near(point):
    return binades(-50, -2, centre=float(point))


def trigonometric():
    sines = [uniform(-1, 1), uniform(0.45, 0.6), binades(-40, -1), binades(-53, -2, [-1], 1)]
    sine_cases = both_signs(around(0.5) + [math.nextafter(1, 0)] + TINY)
    anywhere = binades(-1074, 1023)
    coordinates = [5e-324, sys.float_info.min, 1e-150, 1.0, 2.0**60, 1e150, LARGEST]
    return [
        Op(
            "tan",
            mp.tan,
            [lambda x: mp.sec(x) ** 2],
            [uniform(-7, 7), uniform(-1e3, 1e3), binades(-30, 40), binades(32, 1023)],
            hard_angles(),
        ),
        Op("asin", mp.asin, [lambda x: 1 / mp.sqrt(1 - x * x)], sines, sine_cases),
        Op("acos", mp.acos, [lambda x: -1 / mp.sqrt(1 - x * x)], sines, sine_cases),
        Op(
            "atan",
            mp.atan,
            [lambda x: 1 / (1 + x * x)],
            [uniform(-0.6, 0.6), uniform(-3, 3), binades(-30, 62), binades(490, 540)],
            both_signs(around(0.5, 1, 2, 2.0**60) + TINY + [LARGEST]),
        ),
        Op(
            "atan2",
            mp.atan2,
            [lambda y, x: x / (x * x + y * y), lambda y, x: -y / (x * x + y * y)],
            [
                pairs(uniform(-4, 4), uniform(-4, 4)),
                pairs(anywhere, anywhere),
                related(binades(-1070, 1020), lambda y, ratio: y * ratio, binades(-2, 1)),
                pairs(binades(-1074, -1000), binades(-60, 10)),
            ],
            list(product(coordinates, both_signs(coordinates)))
            + [(-y, 3.0) for y in around(1.5, 3, 6)],
        ),
    ]


def softplus(x):
    return max(x, 0) + mp.log1p(mp.exp(-abs(x)))


def hard_sigmoid(x):
    return min(max((x + 3) / 6, 0), mpf(1))


def elu(x, alpha):
    return x if x > 0 else alpha * mp.expm1(x)


def elu_slope(x, alpha):
    return mpf(1) if x > 0 else alpha * mp.exp(x)


def gelu_tanh_slope(x):
    v = fitted.gelu_tanh_exponent(x)
    return sigmoid(v) * (1 + (fitted.LINEAR * x + 3 * fitted.CUBIC * x**3) * sigmoid(-v))


def activations():
    logistic = [uniform(-3, 3), uniform(-40, 40), uniform(-720, -40), binades(-60, 0)]
    small = [5e-324, sys.float_info.min, 1e-160, 2.0**-27]
    logistic_cases = both_signs(around(708) + small + [37, 100, 746, 1e4])
    gaussian_cases = both_signs(small + [5.5, 10, 21.1, 21.2, 37.6, 37.7, 1e3])
    hard = [uniform(-3, 3), binades(-50, -1, [1], -3), near(-1.5), binades(-40, 3)]
    hard_cases = both_signs(around(3) + small + [LARGEST])
    alphas = [uniform(0.1, 4), binades(-30, 30, [1])]
    left = [uniform(-2, 0.5), uniform(-40, 0), binades(-60, 9, [-1])]
    elu_samplers = [pairs(*both) for both in product(left, alphas)]
    elu_cases = list(product([-5e-324, -1e-20, -LN_2 / 2, -750, -1e4, 2], [1e-300, 1, 1e300]))
    return [
        Op("elu", elu, [elu_slope], elu_samplers, elu_cases),
        Op(
            "celu",
            lambda x, alpha: elu(x / alpha, 1) * alpha,
            [lambda x, alpha: elu_slope(x / alpha, 1)],
            elu_samplers,
            elu_cases + [(-1e-308, 3e-311)],
        ),
        Op(
            "selu",
            lambda x: fitted.SELU_SCALE * elu(x, fitted.SELU_ALPHA),
            [lambda x: fitted.SELU_SCALE * elu_slope(x, fitted.SELU_ALPHA)],
            left + [uniform(-4, 4)],
            logistic_cases,
        ),
        Op("softplus", softplus, [sigmoid], logistic, logistic_cases),
        Op(
            "log_sigmoid",
            lambda x: -softplus(-x),
            [lambda x: sigmoid(-x)],
            logistic + [uniform(40, 720)],
            logistic_cases,
        ),
        Op(
            "logaddexp",
            lambda x, y: max(x, y) + softplus(-abs(x - y)),
            [lambda x, y: sigmoid(x - y), lambda x, y: sigmoid(y - x)],
            [
                pairs(uniform(-1, 1), uniform(-1, 1)),
                pairs(uniform(-40, 40), uniform(-40, 40)),
                pairs(uniform(-720, 720), binades(-60, 0)),
                related(binades(-5, 40), lambda x, gap: x + gap, binades(-30, 5)),
            ],
            [(x, x) for x in both_signs([5e-324, LN_2, 1e3, LARGEST])] + [(1e4, -1e4)],
        ),
        Op(
            "mish",
            lambda x: x * mp.tanh(softplus(x)),
            [lambda x: mp.tanh(softplus(x)) + x * sigmoid(x) * mp.sech(softplus(x)) ** 2],
            logistic + [near(fitted.MISH_MINIMUM)],
            logistic_cases + around(21, fitted.MISH_MINIMUM),
        ),
        Op(
            "gelu",
            lambda x: x * mp.ncdf(x),
            [lambda x: mp.ncdf(x) + x * mp.npdf(x)],
            [uniform(-3, 3), uniform(-38, 9), binades(-40, 2), near(-fitted.GELU_MINIMUM)],
            gaussian_cases + around(-fitted.GELU_MINIMUM),
        ),
        Op(
            "gelu_tanh",
            lambda x: x * sigmoid(fitted.gelu_tanh_exponent(x)),
            [gelu_tanh_slope],
            [uniform(-3, 3), uniform(-22, 8), binades(-40, 2), near(-fitted.GELU_TANH_MINIMUM)],
            gaussian_cases + around(-fitted.GELU_TANH_MINIMUM),
        ),
        Op("hard_sigmoid", hard_sigmoid, [lambda x: mpf(abs(x) <= 3) / 6], hard, hard_cases),
        Op(
            "hard_swish",
            lambda x: x * hard_sigmoid(x),
            [lambda x: (2 * x + 3) / 6 if abs(x) <= 3 else mpf(x > 0)],
            hard,
            hard_cases + around(-1.5),
        ),
        Op(
            "softsign",
            lambda x: x / (1 + abs(x)),
            [lambda x: (1 + abs(x)) ** -2],
            [uniform(-4, 4), binades(-60, 60)],
            both_signs(small + [2.0**53, 1e155, LARGEST]),
        ),
    ]


if __name__ == "__main__":
    for family, ops in [("trigonometric", trigonometric()), ("activation", activations())]:
        write_table(family, ops, VALUE_SAMPLES, DERIVATIVE_SAMPLES, WORST, keep_zeros=False)
