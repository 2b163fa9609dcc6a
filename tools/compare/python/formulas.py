"""The fused ops, for PyTorch and JAX alike. `xp` has `sin`, `sqrt`, `sigmoid` and `silu`.

Each returns a tuple. A backward pass is one function, with its derivatives worked out on paper.
"""


def snake(xp, x, alpha):
    return (x + xp.sin(alpha * x) ** 2 / alpha,)


def snake_backward(xp, x, alpha, dy):
    angle = alpha * x
    slope = xp.sin(2 * angle)
    terms = dy * (angle * slope - xp.sin(angle) ** 2)
    return dy * (1 + slope), terms.sum((0, 2))[:, None] / alpha**2


def swiglu(xp, gate, up):
    return (xp.silu(gate) * up,)


def swiglu_backward(xp, gate, up, dy):
    opened = xp.sigmoid(gate)
    return dy * up * opened * (1 + gate * (1 - opened)), dy * gate * opened


def adamw(xp, w, m, v, g, *, params):
    lr, beta1, beta2, eps, decay, step, scale = params
    g = g * scale
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    spread = xp.sqrt(v * (1 / (1 - beta2**step))) + eps
    return w * (1 - lr * decay) - lr / (1 - beta1**step) * m / spread, m, v


def formula(xp, case):
    """A case's op, as a function of its inputs alone: a compiler sees parameters as constants."""
    function = globals()[case["op"]]
    constants = {"params": tuple(case["params"])} if case["params"] else {}
    return lambda *inputs: function(xp, *inputs, **constants)


def output_shapes(case):
    if case["op"].endswith("_backward"):
        return [given["shape"] for given in case["inputs"][:-1]]
    return [case["shape"]]
