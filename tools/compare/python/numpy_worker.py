"""NumPy's ufuncs."""

from functools import partial

import numpy as np
from numpy.lib.introspect import opt_func_info

from protocol import Form, inputs, serve

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8}
SAME = "add exp exp2 log2 log10 sqrt cbrt hypot logaddexp sin cos tan asin acos atan atan2"
SAME += " sinh cosh tanh asinh acosh atanh"
UFUNCS = {name: getattr(np, name) for name in SAME.split()} | {
    "exp_m1": np.expm1,
    "ln": np.log,
    "ln_1p": np.log1p,
    "powf": np.power,
    "exp10": np.power,
    "relu": np.maximum,
    "sincos": np.sin,
}


def prepare(case):
    ufunc, dtype = UFUNCS.get(case["op"]), DTYPES.get(case["dtype"])
    if ufunc is None or dtype is None:
        return {}
    operands = inputs(case, lambda values: values.astype(dtype, copy=False))
    if case["form"] == "new":
        return {"new": Form(partial(ufunc, *operands))}
    out = operands[0] if case["form"] == "assign" else np.empty(case["shape"], dtype)
    match case["op"]:
        case "exp10":
            operands.insert(0, np.array(10, dtype))
        case "relu":
            # `maximum` has a faster loop for two arrays than for an array and a scalar.
            zeros = {"scalar": np.array(0, dtype), "zeros": np.full_like(out, 0)}
            return {name: Form(partial(ufunc, *operands, zeros[name], out=out)) for name in zeros}
        case "sincos":
            (x,), cosines = operands, np.empty_like(out)
            return {"existing": Form(lambda: (np.sin(x, out), np.cos(x, cosines)))}
    return {"existing": Form(partial(ufunc, *operands, out))}


def describe():
    loops = {loop["current"] for ufunc in opt_func_info().values() for loop in ufunc.values()}
    return {"version": np.__version__, "isa": {"NumPy": ", ".join(sorted(loops))}}


serve(describe, prepare)
