"""The error of a library's maths function, on the timed inputs that its worker samples."""

import math
from collections.abc import Callable
from typing import Any

import mpmath as mp
from mpmath import mpf
from python.protocol import sampled_positions, values

Case = dict[str, Any]
Outputs = list[dict[str, Any]]

mp.mp.prec = 120

SELU_ALPHA = mpf("1.6732632423543772848170429916717")
SELU_SCALE = mpf("1.0507009873554804934193349852946")


def sigmoid(x: mpf) -> mpf:
    return 1 / (1 + mp.exp(-x))


def softplus(x: mpf) -> mpf:
    return mp.log1p(mp.exp(x))


def elu(x: mpf, alpha: mpf) -> mpf:
    return x if x > 0 else alpha * mp.expm1(x)


def hard_sigmoid(x: mpf) -> mpf:
    return min(max((x + 3) / 6, 0), 1)


# The others have mpmath's own names.
FORMULAS: dict[str, Callable[..., mpf]] = {
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "exp_m1": mp.expm1,
    "log2": lambda x: mp.log(x, 2),
    "ln_1p": mp.log1p,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "powf": mp.power,
    "sincos": mp.sin,
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, alpha: x if x > 0 else alpha * x,
    "elu": elu,
    "celu": lambda x, alpha: alpha * elu(x / alpha, 1),
    "selu": lambda x: SELU_SCALE * elu(x, SELU_ALPHA),
    "sigmoid": sigmoid,
    "log_sigmoid": lambda x: -softplus(-x),
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * mp.ncdf(x),
    "gelu_tanh": lambda x: x * sigmoid(mp.sqrt(8 / mp.pi) * (x + mpf("0.044715") * x**3)),
    "hard_sigmoid": hard_sigmoid,
    "hard_swish": lambda x: x * hard_sigmoid(x),
    "softplus": softplus,
    "softsign": lambda x: x / (1 + abs(x)),
    "mish": lambda x: x * mp.tanh(softplus(x)),
    "logaddexp": lambda x, y: mp.log(mp.exp(x) + mp.exp(y)),
}


class Truth:
    """A case's true results, each as the nearest f64 and what that leaves."""

    def __init__(self, case: Case) -> None:
        formula = FORMULAS.get(case["op"]) or getattr(mp, case["op"])
        positions = sampled_positions(math.prod(case["shape"]))
        columns = [values(case, index)[positions].tolist() for index in range(len(case["inputs"]))]
        exact = (formula(*map(mpf, [*row, *case["params"]])) for row in zip(*columns, strict=True))
        self.words = [(float(value), float(value - float(value))) for value in exact]
        self.ulp_scale = 2**29 if case["dtype"] == "f32" else 1

    def largest_error(self, outputs: Outputs) -> float:
        """That of the first output, in ULP of each true result, however small."""
        return max(
            abs(result - high - low) / (math.ulp(high) * self.ulp_scale)
            for result, (high, low) in zip(outputs[0]["values"], self.words, strict=True)
        )
