#!/usr/bin/env python3
"""Prints the coefficients and split constants of the activations, as Rust.

Usage: tools/fit_activation.py [PREFIX...]    for example, tools/fit_activation.py GELU MISH

Needs mpmath. tools/fit.py describes the method.
"""

import mpmath as mp
from mpmath import mpf

from fit import Polynomial, print_selected, rounded, scalar, words

# gelu_tanh is x sigmoid(v), for v = LINEAR x + CUBIC x^3.
LINEAR = mp.sqrt(8 / mp.pi)
CUBIC = LINEAR * mpf("0.044715")


def gelu_tanh_exponent(x):
    return LINEAR * x + CUBIC * x**3


def selu_constants():
    """The scale and alpha with which selu keeps a standard normal input's mean and variance."""
    first, second = (mp.exp(mpf(n * n) / 2) * mp.ncdf(-n) for n in (1, 2))
    alpha = mp.npdf(0) / (0.5 - first)
    return 1 / mp.sqrt(0.5 + alpha**2 * (second - 2 * first + 0.5)), alpha


SELU_SCALE, SELU_ALPHA = selu_constants()

# Where each is least. For the gelus, this is the distance from zero.
GELU_MINIMUM = mp.findroot(lambda a: mp.ncdf(-a) - a * mp.npdf(a), 0.75)
GELU_TANH_MINIMUM = mp.findroot(
    lambda a: 1 + mp.exp(-gelu_tanh_exponent(a)) - LINEAR * a - 3 * CUBIC * a**3, 0.75
)
MISH_MINIMUM = mp.findroot(lambda x: mp.polyval([1, 4, 4 * x + 6, 4 * x + 4], mp.exp(x)), -1.2)


def gelu_variable(a):
    return (mpf(a) - 1) / (mpf(a) + 4)


def of_gelu_variable(function):
    return lambda t: function((1 + 4 * t) / (1 - t))


def scaled_tail(a):
    return mp.exp(a * a / 2) * mp.ncdf(-a)


gelu_ratio = of_gelu_variable(lambda a: (2.25 * a + 2) * scaled_tail(a))
gelu_slope_ratio = of_gelu_variable(
    lambda a: (scaled_tail(a) - a * mp.npdf(0)) / (GELU_MINIMUM - a)
)

# Up to where e^(-a^2/2) is extreme.
GELU_INTERVALS = {
    "f32": (gelu_variable(0), gelu_variable(13.2)),
    "f64": (gelu_variable(0), gelu_variable(37.7)),
}


def half_weight(a):
    """Beyond 4.3 a gelu's tail is below the normal f16s, and a bf16 has three bits fewer."""
    return mp.ln2 / (1 + 4 / (1 + mp.exp(-4 * (a - 5))))


POLYNOMIALS = [
    Polynomial(
        "SHORT_GELU",
        lambda a: (mp.log(mp.ncdf(-a), 2) + 1) / a,
        lambda a: a * half_weight(a),
        {"f32": ((0, 12.85), 11)},
    ),
    Polynomial(
        "SHORT_GELU_SLOPE",
        lambda a: mp.log((mp.ncdf(-a) - a * mp.npdf(a)) / (GELU_MINIMUM - a), 2),
        half_weight,
        {"f32": ((0, 12.85), 11)},
    ),
    Polynomial(
        "GELU",
        lambda t: gelu_ratio(t) - 1,
        lambda t: 1 / gelu_ratio(t),
        {"f32": (GELU_INTERVALS["f32"], 10), "f64": (GELU_INTERVALS["f64"], 24)},
    ),
    Polynomial(
        "GELU_SLOPE",
        gelu_slope_ratio,
        lambda t: 1 / gelu_slope_ratio(t),
        {"f32": (GELU_INTERVALS["f32"], 8), "f64": (GELU_INTERVALS["f64"], 21)},
    ),
]


def double(name, value):
    return scalar(name, rounded(value, "f64"), "f64")


def three_words(name, value):
    for part, word in zip(["HIGH", "MIDDLE", "LOW"], words(value, ["f32", "f64", "f64"])):
        yield double(f"{name}_{part}", word)


def constants():
    yield double("SELU_EXCESS", SELU_SCALE - 1)
    yield double("SELU_DEPTH", SELU_SCALE * SELU_ALPHA)

    e = mp.exp(MISH_MINIMUM)
    yield from three_words("MISH_MINIMUM", MISH_MINIMUM)
    yield double("MISH_MINIMUM_EXP", e)
    yield double("MISH_QUOTIENT_LINEAR", 4 + e)
    yield double("MISH_QUOTIENT_CONSTANT", 4 * MISH_MINIMUM + 6 + e * (4 + e))

    yield from three_words("GELU_MINIMUM", GELU_MINIMUM)
    for name, value, high in [
        ("LINEAR", LINEAR, mp.nint(LINEAR * 2**20) / 2**20),
        ("CUBIC", CUBIC, rounded(CUBIC, "f32")),
    ]:
        yield double(f"GELU_TANH_{name}", value)
        yield double(f"GELU_TANH_{name}_HIGH", high)
        yield double(f"GELU_TANH_{name}_LOW", value - high)
    yield from three_words("GELU_TANH_MINIMUM", GELU_TANH_MINIMUM)
    yield double("GELU_TANH_MINIMUM", GELU_TANH_MINIMUM)
    yield double("GELU_TANH_MINIMUM_EXP", mp.exp(-gelu_tanh_exponent(GELU_TANH_MINIMUM)))


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
