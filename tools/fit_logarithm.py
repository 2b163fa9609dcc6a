#!/usr/bin/env python3
"""Prints the tables and polynomials of the f32 logarithms, as Rust.

Usage: tools/fit_logarithm.py [PREFIX...]    for example, tools/fit_logarithm.py LOG10

Needs mpmath. fit.py describes the method, and src/log_table.rs the tables.
"""

import struct

import mpmath as mp
from fit import Polynomial, array, literal, print_selected, rounded, scalar
from mpmath import mpf

FIRST_PIECE_BITS = 0x3F340000
PIECE_BITS = 19
BASES = {"LN": mp.e, "LOG2": 2, "LOG10": 10}
# The high words are multiples of this, so that a logarithm's whole part, below 2^8, is exact.
GRID = mpf(2) ** -16


def from_bits(bits):
    return mpf(struct.unpack("f", struct.pack("I", bits))[0])


def choose_inverse(start, end):
    """The multiplier that takes a piece nearest to 1, of those for which `m * inverse - 1` is an f32."""
    if start < 1 < end:
        return mpf(1)
    ulp = mpf(2) ** (-24 if start < 1 else -23)

    def reach(inverse):
        return max(abs(start * inverse - 1), abs(end * inverse - 1))

    steps = [mpf(2) ** -bits for bits in range(1, 10)]
    candidates = [(mp.nint(2 / (start + end) / step) * step, step) for step in steps]
    return min((inverse for inverse, step in candidates if reach(inverse) <= 2**24 * ulp * step), key=reach)


ENDS = [from_bits(FIRST_PIECE_BITS + (piece << PIECE_BITS)) for piece in range(17)]
PIECES = list(zip(ENDS, ENDS[1:]))
INVERSES = [choose_inverse(*piece) for piece in PIECES]
REMAINDERS = [end * inverse - 1 for piece, inverse in zip(PIECES, INVERSES) for end in piece]
INTERVAL = (min(REMAINDERS), max(REMAINDERS))


def beyond_line(base):
    """`(log(1 + r) - slope r) / r`, for the slope as an f32 holds it."""
    return lambda r: mp.log(1 + r, base) / r - rounded(1 / mp.log(base), "f32")


POLYNOMIALS = [
    Polynomial("LN", lambda r: (mp.log1p(r) - r) / r**2, lambda r: r**2 / mp.log1p(r), {"f32": (INTERVAL, 4)}),
    Polynomial(
        "LN_TAIL",
        lambda r: (mp.log1p(r) - r + r**2 / 2) / r**3,
        lambda r: r**3 / mp.log1p(r),
        {"f32": (INTERVAL, 4)},
    ),
    Polynomial("LOG2", beyond_line(2), lambda r: r / mp.log(1 + r, 2), {"f32": (INTERVAL, 5)}),
    Polynomial("LOG10", beyond_line(10), lambda r: r / mp.log(1 + r, 10), {"f32": (INTERVAL, 5)}),
]


def split(value):
    high = mp.nint(value / GRID) * GRID
    return high, rounded(value - high, "f32")


def table(name, values):
    return array(name, "f32", [literal(value, "f32") for value in values])


def constants():
    yield table("INVERSES", INVERSES)
    for name, base in BASES.items():
        highs, lows = zip(*(split(-mp.log(inverse, base)) for inverse in INVERSES))
        yield table(f"{name}_HIGHS", highs)
        yield table(f"{name}_LOWS", lows)
        if base != 2:
            high, low = split(mp.log(2, base))
            yield scalar(f"{name}_OCTAVE_HIGH", high, "f32")
            yield scalar(f"{name}_OCTAVE_LOW", low, "f32")


if __name__ == "__main__":
    print_selected(POLYNOMIALS, constants())
