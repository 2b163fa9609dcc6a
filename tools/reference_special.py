#!/usr/bin/env python3
"""Writes tests/data/f64_special.tsv: exact values of the special functions, from mpmath.

The columns are those of tools/reference_values.py, and two arguments are written as `hex,hex`.
The output is the same on every run. Needs Python 3.11 and mpmath.
"""

from collections.abc import Callable
from itertools import product

import mpmath as mp
from mpmath import mpf

# isort: split
from fit_special import BESSEL_SPLIT, DIGAMMA_ROOT, STIRLING_SPLIT
from reference_activation import pairs, softplus
from reference_values import (
    LARGEST,
    TINY,
    Op,
    around,
    binades,
    both_signs,
    sigmoid,
    uniform,
    write_table,
)

# Random arguments for each op and for each derivative. All get every hard case.
VALUE_SAMPLES = 120
DERIVATIVE_SAMPLES = 90


def off_poles(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf | None]:
    """`function`, with no value at the poles of the gamma function."""
    return lambda x: None if x <= 0 and mp.isint(x) else function(x)


def lgamma(x: mpf) -> mpf:
    return mp.re(mp.loggamma(x))


def trigamma(x: mpf) -> mpf:
    # mpmath would step from a negative argument to the positive ones.
    return mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x)


def sinc_slope(x: mpf) -> mpf:
    # The terms agree to twice as many bits as `x` has leading zeros.
    with mp.workprec(2500):
        return (mp.cospi(x) - mp.sinpi(x) / (mp.pi * x)) / x


def gamma_ops() -> list[Op]:
    samplers = [uniform(0, 3), uniform(2, 40), uniform(-3, 0), uniform(-30, 0), binades(-60, 60)]
    beside_poles = around(-1, -2, -17, -(2.0**30)) + [-1 + 2.0**-20, 0.5 - 2.0**52]
    cases = both_signs(around(0.5, 1.5, STIRLING_SPLIT, 2.0**-52) + TINY) + beside_poles
    lgamma_zeros = [mp.findroot(lgamma, x) for x in (-2.457, -2.7477, -3.1436, -3.9553)]
    digamma_zeros = [mp.findroot(mp.digamma, x) for x in (-0.504, -1.573, -9.7, -999.86)]
    return [
        Op(
            "lgamma",
            off_poles(lgamma),
            [off_poles(mp.digamma)],
            samplers + [binades(-50, -2, centre=1), binades(-50, -2, centre=2)],
            cases + around(1, 2, *lgamma_zeros) + [2.5e305],
        ),
        Op(
            "digamma",
            off_poles(mp.digamma),
            [off_poles(trigamma)],
            samplers + [binades(-50, -2, centre=float(DIGAMMA_ROOT))],
            cases + around(DIGAMMA_ROOT, *digamma_zeros) + [1e37, LARGEST],
        ),
    ]


def bessel_ops() -> list[Op]:
    samplers = [uniform(-3, 3), uniform(3, 12), uniform(-714, 714), binades(-40, 6)]
    cases = both_signs(around(BESSEL_SPLIT) + TINY + [709.8, 713, 713.98, 713.9873])
    return [
        Op("i0", lambda x: mp.besseli(0, x), [lambda x: mp.besseli(1, x)], samplers, cases),
        Op(
            "i1",
            lambda x: mp.besseli(1, x),
            [lambda x: (mp.besseli(0, x) + mp.besseli(2, x)) / 2],
            samplers,
            cases,
        ),
    ]


def probability_ops() -> list[Op]:
    logits = [uniform(-4, 4), uniform(-40, 40), uniform(-760, 760), binades(-60, 60)]
    return [
        Op(
            "logit",
            lambda x: mp.log(x / (1 - x)),
            [lambda x: 1 / (x * (1 - x))],
            [
                uniform(0, 1),
                binades(-1074, -2, [1]),
                binades(-53, -3, centre=0.5),
                binades(-53, -2, [-1], centre=1),
            ],
            around(0.25, 0.5, 1e-37) + TINY + [1 - 2.0**-53],
        ),
        Op(
            "xlogy",
            lambda x, y: x * mp.log(y),
            [lambda x, y: mp.log(y), lambda x, y: x / y],
            [
                pairs(uniform(0, 1), uniform(0, 1)),
                pairs(binades(-60, 60), binades(-52, -2, centre=1)),
                pairs(binades(-500, 500), binades(-1074, 1023, [1])),
            ],
            [(0.0, 3.0), (5e-324, 5e-324), (LARGEST, 2.0)],
        ),
        Op(
            "bce_with_logits",
            lambda x, label: label * softplus(-x) + (1 - label) * softplus(x),
            [
                lambda x, label: (1 - label) * sigmoid(x) - label * sigmoid(-x),
                lambda x, label: -x,
            ],
            [pairs(logit, uniform(0, 1)) for logit in logits]
            + [pairs(logit, uniform(label, label)) for logit in logits for label in (0, 1)],
            list(product([0.0, -40.0, 40.0, -LARGEST, LARGEST], [0.0, 0.5, 1 - 2.0**-53, 1.0])),
        ),
    ]


def ops() -> list[Op]:
    erfinv = Op(
        "erfinv",
        mp.erfinv,
        [lambda x: mp.sqrt(mp.pi) / 2 * mp.exp(mp.erfinv(x) ** 2)],
        [uniform(-1, 1), binades(-53, -2, [-1], centre=1), binades(-60, -2)],
        both_signs(around(mp.erf(0.75)) + TINY + [1 - 2.0**-53]),
    )
    sinc = Op(
        "sinc",
        lambda x: mp.sinpi(x) / (mp.pi * x),
        [sinc_slope],
        [uniform(-1, 1), uniform(-8, 8), binades(-40, 0), binades(0, 52)],
        both_signs(around(0.5, 1, 2, 1.4302966531242027) + TINY + [2.0**52 + 1, 1e300]),
    )
    return [erfinv, *gamma_ops(), *bessel_ops(), sinc, *probability_ops()]


if __name__ == "__main__":
    write_table("special", ops(), VALUE_SAMPLES, DERIVATIVE_SAMPLES, worst={})
